//! A Service loses its address when that leaves MetalLB's pool, although Terraform only shows new values.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::platform::kubeadm::{Addon, address_range};

use crate::impact::{Impact, Loss};

pub fn losses(plan: &Plan) -> Vec<Loss> {
    let is_pool =
        |change: &&Change| change.kind == "helm_release" && change.before["name"] == Addon::POOL_RELEASE;
    let updates = plan.effective().filter(is_pool).filter(|change| change.action == Action::Update);
    let loss = |change: &Change| Loss {
        address: change.address.clone(),
        impact: Impact::Outage,
        message: "addresses leave MetalLB's pool, and a Service that has one loses it".to_owned(),
        alternative: "keep the addresses",
    };
    updates.filter(|change| !keeps_addresses(&change.before, &change.after)).map(loss).collect()
}

/// False too if either side cannot be read.
fn keeps_addresses(before: &Value, after: &Value) -> bool {
    let (Some(before), Some(after)) = (ranges(before), ranges(after)) else { return false };
    before.iter().all(|old| after.iter().any(|new| new.contains(old.start()) && new.contains(old.end())))
}

fn ranges(release: &Value) -> Option<Vec<RangeInclusive<Ipv4Addr>>> {
    let values: Value = serde_saphyr::from_str(release["values"][0].as_str()?).ok()?;
    let addresses = values["objects"]["pool"]["spec"]["addresses"].as_array()?;
    addresses.iter().map(|text| address_range(text.as_str()?)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{change, plan};

    #[test]
    fn only_a_pool_that_keeps_every_address_is_harmless() {
        let release = |addresses: &str| {
            let values = format!("objects:\n  pool:\n    spec:\n      addresses: [{addresses}]\n");
            json!({ "name": Addon::POOL_RELEASE, "values": [values] })
        };
        let count = |after: Value| {
            losses(&plan([change("helm_release.a", Action::Update, release("192.0.2.8-192.0.2.12"), after)]))
                .len()
        };
        assert_eq!(count(release("192.0.2.64/28, 192.0.2.8/29")), 0);
        assert_eq!(count(release("192.0.2.9-192.0.2.20")), 1);
        assert_eq!(count(json!({})), 1);
    }
}
