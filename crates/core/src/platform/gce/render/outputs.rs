//! What Ansible needs to know of the machines, and what the user's other Terraform may refer to.

use super::{Project, api, iam, machine, network};
use crate::hcl::{Block, Expr, Object, call, code, heredoc};
use crate::platform::gce::{self, Fleet, Machine};
use crate::render::output;
use crate::spec::SshRoute;

/// Each output that is the text of a file in `ansible/`, and that file.
pub const FROM_OUTPUTS: [(&str, &str); 2] = [("inventory", "inventory.yml"), ("ssh_config", "ssh_config")];
/// The file in `ansible/` that holds the private key while it is in use.
pub const KEY_FILE: &str = "ssh_key";
pub const MACHINES_OUTPUT: &str = "machines";

pub fn blocks(project: Project) -> [Block; 9] {
    let [(inventory_name, _), (ssh_config_name, _)] = FROM_OUTPUTS;
    [
        output(inventory_name, "Ansible's inventory", call("yamlencode", inventory(project))),
        output(ssh_config_name, "How SSH reaches the machines", heredoc(&ssh_config(project))),
        output(
            MACHINES_OUTPUT,
            "Where each machine is, and the address that SSH connects to",
            machines(project),
        ),
        output("ssh_account", "The account that Ansible logs in as", iam::attribute(iam::ANSIBLE, "email")),
        output(
            "ssh_key_secret",
            "The secret that holds its key",
            code("google_secret_manager_secret.ssh_key.id"),
        ),
        output("cluster_name", "The cluster's name", &project.cluster.name),
        output("network_id", "The cluster's VPC network", network::id()),
        output("subnetwork_id", "The subnet that the nodes are in", code(network::CLUSTER_SUBNET)),
        output(
            "node_service_accounts",
            "The accounts that the nodes run as, by which firewall rules select them",
            [iam::CONTROL_PLANE, iam::WORKER]
                .map(|name| (name, iam::attribute(name, "email")))
                .into_iter()
                .collect::<Object>(),
        ),
    ]
}

fn inventory(project: Project) -> Object {
    let host = |machine: &Machine| {
        let variables = Object::new()
            .set("ansible_host", ssh_address(project, machine))
            .set("node_address", network::address(&machine.resource_name));
        (machine.name.clone(), variables)
    };
    let members =
        |fleet: &Fleet| Object::new().set("hosts", fleet.machines.iter().map(host).collect::<Object>());
    let balancer = project.gce.has_load_balancers().then(|| network::address(api::INTERNAL));
    let variables = Object::new()
        .set("api_public_address", network::address(api::PUBLIC))
        .set_some("api_load_balancer", balancer);
    let pools: Object =
        project.gce.pools.iter().map(|fleet| (&fleet.resource_name, members(fleet))).collect();
    Object::new()
        .set("all", Object::new().set("vars", variables))
        .set("control_plane", members(&project.gce.control_plane))
        .set("workers", Object::new().set("children", pools))
}

fn ssh_config(project: Project) -> String {
    let jump_host = jump_host_name(project);
    let mut sections = Vec::new();
    for (name, zone, address) in ssh_targets(project) {
        let proxy = match (project.gce.ssh, &jump_host) {
            (_, Some(jump_host)) if *jump_host != name => format!("  ProxyJump {jump_host}\n"),
            (SshRoute::Iap, _) => format!(
                "  ProxyCommand gcloud compute start-iap-tunnel {name} 22 --listen-on-stdin --project {} --zone {zone}\n",
                project.gce.project
            ),
            _ => String::new(),
        };
        sections.push(format!("Host {name} ${{{address}}}\n  HostName ${{{address}}}\n{proxy}"));
    }
    sections.push(format!(
        "Host *\n  User sa_${{{}}}\n  IdentityFile {KEY_FILE}\n  IdentitiesOnly yes\n  \
         StrictHostKeyChecking accept-new\n  UserKnownHostsFile known_hosts\n  UpdateHostKeys no\n",
        iam::attribute(iam::ANSIBLE, "unique_id")
    ));
    sections.join("\n")
}

fn machines(project: Project) -> Object {
    let entry = |(name, zone, address)| (name, Object::new().set("zone", zone).set("address", address));
    ssh_targets(project).into_iter().map(entry).collect()
}

/// Each machine's name and zone, and the address that SSH connects to.
fn ssh_targets(project: Project<'_>) -> Vec<(String, &String, Expr)> {
    let mut targets = Vec::new();
    if let Some((name, zone)) = jump_host_name(project).zip(project.gce.zones.first()) {
        targets.push((name, zone, network::address(iam::BASTION)));
    }
    for machine in project.gce.fleets().flat_map(|fleet| &fleet.machines) {
        targets.push((machine.name.clone(), &machine.zone, ssh_address(project, machine)));
    }
    targets
}

fn jump_host_name(project: Project) -> Option<String> {
    (project.gce.ssh == SshRoute::Bastion).then(|| gce::name(&project.cluster.name, iam::BASTION))
}

fn ssh_address(project: Project, machine: &Machine) -> Expr {
    match machine::public_address_name(project, machine) {
        Some(public) if project.gce.ssh == SshRoute::Direct => network::address(&public),
        _ => network::address(&machine.resource_name),
    }
}
