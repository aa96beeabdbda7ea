//! AWS's limits on what several fields of a spec add up to.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Base;
use crate::cluster::{Check, Flow, Peer};
use crate::diagnostic::Code;
use crate::requirements::{Grant, Role};
use crate::spec::{self, Field, Form, List, Spec, Statement};

const MAX_INLINE_POLICY: usize = 10_240;
const MAX_TAGS: usize = 50;
/// The default quota of a security group's inbound rules, and the most that it can be raised to.
const RULES: (usize, usize) = (60, 1000);

/// `own_tags` is the number of tags that terrakeel and the platform add to an instance.
pub fn verify_tags(cluster: &Base, pool: &spec::Pool, own_tags: usize, check: &mut Check) {
    let Some(key) = pool.tags.key() else { return };
    let of_pool = pool.tags.items().iter().map(|(key, _)| &key.value);
    let count = of_pool.chain(cluster.tags.keys()).collect::<BTreeSet<_>>().len();
    let limit = MAX_TAGS - own_tags;
    if count > limit && pool.tags.items().len() <= 40 {
        let message =
            format!("with the cluster's, its instances get {count} tags, but EC2 has room for {limit}");
        check.invalid(&key.span, message, "remove some");
    }
}

pub fn verify_rules(spec: &Spec, flows: &[Flow], check: &mut Check) {
    let Some(key) = spec.firewall.key() else { return };
    let mut counts = BTreeMap::new();
    for flow in flows.iter().filter(|flow| matches!(flow.to, Peer::Nodes | Peer::ControlPlane | Peer::Api)) {
        *counts.entry(&flow.to).or_insert(0) += 1;
    }
    let (most, (quota, limit)) = (counts.into_values().max().unwrap_or(0), RULES);
    let message = format!("a security group gets {most} inbound rules");
    let help = "use port ranges and wider CIDRs";
    if most > limit {
        check.invalid(&key.span, format!("{message}, and AWS allows at most {limit}"), help);
    } else if most > quota {
        let message = format!("{message}, and the default quota is {quota}");
        check.warn(Code::InvalidValue, &key.span, message, format!("{help}, or have the quota raised"));
    }
}

pub fn verify_policies(spec: &Spec, roles: &[Role], check: &mut Check) {
    for role in roles {
        let length = policy_length(&role.grants);
        if length <= MAX_INLINE_POLICY {
            continue;
        }
        let in_role = |field: &&Field<List<Statement>>| {
            let is_granted = |text: &String| role.grants.iter().any(|grant| grant.reason == *text);
            field.items().iter().filter(|it| it.description.value().is_some_and(is_granted)).count()
        };
        let source = statement_lists(spec).into_iter().filter(|field| in_role(field) > 0).max_by_key(in_role);
        let at = source.map_or(&check.top, |field| field.span_or(&check.top)).clone();
        let message = format!(
            "the inline policy of role `{}` has {length} characters or more, and IAM allows {MAX_INLINE_POLICY}",
            role.resource_name
        );
        check.invalid(&at, message, "move some statements to a managed policy, and name that in `policies`");
    }
}

/// As IAM counts it, without white space. An expression counts as nothing, since its value is not known.
fn policy_length(grants: &[Grant]) -> usize {
    let statement = |grant: &Grant| {
        let resources: Vec<&str> =
            grant.resources.iter().map(|arn| arn.literal().unwrap_or_default()).collect();
        let mut statement = json!({ "Effect": "Allow", "Action": grant.actions, "Resource": resources });
        for single in statement.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            if let Some([only]) = single.as_array().map(Vec::as_slice) {
                *single = only.clone();
            }
        }
        if let Some(condition) = grant.condition() {
            statement["Condition"] = condition;
        }
        statement
    };
    let policy =
        json!({ "Version": "2012-10-17", "Statement": grants.iter().map(statement).collect::<Vec<_>>() });
    policy.to_string().chars().filter(|c| !c.is_whitespace()).count()
}

fn statement_lists(spec: &Spec) -> Vec<&Field<List<Statement>>> {
    let mut lists = Vec::from_iter(spec.control_plane.value().map(|it| &it.statements));
    lists.extend(spec.pools.items().iter().map(|(_, pool)| &pool.statements));
    lists.extend(spec.service_accounts.items().iter().map(|account| &account.statements));
    let capabilities = spec.eks.value().into_iter().flat_map(|eks| eks.capabilities.items());
    lists.extend(capabilities.map(|(_, capability)| &capability.statements));
    for (_, addon) in spec.addons.items() {
        if let Form::Long(addon) = &addon.value {
            lists.push(&addon.statements);
        }
    }
    lists
}
