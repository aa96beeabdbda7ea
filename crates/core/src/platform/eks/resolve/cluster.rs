//! A resolved EKS cluster.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use super::{
    Addon, Api, AutoMode, Capability, ControlPlane, FargateProfile, HybridNodes, IdentityProvider, Pods,
    Pool, ServiceAccount,
};
use crate::addons::{Definition, Delivery, ebs_csi, karpenter};
use crate::catalog::versions::Minor;
use crate::cluster::Pins;
use crate::platform::aws::{self, Base, Member};
use crate::requirements::PodRole;
use crate::spec::Identity;

/// Lists are sorted by name, so that reordering a spec changes nothing.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub base: Base,
    pub kubernetes: Minor,
    pub service_cidr: Option<Ipv4Net>,
    pub pods: Pods,
    pub api: Api,
    pub control_plane: ControlPlane,
    /// Whether `adopt` imported it from eksctl.
    pub is_adopted: bool,
    /// The services that the spec wants endpoints for; `None` if the VPC already has its endpoints.
    pub endpoints: Option<Vec<String>>,
    /// The managed and the self-managed pools.
    pub pools: Vec<Pool>,
    pub karpenter_pools: Vec<Pool>,
    pub fargate: Vec<FargateProfile>,
    pub auto_mode: Option<AutoMode>,
    /// Whether cluster-autoscaler runs, as an add-on or as the user's own.
    pub is_autoscaled: bool,
    pub identity_provider: Option<IdentityProvider>,
    pub hybrid_nodes: Option<HybridNodes>,
    pub capabilities: Vec<Capability>,
    pub members: Vec<Member>,
    pub addons: Vec<Addon>,
    pub service_accounts: Vec<ServiceAccount>,
}

deref_to!(Cluster, base: Base);

impl Cluster {
    pub fn addon(&self, definition: &Definition) -> Option<&Addon> {
        self.addons.iter().find(|addon| addon.is(definition))
    }

    pub fn addons_by(&self, delivery: Delivery) -> impl Iterator<Item = &Addon> {
        self.addons.iter().filter(move |addon| addon.delivery == delivery)
    }

    /// Adds the default values that depend on the pinned version of each add-on.
    pub fn apply_version_defaults(&mut self, pins: &Pins) {
        for addon in &mut self.addons {
            let version = pins.version(addon);
            (addon.definition.default_values_for_version)(&mut addon.values, version);
        }
    }

    pub(crate) fn runs_on_fargate(&self, Addon { definition, .. }: &Addon) -> bool {
        self.fargate.iter().any(|profile| profile.selects(definition.namespace(), definition.pod_labels))
    }

    /// How many nodes can run the add-on when the cluster is created. Fargate counts as any number.
    pub(crate) fn initial_nodes_for(&self, addon: &Addon) -> u32 {
        if self.runs_on_fargate(addon) {
            return u32::MAX;
        }
        let pools = self.pools.iter().filter(|pool| pool.can_run_addons());
        pools.map(|pool| pool.size.desired).fold(0, u32::saturating_add)
    }

    /// Auto Mode's nodes cannot mount the EBS driver's volumes, and an adopted cluster keeps its own classes.
    pub(crate) fn creates_storage_class(&self) -> bool {
        self.addon(&ebs_csi::ADDON).is_some_and(|addon| !addon.values.contains_key("defaultStorageClass"))
            && self.auto_mode.is_none()
            && !self.is_adopted
    }

    /// An adopted cluster's aws-auth has entries that the spec does not know, so it is left alone.
    pub fn writes_aws_auth(&self) -> bool {
        self.control_plane.authentication.uses_config_map() && !self.is_adopted
    }

    pub fn all_pools(&self) -> impl Iterator<Item = &Pool> {
        self.pools.iter().chain(&self.karpenter_pools)
    }

    /// Whether any node is an instance in the nodes' security group.
    pub fn has_ec2_nodes(&self) -> bool {
        !self.pools.is_empty() || self.addon(&karpenter::ADDON).is_some()
    }

    pub fn uses(&self, identity: Identity) -> bool {
        self.pod_roles().any(|role| role.identity == identity)
    }

    pub fn pod_roles(&self) -> impl Iterator<Item = &PodRole> {
        let of_addons = self.addons.iter().filter_map(|addon| addon.role.as_ref());
        of_addons.chain(self.service_accounts.iter().map(|account| &account.role))
    }

    /// The namespaces that terrakeel has to create.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        let created = self.service_accounts.iter().filter(|account| account.create);
        aws::access::namespaces_to_create(&self.members, created.map(|account| &account.role.namespace))
    }
}
