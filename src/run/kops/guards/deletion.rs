//! `kops delete cluster` goes by tags, and with the wrong ones it deletes the VPC.

use crate::cluster::kops::Cluster;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use crate::engine::kops::Doomed;
use crate::engine::terraform::State;
use crate::render::kops::MANIFESTS;

/// kops makes none of these here, so whoever's they are, they are not its own.
const NEVER_ITS_OWN: [&str; 9] = [
    "dhcp-options",
    "iam-instance-profile",
    "iam-role",
    "internet-gateway",
    "keypair",
    "nat-gateway",
    "route-table",
    "subnet",
    "vpc",
];

pub fn verify(cluster: &Cluster, doomed: &[Doomed], infra: &State) -> Result<()> {
    let manifests = infra.output(MANIFESTS).as_str().unwrap_or_default();
    let is_anothers = |it: &&Doomed| {
        NEVER_ITS_OWN.contains(&it.kind.as_str())
            || infra.resources().any(|resource| resource.attributes["id"] == it.id)
            // Such as a security group or a target group of the user's.
            || ((it.id.starts_with("sg-") || it.id.starts_with("arn:")) && manifests.contains(&it.id))
    };
    let refuse = |it: &Doomed| {
        let message = format!("kops would delete {} {}, which it did not make", it.kind, it.id);
        let help = format!("tag it {}=shared, and run `terrakeel down` again", cluster.ownership_tag());
        Diagnostic::error(Code::ProtectedResource, message, help)
    };
    doomed.iter().filter(is_anothers).map(refuse).collect::<Diagnostics>().into_result()
}
