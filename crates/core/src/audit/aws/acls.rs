//! Network ACLs. They filter what enters or leaves a subnet, and keep no state, so replies need rules too.

use std::collections::{HashMap, HashSet};

use ipnet::IpNet;

use super::routes::Routes;
use super::topology::{FlowEnd, cidr_block};
use crate::audit::rules::Direction::{Egress, Ingress};
use crate::audit::rules::{self, Cidrs, Direction, PortRange};
use crate::audit::{ACL, Answer, Link, Resource, SUBNET, Target, Tracer, VPC, value};
use crate::cluster::{Ports, Traffic};

/// The source ports of Linux, and those of a NAT gateway.
const LINUX_PORTS: Ports = Ports { first: 32768, last: 60999 };
const NAT_PORTS: Ports = Ports { first: 1024, last: 65535 };

#[derive(Default)]
pub struct Acls<'d> {
    /// A subnet that is not listed is taken to allow everything, as a VPC's default ACL does.
    by_subnet: HashMap<Target<'d>, Link<'d>>,
    /// Those under `None` may be in any ACL.
    entries: HashMap<Option<Target<'d>>, Vec<Entry>>,
    /// The ACLs whose rules are resources of their own.
    with_rule_resources: HashSet<Target<'d>>,
}

struct Entry {
    direction: Direction,
    number: u64,
    allows: bool,
    ports: PortRange,
    cidrs: Cidrs,
    exists: Answer,
}

/// Packets that cross the edge of a subnet.
pub struct Crossing<'d> {
    subnet: Target<'d>,
    pub direction: Direction,
    pub remote: Option<IpNet>,
    pub traffic: Traffic,
    is_certain: bool,
}

impl<'d> Acls<'d> {
    pub fn read(tracer: &Tracer<'d>) -> Self {
        let mut acls = Self::default();
        acls.read_associations(tracer);
        acls.read_entries(tracer);
        acls
    }

    fn read_associations(&mut self, tracer: &Tracer<'d>) {
        let document = tracer.document;
        let listed = document
            .all("aws_network_acl")
            .map(|acl| (Link::to_resource(acl), tracer.follow_set(acl, &["subnet_ids"], SUBNET)));
        let associated = document
            .all("aws_network_acl_association")
            .map(|one| (tracer.follow(one, "network_acl_id", ACL), tracer.follow(one, "subnet_id", SUBNET)));
        let mut has_untraced = false;
        for (acls, subnets) in listed.chain(associated) {
            has_untraced |= subnets.has_untraced;
            for (subnet, answer) in subnets.targets {
                let mut acls = acls.clone().uncertain_if(answer != Answer::Yes);
                acls.has_untraced |= answer != Answer::Yes;
                self.by_subnet.entry(subnet).or_default().add(acls);
            }
        }
        for subnet in document.all("aws_subnet") {
            let vpcs = tracer.follow(subnet, "vpc_id", VPC);
            let default =
                vpcs.managed().find_map(|vpc| tracer.adopted_default(vpc, "aws_default_network_acl"));
            if let Some(acl) =
                if has_untraced { Some(Link::untraced()) } else { default.map(Link::to_resource) }
            {
                self.by_subnet.entry(Target::Resource(subnet)).or_insert(acl);
            }
        }
    }

    fn read_entries(&mut self, tracer: &Tracer<'d>) {
        const RULE: &str = "aws_network_acl_rule";
        let document = tracer.document;
        for rule in document.all(RULE).chain(document.before.iter().filter(|old| old.kind == RULE)) {
            self.with_rule_resources.extend(tracer.follow(rule, "network_acl_id", ACL).certain().cloned());
        }
        for rule in document.all(RULE) {
            let direction = if *rule.get("egress") == true { Egress } else { Ingress };
            for (acl, exists) in tracer.follow(rule, "network_acl_id", ACL).candidates() {
                let entry =
                    Entry { exists, ..Entry::read(rule, "", ["rule_number", "rule_action"], direction) };
                self.entries.entry(acl.cloned()).or_default().push(entry);
            }
        }
        for acl in document.all_of(ACL.types) {
            for direction in [Ingress, Egress] {
                let (name, target) = (direction.as_str(), Target::Resource(acl));
                // Such an ACL lists its rule resources as they were at the last refresh.
                if self.with_rule_resources.contains(&target) && !tracer.config.sets(acl, name) {
                    continue;
                }
                let mut paths = acl.item_paths(name);
                if paths.is_empty() && tracer.is_configured_unknown(acl, name) {
                    paths.push(format!("{name}.0"));
                }
                let read = |path| Entry::read(acl, &format!("{path}."), ["rule_no", "action"], direction);
                self.entries.entry(Some(target)).or_default().extend(paths.iter().map(read));
            }
        }
    }

    /// Whether the traffic and its replies pass every ACL on their way.
    pub fn allow(&self, routes: &Routes<'d>, ends: [&FlowEnd<'d>; 2], traffic: Traffic) -> Answer {
        Answer::all(self.crossings(routes, ends, traffic).iter().map(|crossing| self.passes(crossing)))
    }

    /// The first ACL that blocks the traffic or its replies.
    pub fn denying_acl(
        &self,
        routes: &Routes<'d>,
        ends: [&FlowEnd<'d>; 2],
        traffic: Traffic,
    ) -> Option<(&'d Resource, Crossing<'d>)> {
        let crossing =
            self.crossings(routes, ends, traffic).into_iter().find(|one| self.passes(one) == Answer::No)?;
        Some((self.by_subnet.get(&crossing.subnet)?.possible().next()?.resource()?, crossing))
    }

    pub fn has_rule_resources(&self, acl: &'d Resource) -> bool {
        self.with_rule_resources.contains(&Target::Resource(acl))
    }

    /// A rule number that comes before all of the ACL's rules.
    pub fn first_free_number(&self, acl: &'d Resource) -> u64 {
        let entries = self.entries.get(&Some(Target::Resource(acl))).into_iter().flatten();
        entries.map(|entry| entry.number.saturating_sub(1).max(1)).min().unwrap_or(100)
    }

    fn crossings(
        &self,
        routes: &Routes<'d>,
        [from, to]: [&FlowEnd<'d>; 2],
        traffic: Traffic,
    ) -> Vec<Crossing<'d>> {
        let mut all = Vec::new();
        if self.by_subnet.is_empty() {
            return all;
        }
        let mut cross = |subnets: &Link<'d>, direction, remotes: &[(Option<IpNet>, Answer)], source_ports| {
            for (subnet, is_used) in &subnets.targets {
                // An ACL does not see the traffic within its subnet.
                for (remote, is_remote) in remotes.iter().filter(|(cidr, _)| *cidr != cidr_block(subnet)) {
                    let is_certain = is_used.and(*is_remote) == Answer::Yes;
                    let back = if direction == Ingress { Egress } else { Ingress };
                    let reply = reply(traffic, source_ports).map(|reply| (back, reply));
                    for (direction, traffic) in [(direction, traffic)].into_iter().chain(reply) {
                        all.push(Crossing {
                            subnet: subnet.clone(),
                            direction,
                            remote: *remote,
                            traffic,
                            is_certain,
                        });
                    }
                }
            }
        };
        cross(&from.subnets, Egress, &to.cidrs, LINUX_PORTS);
        cross(&to.subnets, Ingress, &from.cidrs, LINUX_PORTS);
        if to
            .cidrs
            .iter()
            .any(|(cidr, _)| cidr.is_some_and(|cidr| cidr.prefix_len() == 0 && cidr.addr().is_ipv4()))
        {
            for (subnet, is_used) in &from.subnets.targets {
                let gateways = routes.nat_subnets(subnet).uncertain_if(*is_used != Answer::Yes);
                cross(&gateways, Egress, &to.cidrs, NAT_PORTS);
                cross(&gateways, Ingress, &[(cidr_block(subnet), Answer::Yes)], LINUX_PORTS);
            }
        }
        all
    }

    fn passes(&self, crossing: &Crossing<'d>) -> Answer {
        let Some(acls) = self.by_subnet.get(&crossing.subnet) else { return Answer::Yes };
        let answer = acls.all(|acl| {
            let entries =
                [Some(acl.clone()), None].into_iter().filter_map(|key| self.entries.get(&key)).flatten();
            let rules =
                entries.filter(|entry| entry.direction == crossing.direction).map(|entry| rules::Rule {
                    ports: &entry.ports,
                    applies: entry.matches(crossing.remote),
                    allows: entry.allows,
                    priority: entry.number,
                });
            rules::allow(crossing.traffic, rules.collect(), Answer::No.or_unknown_if(acl.managed().is_none()))
        });
        answer.or_unknown_if(!crossing.is_certain)
    }
}

impl Entry {
    /// `prefix` is the path of an inline rule, whose number and action have other names.
    fn read(resource: &Resource, prefix: &str, [number, action]: [&str; 2], direction: Direction) -> Self {
        let path = |name: &str| format!("{prefix}{name}");
        let ports = match resource.text(&path("protocol")) {
            Some(protocol)
                if !["from_port", "to_port"].iter().any(|name| resource.is_unknown(&path(name))) =>
            {
                PortRange::new(protocol, resource.get(&path("from_port")), resource.get(&path("to_port")))
            }
            _ => PortRange::Unknown,
        };
        Self {
            direction,
            number: value::integer(resource.get(&path(number))).unwrap_or_default(),
            allows: resource.text(&path(action)).is_none_or(|action| action.eq_ignore_ascii_case("allow")),
            ports,
            cidrs: Cidrs::read(resource, &["cidr_block", "ipv6_cidr_block"].map(path)),
            exists: Answer::Yes,
        }
    }

    fn matches(&self, remote: Option<IpNet>) -> Answer {
        let contains = self.cidrs.contain(remote);
        // Denying a part of the internet does not cut a cluster off.
        let is_internet = remote.is_some_and(|cidr| cidr.prefix_len() == 0);
        if !self.allows && is_internet && contains != Answer::Yes {
            Answer::No
        } else {
            contains.and(self.exists)
        }
    }
}

/// Tunnels get no replies: the other side opens a flow of its own.
fn reply(traffic: Traffic, source_ports: Ports) -> Option<Traffic> {
    match traffic {
        Traffic::Tcp(_) | Traffic::All => Some(Traffic::Tcp(source_ports)),
        Traffic::Udp(ports) if ports == Ports::one(53) => Some(Traffic::Udp(source_ports)),
        _ => None,
    }
}
