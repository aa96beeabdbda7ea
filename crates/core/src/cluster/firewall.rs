//! The user's own firewall rules and allow-lists.

use std::collections::HashMap;

use super::check::{Check, Unique};
use super::flow::flow;
use super::{Flow, Peer, Ports, Traffic, cidrs, names};
use crate::diagnostic::{Code, Span};
use crate::spec::{self, Field, Form, List, Located, Platform, Protocol, Reference, References};

/// Reads the forms of a rule's `from` and `to` that only one cloud has. Returns `None` only after reporting an error.
type ReadPeer<'a> = &'a dyn Fn(&Located<Reference>, &mut Check) -> Option<Peer>;

pub fn resolve(field: &Field<List<spec::Rule>>, peer: ReadPeer, check: &mut Check) -> Vec<Flow> {
    let mut seen: HashMap<String, &Span> = HashMap::new();
    let mut flows = Vec::new();
    for rule in field.items() {
        let Some(of_rule) = flows_of(rule, peer, check) else { continue };
        for flow in of_rule {
            if let Some(first) = seen.insert(flow.resource_name(), &rule.span) {
                let message = format!("{} from {} to {} is allowed twice", flow.traffic, flow.from, flow.to);
                let help = format!("keep either this or the one at {first}");
                check.error(Code::Duplicate, &rule.span, message, help);
            }
            if flow.from == Peer::ANYWHERE && includes_ssh(flow.traffic) {
                let help = "name the CIDRs that need it";
                check.warn(Code::OpenToWorld, &rule.span, "this rule opens SSH to every address", help);
            }
            flows.push(flow);
        }
    }
    flows.sort_by_cached_key(Flow::resource_name);
    flows
}

fn flows_of(rule: &Located<spec::Rule>, peer: ReadPeer, check: &mut Check) -> Option<Vec<Flow>> {
    let reason = check.reason(&rule.description, &rule.span, "What this traffic is for");
    let from = check.required(&rule.from, &rule.span, "from: 10.0.0.0/16");
    let from = from.and_then(|from| read_peer(from, peer, check));
    let to = check.required(&rule.to, &rule.span, "to: nodes");
    let to = to
        .and_then(|to| destination(&Located::new(to.0.clone(), to.span.clone()), from.as_ref(), peer, check));
    let traffic = traffic(rule, check);
    let (reason, from, to) = (reason?, from?, to?);
    let why = ("your `firewall`", reason.as_str(), "the traffic that the rule is for is blocked");
    let flow = |traffic| flow(from.clone(), to.clone(), traffic, why).with_vital(&[]);
    Some(traffic.into_iter().map(flow).collect())
}

fn read_peer(written: &Located<Reference>, peer: ReadPeer, check: &mut Check) -> Option<Peer> {
    match written.literal().unwrap_or_default() {
        "controlPlane" => Some(Peer::ControlPlane),
        "nodes" => Some(Peer::Nodes),
        "vpc" => Some(Peer::Vpc),
        text if text.starts_with(|c: char| c.is_ascii_digit()) => {
            cidrs::parse(text, &written.span, check).map(Peer::Cidr)
        }
        _ => peer(written, check),
    }
}

fn destination(
    to: &Located<Reference>,
    from: Option<&Peer>,
    peer: ReadPeer,
    check: &mut Check,
) -> Option<Peer> {
    let help = match (to.literal().unwrap_or_default(), check.platform) {
        ("controlPlane" | "nodes", _) => return read_peer(to, peer, check),
        ("api", Platform::Kops) => return Some(Peer::Api),
        ("api", _) => "write `controlPlane`",
        (_, Platform::Eks) if from.is_none_or(|from| *from == Peer::Nodes) => {
            return read_peer(to, peer, check);
        }
        (_, Platform::Eks) => "write `nodes` or `controlPlane`; only a rule from `nodes` can lead elsewhere",
        (_, Platform::Kops) => "write `nodes`, `controlPlane` or `api`; egress is not limited on kops",
        _ => "write `nodes` or `controlPlane`; egress is not limited on Compute Engine",
    };
    check.invalid(&to.span, format!("`{to}` cannot be this rule's destination"), help);
    None
}

/// The peers of an allow-list, sorted. `if_empty` says what to write instead of an empty one.
pub fn allow_list(
    field: &Field<References>,
    limit: usize,
    if_empty: &str,
    check: &mut Check,
) -> Vec<Located<Peer>> {
    let (Some(key), Some(written)) = (field.key(), field.get()) else { return Vec::new() };
    let items = match &written.value {
        Form::Short(items) => items,
        Form::Long(all) => return vec![Located::new(Peer::CidrList(all.0.clone()), written.span.clone())],
    };
    if items.is_empty() {
        check.invalid(&key.span, format!("`{key}` is empty"), if_empty);
    } else if items.len() > limit {
        let message = format!("`{key}` has {} entries, but the limit is {limit}", items.len());
        check.invalid(&key.span, message, format!("keep at most {limit}"));
    }
    let (mut peers, mut seen) = (Vec::new(), Unique::default());
    for item in items {
        seen.insert(&names::identifier(&item.to_string()), &item.to_string(), &item.span, check);
        let peer = match &item.value {
            Reference::Literal(text) => cidrs::parse(text, &item.span, check).map(Peer::Cidr),
            Reference::Terraform(code) => Some(Peer::CidrExpression(code.clone())),
        };
        peers.extend(peer.map(|peer| Located::new(peer, item.span.clone())));
    }
    peers.sort_by(|left, right| left.value.cmp(&right.value));
    peers
}

/// False for an empty list.
pub fn are_all_private(peers: &[Located<Peer>]) -> bool {
    !peers.is_empty() && peers.iter().all(|peer| peer.is_private())
}

pub fn without_places(peers: Vec<Located<Peer>>) -> Vec<Peer> {
    peers.into_iter().map(|peer| peer.value).collect()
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

impl Ports {
    pub(crate) fn resolve(text: &Located<String>, check: &mut Check) -> Option<Self> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let parsed = first.trim().parse().ok().zip(last.trim().parse().ok());
        let ports = parsed.filter(|(first, last)| first <= last).map(|(first, last)| Self { first, last });
        if ports.is_none() {
            let help = "write a number up to 65535, or an ascending range such as `30000-32767`";
            check.invalid(&text.span, format!("`{text}` is not a port"), help);
        }
        ports
    }
}
