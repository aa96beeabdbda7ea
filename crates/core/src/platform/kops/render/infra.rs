//! The `state/` and `infra/` root modules.

use super::template::Values;
use super::{Cluster, MANIFESTS, OLD_VERSION_DAYS, OWNER, machines, network};
use crate::cluster::{Peer, Pins};
use crate::hcl::{Block, call, code, list};
use crate::platform::aws::render::network::vpc;
use crate::platform::aws::render::{iam, network_blocks, providers, state};
use crate::platform::kops::requirements::{ADMIN, roles};
use crate::render::{AWS, Module, Root, output};

pub fn state(module: &mut Module, cluster: &Cluster) {
    state::render(module, cluster);
    if cluster.store.create {
        let region = Some(cluster.region.as_str()).filter(|own| *own != state::region(cluster));
        let [bucket, settings @ ..] =
            state::protected_bucket("kops", (&cluster.store.around_bucket("", "")).into(), region);
        let bucket = bucket.about(
            "kops's state store. It holds the CA's key, so anyone who can read it is a cluster admin.",
        );
        let expiry = state::expiry("kops", OLD_VERSION_DAYS, region).about(
            "kops deletes only current versions. Without this, the CA's key would outlive the cluster.",
        );
        let account = cluster.store.ends_in_account.then(providers::caller_identity);
        module.terraform("kops", account.into_iter().chain([bucket]).chain(settings).chain([expiry]));
    }
}

pub fn infra(module: &mut Module, cluster: &Cluster, pins: &Pins) {
    let terraform = providers::terraform(cluster, Root::Infra, &[AWS]);
    let account = (cluster.store.ends_in_account || cluster.admin_role).then(providers::caller_identity);
    let blocks = [terraform, providers::aws(cluster, &cluster.region)].into_iter().chain(account);
    module.terraform("providers", blocks);
    let blocks = network_blocks(cluster, pins).into_iter().chain(network::zone(cluster));
    module.terraform("network", blocks);
    module.terraform("firewall", network::security_groups(cluster));
    machines::render(module, cluster);
    module.terraform("jump-host", machines::jump_host(cluster, pins));
    module.terraform("outputs", outputs(cluster));
}

fn outputs(cluster: &Cluster) -> Vec<Block> {
    let nodes = network::group_id(cluster, &Peer::Nodes);
    let mut outputs = vec![
        output("vpc_id", "The cluster's VPC", vpc(&cluster.network, "id")),
        output("node_security_group_id", "The group that every pool's nodes are in", nodes),
        output(
            "control_plane_security_group_id",
            "The group that the control plane nodes are in",
            network::group_id(cluster, &Peer::ControlPlane),
        ),
        output("cluster_name", "The cluster's name", &cluster.name),
        iam::arns_output(&roles(cluster)),
    ];
    if cluster.admin_role {
        let description = "Whoever may assume it is an admin";
        outputs.push(output("admin_role_arn", description, iam::role_arn(None, ADMIN)));
    }
    if !cluster.jump_host.is_empty() {
        let address = code(format!("aws_instance.{}.public_ip", machines::JUMP_HOST));
        outputs.push(output("jump_host", "For `ssh -J ubuntu@ADDRESS`", address));
    }
    outputs
}

/// `kops.tf`, which fills in the manifests' templates.
pub fn manifests(cluster: &Cluster, values: &Values, files: &[&str]) -> [Block; 4] {
    let (kind, name) = OWNER.split_once('.').unwrap_or_default();
    let filled = "[for file in local.kops_files : templatefile(\"${path.module}/../kops/${file}\", local.kops_values)]";
    let about =
        "Its id goes into the Cluster manifest, to distinguish this cluster from another of the same name.";
    let store = cluster.store.around_bucket("s3://", &cluster.store.prefix);
    let joined = call("join", code(format!("\"---\\n\", {filled}")));
    [
        Block::resource(kind, name).about(about),
        Block::new("locals")
            .set("kops_files", list(files.iter().copied()))
            .set("kops_values", values.object()),
        output("kops_state_store", "For KOPS_STATE_STORE", &store),
        output(MANIFESTS, "For `kops replace --force -f -`", joined),
    ]
}
