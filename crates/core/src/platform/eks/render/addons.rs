//! EKS add-ons, in the order CNI, nodes, then the rest.

use super::references::{cluster_attribute, permissions, pool_address, tags};
use super::{fargate, pods, versions};
use crate::addons::{self, Delivery, cloudwatch, pod_identity_agent, vpc_cni};
use crate::cluster::Pins;
use crate::hcl::{Block, Expr, Object, call};
use crate::platform::aws::render::iam;
use crate::platform::eks::{Addon, Cluster};
use crate::requirements::Role;
use crate::spec::{Identity, OnConflict};

pub fn address(addon: &Addon) -> String {
    format!("aws_eks_addon.{}", addon.resource_name)
}

pub(super) fn in_infra(cluster: &Cluster, pins: &Pins, roles: &[Role]) -> Vec<Block> {
    let mut ordered: Vec<&Addon> = cluster.addons_by(Delivery::BeforeNodes).collect();
    ordered.sort_by_key(|addon| addons::ALL.iter().position(|definition| addon.is(definition)));
    if !pins.late_addons_in_kubernetes_root {
        ordered.extend(cluster.addons_by(Delivery::AfterNodes));
    }

    let render = |addon: &Addon| {
        let role = addon.role.as_ref();
        let mut dependencies = role.map(|role| permissions(roles, &role.resource_name)).unwrap_or_default();
        if addon.delivery == Delivery::AfterNodes {
            dependencies.extend(cluster.pools.iter().map(pool_address));
            dependencies.extend(cluster.fargate.iter().map(fargate::address));
        } else if role.is_some_and(|role| role.identity == Identity::PodIdentity) {
            dependencies.extend(cluster.addon(&pod_identity_agent::ADDON).map(address));
        }
        // A pod gets its credentials only if the association exists when it starts.
        if let Some(role) =
            role.filter(|role| addon.has_own_association && role.identity == Identity::PodIdentity)
        {
            dependencies.push(format!("aws_eks_pod_identity_association.{}", role.resource_name));
        }
        if addon.is(&cloudwatch::ADDON) {
            dependencies.push(cloudwatch::LOG_GROUPS.to_owned());
        }
        let mut values = Object::from_iter(&addon.values);
        if addon.is(&vpc_cni::ADDON) {
            values = values.set_some("eniConfig", pods::eni_config(cluster));
            dependencies.extend(pods::associations(cluster));
        }
        with_values(addon, values, pins, cluster_attribute("name"), role.map(iam::pod_role_arn))
            .depends_on(dependencies)
    };
    let mut blocks: Vec<Block> = ordered.into_iter().map(render).collect();
    if let Some(addon) = cluster.addon(&cloudwatch::ADDON) {
        blocks.push(cloudwatch::log_groups(&cluster.name, addon.retention_days));
    }
    blocks
}

/// EKS's name for what an update does with a field that someone else has changed.
pub fn on_conflict(addon: &Addon) -> &'static str {
    match addon.on_conflict {
        OnConflict::Overwrite => "OVERWRITE",
        OnConflict::Preserve => "PRESERVE",
        OnConflict::Fail => "NONE",
    }
}

pub fn block(addon: &Addon, pins: &Pins, cluster_name: Expr, role_arn: Option<Expr>) -> Block {
    with_values(addon, Object::from_iter(&addon.values), pins, cluster_name, role_arn)
}

fn with_values(
    addon: &Addon,
    values: Object,
    pins: &Pins,
    cluster_name: Expr,
    role_arn: Option<Expr>,
) -> Block {
    // The provider does not accept PRESERVE on creation, and its default is to fail.
    let on_create = (addon.on_conflict == OnConflict::Overwrite).then(|| on_conflict(addon));
    let is_configured = pins.configured_addons.contains(&addon.package);
    let configuration = is_configured.then(|| call("jsonencode", values));
    let block = Block::resource("aws_eks_addon", &addon.resource_name)
        .about(format!("{}.", addon.definition.purpose))
        .set("cluster_name", cluster_name)
        .set("addon_name", &addon.package)
        .set_some("addon_version", pins.version(addon).map(|pin| versions::addon(pins, addon, pin)))
        .set_some("resolve_conflicts_on_create", on_create)
        .set("resolve_conflicts_on_update", on_conflict(addon))
        .set_some("tags", tags(&addon.tags))
        .set_some("configuration_values", configuration);
    match addon.role.as_ref().zip(role_arn) {
        Some((role, arn)) if role.identity == Identity::Irsa => block.set("service_account_role_arn", arn),
        Some((role, arn)) if !addon.has_own_association => block.nest(
            Block::new("pod_identity_association")
                .set("service_account", &role.service_account)
                .set("role_arn", arn),
        ),
        _ => block,
    }
}
