//! An EKS cluster past the end of extended support.

use crate::audit::aws::fixes;
use crate::audit::{Check, Findings, InUp, Inventory};
use crate::catalog::versions::OLDEST_EXTENDED;
use crate::diagnostic::{Code, Severity};

pub const CHECK: Check = Check {
    code: Code::VersionUnsupported,
    description: "EKS no longer supports the Kubernetes version. Other commands also report this code for a \
                  version that terrakeel, kops or an add-on does not support.",
    remedy: "Use a Kubernetes version that is still supported. If an add-on is the cause, raise or remove \
             its `version`. If AWS offers no AMI or add-on for the version in the region, choose another \
             version.",
    severity: Severity::Error,
    in_up: InUp::Omitted,
    find,
};

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in &inventory.eks {
        if let Some(version) = cluster.version()
            && version < OLDEST_EXTENDED
        {
            let message = format!("Kubernetes {version} is past the end of EKS's support");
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
    fn only_versions_older_than_extended_support_are_reported() {
        for (version, expected) in [("1.21", 1), (&OLDEST_EXTENDED.to_string(), 0), (UNKNOWN, 0)] {
            let plan = eks(json!({ "aws_eks_cluster.main": { "version": version } }));
            assert_eq!(audit_plan(&CHECK, &plan).findings.len(), expected, "{version}");
        }
    }
}
