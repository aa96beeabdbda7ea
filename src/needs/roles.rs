//! The IAM roles that an EKS cluster needs, and what each may do.

use super::iam::{Policy, with_own};
use super::{Grant, Role, Trust, load_balancer_controller};
use crate::catalog::addons::Kind;
use crate::cluster::aws::NodeIdentity;
use crate::cluster::eks::{Addon, Cluster, PodRole, Pool, ServiceAccount};
use crate::spec::Reference;

/// The roles that terrakeel makes. A role that the user supplies is not among them.
pub fn roles(cluster: &Cluster) -> Vec<Role<'_>> {
    let control_plane = cluster.control_plane.role.is_none().then(|| Role {
        stem: "cluster",
        trust: Trust::ControlPlane,
        policies: vec![managed(
            cluster,
            "AmazonEKSClusterPolicy",
            "EKS manages interfaces, load balancers and node records",
        )],
        grants: Vec::new(),
    });
    let nodes = cluster.pools.iter().filter_map(|pool| node_role(cluster, pool));
    let addons = cluster.addons.iter().filter_map(|addon| addon_role(cluster, addon));
    let accounts = cluster.service_accounts.iter().filter_map(account_role);
    control_plane.into_iter().chain(nodes).chain(addons).chain(accounts).collect()
}

fn node_role<'a>(cluster: &Cluster, pool: &'a Pool) -> Option<Role<'a>> {
    let NodeIdentity::New { policies, statements } = &pool.identity else { return None };
    let needed = vec![
        managed(
            cluster,
            "AmazonEKSWorkerNodePolicy",
            "The kubelet finds its instance, and pods get their roles",
        ),
        managed(
            cluster,
            "AmazonEC2ContainerRegistryPullOnly",
            "Nodes pull images, those of add-ons too, from ECR",
        ),
    ];
    Some(Role {
        stem: &pool.stem,
        trust: Trust::Nodes(&pool.name),
        policies: with_own(needed, policies),
        grants: statements.iter().map(Grant::from).collect(),
    })
}

fn addon_role<'a>(cluster: &Cluster, addon: &'a Addon) -> Option<Role<'a>> {
    let policy = match addon.kind {
        Kind::VpcCni => {
            Some(("AmazonEKS_CNI_Policy", "The CNI attaches interfaces and assigns pod addresses"))
        }
        Kind::EbsCsi => Some((
            "service-role/AmazonEBSCSIDriverPolicy",
            "The driver makes, attaches and snapshots volumes",
        )),
        Kind::CloudWatch => Some(("CloudWatchAgentServerPolicy", "The agents write logs and metrics")),
        Kind::XRay => {
            Some(("AWSXRayDaemonWriteAccess", "The collector writes traces and reads sampling rules"))
        }
        _ => None,
    };
    let grants = match addon.kind {
        Kind::ClusterAutoscaler => autoscaler(cluster),
        Kind::ExternalDns => external_dns(cluster, addon),
        Kind::LoadBalancerController => load_balancer_controller::grants(cluster),
        _ => Vec::new(),
    };
    let policies = policy.map(|(name, reason)| managed(cluster, name, reason)).into_iter().collect();
    pod_role(addon.role.as_ref()?, policies, grants)
}

fn account_role(account: &ServiceAccount) -> Option<Role<'_>> {
    pod_role(&account.role, Vec::new(), account.statements.iter().map(Grant::from).collect())
}

fn pod_role(role: &PodRole, needed: Vec<Policy>, grants: Vec<Grant>) -> Option<Role<'_>> {
    let policies = with_own(needed, &role.policies);
    role.existing.is_none().then(|| Role { stem: &role.stem, trust: Trust::Pods(role), policies, grants })
}

fn autoscaler(cluster: &Cluster) -> Vec<Grant> {
    let describe = "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations \
                    DescribeScalingActivities DescribeTags";
    let machines = "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions \
                    GetInstanceTypesFromInstanceRequirements";
    let node_groups =
        format!("arn:{}:eks:{}:*:nodegroup/{}/*", cluster.partition(), cluster.region, cluster.name);
    vec![
        Grant::new("Finds the pools, and learns what a new node would hold", "autoscaling", describe)
            .and("ec2", machines),
        Grant::new(
            "Reads the labels and taints of a managed pool that has no nodes",
            "eks",
            "DescribeNodegroup",
        )
        .on([node_groups]),
        Grant::new(
            "Adds and removes nodes, in this cluster only",
            "autoscaling",
            "SetDesiredCapacity TerminateInstanceInAutoScalingGroup",
        )
        .when(&format!("aws:ResourceTag/{}", cluster.ownership_tag()), "owned"),
    ]
}

fn external_dns(cluster: &Cluster, addon: &Addon) -> Vec<Grant> {
    let zones = format!("arn:{}:route53:::hostedzone/", cluster.partition());
    let actions = "ChangeResourceRecordSets ListResourceRecordSets ListTagsForResources";
    let mut records = Grant::new("Reads and writes records", "route53", actions).on([format!("{zones}*")]);
    if !addon.hosted_zones.is_empty() {
        records.resources = addon.hosted_zones.iter().map(|zone| zone.after(&zones)).collect();
    }
    vec![Grant::new("Finds the zone that a name belongs to", "route53", "ListHostedZones"), records]
}

fn managed(cluster: &Cluster, name: &str, reason: &'static str) -> Policy {
    Policy { arn: Reference::Literal(format!("arn:{}:iam::aws:policy/{name}", cluster.partition())), reason }
}
