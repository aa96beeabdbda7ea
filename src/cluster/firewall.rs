//! Network flows, and the user's own.

use std::collections::HashMap;
use std::fmt;

use ipnet::Ipv4Net;

use super::check::Check;
use super::{names, ranges};
use crate::diagnostic::{Code, Span};
use crate::spec::{self, Field, List, Located, Protocol, Reference, Target};

/// Traffic that one side opens towards the other, and why.
#[derive(Debug, Clone)]
pub struct Flow {
    pub from: Peer,
    pub to: Peer,
    pub traffic: Traffic,
    pub reason: String,
    /// What needs it.
    pub component: String,
    /// It ends the sentence "Without it, ...".
    pub without: &'static str,
    /// The parts of `traffic` that the cluster itself cannot do without.
    pub vital: Vec<Traffic>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Peer {
    ControlPlane,
    Nodes,
    Vpc,
    Range(Ipv4Net),
    Group(Reference),
    PrefixList(String),
    /// The load balancer in front of the API.
    Api,
    AnywhereOnIpv6,
    JumpHost,
    /// The security group that EKS makes, which Fargate's pods and Auto Mode's nodes are in.
    EksGroup,
    /// The VPC's own ways to AWS's services.
    Endpoints,
    /// Whoever runs terrakeel or kubectl, where no rule of ours can name them.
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

impl Flow {
    /// Named for what it allows, as AWS tells rules apart, so rewording a reason replaces nothing.
    pub fn stem(&self) -> String {
        names::identifier(&format!("{} to {} {}", self.from, self.to, self.traffic))
    }
}

impl Peer {
    pub const ANYWHERE: Self = Self::Range(ranges::ANYWHERE);

    /// Those that a spec names in the same way on every cloud.
    pub(super) fn named(word: &str) -> Option<Self> {
        match word {
            "controlPlane" => Some(Self::ControlPlane),
            "nodes" => Some(Self::Nodes),
            "vpc" => Some(Self::Vpc),
            _ => None,
        }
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

    pub(super) fn resolve(text: &Located<String>, check: &mut Check) -> Option<Self> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let parsed = first.trim().parse().ok().zip(last.trim().parse().ok());
        let ports = parsed.filter(|(first, last)| first <= last).map(|(first, last)| Self { first, last });
        if ports.is_none() {
            let help = "write a number up to 65535, or a rising range such as `30000-32767`";
            check.invalid(&text.span, format!("`{text}` is not a port"), help);
        }
        ports
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ControlPlane => f.write_str("control plane"),
            Self::Nodes => f.write_str("nodes"),
            Self::Vpc => f.write_str("VPC"),
            Self::Range(ranges::ANYWHERE) => f.write_str("anywhere"),
            Self::Range(range) => write!(f, "range {range}"),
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

/// Reads a rule's `from`, whose forms differ by cloud. Returns `None` only after reporting why.
type ReadPeer<'a> = &'a dyn Fn(&Located<Reference>, &mut Check) -> Option<Peer>;

pub fn resolve(field: &Field<List<spec::Rule>>, peer: ReadPeer, check: &mut Check) -> Vec<Flow> {
    let mut seen: HashMap<String, &Span> = HashMap::new();
    let mut flows = Vec::new();
    for rule in field.items() {
        for flow in flows_of(rule, peer, check).unwrap_or_default() {
            if let Some(first) = seen.insert(flow.stem(), &rule.span) {
                let message = format!("{} from {} to {} is allowed twice", flow.traffic, flow.from, flow.to);
                check.error(
                    Code::Duplicate,
                    &rule.span,
                    message,
                    format!("keep either this or the one at {first}"),
                );
            }
            if flow.from == Peer::ANYWHERE && includes_ssh(flow.traffic) {
                let help = "name the ranges that need it";
                check.warn(Code::OpenToWorld, &rule.span, "this rule opens SSH to every address", help);
            }
            flows.push(flow);
        }
    }
    flows.sort_by_cached_key(Flow::stem);
    flows
}

fn flows_of(rule: &Located<spec::Rule>, peer: ReadPeer, check: &mut Check) -> Option<Vec<Flow>> {
    let reason = check.reason(&rule.description, &rule.span, "Node ports, from load balancers");
    let from = check.required(&rule.from, &rule.span, "from: 10.0.0.0/16").and_then(|from| peer(from, check));
    let to = check.required(&rule.to, &rule.span, "to: nodes").map(|to| match to.value {
        Target::ControlPlane => Peer::ControlPlane,
        Target::Nodes => Peer::Nodes,
    });
    let traffic = traffic(rule, check);
    let (reason, from, to) = (reason?, from?, to?);
    let flow = |traffic| Flow {
        from: from.clone(),
        to: to.clone(),
        traffic,
        reason: reason.clone(),
        component: "your `firewall`".to_owned(),
        without: "what you wrote it for fails",
        vital: Vec::new(),
    };
    Some(traffic.into_iter().map(flow).collect())
}

fn traffic(rule: &Located<spec::Rule>, check: &mut Check) -> Vec<Traffic> {
    let protocol = rule.protocol.or(Protocol::Tcp);
    let with_ports = match protocol {
        Protocol::Tcp => Traffic::Tcp,
        Protocol::Udp => Traffic::Udp,
        Protocol::Icmp | Protocol::All => {
            check.ineffective(&rule.ports, &format!("with protocol `{protocol}`"), "use `tcp` or `udp`");
            return vec![if protocol == Protocol::Icmp { Traffic::Icmp } else { Traffic::All }];
        }
    };
    check.required(&rule.ports, &rule.span, "ports: [443, 30000-32767]");
    check.not_empty(&rule.ports, "list the ports, or set `protocol: all`");
    rule.ports.items().iter().filter_map(|text| Ports::resolve(text, check)).map(with_ports).collect()
}

fn includes_ssh(traffic: Traffic) -> bool {
    traffic == Traffic::All
        || matches!(traffic, Traffic::Tcp(ports) if (ports.first..=ports.last).contains(&22))
}
