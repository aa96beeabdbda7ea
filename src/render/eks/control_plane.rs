//! `cluster.tf`: the control plane, its logs and its key.

use super::firewall;
use super::{Roles, cluster_attribute};
use crate::cluster::Pins;
use crate::cluster::aws::Subnet;
use crate::cluster::eks::{Cluster, SecretsKey};
use crate::hcl::{Block, Expr, call, code, list};
use crate::render::aws::{iam, network};
use crate::render::depends_on;
use crate::spec::{Authentication, Identity, Support, Tier};

pub fn blocks(cluster: &Cluster, pins: &Pins, roles: &Roles) -> Vec<Block> {
    let settings = &cluster.control_plane;
    let log_group = (!settings.logs.is_empty()).then(|| {
        Block::resource("aws_cloudwatch_log_group", "cluster")
            .about("Made first: the one that EKS would make keeps logs for ever.")
            .set("name", format!("/aws/eks/{}/cluster", cluster.name))
            .set("retention_in_days", settings.retention_days)
    });
    let key = matches!(settings.secrets_key, Some(SecretsKey::New)).then(|| {
        Block::resource("aws_kms_key", "secrets")
            .about("The cluster cannot be recovered once this key is deleted.")
            .set("description", format!("Kubernetes secrets of {}", cluster.name))
            .set("enable_key_rotation", true)
    });
    let mut first = roles.permissions("cluster");
    first.extend(log_group.as_ref().map(|_| "aws_cloudwatch_log_group.cluster".to_owned()));
    let uses_irsa = cluster.pod_roles().any(|role| role.identity == Identity::Irsa);
    let oidc = uses_irsa.then(|| oidc_provider(cluster)).into_iter().flatten();
    log_group.into_iter().chain(key).chain([eks_cluster(cluster, pins, first)]).chain(oidc).collect()
}

fn eks_cluster(cluster: &Cluster, pins: &Pins, first: Vec<String>) -> Block {
    let settings = &cluster.control_plane;
    let mode = match settings.authentication {
        Authentication::ConfigMap => "CONFIG_MAP",
        Authentication::Both => "API_AND_CONFIG_MAP",
        Authentication::AccessEntries => "API",
    };
    let access = Block::new("access_config")
        .set("authentication_mode", mode)
        .set("bootstrap_cluster_creator_admin_permissions", settings.creator_admin);
    let services = cluster.service_range;
    let services = services
        .map(|range| Block::new("kubernetes_network_config").set("service_ipv4_cidr", range.to_string()));
    let encryption = settings.secrets_key.as_ref().map(|key| {
        let arn = match key {
            SecretsKey::New => code("aws_kms_key.secrets.arn"),
            SecretsKey::Existing(arn) => arn.into(),
        };
        Block::new("encryption_config")
            .set("resources", list(["secrets"]))
            .nest(Block::new("provider").set("key_arn", arn))
    });
    let support = if settings.support == Support::Standard { "STANDARD" } else { "EXTENDED" };
    let lifecycle = Block::new("lifecycle")
        .note("It counts only at creation, and changing it would replace the cluster.")
        .set("ignore_changes", list([code("access_config[0].bootstrap_cluster_creator_admin_permissions")]));
    // Protection and support are written even at their defaults: the provider keeps the last value of
    // an attribute that is left out.
    Block::resource("aws_eks_cluster", "main")
        .set("name", &cluster.name)
        .set("version", code("var.control_plane_version"))
        .set("role_arn", iam::role_arn(settings.role.as_ref(), "cluster"))
        .set("enabled_cluster_log_types", list(settings.logs.iter().map(ToString::to_string)))
        .set("deletion_protection", settings.deletion_protection)
        .set("bootstrap_self_managed_addons", false)
        .nest(vpc_config(cluster, pins))
        .nest(access)
        .nest_all(services)
        .nest_all(encryption)
        .nest(Block::new("upgrade_policy").set("support_type", support))
        .nest(lifecycle)
        .set_some("depends_on", depends_on(first))
}

fn vpc_config(cluster: &Cluster, pins: &Pins) -> Block {
    let (api, net) = (&cluster.api, &cluster.network);
    let has_private_twin =
        |subnet: &Subnet| net.tier(Tier::Private).any(|private| private.zone == subnet.zone);
    let subnets = net.subnets.iter().filter(|subnet| {
        pins.control_plane_zones.contains(&subnet.zone)
            && (subnet.tier == Tier::Private || !has_private_twin(subnet))
    });
    let mut allowed: Vec<Expr> = api.public_ranges.iter().map(|range| range.to_string().into()).collect();
    if api.admits_nat {
        let address = |subnet: &Subnet| code(format!("\"${{aws_eip.{}.public_ip}}/32\"", subnet.stem));
        allowed.extend(network::nat_subnets(net, pins).into_iter().map(address));
    }
    let config = Block::new("vpc_config")
        .set("subnet_ids", network::subnet_ids(subnets))
        .set("security_group_ids", list([firewall::control_plane_group(cluster)]))
        .set("endpoint_private_access", api.private);
    if allowed.is_empty() {
        config.set("endpoint_public_access", false)
    } else if api.admits_nat {
        config
            .note("Nodes come in through NAT, since there is no private endpoint.")
            .set("public_access_cidrs", list(allowed))
    } else {
        config.set("public_access_cidrs", list(allowed))
    }
}

fn oidc_provider(cluster: &Cluster) -> Vec<Block> {
    let issuer = || cluster_attribute("identity[0].oidc[0].issuer");
    let provider = Block::resource("aws_iam_openid_connect_provider", "cluster")
        .about("Lets IAM trust the tokens of this cluster's service accounts (IRSA).")
        .set("url", issuer())
        .set("client_id_list", list(["sts.amazonaws.com"]));
    let makes_roles =
        cluster.pod_roles().any(|role| role.identity == Identity::Irsa && role.existing.is_none());
    let host = call("trimprefix", code(format!("{}, \"https://\"", issuer())));
    [provider].into_iter().chain(makes_roles.then(|| Block::new("locals").set("oidc_issuer", host))).collect()
}
