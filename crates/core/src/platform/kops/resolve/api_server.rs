//! The settings under `kops.cluster.kubeAPIServer` with which the API server does not start.

use crate::catalog::versions::Minor;
use crate::cluster::{Check, programs};
use crate::diagnostic::Code;
use crate::spec::{Node, Raw, Spec};

const PLUGINS: [&str; 3] = ["enableAdmissionPlugins", "appendAdmissionPlugins", "disableAdmissionPlugins"];
const FILES: [&str; 3] = ["auditPolicyFile", "auditWebhookConfigFile", "admissionControlConfigFile"];

pub fn verify(cluster: &Node, spec: &Spec, check: &mut Check) {
    let Some((_, server)) = cluster.entry("kubeAPIServer") else { return };
    if let Some(version) = Minor::within(&spec.kubernetes.or_default()) {
        for plugin in PLUGINS.iter().flat_map(|field| server.items_at(field)) {
            programs::verify_plugins(plugin.text(), version, &plugin.span, check);
        }
    }
    let control_plane = spec.control_plane.or_default();
    let own = control_plane.kops.value().map(|Raw(node)| node);
    let holders = || [cluster].into_iter().chain(own);
    // A hook, a startup command or a custom AMI may supply the file.
    let has_other_source = control_plane.image.is_written()
        || control_plane.startup.is_written()
        || holders().any(|node| node.entry("hooks").or(node.entry("additionalUserData")).is_some());
    let is_asset = |path: &str| {
        holders().flat_map(|node| node.items_at("fileAssets")).any(|asset| {
            let usual = asset.text_at("name").map(|name| format!("/srv/kubernetes/assets/{name}"));
            asset.text_at("path").or(usual.as_deref()) == Some(path)
        })
    };
    for (key, value) in FILES.iter().filter_map(|field| server.entry(field)) {
        if let Some(path) = value.text().filter(|path| !has_other_source && !is_asset(path)) {
            let message =
                format!("nothing puts `{path}` on the control plane, and the API server needs its `{key}`");
            check.error(
                Code::MissingField,
                &value.span,
                message,
                "add an entry with this `path` to `fileAssets`",
            );
        }
    }
}
