//! `network.tf`: a new VPC with its subnets, gateways and routes, or the checks of an existing one.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use super::network::{
    NetworkResource, NetworkUser, ipv6_route_tables, is_supported_zone, route_table_id, route_table_name,
    unsupported_zone, vpc, with_subnet_id, zone_attribute,
};
use crate::cluster::Pins;
use crate::hcl::{Block, Expr, Object, code};
use crate::platform::aws::{Base, Network, Subnet, Vpc, Zone};
use crate::render::postcondition;
use crate::spec::{Hostnames, Tier};

pub fn blocks(cluster: &dyn NetworkUser, pins: &Pins) -> Vec<Block> {
    match &cluster.network.vpc {
        Vpc::New { cidr, .. } => new_vpc(cluster, pins, *cidr),
        Vpc::Existing(id) => existing_vpc(cluster, id.into()),
        Vpc::Around(subnet) => {
            let lookup = Block::data("aws_subnet", "any").about("Finds the VPC from one of its subnets.");
            let vpc = existing_vpc(cluster, code("data.aws_subnet.any.vpc_id"));
            std::iter::once(lookup.set("id", subnet)).chain(vpc).collect()
        }
    }
}

fn new_vpc(cluster: &dyn NetworkUser, pins: &Pins, cidr: Ipv4Net) -> Vec<Block> {
    let network = &cluster.network;
    let mut blocks = vec![
        Block::resource("aws_vpc", "main")
            .set("cidr_block", cidr.to_string())
            .set_some("assign_generated_ipv6_cidr_block", network.ipv6.map(|_| true))
            .set("enable_dns_hostnames", true)
            .set("tags", tags(Object::new().set("Name", &cluster.name), cluster, NetworkResource::Vpc)),
    ];
    if !network.is_isolated {
        let gateway = Block::resource("aws_internet_gateway", "main").set("vpc_id", vpc(network, "id"));
        let [table, route] = route_table(network, "public", "gateway_id", "aws_internet_gateway.main.id");
        let table_tags = Some(cluster.tags(NetworkResource::PublicRoutes)).filter(|tags| !tags.is_empty());
        blocks.extend([gateway, table.set_some("tags", table_tags.map(Object::from_iter)), route]);
    }
    let mut zones = BTreeSet::new();
    let gateways = network.nat_subnets(pins);
    for subnet in &network.subnets {
        if zones.insert(&subnet.zone) {
            blocks.extend(zone_lookup(cluster, &subnet.zone));
        }
        blocks.push(new_subnet(cluster, pins, subnet, cidr));
        let table = route_table_name(subnet);
        let nearest = gateways.iter().find(|gateway| gateway.zone == subnet.zone).or(gateways.first());
        if let Some(gateway) = nearest
            && subnet.tier == Tier::Private
        {
            let target = format!("aws_nat_gateway.{}.id", gateway.resource_name);
            blocks.extend(route_table(network, table, "nat_gateway_id", &target));
        }
        if network.is_isolated {
            blocks.push(Block::resource("aws_route_table", table).set("vpc_id", vpc(network, "id")));
        }
        blocks.push(
            Block::resource("aws_route_table_association", &subnet.resource_name)
                .set("subnet_id", code(format!("aws_subnet.{}.id", subnet.resource_name)))
                .set("route_table_id", route_table_id(network, subnet)),
        );
        if gateways.iter().any(|gateway| gateway.resource_name == subnet.resource_name) {
            blocks.extend(nat_gateway(cluster, subnet));
        }
    }
    blocks.extend(ipv6_routes(network));
    blocks
}

fn new_subnet(cluster: &dyn NetworkUser, pins: &Pins, subnet: &Subnet, vpc_cidr: Ipv4Net) -> Block {
    let network = &cluster.network;
    let is_named_by_id = network.hostnames == Hostnames::Resource;
    let hostname_type =
        if is_named_by_id { Some("resource-name") } else { pins.had_resource_hostnames.then_some("ip-name") };
    let is_public = subnet.tier == Tier::Public;
    let load_balancers = if is_public { "kubernetes.io/role/elb" } else { "kubernetes.io/role/internal-elb" };
    let checked_zone = || code(format!("data.aws_availability_zone.{}.name", subnet.zone.suffix()));
    let is_checked = unsupported_zone(cluster, &subnet.zone).is_some();
    let zone = if is_checked { checked_zone() } else { subnet.zone.as_str().into() };
    let own_tags = Object::new().set("Name", name(cluster, subnet)).set(load_balancers, "1");
    Block::resource("aws_subnet", &subnet.resource_name)
        .set("vpc_id", vpc(&cluster.network, "id"))
        .set(zone_attribute(&subnet.zone), zone)
        .set("cidr_block", pins.subnet_cidr(vpc_cidr, subnet).to_string())
        .set_some("ipv6_cidr_block", network.ipv6.map(|_| ipv6_cidr(pins, subnet)))
        .set_some("assign_ipv6_address_on_creation", network.has_ipv6_pods().then_some(true))
        .set_some("map_public_ip_on_launch", is_public.then_some(true))
        .set_some("private_dns_hostname_type_on_launch", hostname_type)
        .set_some("enable_resource_name_dns_a_record_on_launch", is_named_by_id.then_some(true))
        .set("tags", tags(own_tags, cluster, NetworkResource::Subnet(subnet)))
}

fn tags(own: Object, cluster: &dyn NetworkUser, resource: NetworkResource) -> Object {
    cluster.tags(resource).into_iter().fold(own, |tags, (key, value)| tags.set(&key, value))
}

fn route_table(network: &Network, resource_name: &str, target_attribute: &str, target: &str) -> [Block; 2] {
    [
        Block::resource("aws_route_table", resource_name).set("vpc_id", vpc(network, "id")),
        Block::resource("aws_route", resource_name)
            .set("route_table_id", code(format!("aws_route_table.{resource_name}.id")))
            .set("destination_cidr_block", "0.0.0.0/0")
            .set(target_attribute, code(target)),
    ]
}

fn nat_gateway(cluster: &Base, subnet: &Subnet) -> [Block; 2] {
    let resource_name = &subnet.resource_name;
    [
        Block::resource("aws_eip", resource_name)
            .set("domain", "vpc")
            .set("tags", Object::new().set("Name", name(cluster, subnet))),
        Block::resource("aws_nat_gateway", resource_name)
            .about("Egress for the private subnets. Its own subnet needs the route to the internet first.")
            .set("allocation_id", code(format!("aws_eip.{resource_name}.id")))
            .set("subnet_id", code(format!("aws_subnet.{resource_name}.id")))
            .set("tags", Object::new().set("Name", name(cluster, subnet)))
            .depends_on([format!("aws_route_table_association.{resource_name}")]),
    ]
}

fn zone_lookup(cluster: &Base, zone: &Zone) -> Option<Block> {
    let is_supported = is_supported_zone("zone_id", unsupported_zone(cluster, zone)?, zone.as_str());
    let lookup = Block::data("aws_availability_zone", zone.suffix()).set("name", zone.as_str());
    Some(lookup.nest(Block::new("lifecycle").nest(is_supported)))
}

fn name(cluster: &Base, subnet: &Subnet) -> String {
    format!("{}-{}-{}", cluster.name, subnet.tier, subnet.zone.suffix())
}

/// AWS gives the VPC a /56, and a subnet takes a /64.
fn ipv6_cidr(pins: &Pins, subnet: &Subnet) -> Expr {
    code(format!("cidrsubnet(aws_vpc.main.ipv6_cidr_block, 8, {})", pins.subnet_index(subnet)))
}

fn ipv6_routes(network: &Network) -> Vec<Block> {
    let route = |(tier, table): (Tier, &str)| {
        let (attribute, gateway) = match tier {
            Tier::Public => ("gateway_id", "aws_internet_gateway.main.id"),
            Tier::Private => ("egress_only_gateway_id", "aws_egress_only_internet_gateway.main.id"),
        };
        Block::resource("aws_route", &format!("{table}_ipv6"))
            .set("route_table_id", code(format!("aws_route_table.{table}.id")))
            .set("destination_ipv6_cidr_block", "::/0")
            .set(attribute, code(gateway))
    };
    let tables = ipv6_route_tables(network, &network.subnets);
    let gateway = tables.iter().any(|(tier, _)| *tier == Tier::Private).then(|| {
        Block::resource("aws_egress_only_internet_gateway", "main")
            .about("Allows IPv6 egress from the private subnets, and no ingress.")
            .set("vpc_id", vpc(network, "id"))
    });
    gateway.into_iter().chain(tables.into_iter().map(route)).collect()
}

fn existing_vpc(cluster: &dyn NetworkUser, id: Expr) -> Vec<Block> {
    let message = "Nodes cannot join unless the VPC has DNS support and DNS hostnames. Turn both on.";
    let dns = postcondition("self.enable_dns_support && self.enable_dns_hostnames", message);
    let vpc = Block::data("aws_vpc", "main")
        .about("The VPC is managed elsewhere. It is read so that a mistake fails the plan, before nodes fail to join.")
        .set("id", id)
        .nest(Block::new("lifecycle").nest(dns).nest_all(cluster.conditions(NetworkResource::Vpc)));
    let subnets = cluster.network.subnets.iter().map(|subnet| existing_subnet(cluster, subnet));
    std::iter::once(vpc).chain(subnets).collect()
}

pub fn existing_subnet(cluster: &dyn NetworkUser, subnet: &Subnet) -> Block {
    let Subnet { zone, .. } = subnet;
    let in_vpc = "self.vpc_id == data.aws_vpc.main.id";
    let placement = if zone.is_known() {
        postcondition(
            &format!("{in_vpc} && self.{} == \"{zone}\"", zone_attribute(zone)),
            format!("The spec says that this subnet is in the cluster's VPC and in {zone}, and it is not."),
        )
    } else {
        postcondition(in_vpc, "This subnet is not in the cluster's VPC.")
    };
    let place = if zone.is_known() { zone.as_str() } else { "this subnet's zone" };
    let usable = unsupported_zone(cluster, zone)
        .map(|unsupported| is_supported_zone("availability_zone_id", unsupported, place));
    let lookup = Block::data("aws_subnet", &subnet.resource_name);
    let lookup = match subnet.cidr {
        Some(cidr) => lookup.set("vpc_id", code("data.aws_vpc.main.id")).set("cidr_block", cidr.to_string()),
        None => with_subnet_id(lookup, "id", subnet),
    };
    let conditions = cluster.conditions(NetworkResource::Subnet(subnet));
    lookup.nest(Block::new("lifecycle").nest(placement).nest_all(usable).nest_all(conditions))
}
