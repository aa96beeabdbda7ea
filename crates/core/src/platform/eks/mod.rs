//! Amazon EKS.

pub(crate) mod cost;
mod deployer;
pub mod render;
pub mod requirements;
mod resolve;
pub mod tunnel;

use std::collections::BTreeSet;

use super::PlatformCluster;
use super::aws::{self, Base};
use crate::addons::velero;
use crate::cluster::{Common, Flow, Pins};
use crate::cost::Usage;
use crate::render::{Files, Root};
use crate::requirements::deployer::{Deployer, Stack, Task};
use crate::spec::{Reference, Settings};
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

    fn addon_values(&self) -> Vec<&Settings> {
        self.addons.iter().map(|addon| &addon.values).collect()
    }

    fn addon_expressions(&self) -> BTreeSet<&str> {
        match self.addon(&velero::ADDON).and_then(|addon| addon.scope.first()) {
            Some(Reference::Terraform(bucket)) => [bucket.as_str()].into(),
            _ => BTreeSet::new(),
        }
    }

    fn addon_names(&self) -> Vec<&str> {
        let aliases = self.addons.iter().filter_map(|addon| addon.definition.alias);
        self.addons.iter().map(|addon| addon.name.as_str()).chain(aliases).collect()
    }

    fn managed_namespaces(&self) -> BTreeSet<&str> {
        self.namespaces()
    }

    fn roots(&self, pins: &Pins) -> Vec<Root> {
        render::roots(self, pins)
    }

    fn add_files(&self, files: &mut Files, pins: &Pins, roots: &[Root]) {
        render::render(files, self, pins, roots);
    }

    fn flows(&self) -> Vec<Flow> {
        let mut flows = requirements::flows(self);
        if !requirements::endpoints(self).is_empty() {
            flows.push(requirements::to_endpoints());
        }
        [flows, self.firewall.clone()].concat()
    }

    fn usage(&self) -> Usage {
        cost::usage(self)
    }

    fn deployer(&self, stack: &Stack, task: Task) -> Deployer {
        aws::deployer::permissions(self, stack, task, deployer::add)
    }
}
