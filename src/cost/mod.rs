//! What a cluster costs: first what it uses, and then the price of that.

mod aws;
mod bill;
mod change;
mod compare;
mod eks;
mod gce;
mod kops;
mod machines;
mod nearest;
mod usage;

pub use bill::{Bill, Item, Total, distinct};
pub use change::{Before, Change};
pub use compare::{Alternative, compare};
pub use usage::{Line, Usage};

use crate::cluster::Cluster;
use crate::cluster::kubeadm::Machines;

pub fn usage(cluster: &Cluster) -> Usage {
    match cluster {
        Cluster::Eks(cluster) => eks::usage(cluster),
        Cluster::Kops(cluster) => kops::usage(cluster, cluster.control_planes.into()),
        Cluster::Kubeadm(cluster) => match &cluster.machines {
            Machines::Gce(gce) => gce::usage(gce),
            Machines::Hosts(_) => {
                let mut usage = Usage::new("");
                for group in std::iter::once(&cluster.control_plane).chain(&cluster.pools) {
                    usage.add(
                        &usage::part_of(&group.name),
                        "hosts",
                        "host",
                        usage::Count::of(group.nodes.len()),
                    );
                }
                usage.leave_out("the network, any load balancer, and the people who run the hosts");
                usage
            }
        },
    }
}
