//! The namespaces that the spec lists, and their labels.

use std::collections::BTreeMap;

use super::check::{Check, Unique, is_dns_label};
use super::{Tags, labels, names};
use crate::diagnostic::Code;
use crate::spec::Spec;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub fn resolve(spec: &Spec, check: &mut Check) -> BTreeMap<String, Tags> {
    let (mut namespaces, mut resource_names) = (BTreeMap::new(), Unique::default());
    for (name, namespace) in spec.namespaces.items() {
        let help = "use up to 63 lower-case letters, digits and hyphens";
        check.verify([name], is_dns_label, "`{}` is not a namespace", help);
        resource_names.insert(&names::identifier(name), name, &name.span, check);
        for (key, _) in namespace.labels.items().iter().filter(|(key, _)| key.value == NAME_LABEL) {
            let message = "Kubernetes sets this label to the namespace's name";
            check.error(Code::ReservedLabel, &key.span, message, "remove it");
        }
        namespaces.insert(name.value.clone(), labels::labels(&namespace.labels, check));
    }
    namespaces
}
