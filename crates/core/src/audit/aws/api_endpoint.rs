//! The public endpoint of an EKS cluster. Without a private endpoint, nodes must use it too.

use std::net::IpAddr;

use super::routes::{NextHop, Routes};
use super::topology::FlowEnd;
use crate::audit::rules::Cidrs;
use crate::audit::{ADDRESS, Answer, Resource, Target, Tracer};

const CIDRS: &str = "vpc_config.0.public_access_cidrs";
/// A CIDR with a shorter prefix may hold a whole pool of EC2's addresses.
const WIDEST_OWN_NETWORK: u8 = 16;

pub fn is_public(tracer: &Tracer, cluster: &Resource) -> Answer {
    tracer.flag(cluster, "vpc_config.0.endpoint_public_access", true)
}

/// The provider writes its default of `false` into every plan and state.
pub fn is_private(cluster: &Resource) -> Answer {
    cluster.get("vpc_config.0.endpoint_private_access").as_bool().map_or(Answer::Unknown, Answer::from)
}

pub fn allows_every_address(tracer: &Tracer, cluster: &Resource) -> Answer {
    let (config, cidrs) = (&tracer.config, Cidrs::read(cluster, &[CIDRS]));
    // EKS defaults to 0.0.0.0/0. A plan does not show whether a `dynamic` block leaves the list out.
    let is_left_out = cidrs.known.is_empty()
        && (!cidrs.has_unknown || (config.sets(cluster, "vpc_config") && !config.sets(cluster, CIDRS)));
    cidrs.has_anywhere().or(is_left_out)
}

/// Whether the allow-list has the public addresses from which the nodes call.
pub fn allows_nodes<'d>(
    tracer: &Tracer<'d>,
    routes: &Routes<'d>,
    cluster: &'d Resource,
    nodes: &FlowEnd<'d>,
) -> Answer {
    let (cidrs, listed) = (Cidrs::read(cluster, &[CIDRS]), tracer.follow(cluster, CIDRS, ADDRESS));
    // No list can have an address that AWS has yet to choose.
    let has_new_address =
        Answer::No.or_unknown_if(cidrs.known.iter().any(|cidr| cidr.prefix_len() < WIDEST_OWN_NETWORK));
    let has_address_of = |owner: &Target<'d>| {
        let Some(resource) = owner.resource() else { return Answer::Unknown };
        match resource.text("public_ip").and_then(|text| text.parse::<IpAddr>().ok()) {
            Some(address) => cidrs.contain(Some(address.into())),
            None if resource.is_data
                || resource.text("address").is_some()
                || tracer.is_set(resource, "public_ipv4_pool") =>
            {
                Answer::Unknown
            }
            None => listed.contains(owner).or(has_new_address),
        }
    };
    let has_gateway = |gateway: &Target<'d>| {
        let Some(resource) = gateway.resource() else { return Answer::Unknown };
        let addresses = tracer.follow(resource, "allocation_id", ADDRESS);
        if resource.text("public_ip").is_some() && addresses.managed().next().is_none() {
            return has_address_of(gateway);
        }
        addresses.all(has_address_of).or(listed.contains(gateway))
    };
    let has_subnet = |subnet: &Target<'d>| {
        routes.has_default_route(subnet, &|hop| match hop {
            // An instance may have an Elastic IP.
            NextHop::InternetGateway => has_new_address.or_unknown_if(nodes.has_instances),
            NextHop::Nat { gateways, .. } => gateways.all(has_gateway),
            NextHop::Other => Answer::Unknown,
        })
    };
    allows_every_address(tracer, cluster).or(nodes.subnets.all(has_subnet))
}
