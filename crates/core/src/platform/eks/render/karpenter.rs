//! `karpenter.tf`: what Karpenter and its nodes need in AWS.

use super::{access, launch, launch_template, user_data};
use crate::addons::karpenter::{ADDON as KARPENTER, NODE_ROLE};
use crate::cluster::{Pins, names};
use crate::hcl::{Block, Object, call, code, list};
use crate::platform::aws::render::{iam, network};
use crate::platform::eks::{Cluster, Pool};
use crate::render::{Module, output};

/// The events that Karpenter handles: a name, a source and a detail type.
const EVENTS: [(&str, &str, &str); 5] = [
    ("health", "aws.health", "AWS Health Event"),
    ("rebalance", "aws.ec2", "EC2 Instance Rebalance Recommendation"),
    ("reservation", "aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning"),
    ("spot", "aws.ec2", "EC2 Spot Instance Interruption Warning"),
    ("state", "aws.ec2", "EC2 Instance State-change Notification"),
];

pub(super) fn render(module: &mut Module, cluster: &Cluster, pins: &Pins) {
    if cluster.addon(&KARPENTER).is_none() {
        return;
    }
    let profile = iam::instance_profile(cluster, NODE_ROLE, None);
    let uses_entries = cluster.control_plane.authentication.uses_entries();
    let entry = uses_entries.then(|| access::node_entry(NODE_ROLE, iam::role_arn(None, NODE_ROLE)));
    let mut blocks: Vec<Block> = [profile].into_iter().chain(entry).chain(interruptions(cluster)).collect();
    let mut pools = Object::new();
    for pool in &cluster.karpenter_pools {
        pools = pools.set(&pool.name, facts(cluster, pins, pool, &mut blocks));
        module.text(&user_data::script_name(pool), user_data::script(pool));
    }
    let value = Object::new()
        .set("queue", code("aws_sqs_queue.karpenter.name"))
        .set("instance_profile", code(format!("aws_iam_instance_profile.{NODE_ROLE}.name")))
        .set("pools", pools);
    let description = "What Karpenter's settings and EC2NodeClasses refer to";
    blocks.push(output("karpenter", description, value));
    module.terraform("karpenter", blocks);
}

/// The values that a pool's `EC2NodeClass` needs from `infra/`. Their data sources are added to `blocks`.
fn facts(cluster: &Cluster, pins: &Pins, pool: &Pool, blocks: &mut Vec<Block>) -> Object {
    let (ami, key) =
        (launch_template::ami(cluster, pins, pool, blocks), launch_template::disk_key(pool, blocks));
    Object::new()
        .set_some("image", ami)
        .set("subnets", network::subnet_ids(&pool.subnets))
        .set("security_groups", launch_template::security_groups(cluster, pool, blocks))
        .set_some("placement_group", launch::placement_group(cluster, pool, blocks))
        .set_some("capacity_reservation", pool.launch.reservation.as_ref().map(|reservation| &reservation.id))
        .set_some("disk_key", key)
        .set_some("user_data", user_data::text(cluster, pool))
}

fn interruptions(cluster: &Cluster) -> [Block; 4] {
    let queue_arn = || code("aws_sqs_queue.karpenter.arn");
    let name = names::shorten(&names::regional(&cluster.name, "karpenter"), 50);
    let queue = Block::resource("aws_sqs_queue", "karpenter")
        .about("Notifies Karpenter of instances that are about to terminate, so that it drains them first.")
        .set("name", &name)
        .set("message_retention_seconds", 300)
        .set("sqs_managed_sse_enabled", true);
    let own_rules =
        Object::new().set("aws:SourceArn", code("values(aws_cloudwatch_event_rule.karpenter)[*].arn"));
    let reason = "The rules below, and no others, write to the queue.";
    let statement = iam::allow(reason, &["sqs:SendMessage"], "Service", "events.amazonaws.com")
        .set("Resource", queue_arn())
        .set("Condition", Object::new().set("ArnEquals", own_rules));
    let policy = Block::resource("aws_sqs_queue_policy", "karpenter")
        .set("queue_url", code("aws_sqs_queue.karpenter.url"))
        .set("policy", iam::document(list([statement])));
    let patterns = EVENTS.map(|(name, source, kind)| {
        (name, Object::new().set("source", list([source])).set("detail-type", list([kind])))
    });
    let rules = Block::resource("aws_cloudwatch_event_rule", "karpenter")
        .set("for_each", Object::from_iter(patterns))
        .set("name", code(format!("\"{name}-${{each.key}}\"")))
        .set("event_pattern", call("jsonencode", code("each.value")));
    let targets = Block::resource("aws_cloudwatch_event_target", "karpenter")
        .set("for_each", code("aws_cloudwatch_event_rule.karpenter"))
        .set("rule", code("each.value.name"))
        .set("arn", queue_arn());
    [queue, policy, rules, targets]
}
