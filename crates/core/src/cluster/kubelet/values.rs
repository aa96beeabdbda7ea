//! What the kubelet asks of each field by itself.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::nodes::Installer;
use super::refusal::Refusal;
use crate::cluster::units::{quantity, seconds};
use crate::diagnostic::did_you_mean;

pub fn refusals(field: &str, kind: &str, value: &Value, installer: Installer) -> Option<Refusal> {
    if holds_null(value) {
        let message = format!("the kubelet's `{field}` lacks a value");
        return Some(Refusal::of(&[field], message, "give it one, or remove it"));
    }
    let help = wrong_type(kind, value, installer).or_else(|| wrong_value(field, kind, value))?;
    let shown = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Some(Refusal::of(&[field], format!("the kubelet's `{field}` cannot be `{shown}`"), help))
}

/// Bottlerocket takes some numbers in quotes too.
pub fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

fn wrong_type(kind: &str, value: &Value, installer: Installer) -> Option<String> {
    let whole = if installer == Installer::Bottlerocket { number(value) } else { value.as_i64() };
    let (fits, expected) = match kind {
        "bool" => (value.is_boolean(), "`true` or `false`, with no quotes"),
        "duration" => (value.as_str().and_then(seconds).is_some(), "a duration such as `30s`, `5m` or `48h`"),
        "float64" => (value.is_number(), "a number, with no quotes"),
        "int32" => (whole.is_some_and(|it| i32::try_from(it).is_ok()), "a whole number, with no quotes"),
        "int64" => (whole.is_some(), "a whole number, with no quotes"),
        "list" => (value.is_array(), "a list"),
        "map" => (value.is_object(), "a map"),
        _ => (value.is_string(), "one text"),
    };
    (!fits).then(|| format!("write {expected}"))
}

fn wrong_value(field: &str, kind: &str, value: &Value) -> Option<String> {
    if kind == "int32" || kind == "int64" {
        let range = range(field).filter(|range| number(value).is_some_and(|it| !range.contains(&it)))?;
        return Some(match range.into_inner() {
            (least, i64::MAX) => format!("write {least} or more"),
            (least, most) => format!("write a number from {least} to {most}"),
        });
    }
    let text = value.as_str().unwrap_or_default();
    let lasts = |value: &Value, range: RangeInclusive<f64>| {
        value.as_str().and_then(seconds).is_some_and(|time| range.contains(&time))
    };
    let (fits, help) = match field {
        "clusterDNS" => (items(value).all(is_address), "list IP addresses"),
        "containerLogMaxSize" => (quantity(text).is_some(), "write a quantity such as `50Mi`"),
        "containerLogMonitorInterval" => (lasts(value, 3.0..=f64::MAX), "write `3s` or more"),
        "cpuCFSQuotaPeriod" => (lasts(value, 0.001..=1.0), "write a duration from `1ms` to `1s`"),
        "crashLoopBackOff" => (
            value.get("maxContainerRestartPeriod").is_none_or(|period| lasts(period, 1.0..=300.0)),
            "write a `maxContainerRestartPeriod` from `1s` to `300s`",
        ),
        "featureGates" => (
            value.as_object().is_some_and(|gates| gates.values().all(Value::is_boolean)),
            "give each gate `true` or `false`, with no quotes",
        ),
        "imageMaximumGCAge" => (lasts(value, 0.0..=f64::MAX), "write `0s` or more"),
        "memoryThrottlingFactor" => (
            value.as_f64().is_some_and(|factor| factor > 0.0 && factor <= 1.0),
            "write a number above 0 and up to 1",
        ),
        "podLogsDir" => (is_plain_path(text), "write an absolute path with no `..` and no `/` at its end"),
        "reservedSystemCPUs" => (text.is_empty() || is_cpu_set(text), "write it like `0-1,4`"),
        "runOnce" => (value == false, "remove it; the kubelet no longer has this mode"),
        "shutdownGracePeriod" | "shutdownGracePeriodCriticalPods" => {
            (lasts(value, 0.0..=0.0) || lasts(value, 1.0..=f64::MAX), "write `0s`, or `1s` or more")
        }
        "authorization" => return wrong_choice(value["mode"].as_str()?, "AlwaysAllow Webhook"),
        "logging" => return wrong_choice(value["format"].as_str()?, "text json"),
        "memorySwap" => return wrong_choice(value["swapBehavior"].as_str()?, "NoSwap LimitedSwap"),
        _ => return wrong_choice(text, choices(field)?),
    };
    (!fits).then(|| help.to_owned())
}

/// Where 0 is allowed here and not by the kubelet's validation, it stands for the default.
fn range(field: &str) -> Option<RangeInclusive<i64>> {
    Some(match field {
        "eventBurst"
        | "eventRecordQPS"
        | "kubeAPIBurst"
        | "kubeAPIQPS"
        | "maxOpenFiles"
        | "maxPods"
        | "nodeLeaseDurationSeconds"
        | "podsPerCore"
        | "registryBurst"
        | "registryPullQPS" => 0..=i64::MAX,
        "containerLogMaxWorkers" | "maxParallelImagePulls" => 1..=i64::MAX,
        "containerLogMaxFiles" => 2..=i64::MAX,
        "healthzPort" | "port" | "readOnlyPort" => 0..=65535,
        "imageGCHighThresholdPercent" | "imageGCLowThresholdPercent" => 0..=100,
        "nodeStatusMaxImages" => -1..=i64::MAX,
        "oomScoreAdj" => -1000..=1000,
        _ => return None,
    })
}

fn choices(field: &str) -> Option<&'static str> {
    Some(match field {
        "cgroupDriver" => "systemd cgroupfs",
        "configMapAndSecretChangeDetectionStrategy" => "Get Cache Watch",
        "cpuManagerPolicy" => "none static",
        "hairpinMode" => "promiscuous-bridge hairpin-veth none",
        "memoryManagerPolicy" => "None Static",
        "tlsMinVersion" => "VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13",
        "topologyManagerPolicy" => "none best-effort restricted single-numa-node",
        "topologyManagerScope" => "container pod",
        _ => return None,
    })
}

/// An empty text stands for the default.
pub fn wrong_choice(text: &str, choices: &str) -> Option<String> {
    if text.is_empty() || choices.split(' ').any(|choice| choice == text) {
        return None;
    }
    let all = || format!("write one of: {}", choices.replace(' ', ", "));
    Some(did_you_mean(text, choices.split(' ')).unwrap_or_else(all))
}

pub fn items(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().map(|item| item.as_str().unwrap_or("?"))
}

fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

fn is_plain_path(text: &str) -> bool {
    let is_name = |part: &str| !["", ".", ".."].contains(&part);
    text.is_ascii() && text.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name))
}

fn is_cpu_set(text: &str) -> bool {
    text.split(',').all(|part| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        matches!((first.parse::<u32>(), last.parse::<u32>()), (Ok(first), Ok(last)) if first <= last)
    })
}

pub fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(entries) => entries.values().any(holds_null),
        other => other.is_null(),
    }
}
