//! A resolved kubeadm cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::{Backups, Bindings, Components, Downloads, Hosts, Network, Programs};
use crate::catalog::kubeadm::Release;
use crate::cluster::{CONTROL_PLANE, Common, Pins, Tags, Taint, names};
use crate::platform::aws::access::namespaces_to_create;
use crate::platform::gce::{Fleet, Gce};
use crate::spec::Settings;

#[derive(Debug, Clone)]
pub struct Cluster {
    pub common: Common,
    pub kubernetes: Release,
    pub network: Network,
    /// More names for the API server's certificate.
    pub api_names: Vec<String>,
    pub programs: Programs,
    pub components: Components,
    pub downloads: Downloads,
    pub backups: Option<Backups>,
    pub bindings: Bindings,
    pub addons: Vec<Addon>,
    pub control_plane: Group,
    /// Sorted by name.
    pub pools: Vec<Group>,
    pub machines: Machines,
}

/// Its release is among the cluster's, under the same name.
#[derive(Debug, Clone)]
pub struct Addon {
    pub name: &'static str,
    /// Otherwise the version is pinned in `terrakeel.lock`.
    pub has_own_version: bool,
    /// MetalLB's.
    pub addresses: Vec<String>,
}

impl Addon {
    /// The release with MetalLB's addresses.
    pub const POOL_RELEASE: &str = "metallb-addresses";
}

/// The control plane nodes, or a pool.
#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    /// The node names, which are also the machines' names.
    pub nodes: Vec<String>,
    pub labels: Tags,
    /// `None` keeps kubeadm's default taint on the control plane nodes.
    pub taints: Option<Vec<Taint>>,
    pub kubelet: Settings,
}

#[derive(Debug, Clone)]
pub enum Machines {
    Hosts(Hosts),
    Gce(Box<Gce>),
}

deref_to!(Cluster, common: Common);

impl Cluster {
    pub fn gce(&self) -> Option<&Gce> {
        if let Machines::Gce(gce) = &self.machines { Some(gce) } else { None }
    }

    /// Pins each new pool's shape, and renames the workers of a pool whose shape has changed since. A pin outlives
    /// its pool, because the pool's removal may only have been planned.
    pub fn name_workers(&mut self, first_shapes: &mut BTreeMap<String, String>) {
        let Machines::Gce(gce) = &mut self.machines else { return };
        for (fleet, pool) in gce.pools.iter_mut().zip(&mut self.pools) {
            let first = first_shapes.entry(fleet.name.clone()).or_insert_with(|| fleet.shape());
            fleet.name_after_shape(&self.common.name, first);
            pool.nodes = fleet.names();
        }
    }

    /// Pins each new add-on's chart, so that another release of terrakeel does not change it unasked.
    pub fn pin_charts(&mut self, pins: &mut Pins) {
        let pinned: Vec<&str> =
            self.addons.iter().filter(|it| !it.has_own_version).map(|it| it.name).collect();
        pins.charts.retain(|name, _| pinned.contains(&name.as_str()));
        for release in self.common.releases.iter_mut().filter(|it| pinned.contains(&it.name.as_str())) {
            let version = pins.charts.entry(release.name.clone()).or_insert_with(|| release.version.clone());
            release.version.clone_from(version);
        }
    }

    pub fn addon(&self, name: &str) -> Option<&Addon> {
        self.addons.iter().find(|addon| addon.name == name)
    }

    /// Those that `access` names, except the built-in ones.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        namespaces_to_create(&[], self.bindings.keys().filter_map(|(_, namespace)| namespace.as_ref()))
    }

    /// False if the user's own settings decide the kubelets' serving certificates.
    pub fn verifies_kubelets(&self) -> bool {
        let mut kubelets = self.groups().map(|group| &group.kubelet).chain([&self.programs.kubelet]);
        let has_own_certificate = |settings: &Settings| {
            settings.contains_key("tlsCertFile")
                || settings.get("serverTLSBootstrap").is_some_and(|it| it == false)
        };
        !self.components.api_server.contains_key("kubelet-certificate-authority")
            && !kubelets.any(has_own_certificate)
    }

    /// The control plane nodes first.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        std::iter::once(&self.control_plane).chain(&self.pools)
    }
}

impl Machines {
    pub(super) fn names_in(&self, group: &str) -> Vec<String> {
        match self {
            Self::Hosts(hosts) => {
                hosts.all.iter().filter(|host| host.group == group).map(|host| host.name.clone()).collect()
            }
            Self::Gce(gce) => {
                gce.fleets().filter(|fleet| fleet.name == group).flat_map(Fleet::names).collect()
            }
        }
    }
}

impl Group {
    /// The name of its group in the Ansible inventory.
    pub(crate) fn ansible_name(&self) -> String {
        let prefix = if self.name == CONTROL_PLANE { "" } else { "pool " };
        names::identifier(&format!("{prefix}{}", self.name))
    }
}
