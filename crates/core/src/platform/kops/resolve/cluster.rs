//! A resolved kops cluster, and its pins.

use std::collections::BTreeSet;

use super::{Addon, Api, Dns, ExistingGroups, Group, Pods, Store, access};
use crate::catalog::kubeadm::Release;
use crate::cluster::{CONTROL_PLANE, Peer, Pins};
use crate::diagnostic::{Code, Diagnostic};
use crate::platform::aws::{self, Base, Member, SshKey, Subnet};
use crate::spec::Settings;

/// Lists are sorted by name, so that reordering a spec changes nothing.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub base: Base,
    pub kubernetes: Release,
    pub store: Store,
    pub pods: Pods,
    pub api: Api,
    pub dns: Option<Dns>,
    pub existing_groups: ExistingGroups,
    /// The CIDRs that may reach the jump host; empty if there is none.
    pub jump_host: Vec<Peer>,
    /// The settings of the control plane nodes. Each node is an instance group of its own.
    pub control_plane: Group,
    pub control_plane_count: u32,
    pub pools: Vec<Group>,
    pub ssh_key: Option<SshKey>,
    pub members: Vec<Member>,
    pub admin_role: bool,
    pub addons: Vec<Addon>,
    /// The user's own fields for the Cluster manifest.
    pub raw: Settings,
}

deref_to!(Cluster, base: Base);

impl Cluster {
    /// The control plane first.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        std::iter::once(&self.control_plane).chain(&self.pools)
    }

    pub fn has_iam_sign_in(&self) -> bool {
        access::has_iam_sign_in(&self.region)
    }

    /// An error for `plan` and `up`. `check` only warns of it, so that `down` can still read the spec.
    pub fn unusable_access(&self) -> Option<Diagnostic> {
        if self.has_iam_sign_in() || (self.members.is_empty() && !self.admin_role) {
            return None;
        }
        let message = access::no_sign_in(&self.region);
        Some(Diagnostic::error(Code::IneffectiveField, message, access::USE_CERTIFICATES))
    }

    pub fn has_admin(&self) -> bool {
        self.admin_role || self.members.iter().any(Member::is_cluster_admin)
    }

    /// The namespaces that terrakeel has to create.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        aws::access::namespaces_to_create(&self.members, [])
    }

    /// Resolves the pins that need no API call, and drops those that the cluster no longer uses.
    pub fn reconcile(&self, pins: &mut Pins) {
        pins.set_kubernetes(self.kubernetes.to_string());
        pins.amis.retain(|name, _| self.groups().any(|group| group.ami_parameter().as_ref() == Some(name)));
        if self.has_admin() {
            pins.creator = None;
        }
        pins.reconcile_slots(&self.network);
        pins.machine_zones.retain(|_, zone| self.subnet_in(zone).is_some());
        for name in self.control_plane_names() {
            let zones = self.control_plane.subnets.iter().map(|subnet| subnet.zone.as_str());
            let emptiest =
                zones.min_by_key(|zone| pins.machine_zones.values().filter(|taken| taken == zone).count());
            pins.machine_zones.entry(name).or_insert_with(|| emptiest.unwrap_or_default().to_owned());
        }
    }

    /// The missing pins that only a run against AWS can resolve, such as "the AMI of workers".
    pub fn missing_pins(&self, pins: &Pins) -> Vec<String> {
        let is_unpinned =
            |group: &&Group| group.ami_parameter().is_some_and(|name| !pins.amis.contains_key(&name));
        self.groups().filter(is_unpinned).map(|group| format!("the AMI of {}", group.name)).collect()
    }

    /// The name of each control plane node's instance group.
    pub fn control_plane_names(&self) -> impl Iterator<Item = String> + use<> {
        (1..=self.control_plane_count).map(|number| format!("{CONTROL_PLANE}-{number}"))
    }

    /// A control plane node and its pinned zone, if the spec no longer has that zone.
    pub fn lost_zone<'a>(&self, pins: &'a Pins) -> Option<(&'a String, &'a String)> {
        let mut pinned =
            self.control_plane_names().filter_map(|name| pins.machine_zones.get_key_value(&name));
        pinned.find(|(_, zone)| self.subnet_in(zone).is_none())
    }

    pub fn control_plane_subnet(&self, name: &str, pins: &Pins) -> Option<&Subnet> {
        self.subnet_in(pins.machine_zones.get(name)?)
    }

    fn subnet_in(&self, zone: &str) -> Option<&Subnet> {
        self.control_plane.subnets.iter().find(|subnet| subnet.zone.as_str() == zone)
    }
}
