//! kubeadm on machines that Ansible reaches by SSH: the user's own hosts, or those of `gce`.

mod render;
pub(crate) mod requirements;
mod resolve;

use std::collections::BTreeSet;

use super::{PlatformCluster, gce};
use crate::cluster::{Common, Flow, Pins};
use crate::cost::Usage;
use crate::cost::usage::{Count, part_of};
use crate::render::{Files, Root};
use crate::requirements::deployer::{Deployer, Stack, Task};
pub use resolve::*;

impl PlatformCluster for Cluster {
    fn common(&self) -> &Common {
        &self.common
    }

    fn region(&self) -> Option<&str> {
        Some(&self.gce()?.region)
    }

    fn account(&self) -> Option<&str> {
        Some(&self.gce()?.project)
    }

    fn pool_names(&self) -> Vec<&str> {
        self.pools.iter().map(|pool| pool.name.as_str()).collect()
    }

    fn addon_names(&self) -> Vec<&str> {
        self.addons.iter().map(|addon| addon.name).collect()
    }

    fn managed_namespaces(&self) -> BTreeSet<&str> {
        self.namespaces()
    }

    fn roots(&self, _: &Pins) -> Vec<Root> {
        render::roots(self)
    }

    fn add_files(&self, files: &mut Files, _: &Pins, roots: &[Root]) {
        render::render(files, self, roots);
    }

    fn flows(&self) -> Vec<Flow> {
        let mut flows = requirements::flows(self);
        if let Some(gce) = self.gce() {
            flows.extend_from_slice(&gce.firewall);
        }
        flows
    }

    fn usage(&self) -> Usage {
        if let Some(gce) = self.gce() {
            return gce::cost::usage(gce);
        }
        let mut usage = Usage::new("");
        for group in self.groups() {
            usage.add(&part_of(&group.name), "hosts", "host", Count::of(group.nodes.len()));
        }
        usage.left_out.insert("the network, any load balancer, and the people who run the hosts");
        usage
    }

    fn deployer(&self, stack: &Stack, task: Task) -> Deployer {
        let Some(gce) = self.gce() else { return Deployer::default() };
        Deployer { grants: Vec::new(), bindings: gce::deployer::bindings(gce, &self.state, stack, task) }
    }
}
