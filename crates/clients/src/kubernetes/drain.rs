//! Draining a node without violating a disruption budget.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, EvictParams, ListParams, Preconditions};
use kube::{Api, ResourceExt};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, abridged};

use super::client::{KubernetesClient, cause, failure, full_name, status_code};
use super::{LoadBalancers, Nodes};
use crate::WriteAccess;

const POLL: Duration = Duration::from_secs(1);
/// For a controller to deregister a node, and for the load balancer to stop sending it new connections.
const DEREGISTRATION: Duration = Duration::from_secs(30);

/// A running pod with no controller. Once it is evicted, nothing starts it again.
#[derive(Debug, PartialEq, Eq)]
pub struct BarePod {
    /// `pod/NAMESPACE/NAME`, as `--allow-destroy` takes it.
    pub address: String,
    pub node: String,
}

impl BarePod {
    pub(super) fn of(pod: &Pod) -> Option<Self> {
        let has_controller = pod.owner_references().iter().any(|owner| owner.controller == Some(true));
        if has_controller || !needs_eviction(pod) || is_terminating(pod) {
            return None;
        }
        Some(Self { address: format!("pod/{}", full_name(pod)), node: pod.spec.as_ref()?.node_name.clone()? })
    }

    pub fn refusal(&self) -> Diagnostic {
        let Self { address, node } = self;
        let message =
            format!("{address} has no controller, so nothing would start it again once {node} is drained");
        let help =
            format!("move or delete the pod; to go ahead anyway, pass `--allow-destroy {address}` to `up`");
        Diagnostic::error(Code::ProtectedResource, message, help)
    }
}

pub trait Drain {
    /// Cordons the node, takes it out of load balancers, evicts its pods and waits until they are gone. A pod with
    /// no controller stops it unless it is `allowed`. `on_wait` is told what is being waited for.
    fn drain(
        &self,
        access: &WriteAccess,
        node: &str,
        allowed: &[String],
        timeout: Duration,
        on_wait: &mut dyn FnMut(&str),
    ) -> Result<()>;
}

impl Drain for KubernetesClient {
    fn drain(
        &self,
        access: &WriteAccess,
        node: &str,
        allowed: &[String],
        timeout: Duration,
        on_wait: &mut dyn FnMut(&str),
    ) -> Result<()> {
        self.cordon(access, node)?;
        let pods = self.pods_to_evict(node)?;
        // One may have started since the plan.
        let unnamed = pods.iter().filter_map(BarePod::of).filter(|pod| !allowed.contains(&pod.address));
        unnamed.map(|pod| pod.refusal()).collect::<Diagnostics>().into_result()?;
        let drained = self
            .deregister(node, timeout, on_wait)
            .and_then(|()| self.evict_all(node, pods, timeout, on_wait));
        if drained.is_err() {
            // The pods that stay still need their traffic. If this fails too, the next `up` removes the label.
            let _ = self.include_in_load_balancers(node);
        }
        drained
    }
}

impl KubernetesClient {
    /// One node at a time, since the others of its pool may be the only targets that have the pods.
    fn deregister(&self, node: &str, timeout: Duration, on_wait: &mut dyn FnMut(&str)) -> Result<()> {
        if self.exclude_from_load_balancers(node)? && !self.load_balancer_owners()?.is_empty() {
            on_wait("the load balancers to deregister the node");
            sleep(DEREGISTRATION.min(timeout));
        }
        Ok(())
    }

    fn evict_all(
        &self,
        node: &str,
        mut pods: Vec<Pod>,
        timeout: Duration,
        on_wait: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let started = Instant::now();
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
    use crate::kubernetes::testing::{FakeApi, access};

    const EVICTION: &str = "POST /api/v1/namespaces/shop/pods/debug/eviction";

    fn node_with_a_bare_pod() -> FakeApi {
        let api = FakeApi::start();
        api.put("/api/v1/nodes/a", json!({"metadata": {"name": "a"}}));
        let pod = json!({"metadata": {"namespace": "shop", "name": "debug"}, "spec": {"nodeName": "a", "containers": []}});
        api.put("/api/v1/namespaces/shop/pods/debug", pod);
        api
    }

    #[test]
    fn a_pod_with_no_controller_is_evicted_only_if_it_is_named() {
        let api = node_with_a_bare_pod();
        let drain = |allowed: &str| {
            api.client().drain(&access(), "a", &[allowed.to_owned()], Duration::ZERO, &mut |_| {})
        };
        let refusal = drain("pod/shop/another").unwrap_err();
        assert!(refusal.iter().any(|error| error.help.contains("--allow-destroy pod/shop/debug")));
        assert!(!api.writes().contains(&EVICTION.to_owned()));
        drain("pod/shop/debug").unwrap();
        assert!(api.writes().contains(&EVICTION.to_owned()));
    }

    #[test]
    fn a_node_leaves_the_load_balancers_before_its_pods_are_evicted() {
        let api = node_with_a_bare_pod();
        api.put("/api/v1/namespaces/shop/services/web", json!({"spec": {"type": "LoadBalancer"}}));
        let mut while_waiting = None;
        let mut on_wait = |_: &str| while_waiting = Some((api.get("/api/v1/nodes/a"), api.writes()));
        api.client()
            .drain(&access(), "a", &["pod/shop/debug".to_owned()], Duration::ZERO, &mut on_wait)
            .unwrap();
        let (node, writes) = while_waiting.unwrap();
        assert_eq!(
            node["metadata"]["labels"]["node.kubernetes.io/exclude-from-external-load-balancers"],
            "true"
        );
        assert!(!writes.contains(&EVICTION.to_owned()));
    }

    #[test]
    fn a_node_whose_drain_fails_goes_back_into_the_load_balancers() {
        let api = node_with_a_bare_pod();
        api.refuse(Some("POST"));
        api.client()
            .drain(&access(), "a", &["pod/shop/debug".to_owned()], Duration::ZERO, &mut |_| {})
            .unwrap_err();
        assert_eq!(api.get("/api/v1/nodes/a")["metadata"]["labels"], json!({}));
    }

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
