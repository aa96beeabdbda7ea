//! EKS's requirements of the network, and `endpoints.tf`: the VPC endpoints of AWS services.

use std::collections::BTreeSet;

use super::firewall;
use crate::addons::aws_load_balancer_controller;
use crate::cluster::{Flow, Peer};
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::aws::render::firewall::{INGRESS, group};
use crate::platform::aws::render::network::{
    self, NetworkResource, NetworkUser, route_table_name, subnet_address,
};
use crate::platform::aws::{Network, Subnet};
use crate::platform::eks::{Cluster, Pool, requirements};
use crate::render::postcondition;
use crate::spec::Tier;

impl NetworkUser for Cluster {
    fn tags(&self, _: NetworkResource) -> Vec<(String, String)> {
        Vec::new()
    }

    fn conditions(&self, resource: NetworkResource) -> Vec<Block> {
        let NetworkResource::Subnet(subnet) = resource else { return Vec::new() };
        let is_here = |pool: &&Pool| pool.subnets.iter().any(|own| own.resource_name == subnet.resource_name);
        let pools: Vec<&Pool> = self.all_pools().filter(is_here).collect();
        let mut conditions = Vec::new();
        if subnet.tier == Tier::Public && pools.iter().any(|pool| pool.managed) {
            let message = "A managed pool's nodes have no egress unless this subnet assigns public addresses. Turn that on.";
            conditions.push(postcondition("self.map_public_ip_on_launch", message));
        }
        if self.network.has_ipv6_pods() {
            let message =
                "An IPv6 cluster needs subnets that have an IPv6 range and assign addresses from it.";
            conditions.push(postcondition("self.assign_ipv6_address_on_creation", message));
        }
        conditions
    }
}

/// The resources without which something in these subnets reaches neither AWS nor the internet.
pub fn egress(cluster: &Cluster, subnets: &[Subnet]) -> Vec<String> {
    let (gateways, interfaces) = requirements::gateways_and_interfaces(cluster);
    let mut addresses = network::egress(&cluster.network, subnets);
    addresses.extend(gateways.keys().map(|service| format!("{ENDPOINT}.{service}")));
    if !interfaces.is_empty() {
        addresses.extend([format!("{ENDPOINT}.interfaces"), format!("{INGRESS}.vpc_to_endpoints")]);
    }
    addresses
}

/// A warning in every plan while the controller that creates load balancers finds no tagged subnet.
pub fn load_balancer_tags(cluster: &Cluster) -> Vec<Block> {
    let has_controller =
        cluster.auto_mode.is_some() || cluster.addon(&aws_load_balancer_controller::ADDON).is_some();
    let network = &cluster.network;
    let mut asserts = Vec::new();
    for (tier, kind, role) in
        [(Tier::Private, "internal", "internal-elb"), (Tier::Public, "internet-facing", "elb")]
    {
        if has_controller && !network.is_new() && network.has(tier) {
            let subnets = network::of_subnets(network.tier(tier), "");
            let tag = format!("kubernetes.io/role/{role}");
            let condition =
                format!("anytrue([for subnet in {subnets} : contains(keys(subnet.tags), \"{tag}\")])");
            let message = format!(
                "None of the cluster's {tier} subnets has the tag {tag}, so an {kind} load balancer fails or is put \
                 in other subnets of the VPC. Tag one in each zone with {tag}=1."
            );
            asserts
                .push(Block::new("assert").set("condition", code(condition)).set("error_message", message));
        }
    }
    if asserts.is_empty() {
        return Vec::new();
    }
    vec![Block::named("check", "load_balancer_subnets").nest_all(asserts)]
}

const ENDPOINT: &str = "aws_vpc_endpoint";

pub fn endpoints(cluster: &Cluster) -> Vec<Block> {
    let (gateways, interfaces) = requirements::gateways_and_interfaces(cluster);
    let mut blocks = Vec::new();
    if !gateways.is_empty() {
        blocks.extend(subnets(&cluster.network).filter(|subnet| subnet.existing.is_some()).map(|subnet| {
            let lookup = Block::data("aws_route_table", &subnet.resource_name);
            if subnet.is_list {
                return network::with_subnet_id(lookup, "subnet_id", subnet);
            }
            lookup.set("subnet_id", code(format!("{}.id", subnet_address(subnet))))
        }));
    }
    blocks.extend(gateways.into_iter().map(|(service, reason)| gateway(cluster, service, reason)));
    if !interfaces.is_empty() {
        blocks.extend(security_group(cluster));
        blocks.extend(interface_endpoints(cluster, &interfaces));
    }
    blocks
}

/// The private subnets if there are any, and otherwise the public ones.
fn subnets(network: &Network) -> impl Iterator<Item = &Subnet> {
    network.tier(network.usual_tier())
}

fn gateway(cluster: &Cluster, service: &str, reason: &str) -> Block {
    let network = &cluster.network;
    let table = |subnet: &Subnet| match subnet.existing {
        Some(_) => (format!("data.aws_route_table.{}", subnet.resource_name), subnet.is_list),
        None => (format!("aws_route_table.{}", route_table_name(subnet)), false),
    };
    Block::resource(ENDPOINT, service)
        .about(format!("{reason}."))
        .set("vpc_id", network::vpc(network, "id"))
        .set("service_name", format!("com.amazonaws.{}.{service}", cluster.region))
        .set("vpc_endpoint_type", "Gateway")
        .set(
            "route_table_ids",
            network::of_instances(subnets(network).map(table).collect::<BTreeSet<_>>(), ".id"),
        )
}

fn security_group(cluster: &Cluster) -> Vec<Block> {
    let (firewall, flow) = (firewall::firewall(cluster), requirements::to_endpoints());
    let from_vpc = firewall.rule("vpc_to_endpoints", &Flow { from: Peer::Vpc, ..flow.clone() });
    let mut blocks = vec![group(cluster, "endpoints", "VPC endpoints"), from_vpc];
    if !cluster.network.is_new() || cluster.pods.has_subnets() {
        let reason = "Nodes call AWS from any other range of the VPC".to_owned();
        blocks.push(firewall.rule("nodes_to_endpoints", &Flow { reason, ..flow }));
    }
    blocks
}

fn interface_endpoints(cluster: &Cluster, services: &requirements::Services) -> Vec<Block> {
    let usual = |service: &str| format!("com.amazonaws.{}.{service}", cluster.region);
    let names = services.iter().fold(Object::new(), |names, (service, reason)| {
        names.note(&format!("{reason}.")).set(service, usual(service))
    });
    let endpoint = Block::resource(ENDPOINT, "interfaces");
    let (lookup, endpoint) = if cluster.partition() == "aws-cn" {
        let either = list([code("each.value"), code("\"cn.${each.value}\"")]);
        let lookup = Block::data("aws_vpc_endpoint_service", "interfaces")
            .about("In China, some of these names have a prefix.")
            .set("for_each", names)
            .nest(Block::new("filter").set("name", "service-name").set("values", either));
        let found = endpoint.set("for_each", code("data.aws_vpc_endpoint_service.interfaces"));
        (Some(lookup), found.set("service_name", code("each.value.service_name")))
    } else {
        (None, endpoint.set("for_each", names).set("service_name", code("each.value")))
    };
    let endpoint = endpoint
        .set("vpc_id", network::vpc(&cluster.network, "id"))
        .set("vpc_endpoint_type", "Interface")
        .set("private_dns_enabled", true)
        .set("subnet_ids", one_subnet_in_each_zone(&cluster.network))
        .set("security_group_ids", list([code("aws_security_group.endpoints.id")]));
    lookup.into_iter().chain([endpoint]).collect()
}

fn one_subnet_in_each_zone(network: &Network) -> Expr {
    let regional = || subnets(network).filter(|subnet| !subnet.zone.is_local());
    if regional().all(|subnet| subnet.zone.is_known()) {
        let mut zones = BTreeSet::new();
        return network::subnet_ids(regional().filter(|subnet| zones.insert(&subnet.zone)));
    }
    let all = network::of_subnets(regional(), "");
    let by_zone = code(format!("{{ for subnet in {all} : subnet.availability_zone => subnet.id... }}"));
    code(format!("{}[*][0]", call("values", by_zone)))
}
