//! What a change of pools does to their pods.

use std::collections::BTreeMap;

use terrakeel_clients::aws::Instance;
use terrakeel_clients::kubernetes::Node;
use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::diagnostic::{Code, Result};

use super::changes::PoolChanges;
use super::group::GroupChange;
use super::{nodes, roll};
use crate::guards::{bare_pods, drain};
use crate::impact::{Effect, Impact, effect_of, keeps_targets};
use crate::platform::aws::drain::node_of;
use crate::platform::eks::context::Context;
use crate::runner::Verdict;

/// The table of impacts cannot know which groups have nodes, and which of them the steps drain.
pub fn effects(pools: &PoolChanges, plan: &Plan) -> Result<BTreeMap<String, Effect>> {
    let mut effects = BTreeMap::new();
    for change in GroupChange::all(plan)? {
        let group = change.running(&pools.live);
        let effect = match (change.action, group) {
            (Action::Update, _) if effect_of(&change, plan)?.impact != Impact::Restart => continue,
            (_, Some(group)) if group.instances.is_empty() => Effect::NONE,
            (Action::Delete | Action::Replace, Some(group)) if pools.removed.contains(&group.name) => {
                let mut target_groups = change.before["target_group_arns"].as_array().into_iter().flatten();
                if target_groups.all(|arn| keeps_targets(arn, plan)) {
                    Effect::restart("drains its nodes first")
                } else {
                    Effect::outage("leaves a load balancer's target group with no nodes")
                }
            }
            (Action::Update, Some(group)) if pools.is_rolled(&group.name) => {
                Effect::restart("replaces its nodes")
            }
            (Action::Update, Some(group)) if pools.losing_nodes().contains(&group.name) => {
                Effect::restart("drains some of its nodes")
            }
            (Action::Update, Some(_)) => Effect::NONE,
            // A node group whose creation failed has no Auto Scaling group.
            (_, None) if pools.is_observed && matches!(change, GroupChange::Managed(_)) => Effect::NONE,
            _ => continue,
        };
        effects.insert(change.address.clone(), effect);
    }
    for address in &pools.fargate.idle_profiles {
        effects.insert(address.clone(), Effect::NONE);
    }
    Ok(effects)
}

pub fn lost_pods(cx: &Context, pools: &PoolChanges) -> Result<Vec<Verdict>> {
    let mut verdicts = Vec::new();
    if let Some(errors) = pools.fargate.unknown.clone() {
        let subject = "outdated Fargate nodes";
        verdicts.push(Verdict::Unknown { subject, warning: Code::ProtectedResource, errors });
    }
    if pools.moves_pods()
        || !pools.shrinking.is_empty()
        || !pools.rolled_by_eks.is_empty()
        || !pools.fargate.nodes.is_empty()
    {
        let kubernetes = cx.platform.kubernetes()?;
        match kubernetes.nodes() {
            Ok(nodes) => {
                let lost = lost_nodes(pools, &nodes);
                verdicts.extend(drain::check(&cx.platform, &*kubernetes, &lost, &lost));
            }
            Err(errors) => verdicts.push(bare_pods::unknown(errors)),
        }
    }
    Ok(verdicts)
}

/// The nodes that the run drains, or that EKS replaces.
pub(super) fn lost_nodes(pools: &PoolChanges, nodes: &[Node]) -> Vec<String> {
    let mut instances: Vec<Instance> = Vec::new();
    for group in &pools.live {
        let name = &group.name;
        if pools.removed.contains(name) || pools.is_rolled(name) {
            instances.extend(group.instances.iter().cloned());
            continue;
        }
        if pools.half_rolled.contains(name) {
            instances.extend(roll::outdated(group).cloned());
        }
        if let Some(shrink) = pools.shrinking.iter().find(|shrink| shrink.group == *name) {
            instances.extend(nodes::surplus(group, shrink.size, nodes));
        }
    }
    let of_groups = instances.iter().filter_map(|instance| node_of(instance, nodes));
    of_groups.map(|node| &node.name).chain(&pools.fargate.nodes).cloned().collect()
}
