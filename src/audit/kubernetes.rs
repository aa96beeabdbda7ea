//! RBAC bindings that let anyone in.

use serde_json::Value;

use super::document::{Document, Resource};
use super::finding::{Fix, Report};
use crate::diagnostic::{Code, Severity};

const BINDINGS: [&str; 4] = [
    "kubernetes_cluster_role_binding",
    "kubernetes_cluster_role_binding_v1",
    "kubernetes_role_binding",
    "kubernetes_role_binding_v1",
];
const ANYONE: [&str; 2] = ["system:anonymous", "system:unauthenticated"];
/// These show only what is meant to be public: the version, health, and the keys that sign tokens.
const PUBLIC_ROLES: [&str; 2] = ["system:public-info-viewer", "system:service-account-issuer-discovery"];

pub fn audit(document: &Document, report: &mut Report) {
    for binding in document.all_of(&BINDINGS) {
        verify(binding, binding.get("subject"), binding.text("role_ref.0.name"), report);
    }
    let of_yaml = |it: &Resource| serde_saphyr::from_str(it.text("yaml_body")?).ok();
    let written_out = document.all("kubernetes_manifest").map(|it| (it, it.get("manifest").clone()));
    for (resource, object) in
        written_out.chain(document.all("kubectl_manifest").filter_map(|it| Some((it, of_yaml(it)?))))
    {
        if object["kind"] == "ClusterRoleBinding" || object["kind"] == "RoleBinding" {
            verify(resource, &object["subjects"], object["roleRef"]["name"].as_str(), report);
        }
    }
}

fn verify(binding: &Resource, subjects: &Value, role: Option<&str>, report: &mut Report) {
    let mut names = subjects.as_array().into_iter().flatten().filter_map(|subject| subject["name"].as_str());
    let role = role.unwrap_or("a role");
    if let Some(anyone) = names.find(|name| ANYONE.contains(name)).filter(|_| !PUBLIC_ROLES.contains(&role)) {
        let message = format!(
            "{anyone} is bound to {role}\nWhoever can reach the API has that role, with no credentials."
        );
        report.find(Code::AnonymousAccess, Severity::Error, &binding.address, message, Fix::delete(binding));
    }
}
