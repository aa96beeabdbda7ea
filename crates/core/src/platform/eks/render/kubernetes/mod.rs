//! The `kubernetes/` root module: the resources inside the cluster.
//!
//! It is separate because a provider cannot be configured from a cluster that the same plan creates.

mod access;
mod karpenter;
mod providers;
mod releases;

use super::{addons, versions};
use crate::addons::karpenter::ADDON as KARPENTER;
use crate::addons::{Delivery, ebs_csi};
use crate::cluster::Pins;
use crate::platform::eks::{Addon, Cluster, ServiceAccount};
use crate::render::{Module, objects, rbac};
pub use access::AWS_AUTH;
pub use providers::{TOKEN_COMMAND, aws_cli_token_arguments};

pub(super) fn is_needed(cluster: &Cluster, pins: &Pins) -> bool {
    cluster.writes_aws_auth()
        || !cluster.namespaces().is_empty()
        || cluster.has_objects()
        || cluster.creates_storage_class()
        || cluster.service_accounts.iter().any(|account| account.create)
        || cluster.addons_by(Delivery::Helm).next().is_some()
        || late_addons(cluster, pins).next().is_some()
}

pub(super) fn render(module: &mut Module, cluster: &Cluster, pins: &Pins) {
    module.terraform("providers", providers::blocks(cluster, pins));
    let version = (!pins.intermediate_versions.is_empty()).then(|| versions::control_plane_variable(cluster));
    module.terraform("variables", [providers::variable(cluster)].into_iter().chain(version));
    module.terraform("namespaces", rbac::namespaces(cluster.namespaces()));
    module.terraform("access", access::blocks(cluster));
    module.terraform("service-accounts", access::service_accounts(cluster));

    let nodes_can_join = || cluster.writes_aws_auth().then(|| AWS_AUTH.to_owned());
    let late = late_addons(cluster, pins).map(|addon| {
        addons::block(addon, pins, cluster.name.as_str().into(), addon.role.as_ref().map(access::role_arn))
            .depends_on(nodes_can_join())
    });
    module.terraform("addons", late);
    let mut dependencies: Vec<String> =
        nodes_can_join().into_iter().chain(late_addons(cluster, pins).map(addons::address)).collect();
    for addon in cluster.addons_by(Delivery::Helm) {
        if addon.is(&KARPENTER) {
            karpenter::render(module, cluster, pins, addon, &dependencies);
        } else {
            module.terraform(&addon.name, [releases::release(cluster, pins, addon, &dependencies)]);
        }
    }
    dependencies.extend(cluster.addons_by(Delivery::Helm).map(releases::address));
    if !cluster.karpenter_pools.is_empty() {
        dependencies.push("helm_release.karpenter_pools".to_owned());
    }
    if cluster.creates_storage_class() {
        module.terraform("storage", ebs_csi::storage_class());
        dependencies.push(ebs_csi::STORAGE_CLASS.to_owned());
    }
    for ServiceAccount { role, create, .. } in &cluster.service_accounts {
        let has_release = cluster.releases.iter().any(|release| release.namespace == role.namespace);
        let has_manifest = cluster.manifests.iter().any(|it| it.namespace.as_ref() == Some(&role.namespace));
        if *create && (has_release || has_manifest) {
            dependencies.push(format!("kubernetes_service_account_v1.{}", role.resource_name));
        }
    }
    objects::render(module, cluster, &cluster.releases, &cluster.namespaces(), &dependencies);
}

fn late_addons<'a>(cluster: &'a Cluster, pins: &Pins) -> impl Iterator<Item = &'a Addon> {
    let are_here = pins.late_addons_in_kubernetes_root;
    cluster.addons_by(Delivery::AfterNodes).filter(move |_| are_here)
}
