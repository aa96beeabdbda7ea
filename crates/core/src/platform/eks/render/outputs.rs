//! The outputs of `infra/`, for `kubernetes/` and for the user's other Terraform.

use std::collections::BTreeSet;

use super::firewall;
use super::references::{cluster_attribute, pool_role_arn};
use crate::addons::karpenter::{ADDON as KARPENTER, NODE_ROLE};
use crate::addons::{external_dns, vpc_cni};
use crate::cluster::Peer;
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::aws::NodeIdentity;
use crate::platform::aws::render::iam::{self, without_path};
use crate::platform::aws::render::network;
use crate::platform::eks::requirements::FARGATE;
use crate::platform::eks::{Cluster, FargateProfile, Pool};
use crate::render::output;
use crate::requirements::Role;
use crate::spec::{Identity, Reference};

pub(super) fn blocks(cluster: &Cluster, roles: &[Role]) -> Vec<Block> {
    let mut outputs = vec![
        output("endpoint", "The Kubernetes API", cluster_attribute("endpoint")),
        output(
            "certificate_authority",
            "The API's CA, in base64",
            cluster_attribute("certificate_authority[0].data"),
        ),
        output("vpc_id", "The cluster's VPC", network::vpc(&cluster.network, "id")),
        output("node_security_group_id", "The group that every node is in", firewall::node_group(cluster)),
    ];
    if !cluster.network.is_new() {
        let ids = network::subnet_ids(&cluster.network.subnets);
        let description = "The subnets that were checked, for load balancers' annotations";
        outputs.push(output("subnet_ids", description, ids));
    }
    // Nothing outside `infra/` needs the CNI's role.
    let of_cni = cluster.addon(&vpc_cni::ADDON).and_then(|addon| addon.role.as_ref());
    if cluster.pod_roles().count() > of_cni.iter().count() {
        let arns = cluster.pod_roles().map(|role| (&role.resource_name, iam::pod_role_arn(role)));
        let description = "The IAM roles of add-ons and service accounts";
        outputs.push(output("pod_role_arns", description, arns.collect::<Object>()));
    }
    if let Some(dns) = cluster.addon(&external_dns::ADDON).filter(|addon| !addon.scope.is_empty()) {
        let description = "The zones that external-dns may change";
        outputs.push(output("external_dns_zone_ids", description, list(&dns.scope)));
    }
    if cluster.control_plane.authentication.uses_config_map() {
        outputs.extend(for_aws_auth(cluster));
    }
    outputs.extend(for_other_roots(cluster, roles));
    outputs
}

/// The outputs that no file of `kubernetes/` reads.
pub const FOR_OTHER_ROOTS: [&str; 7] = [
    "cluster_name",
    "cluster_arn",
    "cluster_security_group_id",
    "control_plane_security_group_id",
    "oidc_issuer_url",
    "oidc_provider_arn",
    "role_arns",
];

fn for_other_roots(cluster: &Cluster, roles: &[Role]) -> Vec<Block> {
    let [name, arn, of_eks, of_control_plane, issuer, provider, _] = FOR_OTHER_ROOTS;
    let mut outputs = vec![
        output(name, "The cluster's name", cluster_attribute("name")),
        output(arn, "The cluster's ARN", cluster_attribute("arn")),
        output(
            of_control_plane,
            "The group that admits clients to the private endpoint",
            firewall::firewall(cluster).group_id(&Peer::ControlPlane),
        ),
        output(
            issuer,
            "The issuer of service accounts' tokens",
            cluster_attribute("identity[0].oidc[0].issuer"),
        ),
    ];
    if cluster.auto_mode.is_some() || !cluster.fargate.is_empty() {
        let id = firewall::firewall(cluster).group_id(&Peer::EksGroup);
        outputs.push(output(of_eks, "The group that Fargate's pods and Auto Mode's nodes are in", id));
    }
    if cluster.control_plane.identity == Identity::Irsa || cluster.uses(Identity::Irsa) {
        let arn = code("aws_iam_openid_connect_provider.cluster.arn");
        outputs.push(output(provider, "What a role trusts for IRSA", arn));
    }
    outputs.push(iam::arns_output(roles));
    outputs
}

fn for_aws_auth(cluster: &Cluster) -> Vec<Block> {
    let mut roles: BTreeSet<Expr> =
        cluster.pools.iter().map(|pool| node_role_without_path(cluster, pool)).collect();
    if cluster.addon(&KARPENTER).is_some() {
        roles.insert(iam::own_role_without_path(cluster, NODE_ROLE));
    }
    let (nodes, people): (Vec<_>, Vec<_>) = cluster.members.iter().partition(|member| member.is_node);
    roles.extend(nodes.iter().map(|member| without_path(&member.principal)));
    let description = "The roles of all nodes, as aws-auth wants them: without paths";
    let mut outputs = vec![output("node_role_arns", description, call("distinct", list(roles)))];
    if !cluster.fargate.is_empty() {
        let shared = iam::own_role_without_path(cluster, FARGATE);
        let arn = |profile: &FargateProfile| profile.role.as_ref().map_or(shared.clone(), without_path);
        let roles: BTreeSet<Expr> = cluster.fargate.iter().map(arn).collect();
        let description = "The roles of Fargate's nodes, without paths";
        outputs.push(output("fargate_role_arns", description, call("distinct", list(roles))));
    }
    let computed: Vec<_> = people.into_iter().filter(|member| member.principal.literal().is_none()).collect();
    if !computed.is_empty() {
        let arns = computed.iter().map(|member| (&member.resource_name, without_path(&member.principal)));
        let description = "The roles and users that the spec gives as expressions. Roles have no paths";
        outputs.push(output("member_role_arns", description, arns.collect::<Object>()));
    }
    outputs
}

fn node_role_without_path(cluster: &Cluster, pool: &Pool) -> Expr {
    match &pool.identity {
        NodeIdentity::New { .. } => iam::own_role_without_path(cluster, &pool.resource_name),
        NodeIdentity::Role(arn) => without_path(arn),
        NodeIdentity::InstanceProfile(_) => {
            without_path(&Reference::Terraform(pool_role_arn(pool).to_string()))
        }
    }
}
