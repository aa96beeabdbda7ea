//! kops on AWS.

pub(crate) mod cost;
mod deployer;
pub mod render;
pub mod requirements;
mod resolve;

use std::collections::BTreeSet;

use super::PlatformCluster;
use super::aws::{self, Base};
use crate::cluster::{Common, Flow, Pins};
use crate::cost::Usage;
use crate::render::{Files, Root};
use crate::requirements::deployer::{Deployer, Stack, Task};
pub use resolve::*;

impl PlatformCluster for Cluster {
    fn common(&self) -> &Common {
        &self.common
    }

    fn on_aws(&self) -> Option<&Base> {
        Some(self)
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

    fn add_files(&self, files: &mut Files, pins: &Pins, roots: &[Root]) {
        render::render(files, self, pins, roots);
    }

    fn flows(&self) -> Vec<Flow> {
        [requirements::flows(self), self.firewall.clone()].concat()
    }

    fn usage(&self) -> Usage {
        cost::usage(self, self.control_plane_count.into())
    }

    fn deployer(&self, stack: &Stack, task: Task) -> Deployer {
        aws::deployer::permissions(self, stack, task, |policy| deployer::add(policy, self))
    }
}
