//! All that a planned drain does to pods, from one listing of them.

use terrakeel_clients::kubernetes::{Kubernetes, Snapshot};
use terrakeel_core::diagnostic::Code;

use super::bare_pods;
use super::capacity::{self, Drain};
use crate::runner::{Platform, Verdict};

/// The run drains the `drained` nodes. Those `at_risk` also include any that the cloud may choose in their place.
pub fn check(
    platform: &impl Platform,
    kubernetes: &dyn Kubernetes,
    at_risk: &[String],
    drained: &[String],
) -> Vec<Verdict> {
    if at_risk.is_empty() {
        return Vec::new();
    }
    let snapshot = match Snapshot::read(kubernetes) {
        Ok(snapshot) => snapshot,
        Err(errors) => {
            let subject = "pods with no controller, and the room for evicted pods";
            return vec![Verdict::Unknown { subject, warning: Code::ProtectedResource, errors }];
        }
    };
    let lost = snapshot.bare_pods().filter(|pod| at_risk.contains(&pod.node));
    vec![
        Verdict::Losses(lost.map(bare_pods::loss).collect()),
        capacity::check_snapshot(platform, &snapshot, &[drained.to_vec()], Drain::Planned),
    ]
}
