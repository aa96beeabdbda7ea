//! The eksctl fields that have no equivalent in a spec.

use super::{Cluster, Field, Group, Record};

const IN_TEMPLATE: &str = "set it on the launch template in the pool's .tf file, where hand edits survive";
const IN_GROUP: &str = "set it on the Auto Scaling group in the pool's .tf file, where hand edits survive";
const IN_CLUSTER: &str = "set it in infra/cluster.tf, where hand edits survive";

/// Space-separated paths, why they are dropped, and what to do instead.
const OF_CLUSTER: [(&str, &str, &str); 5] = [
    ("gitops git", "terrakeel does not bootstrap Flux", "run `flux bootstrap` after `up`"),
    (
        "outpost",
        "the spec's control plane runs in the region, not on an Outpost",
        "keep this cluster with eksctl",
    ),
    ("vpc.extraCIDRs", "the spec does not open the API to these CIDRs", "add them to `api.allow`"),
    (
        "kubeAPIServerConfig kubeControllerManagerConfig kubeSchedulerConfig vpc.controlPlaneEgressMode \
         kubernetesNetworkConfig.serviceIPv6CIDR",
        "a spec has no such control plane setting",
        IN_CLUSTER,
    ),
    (
        "metadata.forceUpdateVersion metadata.rollbackConfig",
        "`up` forces no change of version, and sets no timeout for a rollback",
        IN_CLUSTER,
    ),
];

const OF_GROUP: [(&str, &str, &str); 4] = [
    (
        "launchTemplate",
        "terrakeel creates the pool's launch template, and cannot read yours offline",
        "copy its instance type, AMI, disk and user data to the pool",
    ),
    (
        "capacityReservation.capacityReservationPreference placement.spreadLevel enclaveEnabled cpuCredits \
         capacityReservation.capacityReservationTarget.capacityReservationResourceGroupARN",
        "a pool has no such setting",
        IN_TEMPLATE,
    ),
    (
        "classicLoadBalancerNames",
        "pools join only target groups",
        "set `load_balancers` in the pool's .tf file",
    ),
    ("maxInstanceLifetime", "a pool has no such setting", IN_GROUP),
];

pub fn in_cluster(cluster: &Cluster) {
    apply(&OF_CLUSTER, |paths| cluster.each(paths));
    cluster.get("status").carried("eksctl writes this field, and it has no effect");
}

pub fn in_group(group: Group) {
    apply(&OF_GROUP, |paths| group.field.each(paths));
    let optimized = group.get("ebsOptimized");
    let note = "the instance type decides, and all types since 2016 except t2 are EBS-optimized";
    optimized.changed_if(optimized.is_true(), note);
}

fn apply<'a>(table: &[(&str, &str, &str)], each: impl Fn(&str) -> Vec<Field<'a>>) {
    for (paths, reason, help) in table {
        for field in each(paths).into_iter().filter(|field| !field.is_blank()) {
            if field.value().text() == Some("false") {
                field.carried("it is off");
            } else {
                field.dropped(reason, help);
            }
        }
    }
}

/// Drops a whole node group if a pool cannot replace it.
pub fn can_be_pool(group: Group) -> bool {
    let is_windows =
        group.get("amiFamily").text().is_some_and(|name| name.to_lowercase().starts_with("windows"));
    if !is_windows && group.get("outpostARN").is_blank() {
        return group.field.is_map();
    }
    let reason =
        format!("terrakeel does not support {} nodes", if is_windows { "Windows" } else { "Outposts" });
    group.field.dropped(reason, "add this group in your own .tf file in infra/");
    false
}
