//! A drain is an outage if its pods fit on none of the nodes that remain, and a loss if a volume is on the node's disk.

use std::collections::BTreeMap;

use terrakeel_clients::kubernetes::{Kubernetes, LocalVolume, NewNodes, Snapshot, Unschedulable};
use terrakeel_core::cluster::{POOL_LABEL, Tags};
use terrakeel_core::diagnostic::{Code, Diagnostics, abridged};

use crate::capacity::Capacity;
use crate::impact::{Impact, Loss, node_count, pool_address};
use crate::runner::{Platform, Verdict};

/// The chart puts the cloud's name first.
const CLUSTER_AUTOSCALER: [&str; 3] =
    ["cluster-autoscaler", "aws-cluster-autoscaler", "gce-cluster-autoscaler"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drain {
    /// The nodes go, once the run has created those that the spec wants.
    Planned,
    /// The nodes go now, and whatever replaces them is Ready already.
    Imminent,
    /// The nodes come back, so a pod may wait as long as another of its workload runs.
    Temporary,
}

/// Each of the `batches` of nodes is drained by itself.
pub fn check(
    platform: &impl Platform,
    kubernetes: &dyn Kubernetes,
    batches: &[Vec<String>],
    drain: Drain,
) -> Verdict {
    if batches.iter().all(Vec::is_empty) {
        return Verdict::Pass;
    }
    match Snapshot::read(kubernetes) {
        Ok(snapshot) => check_snapshot(platform, &snapshot, batches, drain),
        Err(errors) => unknown(errors),
    }
}

/// Each of the `batches` is drained and comes back before the next. An interrupted run may have left nodes cordoned,
/// which take pods again after their own batch, or from the start if they are among the `uncordoned`.
pub fn check_in_turn(
    platform: &impl Platform,
    kubernetes: &dyn Kubernetes,
    batches: &[Vec<String>],
    uncordoned: &[String],
) -> Verdict {
    if batches.iter().all(Vec::is_empty) {
        return Verdict::Pass;
    }
    match Snapshot::read(kubernetes) {
        Ok(mut snapshot) => {
            snapshot.assume_uncordoned(uncordoned);
            check_snapshot(platform, &snapshot, batches, Drain::Temporary)
        }
        Err(errors) => unknown(errors),
    }
}

pub(super) fn check_snapshot(
    platform: &impl Platform,
    snapshot: &Snapshot,
    batches: &[Vec<String>],
    drain: Drain,
) -> Verdict {
    let labels: BTreeMap<String, &Tags> = snapshot.nodes().collect();
    let mut by_address: BTreeMap<String, Vec<Unschedulable>> = BTreeMap::new();
    let mut losses = Vec::new();
    let mut snapshot = snapshot.clone();
    for drained in batches {
        if drain != Drain::Temporary && !platform.keeps_disks() {
            losses.extend(snapshot.local_volumes(drained).into_iter().map(lost_volume));
        }
        let added = additions(&snapshot, platform.capacity(), drained, drain);
        let pending = match snapshot.unschedulable(drained, &added) {
            Ok(pending) => pending,
            Err(errors) => return unknown(errors),
        };
        for pod in pending {
            let node = labels[&pod.node];
            // The control plane's own pods come back with their node.
            let is_of_control_plane =
                pod.namespace == "kube-system" && node.contains_key("node-role.kubernetes.io/control-plane");
            if is_of_control_plane
                || platform.gets_own_node(&pod.namespace, &pod.labels)
                || (drain == Drain::Temporary && !pod.is_last)
            {
                continue;
            }
            let address =
                node.get(POOL_LABEL).map_or_else(|| format!("node/{}", pod.node), |pool| pool_address(pool));
            by_address.entry(address).or_default().push(pod);
        }
        if drain == Drain::Temporary {
            snapshot.assume_uncordoned(drained);
        }
    }
    losses.extend(by_address.into_iter().map(|(address, pods)| outage(address, &pods)));
    Verdict::Losses(losses)
}

fn lost_volume(LocalVolume { name, claim, node }: LocalVolume) -> Loss {
    Loss {
        message: format!(
            "the data of volume {name} (claim {claim}) is on the disk of {node}, which is deleted"
        ),
        address: format!("volume/{name}"),
        impact: Impact::DataLoss,
        alternative: "move the data and delete the claim",
    }
}

pub fn unknown(errors: Diagnostics) -> Verdict {
    Verdict::Unknown { subject: "the room for evicted pods", warning: Code::ProtectedResource, errors }
}

fn outage(address: String, pods: &[Unschedulable]) -> Loss {
    let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for pod in pods {
        by_reason.entry(pod.reason).or_default().push(format!("{}/{}", pod.namespace, pod.name));
    }
    let describe = |(reason, names): (&str, Vec<String>)| format!("{} ({reason})", abridged(&names, ", "));
    let pods: Vec<String> = by_reason.into_iter().map(describe).collect();
    Loss {
        message: format!("draining {address} leaves pods with nowhere to run: {}", pods.join("; ")),
        address,
        impact: Impact::Outage,
        alternative: "add nodes that suit these pods, or scale their workloads down",
    }
}

/// The nodes that the run, or an autoscaler, adds to those that are not `drained`.
fn additions(snapshot: &Snapshot, pools: Vec<Capacity>, drained: &[String], drain: Drain) -> Vec<NewNodes> {
    let mut added = Vec::new();
    // A Karpenter that the user installed has pools that the spec does not describe.
    if snapshot.runs(&["karpenter"]) && !pools.iter().any(|pool| pool.scales_itself) {
        added.push(NewNodes { count: u32::MAX, ..NewNodes::default() });
    }
    let has_autoscaler = snapshot.runs(&CLUSTER_AUTOSCALER);
    for Capacity { pool, mut nodes, min, scales_itself } in pools {
        let members = || snapshot.nodes().filter(|(_, labels)| labels.get(POOL_LABEL) == Some(&pool));
        let staying = node_count(members().filter(|(name, _)| !drained.contains(name)));
        let size = if scales_itself || (has_autoscaler && min < nodes.count) {
            nodes.count
        } else if drain != Drain::Planned {
            0
        } else if members().next().is_some() {
            node_count(members()).max(min).min(nodes.count)
        } else {
            // A new pool takes over the size of those that it replaces.
            node_count(drained.iter()).max(min).min(nodes.count)
        };
        // A new node is like one of its pool that stays.
        if let Some((_, known)) =
            members().find(|(name, _)| !drained.contains(name)).filter(|_| !scales_itself)
        {
            let is_shared = |key: &String| !key.ends_with("/zone") && !key.ends_with("/instance-type");
            let shared = known
                .iter()
                .filter(|(key, _)| is_shared(key))
                .map(|(key, value)| (key.clone(), value.clone()));
            nodes.labels = Some(shared.chain(nodes.labels.unwrap_or_default()).collect());
            nodes.has_assigned_labels = true;
        }
        added.push(NewNodes { count: size.saturating_sub(staying), ..nodes });
    }
    added
}
