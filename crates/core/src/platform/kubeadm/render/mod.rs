//! The output directory of a kubeadm cluster.

mod hosts;
mod kubernetes;
mod readme;
mod variables;

use super::{Cluster, Machines};
use crate::platform::gce;
use crate::platform::gce::render::{KEY_FILE, Project};
use crate::render::{Files, Module, Root};

/// The playbooks and roles, by their path in the repository's `ansible/`.
const PLAYBOOKS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/ansible.rs"));

pub(crate) fn roots(cluster: &Cluster) -> Vec<Root> {
    let mut roots = Vec::new();
    if cluster.state.create {
        roots.push(Root::State);
    }
    if cluster.gce().is_some() {
        roots.push(Root::Infra);
    }
    roots.push(Root::Ansible);
    let has_own_files = cluster.gce().is_none() && !cluster.terraform_files.is_empty();
    if cluster.has_objects() || !cluster.bindings.is_empty() || has_own_files {
        roots.push(Root::Kubernetes);
    }
    roots
}

pub(crate) fn render(files: &mut Files, cluster: &Cluster, roots: &[Root]) {
    files.insert("README.md".to_owned(), readme::readme(cluster, roots));
    for &root in roots {
        let module = &mut Module { root, files };
        match (root, cluster.gce().map(|gce| Project { cluster, gce })) {
            (Root::State, Some(project)) => gce::render::state(module, project),
            (Root::Infra, Some(project)) => gce::render::infra(module, project),
            (Root::State | Root::Infra, None) | (Root::Kops, _) => {}
            (Root::Ansible, _) => ansible(module, cluster),
            (Root::Kubernetes, _) => kubernetes::render(module, cluster),
        }
    }
}

fn ansible(module: &mut Module, cluster: &Cluster) {
    for (path, text) in PLAYBOOKS {
        module.text(path, (*text).to_owned());
    }
    module.text("group_vars/all.yml", variables::of_cluster(cluster));
    for group in cluster.groups() {
        module.text(&format!("group_vars/{}.yml", group.ansible_name()), variables::of_group(group));
    }
    match &cluster.machines {
        Machines::Hosts(hosts) => {
            module.text(".gitignore", "__pycache__/\n".to_owned());
            module.text("inventory.yml", hosts::inventory(cluster, hosts));
            module.text("ssh_config", hosts::ssh_config(hosts));
        }
        Machines::Gce(_) => {
            let fetched = format!("/inventory.yml\n/ssh_config\n/known_hosts\n/{KEY_FILE}*\n");
            let text = format!("__pycache__/\n\n# These come from infra/ and from Google Cloud.\n{fetched}");
            module.text(".gitignore", text);
        }
    }
}
