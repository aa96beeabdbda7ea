//! The `kubernetes/` root module: access, add-ons and the user's own releases.

use serde_json::json;

use crate::cluster::HelmRelease;
use crate::hcl::{Block, call, list};
use crate::platform::kubeadm::{Addon, CILIUM, Cluster, METALLB};
use crate::render::helm::{self, address};
use crate::render::{HELM, KUBERNETES, Module, in_cluster, objects, rbac};

pub fn render(module: &mut Module, cluster: &Cluster) {
    let about = "An admin's kubeconfig, such as the one that the playbooks fetch";
    // Both providers are always there: removing a provider's last resource still needs the provider.
    in_cluster::providers(module, cluster, &[HELM, KUBERNETES], about);
    let created = cluster.namespaces();
    module.terraform("namespaces", rbac::namespaces(cluster.namespaces()));
    let bindings = cluster.bindings.iter().map(|((level, scope), subjects)| {
        let subjects = subjects.iter().map(|subject| (subject.kind, subject.name.clone()));
        rbac::binding(*level, scope.as_deref(), subjects, &created)
    });
    module.terraform("access", bindings);

    let (addons, own): (Vec<_>, Vec<_>) =
        cluster.releases.iter().partition(|it| cluster.addon(&it.name).is_some());
    // No pod starts before the pod network.
    let pod_network: Vec<String> =
        addons.iter().filter(|it| it.name == CILIUM).map(|it| address(it)).collect();
    let mut installed = Vec::new();
    for release in addons {
        let earlier = if release.name == CILIUM { &[] } else { pod_network.as_slice() };
        let mut blocks = vec![helm::release(release, &created, earlier)];
        installed.push(address(release));
        if let Some(addon) = cluster.addon(METALLB).filter(|_| release.name == METALLB) {
            blocks.push(address_pool(module, addon, release));
            installed.push(format!("helm_release.{POOL}"));
        }
        module.terraform(&format!("addon-{}", release.name), blocks);
    }
    objects::render(module, cluster, own, &created, &installed);
}

const POOL: &str = "addon_metallb_addresses";

fn address_pool(module: &mut Module, addon: &Addon, metallb: &HelmRelease) -> Block {
    let object = |kind: &str, spec| json!({ "apiVersion": "metallb.io/v1beta1", "kind": kind, "metadata": { "name": "default" }, "spec": spec });
    let objects = json!({ "objects": {
        "pool": object("IPAddressPool", json!({ "addresses": addon.addresses })),
        "advertisement": object("L2Advertisement", json!({ "ipAddressPools": ["default"] })),
    }});
    Block::resource("helm_release", POOL)
        .about(
            "These are in a chart, since Terraform cannot plan an object whose CRD the same apply creates.",
        )
        .set("name", Addon::POOL_RELEASE)
        .set("namespace", &metallb.namespace)
        .set("chart", helm::chart_of_objects(module, Addon::POOL_RELEASE))
        .set("atomic", true)
        .set("values", list([call("yamlencode", &objects)]))
        .depends_on([address(metallb)])
}
