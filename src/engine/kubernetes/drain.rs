//! Emptying a node without breaking a disruption budget.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, EvictParams, ListParams, Preconditions};
use kube::{Api, ResourceExt};

use super::{Kubernetes, cause, failure, full_name, status_code};
use crate::diagnostic::{Code, Diagnostic, Result, abridged};

const POLL: Duration = Duration::from_secs(1);

impl Kubernetes {
    /// Cordons the node, evicts its pods and waits until they are gone. `on_wait` is told what is being
    /// waited for whenever that changes.
    pub fn drain(&self, node: &str, timeout: Duration, on_wait: &mut dyn FnMut(&str)) -> Result<()> {
        let started = Instant::now();
        self.cordon(node)?;
        let mut pods = self.pods_to_evict(node)?;
        // A pod that tolerates the cordon comes straight back, so only the present ones count.
        let present: HashSet<_> = pods.iter().map(Pod::uid).collect();
        let mut reported = String::new();
        loop {
            let mut refusals = Vec::new();
            for pod in pods.iter().filter(|pod| !is_terminating(pod)) {
                refusals.extend(self.evict(pod)?.map(|reason| format!("{} ({reason})", full_name(pod))));
            }

            // Without a working kubelet, nothing ever confirms that a pod has stopped.
            let has_kubelet = self.node(node)?.is_some_and(|node| node.ready);
            pods = self.pods_to_evict(node)?;
            pods.retain(|pod| present.contains(&pod.uid()) && (has_kubelet || !is_terminating(pod)));
            if pods.is_empty() {
                return Ok(());
            }

            let stopping = pods.iter().filter(|pod| is_terminating(pod));
            refusals.extend(stopping.map(|pod| format!("{} (stopping)", full_name(pod))));
            let waiting_for = abridged(&refusals, ", ");
            if started.elapsed() >= timeout {
                return Err(blocked(node, timeout, &waiting_for).into());
            }
            if waiting_for != reported {
                on_wait(&waiting_for);
                reported = waiting_for;
            }
            sleep(POLL);
        }
    }

    fn pods_to_evict(&self, node: &str) -> Result<Vec<Pod>> {
        let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
        let list = async |client| Api::<Pod>::all(client).list(&on_node).await;
        Ok(self.call(&format!("list the pods on {node}"), list)?.into_iter().filter(needs_eviction).collect())
    }

    /// The reason, if the pod may not be evicted yet.
    fn evict(&self, pod: &Pod) -> Result<Option<String>> {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        // A stateful set's next pod has the same name, on another node.
        let preconditions = Some(Preconditions { uid: pod.uid(), resource_version: None });
        let delete_options = Some(DeleteParams { preconditions, ..Default::default() });
        let params = EvictParams { delete_options, ..Default::default() };
        let evict = async |client| Api::<Pod>::namespaced(client, &namespace).evict(&name, &params).await;
        let Err(error) = self.send(evict)? else { return Ok(None) };
        match status_code(&error) {
            Some(404) => Ok(None),
            // 500 is the answer for a pod that two budgets select.
            Some(409 | 429 | 500) => Ok(Some(cause(&error))),
            Some(403) if cause(&error).contains("being terminated") => Ok(Some(cause(&error))),
            _ => Err(failure(&format!("evict pod {}", full_name(pod)), &error)),
        }
    }
}

/// DaemonSet and mirror pods belong to the node, and finished ones run nothing.
pub(super) fn needs_eviction(pod: &Pod) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    let is_daemon =
        pod.owner_references().iter().any(|it| it.controller == Some(true) && it.kind == "DaemonSet");
    let is_mirror = pod.annotations().contains_key("kubernetes.io/config.mirror");
    !is_daemon && !is_mirror && !matches!(phase, Some("Succeeded" | "Failed"))
}

fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}

fn blocked(node: &str, timeout: Duration, pods: &str) -> Diagnostic {
    let message = format!("node {node} still has pods after {} seconds: {pods}", timeout.as_secs());
    let help = "make room for them elsewhere, add replicas or relax their disruption budget, and run the command \
                again; the node stays cordoned";
    Diagnostic::error(Code::DrainBlocked, message, help)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_running_workloads_are_evicted() {
        let evicted = |pod: Value| needs_eviction(&serde_json::from_value(pod).unwrap());
        let owned_by =
            |kind: &str| json!({"metadata": {"ownerReferences": [{"kind": kind, "controller": true}]}});
        assert!(evicted(json!({})) && evicted(owned_by("ReplicaSet")));
        assert!(!evicted(owned_by("DaemonSet")));
        assert!(!evicted(json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "a"}}})));
        assert!(!evicted(json!({"status": {"phase": "Succeeded"}})));
    }
}
