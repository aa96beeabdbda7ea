//! The AWS Node Termination Handler.

use super::{Chart, Definition, Install, Release};
use crate::hcl::Object;

pub const ADDON: Definition = Definition {
    name: "aws-node-termination-handler",
    package: "aws-node-termination-handler",
    purpose: "Drains a self-managed spot node in the two minutes before EC2 reclaims it",
    chart: Some(Chart { repository: "oci://public.ecr.aws/aws-ec2/helm", version: "0.27.6", values }),
    // EKS and Karpenter drain their own spot nodes.
    install: Install::OnPools(|pool| pool.is_self_managed && pool.is_spot),
    ..Definition::HELM
};

fn values(release: &Release) -> Object {
    Object::new().set("daemonsetAffinity", release.pool_affinity())
}
