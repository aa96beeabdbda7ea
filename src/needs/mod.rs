//! What each component needs from the network and from IAM, and why.
//!
//! Policies, and the rules of the machines' firewalls, are rendered from these tables and the spec's own.

pub mod deployer;
mod eks;
pub mod essentials;
mod flow;
pub mod gce;
mod iam;
pub mod kops;
pub mod kubeadm;

pub use eks::endpoints::{GATEWAYS, endpoints};
pub use eks::flows::{flows, flows_with, to_endpoints};
pub use eks::roles::{AUTO_MODE_NODES, FARGATE, HYBRID_NODES, KARPENTER_NODES, roles};
pub use iam::{Grant, Role, Trust};

use crate::cluster::{Cluster, Flow};

/// Every flow of a cluster on any platform, the user's own last.
pub fn network(cluster: &Cluster) -> Vec<Flow> {
    match cluster {
        Cluster::Eks(cluster) => {
            let endpoints = (!endpoints(cluster).is_empty()).then(to_endpoints);
            [flows(cluster), Vec::from_iter(endpoints), cluster.firewall.clone()].concat()
        }
        Cluster::Kops(cluster) => [kops::flows(cluster), cluster.firewall.clone()].concat(),
        Cluster::Kubeadm(cluster) => {
            [kubeadm::flows(cluster), cluster.gce().map(|gce| gce.firewall.clone()).unwrap_or_default()]
                .concat()
        }
    }
}
