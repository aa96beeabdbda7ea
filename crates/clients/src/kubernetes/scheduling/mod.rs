//! Whether the pods of some nodes would fit on the others.
//!
//! This follows the scheduler's filters for resources, taints, node affinity, pod anti-affinity and the node affinity
//! of volumes. It leaves out preemption, host ports, pod affinity and topology spread.

mod pod;
mod target;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, NodeSelector, PersistentVolume, Pod, Taint};
use kube::ResourceExt;
use pod::{Amounts, allocatable, controller, is_recreated, mounts, node_name, phase, requests, spec};
use serde::de::DeserializeOwned;
pub use target::NewNodes;
use target::{CORDON_TAINT, HOSTNAME, Target, choose};
use terrakeel_core::catalog::shapes;
use terrakeel_core::cluster::{self, Tags};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

use super::client::full_name;
use super::{BarePod, Kubernetes};

const MACHINE_TYPE: &str = "node.kubernetes.io/instance-type";
/// The labels in which charts and plain manifests name their application.
const NAME_LABELS: [&str; 3] = ["app.kubernetes.io/name", "app", "k8s-app"];

#[derive(Clone)]
pub struct Snapshot {
    nodes: Vec<Node>,
    pods: Vec<Pod>,
    volumes: Vec<PersistentVolume>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Unschedulable {
    pub namespace: String,
    pub name: String,
    pub labels: Tags,
    pub node: String,
    pub reason: &'static str,
    /// Whether no other pod of its controller would run.
    pub is_last: bool,
}

/// A volume on a node's own disk.
#[derive(Debug, PartialEq, Eq)]
pub struct LocalVolume {
    pub name: String,
    /// `NAMESPACE/NAME`.
    pub claim: String,
    pub node: String,
}

impl Snapshot {
    pub fn read(kubernetes: &dyn Kubernetes) -> Result<Self> {
        Ok(Self {
            nodes: list(kubernetes, "/api/v1/nodes")?,
            pods: list(kubernetes, "/api/v1/pods")?,
            volumes: list(kubernetes, "/api/v1/persistentvolumes")?,
        })
    }

    /// Each node's name and labels.
    pub fn nodes(&self) -> impl Iterator<Item = (String, &Tags)> {
        self.nodes.iter().map(|node| (node.name_any(), node.labels()))
    }

    /// Whether a running pod's labels give it one of these application names.
    pub fn runs(&self, names: &[&str]) -> bool {
        let is_named = |pod: &Pod| {
            NAME_LABELS
                .iter()
                .filter_map(|key| pod.labels().get(*key))
                .any(|name| names.contains(&name.as_str()))
        };
        self.pods.iter().any(|pod| phase(pod) == "Running" && is_named(pod))
    }

    /// Assumes that terrakeel has taken its own cordon off these nodes. Anyone else's stays.
    pub fn assume_uncordoned(&mut self, names: &[String]) {
        for node in self.nodes.iter_mut().filter(|node| names.contains(&node.name_any())) {
            if super::Node::from(node.clone()).cordoned_by_terrakeel
                && let Some(spec) = &mut node.spec
            {
                spec.unschedulable = None;
                spec.taints.get_or_insert_default().retain(|taint| taint.key != CORDON_TAINT);
            }
        }
    }

    pub fn bare_pods(&self) -> impl Iterator<Item = BarePod> {
        self.pods.iter().filter_map(BarePod::of)
    }

    /// The pods of the `drained` nodes that would stay Pending, if only the `added` nodes came.
    pub fn unschedulable(&self, drained: &[String], added: &[NewNodes]) -> Result<Vec<Unschedulable>> {
        let mut by_node: BTreeMap<&str, Vec<&Pod>> = BTreeMap::new();
        for pod in self.pods.iter().filter(|pod| !["Succeeded", "Failed"].contains(&phase(pod))) {
            by_node.entry(node_name(pod)).or_default().push(pod);
        }
        let (mut targets, mut evicted) = (Vec::new(), Vec::new());
        // The pods of a node that is not Ready serve nothing now.
        for node in self.nodes.iter().filter(|node| super::Node::from((*node).clone()).ready) {
            let pods = by_node.remove(node.name_any().as_str()).unwrap_or_default();
            if drained.contains(&node.name_any()) {
                for pod in pods.into_iter().filter(|pod| is_recreated(pod)) {
                    evicted.push((pod, requests(pod)?, self.volume_affinities(pod)));
                }
            } else {
                targets.push(Target::existing(node, pods)?);
            }
        }
        for (index, new) in added.iter().enumerate() {
            for number in 0..(new.count as usize).min(evicted.len()) {
                targets.push(self.new_target(format!("new/{index}/{number}"), new)?);
            }
        }

        // Pods with the fewest choices, and then the largest, go first.
        let size =
            |amounts: &Amounts| ["cpu", "memory"].map(|name| amounts.get(name).copied().unwrap_or(0.0));
        evicted.sort_by(|(left, left_needs, left_volumes), (right, right_needs, right_volumes)| {
            let is_free = |pod: &Pod, volumes: &[&NodeSelector]| {
                volumes.is_empty()
                    && spec(pod).is_none_or(|spec| spec.node_selector.is_none() && spec.affinity.is_none())
            };
            let ([left_cpu, left_memory], [right_cpu, right_memory]) = (size(left_needs), size(right_needs));
            is_free(left, left_volumes)
                .cmp(&is_free(right, right_volumes))
                .then(right_cpu.total_cmp(&left_cpu))
                .then(right_memory.total_cmp(&left_memory))
        });
        let mut pending = Vec::new();
        for (pod, needs, volumes) in &evicted {
            match choose(&targets, pod, needs, volumes) {
                Ok(index) => targets[index].add(pod, needs),
                Err(reason) => pending.push((*pod, reason)),
            }
        }

        let placed: Vec<&Pod> = targets.iter().flat_map(|target| target.pods.iter().copied()).collect();
        let describe = |(pod, reason): (&Pod, &'static str)| Unschedulable {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            labels: pod.labels().clone(),
            node: node_name(pod).to_owned(),
            reason,
            is_last: !placed
                .iter()
                .any(|other| controller(other) == controller(pod) && phase(other) == "Running"),
        };
        pending.sort_by_key(|(pod, _)| full_name(*pod));
        Ok(pending.into_iter().map(describe).collect())
    }

    /// The claimed volumes on these nodes' disks. A `hostPath` volume with no affinity is where its pod runs.
    pub fn local_volumes(&self, nodes: &[String]) -> Vec<LocalVolume> {
        let mut found = Vec::new();
        for volume in &self.volumes {
            let Some((spec, claim)) =
                volume.spec.as_ref().and_then(|spec| Some((spec, spec.claim_ref.as_ref()?)))
            else {
                continue;
            };
            let affinity = spec.node_affinity.as_ref().and_then(|affinity| affinity.required.as_ref());
            let is_on = |node: &&Node| match affinity {
                Some(affinity) => {
                    let rules = affinity
                        .node_selector_terms
                        .iter()
                        .flat_map(|term| term.match_expressions.iter().flatten());
                    // A CSI driver for local disks names the node, in a label of its own.
                    let names_node = rules
                        .flat_map(|rule| rule.values.iter().flatten())
                        .any(|value| *value == node.name_any() || node.labels().get(HOSTNAME) == Some(value));
                    (names_node || spec.local.is_some() || spec.host_path.is_some())
                        && Target::without_room(node).matches(affinity)
                }
                None => {
                    spec.host_path.is_some()
                        && self.pods.iter().any(|pod| node_name(pod) == node.name_any() && mounts(pod, claim))
                }
            };
            if let Some(node) = self.nodes.iter().filter(|node| nodes.contains(&node.name_any())).find(is_on)
            {
                let [namespace, name] =
                    [&claim.namespace, &claim.name].map(|part| part.as_deref().unwrap_or_default());
                found.push(LocalVolume {
                    name: volume.name_any(),
                    claim: format!("{namespace}/{name}"),
                    node: node.name_any(),
                });
            }
        }
        found
    }

    fn new_target<'a>(&self, name: String, new: &'a NewNodes) -> Result<Target<'a>> {
        let mut labels = new.labels.clone().unwrap_or_default();
        labels.insert(HOSTNAME.to_owned(), name.clone());
        // The cloud may choose the smallest.
        let known: Option<Vec<_>> =
            new.machine_types.iter().map(|name| Some((name, shapes::of(name)?))).collect();
        let smallest = known.into_iter().flatten().min_by(|left, right| left.1.gib.total_cmp(&right.1.gib));
        let mut free = Amounts::new();
        if let Some((machine_type, shape)) = smallest {
            labels.insert(
                "kubernetes.io/arch".to_owned(),
                if shape.is_arm { "arm64" } else { "amd64" }.to_owned(),
            );
            let alike = self.nodes.iter().find(|node| node.labels().get(MACHINE_TYPE) == Some(machine_type));
            let measured = alike.map(allocatable).transpose()?.unwrap_or_default();
            for (name, nominal) in [("cpu", shape.processors), ("memory", shape.gib * 1024f64.powi(3))] {
                free.insert(name.to_owned(), measured.get(name).copied().unwrap_or(nominal));
            }
        }
        let zones: Option<Vec<String>> = new.zones.iter().map(|zone| self.zone_name(zone)).collect();
        let taint = |taint: &cluster::Taint| Taint {
            key: taint.key.clone(),
            value: Some(taint.value.clone()),
            effect: taint.effect.to_string(),
            ..Taint::default()
        };
        let taints = new.taints.iter().map(taint).collect();
        Ok(Target {
            name,
            labels,
            new: Some(new),
            zones: zones.unwrap_or_default(),
            taints,
            free,
            pods: Vec::new(),
        })
    }

    /// Only a node in the zone can tell which name an account gives to a zone's id, such as `use1-az1`.
    fn zone_name(&self, zone: &str) -> Option<String> {
        if !zone.ends_with(|last: char| last.is_ascii_digit()) {
            return Some(zone.to_owned()).filter(|name| !name.is_empty());
        }
        let has_id =
            |node: &&Node| node.labels().get("topology.k8s.aws/zone-id").is_some_and(|id| id == zone);
        self.nodes.iter().find(has_id)?.labels().get("topology.kubernetes.io/zone").cloned()
    }

    fn volume_affinities(&self, pod: &Pod) -> Vec<&NodeSelector> {
        let volumes = self.volumes.iter().filter_map(|volume| volume.spec.as_ref());
        let mounted =
            volumes.filter(|volume| volume.claim_ref.as_ref().is_some_and(|claim| mounts(pod, claim)));
        mounted.filter_map(|volume| volume.node_affinity.as_ref()?.required.as_ref()).collect()
    }
}

fn list<T: DeserializeOwned>(kubernetes: &dyn Kubernetes, collection: &str) -> Result<Vec<T>> {
    serde_json::from_value(kubernetes.list(collection, "")?.into()).map_err(|error| {
        let help = "a newer Kubernetes may need a newer terrakeel";
        Diagnostic::error(Code::KubernetesFailed, format!("cannot read {collection}: {error}"), help).into()
    })
}
