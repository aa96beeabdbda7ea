//! Changes that kops accepts, and that a running cluster does not survive.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use terrakeel_clients::kops::Manifests;
use terrakeel_clients::kubernetes::Node;
use terrakeel_clients::terraform::{Action, Change, Plan, PlanOptions};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::kops::render::{CLUSTER_FILE, MANIFESTS, OWNER};
use terrakeel_core::render::Root;

use crate::platform::kops::context::Context;

/// Fields of the Cluster's `spec`, with the field of terrakeel's spec that each comes from.
const FIXED: [(&str, &str); 6] = [
    ("/networkID", "network.vpc"),
    ("/nonMasqueradeCIDR", "network.podCidr"),
    ("/serviceClusterIPRange", "network.serviceCidr"),
    ("/api/loadBalancer/type", "api.public"),
    ("/topology/dns/type", "kops.dns"),
    ("/configBase", "kops.stateStore"),
];
/// The names of the generated security groups, apart from the jump host's.
const GROUPS: [&str; 3] = ["api", "control_plane", "nodes"];
const OR_NEW_CLUSTER: &str = "or create a new cluster beside this one";

fn impossible(message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::ImpossibleChange, message, help)
}

/// Refuses such a change before `infra/` has changed anything for it.
pub fn verify_template(cx: &mut Context) -> Result<()> {
    let Some(stored) = &cx.platform.stored else { return Ok(()) };
    verify(stored, &template(cx)?)
}

/// An output directory that disagrees about etcd may be an old checkout, and is no ground for deleting anything.
pub fn verify_etcd_in_template(cx: &mut Context) -> Result<()> {
    let Some(stored) = &cx.platform.stored else { return Ok(()) };
    etcd(stored, &template(cx)?).into_iter().collect::<Diagnostics>().into_result()
}

/// The template is YAML too, unless a hand edit has put logic in it. Only Terraform can fill that in.
fn template(cx: &Context) -> Result<Manifests> {
    let path = cx.output.root(Root::Kops).join(CLUSTER_FILE);
    let text = fs_err::read_to_string(path).map_err(|error| {
        let help = format!("restore kops/{CLUSTER_FILE}, which has to be compared with the running cluster");
        Diagnostic::error(Code::InvalidManifest, error.to_string(), help)
    })?;
    let errors = match Manifests::parse(&text) {
        Ok(manifests) => return Ok(manifests),
        Err(errors) => errors,
    };
    let (state, planned) = (cx.state(Root::Infra)?, cx.plan_with(Root::Infra, &PlanOptions::default())?);
    // An empty plan is never read, so it has no outputs.
    let filled = if planned.plan.has_changes() {
        planned.plan.outputs.get(MANIFESTS)
    } else {
        Some(state.output(MANIFESTS))
    };
    match filled.and_then(Json::as_str) {
        Some(text) => Manifests::parse(text),
        None => Err(errors),
    }
}

pub fn verify(stored: &Manifests, wanted: &Manifests) -> Result<()> {
    let (old, new) = (&stored.cluster["spec"], &wanted.cluster["spec"]);
    let found = [etcd(stored, wanted), version(stored, wanted), ssh_key(old, new), subnets(stored, new)];
    let mut found: Diagnostics = found.into_iter().flatten().collect();
    let plugin =
        |spec: &Json| spec["networking"].as_object().and_then(|plugins| plugins.keys().next().cloned());
    let text = |spec: &Json, pointer| Some(spec.pointer(pointer)?.as_str()?.to_owned());
    let fixed = FIXED.map(|(pointer, field)| (field, text(old, pointer), text(new, pointer)));
    for (field, old, new) in fixed.into_iter().chain([("network.cni", plugin(old), plugin(new))]) {
        if old != new && !new.as_ref().is_some_and(|new| new.contains("${")) {
            let [old, new] = [old, new].map(|value| value.unwrap_or_else(|| "the default".to_owned()));
            let message = format!("a running cluster cannot go from {old} to {new}");
            found.push(impossible(message, format!("restore `{field}`, {OR_NEW_CLUSTER}")));
        }
    }
    for group in wanted.groups.iter().filter(|group| Manifests::is_control_plane(group)) {
        let name = Manifests::name_of(group);
        if let Some(old) =
            stored.group(name).map(|old| zone(stored, old)).filter(|old| *old != zone(wanted, group))
        {
            let message =
                format!("{name} cannot leave zone {}, where its etcd volumes are", old.unwrap_or_default());
            found.push(impossible(message, format!("restore its subnet, {OR_NEW_CLUSTER}")));
        }
    }
    found.into_result()
}

/// kops would create empty volumes for the new names, and the cluster would start over without its data.
fn etcd(stored: &Manifests, wanted: &Manifests) -> Option<Diagnostic> {
    let members = |manifests: &Manifests| -> BTreeSet<String> {
        let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let clusters = manifests.cluster["spec"]["etcdClusters"].as_array().into_iter().flatten();
        let of = |etcd: &Json| -> Vec<String> {
            let members = etcd["etcdMembers"].as_array().into_iter().flatten();
            members.map(|member| format!("{}/{}", text(&etcd["name"]), text(&member["name"]))).collect()
        };
        clusters.flat_map(of).collect()
    };
    let [old, new] = [stored, wanted].map(|manifests| Vec::from_iter(members(manifests)).join(", "));
    let help = format!("restore `controlPlane.count` and the names in kops/{CLUSTER_FILE}, {OR_NEW_CLUSTER}");
    (old != new).then(|| impossible(format!("etcd's members are {old}, and cannot become {new}"), help))
}

/// kops would go on starting machines with the old key pair, which Terraform would have deleted.
fn ssh_key(old: &Json, new: &Json) -> Option<Diagnostic> {
    let has_key = |spec: &Json| spec["sshKeyName"].as_str().is_some_and(|name| !name.is_empty());
    let help = "set `sshKey` to a new key whose private half you throw away";
    (has_key(old) && !has_key(new))
        .then(|| impossible("kops cannot take the SSH key out of a running cluster".to_owned(), help))
}

/// kops cannot take a subnet from the load balancer, and stores no Cluster that lacks one of a stored group.
fn subnets(stored: &Manifests, new: &Json) -> Option<Diagnostic> {
    let old = &stored.cluster["spec"];
    let [before, after] = [old, new].map(|spec| spec["subnets"].as_array().map_or(&[][..], Vec::as_slice));
    let is_internal = old["api"]["loadBalancer"]["type"] == "Internal";
    let mut gone = before.iter().filter(|subnet| after.iter().all(|kept| kept["name"] != subnet["name"]));
    gone.find_map(|subnet| {
        let uses_it = |group: &&Json| {
            group["spec"]["subnets"].as_array().is_some_and(|names| names.contains(&subnet["name"]))
        };
        let (user, help) = if (subnet["type"] == "Private") == is_internal {
            ("the API's load balancer", format!("restore it, {OR_NEW_CLUSTER}"))
        } else {
            let group = Manifests::name_of(stored.groups.iter().find(uses_it)?);
            (group, "keep it for one more `up`, in which the machines move out".to_owned())
        };
        Some(impossible(format!("subnet {} cannot go while {user} is in it", subnet["name"]), help))
    })
}

fn version(stored: &Manifests, wanted: &Manifests) -> Option<Diagnostic> {
    let [old, new] = [stored, wanted].map(|manifests| &manifests.cluster["spec"]["kubernetesVersion"]);
    let is_blank = new.as_str().is_some_and(|text| text.contains("${"));
    if stored.release().is_none() || (wanted.release().is_none() && !is_blank) {
        let message = format!("cannot tell whether Kubernetes can go from {old} to {new}");
        let help = "write `kubernetesVersion` like 1.36.4, in kops/ and, with `kops edit cluster`, in the state store";
        return Some(Diagnostic::error(Code::InvalidManifest, message, help));
    }
    let (old, new) = stored.release().zip(wanted.release()).filter(|(old, new)| new.minor < old.minor)?;
    Some(impossible(
        format!("Kubernetes cannot go back from {old} to {new}"),
        format!("set `kubernetes: {old}`, {OR_NEW_CLUSTER}"),
    ))
}

/// After a `kops replace` by hand, the store may be far from the machines. `next` is what they get first.
pub fn verify_kubelets(nodes: &[Node], next: &Manifests) -> Result<()> {
    let Some(new) = next.release() else { return Ok(()) };
    let cannot_follow = |old: &Minor| !(old.0..=old.0 + 1).contains(&new.minor.0);
    let Some(old) = nodes.iter().filter_map(Node::minor).find(cannot_follow) else { return Ok(()) };
    let help = "replace the machines that are behind; if the store is ahead of the control plane, set its \
                `kubernetesVersion` back with `kops edit cluster`";
    Err(impossible(format!("some machines run {old}, and cannot go straight to {new}"), help).into())
}

fn zone<'a>(manifests: &'a Manifests, group: &Json) -> Option<&'a str> {
    let subnets = manifests.cluster["spec"]["subnets"].as_array()?;
    subnets.iter().find(|subnet| subnet["name"] == group["spec"]["subnets"][0])?["zone"].as_str()
}

/// Terraform does not know that kops's machines are in these.
pub fn of_infra(plan: &Plan) -> Diagnostics {
    let is_lost = |change: &&Change| match change.action {
        Action::Replace => {
            change.address == OWNER
                || ["aws_vpc", "aws_subnet", "aws_security_group"].contains(&change.kind.as_str())
        }
        Action::Delete => change.address == OWNER || change.address == "aws_vpc.main",
        _ => false,
    };
    let refuse = |change: &Change| {
        let verb = if change.action == Action::Delete { "deletes" } else { "replaces" };
        impossible(
            format!("the plan {verb} {}, which the running cluster relies on", change.address),
            format!("undo the change, {OR_NEW_CLUSTER}"),
        )
    };
    plan.effective().filter(is_lost).map(refuse).chain(security_groups(plan)).collect()
}

/// kops replaces machines only while the cluster validates, so the old ones must stay within reach until then.
fn security_groups(plan: &Plan) -> Option<Diagnostic> {
    let is_swapped = |change: &&Change| {
        change.kind == "aws_security_group"
            && GROUPS.contains(&change.name.as_str())
            && matches!(change.action, Action::Create | Action::Delete)
    };
    if plan.effective().filter(is_swapped).count() > 1 {
        let message =
            "the plan changes several security groups at once, and the old ones do not admit the new ones";
        return Some(impossible(
            message.to_owned(),
            format!(
                "a running cluster can change only `api` of `kops.securityGroups`, or one of the others while the \
                 other two groups are your own; undo the rest, {OR_NEW_CLUSTER}"
            ),
        ));
    }
    let rule = plan.effective().find(|change| takes_rule_from_machines(change))?;
    Some(impossible(
        format!(
            "the plan moves {} to a new security group, which cuts off the running machines",
            rule.address
        ),
        format!(
            "`controlPlane` and `nodes` of `kops.securityGroups` can change only while the other two groups are your \
             own; undo the change, {OR_NEW_CLUSTER}"
        ),
    ))
}

/// A rule between two groups is named `SOURCE_to_TARGET_PORTS`. The load balancer can change its group with no roll.
fn takes_rule_from_machines(change: &Change) -> bool {
    let Some((source, target)) = change.name.split_once("_to_") else { return false };
    let is_between_groups = GROUPS.contains(&source) && GROUPS.iter().any(|group| target.starts_with(group));
    let moves = |attribute: &str| change.changed_attributes().iter().any(|name| name == attribute);
    is_between_groups
        && matches!(change.action, Action::Update | Action::Replace)
        && ((source != "api" && moves("referenced_security_group_id"))
            || (!target.starts_with("api") && moves("security_group_id")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{change, plan};

    const RUNNING: &str = "\
kind: Cluster
spec:
  kubernetesVersion: 1.35.8
  networkID: vpc-1
  nonMasqueradeCIDR: 100.64.0.0/10
  networking: {calico: {}}
  api: {loadBalancer: {type: Public}}
  sshKeyName: old
  subnets:
  - {name: private-a, zone: eu-west-1a, type: Private}
  - {name: private-b, zone: eu-west-1b, type: Private}
  - {name: public-a, zone: eu-west-1a, type: Utility}
  - {name: public-b, zone: eu-west-1b, type: Utility}
  etcdClusters: [{name: main, etcdMembers: [{name: \"1\"}]}]
---
kind: InstanceGroup
metadata: {name: control-plane-1}
spec: {role: Master, subnets: [private-a]}
";

    fn refusal(old: &str, new: &str) -> String {
        assert!(RUNNING.contains(old), "{old}");
        let [stored, wanted] =
            [RUNNING, &RUNNING.replace(old, new)].map(|text| Manifests::parse(text).unwrap());
        verify(&stored, &wanted)
            .err()
            .map(|errors| errors.iter().map(|error| error.message.clone()).collect())
            .unwrap_or_default()
    }

    #[test]
    fn what_a_cluster_would_not_survive_is_refused() {
        for (old, new, words) in [
            ("{name: \"1\"}", "{name: a}", "main/1, and cannot become main/a"),
            ("{name: \"1\"}", "{name: \"1\"}, {name: \"2\"}", "main/1, main/2"),
            ("1.35.8", "1.34.9", "cannot go back"),
            ("1.35.8", "latest", "cannot tell whether"),
            ("calico", "cilium", "from calico to cilium"),
            ("vpc-1", "vpc-2", "from vpc-1 to vpc-2"),
            ("100.64.0.0/10", "10.8.0.0/16", "to 10.8.0.0/16"),
            ("type: Public", "type: Internal", "to Internal"),
            ("subnets: [private-a]", "subnets: [public-b]", "cannot leave zone eu-west-1a"),
            ("sshKeyName: old", "sshKeyName: \"\"", "cannot take the SSH key out"),
            ("name: public-b", "name: public-c", "while the API's load balancer is in it"),
            ("name: private-a", "name: private-c", "while control-plane-1 is in it"),
        ] {
            assert!(refusal(old, new).contains(words), "{new}: {}", refusal(old, new));
        }
    }

    #[test]
    fn security_groups_change_one_at_a_time_and_never_cut_off_the_machines() {
        let group =
            |name: &str| change(&format!("aws_security_group.{name}"), Action::Delete, json!({}), Json::Null);
        let (source, target) = ("referenced_security_group_id", "security_group_id");
        let rule = |name: &str, moved: &str| {
            let [before, after] = ["sg-1", "sg-2"].map(|id| json!({ moved: id }));
            change(&format!("aws_vpc_security_group_ingress_rule.{name}"), Action::Replace, before, after)
        };
        let is_refused = |changes: [Change; 2]| of_infra(&plan(changes)).has_errors();
        assert!(!is_refused([group("api"), rule("api_to_control_plane_tcp_443", source)]));
        assert!(!is_refused([group("api"), rule("nodes_to_api_all", target)]));
        assert!(!is_refused([group("nodes"), rule("jump_host_to_nodes_tcp_22", target)]));
        assert!(is_refused([group("api"), group("control_plane")]));
        assert!(is_refused([group("nodes"), rule("nodes_to_api_all", source)]));
        assert!(is_refused([group("control_plane"), rule("api_to_control_plane_tcp_443", target)]));
    }

    #[test]
    fn no_kubelet_skips_a_minor_version() {
        let wanted = Manifests::parse(RUNNING).unwrap();
        let with = |version: &str| {
            let nodes = ["v1.35.8", version].map(|it| Node { version: it.to_owned(), ..Node::default() });
            verify_kubelets(&nodes, &wanted).is_ok()
        };
        assert_eq!([with("v1.34.3"), with("v1.33.4"), with("v1.36.0")], [true, false, false]);
    }

    #[test]
    fn what_it_would_survive_is_not() {
        for (old, new) in [
            ("1.35.8", "1.37.1"),
            ("1.35.8", "1.35.2"),
            ("sshKeyName: old", "sshKeyName: new"),
            ("name: private-b", "name: private-c"),
            ("vpc-1", "\"${vpc_id}\""),
            ("subnets: [private-a]", "subnets: [public-a]"),
        ] {
            assert_eq!(refusal(old, new), "");
        }
    }
}
