//! Fills the pins that are missing, and follows what EKS has changed by itself.

use serde_json::Value;
use terrakeel_clients::terraform::State;
use terrakeel_core::addons::{Delivery, cluster_autoscaler};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::cluster::Pins;
use terrakeel_core::diagnostic::{Diagnostics, Result, abridged};
use terrakeel_core::platform::eks::Addon;
use terrakeel_core::render::Root;

use super::offered::{has_old_nodes, next_version, no_addon, no_image, offer};
use super::{amis, intermediate};
use crate::output::Applied;
use crate::platform::eks::adoption;
use crate::platform::eks::context::Context;

/// A missing pin takes what is running, so that a directory that was applied elsewhere or by hand sees no change.
pub fn fill(cx: &mut Context) -> Result<()> {
    let state = &*cx.state(Root::Infra)?;
    let (cluster, update) = (&*cx.platform.cluster, cx.options.update);
    let mut pins = cx.output.lock.pins.clone();
    let unpinned = pins.missing(cluster);
    if update {
        pins.unpin_versions();
        pins.reconcile(cluster);
    }
    let mut not_offered = fill_images(cx, state, &mut pins)?;
    not_offered.append(fill_addons(cx, &mut pins)?);
    not_offered.into_result()?;
    // Rendering takes a chart's pin from the catalog, which is wrong for a new directory of a running cluster.
    let is_current = cx.platform.version() == Some(cluster.kubernetes) && !state.is_empty();
    if is_current && !update && cx.has_new_lock {
        pin_installed_charts(cx, &mut pins)?;
    }
    intermediate::fill(cx, state, &mut pins)?;
    if !update && !unpinned.is_empty() && cx.output.lock.applied.is_some() {
        let what = abridged(&unpinned, ", ");
        cx.console.note(&format!("Pinned {what}: commit the output directory"));
    }
    cx.set_pins(pins)?;
    follow_eks(cx)
}

/// For modules, whose state is the caller's. An AMI that has no pin therefore takes the newest, whatever runs.
pub fn fill_for_modules(cx: &mut Context) -> Result<()> {
    cx.render()?;
    let (cluster, mut pins) = (&*cx.platform.cluster, cx.output.lock.pins.clone());
    if cx.options.update {
        pins.unpin_versions();
        pins.reconcile(cluster);
    }
    let mut not_offered = fill_images(cx, &State::default(), &mut pins)?;
    not_offered.append(fill_addons(cx, &mut pins)?);
    not_offered.into_result()?;
    let running = cx.platform.version().map(|version| version.to_string());
    pins.previous.retain(|version, _| Some(version) == running.as_ref());
    cx.output.lock.pins = pins;
    let account = Some(cx.platform.caller.account.clone());
    cx.output.lock.applied.get_or_insert(Applied { account, bucket: None, api: None, usage: Vec::new() });
    cx.render()
}

/// Raises the pins that EKS has overtaken, and forgets those of the versions that the cluster has left.
pub fn follow_eks(cx: &mut Context) -> Result<()> {
    let (cluster, running) = (&*cx.platform.cluster, cx.platform.version().map(|it| it.to_string()));
    let mut pins = cx.output.lock.pins.clone();
    pins.previous.retain(|version, _| Some(version) == running.as_ref());
    if running.is_some() && cluster.pools.iter().any(|pool| pool.managed) {
        let groups = cx.platform.aws.node_groups(&cluster.name)?;
        cx.console.warn(amis::raise_overtaken(cluster, &*cx.state(Root::Infra)?, &groups, &mut pins));
    }
    if pins == cx.output.lock.pins {
        return Ok(());
    }
    cx.output.lock.pins = pins;
    cx.render()
}

/// Returns an error for each image that AWS does not offer.
fn fill_images(cx: &Context, state: &State, pins: &mut Pins) -> Result<Diagnostics> {
    let cluster = &*cx.platform.cluster;
    let mut not_offered = Diagnostics::default();
    for pool in cluster.all_pools() {
        let Some(parameter) = pool.ami_parameter(cluster.kubernetes) else { continue };
        if pins.amis.contains_key(&parameter) {
            continue;
        }
        let running = if cx.options.update {
            Vec::new()
        } else {
            amis::in_use(cx, state, pool, cluster.kubernetes, &parameter)?
        };
        let shared = match running.first() {
            Some(first) => Some(first.image.clone()),
            None => cx.platform.aws.parameter(&parameter)?,
        };
        let Some(shared) = shared else {
            not_offered.push(no_image(&cx.platform, pool, cluster.kubernetes));
            continue;
        };
        // Pools that share a pin may run different images, and none is to be rolled for that.
        for other in
            cluster.all_pools().filter(|it| it.ami_parameter(cluster.kubernetes).as_ref() == Some(&parameter))
        {
            if let Some(own) =
                running.iter().find(|it| it.resource_name == other.resource_name && it.image != shared)
            {
                pins.pin_pool_ami(other, cluster, &own.image);
            }
        }
        pins.amis.insert(parameter, shared);
    }
    Ok(not_offered)
}

/// Returns an error for each add-on that AWS does not offer.
fn fill_addons(cx: &Context, pins: &mut Pins) -> Result<Diagnostics> {
    let cluster = &*cx.platform.cluster;
    let unpinned: Vec<&Addon> = cluster.addons.iter().filter(|addon| pins.version(addon).is_none()).collect();
    let mut running = Vec::new();
    if cx.platform.live.is_some() && !unpinned.is_empty() {
        running = cx.platform.aws.addons(&cluster.name)?;
        running.retain(|live| unpinned.iter().any(|addon| addon.package == live.name));
    }
    // This does not hold after an unfinished upgrade, whose add-ons may be the last version's.
    let keeps_running = !cx.options.update
        && !running.is_empty()
        && cx.platform.version() == Some(cluster.kubernetes)
        && (adoption::is_pending(cx) || !has_old_nodes(&cx.platform)?);
    let mut not_offered = Diagnostics::default();
    for addon in unpinned {
        let running = running.iter().find(|live| live.name == addon.package).map(|live| live.version.clone());
        let version = match running {
            Some(running) if keeps_running => Some(running),
            running => {
                offer(&cx.platform, addon, cluster.kubernetes)?.map(|offer| next_version(running, &offer))
            }
        };
        match version {
            Some(version) => drop(pins.addons.insert(addon.package.clone(), version)),
            None => not_offered.push(no_addon(&cx.platform, &addon.package, cluster.kubernetes)),
        }
    }
    Ok(not_offered)
}

fn pin_installed_charts(cx: &Context, pins: &mut Pins) -> Result<()> {
    let cluster = &*cx.platform.cluster;
    let charts: Vec<&Addon> = cluster.addons.iter().filter(|it| it.delivery == Delivery::Helm).collect();
    if charts.is_empty() {
        return Ok(());
    }
    let state = cx.state(Root::Kubernetes)?;
    for addon in charts {
        let release =
            state.resources().find(|it| it.kind == "helm_release" && it.name == addon.resource_name);
        let Some(release) = release.map(|release| &release.attributes) else { continue };
        if let Some(version) = release["version"].as_str().filter(|_| addon.version.is_none()) {
            pins.pin_chart(addon, version);
        }
        if addon.is(&cluster_autoscaler::ADDON)
            && let Some(tag) = image_tag(release).filter(|tag| Minor::within(tag) == Some(cluster.kubernetes))
        {
            pins.autoscaler_image = Some(tag);
        }
    }
    Ok(())
}

/// From the first of a release's values, which are terrakeel's own unless they were edited.
fn image_tag(release: &Value) -> Option<String> {
    let values: Value = serde_saphyr::from_str(release["values"][0].as_str()?).ok()?;
    values["image"]["tag"].as_str().map(str::to_owned)
}
