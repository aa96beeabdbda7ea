//! Whether a change of firewall rules closes a port that workloads may be using.

use ipnet::IpNet;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::Result;

use super::Effect;
use crate::resources::{AwsRule, GoogleFirewall, NetworkUser, Typed, typed};

pub const TYPES: [&str; 4] = [
    "aws_security_group_rule",
    "aws_vpc_security_group_egress_rule",
    "aws_vpc_security_group_ingress_rule",
    "google_compute_firewall",
];
pub const CLOSES_PORT: Effect = Effect::outage("blocks traffic that it has allowed so far");

/// Traffic that a rule allows.
struct Opening {
    is_egress: bool,
    /// The security group, or the machines, that the rule is on.
    target: String,
    /// A CIDR, or the name of a group.
    peer: String,
    /// `None` for all.
    protocol: Option<String>,
    ports: (i64, i64),
}

impl Opening {
    fn includes(&self, other: &Self) -> bool {
        let has_peer = match (self.peer.parse::<IpNet>(), other.peer.parse::<IpNet>()) {
            (Ok(own), Ok(other)) => own.contains(&other),
            _ => self.peer == other.peer,
        };
        let has_ports =
            self.protocol == other.protocol && self.ports.0 <= other.ports.0 && other.ports.1 <= self.ports.1;
        (self.is_egress, &self.target) == (other.is_egress, &other.target)
            && has_peer
            && (self.protocol.is_none() || has_ports)
    }
}

/// For a rule that is deleted, replaced or updated.
pub fn of_removal(change: &Change, plan: &Plan) -> Result<Effect> {
    if is_for_admins(change) || is_for_removed_addon(change, plan) {
        return Ok(Effect::NONE);
    }
    let [lost, _] = openings(change)?;
    let mut kept = Vec::new();
    // A replaced rule is deleted first.
    for other in plan.changes.iter().filter(|other| !other.destroys()) {
        let [_, after] = openings(other)?;
        kept.extend(after);
    }
    // What leaves a deleted group shows the loss itself. A rule that moves to another group does not wait.
    let is_deleted = |id: &String| {
        plan.effective().any(|other| {
            other.kind == "aws_security_group" && other.action == Action::Delete && other.before["id"] == *id
        })
    };
    let is_harmless = |old: &Opening| {
        (change.action == Action::Delete && (is_deleted(&old.target) || is_deleted(&old.peer)))
            || kept.iter().any(|new| new.includes(old))
    };
    Ok(if !lost.is_empty() && lost.iter().all(is_harmless) { Effect::NONE } else { CLOSES_PORT })
}

/// For an EKS cluster or a launch template that is updated. A group whose id is not yet known is another group.
pub fn leaves_a_group(change: &Change) -> Result<bool> {
    let user = typed::<NetworkUser>(change)?;
    let after = user.after.security_groups();
    Ok(user.before.security_groups().iter().any(|id| !after.contains(id)))
}

/// For a new network ACL or firewall rule, which may deny what was allowed.
pub fn of_new_filter(change: &Change, plan: &Plan) -> Effect {
    let denies = change.kind == "aws_network_acl"
        || change.after["rule_action"] == "deny"
        || change.after["deny"].as_array().is_some_and(|rules| !rules.is_empty());
    let is_new_network = plan.changes.iter().all(|other| other.action == Action::Create);
    if denies && !is_new_network { CLOSES_PORT } else { Effect::NONE }
}

/// A generated rule for SSH or for the API's clients. The audit checks that nodes still reach the API.
fn is_for_admins(change: &Change) -> bool {
    let Some((source, rest)) =
        change.name.split_once("_to_").filter(|_| !change.address.starts_with("module."))
    else {
        return false;
    };
    let api =
        if change.kind.starts_with("aws_") { "control_plane_tcp_443" } else { "control_plane_tcp_6443" };
    let is_to_api = [api, "api_tcp_443", "api_tcp_8443"].contains(&rest) || rest.starts_with("api_icmp");
    (is_to_api && !["nodes", "control_plane", "api"].contains(&source))
        || rest.ends_with("_tcp_22")
        || source == "jump_host"
}

/// A generated rule for the webhooks of add-ons that the plan does not keep. A chart's own ports are fixed.
fn is_for_removed_addon(change: &Change, plan: &Plan) -> bool {
    let description = change.before["description"].as_str().unwrap_or_default();
    let Some(addons) = description.strip_prefix("The API server calls ") else { return false };
    let is_kept = |name: &str| {
        // The user's releases are in another root module, so this plan does not show whether they stay.
        name.starts_with("release ")
            || plan
                .changes
                .iter()
                .any(|other| other.kind == "aws_eks_addon" && other.after["addon_name"] == name)
    };
    change.action == Action::Delete
        && change.has_name_like("control_plane_to_nodes_")
        && !addons.split(", ").any(is_kept)
}

/// Before and after. A rule of a type that is not read here has none, and neither has one with an unknown target.
fn openings(change: &Change) -> Result<[Vec<Opening>; 2]> {
    if let Some(rule) = Typed::<AwsRule>::of(change)? {
        return Ok([&rule.before, &rule.after].map(|rule| of_aws(&change.kind, rule).into_iter().collect()));
    }
    Ok(match Typed::<GoogleFirewall>::of(change)? {
        Some(rule) => [&rule.before, &rule.after].map(of_google),
        None => Default::default(),
    })
}

fn of_aws(kind: &str, rule: &AwsRule) -> Option<Opening> {
    let peers = [&rule.cidr_ipv4, &rule.cidr_ipv6, &rule.prefix_list_id, &rule.referenced_security_group_id];
    Some(Opening {
        is_egress: kind.ends_with("egress_rule"),
        target: rule.security_group_id.clone()?,
        peer: peers.into_iter().flatten().next()?.clone(),
        protocol: (rule.ip_protocol != "-1").then(|| rule.ip_protocol.clone()),
        ports: (rule.from_port, rule.to_port),
    })
}

fn of_google(rule: &GoogleFirewall) -> Vec<Opening> {
    let mut targets = [&rule.target_service_accounts[..], &rule.target_tags].concat();
    if targets.is_empty() {
        targets.push("every machine".to_owned());
    }
    let peers =
        [&rule.source_ranges[..], &rule.destination_ranges, &rule.source_service_accounts, &rule.source_tags]
            .concat();
    let mut openings = Vec::new();
    for allowed in rule.allow.iter().filter(|_| !rule.disabled) {
        let mut ranges: Vec<(i64, i64)> = allowed.ports.iter().filter_map(|text| port_range(text)).collect();
        if allowed.ports.is_empty() {
            ranges.push((0, 65535));
        }
        for target in &targets {
            for peer in &peers {
                openings.extend(ranges.iter().map(|&ports| Opening {
                    is_egress: rule.direction == "EGRESS",
                    target: target.clone(),
                    peer: peer.clone(),
                    protocol: (allowed.protocol != "all").then(|| allowed.protocol.clone()),
                    ports,
                }));
            }
        }
    }
    openings
}

fn port_range(text: &str) -> Option<(i64, i64)> {
    let (from, to) = text.split_once('-').unwrap_or((text, text));
    from.parse().ok().zip(to.parse().ok())
}
