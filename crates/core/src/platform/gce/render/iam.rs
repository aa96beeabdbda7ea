//! Service accounts: one for each kind of machine, and one that Ansible logs in as.

use super::Project;
use crate::hcl::{Block, Expr, code};
use crate::platform::gce;
use crate::platform::gce::requirements::{ACT_AS, Grant, LOGIN, MACHINE};
use crate::spec::SshRoute;

pub const CONTROL_PLANE: &str = "control_plane";
pub const WORKER: &str = "worker";
pub const BASTION: &str = "bastion";
pub const ANSIBLE: &str = "ansible";
pub const ANSIBLE_ACCOUNT: &str = "google_service_account.ansible";

pub fn attribute(resource_name: &str, attribute: &str) -> Expr {
    code(format!("google_service_account.{resource_name}.{attribute}"))
}

pub fn account_id(project: Project, resource_name: &str) -> String {
    let id = gce::name_within(&project.cluster.name, resource_name, 30);
    // Google takes 6 to 30 characters.
    if id.len() < 6 { format!("{id}-account") } else { id }
}

pub fn secret_id(project: Project) -> String {
    gce::name(&project.cluster.name, "ssh_key")
}

pub fn of_machines(project: Project) -> Vec<Block> {
    let mut accounts = vec![(CONTROL_PLANE, "Control planes"), (WORKER, "Workers")];
    if project.gce.ssh == SshRoute::Bastion {
        accounts.push((BASTION, "Jump host"));
    }
    let blocks = |(resource_name, machines): (&str, &str)| {
        [
            account(project, resource_name, machines),
            on_project(project, resource_name, MACHINE),
            Block::resource("google_service_account_iam_member", &format!("ansible_as_{resource_name}"))
                .about(ACT_AS.1)
                .set("service_account_id", attribute(resource_name, "name"))
                .set("role", ACT_AS.0)
                .set("member", attribute(ANSIBLE, "member")),
        ]
    };
    accounts.into_iter().flat_map(blocks).collect()
}

pub fn of_ansible(project: Project) -> [Block; 3] {
    [
        account(project, ANSIBLE, "Ansible").about("Ansible logs in as this account, through OS Login."),
        login(project),
        Block::resource("google_secret_manager_secret", "ssh_key")
            .about(
                "Holds the account's SSH key. The key is added outside Terraform, so that it is in no state.",
            )
            .set("secret_id", secret_id(project))
            .nest(Block::new("replication").nest(Block::new("auto"))),
    ]
}

/// The condition does not list the machines, so adding or removing one never waits for IAM to propagate.
fn login(project: Project) -> Block {
    let name = &project.cluster.name;
    let expression =
        format!("resource.name.extract('/instances/{{name}}').startsWith('{}')", gce::name_prefix(name));
    let condition =
        Block::new("condition").set("title", format!("Machines of {name}")).set("expression", expression);
    let lifecycle = Block::new("lifecycle")
        .note("A new condition replaces the binding, and Ansible must not be locked out in between.")
        .set("create_before_destroy", true);
    on_project(project, ANSIBLE, LOGIN).nest(condition).nest(lifecycle)
}

fn account(project: Project, resource_name: &str, user: &str) -> Block {
    Block::resource("google_service_account", resource_name)
        .set("account_id", account_id(project, resource_name))
        .set("display_name", format!("{user} of {}", project.cluster.name))
}

fn on_project(project: Project, resource_name: &str, (role, reason, _): Grant) -> Block {
    Block::resource("google_project_iam_member", resource_name)
        .about(reason)
        .set("project", &project.gce.project)
        .set("role", role)
        .set("member", attribute(resource_name, "member"))
}
