//! An EKS cluster in extended support.

use crate::audit::aws::fixes;
use crate::audit::{Check, Findings, InUp, Inventory};
use crate::catalog::versions::{OLDEST_EXTENDED, OLDEST_STANDARD};
use crate::diagnostic::{Code, Severity};

pub const CHECK: Check = Check {
    code: Code::VersionAged,
    description: "The Kubernetes version is in EKS extended support. Other commands also report this code \
                  for a version that no longer gets upstream fixes.",
    remedy: "Upgrade the cluster. In a spec, raise `kubernetes` and run `terrakeel up`.",
    severity: Severity::Warning,
    in_up: InUp::Omitted,
    find,
};

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in &inventory.eks {
        if let Some(version) = cluster.version()
            && (OLDEST_EXTENDED..OLDEST_STANDARD).contains(&version)
        {
            let message =
                format!("Kubernetes {version} is in extended support, at $0.60 an hour instead of $0.10");
            findings.add(
                &cluster.resource.address,
                message,
                fixes::upgrade(&inventory.tracer, cluster.resource),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    #[test]
    fn only_versions_in_extended_support_are_reported() {
        for (version, expected) in
            [("1.21", 0), (&OLDEST_EXTENDED.to_string(), 1), (&OLDEST_STANDARD.to_string(), 0)]
        {
            let state = eks(json!({ "aws_eks_cluster.main": { "version": version } }));
            assert_eq!(audit_state(&CHECK, &state).findings.len(), expected, "{version}");
        }
    }
}
