//! Security group rules: inline ones, `aws_security_group_rule`, and `aws_vpc_security_group_*_rule`.

use std::collections::{HashMap, HashSet};

use ipnet::IpNet;

use super::topology::FlowEnd;
use crate::audit::rules::Direction::{Egress, Ingress};
use crate::audit::rules::{self, Cidrs, Direction, PortRange};
use crate::audit::{Answer, Link, Resource, SECURITY_GROUP, Target, Tracer, address};
use crate::cluster::Traffic;

#[derive(Clone)]
pub struct Rule<'d> {
    /// The rule resource or, for an inline rule, the security group.
    pub resource: &'d Resource,
    pub is_inline: bool,
    pub group: Link<'d>,
    pub direction: Direction,
    pub ports: PortRange,
    pub remote: Remote<'d>,
    pub exists: Answer,
}

/// The sources of an ingress rule, or the destinations of an egress rule.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Remote<'d> {
    pub cidrs: Cidrs,
    groups: Link<'d>,
    prefix_lists: Vec<&'d str>,
}

pub struct SecurityGroups<'d> {
    rules: Vec<Rule<'d>>,
    /// Indexes into `rules`. Those under `None` may be on any group.
    by_group: HashMap<Option<Target<'d>>, Vec<usize>>,
}

impl<'d> SecurityGroups<'d> {
    pub fn read(tracer: &Tracer<'d>) -> Self {
        let document = tracer.document;
        let read_all = |resources: &'d [Resource]| -> Vec<Rule> {
            resources.iter().filter_map(|resource| rule_resource(tracer, resource)).collect()
        };
        let (separate, before) = (read_all(&document.resources), read_all(&document.before));
        // A group lists all the rules that it had at the last refresh, including those of rule resources.
        let mirrored: HashSet<_> =
            separate.iter().chain(&before).flat_map(Rule::split).map(|rule| rule.key()).collect();
        let has_separate: HashSet<_> =
            separate.iter().map(|rule| (rule.group.clone(), rule.direction)).collect();

        let mut rules = Vec::new();
        for group in document.all_of(&["aws_security_group", "aws_default_security_group"]) {
            for mut rule in inline_rules(tracer, group).iter().flat_map(Rule::split) {
                // The apply that followed the refresh may have deleted the rule's resource.
                if !document.is_plan && has_separate.contains(&(rule.group.clone(), rule.direction)) {
                    rule.exists = Answer::Unknown;
                }
                if !mirrored.contains(&rule.key()) {
                    rules.push(rule);
                }
            }
        }
        rules.extend(separate);

        let mut by_group: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, rule) in rules.iter().enumerate() {
            for (group, _) in rule.group.candidates() {
                by_group.entry(group.cloned()).or_default().push(index);
            }
        }
        Self { rules, by_group }
    }

    pub fn rules_on(&self, group: Option<&Target<'d>>) -> Vec<&Rule<'d>> {
        self.by_group.get(&group.cloned()).into_iter().flatten().map(|index| &self.rules[*index]).collect()
    }

    pub fn ingress_rules(&self) -> impl Iterator<Item = &Rule<'d>> {
        self.rules.iter().filter(|rule| rule.direction == Ingress)
    }

    /// Whether one of the groups admits this traffic in particular, which suggests that it is in use.
    pub fn has_rule_for(&self, groups: &Link<'d>, traffic: Traffic) -> bool {
        let mut rules = groups.possible().flat_map(|group| self.rules_on(Some(group)));
        rules.any(|rule| rule.direction == Ingress && rule.ports.is_for(traffic))
    }

    /// Whether the security groups of `local` allow the traffic from or to `remote`.
    pub fn allow(&self, local: &FlowEnd, direction: Direction, remote: &FlowEnd, traffic: Traffic) -> Answer {
        if local.groups.is_empty() {
            return Answer::Yes;
        }
        let mut rules = self.rules_on(None);
        // What is allowed by rules that are not in the document.
        let mut default = Answer::No.or_unknown_if(local.groups.has_untraced);
        for (group, is_member) in &local.groups.targets {
            rules.extend(self.rules_on(Some(group)));
            default = default.or(is_member.and(match group.managed() {
                None => Answer::Unknown,
                Some(resource) if resource.kind.ends_with("security_group") => Answer::No,
                // The groups that EKS and a VPC create allow all egress, and all ingress from their members.
                Some(_) if direction == Egress => Answer::Yes,
                Some(_) => remote.groups.contains(group),
            }));
        }
        rules.retain(|rule| rule.direction == direction);

        let allow_if = |matches_cidr: &dyn Fn(&Cidrs) -> Answer| {
            let rules = rules.iter().map(|rule| {
                let matches_remote = rule.remote.matches_by_id(remote).or(matches_cidr(&rule.remote.cidrs));
                let applies = matches_remote.and(rule.group.intersects(&local.groups)).and(rule.exists);
                rules::Rule { ports: &rule.ports, applies, allows: true, priority: 0 }
            });
            rules::allow(traffic, rules.collect(), default)
        };
        if remote.cidrs.is_empty() {
            return allow_if(&|_| Answer::No);
        }
        let allow_cidr = |cidr: Option<IpNet>| allow_if(&|cidrs| cidrs.contain(cidr));
        let by_cidr: Vec<_> =
            remote.cidrs.iter().map(|(cidr, is_used)| (*is_used, allow_cidr(*cidr))).collect();
        Answer::for_every(&by_cidr)
    }
}

impl<'d> Remote<'d> {
    /// Whether a security group or a prefix list matches. The entries of a prefix list are never known.
    fn matches_by_id(&self, end: &FlowEnd<'d>) -> Answer {
        let by_group = self.groups.intersects(&end.groups);
        match &end.prefix_list {
            Some(list) => by_group.or(self.prefix_lists.contains(&list.as_str())),
            None => by_group.or_unknown_if(!self.prefix_lists.is_empty()),
        }
    }
}

impl<'d> Rule<'d> {
    /// Whether it allows the TCP port from every address.
    pub fn exposes(&self, port: u16) -> Answer {
        self.ports.has_tcp_port(port).and(self.remote.cidrs.has_anywhere()).and(self.exists)
    }

    /// One rule for each CIDR, group and prefix list, which is how EC2 stores them.
    fn split(&self) -> Vec<Self> {
        let Remote { cidrs, groups, prefix_lists } = &self.remote;
        let mut remotes = Vec::new();
        for cidr in &cidrs.known {
            let cidrs = Cidrs { known: vec![*cidr], has_unknown: false };
            remotes.push(Remote { cidrs, ..Remote::default() });
        }
        for (group, answer) in &groups.targets {
            let groups = Link::to(group.clone()).uncertain_if(*answer != Answer::Yes);
            remotes.push(Remote { groups, ..Remote::default() });
        }
        for list in prefix_lists {
            remotes.push(Remote { prefix_lists: vec![list], ..Remote::default() });
        }
        if cidrs.has_unknown || groups.has_untraced {
            let mut unknown = Remote::default();
            (unknown.cidrs.has_unknown, unknown.groups.has_untraced) =
                (cidrs.has_unknown, groups.has_untraced);
            remotes.push(unknown);
        }
        remotes.into_iter().map(|remote| Self { remote, ..self.clone() }).collect()
    }

    /// What makes two rules the same rule to EC2.
    fn key(&self) -> (Link<'d>, Direction, PortRange, Remote<'d>) {
        (self.group.clone(), self.direction, self.ports.clone(), self.remote.clone())
    }
}

fn rule_resource<'d>(tracer: &Tracer<'d>, resource: &'d Resource) -> Option<Rule<'d>> {
    let direction = match (resource.kind.as_str(), resource.text("type")) {
        _ if resource.is_data => return None,
        ("aws_vpc_security_group_ingress_rule", _) | ("aws_security_group_rule", Some("ingress")) => Ingress,
        ("aws_vpc_security_group_egress_rule", _) | ("aws_security_group_rule", Some("egress")) => Egress,
        _ => return None,
    };
    let group = tracer.follow(resource, "security_group_id", SECURITY_GROUP);
    Some(read_rule(tracer, resource, "", group, direction))
}

fn inline_rules<'d>(tracer: &Tracer<'d>, group: &'d Resource) -> Vec<Rule<'d>> {
    let mut rules = Vec::new();
    for direction in [Ingress, Egress] {
        let mut paths = group.item_paths(direction.as_str());
        if paths.is_empty() && tracer.is_configured_unknown(group, direction.as_str()) {
            paths.push(format!("{}.0", direction.as_str()));
        }
        let read = |path| read_rule(tracer, group, &format!("{path}."), Link::to_resource(group), direction);
        let written: Vec<Rule> = paths.iter().map(read).collect();
        rules.extend(implied_rules(tracer, group, direction, &written));
        rules.extend(written);
    }
    rules
}

/// A plan does not say which inline rule names which new group. But each of them is in some rule, and so has
/// at least the ports that those rules share.
fn implied_rules<'d>(
    tracer: &Tracer<'d>,
    group: &'d Resource,
    direction: Direction,
    written: &[Rule<'d>],
) -> Vec<Rule<'d>> {
    let (expressions, _) = tracer.config.expressions(group, direction.as_str());
    let references: Vec<&str> = expressions.into_iter().flat_map(address::references).collect();
    // Anything but a resource may be a condition, which leaves a group out.
    if !references.iter().all(|reference| reference.starts_with("aws_")) {
        return Vec::new();
    }
    let named = references.iter().filter_map(|reference| reference.strip_suffix(".id"));
    let mut implied = Vec::new();
    for peer in named.flat_map(|block| tracer.document.instances(&group.module, block)).map(Target::Resource)
    {
        let may_name_it = |rule: &&Rule| rule.remote.groups.targets.get(&peer) == Some(&Answer::Unknown);
        let mut candidates = written.iter().filter(may_name_it);
        if let Some(first) = candidates.next()
            && let Some(ports) =
                candidates.try_fold(first.ports.clone(), |ports, rule| ports.intersection(&rule.ports))
        {
            let remote = Remote { groups: Link::to(peer.clone()), ..Remote::default() };
            implied.push(Rule { ports, remote, ..first.clone() });
        }
    }
    implied
}

/// The three forms have different names for the same arguments, so all names are tried. `prefix` is the
/// path of an inline rule.
fn read_rule<'d>(
    tracer: &Tracer<'d>,
    resource: &'d Resource,
    prefix: &str,
    group: Link<'d>,
    direction: Direction,
) -> Rule<'d> {
    let path = |name: &str| format!("{prefix}{name}");
    let is_inline = !prefix.is_empty();
    let arguments = ["protocol", "ip_protocol", "from_port", "to_port"].map(path);
    let [protocol, ip_protocol, from_port, to_port] = &arguments;
    let ports = match resource.text(protocol).or(resource.text(ip_protocol)) {
        Some(protocol) if !arguments.iter().any(|path| resource.is_unknown(path)) => {
            PortRange::new(protocol, resource.get(from_port), resource.get(to_port))
        }
        _ => PortRange::Unknown,
    };

    let is_self = *resource.get(&path("self")) == true;
    let mut groups = if is_self { group.clone() } else { Link::default() };
    // A rule resource has one kind of source. With another kind, an unknown group is the provider's doing.
    let has_other_source = is_self || resource.is_set("cidr_blocks") || resource.is_set("ipv6_cidr_blocks");
    for name in ["security_groups", "source_security_group_id", "referenced_security_group_id"].map(path) {
        if is_inline
            || !resource.is_unknown(&name)
            || (!has_other_source && tracer.config.sets(resource, &name))
        {
            groups.add(tracer.follow(resource, &name, SECURITY_GROUP));
        }
    }
    let mut cidrs =
        Cidrs::read(resource, &["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"].map(path));
    let list_paths = ["prefix_list_ids", "prefix_list_id"].map(path);
    cidrs.has_unknown |= list_paths.iter().any(|path| resource.is_unknown(path));
    let prefix_lists = list_paths.map(|path| resource.texts(&path)).concat();
    let remote = Remote { cidrs, groups, prefix_lists };
    Rule { resource, is_inline, group, direction, ports, remote, exists: Answer::Yes }
}
