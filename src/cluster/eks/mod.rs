//! A cluster on EKS.

mod access;
mod addons;
mod api;
mod basics;
mod control_plane;
mod image;
mod network;
mod pins;
mod pod_role;
mod pool;
mod system;

use std::collections::BTreeSet;
use std::ops::Deref;

pub use addons::Addon;
pub use api::Api;
pub use control_plane::{ControlPlane, SecretsKey};
use ipnet::Ipv4Net;
pub use pod_role::{PodRole, ServiceAccount};
pub use pool::Pool;

use super::aws::{self, Base, Member};
use super::check::{self, Check};
use super::{HelmRelease, Peer, Ports, Tags, Taint, helm, labels, names, ranges};
use crate::catalog::versions::Minor;
use crate::spec::{Located, Spec};

/// Lists are sorted by name, so that reordering a spec changes nothing.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub base: Base,
    pub kubernetes: Minor,
    pub service_range: Option<Ipv4Net>,
    pub api: Api,
    pub control_plane: ControlPlane,
    pub pools: Vec<Pool>,
    pub members: Vec<Member>,
    pub addons: Vec<Addon>,
    pub service_accounts: Vec<ServiceAccount>,
    pub releases: Vec<HelmRelease>,
}

pub(super) fn resolve(spec: &Located<Spec>, check: &mut Check) -> Cluster {
    let base = aws::resolve(basics::name(spec, check), spec, check);
    let (network, written) = (&base.network, spec.network.or_default());
    network::verify_zones(&written, network, check);
    let pools = pool::resolve_all(spec, network, check);
    let members = access::resolve(spec, &pools, check);
    let addons = addons::resolve(spec, &pools, check);
    let cluster = Cluster {
        kubernetes: basics::version(spec, check),
        service_range: written
            .service_cidr
            .get()
            .and_then(|text| network::service_range(text, &network.vpc, check)),
        api: api::resolve(&spec.api, network, &pools, check),
        control_plane: control_plane::resolve(spec, &members, network, check),
        service_accounts: pod_role::service_accounts(spec, &addons, check),
        releases: helm::releases(spec, check),
        base,
        pools,
        members,
        addons,
    };
    addons::require_agent(spec, &cluster, check);
    cluster
}

impl Deref for Cluster {
    type Target = Base;

    fn deref(&self) -> &Base {
        &self.base
    }
}

impl Cluster {
    pub fn pod_roles(&self) -> impl Iterator<Item = &PodRole> {
        let of_addons = self.addons.iter().filter_map(|addon| addon.role.as_ref());
        of_addons.chain(self.service_accounts.iter().map(|account| &account.role))
    }

    /// The namespaces that terrakeel has to make.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        let made = self.service_accounts.iter().filter(|account| account.create);
        aws::access::namespaces_to_make(&self.members, made.map(|account| &account.role.namespace))
    }
}
