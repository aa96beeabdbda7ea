//! A pool's launch template. A new version of it is what makes a pool roll.

use super::firewall;
use super::{pool, user_data};
use crate::cluster::aws::{NodeIdentity, SshKey};
use crate::cluster::eks::{Cluster, Pool};
use crate::cluster::{Pins, names};
use crate::hcl::{Block, Expr, Object, code, list};
use crate::render::aws::network;
use crate::render::postcondition;
use crate::spec::{Os, Tier};

pub fn blocks(cluster: &Cluster, pins: &Pins, pool: &Pool) -> Vec<Block> {
    let (lookup, image) = image(cluster, pins, pool);
    let name = names::regional(&cluster.name, &pool.stem);
    let key_pair = match &pool.ssh_key {
        Some(SshKey::Public(key)) => {
            // A new key needs a new name: only that gives a new template, and so new nodes.
            let key_name = format!("{name}-{}", &names::digest(key.as_bytes())[..8]);
            Some(Block::resource("aws_key_pair", &pool.stem).set("key_name", key_name).set("public_key", key))
        }
        _ => None,
    };
    let key_name = pool.ssh_key.as_ref().map(|key| match key {
        SshKey::Public(_) => code(format!("aws_key_pair.{}.key_name", pool.stem)),
        SshKey::Existing(name) => name.into(),
    });
    let mut groups = list([firewall::node_group(cluster)]);
    if !pool.security_groups.is_empty() {
        groups = code(format!("concat({groups}, values(data.aws_security_group.{})[*].id)", pool.stem));
    }
    // Someone else's public subnet may not assign addresses. EKS insists that it does for a managed pool.
    let asks_for_address = !pool.managed && pool.tier == Tier::Public && !cluster.network.is_new();
    let (groups, interface) =
        if asks_for_address { (None, Some(public_interface(groups))) } else { (Some(groups), None) };

    let template = Block::resource("aws_launch_template", &pool.stem)
        .set("name", &name)
        .set_some("description", (!pool.managed).then(|| description(pool)))
        .set_some("image_id", image)
        .set_some("instance_type", pool.machine_types.first().filter(|_| !pool.managed))
        .set_some("key_name", key_name)
        .set_some("vpc_security_group_ids", groups)
        .set_some("user_data", user_data::user_data(cluster, pool))
        .nest_all(instance_profile(pool))
        .nest_all(interface)
        .nest_all(disks(pool))
        .nest(
            Block::new("metadata_options")
                .set("http_tokens", "required")
                .set("http_put_response_hop_limit", pool.metadata_hop_limit),
        )
        .nest_all(pool.detailed_monitoring.then(|| Block::new("monitoring").set("enabled", true)))
        .nest_all(tag_specifications(cluster, pool, &name));
    lookup.into_iter().chain(key_pair).chain(extra_groups(cluster, pool)).chain([template]).collect()
}

/// The template's image and, while there is no pin, what finds and holds it.
fn image(cluster: &Cluster, pins: &Pins, pool: &Pool) -> (Vec<Block>, Option<Expr>) {
    let Some((before, after)) = pool.image_parameter_around_version().filter(|_| !pool.managed) else {
        return (Vec::new(), pool.image.as_ref().map(Expr::from));
    };
    if let Some(pin) = pins.image(pool, cluster) {
        return (Vec::new(), Some(pool::pinned(cluster, pin)));
    }
    let lookup = Block::data("aws_ssm_parameter", &pool.stem)
        .set("name", code(format!("\"{before}${{var.pool_version}}{after}\"")));
    let held = Block::resource("terraform_data", &pool.stem)
        .about("Holds the image still until the Kubernetes version changes, or you `-replace` this.")
        .set("input", code(format!("data.aws_ssm_parameter.{}.insecure_value", pool.stem)))
        .set("triggers_replace", code(format!("data.aws_ssm_parameter.{}.name", pool.stem)))
        .nest(Block::new("lifecycle").set("ignore_changes", list([code("input")])));
    (vec![lookup, held], Some(code(format!("terraform_data.{}.output", pool.stem))))
}

/// Names what the group decides and the template does not, so that changing that also makes a new version.
fn description(pool: &Pool) -> String {
    let tier = pool.tier;
    match &pool.spot {
        None => format!("On-demand nodes in {tier} subnets"),
        Some(spot) => format!(
            "Spot nodes in {tier} subnets, with {} and {}% of the rest on demand",
            spot.on_demand_base, spot.on_demand_percent
        ),
    }
}

fn instance_profile(pool: &Pool) -> Option<Block> {
    let arn = match &pool.identity {
        NodeIdentity::InstanceProfile(arn) => arn.into(),
        _ => code(format!("aws_iam_instance_profile.{}.arn", pool.stem)),
    };
    (!pool.managed).then(|| Block::new("iam_instance_profile").set("arn", arn))
}

fn public_interface(groups: Expr) -> Block {
    Block::new("network_interfaces")
        .set("associate_public_ip_address", true)
        .set("delete_on_termination", true)
        .set("security_groups", groups)
}

fn disks(pool: &Pool) -> Vec<Block> {
    let device = |name: &str, volume: Block| {
        Block::new("block_device_mappings").set("device_name", name).nest(volume.set("encrypted", true))
    };
    let disk = pool.disk;
    let data = Block::new("ebs")
        .set("volume_size", disk.gib)
        .set("volume_type", disk.kind.to_string())
        .set_some("iops", disk.iops)
        .set_some("throughput", disk.throughput);
    match pool.os {
        Os::Al2023 => vec![device("/dev/xvda", data)],
        Os::Bottlerocket => {
            vec![device("/dev/xvda", Block::new("ebs").set("volume_type", "gp3")), device("/dev/xvdb", data)]
        }
    }
}

/// The provider's default tags reach only what Terraform makes, and EC2 makes these.
fn tag_specifications(cluster: &Cluster, pool: &Pool, name: &str) -> Vec<Block> {
    let mut tags = cluster.tags.clone();
    tags.insert("Name".to_owned(), name.to_owned());
    tags.extend(pool.tags.clone());
    // A name helps to find an instance; a disk is found through its instance.
    let kinds: &[&str] = if tags.len() > 1 { &["instance", "volume"] } else { &["instance"] };
    let tagged = |kind: &&str| {
        Block::new("tag_specifications")
            .set("resource_type", *kind)
            .set("tags", tags.iter().collect::<Object>())
    };
    kinds.iter().map(tagged).collect()
}

fn extra_groups(cluster: &Cluster, pool: &Pool) -> Option<Block> {
    let tag = cluster.ownership_tag();
    let same_vpc = postcondition(
        &format!("self.vpc_id == {}", network::vpc(&cluster.network, "id")),
        format!("A security group of pool {} is in another VPC than the cluster.", pool.name),
    );
    let untagged = postcondition(
        &format!("!contains(keys(self.tags), \"{tag}\")"),
        format!(
            "Load balancer controllers fail when two of a node's groups have the tag {tag}. Remove it from this one."
        ),
    );
    (!pool.security_groups.is_empty()).then(|| {
        Block::data("aws_security_group", &pool.stem)
            .set("for_each", pool::keyed(&pool.security_groups, |id| id))
            .set("id", code("each.value"))
            .nest(Block::new("lifecycle").nest(same_vpc).nest(untagged))
    })
}
