//! The kops fields that a spec may not set, because terrakeel or Terraform manages them, or they have no effect.

use super::api_server;
use super::raw::Fields;
use crate::addons;
use crate::catalog::kops::{CLUSTER, INSTANCE_GROUP, Type};
use crate::cluster::Check;
use crate::diagnostic::Code;
use crate::spec::yaml::Value;
use crate::spec::{self, Cni, Field, Named, Node, Raw, Settings, Spec};

const NO_POLICIES: &str =
    "kops does not change Terraform's roles: use `policies` or `statements`, on a pool or `controlPlane`";
const NO_RULES: &str = "kops does not change Terraform's security groups: use `firewall`";
const NO_ROLES: &str = "this needs IAM roles, which Terraform manages: add them in a `.tf` file of your own";
const SET: &str = "remove it; terrakeel sets it, and the cluster relies on that";

/// Paths, separated by spaces, and what to do instead.
const OF_CLUSTER: [(&str, &str); 21] = [
    ("networkID networkCIDR subnets", "use `network`"),
    ("nonMasqueradeCIDR podCIDR", "use `network.podCidr`"),
    ("serviceClusterIPRange", "use `network.serviceCidr`"),
    ("configBase configStore keyStore secretStore", "use `kops.stateStore`"),
    ("kubernetesVersion", "use `kubernetes`"),
    ("sshKeyName", "use `controlPlane.sshKey`"),
    ("kubernetesApiAccess", "use `api.allow`"),
    ("additionalSans", "use `api.names`"),
    ("api.loadBalancer.type", "use `api.public`"),
    ("api.loadBalancer.securityGroupOverride", "use `kops.securityGroups.api`"),
    (
        "api.loadBalancer.sslCertificate api.loadBalancer.sslPolicy",
        "remove it; clients here check the cluster's own CA",
    ),
    ("cloudLabels", "use `tags`"),
    ("dnsZone topology.dns", "use `kops.dns`"),
    ("topology.bastion", "use `kops.jumpHost`"),
    ("topology.masters topology.nodes", "use `subnets`, on a pool or on `controlPlane`"),
    ("sshAccess nodePortAccess", NO_RULES),
    ("additionalPolicies externalPolicies iam.allowContainerRegistry", NO_POLICIES),
    ("iam.permissionsBoundary", "use `aws.permissionsBoundary`"),
    ("iam.useServiceAccountExternalPermissions iam.serviceAccountExternalPermissions karpenter", NO_ROLES),
    ("authentication.aws.identityMappings", "use `access`"),
    (
        "cloudProvider api.dns api.loadBalancer.class authentication.kopeio authentication.aws.backendMode \
         authentication.aws.clusterID authorization etcdClusters.etcdMembers.instanceGroup etcdClusters.backups \
         kubelet.anonymousAuth masterKubelet.anonymousAuth",
        SET,
    ),
];

const OF_GROUP: [(&str, &str); 15] = [
    ("machineType mixedInstancesPolicy.instances", "use `machineTypes`"),
    ("minSize maxSize", "use `size`, or `controlPlane.count`"),
    (
        "maxPrice mixedInstancesPolicy.onDemandBase mixedInstancesPolicy.onDemandAboveBase \
         mixedInstancesPolicy.spotAllocationStrategy",
        "use `spot`",
    ),
    ("image", "use `image`"),
    ("subnets zones", "use `subnets` and `zones`"),
    ("iam", "use `instanceProfile`"),
    ("securityGroupOverride", "use `kops.securityGroups`, at the top of the spec"),
    ("additionalSecurityGroups", "use `securityGroups`"),
    ("nodeLabels", "use `labels`"),
    ("taints", "use `taints`"),
    ("cloudLabels", "use `tags`"),
    ("rootVolumeSize rootVolumeType rootVolumeIops rootVolumeThroughput", "use `disk`"),
    ("detailedInstanceMonitoring", "use `detailedMonitoring`"),
    ("instanceMetadata.httpPutResponseHopLimit", "use `metadataHopLimit`"),
    ("role manager rootVolumeEncryption instanceMetadata.httpTokens kubelet.anonymousAuth", SET),
];

/// Features for which kops would add permissions to the roles, if it created them.
const NEED_PERMISSIONS: [&str; 7] = [
    "cloudConfig.nlbSecurityGroupMode",
    "containerd.useECRCredentialsForMirrors",
    "certManager.hostedZoneIDs",
    "encryptionConfig",
    "networking.cilium.ipam",
    "snapshotController",
    "warmPool",
];

pub fn cluster_fields(spec: &Spec, control_plane_count: u32, is_newer: bool, check: &mut Check) -> Settings {
    let written = spec.kops.or_default().cluster;
    let cni = spec.network.or_default().cni.or(Cni::Cilium).to_string().replace('-', "");
    let other_networks = CLUSTER.field("networking").into_iter().flat_map(Type::field_names);
    let other_networks: Vec<String> =
        other_networks.filter(|name| *name != cni).map(|name| format!("networking.{name}")).collect();
    let addon_help =
        |(name, block)| (block, format!("use `addons.{name}`, with more fields under its `kops`"));
    let addon_blocks: Vec<(&str, String)> = addons::on_kops().into_iter().map(addon_help).collect();
    let mut reserved = OF_CLUSTER.to_vec();
    reserved.extend(other_networks.iter().map(|path| (path.as_str(), "use `network.cni`")));
    reserved.extend(addon_blocks.iter().map(|(block, instead)| (*block, instead.as_str())));
    let settings = Fields { reserved: &reserved, is_newer, check }.read(&written, CLUSTER);
    if let Some(Raw(node)) = written.value() {
        verify_etcd(node, control_plane_count, check);
        api_server::verify(node, spec, check);
        warn_of_permissions(node, &spec.control_plane.or_default().into(), check);
    }
    settings
}

pub fn group_fields(spec: &spec::Pool, is_newer: bool, check: &mut Check) -> Settings {
    spec.kops.value().inspect(|Raw(node)| warn_of_permissions(node, spec, check));
    Fields { reserved: &OF_GROUP, is_newer, check }.read(&spec.kops, INSTANCE_GROUP)
}

/// Entries are merged with terrakeel's by name, so any other name would add an entry.
fn verify_etcd(cluster: &Node, control_plane_count: u32, check: &mut Check) {
    let members: Vec<String> = (1..=control_plane_count).map(|number| number.to_string()).collect();
    let mut verify = |node: &Node, names: &[String]| {
        let name = node.entry("name").map(|(_, name)| &name.value);
        if !matches!(name, Some(Value::Scalar { text, .. }) if names.contains(text)) {
            let help = format!("give it a `name` from: {}", names.join(", "));
            check.invalid(&node.span, "the cluster has no etcd cluster or member of this name", help);
        }
    };
    for etcd in cluster.items_at("etcdClusters") {
        verify(etcd, &["main", "events"].map(str::to_owned));
        for member in etcd.items_at("etcdMembers") {
            verify(member, &members);
        }
    }
}

fn warn_of_permissions(node: &Node, machines: &spec::Pool, check: &mut Check) {
    if machines.policies.is_written()
        || machines.statements.is_written()
        || machines.instance_profile.is_written()
    {
        return;
    }
    for path in NEED_PERMISSIONS {
        let entry = path
            .split('.')
            .try_fold((None, node), |(_, node), key| node.entry(key).map(|(key, node)| (Some(key), node)));
        if let Some((Some(key), _)) = entry {
            let message =
                format!("`{path}` needs permissions that terrakeel does not grant, and kops does not check");
            let help = "add them with `policies` or `statements`; kops's pkg/model/iam lists them";
            check.warn(Code::ConflictingFields, &key.span, message, help);
        }
    }
}

/// With `KubernetesCluster` on them, `kops delete cluster` would delete Terraform's resources.
pub fn refuse_tags(field: &Field<Named<String>>, check: &mut Check) {
    let is_free = |key: &str| {
        !["Name", "KubernetesCluster", "SubnetType"].contains(&key)
            && !["k8s.io/role/", "kops.k8s.io/"].iter().any(|prefix| key.starts_with(prefix))
    };
    let keys = field.items().iter().map(|(key, _)| key);
    check.verify(keys, is_free, "kops identifies its resources by tags such as `{}`", "use another key");
}

pub fn refuse_labels(field: &Field<Named<String>>, check: &mut Check) {
    for (key, _) in field.items().iter().filter(|(key, _)| key.value == "kops.k8s.io/instancegroup") {
        let message = "terrakeel sets this label to the group's name";
        check.error(Code::ReservedLabel, &key.span, message, "remove it");
    }
}
