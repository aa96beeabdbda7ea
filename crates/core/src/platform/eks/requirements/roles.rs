//! The IAM roles that an EKS cluster needs, and the permission sets that a spec or an add-on gives them.

use std::collections::BTreeSet;

use crate::addons::{self, Definition, PermissionSet, cert_manager, karpenter, vpc_cni};
use crate::platform::aws::{Base, CLUSTER_TAG, NodeIdentity};
use crate::platform::eks::{Addon, Capability, Cluster, Pool, tunnel};
use crate::requirements::{Grant, PodRole, Policy, Purpose, Role, Trust, essentials, with_purpose};
use crate::spec::{Permission, Reference};

/// The names in Terraform of the roles that several pools or profiles share.
pub const AUTO_MODE_NODES: &str = "auto_mode_nodes";
pub const FARGATE: &str = "fargate";
pub const HYBRID_NODES: &str = "hybrid_nodes";

const WORKER: &str = essentials::KUBELET.policy;
const MINIMAL_WORKER: &str = "AmazonEKSWorkerNodeMinimalPolicy";
const AUTO_MODE_POLICIES: [(&str, &str); 4] = [
    ("AmazonEKSComputePolicy", "Auto Mode creates nodes"),
    ("AmazonEKSNetworkingPolicy", "Auto Mode gives pods their interfaces"),
    ("AmazonEKSBlockStoragePolicy", "Auto Mode creates volumes"),
    ("AmazonEKSLoadBalancingPolicy", "Auto Mode creates load balancers"),
];

/// The roles that terrakeel creates. A role that the user supplies is not among them.
pub fn roles(cluster: &Cluster) -> Vec<Role<'_>> {
    let nodes = cluster.pools.iter().filter_map(|pool| node_role(cluster, pool));
    let shared = [auto_mode_nodes, fargate, hybrid_nodes, karpenter_nodes].map(|role| role(cluster));
    let addons =
        cluster.addons.iter().filter_map(|addon| pod_role(cluster, addon.role.as_ref()?, Some(addon)));
    let accounts =
        cluster.service_accounts.iter().filter_map(|account| pod_role(cluster, &account.role, None));
    let capabilities = cluster.capabilities.iter().filter_map(capability);
    let of_machines = control_plane(cluster).into_iter().chain(nodes).chain(shared.into_iter().flatten());
    of_machines.chain(addons).chain(accounts).chain(capabilities).chain(tunnel::role(cluster)).collect()
}

impl Role<'_> {
    fn and_sets(mut self, cluster: &Cluster, sets: &[&PermissionSet], scope: &[Reference]) -> Self {
        for set in sets {
            if let Some((path, reason)) = set.managed_policy {
                self.policies.push(managed(cluster, path, reason, set.purpose));
            }
            self.grants.extend(with_purpose(set.purpose, (set.grants)(cluster, scope)));
        }
        self
    }
}

fn control_plane(cluster: &Cluster) -> Option<Role<'_>> {
    if cluster.control_plane.role.is_some() {
        return None;
    }
    let reason = "EKS manages interfaces, load balancers and node records";
    let policy = managed(cluster, "AmazonEKSClusterPolicy", reason, essentials::CONTROL_PLANE.purpose);
    let mut role = Role::with_policies("cluster", Trust::ControlPlane, vec![policy]);
    if cluster.auto_mode.is_some() {
        let purpose = Purpose::new("Auto Mode", "it creates no nodes, volumes or load balancers");
        role.trust = Trust::AutoMode;
        role.policies
            .extend(AUTO_MODE_POLICIES.map(|(name, reason)| managed(cluster, name, reason, purpose)));
    }
    Some(role.and_written(&cluster.control_plane.policies, &[]))
}

/// A role with what every node needs. `worker` is the managed policy of the kubelet.
fn of_nodes<'a>(cluster: &Cluster, resource_name: &'a str, trust: Trust<'a>, worker: &str) -> Role<'a> {
    let kubelet = "The kubelet describes its instance, and pods get their roles";
    let images = "Nodes pull images from ECR, including those of add-ons";
    let kubelet = managed(cluster, worker, kubelet, essentials::KUBELET.purpose);
    let images = managed(cluster, essentials::IMAGES.policy, images, essentials::IMAGES.purpose);
    Role::with_policies(resource_name, trust, vec![kubelet, images])
}

/// The sets of these names, and those of the add-ons that use the nodes' role.
fn node_sets(cluster: &Cluster, names: &BTreeSet<Permission>) -> Vec<&'static PermissionSet> {
    let without_role = cluster.addons.iter().filter(|addon| addon.uses_node_role);
    let mut addons: Vec<_> = without_role.map(|addon| addon.definition).collect();
    // An adopted cluster may run a CNI that is not an EKS add-on.
    if cluster.is_adopted && cluster.addon(&vpc_cni::ADDON).is_none() {
        addons.push(&vpc_cni::ADDON);
    }
    permission_sets(cluster, addons, names)
}

fn node_role<'a>(cluster: &Cluster, pool: &'a Pool) -> Option<Role<'a>> {
    let NodeIdentity::New { policies, statements } = &pool.identity else { return None };
    let role = of_nodes(cluster, &pool.resource_name, Trust::Nodes(&pool.name), WORKER);
    let sets = node_sets(cluster, &pool.permissions);
    Some(role.and_sets(cluster, &sets, &[]).and_written(policies, statements))
}

fn auto_mode_nodes(cluster: &Cluster) -> Option<Role<'_>> {
    cluster.auto_mode.as_ref().filter(|auto| auto.role.is_none() && !auto.pools.is_empty())?;
    Some(of_nodes(cluster, AUTO_MODE_NODES, Trust::NodesOf("Auto Mode"), MINIMAL_WORKER))
}

fn karpenter_nodes(cluster: &Cluster) -> Option<Role<'_>> {
    let own = &cluster.addon(&karpenter::ADDON)?.node_policies;
    let role = of_nodes(cluster, karpenter::NODE_ROLE, Trust::NodesOf("Karpenter"), WORKER);
    Some(role.and_sets(cluster, &node_sets(cluster, &BTreeSet::new()), &[]).and_written(own, &[]))
}

fn hybrid_nodes(cluster: &Cluster) -> Option<Role<'_>> {
    cluster.hybrid_nodes.as_ref().filter(|nodes| nodes.role.is_none())?;
    let arn = "aws_eks_cluster.main.arn";
    let grants = [
        Grant::new("nodeadm reads the cluster's endpoint and CA", "eks", "DescribeCluster").on_own(arn),
        Grant::new("nodeadm finds its own managed instance", "ssm", "DescribeInstanceInformation"),
        Grant::new("nodeadm deregisters this cluster's machines", "ssm", "DeregisterManagedInstance")
            .when(&format!("ssm:resourceTag/{CLUSTER_TAG}"), &cluster.name),
    ];
    let role = of_nodes(cluster, HYBRID_NODES, Trust::HybridNodes, MINIMAL_WORKER);
    let grants = with_purpose(Purpose::new("nodeadm", "hybrid nodes cannot join or leave"), grants);
    let sets = permission_sets(cluster, [], &[Permission::Ssm].into());
    Some(role.and_sets(cluster, &sets, &[]).and_written(&[], &grants))
}

fn fargate(cluster: &Cluster) -> Option<Role<'_>> {
    if cluster.fargate.iter().all(|profile| profile.role.is_some()) {
        return None;
    }
    let needed = essentials::FARGATE_IMAGES;
    let policy = managed(cluster, needed.policy, "Fargate pulls images from ECR", needed.purpose);
    Some(Role::with_policies(FARGATE, Trust::Fargate, vec![policy]))
}

fn pod_role<'a>(cluster: &Cluster, pods: &'a PodRole, addon: Option<&Addon>) -> Option<Role<'a>> {
    if pods.existing.is_some() {
        return None;
    }
    let mut role = Role::with_policies(&pods.resource_name, Trust::Pods(pods), Vec::new());
    if let Some(target) = &pods.target {
        let grant = Grant::new("Pod Identity assumes the target role", "sts", "AssumeRole TagSession");
        role.grants.push(Grant { resources: vec![target.clone()], ..grant });
    }
    let sets = permission_sets(cluster, addon.map(|addon| addon.definition), &pods.permissions);
    let scope = addon.map_or(&[][..], |addon| &addon.scope);
    Some(role.and_sets(cluster, &sets, scope).and_written(&pods.policies, &pods.statements))
}

fn capability(capability: &Capability) -> Option<Role<'_>> {
    let role = Role::with_policies(&capability.resource_name, Trust::Capability, Vec::new());
    capability.role.is_none().then(|| role.and_written(&capability.policies, &capability.statements))
}

/// The sets that belong to no add-on.
const STANDALONE: &[PermissionSet] = &[
    PermissionSet {
        name: Some(Permission::CertManager),
        grants: cert_manager::grants,
        ..cert_manager::PURPOSE
    },
    PermissionSet {
        name: Some(Permission::EcrPush),
        managed_policy: Some(("AmazonEC2ContainerRegistryPowerUser", "Builds push images to ECR")),
        ..PermissionSet::new("your builds", "pushes to ECR are denied")
    },
    PermissionSet {
        name: Some(Permission::FsxCsi),
        managed_policy: Some(("AmazonFSxFullAccess", "The driver creates and deletes file systems")),
        endpoints: Some(("fsx", "The FSx driver creates file systems")),
        ..PermissionSet::new("FSx driver", "claims on FSx stay Pending")
    },
    PermissionSet {
        name: Some(Permission::Ssm),
        managed_policy: Some(("AmazonSSMManagedInstanceCore", "Systems Manager runs sessions and commands")),
        endpoints: Some(("ssm ssmmessages", "Systems Manager opens sessions")),
        ..PermissionSet::new("SSM agent", "no session can be opened")
    },
];

/// The sets of these add-ons and the sets of these names, each once and in a stable order.
pub fn permission_sets(
    cluster: &Base,
    of_addons: impl IntoIterator<Item = &'static Definition>,
    names: &BTreeSet<Permission>,
) -> Vec<&'static PermissionSet> {
    let mut sets: Vec<_> = of_addons.into_iter().filter_map(|addon| addon.permissions.as_ref()).collect();
    let all = addons::ALL.iter().filter_map(|addon| addon.permissions.as_ref()).chain(STANDALONE);
    sets.extend(all.filter(|set| set.name.is_some_and(|name| names.contains(&name))));
    sets.sort_by_key(|set| set.name);
    sets.dedup_by(|left, right| left.name.is_some() && left.name == right.name);
    if cluster.network.has_ipv6_pods() {
        return sets.into_iter().map(|set| set.on_ipv6.unwrap_or(set)).collect();
    }
    sets
}

fn managed(cluster: &Base, name: &str, reason: &'static str, purpose: Purpose) -> Policy {
    Policy {
        arn: Reference::Literal(format!("arn:{}:iam::aws:policy/{name}", cluster.partition())),
        reason,
        purpose,
    }
}
