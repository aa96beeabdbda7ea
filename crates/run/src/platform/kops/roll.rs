//! Replacing outdated machines.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value as Json;
use terrakeel_clients::aws::Instance;
use terrakeel_clients::kops::{Manifests, Scope};
use terrakeel_clients::kubernetes::{Kubernetes, Node};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::kops::render::GROUP_LABEL;

use super::context::{Context, KopsOnAws, Locked, Step};
use super::impact::nodes_of;
use super::update::Update;
use super::{api, guards};
use crate::guards::drain;
use crate::impact::{Description, Fate};
use crate::platform::aws::drain::{drain, node_of};
use crate::runner::Verdict;

/// How long a machine gets to finish booting, or to recover.
const GRACE: Duration = Duration::from_mins(5);

/// Rolls the control plane or, with `Scope::All`, whatever is still outdated after that.
pub fn step(update: &Rc<Update>, scope: Scope) -> Step {
    let is_control_plane = scope == Scope::ControlPlane;
    let groups =
        update.outdated.iter().filter(|group| Manifests::is_control_plane(group) == is_control_plane);
    let is_alone =
        update.wanted.groups.iter().filter(|group| Manifests::is_control_plane(group)).count() == 1;
    let outage = if is_control_plane && is_alone { ", during which the API is unavailable" } else { "" };
    let description = groups.clone().map(|group| {
        let text = format!("Drain and replace the machines of {}{outage}", Manifests::name_of(group));
        Description::draining(text, [nodes_of(update, group, Fate::Replaced)])
    });

    let names: Vec<String> = groups.map(|group| update.wanted.aws_name(group)).collect();
    let update = Rc::clone(update);
    Step::new(description, move |cx| {
        let kubernetes = api::wait(cx)?;
        cx.console.phase(if is_control_plane {
            "Rolling the control plane"
        } else {
            "Rolling what is outdated"
        });
        let due = confirmed(&update, &cx.kops()?.outdated()?, scope)?;
        guards::changes::verify_kubelets(&kubernetes.nodes()?, &update.wanted)?;
        // Pods may have started since the question.
        cx.enforce(check_pods(cx, &*kubernetes, &due, &BTreeMap::new())?)?;
        // Only machines that were out of service before the update are ever terminated outside kops's own roll.
        let by_group = &cx.platform.before_update.broken;
        let broken: Vec<Instance> =
            names.iter().filter_map(|name| by_group.get(name)).flatten().cloned().collect();
        terminate_broken(cx, &*kubernetes, &broken, scope)?;
        cx.kops()?
            .roll(&cx.write_access()?, scope, &due, cx.options.timeout, &mut |line| cx.console.doing(line))
    })
}

pub fn broken_instances(
    cx: &Context,
    kubernetes: &dyn Kubernetes,
) -> Result<BTreeMap<String, Vec<Instance>>> {
    let (nodes, mut broken) = (kubernetes.nodes()?, BTreeMap::new());
    for mut group in cx.platform.aws.scaling_groups(cx.cluster.name())? {
        group.instances.retain(|instance| is_down(instance, &nodes));
        broken.insert(group.name, group.instances);
    }
    Ok(broken)
}

/// kops rolls no group that has a machine out of service, even if the change is what repairs it.
fn terminate_broken(
    cx: &Locked,
    kubernetes: &dyn Kubernetes,
    broken: &[Instance],
    scope: Scope,
) -> Result<()> {
    let KopsOnAws { aws, cluster, .. } = &cx.platform;
    // A machine that is once seen Ready leaves the list for good.
    let refresh = |down: &mut Vec<Instance>| {
        let (groups, nodes) = (aws.scaling_groups(&cluster.name)?, kubernetes.nodes()?);
        let live = || groups.iter().flat_map(|group| &group.instances);
        down.retain(|instance| live().any(|now| now.id == instance.id && is_down(now, &nodes)));
        Result::Ok(nodes)
    };
    let mut down = broken.to_vec();
    cx.console.wait(GRACE.min(cx.options.timeout), || {
        refresh(&mut down)?;
        Ok(down.first().map(|instance| format!("{} to become Ready", instance.id)))
    })?;
    for instance in broken {
        // This is asked again for each, since a drain takes time.
        let nodes = refresh(&mut down)?;
        let may_go = scope == Scope::All || keeps_quorum(down.len(), cluster.control_plane_count, &nodes);
        if may_go && down.iter().any(|other| other.id == instance.id) {
            if let Some(node) = node_of(instance, &nodes) {
                drain(cx, kubernetes, node)?;
            }
            cx.kops()?.delete_instance(&cx.write_access()?, &instance.id)?;
            cx.console.note(&format!("Terminated {}, which did not become Ready", instance.id));
        }
    }
    Ok(())
}

/// What becomes of the pods on all nodes of `groups`, and on the `surplus` nodes of others. kops's own drain deletes
/// those that have no controller.
pub fn check_pods(
    cx: &Context,
    kubernetes: &dyn Kubernetes,
    groups: &[&str],
    surplus: &BTreeMap<String, u32>,
) -> Result<Vec<Verdict>> {
    let (mut at_risk, mut drained, mut surplus) = (Vec::new(), Vec::new(), surplus.clone());
    for node in kubernetes.nodes()? {
        let Some(group) = node.labels.get(GROUP_LABEL) else { continue };
        let is_drained = groups.contains(&group.as_str());
        // Auto Scaling chooses which of a shrinking group's machines go.
        if is_drained || surplus.contains_key(group) {
            at_risk.push(node.name.clone());
        }
        if is_drained {
            drained.push(node.name);
        } else if let Some(left @ 1..) = surplus.get_mut(group) {
            *left -= 1;
            drained.push(node.name);
        }
    }
    Ok(drain::check(&cx.platform, kubernetes, &at_risk, &drained))
}

/// The groups to roll, of those that kops finds `outdated`. Refuses if the plan did not name them all.
fn confirmed<'a>(update: &'a Update, outdated: &[String], scope: Scope) -> Result<Vec<&'a str>> {
    let is_among = |groups: &[Json], name: &str| groups.iter().any(|group| Manifests::name_of(group) == name);
    // A removed pool is not rolled: it may be broken, and its machines are terminated anyway.
    let mut unplanned = outdated.to_vec();
    unplanned.retain(|name| !is_among(&update.outdated, name) && !is_among(&update.removed, name));
    if !unplanned.is_empty() {
        let message = format!(
            "kops now wants to replace the machines of {}, which the plan did not say",
            unplanned.join(", ")
        );
        let help = "they were left as they are; review `terrakeel plan`, which now lists them, and run `terrakeel up` again";
        return Err(Diagnostic::error(Code::StalePlan, message, help).into());
    }
    let in_scope = update.outdated.iter().filter(|it| scope == Scope::All || Manifests::is_control_plane(it));
    Ok(in_scope.map(Manifests::name_of).filter(|name| outdated.iter().any(|it| it == name)).collect())
}

fn is_down(instance: &Instance, nodes: &[Node]) -> bool {
    !instance.is_terminating && node_of(instance, nodes).is_none_or(|node| !node.ready)
}

/// Its etcd may run though its node does not, so all the others must be Ready.
fn keeps_quorum(broken: usize, control_planes: u32, nodes: &[Node]) -> bool {
    let is_control_plane = |node: &&Node| node.is_control_plane();
    let ready = nodes.iter().filter(is_control_plane).filter(|node| node.ready).count();
    broken == 1 && ready >= 2 && ready + 1 >= control_planes as usize
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_groups_that_the_plan_named_are_rolled() {
        let group = |name, role| json!({"metadata": {"name": name}, "spec": {"role": role}});
        let outdated = vec![group("control-plane-1", "Master"), group("web", "Node")];
        let update = Update { outdated, removed: vec![group("old", "Node")], ..Update::default() };
        let rolled = |outdated: &str, scope| {
            let outdated: Vec<String> = outdated.split(' ').map(str::to_owned).collect();
            confirmed(&update, &outdated, scope).ok().map(|groups| groups.join(" "))
        };
        assert_eq!(rolled("control-plane-1 old web", Scope::All).unwrap(), "control-plane-1 web");
        assert_eq!(rolled("control-plane-1 web", Scope::ControlPlane).unwrap(), "control-plane-1");
        assert_eq!(rolled("batch web", Scope::All), None);
    }

    #[test]
    fn a_control_plane_node_is_terminated_only_if_all_others_are_ready() {
        let labels = [("node-role.kubernetes.io/control-plane".to_owned(), String::new())].into();
        let node = Node { labels, ready: true, ..Node::default() };
        let can = |broken, all, ready| keeps_quorum(broken, all, &vec![node.clone(); ready]);
        assert!(can(1, 3, 2) && can(1, 5, 4));
        assert!(!can(1, 1, 0) && !can(1, 3, 1) && !can(1, 5, 3) && !can(2, 5, 3));
    }
}
