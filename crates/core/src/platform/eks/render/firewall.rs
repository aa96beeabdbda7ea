//! The security groups of an EKS cluster.

use std::collections::BTreeSet;

use crate::cluster::{Flow, Peer};
use crate::hcl::{Block, Expr, Object};
use crate::platform::aws::render::firewall::{EGRESS, Firewall, address, group, is_group};
use crate::platform::eks::{Cluster, requirements};
use crate::requirements::flow::between_pods;

pub fn blocks(cluster: &Cluster) -> Vec<Block> {
    let own = &cluster.control_plane;
    let control_plane = own.security_group.is_none().then(|| {
        group(cluster, "control_plane", "Control plane")
            .about("EKS adds a security group of its own, which allows the control plane's egress.")
    });
    let tag_reason =
        "Load balancer controllers need exactly one of a node's groups to have the cluster's tag.";
    let nodes = match &own.node_security_group {
        None => {
            group(cluster, "nodes", "Nodes").set("tags", Object::new().set(&cluster.ownership_tag(), "owned"))
        }
        Some(id) => Block::resource("aws_ec2_tag", "nodes")
            .set("resource_id", id)
            .set("key", cluster.ownership_tag())
            .set("value", "shared"),
    };
    let firewall = firewall(cluster);
    let mut rules = firewall.rules(&flows(cluster).0);
    rules.extend(leaving_for_groups(cluster).iter().map(|flow| firewall.egress_rule(flow)));
    control_plane.into_iter().chain([nodes.about(tag_reason)]).chain(rules).collect()
}

pub fn node_group(cluster: &Cluster) -> Expr {
    firewall(cluster).group_id(&Peer::Nodes)
}

/// The rules without which a node cannot join.
pub fn needed_to_join(cluster: &Cluster) -> Vec<String> {
    let is_outbound = |flow: &&Flow| flow.from == Peer::Nodes && flow.to != Peer::Nodes;
    let mut rules: Vec<String> = flows(cluster).0.iter().filter(is_outbound).map(address).collect();
    let leaving = leaving_for_groups(cluster);
    rules.extend(leaving.iter().filter(is_outbound).map(|flow| format!("{EGRESS}.{}", flow.resource_name())));
    rules
}

/// The flows from the nodes to another of the cluster's groups that need an egress rule of their own.
fn leaving_for_groups(cluster: &Cluster) -> Vec<Flow> {
    if !firewall(cluster).creates(&Peer::Nodes) {
        return Vec::new();
    }
    if !cluster.limits_egress() {
        // EFA's traffic is not IP traffic, so a rule for a CIDR does not match it.
        let has_efa = cluster.all_pools().any(|pool| pool.launch.adapters.is_some());
        let reason = "Elastic Fabric Adapters reach each other".to_owned();
        return Vec::from_iter(has_efa.then(|| Flow { reason, ..between_pods() }));
    }
    let mut flows = [requirements::flows(cluster), cluster.firewall.clone()].concat();
    let mut seen = BTreeSet::new();
    flows.retain(|flow| flow.from == Peer::Nodes && is_group(&flow.to) && seen.insert(flow.resource_name()));
    flows
}

pub fn firewall(cluster: &Cluster) -> Firewall<'_> {
    let own = &cluster.control_plane;
    let supplied = [(Peer::ControlPlane, &own.security_group), (Peer::Nodes, &own.node_security_group)];
    Firewall { cluster, groups: supplied.map(|(peer, group)| (peer, group.clone())).into() }
}

/// The flows that get a rule, and those that are left to the user's own groups. Those from `api.allow`, the jump host
/// and hybrid nodes get a rule on the user's groups too, because the spec asks for them explicitly.
pub fn flows(cluster: &Cluster) -> (Vec<Flow>, Vec<Flow>) {
    firewall(cluster).split(requirements::flows(cluster), |flow| {
        flow.from == Peer::JumpHost || flow.from.addresses().is_some()
    })
}
