//! Network flows: which traffic one side opens to another.

use std::fmt;

use ipnet::Ipv4Net;

use super::{cidrs, names};
use crate::spec::Reference;

/// A connection that one side opens to the other, and why.
#[derive(Debug, Clone)]
pub struct Flow {
    pub from: Peer,
    pub to: Peer,
    pub traffic: Traffic,
    pub reason: String,
    /// The component that needs it.
    pub component: String,
    /// It completes the sentence "Without it, ...".
    pub without: &'static str,
    /// The parts of `traffic` that the cluster itself cannot do without.
    pub vital: Vec<Traffic>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Peer {
    ControlPlane,
    Nodes,
    Vpc,
    Cidr(Ipv4Net),
    /// A Terraform expression for one CIDR.
    CidrExpression(String),
    /// A Terraform expression for a list of CIDRs.
    CidrList(String),
    Group(Reference),
    PrefixList(String),
    /// The load balancer in front of the API.
    Api,
    AnywhereOnIpv6,
    JumpHost,
    /// The security group that EKS creates, which Fargate's pods and Auto Mode's nodes are in.
    EksGroup,
    /// The VPC endpoints of AWS services.
    Endpoints,
    /// Whoever runs terrakeel or kubectl, when the spec does not give their addresses.
    Operator,
    /// Google's Identity-Aware Proxy.
    Iap,
    /// Google's probes of a load balancer's backends.
    HealthChecks,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    Tcp(Ports),
    Udp(Ports),
    Icmp,
    /// ICMP's "fragmentation needed".
    PathMtu,
    Ipip,
    Vrrp,
    All,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ports {
    pub first: u16,
    pub last: u16,
}

/// The component, the reason, and what fails without the flow. The reason is also the rule's description.
pub type Why<'a> = (&'a str, &'a str, &'static str);

pub fn flow(from: Peer, to: Peer, traffic: Traffic, (component, reason, without): Why) -> Flow {
    Flow {
        from,
        to,
        traffic,
        reason: reason.to_owned(),
        component: component.to_owned(),
        without,
        vital: vec![traffic],
    }
}

impl Flow {
    /// Narrows the traffic that the cluster itself needs. The rest is optional, or is for the user's pods.
    pub(crate) fn with_vital(self, vital: &[Traffic]) -> Self {
        Self { vital: vital.to_vec(), ..self }
    }

    /// The Terraform name of its rule. It leaves out the reason, so that rewording that replaces no rule.
    pub fn resource_name(&self) -> String {
        names::identifier(&format!("{} to {} {}", self.from, self.to, self.traffic))
    }
}

impl Peer {
    pub const ANYWHERE: Self = Self::Cidr(cidrs::ANYWHERE);

    /// What an allow-list wrote for this peer. `None` for a peer that is not given by its addresses.
    pub fn addresses(&self) -> Option<String> {
        match self {
            Self::Cidr(cidr) => Some(cidr.to_string()),
            Self::CidrExpression(code) | Self::CidrList(code) => Some(code.clone()),
            _ => None,
        }
    }

    /// An expression is left out, because it could hold anything.
    pub fn in_diagram(&self) -> String {
        if let Self::Cidr(cidr) = self { cidr.to_string() } else { "CIDRs from Terraform".to_owned() }
    }

    /// Whether it is known to be a CIDR that the internet does not route.
    pub fn is_private(&self) -> bool {
        matches!(self, Self::Cidr(cidr) if cidrs::is_private(*cidr))
    }
}

impl Traffic {
    pub const fn tcp(port: u16) -> Self {
        Self::Tcp(Ports::one(port))
    }

    /// The protocol, and the first and last port. For ICMP those are the type and the code.
    pub fn as_in_ec2(self) -> (&'static str, Option<(i32, i32)>) {
        match self {
            Self::Tcp(ports) => ("tcp", Some((ports.first.into(), ports.last.into()))),
            Self::Udp(ports) => ("udp", Some((ports.first.into(), ports.last.into()))),
            Self::Icmp => ("icmp", Some((-1, -1))),
            Self::PathMtu => ("icmp", Some((3, 4))),
            Self::Ipip => ("4", None),
            Self::Vrrp => ("112", None),
            Self::All => ("-1", None),
        }
    }

    pub fn as_in_gce(self) -> (&'static str, Option<Ports>) {
        match self {
            Self::Tcp(ports) => ("tcp", Some(ports)),
            Self::Udp(ports) => ("udp", Some(ports)),
            Self::Icmp | Self::PathMtu => ("icmp", None),
            Self::Ipip => ("ipip", None),
            Self::Vrrp => ("112", None),
            Self::All => ("all", None),
        }
    }
}

impl Ports {
    pub const fn one(port: u16) -> Self {
        Self { first: port, last: port }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ControlPlane => f.write_str("control plane"),
            Self::Nodes => f.write_str("nodes"),
            Self::Vpc => f.write_str("VPC"),
            Self::Cidr(cidrs::ANYWHERE) => f.write_str("anywhere"),
            Self::Cidr(cidr) => write!(f, "range {cidr}"),
            Self::CidrExpression(code) | Self::CidrList(code) => write!(f, "range {code}"),
            Self::Group(group) => group.fmt(f),
            Self::PrefixList(id) => id.fmt(f),
            Self::Api => f.write_str("API"),
            Self::AnywhereOnIpv6 => f.write_str("anywhere on IPv6"),
            Self::JumpHost => f.write_str("jump host"),
            Self::EksGroup => f.write_str("EKS group"),
            Self::Endpoints => f.write_str("VPC endpoints"),
            Self::Operator => f.write_str("you"),
            Self::Iap => f.write_str("IAP"),
            Self::HealthChecks => f.write_str("health checks"),
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(ports) => write!(f, "TCP {ports}"),
            Self::Udp(ports) => write!(f, "UDP {ports}"),
            Self::Icmp => f.write_str("ICMP"),
            Self::PathMtu => f.write_str("ICMP 3/4"),
            Self::Ipip => f.write_str("IPIP"),
            Self::Vrrp => f.write_str("VRRP"),
            Self::All => f.write_str("all"),
        }
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { self.first.fmt(f) } else { write!(f, "{}-{}", self.first, self.last) }
    }
}
