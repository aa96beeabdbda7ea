//! What the changes in kops's preview do to workloads.

use std::collections::BTreeMap;

use terrakeel_clients::kops::{Action, Change, Manifests};

use super::update::Update;
use crate::impact::{Description, Fate, Impact, PoolNodes};

/// Beyond this many of one kind, new resources are only counted.
const MAX_NAMED: usize = 3;
/// The link between a group and a load balancer.
const ATTACHMENT: &str = "autoscaling-elb-attachment";
/// Deleting one of these loses nothing that a running machine uses. Terraform owns the rules between machines.
const HOLD_NOTHING: [&str; 10] = [
    "AddonManifest",
    "AutoscalingLifecycleHook",
    "EventBridgeRule",
    "EventBridgeTarget",
    "LaunchTemplate",
    "ManagedFile",
    "NetworkLoadBalancerListener",
    "SecurityGroupRule",
    "TargetGroup",
    "WarmPool",
];
/// No machine notices when kops changes one of these, except as `of_modification` says.
const CHANGE_IN_PLACE: [&str; 9] = [
    "AutoscalingGroup",
    "BootstrapChannel",
    "DNSName",
    "EBSVolume",
    "Keypair",
    "NetworkLoadBalancer",
    "SQS",
    "Secret",
    "Subnet",
];

/// Each modification and deletion, and then the new resources by their kind.
pub fn describe(update: &Update, changes: &[&Change]) -> Vec<Description> {
    let mut lines = Vec::new();
    let mut created: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for change @ Change { action, kind, name, details } in changes {
        let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
        let (impact, verb) = match action {
            Action::Create => {
                created.entry(kind).or_default().push(name);
                continue;
            }
            Action::Modify => (of_modification(update, change), "Change"),
            Action::Delete | Action::Prune if HOLD_NOTHING.contains(&kind.as_str()) => {
                (Impact::None, "Delete")
            }
            Action::Delete | Action::Prune if kind == ATTACHMENT => (Impact::Outage, "Delete"),
            // It is pruned only once the machines use its successor.
            Action::Prune if kind == "NetworkLoadBalancer" => (Impact::Restart, "Delete"),
            Action::Delete | Action::Prune => (Impact::DataLoss, "Delete"),
        };
        // An attachment's name starts with its group's, which may be listed as changed too.
        let address = match name.split_once(':').filter(|_| kind == ATTACHMENT) {
            Some((group, _)) => format!("AutoscalingGroup/{group}"),
            None => format!("{kind}/{name}"),
        };
        lines.push(Description {
            nodes: terminated_by(update, change),
            address: Some(address),
            ..Description::new(impact, format!("{verb} {kind} {name}{details}"))
        });
    }
    for (kind, names) in created {
        let text = match names.len() {
            ..=MAX_NAMED => format!("Create {kind} {}", names.join(", ")),
            count => format!("Create {count} of {kind}"),
        };
        lines.push(Description::new(Impact::None, text));
    }
    lines
}

/// The machines that Auto Scaling terminates because of this change.
fn terminated_by(update: &Update, change: &Change) -> Vec<PoolNodes> {
    let mut nodes = Vec::new();
    for (counts, fate) in [(&update.surplus, Fate::Removed), (&update.rebalanced, Fate::Replaced)] {
        for (group, count) in counts.iter().filter(|(group, _)| is_group(update, change, group)) {
            nodes.push(PoolNodes::new(group, fate, *count, *count));
        }
    }
    nodes
}

fn is_group(update: &Update, change: &Change, group: &str) -> bool {
    change.kind == "AutoscalingGroup" && is_named_after(update, change, group)
}

fn is_named_after(update: &Update, change: &Change, group: &str) -> bool {
    update.wanted.group(group).is_some_and(|group| update.wanted.aws_name(group) == change.name)
}

fn of_modification(update: &Update, change: &Change) -> Impact {
    match change.kind.as_str() {
        _ if !update.is_running => Impact::None,
        // kops detaches the target groups that the manifest no longer has.
        "AutoscalingGroup" if update.detached.iter().any(|group| is_group(update, change, group)) => {
            Impact::Outage
        }
        "AutoscalingGroup" if !terminated_by(update, change).is_empty() => {
            if has_termination_handler(&update.wanted) { Impact::Restart } else { Impact::Outage }
        }
        // No rule connects the old security group with the new one, and the roll has machines in both.
        "LaunchTemplate" if update.regrouped.iter().any(|group| is_named_after(update, change, group)) => {
            Impact::Outage
        }
        "NetworkLoadBalancer" if update.regroups_api => Impact::Outage,
        // The control plane applies a changed add-on by itself.
        "ManagedFile" | "AddonManifest"
            if change.name.contains("-addons-") && !change.name.ends_with("-bootstrap") =>
        {
            Impact::Restart
        }
        // A new launch template does nothing until the roll, which is a step of its own.
        kind if HOLD_NOTHING.contains(&kind) || CHANGE_IN_PLACE.contains(&kind) => Impact::None,
        _ => Impact::Restart,
    }
}

/// It drains the machines that Auto Scaling terminates.
fn has_termination_handler(manifests: &Manifests) -> bool {
    let handler = &manifests.cluster["spec"]["nodeTerminationHandler"];
    handler["enabled"] != false && handler["enableSQSTerminationDraining"] != false
}

/// The machines of a group that a step drains one by one.
pub fn nodes_of(update: &Update, group: &serde_json::Value, fate: Fate) -> PoolNodes {
    let name = Manifests::name_of(group);
    let running = update.sizes.get(name).copied().unwrap_or(0);
    PoolNodes::new(name, fate, running.saturating_sub(update.surplus.get(name).copied().unwrap_or(0)), 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_deletion_is_a_loss_and_so_is_shrinking_with_nothing_to_drain_the_machines() {
        let impact = |action, kind: &str, name: &str, has_handler: bool| {
            let cluster = json!({"metadata": {"name": "shop"}, "spec": {"nodeTerminationHandler": {"enabled": has_handler}}});
            let groups =
                ["web", "batch"].map(|name| json!({"metadata": {"name": name}, "spec": {"role": "Node"}}));
            let wanted = Manifests { cluster, groups: groups.to_vec() };
            let surplus = [("web".to_owned(), 2)].into();
            let regrouped = vec!["batch".to_owned()];
            let update = Update { wanted, surplus, regrouped, is_running: true, ..Update::default() };
            let change = Change { action, kind: kind.to_owned(), name: name.to_owned(), details: Vec::new() };
            describe(&update, &[&change])[0].impact
        };
        assert_eq!(impact(Action::Prune, "SecurityGroupRule", "sg-1", true), Impact::None);
        assert_eq!(impact(Action::Delete, ATTACHMENT, "web.shop:arn", true), Impact::Outage);
        assert_eq!(impact(Action::Delete, "EBSVolume", "a.etcd-main", true), Impact::DataLoss);
        assert_eq!(impact(Action::Modify, "ManagedFile", "shop-addons-coredns", true), Impact::Restart);
        assert_eq!(impact(Action::Modify, "LaunchTemplate", "web.shop", true), Impact::None);
        assert_eq!(impact(Action::Modify, "LaunchTemplate", "batch.shop", true), Impact::Outage);
        assert_eq!(impact(Action::Modify, "AutoscalingGroup", "batch.shop", false), Impact::None);
        assert_eq!(impact(Action::Modify, "AutoscalingGroup", "web.shop", true), Impact::Restart);
        assert_eq!(impact(Action::Modify, "AutoscalingGroup", "web.shop", false), Impact::Outage);
    }
}
