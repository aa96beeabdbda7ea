//! The output directory of a kops cluster.

mod cluster_manifest;
mod constants;
mod group_manifest;
mod infra;
mod machines;
mod network;
mod readme;
mod template;

use super::Cluster;
use crate::cluster::Pins;
use crate::hcl::Block;
use crate::render::{Files, HELM, KUBERNETES, Module, Root, in_cluster, objects, rbac};
pub use cluster_manifest::subnet_name;
pub use constants::*;
use template::Values;

pub(crate) fn roots(cluster: &Cluster) -> Vec<Root> {
    let mut roots = vec![Root::Infra, Root::Kops];
    if cluster.state.create || cluster.store.create {
        roots.insert(0, Root::State);
    }
    if cluster.has_objects() || !bindings(cluster).is_empty() {
        roots.push(Root::Kubernetes);
    }
    roots
}

pub(crate) fn render(files: &mut Files, cluster: &Cluster, pins: &Pins, roots: &[Root]) {
    files.insert("README.md".to_owned(), readme::readme(cluster, pins, roots));
    let mut values = Values::default();
    let templates = templates(cluster, pins, &mut values);
    for &root in roots {
        let module = &mut Module { root, files };
        match root {
            Root::State => infra::state(module, cluster),
            Root::Infra => {
                infra::infra(module, cluster, pins);
                let names: Vec<&str> = templates.iter().map(|(name, _)| name.as_str()).collect();
                module.terraform("kops", infra::manifests(cluster, &values, &names));
            }
            Root::Kops => templates.iter().for_each(|(name, text)| module.text(name, text.clone())),
            Root::Kubernetes => kubernetes(module, cluster),
            Root::Ansible => {}
        }
    }
}

/// File names and contents, in the order in which kops must read them.
fn templates(cluster: &Cluster, pins: &Pins, values: &mut Values) -> Vec<(String, String)> {
    let mut files = vec![
        (CLUSTER_FILE.to_owned(), vec![cluster_manifest::manifest(cluster, pins, values)]),
        ("control-plane.yaml".to_owned(), group_manifest::control_planes(cluster, pins, values)),
    ];
    for pool in &cluster.pools {
        let manifest = group_manifest::pool(cluster, pool, pins, values);
        files.push((format!("pool-{}.yaml", pool.name), vec![manifest]));
    }
    files.into_iter().map(|(name, manifests)| (name, values.template(&manifests))).collect()
}

fn bindings(cluster: &Cluster) -> Vec<Block> {
    rbac::bindings(&cluster.members, &cluster.namespaces())
}

fn kubernetes(module: &mut Module, cluster: &Cluster) {
    let about = "An admin's kubeconfig, as from `kops export kubeconfig --admin`";
    // Both providers are always there: removing a provider's last resource still needs the provider.
    in_cluster::providers(module, cluster, &[HELM, KUBERNETES], about);
    module.terraform("namespaces", rbac::namespaces(cluster.namespaces()));
    module.terraform("access", bindings(cluster));
    objects::render(module, cluster, &cluster.releases, &cluster.namespaces(), &[]);
}
