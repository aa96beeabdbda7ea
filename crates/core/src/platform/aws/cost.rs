//! What every cluster on AWS is billed for.

use std::collections::BTreeSet;

use super::{Base, Instances};
use crate::cluster::Pins;
use crate::cost::machines::{DISKS, Disk, Machines, Spot};
use crate::cost::usage::{Count, NETWORK, Usage};
use crate::platform::aws;
use crate::spec::Tier;

/// The billed resources of a VPC.
#[derive(Clone, Copy)]
pub struct Network {
    pub is_new: bool,
    pub nat_gateways: usize,
    /// An endpoint has an interface in each zone.
    pub endpoint_interfaces: usize,
    /// An internet-facing load balancer has a public address in each of these zones.
    pub public_zones: usize,
}

impl Network {
    pub fn of(cluster: &Base) -> Self {
        let network = &cluster.network;
        // Pins decide where a single gateway is, but not how many there are.
        let nat_gateways = network.nat_subnets(&Pins::default()).len();
        let public_zones = zones(network, Tier::Public);
        Self { is_new: network.is_new(), nat_gateways, endpoint_interfaces: 0, public_zones }
    }

    pub fn add_to(self, usage: &mut Usage) {
        let gateways = Count::of(self.nat_gateways);
        usage.add(NETWORK, "NAT gateways", "nat-gateway", gateways);
        usage.add(NETWORK, "their public addresses", "public-ip", gateways);
        usage.add(NETWORK, "endpoints' interfaces", "endpoint", Count::of(self.endpoint_interfaces));
        if !self.is_new {
            usage.left_out.insert("what the existing VPC already has, such as NAT gateways");
        }
        usage.left_out.insert("traffic, also between zones and through NAT, endpoints and load balancers");
        usage.left_out.insert("load balancers and volumes that workloads ask for");
        usage.left_out.insert("logs, metrics and buckets");
        usage.left_out.insert("what your own Terraform adds");
        usage.left_out.insert("tax, discounts and free tiers");
    }
}

/// A subnet whose zone the spec does not give counts as a zone of its own, and a list of them as the usual three.
pub fn zones(network: &aws::Network, tier: Tier) -> usize {
    if network.tier(tier).any(|subnet| subnet.is_list) {
        return 3;
    }
    let subnets = network.tier(tier);
    let zones = subnets
        .map(|subnet| if subnet.zone.is_known() { subnet.zone.as_str() } else { &subnet.resource_name });
    zones.collect::<BTreeSet<_>>().len()
}

pub fn machines(part: String, instances: &Instances) -> Machines {
    let Instances { machine_types, size, spot, disk, tier, .. } = instances;
    Machines {
        part,
        types: machine_types.clone(),
        count: Count { min: size.min.into(), max: size.max.into() },
        spot: spot.as_ref().map(|spot| Spot {
            on_demand_base: spot.on_demand_base.into(),
            on_demand_percent: spot.on_demand_percent.into(),
            max_price: spot
                .max_price
                .as_ref()
                .and_then(|text| text.parse().ok().filter(|n: &f64| n.is_finite())),
        }),
        disks: vec![Disk {
            iops: disk.iops.unwrap_or_default().into(),
            throughput: disk.throughput.unwrap_or_default().into(),
            ..Disk::new(DISKS, &disk.kind.to_string(), disk.gib.into())
        }],
        is_public: *tier == Tier::Public,
    }
}
