//! Resolves a spec into a valid `Cluster`: defaults, names and checks.
//!
//! Each check reports its error and continues with a placeholder value, so that one run finds all errors.

pub(crate) mod check;
pub(crate) mod cidrs;
mod common;
pub(crate) mod control_plane;
mod dispatch;
pub(crate) mod firewall;
pub(crate) mod flow;
pub(crate) mod helm;
pub(crate) mod kubelet;
pub(crate) mod labels;
mod manifests;
pub mod names;
mod namespaces;
mod pins;
pub(crate) mod programs;
mod release_order;
mod secret_values;
pub(crate) mod state;
mod terraform_files;
pub(crate) mod units;
mod waiver;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use crate::spec::{self, Located, Node, ReadFile, Spec};
pub(crate) use check::{Check, Unique, consists_of, is_dns_label, is_dns_name, is_word, refuse};
pub use cidrs::is_private;
pub use common::Common;
pub(crate) use control_plane::{
    CONTROL_PLANE, api_names, kubernetes_version, verify_pool_name, verify_quorum,
};
pub use dispatch::Cluster;
pub use flow::{Flow, Peer, Ports, Traffic};
pub use helm::HelmRelease;
pub(crate) use labels::kubelet_may_set;
pub use labels::{POOL_LABEL, Tags, Taint};
pub use manifests::Manifest;
pub(crate) use pins::Previous;
pub use pins::{IntermediateVersion, Kept, KopsPin, Pins};
pub use secret_values::{SecretSource, SecretValue};
pub use state::{Bucket, State, Storage};
pub use terraform_files::TerraformFile;
pub use waiver::Waiver;

/// Returns a cluster only if `found` holds no error, and leaves `found` sorted for display. `document` is `None` if
/// parsing failed.
pub fn of_document(document: Option<&Node>, read_file: ReadFile, found: &mut Diagnostics) -> Option<Cluster> {
    let cluster = of_document_as_it_runs(document, read_file, found);
    let strict = |diagnostic: Diagnostic| match diagnostic.code {
        Code::AmbiguousValue => Diagnostic { severity: Severity::Error, ..diagnostic },
        _ => diagnostic,
    };
    *found = std::mem::take(found).into_iter().map(strict).collect();
    if found.has_errors() { None } else { cluster }
}

/// For commands that apply nothing: an ambiguous value in a chart must not stop a scheduled backup.
pub fn of_document_as_it_runs(
    document: Option<&Node>,
    read_file: ReadFile,
    found: &mut Diagnostics,
) -> Option<Cluster> {
    let spec = document.and_then(|document| spec::read(document, read_file, found));
    let cluster = spec.and_then(|spec| resolve(&spec, found));
    found.sort();
    found.abridge();
    cluster
}

fn resolve(spec: &Located<Spec>, found: &mut Diagnostics) -> Option<Cluster> {
    let check = &mut Check::new(spec, found);
    check.required(&spec.api_version, &spec.span, "apiVersion: terrakeel/v1");
    refuse_inherited_name(spec, check);
    check.required(&spec.platform, &spec.span, "platform: eks")?;
    check.required(&spec.name, &spec.span, "name: production");
    let cluster = Cluster::resolve(spec, check);
    release_order::verify(spec, &cluster.addon_names(), check);
    let (common, mut created) = (cluster.common(), cluster.managed_namespaces());
    created.extend(common.releases.iter().map(|release| release.namespace.as_str()));
    created.extend(common.namespace_labels.keys().map(String::as_str));
    manifests::refuse_created_namespaces(&common.manifests, &created, check);
    if found.has_errors() { None } else { Some(cluster) }
}

/// If it inherited the name, a spec that was meant for another cluster would change the base's cluster.
fn refuse_inherited_name(spec: &Located<Spec>, check: &mut Check) {
    let (Some(key), Some(name)) = (spec.name.key(), spec.name.value()) else { return };
    if !key.span.same_file(&spec.span) {
        let base = key.span.source.path.display();
        let message = format!("`name` is missing, and is not inherited from {base}");
        let help = format!(
            "give this cluster a name of its own, or write `name: {name}` if this spec is for that same cluster"
        );
        let at = check.top.clone();
        check.error(Code::MissingField, &at, message, help);
    }
}
