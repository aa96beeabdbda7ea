//! The pins that only AWS can fill: node images and add-on versions.

use serde_json::Value;

use super::Session;
use crate::cluster::eks::{Addon, Pool};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use crate::engine::aws::LiveAddon;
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
    let mut not_offered = |what: String, help: &str| {
        let message =
            format!("AWS offers no {what} for Kubernetes {} in {}", cluster.kubernetes, cluster.region);
        missing.push(Diagnostic::error(Code::VersionUnsupported, message, help));
    };
    for pool in cluster.all_pools() {
        let Some(parameter) =
            pool.image_parameter(cluster.kubernetes).filter(|name| !pins.images.contains_key(name))
        else {
            continue;
        };
        let running = running_image(session, state, pool, &parameter).filter(|_| !update);
        match running.map_or_else(|| session.target.aws.parameter(&parameter), |image| Ok(Some(image)))? {
            Some(image) => drop(pins.images.insert(parameter, image)),
            None => not_offered(
                format!("{} image for {}", pool.os, pool.hardware),
                "check `kubernetes`, or give the pool an `image`",
            ),
        }
    }
    let unpinned: Vec<&Addon> = cluster.addons.iter().filter(|addon| pins.version(addon).is_none()).collect();
    let running = if session.target.live.is_some() && !unpinned.is_empty() {
        session.target.aws.addons(&cluster.name)?
    } else {
        Vec::new()
    };
    for addon in unpinned {
        match addon_version(session, &running, addon)? {
            Some(version) => drop(pins.addons.insert(addon.package.clone(), version)),
            None => not_offered(
                format!("add-on `{}`", addon.package),
                "`aws eks describe-addon-versions` lists those that it does",
            ),
        }
    }
    missing.into_result()?;
    session.folder.lock.pins = pins;
    session.render()
}

fn running_image(session: &Session, state: &State, pool: &Pool, parameter: &str) -> Option<String> {
    let image = if pool.managed {
        let version = session.target.cluster.kubernetes.to_string();
        &find(state, "aws_eks_node_group", |group| {
            group["ami_type"] == pool.ami_type() && group["version"] == version
        })?["release_version"]
    } else {
        &find(state, "terraform_data", |held| held["triggers_replace"]["value"] == parameter)?["output"]["value"]
    };
    image.as_str().map(str::to_owned)
}

fn addon_version(session: &Session, running: &[LiveAddon], addon: &Addon) -> Result<Option<String>> {
    let kubernetes = session.target.cluster.kubernetes.to_string();
    let running = running.iter().find(|live| live.name == addon.package).map(|live| live.version.clone());
    let stays = !session.options.update
        && session.target.live.as_ref().is_some_and(|live| live.version == kubernetes);
    if stays && running.is_some() {
        return Ok(running);
    }
    // EKS's default may be older than a version that was once asked for by name.
    let default = session.target.aws.default_addon_version(&addon.package, &kubernetes)?;
    Ok(default
        .and_then(|default| running.into_iter().chain([default]).max_by_key(|version| numbers(version))))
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
