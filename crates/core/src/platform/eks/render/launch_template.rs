//! A pool's launch template. A new version of it triggers a rolling update.

use super::references::keyed;
use super::{firewall, launch, user_data, versions};
use crate::cluster::{Pins, Tags, names};
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::aws::render::network;
use crate::platform::aws::{Disk, NodeIdentity, SshKey};
use crate::platform::eks::{Cluster, Pool};
use crate::render::ignore_changes;
use crate::render::{postcondition, string_variable};
use crate::spec::{Os, Tier};

/// The id and the version of the template that the pool launches from.
pub fn reference(pool: &Pool) -> (Expr, Expr) {
    let attribute = |name| code(format!("aws_launch_template.{}.{name}", pool.resource_name));
    match &pool.template {
        Some(own) => ((&own.id).into(), (&own.version).into()),
        None => (attribute("id"), attribute("latest_version")),
    }
}

pub fn blocks(cluster: &Cluster, pins: &Pins, pool: &Pool) -> Vec<Block> {
    if pool.template.is_some() {
        return Vec::new();
    }
    let mut blocks = Vec::new();
    let ami = ami(cluster, pins, pool, &mut blocks);
    let name = names::regional(&cluster.name, &pool.resource_name);
    let key_name = key_pair(pool, &name, &mut blocks);
    let key = disk_key(pool, &mut blocks);
    let groups = security_groups(cluster, pool, &mut blocks);
    // An existing public subnet may not assign public addresses. For a managed pool, EKS requires that it does.
    let asks_for_address = !pool.managed && pool.tier == Tier::Public && !cluster.network.is_new();
    let interfaces = launch::interfaces(pool, &groups, asks_for_address);
    let groups = interfaces.is_empty().then_some(groups);
    let placement = launch::placement_group(cluster, pool, &mut blocks);
    // EKS reads a Capacity Block's type from the template.
    let names_type = !pool.managed || pool.launch.has_capacity_block();

    let template = Block::resource("aws_launch_template", &pool.resource_name)
        .set("name", &name)
        .set_some("description", (!pool.managed).then(|| description(pins, pool)))
        .set_some("tags", pins.has_new_description(pool).then(|| description_tag(pins, pool)))
        .set_some("image_id", ami)
        .set_some("instance_type", pool.machine_types.first().filter(|_| names_type))
        .set_some("key_name", key_name)
        .set_some("vpc_security_group_ids", groups)
        .set_some("user_data", user_data::text(cluster, pool).map(|text| call("base64encode", text)))
        .nest_all(instance_profile(pool))
        .nest_all(interfaces)
        .nest_all(placement.map(|name| Block::new("placement").set("group_name", name)))
        .nest_all(launch::reservation(pool))
        .nest_all(disks(pool, key.as_ref()))
        .nest(
            Block::new("metadata_options")
                .set("http_tokens", pool.metadata_tokens.to_string())
                .set("http_put_response_hop_limit", pool.metadata_hop_limit)
                .set("instance_metadata_tags", "disabled"),
        )
        .nest_all(pool.detailed_monitoring.then(|| Block::new("monitoring").set("enabled", true)))
        .nest_all(tag_specifications(cluster, pool))
        .nest(ignore_changes(
            &["metadata_options[0].instance_metadata_tags"],
            "EC2 refuses the nodes' tags in metadata. A template in use keeps its setting, and so its nodes.",
        ));
    blocks.push(template);
    blocks
}

/// The name of the key pair. If the spec gives a public key, this adds the key pair to `blocks`.
fn key_pair(pool: &Pool, name: &str, blocks: &mut Vec<Block>) -> Option<Expr> {
    let resource_name = &pool.resource_name;
    // A new key needs a new name, because only that changes the template and so replaces the nodes.
    let (name, key) = match (&pool.ssh_key_file, &pool.ssh_key) {
        (Some(path), _) => {
            let description = format!("The public key of pool {}. Another key replaces its nodes", pool.name);
            blocks.push(
                string_variable(&format!("{resource_name}_ssh_key_file"), description).set("default", path),
            );
            let key = code(format!("trimspace(file(pathexpand(var.{resource_name}_ssh_key_file)))"));
            (code(format!("\"{name}-${{substr(sha256({key}), 0, 8)}}\"")), key)
        }
        (None, Some(SshKey::Public(key))) => {
            (format!("{name}-{}", &names::digest(key.as_bytes())[..8]).into(), key.into())
        }
        (None, Some(SshKey::Existing(name))) => return Some(name.into()),
        (None, None) => return None,
    };
    blocks.push(Block::resource("aws_key_pair", resource_name).set("key_name", name).set("public_key", key));
    Some(code(format!("aws_key_pair.{resource_name}.key_name")))
}

/// The ARN of the KMS key. If the spec gives no ARN, this adds a data source to `blocks`.
pub fn disk_key(pool: &Pool, blocks: &mut Vec<Block>) -> Option<Expr> {
    let key = pool.disk_key.as_ref()?;
    if key.literal().is_none_or(|key| key.starts_with("arn:")) {
        return Some(key.into());
    }
    blocks.push(Block::data("aws_kms_key", &pool.resource_name).set("key_id", key));
    Some(code(format!("data.aws_kms_key.{}.arn", pool.resource_name)))
}

/// The ids of the security groups. If the pool has groups of its own, this adds their checks to `blocks`.
pub fn security_groups(cluster: &Cluster, pool: &Pool, blocks: &mut Vec<Block>) -> Expr {
    let shared = list([firewall::node_group(cluster)]);
    if pool.security_groups.is_empty() {
        return shared;
    }
    blocks.push(extra_groups(cluster, pool));
    code(format!("concat({shared}, values(data.aws_security_group.{})[*].id)", pool.resource_name))
}

/// The AMI's id. While the lock has no pin for it, this adds a lookup to `blocks`.
pub fn ami(cluster: &Cluster, pins: &Pins, pool: &Pool, blocks: &mut Vec<Block>) -> Option<Expr> {
    let Some((before, after)) = pool.ami_parameter_around_version().filter(|_| !pool.managed) else {
        return pool.image.as_ref().map(Expr::from);
    };
    if let Some(pin) = pins.ami(pool, cluster) {
        return Some(versions::ami(pins, pool, pin));
    }
    let lookup = Block::data("aws_ssm_parameter", &pool.resource_name)
        .set("name", code(format!("\"{before}${{var.pool_version}}{after}\"")));
    let held = Block::resource("terraform_data", &pool.resource_name)
        .about("Pins the AMI until the Kubernetes version changes, or you `-replace` this resource.")
        .set("input", code(format!("data.aws_ssm_parameter.{}.insecure_value", pool.resource_name)))
        .set("triggers_replace", code(format!("data.aws_ssm_parameter.{}.name", pool.resource_name)))
        .nest(Block::new("lifecycle").set("ignore_changes", list([code("input")])));
    blocks.extend([lookup, held]);
    Some(code(format!("terraform_data.{}.output", pool.resource_name)))
}

/// Describes settings that are not in the template, so that changing them also creates a new version of it.
fn description(pins: &Pins, pool: &Pool) -> Expr {
    let nodes = pool.describe_nodes();
    if !pins.has_new_description(pool) {
        return nodes.into();
    }
    // A running instance keeps the credentials of its profile's earlier role, which is then deleted.
    match pool.identity {
        NodeIdentity::Role(_) => {
            code(format!("\"{nodes}, as ${{aws_iam_instance_profile.{}.role}}\"", pool.resource_name))
        }
        _ => format!("{nodes}, with its own role").into(),
    }
}

fn description_tag(pins: &Pins, pool: &Pool) -> Object {
    Object::new()
        .note("The provider does not plan a new version for a new description alone, and then fails.")
        .set("terrakeel/description", description(pins, pool))
}

fn instance_profile(pool: &Pool) -> Option<Block> {
    let arn = match &pool.identity {
        NodeIdentity::InstanceProfile(arn) => arn.into(),
        _ => code(format!("aws_iam_instance_profile.{}.arn", pool.resource_name)),
    };
    (!pool.managed).then(|| Block::new("iam_instance_profile").set("arn", arn))
}

fn disks(pool: &Pool, key: Option<&Expr>) -> Vec<Block> {
    let device = |name: &str, volume: Block| {
        Block::new("block_device_mappings")
            .set("device_name", name)
            .nest(volume.set("encrypted", true).set_some("kms_key_id", key.cloned()))
    };
    let volume = |disk: &Disk| {
        Block::new("ebs")
            .set("volume_size", disk.gib)
            .set("volume_type", disk.kind.to_string())
            .set_some("iops", disk.iops)
            .set_some("throughput", disk.throughput)
    };
    let data = volume(&pool.disk);
    let mut devices = match pool.os {
        Os::Al2023 => vec![device("/dev/xvda", data)],
        Os::Bottlerocket => {
            vec![device("/dev/xvda", Block::new("ebs").set("volume_type", "gp3")), device("/dev/xvdb", data)]
        }
    };
    for (name, disk) in &pool.launch.volumes {
        devices.push(device(name, volume(disk).set("delete_on_termination", true)));
    }
    devices
}

/// The provider's default tags do not reach instances that EC2 launches.
pub fn instance_tags(cluster: &Cluster, pool: &Pool) -> Tags {
    let mut tags = cluster.tags.clone();
    tags.insert("Name".to_owned(), names::regional(&cluster.name, &pool.resource_name));
    tags.extend(pool.tags.clone());
    tags
}

fn tag_specifications(cluster: &Cluster, pool: &Pool) -> Vec<Block> {
    let tags = instance_tags(cluster, pool);
    // A name helps to find an instance; a disk is found through its instance.
    let kinds: &[&str] = if tags.len() > 1 { &["instance", "volume"] } else { &["instance"] };
    let tagged = |kind: &&str| {
        Block::new("tag_specifications")
            .set("resource_type", *kind)
            .set("tags", tags.iter().collect::<Object>())
    };
    kinds.iter().map(tagged).collect()
}

fn extra_groups(cluster: &Cluster, pool: &Pool) -> Block {
    let tag = cluster.ownership_tag();
    let condition = format!("self.vpc_id == {}", network::vpc(&cluster.network, "id"));
    let message = format!("A security group of pool {} is in another VPC than the cluster.", pool.name);
    let same_vpc = postcondition(&condition, message);
    let untagged = postcondition(
        &format!("!contains(keys(self.tags), \"{tag}\")"),
        format!(
            "Load balancer controllers fail when two of a node's groups have the tag {tag}. Remove it from this one."
        ),
    );

    Block::data("aws_security_group", &pool.resource_name)
        .set("for_each", keyed(&pool.security_groups, |id| id))
        .set("id", code("each.value"))
        .nest(Block::new("lifecycle").nest(same_vpc).nest(untagged))
}
