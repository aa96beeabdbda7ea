//! The objects in the user's manifests.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::check::{Check, Unique, consists_of, is_dns_label};
use super::names;
use crate::diagnostic::{Code, Source, Span};
use crate::spec::yaml::Value;
use crate::spec::{Located, Node, Spec, json_like_go};

/// Each is a Helm release, which every plan and every `status` reads.
const MAX_OBJECTS: usize = 500;

#[derive(Debug, Clone)]
pub struct Manifest {
    pub kind: String,
    pub name: String,
    /// `None` for `default`, and for an object that is in no namespace.
    pub namespace: Option<String>,
    pub resource_name: String,
    /// The name of the Helm release that holds it.
    pub release: String,
    pub object: Located<Json>,
}

impl Manifest {
    /// Where Helm keeps its records of the releases, out of reach of the users of other namespaces.
    pub const RELEASE_NAMESPACE: &str = "kube-system";

    pub fn is_namespace(&self) -> bool {
        self.kind == "Namespace" && self.group().is_empty()
    }

    pub fn is_crd(&self) -> bool {
        self.kind == "CustomResourceDefinition"
    }

    /// Whether this is the other object's namespace, or the CRD of its kind.
    pub fn is_needed_by(&self, other: &Self) -> bool {
        let spec = &self.object["spec"];
        (self.is_namespace() && other.namespace.as_ref() == Some(&self.name))
            || (self.is_crd() && spec["group"] == other.group() && spec["names"]["kind"] == other.kind)
    }

    fn group(&self) -> &str {
        group_of(self.object["apiVersion"].as_str().unwrap_or_default())
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Sorted, so that moving an object to another file changes nothing.
pub fn resolve(spec: &Spec, check: &mut Check) -> Vec<Manifest> {
    let (mut manifests, mut resource_names) = (Vec::new(), Unique::default());
    for file in spec.manifests.items() {
        let Some(documents) = file.documents(check) else { continue };
        if documents.is_empty() {
            let message = format!("{} has no object", file.0.path.display());
            check.error(Code::IneffectiveField, &file.span, message, "take it off the list");
        }
        for node in documents.iter().flat_map(objects) {
            let Some(manifest) = manifest(node, check) else { continue };
            if manifests.len() == MAX_OBJECTS {
                let message = format!("the manifests have more than {MAX_OBJECTS} objects");
                check.error(
                    Code::LimitExceeded,
                    &node.span,
                    message,
                    "install the larger programs as charts",
                );
                return Vec::new();
            }
            let written = format!("{} {}", manifest.kind, manifest.name);
            resource_names.insert(&manifest.resource_name, &written, &node.span, check);
            manifests.push(manifest);
        }
    }
    manifests.sort_by(|left, right| left.resource_name.cmp(&right.resource_name));
    manifests
}

/// `kubectl get` prints several objects as one `List`.
fn objects(document: &Node) -> &[Node] {
    let is_list = document.text_at("kind").is_some_and(|kind| kind.ends_with("List"));
    match document.entry("items") {
        Some((_, Located { value: Value::List(items), .. })) if is_list => items,
        _ => std::slice::from_ref(document),
    }
}

fn manifest(node: &Node, check: &mut Check) -> Option<Manifest> {
    let api_version = required(node, &["apiVersion"], check)?;
    let kind = required(node, &["kind"], check)?;
    if kind.value == "Kustomization" && group_of(&api_version) == "kustomize.config.k8s.io" {
        let help = "save the output of `kubectl kustomize`, and list that file";
        check.invalid(&kind.span, "terrakeel does not run Kustomize", help);
        return None;
    }
    let name = required(node, &["metadata", "name"], check)?;
    check.verify(
        [&kind],
        |kind| consists_of(kind, "-", 63),
        "`{}` is not a kind",
        "write it like `ConfigMap`",
    );
    let is_name = |name: &str| name.len() <= 253 && !name.contains(['/', '%', '{', '$']);
    let help = "write the name itself: a manifest is not a template";
    check.verify([&name], is_name, "Kubernetes does not accept `{}` as a name", help);
    let namespace = text_at(node, &["metadata", "namespace"]);
    let help = "use up to 63 lower-case letters, digits and hyphens";
    check.verify(&namespace, is_dns_label, "`{}` is not a namespace", help);
    refuse_secrets(node, check);
    if let Some(hook) = text_at(node, &["metadata", "annotations", "helm.sh/hook"]) {
        let message = "Helm applies the manifests, and would never update or delete a hook";
        check.invalid(&hook.span, message, "remove this annotation");
    }

    let namespace = namespace.map(|name| name.value).filter(|name| name != "default");
    let place = namespace.as_deref().unwrap_or_default();
    let identity = format!("{}/{kind}/{place}/{name}", group_of(&api_version));
    let start: String = names::identifier(&format!("manifest {kind} {name}")).chars().take(44).collect();
    Some(Manifest {
        resource_name: names::identifier(&format!("manifest {kind} {place} {name}")),
        release: format!("{}-{}", start.replace('_', "-"), &names::digest(identity.as_bytes())[..8]),
        object: Located::new(json_like_go(node), node.span.clone()),
        kind: kind.value,
        name: name.value,
        namespace,
    })
}

fn text_at(object: &Node, path: &[&str]) -> Option<Located<String>> {
    let node = path.iter().try_fold(object, |node, name| Some(&node.entry(name)?.1))?;
    Some(Located::new(node.text().filter(|text| !text.is_empty())?.to_owned(), node.span.clone()))
}

fn required(object: &Node, path: &[&str], check: &mut Check) -> Option<Located<String>> {
    let text = text_at(object, path);
    if text.is_none() {
        let help = "give every object an `apiVersion`, a `kind` and a `metadata.name`";
        check.error(
            Code::MissingField,
            &object.span,
            format!("this object has no `{}`", path.join(".")),
            help,
        );
    }
    text
}

/// Also looks inside other objects, such as the values of an Argo CD Application.
fn refuse_secrets(node: &Node, check: &mut Check) {
    let has_values = |field: &str| match node.entry(field).map(|(_, data)| &data.value) {
        Some(Value::Map(entries)) => !entries.is_empty(),
        other => other.is_some_and(|data| !data.is_nothing()),
    };
    // `kubectl apply` keeps a copy of the whole object there.
    let copy = ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];
    if let Some(kind) = text_at(node, &["kind"]).filter(|kind| kind.value == "Secret")
        && (has_values("data") || has_values("stringData") || text_at(node, &copy).is_some())
    {
        let message = "this Secret's values would be copied into the output directory, which git tracks";
        let help = "have an ExternalSecret or a SealedSecret create it, or give a release `secretValues`";
        check.invalid(&without_text(&kind.span), message, help);
    }
    for (_, child) in node.children() {
        refuse_secrets(child, check);
    }
}

/// The same line of an empty file, so that an error does not print what is on it.
fn without_text(at: &Span) -> Span {
    let start = at.line() - 1;
    Span::new(&Source::new(&at.source.path, "\n".repeat(at.line())), start..start)
}

/// Helm refuses to install an object that exists. `created` are the namespaces that come before the manifests.
pub fn refuse_created_namespaces(manifests: &[Manifest], created: &BTreeSet<&str>, check: &mut Check) {
    for namespace in manifests.iter().filter(|it| it.is_namespace() && created.contains(it.name.as_str())) {
        let message =
            format!("the namespace `{}` is created before the manifests are applied", namespace.name);
        let help = "remove this object, and put its labels under `namespaces` in the spec";
        check.error(Code::Duplicate, &namespace.object.span, message, help);
    }
}
