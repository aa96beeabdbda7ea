//! What the kubelet reserves, and when it evicts. It finds these faults only once it has measured the machine.

use serde_json::Value;

use super::combinations::has_text;
use super::nodes::{Installer, Nodes};
use super::refusal::Refusal;
use super::values::wrong_choice;
use crate::catalog::shapes;
use crate::cluster::units::{quantity, seconds};
use crate::spec::Settings;

const RESERVED: [&str; 2] = ["kubeReserved", "systemReserved"];
const RESOURCES: &str = "cpu memory ephemeral-storage pid";
const SIGNALS: &str = "memory.available nodefs.available nodefs.inodesFree imagefs.available imagefs.inodesFree \
    containerfs.available containerfs.inodesFree pid.available allocatableMemory.available";
const GIB: f64 = 1024.0 * 1024.0 * 1024.0;

pub fn refusals(settings: &Settings, nodes: Nodes) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    let mut verify = |field: &str, keys: &str, is_valid: fn(&str) -> bool, example: &str| {
        for (key, text) in entries(settings, field) {
            if let Some(help) = wrong_choice(key, keys) {
                refusals.push(Refusal::of_entry(field, key, format!("`{field}` has no entry `{key}`"), help));
            } else if !is_valid(text) {
                let message = format!("`{key}` cannot be `{text}` here");
                refusals.push(Refusal::of_entry(field, key, message, format!("write it like {example}")));
            }
        }
    };
    for field in RESERVED {
        verify(field, RESOURCES, is_amount, "`100m` or `500Mi`");
    }
    for field in ["evictionHard", "evictionSoft", "evictionMinimumReclaim"] {
        verify(field, SIGNALS, is_threshold, "`500Mi` or `10%`");
    }
    verify("evictionSoftGracePeriod", SIGNALS, |text| seconds(text).is_some_and(|it| it >= 0.0), "`1m30s`");
    if refusals.is_empty() {
        grace_periods(settings, &mut refusals);
        managers(settings, nodes.installer, &mut refusals);
        for machine_type in nodes.machine_types {
            capacity(settings, machine_type, &mut refusals);
        }
    }
    refusals
}

fn grace_periods(settings: &Settings, refusals: &mut Vec<Refusal>) {
    for (signal, _) in entries(settings, "evictionSoft") {
        if !entries(settings, "evictionSoftGracePeriod").any(|(other, _)| other == signal) {
            let message = format!("the soft threshold of `{signal}` has no grace period");
            let help = format!("add `evictionSoftGracePeriod: {{{signal}: 1m30s}}`");
            refusals.push(Refusal::of_entry("evictionSoft", signal, message, help));
        }
    }
}

fn managers(settings: &Settings, installer: Installer, refusals: &mut Vec<Refusal>) {
    let has = |field: &str, policy: &str| settings.get(field).is_some_and(|value| value == policy);
    // The AMIs of EKS reserve some CPU themselves.
    let reserves_cpu = installer != Installer::Kubeadm
        || reserved(settings, "cpu") > 0.0
        || has_text(settings, "reservedSystemCPUs");
    if has("cpuManagerPolicy", "static") && !reserves_cpu {
        let message = "the static CPU policy needs some reserved CPU";
        refusals.push(Refusal::of(&["cpuManagerPolicy"], message, "add `kubeReserved: {cpu: 500m}`"));
    }
    if has("memoryManagerPolicy", "Static") && !settings.contains_key("reservedMemory") {
        let message = "the static memory policy needs reserved memory on a NUMA node";
        refusals.push(Refusal::of(&["memoryManagerPolicy"], message, "add `reservedMemory`"));
    }
}

fn capacity(settings: &Settings, machine_type: &str, refusals: &mut Vec<Refusal>) {
    let Some(shape) = shapes::of(machine_type) else { return };
    let evicted = entries(settings, "evictionHard").find(|(signal, _)| *signal == "memory.available");
    let memory = reserved(settings, "memory") + evicted.and_then(|(_, text)| quantity(text)).unwrap_or(0.0);
    let amounts = [
        ("cpu", reserved(settings, "cpu"), shape.processors, "vCPUs"),
        ("memory", memory / GIB, shape.gib, "GiB of memory"),
    ];
    for (resource, taken, whole, unit) in amounts.into_iter().filter(|(_, taken, whole, _)| taken >= whole) {
        let message = format!("this reserves {taken:.1} {unit}, and `{machine_type}` has {whole}");
        let mut refusal = Refusal::of(&["evictionHard"], message, "reserve less, or use a larger type");
        let reserving =
            RESERVED.into_iter().filter(|field| entries(settings, field).any(|(key, _)| key == resource));
        refusal.paths.splice(..0, reserving.map(|field| vec![field.to_owned(), resource.to_owned()]));
        refusals.push(refusal);
    }
}

fn reserved(settings: &Settings, resource: &str) -> f64 {
    let all = RESERVED.into_iter().flat_map(|field| entries(settings, field));
    all.filter(|(key, _)| *key == resource).filter_map(|(_, text)| quantity(text)).sum()
}

fn entries<'a>(settings: &'a Settings, field: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let entries = settings.get(field).and_then(Value::as_object).into_iter().flatten();
    entries.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
}

fn is_amount(text: &str) -> bool {
    quantity(text).is_some_and(|amount| amount >= 0.0)
}

fn is_threshold(text: &str) -> bool {
    match text.strip_suffix('%') {
        Some(percent) => percent.parse().is_ok_and(|percent: f64| (0.0..=100.0).contains(&percent)),
        None => is_amount(text),
    }
}
