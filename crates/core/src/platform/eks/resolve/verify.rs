//! The checks that need the whole cluster.

use super::{Addon, Cluster, Pool, access};
use crate::addons::{self, Delivery, karpenter, kube_proxy, pod_identity_agent, vpc_cni};
use crate::catalog::versions::{self, Minor};
use crate::cluster::Check;
use crate::diagnostic::Code;
use crate::platform::PlatformCluster;
use crate::platform::aws::limits;
use crate::platform::eks::requirements;
use crate::spec::{Form, Identity, Permission, Spec, Tier};

pub fn verify(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    require_agent(spec, cluster, check);
    verify_node_role_is_reached(spec, cluster, check);
    verify_releases(spec, cluster, check);
    access::verify_mapped_once(spec, check);
    verify_adopted_access(spec, cluster, check);
    verify_karpenter(spec, cluster, check);
    verify_kube_proxy(spec, cluster, check);
    verify_permissions_are_reached(spec, check);
    verify_isolation(spec, cluster, check);
}

pub fn verify_limits(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    limits::verify_policies(spec, &requirements::roles(cluster), check);
    limits::verify_rules(spec, &cluster.flows(), check);
    for (_, pool) in spec.pools.items() {
        let is_managed = pool.managed.or(true);
        limits::verify_tags(cluster, pool, if is_managed { 6 } else { 2 }, check);
    }
}

/// EKS offers kube-proxy in the cluster's minor version, and in the three before it.
fn verify_kube_proxy(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let named = spec.addons.items().iter().find(|(name, _)| name.value == kube_proxy::ADDON.name);
    if let Some(Form::Long(addon)) = named.map(|(_, addon)| &addon.value)
        && let Some(version) = addon.version.get()
        && let Some(minor) = Minor::within(version)
        && !(minor.0..=minor.0.saturating_add(3)).contains(&cluster.kubernetes.0)
    {
        let message = format!("kube-proxy {minor} cannot serve Kubernetes {}", cluster.kubernetes);
        let help = format!("name a release of {}, or remove `version`", cluster.kubernetes);
        check.error(Code::VersionUnsupported, &version.span, message, help);
    }
}

/// These permissions are for controllers, whose pods do not use the host's network.
fn verify_permissions_are_reached(spec: &Spec, check: &mut Check) {
    use Permission::{CloudWatch, Ssm, VpcCni};
    for (_, pool) in spec.pools.items() {
        let for_pods = pool.permissions.items().iter().find(|it| ![CloudWatch, Ssm, VpcCni].contains(it));
        if let Some(permission) = for_pods
            && pool.metadata_hop_limit.or(1) == 1
            && !pool.launch_template.is_written()
        {
            let message =
                format!("pods in this pool cannot reach the nodes' role, and so cannot use `{permission}`");
            let help =
                "give the permission to their entry in `serviceAccounts`, or set `metadataHopLimit: 2` here";
            check.warn(Code::ConflictingFields, &permission.span, message, help);
        }
    }
}

fn require_agent(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let is_agent =
        |name: &str| addons::find(name).is_some_and(|known| known.name == pod_identity_agent::ADDON.name);
    if let Some(role) = cluster.pod_roles().find(|role| role.identity == Identity::PodIdentity)
        && let Some((name, _)) = spec.addons.items().iter().find(|(name, _)| is_agent(name))
        && cluster.addon(&pod_identity_agent::ADDON).is_none()
        && cluster.has_ec2_nodes()
    {
        let message =
            format!("`{}/{}` gets its role through this agent", role.namespace, role.service_account);
        let help = "remove this line, or set `eks.identity: irsa`";
        check.error(Code::ConflictingFields, &name.span, message, help);
    }
}

fn verify_node_role_is_reached(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    // The CNI uses the host network, so it reaches instance metadata in any case.
    let uses_node_role = |addon: &&Addon| addon.uses_node_role && !addon.is(&vpc_cni::ADDON);
    let Some(addon) = cluster.addons.iter().find(uses_node_role) else { return };
    let blocks_metadata = |pool: &Pool| pool.template.is_none() && pool.metadata_hop_limit == 1;
    for (name, _) in spec.pools.items() {
        if cluster.all_pools().any(|pool| pool.name == name.value && blocks_metadata(pool)) {
            let message =
                format!("{} uses the nodes' role, which pods in this pool cannot reach", addon.name);
            let help =
                "give the add-on a role by removing its `useNodeRole`, or set `metadataHopLimit: 2` here";
            check.warn(Code::ConflictingFields, &name.span, message, help);
        }
    }
}

/// Helm identifies a release by its name and namespace.
fn verify_releases(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let charts: Vec<&Addon> = cluster.addons_by(Delivery::Helm).collect();
    let written = spec.helm.or_default();
    if let Some(key) = written.repository.key()
        && charts.is_empty()
        && !written.releases.is_written()
    {
        let message = "`repository` has no effect while no release or add-on comes from a chart";
        check.warn(Code::IneffectiveField, &key.span, message, "remove it");
    }
    for (name, release) in written.releases.items() {
        let is_owner = |addon: &&&Addon| {
            addon.name == name.value
                || (addon.is(&karpenter::ADDON)
                    && [karpenter::CRD_RELEASE, karpenter::POOLS_RELEASE].contains(&name.as_str()))
        };
        let namespace = release.namespace.or(name.value.clone());
        if let Some(addon) =
            charts.iter().find(is_owner).filter(|addon| addon.definition.namespace() == namespace)
        {
            let message = format!("the add-on {} has a release of this name in {namespace}", addon.name);
            let help = "remove this, and give the add-on its `values`";
            check.error(Code::Duplicate, &name.span, message, help);
        }
    }
}

fn verify_adopted_access(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    if cluster.is_adopted && !cluster.control_plane.authentication.uses_entries() {
        let alternative = "set `eks.authentication: both`, which adds access entries to it";
        check.ineffective(&spec.access, "while an adopted cluster has only its own aws-auth", alternative);
    }
}

fn verify_karpenter(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let Some(addon) = cluster.addon(&karpenter::ADDON) else { return };
    let named = spec.addons.items().iter().find(|(name, _)| name.value == addon.name);
    let at = named.map_or(spec.pools.span_or(&check.top), |(name, _)| &name.span).clone();
    if cluster.auto_mode.is_some() {
        let message = "Auto Mode runs its own Karpenter, whose CRDs the chart would redefine";
        check.error(Code::ConflictingFields, &at, message, "use one or the other");
    } else if cluster.initial_nodes_for(addon) == 0 {
        let help =
            "add a small pool with no taint but `CriticalAddonsOnly`, or a Fargate profile for kube-system";
        check.error(Code::InvalidSize, &at, "Karpenter cannot run on nodes that it creates itself", help);
    }
    let oldest = karpenter::oldest_minor_version(cluster.kubernetes);
    let is_too_old =
        |version: &str| versions::parse_semver(version).is_none_or(|it| (it.major, it.minor) < (1, oldest));
    let default = addon.definition.chart.as_ref().map(|chart| chart.version);
    if let Some(version) = addon.version.as_deref().or(default).filter(|version| is_too_old(version)) {
        let message = format!("Karpenter {version} does not work with Kubernetes {}", cluster.kubernetes);
        let help = format!("set `addons.karpenter.version` to 1.{oldest}.0 or later");
        if addon.version.is_some() {
            check.error(Code::VersionUnsupported, &at, message, help);
        } else {
            // The lock may pin a newer one than the default.
            check.warn(Code::VersionUnsupported, &at, message, help);
        }
    }
}

fn verify_isolation(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let network = spec.network.or_default();
    let Some(isolated) = network.isolated.get().filter(|isolated| isolated.value) else { return };
    if cluster.all_pools().any(|pool| pool.tier == Tier::Public) && !cluster.network.is_new() {
        let help = "put every pool in private subnets";
        let message = "a pool in public subnets is not isolated";
        check.error(Code::ConflictingFields, &isolated.span, message, help);
    }
    // EKS's own add-ons come from ECR.
    for addon in cluster.addons_by(Delivery::Helm).filter(|addon| addon.values.is_empty()) {
        let message = format!("nodes cannot pull the images of {} from the internet", addon.name);
        let help = format!("copy them to ECR, and name the copies in `addons.{}.values`", addon.name);
        check.warn(Code::NoWayOut, &isolated.span, message, help);
    }
}
