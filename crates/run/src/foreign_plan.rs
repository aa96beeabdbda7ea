//! The impact of a plan that Terraform will apply by itself, with none of terrakeel's drains and guards.

use std::collections::BTreeSet;

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::platform::aws::CLUSTER_TAG;
use terrakeel_core::platform::eks::render::CLUSTER;

use crate::impact::{Effect, Impact, effect_of};
use crate::summary::Line;

const UNDRAINED: Effect = Effect::outage("may terminate nodes without waiting for their pods");
const UNMAPPED: Effect =
    Effect::outage("takes away the access of a role or a user, which may be that of nodes");

/// One line for each change, the worst first. `json` is what `show -json` prints.
pub fn impacts(json: &str) -> Result<Vec<Line>> {
    let mut plan = Plan::parse(json)?;
    let addresses: Vec<String> = plan.changes.iter().map(|change| change.address.clone()).collect();
    read_generated_modules_as_roots(&mut plan);
    let mut lines = Vec::new();
    for (change, address) in plan.changes.iter().zip(addresses).filter(|(it, _)| it.action != Action::Keep) {
        let known = effect_of(change, &plan)?;
        let effect = unguarded(change).filter(|own| own.impact > known.impact).unwrap_or(known);
        let attributes = match change.action {
            Action::Replace => change.replace_paths.clone(),
            Action::Update => change.changed_attributes(),
            _ => Vec::new(),
        };
        let line = Line::new(change.action, "", &address);
        lines.push(Line { attributes, impact: effect.impact, effect: effect.reason, ..line });
    }
    lines.sort_by_key(|line| std::cmp::Reverse(line.impact));
    Ok(lines)
}

pub fn worst(lines: &[Line]) -> Impact {
    lines.iter().map(|line| line.impact).max().unwrap_or_default()
}

/// The table trusts a generated name, such as `pool_web`, only in the module that terrakeel rendered.
fn read_generated_modules_as_roots(plan: &mut Plan) {
    let is_tagged =
        |it: &&Change| [&it.before, &it.after].iter().any(|side| side["tags"][CLUSTER_TAG].is_string());
    let clusters = plan.changes.iter().filter(is_tagged);
    let modules: BTreeSet<String> =
        clusters.filter_map(|it| Some(it.address.strip_suffix(CLUSTER)?.to_owned())).collect();
    for change in &mut plan.changes {
        let mut inner = modules.iter().filter_map(|module| change.address.strip_prefix(module));
        if let Some(address) = inner.find(|address| !address.starts_with("module.")) {
            change.address = address.to_owned();
        }
    }
}

/// Where the table counts on a step or a guard of `up`.
fn unguarded(change: &Change) -> Option<Effect> {
    let (before, after) = (&change.before, &change.after);
    let shrinks = |running: &Value, limits: [&Value; 2]| {
        change.action == Action::Update
            && limits.iter().filter_map(|limit| limit.as_u64()).any(|limit| Some(limit) < running.as_u64())
    };
    match change.kind.as_str() {
        "aws_eks_node_group" => {
            let (old, new) = (&before["scaling_config"][0], &after["scaling_config"][0]);
            shrinks(&old["desired_size"], [&new["desired_size"], &new["max_size"]]).then_some(UNDRAINED)
        }
        "aws_autoscaling_group" => {
            shrinks(&before["desired_capacity"], [&after["desired_capacity"], &after["max_size"]])
                .then_some(UNDRAINED)
        }
        kind if kind.starts_with("kubernetes_config_map") && before["metadata"][0]["name"] == "aws-auth" => {
            let is_kept = change.action == Action::Forget || mapped(before).is_subset(&mapped(after));
            (!is_kept).then_some(UNMAPPED)
        }
        _ => None,
    }
}

/// The ARNs in aws-auth. There are none if its data is not known yet.
fn mapped(config_map: &Value) -> BTreeSet<&str> {
    let texts = ["mapRoles", "mapUsers"].into_iter().filter_map(|key| config_map["data"][key].as_str());
    let words = texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"'".contains(c)));
    words.filter(|word| word.starts_with("arn:") && !word.contains("{{")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resource(address: &str, action: &str, before: &Value, after: &Value) -> Value {
        let mut parts = address.rsplit('.');
        let (name, kind) = (parts.next(), parts.next());
        let change = json!({"actions": [action], "before": before, "after": after});
        json!({"address": address, "mode": "managed", "type": kind, "name": name, "change": change})
    }

    fn impacts_of(resources: &[Value]) -> Vec<(String, Impact)> {
        let lines = impacts(&json!({"resource_changes": resources}).to_string()).unwrap();
        lines.into_iter().map(|line| (line.address, line.impact)).collect()
    }

    #[test]
    fn generated_names_count_only_in_the_module_that_has_the_cluster() {
        let cluster = json!({"tags": {CLUSTER_TAG: "shop"}});
        let queue = |module: &str| {
            resource(&format!("{module}aws_sqs_queue.karpenter"), "delete", &json!({}), &Value::Null)
        };
        let found = impacts_of(&[
            resource("module.a[0].aws_eks_cluster.main", "no-op", &cluster, &cluster),
            queue("module.a[0]."),
            queue("module.a[0].module.inner."),
            queue("module.b."),
        ]);
        let expected = [
            ("module.a[0].module.inner.", Impact::DataLoss),
            ("module.b.", Impact::DataLoss),
            ("module.a[0].", Impact::None),
        ];
        assert_eq!(
            found,
            expected.map(|(module, impact)| (format!("{module}aws_sqs_queue.karpenter"), impact))
        );
    }

    #[test]
    fn a_smaller_pool_is_an_outage_since_nothing_drains_it() {
        let impact = |desired: u32, max: u32| {
            let size = |desired, max| json!({"scaling_config": [{"desired_size": desired, "max_size": max}]});
            impacts_of(&[resource("aws_eks_node_group.a", "update", &size(3, 5), &size(desired, max))])[0].1
        };
        assert_eq!([impact(2, 5), impact(3, 2)], [Impact::Outage; 2]);
        assert!(impact(4, 4) < Impact::Outage);
    }

    #[test]
    fn a_row_that_leaves_aws_auth_is_an_outage() {
        let impact = |after: &str| {
            let map = |roles: &str| json!({"metadata": [{"name": "aws-auth"}], "data": {"mapRoles": roles}});
            let before = map("- rolearn: arn:a");
            impacts_of(&[resource("kubernetes_config_map_v1.aws_auth", "update", &before, &map(after))])[0].1
        };
        assert_eq!(impact("- rolearn: arn:b"), Impact::Outage);
        assert_eq!(impact("- \"rolearn\": \"arn:a\"\n- rolearn: arn:b"), Impact::None);
    }
}
