//! The output directory of an EKS cluster.

pub mod access;
mod addons;
pub mod adopted;
mod capabilities;
mod control_plane;
mod fargate;
mod firewall;
mod infra;
mod karpenter;
pub mod kubernetes;
mod launch;
mod launch_template;
mod managed_pool;
mod module;
mod network;
mod outputs;
mod pods;
mod readme;
mod references;
mod self_managed_pool;
mod user_data;
pub mod versions;

use super::Cluster;
use crate::cluster::Pins;
use crate::platform::aws::render::state;
use crate::render::{Files, Module, Root};
pub use addons::on_conflict;
pub use control_plane::{LogGroup, log_groups};
pub use managed_pool::{NAME_SUFFIX, name_prefix};
pub use outputs::FOR_OTHER_ROOTS;
pub use references::CLUSTER;
pub use self_managed_pool::group_name;

pub(crate) fn roots(cluster: &Cluster, pins: &Pins) -> Vec<Root> {
    let mut roots = if cluster.state.create { vec![Root::State, Root::Infra] } else { vec![Root::Infra] };
    if kubernetes::is_needed(cluster, pins) {
        roots.push(Root::Kubernetes);
    }
    roots
}

pub(crate) fn render(files: &mut Files, cluster: &Cluster, pins: &Pins, roots: &[Root]) {
    files.insert("README.md".to_owned(), readme::readme(cluster, roots));
    for &root in roots {
        let module = &mut Module { root, files };
        match root {
            Root::State => state::render(module, cluster),
            Root::Infra => infra::render(module, cluster, pins),
            Root::Kubernetes => kubernetes::render(module, cluster, pins),
            Root::Ansible | Root::Kops => {}
        }
    }
    adopted::keep(files, pins);
    if cluster.is_module {
        module::convert(files, cluster, roots);
    }
}
