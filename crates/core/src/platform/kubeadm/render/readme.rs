//! The README of the output directory: its contents, and how to use it without terrakeel.

use crate::platform::gce::render::{FROM_OUTPUTS, KEY_FILE, Project, iam};
use crate::platform::kubeadm::{Cluster, Endpoint, Group, Machines};
use crate::render::Root;
use crate::render::readme::{
    CREATE_STATE, USE_TERRAFORM, apply, contents, introduction, join, shell, without_terrakeel,
};

pub fn readme(cluster: &Cluster, roots: &[Root]) -> String {
    let (name, kubernetes) = (&cluster.name, cluster.kubernetes);
    let project = cluster.gce().map(|gce| Project { cluster, gce });
    let what = match project {
        Some(project) => format!("Terraform and Ansible, in {}", project.gce.region),
        None => "Ansible".to_owned(),
    };
    let (tools, notes) = match (project, roots.contains(&Root::Kubernetes)) {
        (Some(_), _) => ("ansible-core, gcloud and OpenTofu", USE_TERRAFORM),
        (None, true) => ("ansible-core and OpenTofu", USE_TERRAFORM),
        (None, false) => ("ansible-core", ""),
    };
    join(vec![
        introduction(name, &format!("Kubernetes {kubernetes} with kubeadm, as plain {what}.")),
        diagram(cluster),
        contents(roots, "Network, firewall, accounts and machines"),
        without_terrakeel(tools, notes),
        format!("### Create\n\n{}", shell(&create(project, roots))),
        format!("### Connect\n\n{}", shell(&connect(project))),
        format!("### Change\n\n{}", change(project, roots)),
        format!("### Maintain\n\n{MAINTENANCE}"),
        format!("### Remove\n\n{}", shell(&remove(project, roots))),
    ])
}

fn create(project: Option<Project>, roots: &[Root]) -> String {
    let script = |root: &Root| match (root, project) {
        (Root::State, _) => CREATE_STATE.to_owned(),
        (Root::Ansible, Some(project)) => {
            write_inventory() + &create_key(project) + &playbook("up.yml -e ssh_wait_seconds=600")
        }
        (Root::Ansible, None) => playbook("up.yml"),
        (Root::Kops, _) => String::new(),
        (Root::Infra | Root::Kubernetes, _) => apply(*root),
    };
    roots.iter().map(script).collect()
}

fn connect(project: Option<Project>) -> String {
    let ssh = project.map(|project| write_inventory() + &fetch_key(project)).unwrap_or_default();
    ssh + &playbook("kubeconfig.yml") + "kubectl --kubeconfig kubeconfig get nodes\n"
}

const GCE_CAVEAT: &str = "\
Before Terraform deletes a worker, run `ansible-playbook retire.yml -e nodes=NAME`. A worker that its instance group
recreates has a new host key: remove the old one with `ssh-keygen -f ansible/known_hosts -R ADDRESS`.
";

fn change(project: Option<Project>, roots: &[Root]) -> String {
    let script = |root: &Root| match root {
        Root::State | Root::Kops => String::new(),
        Root::Infra => apply(*root) + &write_inventory(),
        Root::Ansible => playbook("up.yml"),
        Root::Kubernetes => apply(*root),
    };
    let caveat = if project.is_some() { GCE_CAVEAT } else { "" };

    format!(
        "{caveat}`probe.yml` shows what `up.yml` would do, and changes nothing. After you raise\n\
         `kubernetes_version` in \
         `ansible/group_vars/all.yml`, each run of `up.yml` upgrades by one minor version.\n\n{}",
        shell(&roots.iter().map(script).collect::<String>())
    )
}

/// A table, because these commands are not a sequence.
const MAINTENANCE: &str = "Run these in `ansible/`. The top of each playbook lists its options.\n\n\
     | To | Run |\n|---|---|\n\
     | Write a backup to `backups/`. It holds the cluster's keys | `ansible-playbook backup.yml` |\n\
     | See what a restore would do | `ansible-playbook restore.yml -e backup_path=FILE --check` |\n\
     | Reset the control plane nodes and restore, without confirmation | `ansible-playbook restore.yml -e backup_path=FILE && ansible-playbook up.yml` |\n\
     | See why containerd or a kubelet does not run | `ansible-playbook diagnose.yml` |\n\
     | See when the certificates expire | `ansible-playbook certs.yml` |\n\
     | Renew them | `ansible-playbook certs.yml -e renew=true` |\n\
     | Replace the key that encrypts Secrets | `ansible-playbook rotate_key.yml` |\n\
     | Update the hosts' packages, with drains and reboots | `ansible-playbook patch.yml` |\n";

fn remove(project: Option<Project>, roots: &[Root]) -> String {
    let releases = if roots.contains(&Root::Kubernetes) { "tofu -chdir=kubernetes destroy\n" } else { "" };
    if project.is_none() {
        return releases.to_owned() + &playbook("down.yml");
    }
    format!(
        "{releases}tofu -chdir=infra destroy\n\
         rm -f kubeconfig ansible/ca.crt ansible/known_hosts ansible/ssh_key*\n"
    )
}

fn playbook(arguments: &str) -> String {
    format!("(cd ansible && ansible-playbook {arguments})\n")
}

fn diagram(cluster: &Cluster) -> String {
    let api = match &cluster.machines {
        Machines::Hosts(hosts) => match &hosts.endpoint {
            Endpoint::OnlyControlPlane => "API".to_owned(),
            Endpoint::VirtualIp(address) => format!("API at virtual IP {address}"),
            Endpoint::LoadBalancer { host, .. } => format!("API at {host}"),
        },
        Machines::Gce(gce) => gce
            .api_allow
            .iter()
            .fold("API, for".to_owned(), |text, cidr| format!("{text}<br>{}", cidr.in_diagram())),
    };
    let node = |group: &Group| {
        let count = group.nodes.len();
        let members = if count > 5 { format!("{count} nodes") } else { group.nodes.join(", ") };
        format!("{}[\"{}<br>{members}\"]", group.ansible_name(), group.name)
    };
    let mut lines =
        vec!["flowchart LR".to_owned(), format!("  api([\"{api}\"]) --> {}", node(&cluster.control_plane))];
    lines.extend(cluster.pools.iter().map(|pool| format!("  {} --> api", node(pool))));
    format!("```mermaid\n{}\n```\n", lines.join("\n"))
}

fn write_inventory() -> String {
    FROM_OUTPUTS
        .map(|(output, file)| format!("tofu -chdir=infra output -raw {output} > ansible/{file}\n"))
        .concat()
}

fn create_key(project: Project) -> String {
    let (id, secret) = (&project.gce.project, iam::secret_id(project));
    let account = format!("{}@{id}.iam.gserviceaccount.com", iam::account_id(project, iam::ANSIBLE));
    format!(
        "ssh-keygen -t ed25519 -N '' -f ansible/{KEY_FILE}\n\
         gcloud compute os-login ssh-keys add --key-file ansible/{KEY_FILE}.pub --project {id} --impersonate-service-account {account}\n\
         gcloud secrets versions add {secret} --project {id} --data-file ansible/{KEY_FILE}\n"
    )
}

fn fetch_key(project: Project) -> String {
    format!(
        "(umask 077 && gcloud secrets versions access latest --secret {} --project {} --out-file ansible/{KEY_FILE})\n",
        iam::secret_id(project),
        project.gce.project
    )
}
