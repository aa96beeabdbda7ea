//! The termination handler drains a machine that Auto Scaling takes away, but its lifecycle hook gives up after five
//! minutes. A disruption budget then delays the loss of a pod, and does not prevent it.

use std::collections::BTreeSet;

use terrakeel_clients::kubernetes::{Blockage, Kubernetes};
use terrakeel_core::diagnostic::{Code, Result, abridged};
use terrakeel_core::platform::kops::render::GROUP_LABEL;

use crate::impact::{Impact, Loss, pool_address};
use crate::platform::kops::update::Update;
use crate::runner::Verdict;

pub fn check(kubernetes: &dyn Kubernetes, update: &Update) -> Verdict {
    match losses(kubernetes, update) {
        Ok(losses) => Verdict::Losses(losses),
        Err(errors) => {
            Verdict::Unknown { subject: "disruption budgets", warning: Code::ProtectedResource, errors }
        }
    }
}

fn losses(kubernetes: &dyn Kubernetes, update: &Update) -> Result<Vec<Loss>> {
    let groups: BTreeSet<&String> = update.surplus.keys().chain(update.rebalanced.keys()).collect();
    let mut losses = Vec::new();
    for group in groups {
        // Auto Scaling chooses which of the group's machines go.
        let nodes =
            kubernetes.nodes()?.into_iter().filter(|node| node.labels.get(GROUP_LABEL) == Some(group));
        let names: Vec<String> = nodes.map(|node| node.name).collect();
        let blockages = kubernetes.blockages(Some(&names))?;
        let budgets: Vec<String> = blockages.iter().flat_map(Blockage::budgets).cloned().collect();
        if !budgets.is_empty() {
            losses.push(Loss {
                address: pool_address(group),
                impact: Impact::Outage,
                message: format!(
                    "Auto Scaling terminates machines of pool {group} after five minutes, although disruption budget {} \
                     blocks their drain",
                    abridged(&budgets, ", ")
                ),
                alternative: "add a replica or relax the budget",
            });
        }
    }
    Ok(losses)
}
