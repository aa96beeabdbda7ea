//! VPC firewall rules, with their priorities, deny rules, network tags and service accounts.

use ipnet::IpNet;
use serde_json::Value;

use super::instances::{FlowEnd, Instances};
use crate::audit::rules::{self, Cidrs, Direction, PortRange};
use crate::audit::{Answer, Link, NETWORK, Resource, SERVICE_ACCOUNT, Tracer, value};
use crate::cluster::Traffic;

const DEFAULT_PRIORITY: u64 = 1000;

pub struct Firewall<'d> {
    rules: Vec<Rule<'d>>,
}

pub struct Rule<'d> {
    pub resource: &'d Resource,
    allowed: Vec<PortRange>,
    denied: Vec<PortRange>,
    network: Link<'d>,
    direction: Direction,
    priority: u64,
    /// The sources of an ingress rule, or the destinations of an egress rule.
    cidrs: Cidrs,
    source_accounts: Link<'d>,
    target_accounts: Link<'d>,
}

impl<'d> Firewall<'d> {
    pub fn read(tracer: &Tracer<'d>) -> Self {
        let enabled =
            tracer.document.all("google_compute_firewall").filter(|rule| *rule.get("disabled") != true);
        Self { rules: enabled.map(|resource| Rule::read(tracer, resource)).collect() }
    }

    /// Whether a rule allows this traffic in particular, which suggests that the cluster uses it.
    pub fn has_rule_for(&self, traffic: Traffic) -> bool {
        self.rules.iter().any(|rule| rule.is_for(traffic))
    }

    pub fn ingress_rules(&self) -> impl Iterator<Item = &Rule<'d>> {
        self.rules.iter().filter(|rule| rule.direction == Direction::Ingress)
    }

    /// Whether the rules that apply to `local` allow the traffic from or to `remote`.
    pub fn allow(&self, local: &FlowEnd, direction: Direction, remote: &FlowEnd, traffic: Traffic) -> Answer {
        let FlowEnd::Instances(local) = local else { return Answer::Yes };
        let default = match local.network.first_certain() {
            _ if direction == Direction::Egress => Answer::Yes,
            Some(network) if network.managed().is_some() => Answer::No,
            // The default network's own rules allow only TCP, UDP and ICMP between instances.
            Some(network) if traffic == Traffic::Ipip && network.identifier("name") == Some("default") => {
                Answer::No
            }
            _ => Answer::Unknown,
        };
        let allow_cidr = |cidr: Option<IpNet>| {
            let mut rules = Vec::new();
            for rule in self.rules.iter().filter(|rule| rule.direction == direction) {
                let (applies, priority) =
                    (rule.targets(local).and(rule.matches(remote, cidr)), rule.priority);
                for (ranges, allows) in [(&rule.allowed, true), (&rule.denied, false)] {
                    rules.extend(ranges.iter().map(|ports| rules::Rule { ports, applies, allows, priority }));
                }
            }
            rules::allow(traffic, rules, default)
        };
        match remote {
            FlowEnd::Instances(instances) => allow_cidr(instances.cidr),
            FlowEnd::External(_, cidrs) => {
                cidrs.iter().map(|cidr| allow_cidr(Some(*cidr))).fold(Answer::Yes, Answer::and)
            }
        }
    }

    /// A priority that overrides every deny rule, or `None` if the default does.
    pub fn overriding_priority(&self) -> Option<u64> {
        let strongest =
            self.rules.iter().filter(|rule| !rule.denied.is_empty()).map(|rule| rule.priority).min()?;
        if strongest > DEFAULT_PRIORITY { None } else { Some(strongest.saturating_sub(1)) }
    }
}

impl<'d> Rule<'d> {
    fn read(tracer: &Tracer<'d>, resource: &'d Resource) -> Self {
        let (direction, cidrs) = match resource.text("direction") {
            Some("EGRESS") => (Direction::Egress, "destination_ranges"),
            _ => (Direction::Ingress, "source_ranges"),
        };
        let is_computed = resource.is_unknown(cidrs) && !tracer.config.sets(resource, cidrs);
        Self {
            resource,
            allowed: port_ranges(resource, "allow"),
            denied: port_ranges(resource, "deny"),
            network: tracer.follow(resource, "network", NETWORK),
            direction,
            priority: value::integer(resource.get("priority")).unwrap_or(DEFAULT_PRIORITY),
            cidrs: if is_computed { Cidrs::default() } else { Cidrs::read(resource, &[cidrs]) },
            source_accounts: tracer.follow(resource, "source_service_accounts", SERVICE_ACCOUNT),
            target_accounts: tracer.follow(resource, "target_service_accounts", SERVICE_ACCOUNT),
        }
    }

    /// Whether it allows the TCP port from every address.
    pub fn exposes(&self, port: u16) -> Answer {
        Answer::any(self.allowed.iter().map(|ports| ports.has_tcp_port(port))).and(self.cidrs.has_anywhere())
    }

    pub fn is_for(&self, traffic: Traffic) -> bool {
        self.allowed.iter().any(|ports| ports.is_for(traffic))
    }

    pub fn targets(&self, instances: &Instances<'d>) -> Answer {
        let targets_all = !self.resource.is_set("target_tags") && self.target_accounts.is_empty();
        let by_account = self.target_accounts.intersects(&instances.service_account);
        let is_targeted = self.lists_tag("target_tags", instances).or(by_account).or(targets_all);
        is_targeted.and(self.network.intersects(&instances.network))
    }

    fn matches(&self, remote: &FlowEnd<'_>, cidr: Option<IpNet>) -> Answer {
        let by_cidr = self.cidrs.contain(cidr);
        match (self.direction, remote) {
            // An egress rule with no destinations matches all of them.
            (Direction::Egress, _) => by_cidr.or(self.cidrs == Cidrs::default()),
            (Direction::Ingress, FlowEnd::External(..)) => by_cidr,
            (Direction::Ingress, FlowEnd::Instances(source)) => by_cidr
                .or(self.lists_tag("source_tags", source))
                .or(self.source_accounts.intersects(&source.service_account)),
        }
    }

    fn lists_tag(&self, path: &str, instances: &Instances) -> Answer {
        let tags = self.resource.texts(path);
        let has_unknown =
            self.resource.is_unknown(path) || (!tags.is_empty() && instances.resource.is_unknown("tags"));
        Answer::from(tags.iter().any(|tag| instances.tags.contains(tag))).or_unknown_if(has_unknown)
    }
}

/// What the `allow` or `deny` blocks of a rule match.
fn port_ranges(rule: &Resource, block: &str) -> Vec<PortRange> {
    let mut ranges = Vec::new();
    for path in rule.item_paths(block) {
        let (Some(protocol), false) = (rule.text(&format!("{path}.protocol")), rule.is_unknown(&path)) else {
            ranges.push(PortRange::Unknown);
            continue;
        };
        let listed = rule.texts(&format!("{path}.ports"));
        if listed.is_empty() {
            ranges.push(PortRange::new(protocol, &Value::Null, &Value::Null));
        }
        for ports in listed {
            let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
            ranges.push(PortRange::new(protocol, &first.into(), &last.into()));
        }
    }
    if ranges.is_empty() && rule.is_unknown(block) {
        ranges.push(PortRange::Unknown);
    }
    ranges
}
