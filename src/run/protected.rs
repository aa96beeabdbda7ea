//! Some things cannot be brought back, so `--yes` is not enough to lose one: each must be named.

use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::engine::terraform::{Action, Change, Plan};

/// A preview only warns, so that such a plan can be saved and reviewed.
pub fn objections(plan: &Plan, allowed: &[String], is_preview: bool) -> Diagnostics {
    let mut found = Diagnostics::default();
    for change in plan.effective().filter(|change| !allowed.contains(&change.address)) {
        let Some(loss) = loss(change) else { continue };
        let verb = match change.action {
            Action::Delete => "deletes",
            Action::Replace => "replaces",
            _ => "changes",
        };
        let cause = if change.replace_paths.is_empty() {
            String::new()
        } else {
            format!(" because of {}", change.replace_paths.join(", "))
        };
        let message = format!("the plan {verb} {}{cause}, which {loss}", change.address);
        let help = format!(
            "undo the change that causes it or, if you mean it, pass `--allow-destroy '{}'` to `up`",
            change.address
        );
        let report = if is_preview { Diagnostic::warning } else { Diagnostic::error };
        found.push(report(Code::ProtectedResource, message, help));
    }
    found
}

fn loss(change: &Change) -> Option<&'static str> {
    let is_auto = |cluster: &Value| cluster["compute_config"][0]["enabled"].as_bool();
    if (is_auto(&change.before), is_auto(&change.after)) == (Some(true), Some(false)) {
        return Some("turns Auto Mode off, and so ends its nodes and deletes its load balancers");
    }
    if !matches!(change.action, Action::Delete | Action::Replace) {
        return None;
    }
    Some(match change.kind.as_str() {
        "aws_eks_cluster" => "loses everything in the cluster",
        "aws_kms_key" => "makes all that it encrypts unreadable",
        "aws_s3_bucket" | "aws_dynamodb_table" | "google_storage_bucket" | "google_secret_manager_secret" => {
            "loses what it holds"
        }
        "google_compute_instance" if change.name.starts_with("control_plane_") => "loses its member of etcd",
        "kubernetes_namespace" | "kubernetes_namespace_v1" => "deletes everything in the namespace",
        // A deleted group is drained first; a replaced one cannot be.
        "aws_autoscaling_group" if change.action == Action::Replace => {
            "ends its nodes without evicting their pods"
        }
        "aws_eks_fargate_profile" if change.action == Action::Replace => {
            "stops its pods for some minutes (under a new name, it would be made first)"
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::testing::{change, plan};

    fn is_refused(address: &str, action: Action, allowed: &str) -> bool {
        objections(&plan([change(address, action, Value::Null, Value::Null)]), &[allowed.to_owned()], false)
            .has_errors()
    }

    #[test]
    fn each_irreplaceable_resource_must_be_named() {
        for address in [
            "aws_eks_cluster.a",
            "aws_kms_key.a",
            "aws_s3_bucket.a",
            "aws_dynamodb_table.a",
            "kubernetes_namespace_v1.a",
            "google_storage_bucket.a",
            "google_secret_manager_secret.a",
            "google_compute_instance.control_plane_1",
        ] {
            for action in [Action::Delete, Action::Replace] {
                assert!(is_refused(address, action, "aws_eks_cluster.another"), "{address}");
                assert!(!is_refused(address, action, address), "{address}");
            }
            assert!(!is_refused(address, Action::Update, ""), "{address}");
        }
    }

    #[test]
    fn a_pool_may_be_removed_but_not_replaced() {
        assert!(!is_refused("aws_autoscaling_group.a", Action::Delete, ""));
        assert!(is_refused("aws_autoscaling_group.a", Action::Replace, ""));
    }
}
