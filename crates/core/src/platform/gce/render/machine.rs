//! The instances that are in no managed group, and the settings that all instances share.

use super::{Project, api, iam, network};
use crate::catalog::gce::MachineType;
use crate::hcl::{Block, Expr, Object, code, list};
use crate::platform::gce::{Fleet, Machine};
use crate::render::ignore_changes;
use crate::spec::SshRoute;

pub const STARTUP_SCRIPT_FILE: &str = "publish-host-keys.sh";
pub const STARTUP_SCRIPT: &str = include_str!("publish-host-keys.sh");
/// As `ignore_changes` names it.
pub const STARTUP_SCRIPT_ATTRIBUTE: &str = r#"metadata["startup-script"]"#;

pub fn control_planes(project: Project) -> Vec<Block> {
    let fleet = &project.gce.control_plane;
    let blocks = |machine: &Machine| {
        let public = public_address_name(project, machine);
        let own_public = public.as_ref().filter(|resource_name| *resource_name != api::PUBLIC);
        let interface = Block::new("network_interface")
            .set("subnetwork", code(network::CLUSTER_SUBNET))
            .set("network_ip", network::address(&machine.resource_name))
            .nest_all(public.as_deref().map(access_config));
        let instance = instance(project, &machine.resource_name, &machine.zone, fleet, interface);
        let addresses = own_public.map(|resource_name| network::public_address(project, resource_name));
        let internal = network::internal_address(project, &machine.resource_name);
        [Some(internal), addresses, Some(instance.nest(lifecycle()))].into_iter().flatten()
    };
    fleet.machines.iter().flat_map(blocks).collect()
}

pub fn jump_host(project: Project) -> Vec<Block> {
    let (Some(zone), SshRoute::Bastion) = (project.gce.zones.first(), project.gce.ssh) else {
        return Vec::new();
    };
    let fleet = Fleet {
        resource_name: iam::BASTION.to_owned(),
        machine_type: MachineType("e2-micro".to_owned()),
        image: None,
        disk_gib: 10,
        cloud_init: None,
        ..project.gce.control_plane.clone()
    };
    let interface = Block::new("network_interface")
        .set("subnetwork", code("google_compute_subnetwork.bastion.id"))
        .nest(access_config(iam::BASTION));
    let instance = instance(project, iam::BASTION, zone, &fleet, interface)
        .about("The only machine that accepts SSH from outside. Ansible connects through it.")
        .set("allow_stopping_for_update", true);
    vec![network::public_address(project, iam::BASTION), instance.nest(lifecycle())]
}

/// The Terraform name of the machine's public address, if it has one.
pub fn public_address_name(project: Project, machine: &Machine) -> Option<String> {
    let is_only_control_plane =
        matches!(&project.gce.control_plane.machines[..], [only] if only.name == machine.name);
    if is_only_control_plane {
        return Some(api::PUBLIC.to_owned());
    }
    (project.gce.ssh == SshRoute::Direct).then(|| format!("{}_public", machine.resource_name))
}

/// It runs as the service account that has the fleet's Terraform name.
fn instance(project: Project, resource_name: &str, zone: &str, fleet: &Fleet, interface: Block) -> Block {
    let disk = Block::new("initialize_params")
        .set("image", image(fleet))
        .set("size", fleet.disk_gib)
        .set("type", fleet.machine_type.disk_type());
    let instance = project
        .resource("google_compute_instance", resource_name)
        .set("zone", zone)
        .set("machine_type", &fleet.machine_type.0)
        .nest(Block::new("boot_disk").nest(disk))
        .nest(interface);
    with_common_parts(instance, fleet, &fleet.resource_name)
}

/// For an instance, or for a template.
pub fn with_common_parts(block: Block, fleet: &Fleet, account: &str) -> Block {
    let mut metadata = Object::new()
        .set("enable-oslogin", "TRUE")
        .note("The machine publishes its SSH host keys as guest attributes.")
        .set("enable-guest-attributes", "TRUE")
        .set("startup-script", contents_of(STARTUP_SCRIPT_FILE));
    if fleet.cloud_init.is_some() {
        metadata = metadata.set("user-data", contents_of(&cloud_init_file(fleet)));
    }
    // Secure Boot would refuse a GPU's driver, and an image of the user's may not support any of this.
    let shield = Block::new("shielded_instance_config").set("enable_secure_boot", true);
    block
        .nest(
            Block::new("service_account")
                .set("email", iam::attribute(account, "email"))
                .set("scopes", list(["cloud-platform"])),
        )
        .nest_all((fleet.image.is_none() && fleet.machine_type.can_migrate()).then_some(shield))
        .nest_all(scheduling(fleet))
        .set("metadata", metadata)
}

fn contents_of(file: &str) -> Expr {
    code(format!("file(\"${{path.module}}/{file}\")"))
}

fn scheduling(fleet: &Fleet) -> Option<Block> {
    let scheduling = Block::new("scheduling").set("on_host_maintenance", "TERMINATE");
    if !fleet.spot {
        return (!fleet.machine_type.can_migrate()).then_some(scheduling);
    }
    Some(
        scheduling
            .about("A preempted machine is stopped, and its group starts it again when there is capacity.")
            .set("provisioning_model", "SPOT")
            .set("preemptible", true)
            .set("automatic_restart", false)
            .set("instance_termination_action", "STOP"),
    )
}

pub fn image(fleet: &Fleet) -> Expr {
    let suffix = if fleet.machine_type.is_arm() { "-arm64" } else { "" };
    let debian = || format!("projects/debian-cloud/global/images/family/debian-13{suffix}").into();
    fleet.image.as_ref().map_or_else(debian, Expr::from)
}

pub fn cloud_init_file(fleet: &Fleet) -> String {
    format!("cloud-init-{}.yaml", fleet.name)
}

fn access_config(resource_name: &str) -> Block {
    Block::new("access_config").set("nat_ip", network::address(resource_name))
}

fn lifecycle() -> Block {
    ignore_changes(
        &["boot_disk[0].initialize_params[0].image", STARTUP_SCRIPT_ATTRIBUTE],
        "A newer image would replace the machine. One that exists has published its host keys.",
    )
}
