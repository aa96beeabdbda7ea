//! Writes fixes for AWS resources, in the style of the surrounding Terraform.

use ipnet::IpNet;

use super::acls::{Acls, Crossing};
use super::endpoints::Endpoints;
use super::modules;
use super::routes::{NoEgress, Routes};
use super::security_groups::{Rule, SecurityGroups};
use super::topology::FlowEnd;
use crate::audit::rules::Direction;
use crate::audit::{Answer, Fix, Link, Resource, Target, Tracer, reference};
use crate::catalog::versions::OLDEST_STANDARD;
use crate::cluster::{Flow, Traffic, names};
use crate::hcl::{Block, Expr, Object, code, list};

/// A rule that allows the flow, for a security group of `local`. Also returns that group's address.
pub fn rule<'d>(
    tracer: &Tracer<'d>,
    groups: &SecurityGroups<'d>,
    flow: &Flow,
    (local, direction, remote): (&FlowEnd<'d>, Direction, &FlowEnd<'d>),
) -> (String, Fix) {
    let placeholder = Target::External("the security group".to_owned());
    let group = preferred_group(local).unwrap_or(&placeholder);
    let (module, remote_group) = (group.module(), preferred_group(remote));
    let is_self = remote_group == Some(group);
    let cidr = remote.cidrs.iter().find_map(|(cidr, _)| *cidr);
    // The argument of an inline rule, that of a rule resource, and the value.
    let (inline_argument, resource_argument, source) = match (remote_group, &remote.prefix_list, cidr) {
        (Some(peer), ..) => ("security_groups", "referenced_security_group_id", group_id(module, peer)),
        (_, Some(id), _) => ("prefix_list_ids", "prefix_list_id", id.into()),
        (.., Some(IpNet::V6(cidr))) => ("ipv6_cidr_blocks", "cidr_ipv6", cidr.to_string().into()),
        (.., Some(cidr)) => ("cidr_blocks", "cidr_ipv4", cidr.to_string().into()),
        (.., None) => ("cidr_blocks", "cidr_ipv4", "10.0.0.0/8".into()),
    };
    let (protocol, ports) = flow.traffic.as_in_ec2();
    let (first, last) = ports.unwrap_or((0, 0));
    let [first, last] = [first, last].map(|port| code(port.to_string()));

    let in_module = group.managed().and_then(|group| {
        let rule = Object::new()
            .set("description", &flow.reason)
            .set("type", direction.as_str())
            .set("protocol", protocol)
            .set("from_port", first.clone())
            .set("to_port", last.clone());
        let source = source.clone();
        let rule = match remote_group.and_then(Target::resource).filter(|peer| peer.module == module) {
            _ if is_self => rule.set("self", true),
            Some(peer) if peer.name == "node" => rule.set("source_node_security_group", true),
            Some(_) => rule.set("source_cluster_security_group", true),
            None if remote_group.is_some() => rule.set("source_security_group_id", source),
            None => rule.set(inline_argument, list([source])),
        };
        let key = names::identifier(&format!("{} {}", direction.as_str(), flow.resource_name()));
        modules::merge(tracer, group, "", additional_rules(tracer, group)?, (&key, rule.into()))
    });
    let fix = if let Some(fix) = in_module {
        fix
    } else if has_inline_rules(tracer, groups, group, direction) {
        // Such a group would remove the rule of a separate resource at the next apply.
        let rule = Block::new(direction.as_str())
            .set("description", &flow.reason)
            .set("protocol", protocol)
            .set("from_port", first)
            .set("to_port", last);
        let rule = if is_self { rule.set("self", true) } else { rule.set(inline_argument, list([source])) };
        Fix::insert(group.name(), rule)
    } else {
        let kind = format!("aws_vpc_security_group_{}_rule", direction.as_str());
        let mut rule = Block::resource(&kind, &flow.resource_name())
            .set("description", &flow.reason)
            .set("security_group_id", group_id(module, group))
            .set(resource_argument, source)
            .set("ip_protocol", protocol);
        if !matches!(flow.traffic, Traffic::All | Traffic::Ipip) {
            rule = rule.set("from_port", first).set("to_port", last);
        }
        Fix::add(module, [rule])
    };
    (group.name().to_owned(), fix)
}

/// A certain group comes first, and then one that Terraform manages, unlike the cluster security group.
fn preferred_group<'a, 'd>(end: &'a FlowEnd<'d>) -> Option<&'a Target<'d>> {
    let (group, _) = end.groups.targets.iter().min_by_key(|(group, is_member)| {
        (**is_member != Answer::Yes, group.managed().is_none_or(|group| group.kind == "aws_eks_cluster"))
    })?;
    Some(group)
}

fn group_id(module: &str, group: &Target) -> Expr {
    let attribute = match group.resource().map(|group| group.kind.as_str()) {
        Some("aws_eks_cluster") => "vpc_config[0].cluster_security_group_id",
        Some("aws_vpc") => "default_security_group_id",
        _ => "id",
    };
    reference(module, group, attribute)
}

fn has_inline_rules(tracer: &Tracer, groups: &SecurityGroups, group: &Target, direction: Direction) -> bool {
    if let Some(group) = group.managed()
        && tracer.document.is_plan
    {
        return tracer.config.sets(group, direction.as_str());
    }
    let rules = groups.rules_on(Some(group));
    rules.iter().any(|rule| rule.direction == direction && rule.is_inline && rule.exists == Answer::Yes)
}

/// The argument of terraform-aws-eks that takes more rules for the group of this security group or rule.
fn additional_rules(tracer: &Tracer, resource: &Resource) -> Option<&'static str> {
    match resource.name.as_str() {
        _ if !resource.kind.starts_with("aws_security_group")
            || !modules::is_eks(tracer, &resource.module) =>
        {
            None
        }
        "node" => Some("node_security_group_additional_rules"),
        "cluster" => Some("security_group_additional_rules"),
        _ => None,
    }
}

/// Sets an argument that has the same name in the resource and in its module from the registry.
pub fn set(tracer: &Tracer, resource: &Resource, argument: &str, value: impl Into<Expr>) -> Fix {
    set_in(tracer, resource, "", "", (argument, argument), value)
}

/// Sets an argument of a nested block, or of the resource if `block` is empty. `names` has its name there and in
/// a module from the registry.
pub fn set_in(
    tracer: &Tracer,
    resource: &Resource,
    note: &str,
    block: &str,
    (argument, module_argument): (&str, &str),
    value: impl Into<Expr>,
) -> Fix {
    let value = value.into();
    modules::set(tracer, resource, note, &[(module_argument, value.clone())]).unwrap_or_else(|| {
        let place = if block.is_empty() { String::new() } else { format!("In the {block} block. ") };
        let comment = format!("{place}{note}");
        let comment = if comment.is_empty() { comment } else { format!("# {}\n", comment.trim_end()) };
        Fix::set(&resource.address, &format!("{comment}{argument} = {value}"))
    })
}

pub fn private_endpoint(tracer: &Tracer, cluster: &Resource) -> (String, Fix) {
    const ARGUMENT: &str = "endpoint_private_access";
    let note = "Nodes use the public endpoint now, and cannot reach it.";
    (cluster.address.clone(), set_in(tracer, cluster, note, "vpc_config", (ARGUMENT, ARGUMENT), true))
}

/// Gives a subnet a route to the internet. Also returns the address of the subnet or route table at fault.
pub fn egress<'d>(tracer: &Tracer<'d>, routes: &Routes<'d>, subnet: &Target<'d>) -> (String, Fix) {
    let document = tracer.document;
    let is_private = subnet.resource().is_some_and(|subnet| *subnet.get("map_public_ip_on_launch") != true);
    let (subnet, needs_nat) = match routes.why_no_egress(subnet) {
        NoEgress::NatInPrivateSubnet(nat_subnet) => (&Target::Resource(nat_subnet), false),
        _ => (subnet, is_private),
    };
    if let Some(fix) =
        subnet.managed().and_then(|own| egress_in_module(tracer, own, &routes.why_no_egress(subnet)))
    {
        return (subnet.name().to_owned(), fix);
    }
    let default_route = |name: &str, table: Expr, module: &str| {
        let (argument, kind) = if needs_nat {
            ("nat_gateway_id", "aws_nat_gateway")
        } else {
            ("gateway_id", "aws_internet_gateway")
        };
        let gateway = match document.all(kind).next() {
            Some(gateway) => reference(module, &Target::Resource(gateway), "id"),
            None => code(format!("{kind}.main.id")),
        };
        Block::resource("aws_route", name)
            .set("route_table_id", table)
            .set("destination_cidr_block", "0.0.0.0/0")
            .set(argument, gateway)
    };
    let fix = match routes.why_no_egress(subnet) {
        NoEgress::NoPublicIp => Fix::set(subnet.name(), "map_public_ip_on_launch = true"),
        NoEgress::NoDefaultRoute(table) => {
            let id = table_id(&table.module, &Target::Resource(table));
            let route = default_route(&egress_name(table), id, &table.module);
            return (table.address.clone(), Fix::add(&table.module, [route]));
        }
        NoEgress::NoRouteTable | NoEgress::NatInPrivateSubnet(_) => {
            let (module, name) =
                (subnet.module(), subnet.resource().map_or("egress".to_owned(), egress_name));
            let id = code(format!("aws_route_table.{name}.id"));
            let table =
                Block::resource("aws_route_table", &name).set("vpc_id", reference(module, subnet, "vpc_id"));
            let association = Block::resource("aws_route_table_association", &name)
                .set("subnet_id", reference(module, subnet, "id"))
                .set("route_table_id", id.clone());
            Fix::add(module, [table, default_route(&name, id, module), association])
        }
    };
    (subnet.name().to_owned(), fix)
}

/// terraform-aws-vpc names each subnet's resource for its tier.
fn egress_in_module(tracer: &Tracer, subnet: &Resource, why: &NoEgress) -> Option<Fix> {
    let (note, argument) = match (subnet.name.as_str(), why) {
        _ if !modules::is_vpc(tracer, &subnet.module) => return None,
        ("public", NoEgress::NoPublicIp) => ("", "map_public_ip_on_launch"),
        ("public", _) => ("", "create_igw"),
        ("private", _) => ("The gateways need `public_subnets`.", "enable_nat_gateway"),
        _ => {
            ("Only `private_subnets` get a route through NAT, so move the nodes there.", "enable_nat_gateway")
        }
    };
    modules::set(tracer, subnet, note, &[(argument, true.into())])
}

fn table_id(module: &str, table: &Target) -> Expr {
    let is_vpc = table.resource().is_some_and(|table| table.kind == "aws_vpc");
    reference(module, table, if is_vpc { "default_route_table_id" } else { "id" })
}

/// Makes calls from the subnet find an endpoint of the service. Also returns the address of the endpoint at fault,
/// or that of the one to copy.
pub fn endpoint<'d>(
    tracer: &Tracer<'d>,
    routes: &Routes<'d>,
    endpoints: &Endpoints<'d>,
    service: &str,
    subnet: &Target<'d>,
) -> Option<(String, Fix)> {
    let existing = endpoints.of(service).next();
    let model = existing.or_else(|| endpoints.all.iter().min_by_key(|one| one.tables.is_some()))?;
    let (resource, module) = (model.resource, model.resource.module.as_str());
    let is_gateway = existing.map_or(service == "s3", |endpoint| endpoint.tables.is_some());
    let tables = routes.tables(subnet);
    let (note, argument, value) = if is_gateway {
        let own = existing.and_then(|endpoint| endpoint.tables.as_ref()).into_iter().flat_map(Link::certain);
        let ids = own.chain(tables.possible()).map(|table| table_id(module, table));
        ("List the route table of every subnet that has nodes.", "route_table_ids", list(ids))
    } else {
        ("", "private_dns_enabled", true.into())
    };
    let kind = if is_gateway { "Gateway" } else { "Interface" };
    let name = names::identifier(service);
    let key = existing.and_then(|endpoint| endpoint.resource.key.as_str()).unwrap_or(&name);
    let entry = Object::new().set("service", service).set("service_type", kind).set(argument, value.clone());
    let fix = if let Some(fix) = modules::merge(tracer, resource, note, "endpoints", (key, entry.into())) {
        fix
    } else if existing.is_some() {
        set_in(tracer, resource, note, "", (argument, argument), value)
    } else {
        let prefix = resource.text("service_name")?.strip_suffix(model.service?)?;
        let copy = |attribute| reference(module, &Target::Resource(resource), attribute);
        let mut block = Block::resource("aws_vpc_endpoint", &name)
            .set("vpc_id", copy("vpc_id"))
            .set("service_name", format!("{prefix}{service}"))
            .set("vpc_endpoint_type", kind)
            .set(argument, value);
        if !is_gateway {
            block = block
                .set("subnet_ids", copy("subnet_ids"))
                .set("security_group_ids", copy("security_group_ids"));
        }
        Fix::add(module, [block])
    };
    Some((resource.address.clone(), fix))
}

/// A rule that lets packets through a network ACL, before every other rule.
pub fn acl_rule<'d>(
    tracer: &Tracer<'d>,
    acls: &Acls<'d>,
    acl: &'d Resource,
    crossing: &Crossing,
) -> (String, Fix) {
    let (protocol, ports) = crossing.traffic.as_in_ec2();
    let (first, last) = ports.unwrap_or((0, 0));
    let (direction, is_default) = (crossing.direction.as_str(), acl.kind == "aws_default_network_acl");
    let is_separate = !is_default && acls.has_rule_resources(acl);
    let [number, action] = if is_separate { ["rule_number", "rule_action"] } else { ["rule_no", "action"] };
    let cidr = crossing.remote.map_or("10.0.0.0/8".to_owned(), |cidr| cidr.to_string());
    let arguments: [(&str, Expr); 6] = [
        (number, code(acls.first_free_number(acl).to_string())),
        (action, "allow".into()),
        ("protocol", protocol.into()),
        ("from_port", code(first.to_string())),
        ("to_port", code(last.to_string())),
        (if cidr.contains(':') { "ipv6_cidr_block" } else { "cidr_block" }, cidr.into()),
    ];
    let module_argument = match crossing.direction {
        _ if is_default => format!("default_network_acl_{direction}"),
        Direction::Ingress => format!("{}_inbound_acl_rules", acl.name),
        Direction::Egress => format!("{}_outbound_acl_rules", acl.name),
    };
    let rules = list([arguments.iter().cloned().collect::<Object>()]);
    let fill =
        |block: Block| arguments.iter().fold(block, |block, (name, value)| block.set(name, value.clone()));
    let fix = if let Some(fix) =
        modules::set(tracer, acl, "Keep your other rules in the list.", &[(&module_argument, rules)])
    {
        fix
    } else if is_separate {
        let name = names::identifier(&format!("{} {direction} {}", acl.name, crossing.traffic));
        let rule = Block::resource("aws_network_acl_rule", &name)
            .set("network_acl_id", reference(&acl.module, &Target::Resource(acl), "id"))
            .set("egress", crossing.direction == Direction::Egress);
        Fix::add(&acl.module, [fill(rule)])
    } else {
        Fix::insert(&acl.address, fill(Block::new(direction)))
    };
    (acl.address.clone(), fix)
}

fn egress_name(resource: &Resource) -> String {
    let (_, name_and_key) = resource.local_address().split_once('.').unwrap_or_default();
    names::identifier(&format!("{name_and_key} egress"))
}

/// Replaces a rule's `0.0.0.0/0` or `::/0`. `port` tells the inline rules of a group apart.
pub fn restrict(tracer: &Tracer, rule: &Rule, port: u16) -> Fix {
    const NOTE: &str = "Use your own CIDR.";
    let is_ipv6 = rule.remote.cidrs.known.iter().all(|cidr| cidr.addr().is_ipv6());
    let cidr = Expr::from(if is_ipv6 { "2001:db8::/48" } else { "203.0.113.0/24" });
    let (argument, value) = match (rule.resource.kind == "aws_vpc_security_group_ingress_rule", is_ipv6) {
        (true, true) => ("cidr_ipv6", cidr),
        (true, false) => ("cidr_ipv4", cidr),
        (false, true) => ("ipv6_cidr_blocks", list([cidr])),
        (false, false) => ("cidr_blocks", list([cidr])),
    };
    if let Some(rules) = additional_rules(tracer, rule.resource)
        && let Some(key) = rule.resource.key.as_str()
        && let entry = Object::new().set(argument, value.clone())
        && let Some(fix) = modules::merge(tracer, rule.resource, NOTE, rules, (key, entry.into()))
    {
        return fix;
    }
    let block =
        if rule.is_inline { format!("In the ingress block that has port {port}. ") } else { String::new() };
    Fix::set(&rule.resource.address, &format!("# {block}{NOTE}\n{argument} = {value}"))
}

/// Moves an EKS cluster into standard support.
pub fn upgrade(tracer: &Tracer, cluster: &Resource) -> Fix {
    let note = "Upgrade a running cluster one minor version at a time.";
    set_in(tracer, cluster, note, "", ("version", "kubernetes_version"), OLDEST_STANDARD.to_string())
}
