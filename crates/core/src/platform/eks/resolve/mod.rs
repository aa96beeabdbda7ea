//! A cluster on EKS.

mod access;
mod addon;
mod addons;
mod api;
mod capabilities;
mod capacity;
mod cluster;
mod compute;
mod control_plane;
mod fargate;
mod group;
mod karpenter;
mod launch;
mod launch_template;
mod network;
mod pins;
mod pod_role;
mod pod_settings;
mod pods;
mod pool;
mod service_account;
mod system;
mod verify;

use crate::cluster::{Check, consists_of};
use crate::platform::aws::{self, Mapper};
use crate::spec::{Located, Spec};
pub use access::IdentityProvider;
pub use addon::Addon;
pub use api::Api;
pub use capabilities::{ArgoCd, Capability};
pub use cluster::Cluster;
pub use compute::{AutoMode, HybridNodes};
pub use control_plane::{ControlPlane, SecretsKey};
pub use fargate::FargateProfile;
pub use group::{Amount, GroupSettings, Repair};
pub use karpenter::Karpenter;
pub use launch::{Adapters, Launch, PlacementGroup};
pub use pins::Sticky;
pub use pods::{POD_SUBNETS, Pods};
pub use pool::Pool;
pub use service_account::{ROLE_ANNOTATION, ServiceAccount};

pub(crate) fn resolve(spec: &Located<Spec>, check: &mut Check) -> Cluster {
    let is_name = |name: &str| consists_of(name, "-_", 100) && name.starts_with(char::is_alphanumeric);
    let help = "use up to 100 letters, digits, hyphens and underscores, starting with a letter or digit";
    check.verify(spec.name.get(), is_name, "EKS does not accept `{}` as a cluster's name", help);
    let base = aws::resolve(spec, check);
    let (network, written, eks) = (&base.network, spec.network.or_default(), spec.eks.or_default());
    network::verify_zones(&written, network, check);
    let compute = compute::resolve(spec, network, check);
    let uses_entries = control_plane::authentication(&eks).uses_entries();
    let mapper = if uses_entries { Mapper::Entries } else { Mapper::Authenticator };
    let members = aws::access::resolve(&spec.access, mapper, check);
    let addons = addons::resolve(spec, &compute, check);

    let service_cidr = network::service_cidr(&written.service_cidr, network.cidr(), check);
    let mut cluster = Cluster {
        is_adopted: control_plane::is_adopted(spec),
        kubernetes: control_plane::version(spec, check),
        service_cidr,
        pods: pods::resolve(&written, network, service_cidr, check),
        hybrid_nodes: compute::hybrid_nodes(&eks, network, service_cidr, check),
        api: api::resolve(&spec.api, network, &compute, check),
        endpoints: network::endpoints(&written, network, check),
        is_autoscaled: pool::is_autoscaled(spec),
        identity_provider: access::identity_provider(&eks, check),
        capabilities: capabilities::resolve(&eks, check),
        control_plane: control_plane::resolve(spec, &members, network, check),
        service_accounts: service_account::resolve(spec, &addons, &compute, check),

        base,
        pools: compute.pools,
        karpenter_pools: compute.karpenter_pools,
        fargate: compute.fargate,
        auto_mode: compute.auto_mode,
        members,
        addons,
    };
    verify::verify(spec, &cluster, check);
    pod_settings::configure(spec, &mut cluster, check);
    // Sums of placeholder values would mislead.
    if !check.has_errors() {
        capacity::verify(spec, &cluster, check);
        verify::verify_limits(spec, &cluster, check);
    }
    cluster
}
