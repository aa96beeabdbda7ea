//! Add-ons that come as Helm releases.

use super::access::role_arn;
use crate::addons::{Install, Release, aws_load_balancer_controller, karpenter};
use crate::cluster::Pins;
use crate::hcl::{Block, Object, call, list};
use crate::platform::eks::render::versions;
use crate::platform::eks::{Addon, Cluster, ROLE_ANNOTATION};
use crate::render::helm;
use crate::spec::Identity;

pub fn address(addon: &Addon) -> String {
    format!("helm_release.{}", addon.resource_name)
}

pub fn release(cluster: &Cluster, pins: &Pins, addon: &Addon, dependencies: &[String]) -> Block {
    let mut values = vec![default_values(cluster, pins, addon)];
    if !addon.values.is_empty() {
        values.push(helm::values_object(&addon.values));
    }
    let mut dependencies = dependencies.to_vec();
    if !addon.is(&aws_load_balancer_controller::ADDON) {
        // The controller's webhook sees every new Service, and refuses them until the controller is up.
        dependencies.extend(cluster.addon(&aws_load_balancer_controller::ADDON).map(address));
        // The pods may need one of Karpenter's nodes.
        if !cluster.karpenter_pools.is_empty() && !addon.is(&karpenter::ADDON) {
            dependencies.push("helm_release.karpenter_pools".to_owned());
        }
    }
    of_chart(&addon.resource_name, (&addon.name, &addon.package), addon, pins)
        .about(format!("{}.", addon.definition.purpose))
        .set_some("skip_crds", addon.is(&karpenter::ADDON).then_some(true))
        .set("values", list(values.into_iter().map(|values| call("yamlencode", values))))
        .depends_on(dependencies)
}

/// A release of a chart that has the add-on's repository and version.
pub fn of_chart(resource_name: &str, (name, chart): (&str, &str), addon: &Addon, pins: &Pins) -> Block {
    let namespace = addon.definition.namespace();
    let upstream = addon.definition.chart.as_ref().map(|chart| chart.repository);
    Block::resource("helm_release", resource_name)
        .set("name", name)
        .set("namespace", namespace)
        .set_some("create_namespace", (namespace != "kube-system").then_some(true))
        .set_some("repository", addon.repository.as_deref().or(upstream))
        .set("chart", chart)
        .set_some("version", pins.version(addon))
        .set("atomic", true)
}

fn default_values(cluster: &Cluster, pins: &Pins, addon: &Addon) -> Object {
    let Some(chart) = &addon.definition.chart else { return Object::new() };
    let mut values = (chart.values)(&Release {
        cluster,
        service_account: service_account(addon).into(),
        pools: matching_pools(cluster, addon),
        autoscaler_image_tag: pins.autoscaler_image.as_ref().map(|tag| versions::addon(pins, addon, tag)),
        scope: &addon.scope,
        is_on_fargate: cluster.runs_on_fargate(addon),
        initial_nodes: cluster.initial_nodes_for(addon),
    });
    for (key, value) in &addon.chart_defaults {
        values = values.set(key, value);
    }
    // Pod Identity, the default, is the one with no annotation.
    match &addon.role {
        Some(role) if role.identity == Identity::Irsa => values
            .note("Changing the role restarts the pods, which get their credentials only when they start.")
            .set("podAnnotations", Object::new().set("terrakeel/irsa-role", role_arn(role))),
        _ => values,
    }
}

fn service_account(addon: &Addon) -> Object {
    let Some(role) = &addon.role else { return Object::new() };
    let account = Object::new().set("name", &role.service_account);
    match role.identity {
        Identity::PodIdentity => account,
        Identity::Irsa => account.set("annotations", Object::new().set(ROLE_ANNOTATION, role_arn(role))),
    }
}

fn matching_pools<'a>(cluster: &'a Cluster, addon: &Addon) -> Vec<&'a str> {
    let Install::OnPools(matches) = addon.definition.install else { return Vec::new() };
    cluster.all_pools().filter(|pool| matches(pool.traits())).map(|pool| pool.name.as_str()).collect()
}
