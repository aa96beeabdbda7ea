//! The order in which the changes of `infra/` are safe for running pods.

use std::rc::Rc;

use terrakeel_clients::files::Temporary;
use terrakeel_clients::terraform::{Action, Change};
use terrakeel_core::diagnostic::Result;

use terrakeel_core::render::Root;

use super::changes::{EksRoll, PoolChanges};
use super::group::GroupChange;
use super::{fargate, nodes, replacements, roll};
use crate::impact::{Description, Fate, Impact, PoolNodes};
use crate::platform::eks::context::{Locked, Step};
use crate::platform::eks::{aws_auth, health, pins};
use crate::runner::TerraformPlan;

/// Applies `terraform`. `is_outdated` says that an earlier step has changed the state, so its file cannot be used.
pub fn steps(terraform: &Rc<TerraformPlan>, pools: &Rc<PoolChanges>, is_outdated: bool) -> Vec<Step> {
    let changes: Rc<[Change]> = replacements::split(&terraform.plan.changes, &pools.replaced).into();
    let mut steps: Vec<Step> = pools.replaced.iter().cloned().map(move_aside).collect();

    // New nodes come first, if the pods of a shrinking group may need them.
    let adds_first = !pools.shrinking.is_empty() && !pools.growing.is_empty();
    if adds_first {
        let growing = pools.growing.clone();
        // With the roles, from which the rows of aws-auth are made.
        let wanted = move |change: &Change| {
            growing.contains(&change.address) || (change.kind == "aws_iam_role" && !is_deletion(change))
        };
        steps.push(add_nodes(&changes, pools, true, Vec::new(), wanted));
        steps.push(wait_for_pools(pools.losing_nodes()));
    }
    for shrink in pools.shrinking.iter().cloned() {
        let removed = pools.nodes_of(&shrink.group, Fate::Removed, shrink.size);
        steps.push(nodes::shrink_step(shrink.group, shrink.node_group, shrink.size, removed));
    }
    steps.extend(
        pools.out_of_range.iter().cloned().map(|(node_group, size)| nodes::resize_step(node_group, size)),
    );

    let mut eks_rolls: Vec<Description> =
        pools.rolled_by_eks.iter().map(|roll| describe_roll(pools, roll)).collect();
    let mut rolls: Vec<Step> = pools
        .rolled
        .iter()
        .chain(&pools.half_rolled)
        .map(|group| roll::step(group.clone(), pools.nodes_of(group, Fate::Replaced, 0)))
        .collect();
    // Old nodes need their role, rules and subnets until their pods have somewhere else to go.
    let deletes_profile =
        changes.iter().any(|change| is_deletion(change) && change.kind == "aws_eks_fargate_profile");
    if (pools.moves_pods() || deletes_profile) && changes.iter().any(is_deletion) {
        steps.push(add_nodes(&changes, pools, !adds_first, std::mem::take(&mut eks_rolls), |change| {
            !is_deletion(change)
        }));
        if !rolls.is_empty() {
            // A roll waits for its new nodes. The old ones may be what the change cuts off, or repairs.
            steps.push(wait_for_pools([&pools.removed[..], &pools.rolled, &pools.half_rolled].concat()));
            steps.append(&mut rolls);
        }
        steps.push(wait_for_pools(pools.removed.clone()));
        steps.push(drain_step(pools));
    }
    if is_outdated || !steps.is_empty() {
        steps.push(Step::new(eks_rolls, move |cx| cx.apply_targeted(&changes, Root::Infra, |_| true)));
    } else {
        steps.push(terraform.apply_step(eks_rolls));
    }
    steps.push(Step::unlisted(refresh));

    // New nodes may need what kubernetes/ applies, such as their row in aws-auth.
    steps.extend(rolls.into_iter().map(Step::postponed));
    if pools.fargate.has_outdated_nodes {
        steps.push(fargate::step().postponed());
    }
    steps
}

fn is_deletion(change: &Change) -> bool {
    change.action == Action::Delete
}

fn describe_roll(pools: &PoolChanges, roll: &EksRoll) -> Description {
    let EksRoll { group, node_group, nodes, at_once, takes_newest_ami } = roll;
    let ami = if *takes_newest_ami { ", with its newest AMI" } else { "" };
    Description::draining(
        format!("Have EKS replace every node of {node_group} ({nodes}), each drained first{ami}"),
        [PoolNodes::new(pools.pool_of(group), Fate::Replaced, *nodes, *at_once)],
    )
}

fn drain_step(pools: &PoolChanges) -> Step {
    let mut description = Vec::new();
    for group in &pools.removed {
        let mut nodes = pools.nodes_of(group, Fate::Removed, 0);
        if pools.succeeded.contains(group) {
            nodes.fate = Fate::Replaced;
        }
        let text = format!("Drain {group} once the other pools are Ready, and only then delete it");
        description.push(Description::draining(text, [nodes]));
    }
    let groups = pools.removed.clone();
    Step::new(description, move |cx| nodes::drain_groups(cx, &groups))
}

fn move_aside((address, node_group): (String, String)) -> Step {
    Step::unlisted(move |cx| {
        cx.terraform(Root::Infra)?.move_resource(
            &cx.write_access()?,
            &address,
            &replacements::old_address(&node_group),
        )
    })
}

fn wait_for_pools(excused: Vec<String>) -> Step {
    Step::unlisted(move |cx| health::wait_for_pools(cx, &excused))
}

/// Applies the `wanted` changes, and lets the new pools' nodes join. The first such step creates the new groups.
fn add_nodes(
    changes: &Rc<[Change]>,
    pools: &Rc<PoolChanges>,
    is_first: bool,
    description: Vec<Description>,
    wanted: impl Fn(&Change) -> bool + 'static,
) -> Step {
    let enlarged = if is_first { &pools.enlarged[..] } else { &[] };
    let sizes: String = enlarged.iter().map(|group| group.size_override.as_str()).collect();
    let description =
        enlarged.iter().map(|group| Description::new(Impact::None, &group.description)).chain(description);
    let (changes, pools) = (Rc::clone(changes), Rc::clone(pools));
    Step::new(description, move |cx| {
        let _sizes = cx.output.temporary(Root::Infra, Temporary::OVERRIDE, &sizes)?;
        let planned = cx.plan_targeted(&changes, Root::Infra, wanted)?;
        // A group that Terraform itself began to replace has its replacement's address, so no target leaves it out.
        let deletes_removed_group = GroupChange::all(&planned.plan)?.iter().any(|change| {
            is_deletion(change)
                && change.running(&pools.live).is_some_and(|group| pools.removed.contains(&group.name))
        });
        if deletes_removed_group {
            health::wait_for_pools(cx, &pools.losing_nodes())?;
            nodes::drain_groups(cx, &pools.removed)?;
        }
        cx.apply(&planned)?;
        refresh(cx)?;
        aws_auth::admit_nodes(cx)
    })
}

/// Learns what an apply has changed in EKS.
fn refresh(cx: &mut Locked) -> Result<()> {
    let endpoint = |cx: &Locked| cx.platform.live.as_ref().map(|live| live.endpoint.clone());
    let before = endpoint(cx);
    cx.platform.refresh()?;
    if endpoint(cx) != before {
        // The Lease went with the cluster that was replaced.
        cx.abandon_lease();
    }
    pins::follow_eks(cx)
}
