//! `pod-subnets.tf`: the subnets that pods get their addresses from, if those are not the nodes'.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;

use crate::cluster::Pins;
use crate::hcl::{Block, Expr, Object, code, list};
use crate::platform::aws::Subnet;
use crate::platform::aws::render::existing_subnet;
use crate::platform::aws::render::network::{of_subnets, route_table_id, vpc};
use crate::platform::eks::{Cluster, POD_SUBNETS};
use crate::render::output;

pub fn blocks(cluster: &Cluster, pins: &Pins) -> Vec<Block> {
    if !cluster.pods.has_subnets() {
        return Vec::new();
    }
    let existing = &cluster.pods.existing_subnets;
    let (mut blocks, subnets) = match cluster.pods.cidr {
        Some(cidr) => new_subnets(cluster, pins, cidr),
        None => (
            existing.iter().map(|subnet| existing_subnet(cluster, subnet)).collect(),
            of_subnets(existing, ""),
        ),
    };
    let by_zone = format!("{{ for subnet in {subnets} : subnet.availability_zone => {{ id = subnet.id }} }}");
    blocks.push(Block::new("locals").set("pod_subnets", code(by_zone)));
    let ids = output("pod_subnet_ids", "The subnets of pods", code("values(local.pod_subnets)[*].id"));
    blocks.push(ids.nest_all((!existing.is_empty()).then(|| is_in_every_zone(cluster))));
    blocks
}

/// The VPC CNI creates an `ENIConfig` for each zone from this. Pods keep the security groups of their node.
pub fn eni_config(cluster: &Cluster) -> Option<Object> {
    let config = Object::new().set("create", true).set("region", &cluster.region);
    cluster.pods.has_subnets().then(|| config.set("subnets", code("local.pod_subnets")))
}

/// The resources without which pods have no routes.
pub fn associations(cluster: &Cluster) -> Vec<String> {
    let subnets = if cluster.pods.cidr.is_some() { beside(cluster) } else { Vec::new() };
    subnets.iter().map(|subnet| format!("aws_route_table_association.{}", resource_name(subnet))).collect()
}

/// For each zone, the subnet whose routes its pods share: the private one, if there is one.
fn beside(cluster: &Cluster) -> Vec<&Subnet> {
    let mut subnets: Vec<&Subnet> = cluster.network.subnets.iter().collect();
    subnets.sort_by_key(|subnet| subnet.tier);
    subnets
        .into_iter()
        .map(|subnet| (&subnet.zone, subnet))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}

fn resource_name(beside: &Subnet) -> String {
    format!("pods_{}", beside.zone.suffix())
}

/// The blocks, and an expression for the list of the subnets.
fn new_subnets(cluster: &Cluster, pins: &Pins, cidr: Ipv4Net) -> (Vec<Block>, Expr) {
    let association = Block::resource("aws_vpc_ipv4_cidr_block_association", "pods")
        .set("vpc_id", vpc(&cluster.network, "id"))
        .set("cidr_block", cidr.to_string());
    let (mut blocks, mut addresses, subnets) = (vec![association], Vec::new(), beside(cluster));
    // A zone keeps its part of the CIDR when others come and go.
    let taken: BTreeSet<u8> = subnets.iter().map(|subnet| pins.slot(&subnet.zone)).collect();
    let mut free = (0..POD_SUBNETS).filter(|part| !taken.contains(part));
    for subnet in subnets {
        let slot = pins.slot(&subnet.zone);
        let part = if slot < POD_SUBNETS { slot } else { free.next().unwrap_or(slot) };
        let name = resource_name(subnet);
        blocks.push(
            Block::resource("aws_subnet", &name)
                .set("vpc_id", vpc(&cluster.network, "id"))
                .set(
                    "availability_zone",
                    code(format!("aws_subnet.{}.availability_zone", subnet.resource_name)),
                )
                .set(
                    "cidr_block",
                    code(format!(
                        "cidrsubnet(aws_vpc_ipv4_cidr_block_association.pods.cidr_block, 2, {part})"
                    )),
                )
                .set(
                    "tags",
                    Object::new().set("Name", format!("{}-pods-{}", cluster.name, subnet.zone.suffix())),
                ),
        );
        blocks.push(
            Block::resource("aws_route_table_association", &name)
                .set("subnet_id", code(format!("aws_subnet.{name}.id")))
                .set("route_table_id", route_table_id(&cluster.network, subnet)),
        );
        addresses.push(code(format!("aws_subnet.{name}")));
    }
    (blocks, list(addresses))
}

fn is_in_every_zone(cluster: &Cluster) -> Block {
    let of_pools = cluster.all_pools().flat_map(|pool| &pool.subnets);
    let used: BTreeMap<&String, &Subnet> = of_pools.map(|subnet| (&subnet.resource_name, subnet)).collect();
    let zones = of_subnets(used.into_values(), ".availability_zone");
    let message =
        "A zone has nodes and none of `network.podSubnets`, so its pods would get no address. Add one.";
    Block::new("precondition")
        .set("condition", code(format!("length(setsubtract({zones}, keys(local.pod_subnets))) == 0")))
        .set("error_message", message)
}
