//! A pool: a template, a managed group in each zone, and each worker's name and address.

use super::{Project, iam, machine, network};
use crate::hcl::{Block, code};
use crate::platform::gce::{self, Fleet, Machine};
use crate::render::ignore_changes;
use crate::spec::SshRoute;

/// The provider adds a suffix to the first, and the group to the second.
const MAX_PREFIX_LENGTH: usize = 36;
const MAX_BASE_NAME_LENGTH: usize = 58;

pub fn blocks(project: Project, fleet: &Fleet) -> Vec<Block> {
    let zones = fleet.zones.iter().filter(|zone| fleet.machines.iter().any(|machine| machine.zone == **zone));
    let groups = zones.map(|zone| group(project, fleet, zone));
    let workers = fleet.machines.iter().flat_map(|machine| worker(project, fleet, machine));
    std::iter::once(template(project, fleet)).chain(groups).chain(workers).collect()
}

fn template(project: Project, fleet: &Fleet) -> Block {
    let disk = Block::new("disk")
        .set("boot", true)
        .set("device_name", "boot")
        .set("source_image", machine::image(fleet))
        .set("disk_size_gb", fleet.disk_gib)
        .set("disk_type", fleet.machine_type.disk_type());
    let interface = Block::new("network_interface")
        .set("subnetwork", code(network::CLUSTER_SUBNET))
        .nest_all((project.gce.ssh == SshRoute::Direct).then(|| Block::new("access_config")));
    let template = Block::resource("google_compute_instance_template", &fleet.resource_name)
        .set("name_prefix", gce::name_within(&project.cluster.name, &fleet.name, MAX_PREFIX_LENGTH) + "-")
        .set("machine_type", &fleet.machine_type.0)
        .nest(disk)
        .nest(interface);
    let reason = "A change of the startup script alone is no reason to replace the template.";
    let lifecycle = ignore_changes(&[machine::STARTUP_SCRIPT_ATTRIBUTE], reason)
        .note("A template cannot be changed, nor deleted while a group uses it.")
        .set("create_before_destroy", true);
    machine::with_common_parts(template, fleet, iam::WORKER).nest(lifecycle)
}

fn group(project: Project, fleet: &Fleet, zone: &str) -> Block {
    let cluster = &project.cluster.name;
    let template = code(format!("google_compute_instance_template.{}.self_link", fleet.resource_name));
    Block::resource("google_compute_instance_group_manager", &fleet.resource_name_in(zone))
        .about("The group has no target size: each per-instance config adds one machine.")
        .set("name", fleet.name_in(cluster, zone))
        .set("zone", zone)
        .set("base_instance_name", gce::name_within(cluster, &fleet.name, MAX_BASE_NAME_LENGTH))
        .nest(Block::new("version").set("instance_template", template))
        .nest(
            Block::new("stateful_disk")
                .about("A restarted machine keeps its disk, and so remains a node.")
                .set("device_name", "boot")
                .set("delete_rule", "ON_PERMANENT_INSTANCE_DELETION"),
        )
        .nest(
            Block::new("update_policy")
                .about("A new template applies only to new machines, since the group does not drain nodes.")
                .set("type", "OPPORTUNISTIC")
                .set("minimal_action", "REPLACE")
                .set("replacement_method", "RECREATE")
                .set("max_surge_fixed", 0)
                .set("max_unavailable_fixed", 1),
        )
        .depends_on(network::nat(project))
}

fn worker(project: Project, fleet: &Fleet, machine: &Machine) -> Vec<Block> {
    let public = machine::public_address_name(project, machine);
    let kept = |kind: &str, resource_name: &str| {
        let address = Block::new("ip_address")
            .set("address", code(format!("google_compute_address.{resource_name}.self_link")));
        Block::new(kind).set("interface_name", "nic0").nest(address)
    };
    let state = Block::new("preserved_state")
        .nest(kept("internal_ip", &machine.resource_name))
        .nest_all(public.as_ref().map(|resource_name| kept("external_ip", resource_name)));
    let group = format!("google_compute_instance_group_manager.{}", fleet.resource_name_in(&machine.zone));
    let config = Block::resource("google_compute_per_instance_config", &machine.resource_name)
        .set("name", &machine.name)
        .set("zone", code(format!("{group}.zone")))
        .set("instance_group_manager", code(format!("{group}.name")))
        .set("remove_instance_on_destroy", true)
        .nest(state);
    let public = public.map(|resource_name| network::public_address(project, &resource_name));
    let internal = network::internal_address(project, &machine.resource_name);
    [Some(internal), public, Some(config)].into_iter().flatten().collect()
}
