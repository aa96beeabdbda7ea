//! Security groups, and one rule for each flow.

use std::collections::{BTreeMap, BTreeSet};

use super::network;
use crate::cluster::{Flow, Peer, names};
use crate::hcl::{Block, Expr, call, code};
use crate::platform::aws::Base;
use crate::spec::Reference;

pub const INGRESS: &str = "aws_vpc_security_group_ingress_rule";
pub const EGRESS: &str = "aws_vpc_security_group_egress_rule";

/// A cluster's security groups.
pub struct Firewall<'a> {
    pub cluster: &'a Base,
    /// Each peer that is a security group, with the existing group if the spec names one.
    pub groups: BTreeMap<Peer, Option<Reference>>,
}

impl Firewall<'_> {
    pub fn group_id(&self, members: &Peer) -> Expr {
        match (members, self.supplied(members)) {
            (_, Some(id)) => id.into(),
            (Peer::EksGroup, None) => code("aws_eks_cluster.main.vpc_config[0].cluster_security_group_id"),
            (Peer::Endpoints, None) => code("aws_security_group.endpoints.id"),
            (_, None) => code(format!("aws_security_group.{}.id", names::identifier(&members.to_string()))),
        }
    }

    /// Whether the peer is one of the groups, and terrakeel creates it.
    pub fn creates(&self, peer: &Peer) -> bool {
        self.groups.get(peer).is_some_and(Option::is_none)
    }

    /// The rules for `needed` and for the user's own flows.
    pub fn rules(&self, needed: &[Flow]) -> Vec<Block> {
        // EC2 refuses the same rule twice.
        let mut seen = BTreeSet::new();
        let flows =
            needed.iter().chain(&self.cluster.firewall).filter(|flow| seen.insert(self.identity(flow)));
        flows.map(|flow| self.rule(&flow.resource_name(), flow)).collect()
    }

    /// Splits `needed` into the flows that get a rule, and those that the user's own groups must allow. A group of
    /// the user's gets a rule only for a flow that `is_forced`.
    pub fn split(&self, mut needed: Vec<Flow>, is_forced: impl Fn(&Flow) -> bool) -> (Vec<Flow>, Vec<Flow>) {
        let is_opened = |flow: &&Flow| self.supplied(sides(flow).0).is_none() || is_forced(flow);
        let opened: Vec<Flow> = needed.iter().filter(is_opened).cloned().collect();
        let rules = opened.iter().chain(&self.cluster.firewall);
        let rules: BTreeSet<String> = rules.map(|flow| self.identity(flow)).collect();
        needed.retain(|flow| !rules.contains(&self.identity(flow)));
        (opened, needed)
    }

    /// What identifies a rule in EC2, which knows the VPC only by its CIDR.
    fn identity(&self, flow: &Flow) -> String {
        let known = |peer: &Peer| match self.cluster.network.cidr() {
            Some(cidr) if *peer == Peer::Vpc => Peer::Cidr(cidr),
            _ => peer.clone(),
        };
        Flow { from: known(&flow.from), to: known(&flow.to), ..flow.clone() }.resource_name()
    }

    fn supplied(&self, members: &Peer) -> Option<&Reference> {
        self.groups.get(members)?.as_ref()
    }

    pub fn rule(&self, resource_name: &str, flow: &Flow) -> Block {
        self.rule_between(kind(flow), resource_name, sides(flow), flow)
    }

    /// The rule on the group that sends. A flow between two groups needs it once that group's egress is limited.
    pub fn egress_rule(&self, flow: &Flow) -> Block {
        self.rule_between(EGRESS, &flow.resource_name(), (&flow.from, &flow.to), flow)
    }

    fn rule_between(
        &self,
        kind: &str,
        resource_name: &str,
        (owner, other): (&Peer, &Peer),
        flow: &Flow,
    ) -> Block {
        let each = if let Peer::CidrList(all) = other { Some(call("toset", code(all))) } else { None };
        let (attribute, other) = self.peer(other);
        let (protocol, ports) = flow.traffic.as_in_ec2();
        Block::resource(kind, resource_name)
            .set_some("for_each", each)
            .set("description", flow.reason.chars().take(255).collect::<String>())
            .set("security_group_id", self.group_id(owner))
            .set(attribute, other)
            .set("ip_protocol", protocol)
            .set_some("from_port", ports.map(|(first, _)| code(first.to_string())))
            .set_some("to_port", ports.map(|(_, last)| code(last.to_string())))
    }

    fn peer(&self, peer: &Peer) -> (&'static str, Expr) {
        const GROUP: &str = "referenced_security_group_id";
        match peer {
            Peer::Group(id) => (GROUP, id.into()),
            Peer::Cidr(cidr) => ("cidr_ipv4", cidr.to_string().into()),
            Peer::CidrExpression(cidr) => ("cidr_ipv4", code(cidr)),
            Peer::CidrList(_) => ("cidr_ipv4", code("each.value")),
            Peer::AnywhereOnIpv6 => ("cidr_ipv6", "::/0".into()),
            Peer::PrefixList(id) => ("prefix_list_id", id.into()),
            _ if is_group(peer) => (GROUP, self.group_id(peer)),
            // Of the remaining peers, rules on AWS have only the VPC. None of them is wider than it.
            _ => ("cidr_ipv4", network::vpc(&self.cluster.network, "cidr_block")),
        }
    }
}

pub fn group(cluster: &Base, resource_name: &str, members: &str) -> Block {
    Block::resource("aws_security_group", resource_name)
        .set("name", names::security_group(&cluster.name, resource_name))
        .set("description", format!("{members} of {}", cluster.name))
        .set("vpc_id", network::vpc(&cluster.network, "id"))
}

/// The address of the flow's rule.
pub fn address(flow: &Flow) -> String {
    format!("{}.{}", kind(flow), flow.resource_name())
}

fn kind(flow: &Flow) -> &'static str {
    if is_group(&flow.to) { INGRESS } else { EGRESS }
}

/// The group that has the rule, and the other side.
fn sides(flow: &Flow) -> (&Peer, &Peer) {
    if is_group(&flow.to) { (&flow.to, &flow.from) } else { (&flow.from, &flow.to) }
}

/// Whether the peer is one of the cluster's own security groups.
pub fn is_group(peer: &Peer) -> bool {
    use Peer::{Api, ControlPlane, EksGroup, Endpoints, JumpHost, Nodes};
    matches!(peer, EksGroup | ControlPlane | Nodes | Api | JumpHost | Endpoints)
}
