//! The security groups and subnets of each part of a cluster.

use std::collections::HashMap;

use ipnet::IpNet;

use crate::audit::{Answer, Link, SECURITY_GROUP, Target, Tracer};
use crate::cluster::Peer;

/// The source or the destination of a flow.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct FlowEnd<'d> {
    pub label: String,
    /// Empty for a peer outside the VPC, whose own firewall is not audited.
    pub groups: Link<'d>,
    /// Each with whether it really has addresses there. `None` is a CIDR that the document does not show.
    pub cidrs: Vec<(Option<IpNet>, Answer)>,
    pub prefix_list: Option<String>,
    pub subnets: Link<'d>,
    /// Whether it has machines, whose subnets must have a route to the internet.
    pub needs_route: bool,
    /// Whether it has instances that are resources of their own.
    pub has_instances: bool,
    /// Whether it is one machine, which needs no rule to reach itself.
    pub is_one_machine: bool,
    /// Whether its user data sets an HTTP proxy, which takes the place of a route to the internet.
    pub has_proxy: bool,
    /// The AWS services that it needs VPC endpoints for, if it cannot reach the internet.
    pub services: Vec<&'static str>,
    /// `None` if the subnet decides.
    pub has_public_ip: Option<Answer>,
}

pub struct Topology<'d> {
    pub members: HashMap<Peer, Vec<FlowEnd<'d>>>,
    pub vpcs: Link<'d>,
    vpc_cidr: Option<IpNet>,
}

pub const CLUSTER_TAG_PREFIX: &str = "kubernetes.io/cluster/";

/// The key of the tag that marks a cluster's resources.
pub fn cluster_tag(cluster_name: &str) -> String {
    format!("{CLUSTER_TAG_PREFIX}{cluster_name}")
}

impl<'d> FlowEnd<'d> {
    pub fn new(label: &str, groups: Link<'d>, subnets: &Link<'d>) -> Self {
        let mut cidrs: Vec<_> =
            subnets.candidates().map(|(subnet, answer)| (subnet.and_then(cidr_block), answer)).collect();
        if cidrs.is_empty() {
            cidrs.push((None, Answer::Unknown));
        }
        cidrs.sort();
        cidrs.dedup();
        Self { label: label.to_owned(), groups, cidrs, subnets: subnets.clone(), ..Self::default() }
    }
}

impl<'d> Topology<'d> {
    /// With no members yet, in the VPC of these subnets.
    pub fn new(tracer: &Tracer<'d>, subnets: &Link<'d>) -> Self {
        let vpcs = tracer.vpcs(subnets);
        let vpc_cidr = vpcs.possible().find_map(cidr_block);
        Self { members: HashMap::new(), vpcs, vpc_cidr }
    }

    pub fn members(&self, peer: &Peer) -> &[FlowEnd<'d>] {
        self.members.get(peer).map_or(&[], Vec::as_slice)
    }

    /// What a peer stands for here, whether it is part of the cluster or not.
    pub fn ends(&self, tracer: &Tracer<'d>, peer: &Peer) -> Vec<FlowEnd<'d>> {
        let mut end = FlowEnd { label: peer.to_string(), ..FlowEnd::default() };
        match peer {
            Peer::Cidr(cidr) => end.cidrs.push((Some((*cidr).into()), Answer::Yes)),
            Peer::AnywhereOnIpv6 => end.cidrs.push(("::/0".parse().ok(), Answer::Yes)),
            Peer::Vpc => end.cidrs.push((self.vpc_cidr, Answer::Yes)),
            Peer::PrefixList(id) => end.prefix_list = Some(id.clone()),
            Peer::Group(group) => match group.literal() {
                Some(id) => end.groups = Link::to(tracer.look_up(id, SECURITY_GROUP)),
                None => end.groups = Link::untraced(),
            },
            _ => return self.members(peer).to_vec(),
        }
        vec![end]
    }
}

pub fn cidr_block(subnet_or_vpc: &Target) -> Option<IpNet> {
    subnet_or_vpc.resource()?.text("cidr_block")?.parse().ok()
}
