//! References to the VPC and its subnets, whether they are new or exist already.

use std::collections::BTreeSet;
use std::ops::Deref;

use crate::catalog::regions;
use crate::hcl::{Block, Expr, call, code, list};
use crate::platform::aws::{Base, Network, Subnet, Zone};
use crate::render::postcondition;
use crate::spec::{Platform, Tier};

/// A cluster, with its platform's requirements of the network.
pub trait NetworkUser: Deref<Target = Base> {
    /// More tags for a resource of a new VPC.
    fn tags(&self, resource: NetworkResource) -> Vec<(String, String)>;

    /// More postconditions on a resource of an existing VPC.
    fn conditions(&self, resource: NetworkResource) -> Vec<Block>;
}

#[derive(Clone, Copy)]
pub enum NetworkResource<'a> {
    Vpc,
    Subnet(&'a Subnet),
    PublicRoutes,
}

/// An attribute of the VPC, whether it is new or exists already.
pub fn vpc(network: &Network, attribute: &str) -> Expr {
    code(format!("{}aws_vpc.main.{attribute}", if network.is_new() { "" } else { "data." }))
}

pub fn subnet_ids<'a>(subnets: impl IntoIterator<Item = &'a Subnet>) -> Expr {
    of_subnets(subnets, ".id")
}

/// A list with what `path`, such as `.id`, selects from each subnet.
pub fn of_subnets<'a>(subnets: impl IntoIterator<Item = &'a Subnet>, path: &str) -> Expr {
    of_instances(subnets.into_iter().map(|subnet| (subnet_address(subnet), subnet.is_list)), path)
}

/// As `of_subnets`, for any blocks: the address of each, and whether it has `count`.
pub fn of_instances(blocks: impl IntoIterator<Item = (String, bool)>, path: &str) -> Expr {
    let (counted, single): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|(_, has_count)| *has_count);
    let mut lists: Vec<Expr> =
        counted.iter().map(|(address, _)| code(format!("{address}[*]{path}"))).collect();
    if !single.is_empty() || lists.is_empty() {
        lists.push(list(single.iter().map(|(address, _)| code(format!("{address}{path}")))));
    }
    match &lists[..] {
        [only] => only.clone(),
        _ => code(format!("concat({})", lists.iter().map(Expr::to_string).collect::<Vec<_>>().join(", "))),
    }
}

/// Sets `attribute` to the id of an existing subnet. For a list, the block gets an instance for each. That is `count`
/// and not `for_each`, since a caller may know the list's length before its ids.
pub fn with_subnet_id(block: Block, attribute: &str, subnet: &Subnet) -> Block {
    match &subnet.existing {
        Some(ids) if subnet.is_list => block
            .set("count", call("length", ids))
            .set(attribute, code(format!("tolist({ids})[count.index]"))),
        id => block.set_some(attribute, id.as_ref()),
    }
}

pub fn subnet_address(subnet: &Subnet) -> String {
    format!("{}aws_subnet.{}", if subnet.existing.is_some() { "data." } else { "" }, subnet.resource_name)
}

/// The resources without which a node in these subnets has no egress.
pub fn egress(network: &Network, subnets: &[Subnet]) -> Vec<String> {
    let created = subnets.iter().filter(|subnet| subnet.existing.is_none());
    let associations = created.map(|subnet| format!("aws_route_table_association.{}", subnet.resource_name));
    let ipv6 =
        ipv6_route_tables(network, subnets).into_iter().map(|(_, table)| format!("aws_route.{table}_ipv6"));
    associations.chain(ipv6).collect()
}

/// The route tables of these subnets that get an IPv6 default route.
pub(super) fn ipv6_route_tables<'a>(network: &Network, subnets: &'a [Subnet]) -> BTreeSet<(Tier, &'a str)> {
    if !network.is_new() || network.ipv6.is_none() || network.is_isolated {
        return BTreeSet::new();
    }
    subnets.iter().map(|subnet| (subnet.tier, route_table_name(subnet))).collect()
}

/// The Terraform name of a new subnet's route table.
pub fn route_table_name(subnet: &Subnet) -> &str {
    if subnet.tier == Tier::Public { "public" } else { &subnet.resource_name }
}

/// Refers to the default route if there is one, so that whatever depends on an association also waits for egress.
pub fn route_table_id(network: &Network, subnet: &Subnet) -> Expr {
    let table = route_table_name(subnet);
    code(if network.is_isolated {
        format!("aws_route_table.{table}.id")
    } else {
        format!("aws_route.{table}.route_table_id")
    })
}

/// Each account maps zone names differently, so only a plan can tell whether a name is the unsupported zone.
pub(super) fn unsupported_zone(cluster: &Base, zone: &Zone) -> Option<&'static str> {
    if zone.is_id() || cluster.platform != Platform::Eks {
        return None;
    }
    regions::unsupported_zone(&cluster.region)
}

pub(super) fn is_supported_zone(attribute: &str, unsupported: &str, zone: &str) -> Block {
    let message =
        format!("In this account {zone} is {unsupported}, which EKS cannot use. Choose another zone.");
    postcondition(&format!("self.{attribute} != \"{unsupported}\""), message)
}

pub(super) fn zone_attribute(zone: &Zone) -> &'static str {
    if zone.is_id() { "availability_zone_id" } else { "availability_zone" }
}
