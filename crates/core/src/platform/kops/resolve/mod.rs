//! Resolves the spec of a kops cluster, whose network and roles Terraform manages.

mod access;
mod addons;
mod api_server;
mod cluster;
pub mod events;
mod network;
mod pods;
mod pool;
mod raw;
mod reserved;
mod store;

use crate::catalog::kops::RELEASE;
use crate::catalog::kubeadm::Release;
pub use crate::cluster::control_plane::CONTROL_PLANE;
use crate::cluster::{Check, is_dns_name, kubernetes_version};
use crate::diagnostic::Code;
use crate::platform::PlatformCluster;
use crate::platform::aws::{self, addresses, limits};
use crate::platform::kops::requirements;
use crate::spec::{Located, Spec, Tier};
pub use access::has_iam_sign_in;
pub use addons::Addon;
pub use cluster::Cluster;
pub use network::{Api, Dns, ExistingGroups};
pub use pods::Pods;
pub use pool::{Group, SHARED_ROLE};
pub use store::Store;

/// A tag key of at most 128 characters holds the name after `k8s.io/cluster-autoscaler/`.
const MAX_NAME_LENGTH: usize = 100;

pub(crate) fn resolve(spec: &Located<Spec>, check: &mut Check) -> Cluster {
    let is_name = |name: &str| is_dns_name(name) && name.len() <= MAX_NAME_LENGTH;
    let help =
        format!("use up to {MAX_NAME_LENGTH} lower-case letters, digits, hyphens and dots, as in a DNS name");
    check.verify(spec.name.get(), is_name, "kops does not accept `{}` as a cluster's name", &help);
    let base = aws::resolve(spec, check);
    reserved::refuse_tags(&spec.tags, check);
    let kops = spec.kops.or_default();
    let kubernetes = kubernetes(spec, check);
    let context = &pool::Context { spec, network: &base.network, is_newer: kubernetes.minor > RELEASE };
    let (mut control_plane, control_plane_count) = pool::control_plane(context, check);
    let api = network::api(spec, &base.network, &mut control_plane, check);
    let pools = pool::pools(context, check);
    let has_private_nodes = pools.iter().chain([&control_plane]).any(|group| group.tier == Tier::Private);
    let pods = pods::resolve(spec, &base.network, has_private_nodes, check);
    let max_nodes = pools.iter().fold(control_plane_count, |sum, pool| sum.saturating_add(pool.size.max));
    pods.warn_if_too_small(spec, max_nodes, check);
    let cluster = Cluster {
        kubernetes,
        store: store::resolve(spec, &base, check),
        pods,
        api,
        dns: network::dns(spec, check),
        existing_groups: network::existing_groups(&kops, &base.network, check),
        jump_host: network::jump_host(spec, &base.network, check),
        ssh_key: pool::ssh_key(spec, &base.name, check),
        members: access::resolve(spec, &base.region, check),
        admin_role: kops.admin_role.or(false),
        addons: addons::resolve(spec, context.is_newer, check),
        raw: reserved::cluster_fields(spec, control_plane_count, context.is_newer, check),

        control_plane,
        control_plane_count,
        pools,
        base,
    };
    // Sums of placeholder values would mislead.
    if !check.has_errors() {
        verify_limits(spec, &cluster, check);
    }
    cluster
}

fn verify_limits(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let groups: Vec<_> = cluster.groups().map(|group| (&group.instances, 1)).collect();
    addresses::verify(spec, &cluster.network, &groups, check);
    limits::verify_policies(spec, &requirements::roles(cluster), check);
    limits::verify_rules(spec, &cluster.flows(), check);
    let control_plane = spec.control_plane.or_default().into();
    for pool in spec.pools.items().iter().map(|(_, pool)| &pool.value).chain([&control_plane]) {
        limits::verify_tags(cluster, pool, 6, check);
    }
}

fn kubernetes(spec: &Located<Spec>, check: &mut Check) -> Release {
    let release = kubernetes_version(spec, check);
    if let Some(written) = spec.kubernetes.get()
        && release.minor > RELEASE
    {
        let minor = release.minor;
        let message =
            format!("Kubernetes {minor} needs kops {minor}, and this terrakeel knows kops {RELEASE}");
        let help = format!("use {RELEASE}, or install kops {minor}");
        check.warn(Code::NotInCatalog, &written.span, message, help);
    }
    release
}
