//! What a pod asks of a node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, Node, ObjectReference, Pod, PodAffinityTerm, PodSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

use crate::kubernetes::client::full_name;
use crate::kubernetes::drain::needs_eviction;

/// Cores, bytes or pieces, by the resource's name.
pub type Amounts = BTreeMap<String, f64>;

pub fn anti_affinities(pod: &Pod) -> &[PodAffinityTerm] {
    let rules = spec(pod).and_then(|spec| spec.affinity.as_ref()?.pod_anti_affinity.as_ref());
    rules
        .and_then(|rules| rules.required_during_scheduling_ignored_during_execution.as_deref())
        .unwrap_or_default()
}

/// The sum of its containers and sidecars or, if that is more, what one init container asks for.
pub fn requests(pod: &Pod) -> Result<Amounts> {
    let mut total = Amounts::from([("pods".to_owned(), 1.0)]);
    let Some(spec) = spec(pod) else { return Ok(total) };
    let (sidecars, one_by_one): (Vec<_>, Vec<_>) = spec
        .init_containers
        .iter()
        .flatten()
        .partition(|init| init.restart_policy.as_deref() == Some("Always"));
    let owner = format!("pod {}", full_name(pod));
    let of = |container: &Container| {
        amounts(&owner, container.resources.as_ref().and_then(|resources| resources.requests.as_ref()))
    };
    for container in spec.containers.iter().chain(sidecars) {
        for (name, amount) in of(container)? {
            *total.entry(name).or_default() += amount;
        }
    }
    for container in one_by_one {
        for (name, amount) in of(container)? {
            let sum = total.entry(name).or_default();
            *sum = sum.max(amount);
        }
    }
    Ok(total)
}

pub fn allocatable(node: &Node) -> Result<Amounts> {
    let owner = format!("node {}", node.name_any());
    amounts(&owner, node.status.as_ref().and_then(|status| status.allocatable.as_ref()))
}

fn amounts(owner: &str, quantities: Option<&BTreeMap<String, Quantity>>) -> Result<Amounts> {
    let mut amounts = Amounts::new();
    for (name, quantity) in quantities.into_iter().flatten() {
        let Some(amount) = value(quantity) else {
            let message = format!("cannot read the {name} of {owner}: `{}` is not a quantity", quantity.0);
            let help = "a newer Kubernetes may need a newer terrakeel";
            return Err(Diagnostic::error(Code::KubernetesFailed, message, help).into());
        };
        amounts.insert(name.clone(), amount);
    }
    Ok(amounts)
}

pub fn value(Quantity(text): &Quantity) -> Option<f64> {
    let number = text.trim_end_matches(|last: char| last.is_ascii_alphabetic());
    let factor = match &text[number.len()..] {
        "" => 1.0,
        "n" => 1e-9,
        "u" => 1e-6,
        "m" => 1e-3,
        "k" => 1e3,
        suffix => {
            let power = (1..).zip("KMGTPE".chars()).find(|(_, prefix)| suffix.starts_with(*prefix))?.0;
            f64::powi(if suffix.ends_with('i') { 1024.0 } else { 1000.0 }, power)
        }
    };
    Some(number.parse::<f64>().ok()? * factor)
}

/// Whether a controller creates it again once it is evicted.
pub fn is_recreated(pod: &Pod) -> bool {
    needs_eviction(pod) && controller(pod).is_some() && pod.metadata.deletion_timestamp.is_none()
}

pub fn controller(pod: &Pod) -> Option<&String> {
    Some(&pod.owner_references().iter().find(|owner| owner.controller == Some(true))?.uid)
}

pub fn mounts(pod: &Pod, claim: &ObjectReference) -> bool {
    let volumes = spec(pod).into_iter().flat_map(|spec| spec.volumes.iter().flatten());
    let mut claims = volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref());
    claim.namespace == pod.metadata.namespace
        && claims.any(|own| claim.name.as_ref() == Some(&own.claim_name))
}

pub fn spec(pod: &Pod) -> Option<&PodSpec> {
    pod.spec.as_ref()
}

pub fn node_name(pod: &Pod) -> &str {
    spec(pod).and_then(|spec| spec.node_name.as_deref()).unwrap_or_default()
}

pub fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or_default()
}
