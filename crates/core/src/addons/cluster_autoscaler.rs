//! The Kubernetes Cluster Autoscaler.

use super::{Chart, Definition, PermissionSet, Release};
use crate::catalog::versions::Minor;
use crate::hcl::Object;
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::spec::{Permission, Reference};

pub const ADDON: Definition = Definition {
    name: "cluster-autoscaler",
    package: "cluster-autoscaler",
    purpose: "Scales each pool between its minimum and maximum size to fit the pods",
    chart: Some(Chart { repository: "https://kubernetes.github.io/autoscaler", version: "9.59.0", values }),
    service_account: Some("kube-system/cluster-autoscaler"),
    permissions: Some(PermissionSet {
        name: Some(Permission::ClusterAutoscaler),
        grants,
        endpoints: Some(("autoscaling eks", "cluster-autoscaler scales the pools")),
        ..PermissionSet::new("cluster-autoscaler", "pools keep their size, and pods stay Pending")
    }),
    toleration_paths: &["tolerations"],
    kops_block: Some("clusterAutoscaler"),
    replicas: 1,
    ..Definition::HELM
};

/// The autoscaler simulates the scheduler, so its minor version must be the cluster's.
pub fn image_tag(kubernetes: Minor) -> String {
    let patch = match kubernetes.0 {
        32 => 7,
        33 => 6,
        34 => 5,
        35 => 2,
        36 => 1,
        _ => 0,
    };
    format!("v{kubernetes}.{patch}")
}

fn values(release: &Release) -> Object {
    Object::new()
        .set("autoDiscovery", Object::new().set("clusterName", &release.cluster.name))
        .set("awsRegion", &release.cluster.region)
        .set("rbac", Object::new().set("serviceAccount", release.service_account.clone()))
        .note("The image's minor version must match the cluster's.")
        .set("image", release.autoscaler_image_tag.iter().map(|tag| ("tag", tag.clone())).collect::<Object>())
}

fn grants(cluster: &Base, _: &[Reference]) -> Vec<Grant> {
    let describe = "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations \
                    DescribeScalingActivities DescribeTags";
    let machines = "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions \
                    GetInstanceTypesFromInstanceRequirements";
    let node_groups =
        format!("arn:{}:eks:{}:*:nodegroup/{}/*", cluster.partition(), cluster.region, cluster.name);
    vec![
        Grant::new("Finds the pools, and the capacity of a new node", "autoscaling", describe)
            .and("ec2", machines),
        Grant::new("Reads the labels and taints of an empty managed pool", "eks", "DescribeNodegroup")
            .on([node_groups]),
        Grant::new(
            "Adds and removes nodes, in this cluster only",
            "autoscaling",
            "SetDesiredCapacity TerminateInstanceInAutoScalingGroup",
        )
        .when(&format!("aws:ResourceTag/{}", cluster.ownership_tag()), "owned"),
    ]
}
