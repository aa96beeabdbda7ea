//! The fields that the kubelet checks against each other. A field that is not written counts with its default.

use serde_json::Value;

use super::nodes::Installer;
use super::refusal::Refusal;
use super::values::{items, number, wrong_choice};
use crate::cluster::units::seconds;
use crate::spec::Settings;

const ENFORCED: &str =
    "pods system-reserved kube-reserved system-reserved-compressible kube-reserved-compressible none";

pub fn refusals(settings: &Settings, installer: Installer) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    images(settings, installer, &mut refusals);
    shutdown(settings, &mut refusals);
    // The AMIs of EKS name cgroups of their own.
    if installer == Installer::Kubeadm {
        cgroups(settings, &mut refusals);
    }
    if is(settings, "enableSystemLogQuery", true) && is(settings, "enableSystemLogHandler", false) {
        let fields = ["enableSystemLogQuery", "enableSystemLogHandler"];
        refusals.push(Refusal::of(&fields, "log queries need the log handler", "turn both on, or both off"));
    }
    refusals
}

fn images(settings: &Settings, installer: Installer, refusals: &mut Vec<Refusal>) {
    let fields = ["imageGCHighThresholdPercent", "imageGCLowThresholdPercent"];
    let percent = |field, default| settings.get(field).and_then(number).unwrap_or(default);
    let (high, low) = (percent(fields[0], 85), percent(fields[1], 80));
    if low >= high {
        let message =
            format!("image garbage collection would start at {high}% and free the disk down to {low}%");
        let help =
            "set `imageGCLowThresholdPercent` (80 by default) below `imageGCHighThresholdPercent` (85)";
        refusals.push(Refusal::of(&fields, message, help));
    }
    let (oldest, youngest) = (time(settings, "imageMaximumGCAge"), time(settings, "imageMinimumGCAge"));
    if oldest > 0.0 && oldest <= if youngest == 0.0 { 120.0 } else { youngest } {
        let message = "`imageMaximumGCAge` must be above `imageMinimumGCAge`, which is `2m` by default";
        refusals.push(Refusal::of(&["imageMaximumGCAge", "imageMinimumGCAge"], message, "raise it"));
    }
    let is_serial =
        settings.get("serializeImagePulls").map_or(installer == Installer::Kubeadm, |it| it == true);
    if is_serial && percent("maxParallelImagePulls", 1) > 1 {
        let fields = ["maxParallelImagePulls", "serializeImagePulls"];
        let message = "the kubelet cannot pull images both in parallel and one at a time";
        refusals.push(Refusal::of(&fields, message, "set `serializeImagePulls: false`"));
    }
}

fn shutdown(settings: &Settings, refusals: &mut Vec<Refusal>) {
    let fields =
        ["shutdownGracePeriodCriticalPods", "shutdownGracePeriod", "shutdownGracePeriodByPodPriority"];
    let (critical, whole) = (time(settings, fields[0]), time(settings, fields[1]));
    if critical > whole {
        let message = "`shutdownGracePeriodCriticalPods` is a part of `shutdownGracePeriod`, and is longer";
        refusals.push(Refusal::of(&fields[..2], message, "raise `shutdownGracePeriod`"));
    } else if whole > 0.0 && settings.get(fields[2]).is_some_and(|list| items(list).next().is_some()) {
        let message = "`shutdownGracePeriodByPodPriority` replaces `shutdownGracePeriod`";
        refusals.push(Refusal::of(&fields, message, "keep one of the two"));
    }
}

fn cgroups(settings: &Settings, refusals: &mut Vec<Refusal>) {
    const FIELD: &str = "enforceNodeAllocatable";
    let enforced: Vec<&str> = settings.get(FIELD).map_or(vec!["pods"], |list| items(list).collect());
    if let Some(help) = enforced.iter().find_map(|name| wrong_choice(name, ENFORCED)) {
        refusals.push(Refusal::of(&[FIELD], format!("`{FIELD}` has an entry that the kubelet lacks"), help));
    } else if enforced.contains(&"none") && enforced.len() > 1 {
        refusals.push(Refusal::of(
            &[FIELD],
            "`none` cannot stand beside other entries",
            "remove it, or them",
        ));
    } else if is(settings, "cgroupsPerQOS", false) && !enforced.is_empty() {
        let message = format!("`{FIELD}` needs `cgroupsPerQOS`");
        refusals.push(Refusal::of(&["cgroupsPerQOS", FIELD], message, format!("set `{FIELD}: []`")));
    }
    for (entry, cgroup) in
        [("system-reserved", "systemReservedCgroup"), ("kube-reserved", "kubeReservedCgroup")]
    {
        let count = enforced.iter().filter(|name| name.starts_with(entry)).count();
        if count > 1 {
            refusals.push(Refusal::of(&[FIELD], format!("`{FIELD}` has `{entry}` twice"), "keep one"));
        } else if count == 1 && !has_text(settings, cgroup) {
            let message = format!("to enforce `{entry}`, the kubelet needs its cgroup");
            refusals.push(Refusal::of(&[FIELD], message, format!("set `{cgroup}`")));
        }
        if has_text(settings, cgroup) && has_text(settings, "reservedSystemCPUs") {
            let message = format!("`reservedSystemCPUs` cannot stand beside `{cgroup}`");
            refusals.push(Refusal::of(&["reservedSystemCPUs", cgroup], message, "keep one of the two"));
        }
    }
    if has_text(settings, "systemCgroups") && !has_text(settings, "cgroupRoot") {
        let message = "`systemCgroups` needs `cgroupRoot`";
        refusals.push(Refusal::of(&["systemCgroups", "cgroupRoot"], message, "set `cgroupRoot: /`"));
    }
}

fn is(settings: &Settings, field: &str, flag: bool) -> bool {
    settings.get(field).is_some_and(|value| value == flag)
}

pub fn has_text(settings: &Settings, field: &str) -> bool {
    settings.get(field).and_then(Value::as_str).is_some_and(|text| !text.is_empty())
}

fn time(settings: &Settings, field: &str) -> f64 {
    settings.get(field).and_then(Value::as_str).and_then(seconds).unwrap_or(0.0)
}
