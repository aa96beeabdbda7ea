//! What EKS asks of the network.

use crate::catalog::regions;
use crate::cluster::aws::Subnet;
use crate::cluster::eks::{Cluster, Pool};
use crate::hcl::Block;
use crate::render::aws::network::{Part, Tenant};
use crate::render::postcondition;
use crate::spec::Tier;

impl Tenant for Cluster {
    fn barred_zone(&self) -> Option<&'static str> {
        regions::barred_zone(&self.region)
    }

    fn tags(&self, _: Part) -> Vec<(String, String)> {
        Vec::new()
    }

    fn conditions(&self, part: Part) -> Vec<Block> {
        let Part::Subnet(public @ Subnet { tier: Tier::Public, .. }) = part else { return Vec::new() };
        let is_here = |pool: &Pool| pool.managed && pool.subnets.iter().any(|own| own.stem == public.stem);
        let message = "A managed pool's nodes have no way out unless this subnet assigns public addresses. Turn that on.";
        Vec::from_iter(
            self.pools.iter().any(is_here).then(|| postcondition("self.map_public_ip_on_launch", message)),
        )
    }
}
