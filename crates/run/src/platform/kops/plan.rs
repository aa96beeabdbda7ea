//! The plan of `kops/`. Nothing here writes to the state store.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use terrakeel_clients::kops::Manifests;
use terrakeel_clients::kubernetes::Kubernetes;
use terrakeel_core::catalog::kubeadm::Release;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::kops::render::MANIFESTS;

use super::context::{Context, Outcome, Step};
use super::impact::{describe, nodes_of};
use super::update::{ControllerRestart, Update};
use super::{api, controller, guards, health, mappings, outdated, pins, roll, steps, upgrade};
use crate::diff::{self, Difference};
use crate::guards::upgrade::preflight;
use crate::impact::{Description, Fate, node_count};
use crate::runner::{Question, StagePlan};

const SECURITY_GROUP: &str = "securityGroupOverride";

pub fn plan(cx: &mut Context) -> Result<Outcome> {
    let text = cx.platform.manifests.clone().ok_or_else(|| {
        let message = format!("infra/ has no text in its output `{MANIFESTS}`");
        Diagnostic::error(Code::InvalidManifest, message, "restore it in infra/kops.tf")
    })?;
    let kubernetes = api::if_serving(cx)?;
    let kubernetes = kubernetes.as_deref();
    let (update, versions) = first_update(cx, &text, kubernetes)?;

    // A later version replaces every machine.
    let replaced = if versions.len() > 1 { &update.wanted.groups } else { &update.outdated };
    let mut drained: Vec<&str> = replaced.iter().chain(&update.removed).map(Manifests::name_of).collect();
    drained.extend(update.rebalanced.keys().map(String::as_str));
    let verdicts = match kubernetes {
        Some(kubernetes) => {
            let mut verdicts = roll::check_pods(cx, kubernetes, &drained, &update.surplus)?;
            verdicts.push(guards::scale_in::check(kubernetes, &update));
            verdicts
        }
        None if update.is_running => {
            let message = "the Kubernetes API is unreachable, so this plan cannot show unfinished rolls or the pods that a drain would delete";
            let help = "`up` stops before a roll if it then finds either";
            vec![Diagnostic::warning(Code::KubernetesFailed, message, help).into()]
        }
        None => Vec::new(),
    };

    let mut all = Vec::new();
    if update.version.is_some() && update.version != cx.platform.stored.as_ref().and_then(Manifests::release)
    {
        all.push(Step::unlisted(health::wait_until_valid));
    }
    let later: Vec<Step> =
        versions.into_iter().skip(1).map(|version| later_version(&update, text.clone(), version)).collect();
    let question = Question::creating_if(cx.platform.stored.is_none());
    let diff = if cx.options.diff { differences(cx.platform.stored.as_ref(), &update) } else { Vec::new() };
    all.extend(steps::of(update, kubernetes.is_some()));
    all.extend(later);
    Ok(Outcome::Ready(StagePlan { verdicts, question, diff, ..StagePlan::of_steps(all) }))
}

/// Between the stored manifests and the new ones.
fn differences(stored: Option<&Manifests>, update: &Update) -> Vec<Difference> {
    let spec = |manifest: Option<&Json>| manifest.map_or(Json::Null, |manifest| manifest["spec"].clone());
    let old_cluster = spec(stored.map(|stored| &stored.cluster));
    let mut found = diff::of_documents("Cluster", &old_cluster, &update.wanted.cluster["spec"]);
    for group in &update.previewed {
        let name = Manifests::name_of(group);
        let old = spec(stored.and_then(|stored| stored.group(name)));
        found.extend(diff::of_documents(&format!("InstanceGroup/{name}"), &old, &group["spec"]));
    }
    found
}

/// Also returns every version on the upgrade path, of which the update is for the first.
fn first_update(
    cx: &mut Context,
    text: &str,
    kubernetes: Option<&dyn Kubernetes>,
) -> Result<(Update, Vec<Release>)> {
    let last = Manifests::parse(text)?;
    guards::manifests::verify(&cx.platform.cluster, &last)?;
    if let Some(stored) = &cx.platform.stored {
        guards::changes::verify(stored, &last)?;
    }
    let (stored, is_running) = (cx.platform.stored.clone().unwrap_or_default(), cx.platform.has_machines()?);
    let (half_rolled, nodes) = match kubernetes {
        Some(kubernetes) => (cx.kops()?.outdated()?, kubernetes.nodes()?),
        None => (Vec::new(), Vec::new()),
    };
    let is_unfinished = kubernetes.is_none() || !half_rolled.is_empty();
    let versions =
        if is_running { upgrade::versions(&stored, &last, &nodes, is_unfinished) } else { Vec::new() };
    if versions.len() > 1 {
        // What kops refuses at the last version must not wait until the others cannot be undone.
        cx.kops()?.preview(text, &mut pins::show_progress(&cx.console))?;
    }
    let text = upgrade::manifests_at(text, versions.first().copied())?;
    let wanted = Manifests::parse(&text)?;
    guards::changes::verify_kubelets(&nodes, &wanted)?;

    let may_move_pins = !is_running || cx.options.update || stored.release() != last.release();
    let preview = pins::preview(cx, &text, may_move_pins)?;
    cx.console.note(&format!("kops's own preview is in {}", cx.log.display()));
    let mut update = Update {
        text,
        version: versions.first().copied(),
        is_running,
        changes: preview.changes,
        ..Update::default()
    };
    if let Some(kubernetes) = kubernetes {
        if let Some(last) = versions.last() {
            preflight(cx, kubernetes, last.minor)?;
        }
        update.controller.is_stale = !controller::stale_pods(kubernetes)?.is_empty();
        update.revoked = mappings::revoked(kubernetes, &wanted)?;
    }
    if is_running {
        update.causes = outdated::causes(&update.changes, &wanted);
    }
    for group in &wanted.groups {
        let name = Manifests::name_of(group);
        if outdated::gets_new_template(&update.changes, &wanted, group)
            || half_rolled.iter().any(|other| other == name)
            || (!update.causes.is_empty() && stored.group(name).is_some())
        {
            update.outdated.push(group.clone());
        }
    }
    update.edited = edited(&stored, &preview.groups);
    update.previewed = preview.groups;
    if is_running {
        measure_groups(cx, &stored, &wanted, &mut update)?;
    }
    update.removed = stored
        .groups
        .iter()
        .filter(|group| wanted.group(Manifests::name_of(group)).is_none())
        .cloned()
        .collect();
    let meanwhile = controller::node_profiles(wanted.groups.iter().chain(&update.removed));
    let [for_new_roles, for_removed_roles] = [&stored, &wanted]
        .map(|manifests| is_running && controller::node_profiles(&manifests.groups) != meanwhile);
    let controller = ControllerRestart { for_new_roles, for_removed_roles, ..update.controller };
    Ok((Update { wanted, controller, ..update }, versions))
}

/// Finds the size of each running group, and those that lose machines, a load balancer or their security group.
fn measure_groups(cx: &Context, stored: &Manifests, wanted: &Manifests, update: &mut Update) -> Result<()> {
    let live = cx.platform.aws.scaling_groups(cx.cluster.name())?;
    let [old_api, new_api] = [stored, wanted].map(|it| &it.cluster["spec"]["api"]["loadBalancer"]);
    update.regroups_api = old_api[SECURITY_GROUP] != new_api[SECURITY_GROUP];
    for old in &stored.groups {
        let name = Manifests::name_of(old);
        let Some(running) = live.iter().find(|group| group.name == stored.aws_name(old)) else { continue };
        let size = node_count(running.instances.iter().filter(|instance| !instance.is_terminating));
        update.sizes.insert(name.to_owned(), size);
        let Some(new) = wanted.group(name) else { continue };
        let max = new["spec"]["maxSize"].as_u64().and_then(|max| u32::try_from(max).ok());
        if let Some(max) = max.filter(|max| *max < size) {
            update.surplus.insert(name.to_owned(), size - max);
        }
        let zones: BTreeSet<&str> = wanted.zones_of(new).into_iter().collect();
        if zones != stored.zones_of(old).into_iter().collect() {
            let staying = running.instances.iter().filter(|instance| !instance.is_terminating);
            let placed: Vec<&str> = staying.map(|instance| instance.zone.as_str()).collect();
            let moved = rebalanced(&placed, &zones);
            if moved > 0 {
                update.rebalanced.insert(name.to_owned(), moved);
            }
        }
        if size > 0 && old["spec"][SECURITY_GROUP] != new["spec"][SECURITY_GROUP] {
            update.regrouped.push(name.to_owned());
        }
        let [before, after] = [old, new].map(|group| group["spec"]["externalLoadBalancers"].as_array());
        if before.into_iter().flatten().any(|balancer| after.is_none_or(|kept| !kept.contains(balancer))) {
            update.detached.push(name.to_owned());
        }
    }
    Ok(())
}

/// How many of the machines that are `placed` in these zones Auto Scaling replaces, to spread them evenly over `zones`.
fn rebalanced(placed: &[&str], zones: &BTreeSet<&str>) -> u32 {
    let mut counts: Vec<usize> =
        zones.iter().map(|zone| placed.iter().filter(|own| *own == zone).count()).collect();
    counts.sort_unstable();
    // The fullest zones come last, and so keep the machines that do not divide evenly.
    let share = |index: usize| (placed.len() + index) / zones.len();
    let kept: usize = counts.iter().enumerate().map(|(index, count)| share(index).min(*count)).sum();
    node_count(placed.iter().skip(kept))
}

/// Both sides have been through kops, so they differ only where the manifests do.
fn edited(stored: &Manifests, previewed: &[Json]) -> Vec<String> {
    let mut names = Vec::new();
    for group in previewed {
        let name = Manifests::name_of(group);
        if !stored.groups.is_empty() && stored.group(name).is_none_or(|old| old["spec"] != group["spec"]) {
            names.push(name.to_owned());
        }
    }
    names
}

fn later_version(first: &Update, text: String, version: Release) -> Step {
    let description = format!(
        "Once the cluster is valid, bring it to {version} in the same way, replacing every machine again"
    );
    let nodes = first.wanted.groups.iter().map(|group| nodes_of(first, group, Fate::Replaced));
    Step::new([Description::draining(description, nodes)], move |cx| {
        let text = upgrade::manifests_at(&text, Some(version))?;
        let (wanted, kubernetes) = (Manifests::parse(&text)?, api::wait(cx)?);
        // A roll can succeed and leave old machines, as with `drainAndTerminate: false`.
        guards::changes::verify_kubelets(&kubernetes.nodes()?, &wanted)?;
        let outdated = wanted.groups.clone();
        let update =
            Update { text, wanted, version: Some(version), is_running: true, outdated, ..Update::default() };
        // kops could not preview this version before the question, and may now delete what must be named.
        let changes = pins::preview(cx, &update.text, true)?.changes;
        let mut lines = describe(&update, &changes.iter().collect::<Vec<_>>());
        lines.retain(|line| line.impact.must_be_named());
        cx.run_steps(vec![Step::new(lines, |_| Ok(()))])?;
        cx.run_steps(steps::of(update, true))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machines_move_out_of_a_removed_zone_and_into_an_added_one() {
        for (placed, zones, moved) in [
            ("a b", "a", 1),
            ("a a", "a b", 1),
            ("a", "a b", 0),
            ("a b", "a b c", 0),
            ("a a b b", "a b c", 1),
            ("a a a b b b", "b c", 3),
            ("a a a a a a", "a b c", 4),
        ] {
            let machines: Vec<&str> = placed.split(' ').collect();
            assert_eq!(rebalanced(&machines, &zones.split(' ').collect()), moved, "{placed} to {zones}");
        }
    }
}
