//! Whether a node or a pod has a role that works, and whether the cluster accepts a node's.

use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use super::facts::{Cloud, Eks, PodRole, Role};
use super::machine::Machine;
use super::report::{Checked, broken, unchecked, worst};
use crate::audit::{Answer, Policy, one_or_many};
use crate::platform::aws::same_principal;
use crate::requirements::essentials::{
    Essential, IMAGES, KOPS_CONTROL_PLANE, KOPS_NODE, KUBELET, NODE_USERNAME,
};

const NODE_ENTRIES: [&str; 3] = ["EC2_LINUX", "EC2_WINDOWS", "EC2"];
const AUDIENCE: &str = "sts.amazonaws.com";

/// The role of the instance's profile, and its ARN.
pub fn node_role(machine: Machine<'_>) -> Checked<(&Role, &str)> {
    let Some(profile) = &machine.instance.profile else {
        return broken(
            "the instance has no instance profile",
            "name one with the node role in the launch template",
        );
    };
    match machine.cloud.profiles.get(profile)? {
        Some(arn) => Ok((existing(machine.cloud, arn)?, arn)),
        None => broken(
            format!("{profile} does not exist, or has no role"),
            "add the node role to that instance profile",
        ),
    }
}

fn existing<'a>(cloud: &'a Cloud, arn: &str) -> Checked<&'a Role> {
    match cloud.roles.get(arn)? {
        Some(role) => Ok(role),
        None => broken(format!("the role {arn} does not exist"), "create it again, or name another"),
    }
}

pub fn role(machine: Machine) -> Checked {
    let (role, _) = node_role(machine)?;
    require_trust(role, "ec2.amazonaws.com", &["sts:AssumeRole"])?;
    match machine.eks() {
        Some(_) => worst([kubelet(machine, role), require(role, &IMAGES)]),
        None if machine.instance.is_kops_control_plane() => require(role, &KOPS_CONTROL_PLANE),
        None => require(role, &KOPS_NODE),
    }
}

fn kubelet(machine: Machine, role: &Role) -> Checked {
    for action in KUBELET.actions {
        let checked = require_action(role, action, KUBELET.policy);
        if checked.is_err() && (*action != "eks:DescribeCluster" || machine.user_data()?.describes_cluster) {
            return checked;
        }
    }
    Ok(())
}

pub fn require(role: &Role, essential: &Essential) -> Checked {
    essential.actions.iter().try_for_each(|action| require_action(role, action, essential.policy))
}

/// `policy` is the AWS managed policy that has the action, or empty.
pub fn require_action(role: &Role, action: &str, policy: &str) -> Checked {
    let name = &role.name;
    let document = |document: &Value| Policy::Document(document.clone());
    let (policies, boundary) =
        (role.policies.iter().map(document).collect::<Vec<_>>(), role.boundary.as_ref().map(document));
    if policies.iter().chain(&boundary).any(|policy| policy.always_denies(action)) {
        return broken(
            format!("a policy of the role {name} denies `{action}`"),
            "remove that Deny statement",
        );
    }
    if policies.iter().all(|policy| policy.allows(action) == Answer::No) {
        let fix = if policy.is_empty() {
            "allow it in a policy of the role".to_owned()
        } else {
            format!("attach {policy} to the role")
        };
        return broken(format!("the role {name} is not allowed `{action}`"), fix);
    }
    if boundary.is_some_and(|boundary| boundary.allows(action) == Answer::No) {
        return broken(
            format!("the permissions boundary of the role {name} does not allow `{action}`"),
            "allow it in the boundary",
        );
    }
    Ok(())
}

/// The statements of the role's trust policy that allow `action` to a principal of this kind.
fn trusting<'a>(
    role: &'a Role,
    action: &'a str,
    kind: &'a str,
    principal: &'a str,
) -> impl Iterator<Item = &'a Value> {
    one_or_many(&role.trust["Statement"]).iter().filter(move |statement| {
        let alone = Policy::Document(serde_json::json!({ "Statement": statement }));
        let names = one_or_many(&statement["Principal"][kind]).iter().filter_map(Value::as_str);
        // China's regions name some services with `.cn` at the end.
        alone.allows(action) == Answer::Yes
            && (statement["Principal"] == "*"
                || names.map(|name| name.trim_end_matches(".cn")).any(|name| name == principal))
    })
}

fn require_trust(role: &Role, service: &str, actions: &[&str]) -> Checked {
    match actions.iter().find(|action| trusting(role, action, "Service", service).next().is_none()) {
        Some(action) => broken(
            format!("the role {} does not trust {service} for `{action}`", role.name),
            format!("allow {} to the service {service} in the role's trust policy", actions.join(" and ")),
        ),
        None => Ok(()),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mapping {
    rolearn: String,
    username: String,
    groups: Vec<String>,
}

pub fn access(machine: Machine, eks: &Eks) -> Checked {
    let Ok((role, arn)) = node_role(machine) else { return unchecked("the instance's role is not known") };
    let create = format!(
        "aws eks create-access-entry --cluster-name {} --principal-arn {arn} --type EC2_LINUX",
        machine.facts.cluster
    );
    if eks.authentication != "CONFIG_MAP" {
        match machine.cloud.access_entries.get(arn)? {
            Some(kind) if NODE_ENTRIES.contains(&kind.as_str()) => return Ok(()),
            // An entry takes the place of the role's row in aws-auth.
            Some(kind) => {
                let cause = format!(
                    "the access entry of the role {} has the type {kind}, which is not for nodes",
                    role.name
                );
                return broken(cause, format!("delete the entry, and run `{create}`"));
            }
            None if eks.authentication == "API" => {
                return broken(
                    format!("the role {} has no access entry", role.name),
                    format!("run `{create}`"),
                );
            }
            None => {}
        }
    }
    let text = machine.facts.kubernetes.mapped_roles.as_ref()?;
    let rows =
        if text.trim().is_empty() { Ok(None) } else { serde_saphyr::from_str::<Option<Vec<Mapping>>>(text) };
    let Ok(rows) = rows.map(Option::unwrap_or_default) else {
        return broken(
            "`mapRoles` in the aws-auth ConfigMap is not a YAML list of roles",
            "correct it with `kubectl edit -n kube-system configmap/aws-auth`",
        );
    };
    let without_path = format!("{}:role/{}", arn.split(":role/").next().unwrap_or_default(), role.name);
    let row = format!(
        "map {without_path} to the username {NODE_USERNAME} and the groups system:bootstrappers and system:nodes in aws-auth"
    );
    match rows.iter().rfind(|row| row.rolearn.eq_ignore_ascii_case(&without_path)) {
        Some(own)
            if [NODE_USERNAME, "system:node:{{SessionName}}"].contains(&own.username.as_str())
                && own.groups.iter().any(|group| group == "system:nodes") =>
        {
            Ok(())
        }
        Some(_) => {
            broken(format!("aws-auth maps the role {} to something other than a node", role.name), row)
        }
        None if rows.iter().any(|row| same_principal(&row.rolearn, arn)) => broken(
            format!("aws-auth names the role {} with its path, and so never matches it", role.name),
            row,
        ),
        None if eks.authentication == "CONFIG_MAP" => {
            broken(format!("the role {} is not in aws-auth", role.name), row)
        }
        None => broken(
            format!("the role {} has no access entry, and is not in aws-auth", role.name),
            format!("run `{create}`"),
        ),
    }
}

/// The role that pods get through their service account, which is `NAMESPACE/NAME`; `None` if it has none.
pub fn pod_role<'a>(cloud: &'a Cloud, eks: &Eks, account: &str) -> Checked<Option<&'a Role>> {
    let Some(PodRole { arn, uses_pod_identity }) = cloud.pod_roles.get(account)? else { return Ok(None) };
    let role = existing(cloud, arn)?;
    if *uses_pod_identity {
        require_trust(role, "pods.eks.amazonaws.com", &["sts:AssumeRole", "sts:TagSession"])?;
        return Ok(Some(role));
    }
    let provider = eks.oidc_provider_for(arn);
    match cloud.oidc_providers.get(&provider)? {
        Some(audiences) if audiences.iter().any(|audience| audience == AUDIENCE) => {}
        Some(_) => {
            return broken(
                format!("the cluster's OIDC provider lacks the audience {AUDIENCE}"),
                format!("add it to {provider}"),
            );
        }
        None => {
            let fix = format!("create one for https://{} with the audience {AUDIENCE}", eks.oidc_issuer);
            return broken(format!("{account} uses IRSA, and IAM has no OIDC provider for the cluster"), fix);
        }
    }
    let subject = format!("system:serviceaccount:{}", account.replace('/', ":"));
    let mut statements = trusting(role, "sts:AssumeRoleWithWebIdentity", "Federated", &provider);
    if statements.any(|statement| accepts(statement, &format!("{}:sub", eks.oidc_issuer), &subject)) {
        return Ok(Some(role));
    }
    let fix = format!(
        "allow sts:AssumeRoleWithWebIdentity to {provider} for the subject {subject} in the role's trust policy"
    );
    broken(format!("the role {} does not trust the service account {account}", role.name), fix)
}

/// Whether the statement's conditions on `claim`, if it has any, hold for `value`.
fn accepts(statement: &Value, claim: &str, value: &str) -> bool {
    let holds = |operator: &str, matches: &dyn Fn(&str) -> bool| {
        let wanted = &statement["Condition"][operator][claim];
        wanted.is_null() || one_or_many(wanted).iter().filter_map(Value::as_str).any(matches)
    };
    holds("StringEquals", &|wanted| wanted == value)
        && holds("StringLike", &|wanted| WildMatch::new(wanted).matches(value))
}
