//! What a cluster on EKS is billed for.

use super::{Cluster, Pool, SecretsKey, requirements, tunnel};
use crate::catalog::versions::{self, Minor};
use crate::cost::machines::{Disk, Machines};
use crate::cost::usage::{CONTROL_PLANE, Count, UNCOUNTED, Usage};
use crate::platform::aws;
use crate::platform::aws::cost::Network;
use crate::spec::{Capacity, Os, Support};

pub fn usage(cluster: &Cluster) -> Usage {
    let mut usage = Usage::new(&cluster.region);
    let control_plane = &cluster.control_plane;
    add_fees(cluster.kubernetes, control_plane.support, &mut usage);
    if control_plane.capacity != Capacity::Standard {
        let tier = control_plane.capacity;
        usage.add(CONTROL_PLANE, &format!("tier {tier}"), &format!("eks-{tier}"), Count::ONE);
    }
    for capability in &cluster.capabilities {
        let kind = capability.kind;
        usage.add(CONTROL_PLANE, &format!("capability {kind}"), &format!("eks-{kind}"), Count::ONE);
        usage.left_out.insert("the fee for each object that a capability manages");
    }
    if matches!(control_plane.secrets_key, Some(SecretsKey::New)) {
        usage.add(CONTROL_PLANE, "KMS key for secrets", "kms-key", Count::ONE);
    }
    for machines in pools(cluster).into_iter().chain(tunnel::machine(cluster)) {
        machines.add_to(&mut usage);
    }
    for (part, what) in on_request(cluster) {
        usage.add(&part, what, UNCOUNTED, Count::ONE);
    }
    if cluster.all_pools().any(|pool| pool.launch.reservation.is_some()) {
        usage.left_out.insert("reserved capacity that no node uses, and the price of Capacity Blocks, whose nodes count as On-Demand");
    }
    network(cluster).add_to(&mut usage);
    usage
}

pub fn add_fees(kubernetes: Minor, support: Support, usage: &mut Usage) {
    usage.add(CONTROL_PLANE, "EKS", "eks", Count::ONE);
    let end = versions::end_of_standard_support(kubernetes);
    if support == Support::Standard {
        let day = end.map(|day| format!(", on {day}")).unwrap_or_default();
        usage.notes.insert(format!(
            "There is no surcharge: EKS upgrades {kubernetes} when its standard support ends{day}."
        ));
    } else if kubernetes > versions::NEWEST {
        usage.notes.insert(format!(
            "The day on which the surcharge for extended support of {kubernetes} starts is not known."
        ));
    } else if let Some(line) =
        usage.add(CONTROL_PLANE, &format!("extended support of {kubernetes}"), "eks-extended", Count::ONE)
    {
        line.from = end.map(str::to_owned);
    }
}

pub fn pools(cluster: &Cluster) -> Vec<Machines> {
    let machines = |pool: &Pool| {
        let mut machines = aws::cost::machines(format!("Pool {}", pool.name), pool);
        if pool.os == Os::Bottlerocket {
            // The size of the AMI, which is larger with an accelerator's drivers.
            let gib = if pool.hardware.accelerator.is_some() { 4 } else { 2 };
            machines.disks.push(Disk::new("system disks", "gp3", gib));
        }
        for (_, volume) in &pool.launch.volumes {
            machines.disks.push(Disk {
                iops: volume.iops.unwrap_or_default().into(),
                throughput: volume.throughput.unwrap_or_default().into(),
                ..Disk::new("additional volumes", &volume.kind.to_string(), volume.gib.into())
            });
        }
        machines
    };
    cluster.pools.iter().map(machines).collect()
}

/// The compute that scales with the pods, and so cannot be counted.
pub fn on_request(cluster: &Cluster) -> Vec<(String, &'static str)> {
    let karpenter =
        cluster.karpenter_pools.iter().map(|pool| (format!("Pool {}", pool.name), "Karpenter's nodes"));
    let fargate = cluster.fargate.iter().map(|profile| (format!("Fargate {}", profile.name), "pods"));
    let auto_mode = cluster.auto_mode.iter().map(|_| ("Auto Mode".to_owned(), "nodes, and a fee for each"));
    karpenter.chain(fargate).chain(auto_mode).collect()
}

pub fn network(cluster: &Cluster) -> Network {
    let zones = aws::cost::zones(&cluster.network, cluster.network.usual_tier());
    let (_, interfaces) = requirements::gateways_and_interfaces(cluster);
    Network { endpoint_interfaces: interfaces.len() * zones, ..Network::of(cluster) }
}
