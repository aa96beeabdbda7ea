//! The Cluster manifest.

use serde_json::{Value as Json, json};

use super::template::{Values, merge_into, without_empty};
use super::{OWNER, OWNER_ANNOTATION, machines, network};
use crate::addons::{cluster_autoscaler, metrics_server};
use crate::cluster::{Peer, Pins};
use crate::hcl::code;
use crate::platform::aws::render::iam;
use crate::platform::aws::render::network::{subnet_address, vpc};
use crate::platform::aws::{Arn, CLUSTER_TAG, MASTERS, Member, SshKey, Subnet};
use crate::platform::kops::requirements::ADMIN;
use crate::platform::kops::{Addon, Cluster, Dns};
use crate::render::rbac;
use crate::requirements::flow::cidr_list;
use crate::spec::Cni;

pub const API_VERSION: &str = "kops.k8s.io/v1alpha2";

pub fn manifest(cluster: &Cluster, pins: &Pins, values: &mut Values) -> Json {
    let config_base =
        cluster.store.around_bucket("s3://", &format!("{}/{}", cluster.store.prefix, cluster.name));
    let vpc_cidr = match cluster.network.cidr() {
        Some(cidr) => json!(cidr),
        None => values.placeholder("vpc_range", vpc(&cluster.network, "cidr_block")),
    };
    let mut tags = cluster.tags.clone();
    tags.insert(CLUSTER_TAG.to_owned(), cluster.name.clone());
    let mut spec = without_empty(json!({
        "cloudProvider": "aws",
        "channel": "stable",
        "kubernetesVersion": cluster.kubernetes.to_string(),
        "configBase": values.reference("config_base", &config_base),
        "cloudLabels": tags,
        "networkID": values.placeholder("vpc_id", vpc(&cluster.network, "id")),
        "networkCIDR": vpc_cidr,
        "subnets": cluster.network.subnets.iter().map(|own| subnet(cluster, own, pins, values)).collect::<Json>(),
        "nonMasqueradeCIDR": cluster.pods.unmasqueraded,
        "podCIDR": cluster.pods.cidr,
        "serviceClusterIPRange": cluster.pods.services,
        "topology": { "dns": { "type": cluster.dns.as_ref().map_or("None", |dns| if dns.private { "Private" } else { "Public" }) } },
        "dnsZone": cluster.dns.as_ref().map(|_| values.placeholder("dns_zone", code(format!("{}.zone_id", Dns::LOOKUP)))),
        "api": { "loadBalancer": {
            "class": "Network",
            "type": if cluster.api.public { "Public" } else { "Internal" },
            "securityGroupOverride": values.placeholder("api_group", network::group_id(cluster, &Peer::Api)),
        } },
        "kubernetesApiAccess": api_access(&cluster.api.allow, &vpc_cidr, values),
        "additionalSans": cluster.api.names,
        "sshKeyName": ssh_key_name(cluster, values),
        "authentication": { "aws": without_empty(json!({
            "backendMode": "CRD",
            "clusterID": cluster.name,
            "identityMappings": mappings(cluster, pins, values),
        })) },
        "authorization": { "rbac": {} },
        "iam": { "allowContainerRegistry": true, "legacy": false },
        "kubelet": { "anonymousAuth": false },
        "etcdClusters": [etcd(cluster, "main"), etcd(cluster, "events")],
    }));
    for more in [pod_network(cluster), addons(cluster), cluster.raw.clone().into()] {
        merge_into(&mut spec, &more);
    }
    let owner = values.placeholder("owner", code(format!("{OWNER}.id")));
    json!({
        "apiVersion": API_VERSION,
        "kind": "Cluster",
        "metadata": { "name": cluster.name, "annotations": { OWNER_ANNOTATION: owner } },
        "spec": spec,
    })
}

fn api_access(allow: &[Peer], vpc_cidr: &Json, values: &mut Values) -> Json {
    let literal = |peer: &Peer| if let Peer::Cidr(cidr) = peer { Some(json!(cidr)) } else { None };
    match allow.iter().map(literal).collect::<Option<Vec<Json>>>() {
        Some(cidrs) if cidrs.is_empty() => json!([vpc_cidr]),
        Some(cidrs) => cidrs.into(),
        None => values.list_placeholder("api_access", cidr_list(allow, Vec::new())),
    }
}

pub fn subnet_name(subnet: &Subnet) -> String {
    subnet.resource_name.replace('_', "-")
}

fn subnet(cluster: &Cluster, subnet: &Subnet, pins: &Pins, values: &mut Values) -> Json {
    let address = subnet_address(subnet);
    let mut placeholder = |name: &str, attribute: &str| {
        values
            .placeholder(&format!("{}_{name}", subnet.resource_name), code(format!("{address}.{attribute}")))
    };
    without_empty(json!({
        "name": subnet_name(subnet),
        "type": network::subnet_type(cluster, subnet),
        "id": placeholder("id", "id"),
        // kops knows zones only by their names, which differ between accounts.
        "zone": if subnet.zone.is_id() { placeholder("zone", "availability_zone") } else { json!(subnet.zone) },
        "cidr": match cluster.network.cidr() {
            Some(cidr) => json!(pins.subnet_cidr(cidr, subnet)),
            None => placeholder("range", "cidr_block"),
        },
        // Otherwise kops insists on an internet gateway, which a VPC behind a transit gateway lacks.
        "egress": (!cluster.network.is_new()).then_some("External"),
    }))
}

/// If the field is absent, kops looks for a key of its own.
fn ssh_key_name(cluster: &Cluster, values: &mut Values) -> Json {
    match &cluster.ssh_key {
        None => "".into(),
        Some(SshKey::Existing(name)) => values.reference("ssh_key", name),
        Some(key) => values.placeholder("ssh_key", machines::key_name(key)),
    }
}

fn etcd(cluster: &Cluster, name: &str) -> Json {
    let member = |(number, group): (u32, String)| json!({ "name": number.to_string(), "instanceGroup": group, "encryptedVolume": true });
    json!({ "name": name, "etcdMembers": (1..).zip(cluster.control_plane_names()).map(member).collect::<Json>() })
}

fn mappings(cluster: &Cluster, pins: &Pins, values: &mut Values) -> Vec<Json> {
    let admin =
        |arn: Json, username: String| json!({ "arn": arn, "username": username, "groups": [MASTERS] });
    let mut mappings = Vec::new();
    if cluster.admin_role {
        let arn = values.placeholder("admin_role", iam::own_role_without_path(cluster, ADMIN));
        mappings.push(admin(arn, "admin:{{SessionName}}".to_owned()));
    }
    if let Some(creator) = pins.creator.as_deref().and_then(Arn::parse) {
        mappings.push(admin(creator.canonical().into(), username(&creator)));
    }
    mappings.extend(cluster.members.iter().map(|member| mapping(member, values)));
    mappings
}

fn mapping(member: &Member, values: &mut Values) -> Json {
    let (arn, default_name) = match Arn::of(&member.principal) {
        Some(arn) => (arn.canonical().into(), username(&arn)),
        None => (
            values.placeholder(&member.resource_name, iam::without_path(&member.principal)),
            format!("{}:{{{{SessionName}}}}", member.resource_name),
        ),
    };
    without_empty(
        json!({ "arn": arn, "username": member.username.clone().unwrap_or(default_name), "groups": rbac::groups(member) }),
    )
}

/// As in audit logs: the ARN and, for a role, who assumed it.
fn username(arn: &Arn) -> String {
    format!("{}{}", arn.canonical(), if arn.kind() == "user" { "" } else { ":{{SessionName}}" })
}

fn pod_network(cluster: &Cluster) -> Json {
    match cluster.pods.cni {
        Cni::AmazonVpc => json!({ "networking": { "amazonvpc": {} } }),
        // As with `kops create cluster`, Cilium replaces kube-proxy.
        Cni::Cilium => {
            json!({ "networking": { "cilium": { "enableNodePort": true } }, "kubeProxy": { "enabled": false } })
        }
        other => json!({ "networking": { other.to_string(): {} } }),
    }
}

fn addons(cluster: &Cluster) -> Json {
    let mut blocks = json!({});
    for Addon { name, block, raw } in &cluster.addons {
        blocks[*block] = json!({ "enabled": true });
        if *name == metrics_server::ADDON.name {
            blocks[*block]["insecure"] = false.into();
        }
        merge_into(&mut blocks[*block], &raw.clone().into());
        // The API server checks the certificates of these two, and cert-manager issues them.
        if *name != cluster_autoscaler::ADDON.name
            && raw.get("insecure").is_none_or(|insecure| *insecure != true)
        {
            blocks["certManager"] = json!({ "enabled": true });
        }
    }
    blocks
}
