//! Admins and open ports that were added outside Terraform. They deserve attention, and leave a cluster healthy.

use serde_json::Value;
use terrakeel_clients::kubernetes::{Kubernetes, ReleaseId};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::aws::MASTERS;

use super::health::{Admin, Health, OpenPort, Unmanaged};

const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

/// Not being able to look is only a warning, since the caller may be allowed no more than to see the cluster's health.
pub fn report(health: &mut Health, admins: Vec<Result<Vec<Admin>>>, ports: Result<Vec<OpenPort>>) {
    let (mut found, mut is_complete) = (Vec::new(), true);
    for answer in admins {
        match checked(health, "admins", answer) {
            Some(some) => found.extend(some),
            None => is_complete = false,
        }
    }
    for Admin { name, through, fix } in &found {
        let message = format!("{name} is an admin through {through}, which Terraform does not manage");
        health.warnings.push(Diagnostic::warning(Code::UnmanagedAdmin, message, fix));
    }
    let ports = checked(health, "open ports", ports);
    for OpenPort { rule, on, traffic, from, fix } in ports.iter().flatten() {
        let message =
            format!("{on} allows {traffic} from {from} by rule {rule}, which Terraform does not manage");
        let help = format!("put it under `firewall` if it is to stay; remove this one with `{fix}`");
        health.warnings.push(Diagnostic::warning(Code::UnmanagedPort, message, help));
    }
    health.unmanaged = Some(Unmanaged { admins: is_complete.then_some(found), ports });
}

/// A failed look is a warning.
pub fn checked<T>(health: &mut Health, subject: &str, answer: Result<T>) -> Option<T> {
    match answer {
        Ok(found) => Some(found),
        Err(errors) => {
            for Diagnostic { code, message, help, .. } in errors {
                let message = format!("{subject} could not be checked: {message}");
                health.warnings.push(Diagnostic::warning(code, message, help));
            }
            None
        }
    }
}

/// Whoever is bound to the role `cluster-admin`, unless Kubernetes, the platform or Terraform did that.
pub fn bound_admins(kubernetes: &dyn Kubernetes, releases: &[ReleaseId]) -> Result<Vec<Admin>> {
    Ok(kubernetes.list(BINDINGS, "")?.iter().flat_map(|binding| admins_in(binding, releases)).collect())
}

fn admins_in(binding: &Value, releases: &[ReleaseId]) -> Vec<Admin> {
    if binding["roleRef"]["name"] != "cluster-admin" || is_managed(binding, releases) {
        return Vec::new();
    }
    let own = binding["metadata"]["name"].as_str().unwrap_or_default();
    let mut admins = Vec::new();
    for subject in binding["subjects"].as_array().into_iter().flatten() {
        let [kind, namespace, name] =
            ["kind", "namespace", "name"].map(|it| subject[it].as_str().unwrap_or_default());
        let name = match kind {
            "Group" if [MASTERS, "kubeadm:cluster-admins"].contains(&name) => continue,
            // EKS reserves this prefix for its own components.
            "User" if name.starts_with("eks:") => continue,
            "ServiceAccount" => format!("{kind} {namespace}/{name}"),
            _ => format!("{kind} {name}"),
        };
        let fix = format!("unless that is meant, remove it with `kubectl edit clusterrolebinding {own}`");
        admins.push(Admin { name, through: format!("ClusterRoleBinding {own}"), fix });
    }
    admins
}

/// The API server records which program has last written the subjects.
fn is_managed(binding: &Value, releases: &[ReleaseId]) -> bool {
    let entries = binding["metadata"]["managedFields"].as_array().into_iter().flatten();
    let writers = entries.filter(|entry| entry["fieldsV1"].get("f:subjects").is_some());
    let mut writers = writers.map(|entry| entry["manager"].as_str().unwrap_or_default().to_lowercase());
    let is_in_spec = ReleaseId::of(binding).is_some_and(|release| releases.contains(&release));
    writers.any(|writer| {
        ["terraform", "hashicorp", "kops"].iter().any(|known| writer.starts_with(known))
            || (is_in_spec && writer == "helm")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn admins(role: &str, writer: &str, subjects: &Value) -> Vec<String> {
        let fields = json!([{"manager": writer, "fieldsV1": {"f:subjects": {}}}, {"manager": "HashiCorp", "fieldsV1": {}}]);
        let annotations =
            json!({"meta.helm.sh/release-name": "argo", "meta.helm.sh/release-namespace": "argo"});
        let metadata = json!({"name": "a", "managedFields": fields, "annotations": annotations});
        let binding = json!({"metadata": metadata, "roleRef": {"name": role}, "subjects": subjects});
        let releases = [ReleaseId { namespace: "argo".to_owned(), name: "argo".to_owned() }];
        admins_in(&binding, &releases).into_iter().map(|admin| admin.name).collect()
    }

    #[test]
    fn a_binding_counts_if_someone_else_wrote_its_subjects() {
        let subjects = json!([
            {"kind": "Group", "name": "system:masters"},
            {"kind": "Group", "name": "kubeadm:cluster-admins"},
            {"kind": "User", "name": "eks:addon-manager"},
            {"kind": "User", "name": "jo"},
            {"kind": "ServiceAccount", "namespace": "ci", "name": "default"},
        ]);
        assert_eq!(
            admins("cluster-admin", "kubectl-edit", &subjects),
            ["User jo", "ServiceAccount ci/default"]
        );
        assert!(admins("view", "kubectl-create", &subjects).is_empty());
        for writer in ["HashiCorp", "terraform-provider-helm_v3.1.1", "helm", "kops"] {
            assert!(admins("cluster-admin", writer, &subjects).is_empty(), "{writer}");
        }
    }
}
