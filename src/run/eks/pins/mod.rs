//! The pins that only AWS can fill: node images and add-on versions.

mod stops;

use serde_json::Value;

use super::{Session, adoption, pools};
use crate::catalog::versions::Minor;
use crate::cluster::POOL_LABEL;
use crate::cluster::eks::{Addon, Pool};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use crate::engine::aws::Offer;
use crate::engine::kubernetes::Node;
use crate::engine::terraform::State;
use crate::run::Mode;

/// A missing pin takes what is running, so that a folder first applied by hand sees no change.
pub fn fill(session: &mut Session, state: &State) -> Result<()> {
    if matches!(session.mode, Mode::Replay(_)) {
        return Ok(());
    }
    let (cluster, update) = (session.target.cluster, session.options.update);
    let mut pins = session.folder.lock.pins.clone();
    if update {
        session.pins_before = Some(pins.clone());
        pins.release_versions();
        pins.settle(cluster);
    }
    let mut missing = Diagnostics::default();
    for pool in cluster.all_pools() {
        let Some(parameter) =
            pool.image_parameter(cluster.kubernetes).filter(|name| !pins.images.contains_key(name))
        else {
            continue;
        };
        let running = running_image(state, pool, cluster.kubernetes, &parameter).filter(|_| !update);
        match running.map_or_else(|| session.target.aws.parameter(&parameter), |image| Ok(Some(image)))? {
            Some(image) => drop(pins.images.insert(parameter, image)),
            None => missing.push(no_image(session, pool, cluster.kubernetes)),
        }
    }
    let unpinned: Vec<&Addon> = cluster.addons.iter().filter(|addon| pins.version(addon).is_none()).collect();
    let running = if session.target.live.is_some() && !unpinned.is_empty() {
        session.target.aws.addons(&cluster.name)?
    } else {
        Vec::new()
    };
    // Not after an upgrade that stopped short, whose add-ons may be the last version's.
    let keeps_running = !update
        && session.target.version() == Some(cluster.kubernetes)
        && (unpinned.is_empty() || adoption::is_pending(session) || !has_old_nodes(session)?);
    for addon in unpinned {
        let running = running.iter().find(|live| live.name == addon.package).map(|live| live.version.clone());
        let version = match running {
            Some(running) if keeps_running => Some(running),
            running => offer(session, addon, cluster.kubernetes)?.map(|offer| successor(running, &offer)),
        };
        match version {
            Some(version) => drop(pins.addons.insert(addon.package.clone(), version)),
            None => missing.push(no_addon(session, &addon.package, cluster.kubernetes)),
        }
    }
    missing.into_result()?;
    stops::fill(session, state, &mut pins)?;
    session.folder.lock.pins = pins;
    session.render()
}

fn running_image(state: &State, pool: &Pool, kubernetes: Minor, parameter: &str) -> Option<String> {
    let image = if pool.managed {
        let version = kubernetes.to_string();
        &find(state, "aws_eks_node_group", |group| {
            group["ami_type"] == pool.ami_type() && group["version"] == version
        })?["release_version"]
    } else {
        &find(state, "terraform_data", |held| held["triggers_replace"]["value"] == parameter)?["output"]["value"]
    };
    image.as_str().map(str::to_owned)
}

/// Whether nodes that follow the spec's version are behind the control plane.
fn has_old_nodes(session: &Session) -> Result<bool> {
    let (cluster, control_plane) = (session.target.cluster, session.target.version());
    let is_old = |version: Option<Minor>| version.is_some() && version < control_plane;
    let follows = |node: &Node| {
        let pool = cluster.all_pools().find(|pool| node.labels.get(POOL_LABEL) == Some(&pool.name));
        pool.is_some_and(|pool| !pool.has_own_image())
            || (pools::is_on_fargate(node) && !cluster.fargate.is_empty())
    };
    let groups = session.target.aws.node_groups(&cluster.name)?;
    // Whoever only plans may not be able to look.
    let nodes = || session.target.kubernetes().and_then(|kubernetes| kubernetes.nodes()).unwrap_or_default();
    Ok(groups.iter().any(|group| is_old(group.version.as_deref().and_then(Minor::within)))
        || nodes().iter().any(|node| follows(node) && is_old(node.minor())))
}

fn offer(session: &Session, addon: &Addon, kubernetes: Minor) -> Result<Option<Offer>> {
    session.target.aws.addon_offer(&addon.package, &kubernetes.to_string())
}

/// EKS's default may be older than a version that was once asked for by name.
fn successor(running: Option<String>, offer: &Offer) -> String {
    let is_better =
        |running: &String| offer.versions.contains(running) && numbers(running) > numbers(&offer.default);
    running.filter(is_better).unwrap_or_else(|| offer.default.clone())
}

fn no_image(session: &Session, pool: &Pool, kubernetes: Minor) -> Diagnostic {
    let help = "check `kubernetes`, or give the pool an `image`";
    not_offered(session, &format!("{} image for {}", pool.os, pool.hardware), kubernetes, help)
}

fn no_addon(session: &Session, name: &str, kubernetes: Minor) -> Diagnostic {
    let help = "`aws eks describe-addon-versions` lists those that it does";
    not_offered(session, &format!("add-on `{name}`"), kubernetes, help)
}

fn not_offered(session: &Session, what: &str, kubernetes: Minor, help: &str) -> Diagnostic {
    let message =
        format!("AWS offers no {what} for Kubernetes {kubernetes} in {}", session.target.cluster.region);
    Diagnostic::error(Code::VersionUnsupported, message, help)
}

fn find<'a>(state: &'a State, kind: &str, fits: impl Fn(&Value) -> bool) -> Option<&'a Value> {
    state
        .resources()
        .filter(|resource| resource.kind == kind)
        .map(|resource| &resource.attributes)
        .find(|attributes| fits(attributes))
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
