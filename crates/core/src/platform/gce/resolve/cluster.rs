//! The resolved Compute Engine part of a kubeadm cluster.

use ipnet::Ipv4Net;

use super::Fleet;
use crate::cluster::{Flow, Peer, Tags};
use crate::spec::SshRoute;

#[derive(Debug, Clone)]
pub struct Gce {
    pub project: String,
    pub region: String,
    pub zones: Vec<String>,
    pub labels: Tags,
    pub cidr: Ipv4Net,
    pub ssh: SshRoute,
    pub ssh_allow: Vec<Peer>,
    pub api_allow: Vec<Peer>,
    /// The user's own rules. Those that the cluster needs are in `kubeadm::requirements`.
    pub firewall: Vec<Flow>,
    pub control_plane: Fleet,
    /// Sorted by name.
    pub pools: Vec<Fleet>,
}

impl Gce {
    /// The control plane nodes first.
    pub fn fleets(&self) -> impl Iterator<Item = &Fleet> {
        std::iter::once(&self.control_plane).chain(&self.pools)
    }

    pub fn has_load_balancers(&self) -> bool {
        self.control_plane.machines.len() > 1
    }

    /// The lower half of the CIDR. The upper half is for the jump host and the user's own subnets.
    pub fn cluster_subnet(&self) -> Ipv4Net {
        Ipv4Net::new_assert(self.cidr.network(), self.cidr.prefix_len().saturating_add(1).min(32))
    }

    pub fn jump_host_subnet(&self) -> Ipv4Net {
        Ipv4Net::new_assert(self.cidr.broadcast(), 28).trunc()
    }
}
