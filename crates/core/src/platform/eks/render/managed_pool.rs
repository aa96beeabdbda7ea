//! A pool as an EKS managed node group.

use super::references::{cluster_resource, keyed, pool_lifecycle, pool_role_arn, tags};
use super::{launch_template, versions};
use crate::cluster::{Pins, Taint, names};
use crate::hcl::{Block, Expr, Object, code, list};
use crate::platform::aws::render::network;
use crate::platform::eks::{Amount, Cluster, Pool, Repair, Sticky};
use crate::spec::{Effect, RepairAction};

/// How many characters Terraform appends to a prefix. EKS allows 63 in all.
pub const NAME_SUFFIX: usize = 26;
const MAX_PREFIX: usize = 63 - NAME_SUFFIX;

pub fn name_prefix(pool: &Pool) -> String {
    // EKS cannot switch a node group between its own AMI and a custom one, so that must create a new group.
    let suffix = if pool.has_custom_ami() { "-ami-" } else { "-" };
    names::shorten(&pool.name, MAX_PREFIX - suffix.len()) + suffix
}

pub fn blocks(cluster: &Cluster, pins: &Pins, pool: &Pool, dependencies: Vec<String>) -> Vec<Block> {
    let resource_name = &pool.resource_name;
    let has_eks_ami = !pool.has_custom_ami();
    let size = pool.size;
    let sizes = Block::new("scaling_config")
        .set("min_size", size.min)
        .set("desired_size", size.desired)
        .set("max_size", size.max);
    let (id, version) = launch_template::reference(pool);
    let template = Block::new("launch_template").set("id", id).set("version", version);
    let names_types =
        pool.template.as_ref().is_none_or(|own| own.overrides_type) && !pool.launch.has_capacity_block();
    let capacity = match (&pool.spot, pool.launch.has_capacity_block()) {
        (Some(_), _) => "SPOT",
        (None, true) => "CAPACITY_BLOCK",
        (None, false) => "ON_DEMAND",
    };
    let ignored = size
        .is_scaled_externally
        .then_some(("An autoscaler sets the size after creation.", "scaling_config[0].desired_size"));

    let release = pool.release.as_deref().or(pins.ami(pool, cluster));
    let timeouts =
        Block::new("timeouts").note("The default of one hour is too short to roll more than a few nodes.");
    let unavailable = pool.group.max_unavailable.or(Some(Amount::Count(1)));
    let updates = with_amount(Block::new("update_config"), "max_unavailable", "", unavailable);
    let about =
        "EKS drains and replaces these nodes. A replacement group is created before this one is deleted.";
    let group = cluster_resource("aws_eks_node_group", resource_name)
        .about(about)
        .set("node_group_name_prefix", name_prefix(pool))
        .set("node_role_arn", pool_role_arn(pool))
        .set_some("version", has_eks_ami.then(|| code("var.pool_version")))
        .set_some("ami_type", has_eks_ami.then(|| pool.ami_type()))
        .set_some("release_version", release.map(|release| versions::ami(pins, pool, release)))
        .set_some("instance_types", names_types.then(|| list(&pool.machine_types)))
        .set("capacity_type", capacity)
        .set("subnet_ids", network::subnet_ids(&pool.subnets))
        .set("labels", pool.labels.iter().collect::<Object>())
        .nest_all(pool.taints.iter().map(taint))
        .nest(sizes)
        .nest(template)
        .nest_all(pins.was_set(Sticky::MaxUnavailable(pool)).then_some(updates))
        .nest_all(pins.was_set(Sticky::Repair(pool)).then(|| repairs(pool.group.repair.as_ref())))
        .nest(timeouts.set("update", "12h"))
        .nest_all(pool_lifecycle(true, ignored))
        .depends_on(dependencies);
    [Some(group), attachments(pool), group_tags(pool)].into_iter().flatten().collect()
}

fn attachments(pool: &Pool) -> Option<Block> {
    if pool.target_groups.is_empty() {
        return None;
    }
    let arns = keyed(&pool.target_groups, |arn| arn.split_once('/').map_or(arn, |(_, name)| name));
    let block = Block::resource("aws_autoscaling_attachment", &pool.resource_name)
        .set("for_each", arns)
        .set("autoscaling_group_name", scaling_group(pool));
    Some(block.set("lb_target_group_arn", code("each.value")).nest_all(pool_lifecycle(true, None)))
}

fn scaling_group(pool: &Pool) -> Expr {
    code(format!("aws_eks_node_group.{}.resources[0].autoscaling_groups[0].name", pool.resource_name))
}

fn group_tags(pool: &Pool) -> Option<Block> {
    let tag = Block::new("tag")
        .set("key", code("each.key"))
        .set("value", code("each.value"))
        .set("propagate_at_launch", false);
    let block = Block::resource("aws_autoscaling_group_tag", &pool.resource_name)
        .set("for_each", tags(&pool.group.tags)?)
        .set("autoscaling_group_name", scaling_group(pool));
    Some(block.nest(tag).nest_all(pool_lifecycle(true, None)))
}

fn repairs(repair: Option<&Repair>) -> Block {
    let block = Block::new("node_repair_config").set("enabled", repair.is_some());
    let Some(repair) = repair else { return block };
    let block = with_amount(block, "max_unhealthy_node_threshold", "_count", repair.max_unhealthy);
    let block = with_amount(block, "max_parallel_nodes_repaired", "_count", repair.max_parallel);
    block.nest_all(repair.rules.iter().map(|rule| {
        let action = match rule.action {
            RepairAction::Replace => "Replace",
            RepairAction::Reboot => "Reboot",
            RepairAction::None => "NoAction",
        };
        Block::new("node_repair_config_overrides")
            .set("node_monitoring_condition", &rule.condition)
            .set("node_unhealthy_reason", &rule.reason)
            .set("min_repair_wait_time_mins", rule.after_minutes)
            .set("repair_action", action)
    }))
}

fn with_amount(block: Block, name: &str, after_count: &str, amount: Option<Amount>) -> Block {
    match amount {
        Some(Amount::Count(count)) => block.set(&format!("{name}{after_count}"), count),
        Some(Amount::Percent(percent)) => block.set(&format!("{name}_percentage"), percent),
        None => block,
    }
}

fn taint(taint: &Taint) -> Block {
    let effect = match taint.effect {
        Effect::NoSchedule => "NO_SCHEDULE",
        Effect::PreferNoSchedule => "PREFER_NO_SCHEDULE",
        Effect::NoExecute => "NO_EXECUTE",
    };
    Block::new("taint")
        .set("key", &taint.key)
        .set_some("value", Some(&taint.value).filter(|value| !value.is_empty()))
        .set("effect", effect)
}
