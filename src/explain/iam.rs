//! `terrakeel explain iam`.

use serde::Serialize;
use serde_json::json;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::platform::aws::Base;
use terrakeel_core::platform::{eks, gce, kops, kubeadm};
use terrakeel_core::requirements::{self, Grant, Purpose, Trust};
use terrakeel_core::spec::{SshRoute, Verdict};

use crate::terminal::{BOLD, Format, Table, Terminal};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Role {
    name: String,
    address: String,
    used_by: String,
    statements: Vec<Statement>,
}

/// Either a managed `policy`, or `actions` on `resources`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    effect: String,
    policy: Option<String>,
    actions: Vec<String>,
    except_actions: Vec<String>,
    resources: Vec<String>,
    except_resources: Vec<String>,
    conditions: Vec<String>,
    component: &'static str,
    reason: String,
    without: &'static str,
}

pub fn print(cluster: &Cluster, terminal: &mut Terminal) {
    let roles: Vec<Role> = match cluster {
        Cluster::Eks(cluster) => {
            eks::requirements::roles(cluster).iter().map(|role| on_aws(cluster, role)).collect()
        }
        Cluster::Kops(cluster) => {
            kops::requirements::roles(cluster).iter().map(|role| on_aws(cluster, role)).collect()
        }
        Cluster::Kubeadm(cluster) => on_gce(cluster),
    };
    let sections: Vec<String> = roles.iter().map(|role| section(role, terminal.format)).collect();
    let text = if roles.is_empty() {
        "terrakeel creates no role for this cluster.".to_owned()
    } else {
        sections.join("\n\n")
    };
    terminal.result(&text, json!({ "roles": roles }));
}

fn section(role: &Role, format: Format) -> String {
    let Role { name, used_by, .. } = role;
    let heading = if format == Format::Markdown {
        format!("### {name}\n\nFor {used_by}.\n")
    } else {
        format!("{BOLD}{name}{BOLD:#}, for {used_by}")
    };
    if role.statements.is_empty() {
        return format!("{heading}\nIt has no permissions.");
    }
    let row = |entry: &Statement| {
        let but = |items: &[String]| items.iter().map(|item| format!("all but {item}")).collect::<Vec<_>>();
        let denial = (entry.effect == Verdict::Deny.to_string()).then(|| "DENIES".to_owned());
        let what = [
            denial.into_iter().chain(entry.policy.clone()).collect(),
            entry.actions.clone(),
            but(&entry.except_actions),
        ]
        .concat();
        let limits = [
            entry.resources.clone(),
            but(&entry.except_resources),
            entry.conditions.iter().map(|condition| format!("if {condition}")).collect(),
        ]
        .concat();
        let why = format!("{}.\nWithout it, {}.", entry.reason.trim_end_matches('.'), entry.without);
        [what.join("\n"), limits.join("\n"), entry.component.to_owned(), why]
    };
    format!(
        "{heading}\n{}",
        Table::new(["Permission", "On", "Component", "Why"], role.statements.iter().map(row)).text(format)
    )
}

fn statement(reason: &str, Purpose { component, without }: Purpose) -> Statement {
    Statement {
        effect: Verdict::Allow.to_string(),
        component,
        reason: reason.to_owned(),
        without,
        ..Statement::default()
    }
}

fn on_aws(cluster: &Base, role: &requirements::Role) -> Role {
    let attached = role.policies.iter().map(|policy| Statement {
        policy: Some(policy.arn.to_string()),
        ..statement(policy.reason, policy.purpose)
    });
    let inline = |grant: &Grant| {
        let sides =
            |items: Vec<String>, excepts| if excepts { (Vec::new(), items) } else { (items, Vec::new()) };
        let (actions, except_actions) = sides(grant.actions.clone(), grant.excepts_actions);
        let (resources, except_resources) =
            sides(grant.resources.iter().map(ToString::to_string).collect(), grant.excepts_resources);
        let conditions = grant
            .conditions
            .iter()
            .map(|condition| format!("{} {} {}", condition.key, condition.test, condition.values.join(", ")))
            .collect();
        let effect = grant.verdict.to_string();
        Statement {
            effect,
            actions,
            except_actions,
            resources,
            except_resources,
            conditions,
            ..statement(&grant.reason, grant.purpose)
        }
    };
    let used_by = match role.trust {
        Trust::ControlPlane | Trust::AutoMode | Trust::ControlPlaneMachines => "the control plane".to_owned(),
        Trust::JumpHost => "the jump host".to_owned(),
        Trust::Nodes(pool) => format!("the nodes of pool {pool}"),
        Trust::NodesOf(provisioner) => format!("the nodes of {provisioner}"),
        Trust::Pods(pods) => format!("service account {}/{}", pods.namespace, pods.service_account),
        Trust::Account => "the cluster's admins".to_owned(),
        Trust::Fargate => "Fargate".to_owned(),
        Trust::HybridNodes => "hybrid nodes".to_owned(),
        Trust::Capability => "an EKS capability".to_owned(),
    };

    Role {
        name: cluster.role_name(role),
        address: format!("aws_iam_role.{}", role.resource_name),
        used_by,
        statements: attached.chain(role.grants.iter().map(inline)).collect(),
    }
}

fn on_gce(cluster: &kubeadm::Cluster) -> Vec<Role> {
    let Some(place) = cluster.gce() else { return Vec::new() };
    let account = |name: &str, used_by: &str, grants: &[(gce::requirements::Grant, &str)]| {
        let granted = |((role, reason, purpose), on): &(gce::requirements::Grant, &str)| Statement {
            policy: Some((*role).to_owned()),
            resources: vec![(*on).to_owned()],
            ..statement(reason, *purpose)
        };
        Role {
            name: gce::name_within(&cluster.name, name, 30),
            address: format!("google_service_account.{name}"),
            used_by: used_by.to_owned(),
            statements: grants.iter().map(granted).collect(),
        }
    };
    let project = &*format!("project {}", place.project);
    let jump_host = (place.ssh == SshRoute::Bastion).then_some(("bastion", "the jump host"));
    let machines = [("control_plane", "the control plane nodes"), ("worker", "the workers")]
        .into_iter()
        .chain(jump_host);
    let ansible = account(
        "ansible",
        "Ansible",
        &[(gce::requirements::LOGIN, project), (gce::requirements::ACT_AS, "the accounts above")],
    );
    machines
        .map(|(name, used_by)| account(name, used_by, &[(gce::requirements::MACHINE, project)]))
        .chain([ansible])
        .collect()
}
