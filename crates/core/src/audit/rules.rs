//! Evaluates firewall rules. AWS security groups and Compute Engine firewalls both use this.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::Value;

use super::{Answer, Resource, value};
use crate::cluster::Traffic;

const TCP: u8 = 6;
const UDP: u8 = 17;
const ICMP: u8 = 1;
const IPIP: u8 = 4;
const VRRP: u8 = 112;
/// The ICMP type that path MTU discovery uses. An ICMP rule has its type in place of the first port.
const DESTINATION_UNREACHABLE: u16 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Ingress,
    Egress,
}

/// The protocol and ports that a rule matches.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum PortRange {
    AllTraffic,
    Protocol(u8, RangeInclusive<u16>),
    /// Known only after apply.
    Unknown,
}

/// The CIDRs that a rule lists.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Cidrs {
    pub known: Vec<IpNet>,
    pub has_unknown: bool,
}

/// A rule, as it bears on one source and one destination.
pub struct Rule<'a> {
    pub ports: &'a PortRange,
    /// Whether it matches that source and destination.
    pub applies: Answer,
    pub allows: bool,
    /// The lowest number wins.
    pub priority: u64,
}

impl Direction {
    pub fn as_str(self) -> &'static str {
        if self == Self::Ingress { "ingress" } else { "egress" }
    }
}

impl PortRange {
    /// Null or negative ports mean all ports.
    pub fn new(protocol: &str, first: &Value, last: &Value) -> Self {
        let number = match protocol.to_lowercase().as_str() {
            "-1" | "all" => return Self::AllTraffic,
            "tcp" => TCP,
            "udp" => UDP,
            "icmp" => ICMP,
            "ipip" => IPIP,
            other => other.parse().unwrap_or(u8::MAX),
        };
        let port = |port: &Value| u16::try_from(value::integer(port)?).ok();
        match (number, port(first), port(last)) {
            (TCP | UDP, Some(first), Some(last)) => Self::Protocol(number, first..=last),
            (ICMP, Some(icmp_type), _) => Self::Protocol(number, icmp_type..=icmp_type),
            _ => Self::Protocol(number, 0..=u16::MAX),
        }
    }

    pub fn has_tcp_port(&self, port: u16) -> Answer {
        self.covers(TCP, port)
    }

    /// Whether it is for a few ports, and so suggests what listens there.
    pub fn is_narrow(&self) -> bool {
        matches!(self, Self::Protocol(_, ports) if ports.clone().nth(16).is_none())
    }

    /// What both match. `None` if that is nothing, or is not known.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::AllTraffic, narrower) | (narrower, Self::AllTraffic) => Some(narrower.clone()),
            (Self::Protocol(protocol, own), Self::Protocol(other_protocol, other)) => {
                let ports = *own.start().max(other.start())..=*own.end().min(other.end());
                (protocol == other_protocol && !ports.is_empty()).then_some(Self::Protocol(*protocol, ports))
            }
        }
    }

    /// Whether it matches this traffic and little else, which suggests that the traffic is in use.
    pub fn is_for(&self, traffic: Traffic) -> bool {
        let matches = |(protocol, ports): &(u8, RangeInclusive<u16>)| {
            self.covers(*protocol, *ports.start()) == Answer::Yes
        };
        self.is_exactly(traffic) || (self.is_narrow() && port_ranges(traffic).iter().any(matches))
    }

    /// Whether it matches this traffic and nothing wider.
    fn is_exactly(&self, traffic: Traffic) -> bool {
        let Self::Protocol(protocol, ports) = self else { return false };
        port_ranges(traffic).iter().any(|(own, wanted)| own == protocol && (*own == IPIP || wanted == ports))
    }

    fn covers(&self, protocol: u8, port: u16) -> Answer {
        match self {
            Self::AllTraffic => Answer::Yes,
            Self::Protocol(own, ports) => (*own == protocol && ports.contains(&port)).into(),
            Self::Unknown => Answer::Unknown,
        }
    }
}

impl Cidrs {
    pub fn read(resource: &Resource, paths: &[impl AsRef<str>]) -> Self {
        let mut cidrs = Self::default();
        for path in paths {
            cidrs.has_unknown |= resource.is_unknown(path.as_ref());
            for text in resource.texts(path.as_ref()) {
                match text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
                    Ok(cidr) => cidrs.known.push(cidr),
                    Err(_) => cidrs.has_unknown = true,
                }
            }
        }
        cidrs
    }

    /// Whether one of them is `0.0.0.0/0` or `::/0`.
    pub fn has_anywhere(&self) -> Answer {
        Answer::from(self.known.iter().any(|cidr| cidr.prefix_len() == 0)).or_unknown_if(self.has_unknown)
    }

    /// `None` stands for a private IPv4 CIDR that the document does not show.
    pub fn contain(&self, wanted: Option<IpNet>) -> Answer {
        let contains = |cidr: &IpNet| {
            let is_private = matches!(cidr, IpNet::V4(cidr) if crate::cluster::is_private(*cidr));
            let Some(wanted) = wanted else {
                return Answer::from(cidr.addr().is_ipv4() && cidr.prefix_len() == 0)
                    .or_unknown_if(is_private);
            };
            // A smaller CIDR may hold all the addresses in use, but a private one never holds the internet.
            let may_suffice = wanted.contains(cidr) && (wanted.prefix_len() > 0 || !is_private);
            Answer::from(cidr.contains(&wanted)).or_unknown_if(may_suffice)
        };
        Answer::any(self.known.iter().map(contains)).or_unknown_if(self.has_unknown)
    }
}

/// "All" means TCP and UDP, which are all that Kubernetes requires.
fn port_ranges(traffic: Traffic) -> Vec<(u8, RangeInclusive<u16>)> {
    match traffic {
        Traffic::Tcp(ports) => vec![(TCP, ports.first..=ports.last)],
        Traffic::Udp(ports) => vec![(UDP, ports.first..=ports.last)],
        Traffic::Icmp => vec![(ICMP, 0..=255)],
        Traffic::PathMtu => vec![(ICMP, DESTINATION_UNREACHABLE..=DESTINATION_UNREACHABLE)],
        Traffic::Ipip => vec![(IPIP, 0..=0)],
        Traffic::Vrrp => vec![(VRRP, 0..=0)],
        Traffic::All => vec![(TCP, 1..=u16::MAX), (UDP, 1..=u16::MAX)],
    }
}

/// Whether the rules allow all of the traffic. `default` is the answer for a packet that no rule matches.
pub fn allow(traffic: Traffic, mut rules: Vec<Rule>, default: Answer) -> Answer {
    rules.retain(|rule| rule.applies != Answer::No);
    rules.sort_by_key(|rule| (rule.priority, rule.allows));
    let mut answer = Answer::Yes;
    for (protocol, ports) in port_ranges(traffic) {
        // The answer can change only where a rule starts, or just after one ends.
        let mut boundaries = BTreeSet::from([*ports.start()]);
        for rule in &rules {
            if let PortRange::Protocol(_, own) = rule.ports {
                boundaries.extend([*own.start(), own.end().saturating_add(1)]);
            }
        }
        for port in boundaries.into_iter().filter(|port| ports.contains(port)) {
            answer = answer.and(allow_packet(&rules, protocol, port, default));
        }
    }
    answer
}

/// Goes from the weakest rule to the strongest, so that each overrides those before it.
fn allow_packet(rules: &[Rule], protocol: u8, port: u16, default: Answer) -> Answer {
    let mut answer = default;
    for rule in rules.iter().rev() {
        match rule.applies.and(rule.ports.covers(protocol, port)) {
            Answer::Yes => answer = rule.allows.into(),
            Answer::Unknown if answer != rule.allows.into() => answer = Answer::Unknown,
            _ => {}
        }
    }
    answer
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cluster::Ports;

    fn answers() -> impl Strategy<Value = Answer> {
        prop::sample::select(vec![Answer::No, Answer::Unknown, Answer::Yes])
    }

    proptest! {
        /// Compares with trying every port, for every way in which the unknown rules could turn out.
        #[test]
        fn a_definite_answer_holds_however_unknown_rules_turn_out(
            written in prop::collection::vec((0..12_u16, 0..6_u16, answers(), any::<bool>(), 0..3_u64), 0..6),
            (first, more) in (0..12_u16, 0..6_u16),
        ) {
            let ranges: Vec<PortRange> =
                written.iter().map(|rule| PortRange::Protocol(TCP, rule.0..=rule.0 + rule.1)).collect();
            let rules = written.iter().zip(&ranges)
                .map(|(&(_, _, applies, allows, priority), ports)| Rule { ports, applies, allows, priority });
            let traffic = Traffic::Tcp(Ports { first, last: first + more });
            let answer = allow(traffic, rules.collect(), Answer::No);
            let outcomes: Vec<bool> = (0..1_u32 << written.len()).map(|choice| {
                (first..=first + more).all(|port| {
                    let matching = written.iter().enumerate().filter(|(index, (first, more, applies, ..))| {
                        let is_chosen = *applies == Answer::Unknown && choice >> index & 1 == 1;
                        (*first..=first + more).contains(&port) && (*applies == Answer::Yes || is_chosen)
                    });
                    let winner = matching.map(|(_, (.., allows, priority))| (*priority, *allows)).min();
                    winner.is_some_and(|(_, allows)| allows)
                })
            }).collect();
            prop_assert_eq!(answer == Answer::Yes, outcomes.iter().all(|is_allowed| *is_allowed));
            prop_assert!(answer != Answer::No || !outcomes.contains(&true));
        }
    }
}
