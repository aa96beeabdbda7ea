//! Disruption budgets that would refuse an eviction now.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::ListParams;
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};
use terrakeel_core::diagnostic::Result;

use super::client::{KubernetesClient, full_name};
use super::drain::needs_eviction;

/// Budgets are named as `namespace/name`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blockage {
    /// It needs `needed` healthy pods, and there are no more than that.
    Exhausted { budget: String, healthy: i32, needed: i32, expected: i32 },
    /// The API server evicts no pod that several budgets select, whatever they allow.
    Overlapping { budgets: Vec<String> },
}

impl Blockage {
    pub fn budgets(&self) -> &[String] {
        match self {
            Self::Exhausted { budget, .. } => std::slice::from_ref(budget),
            Self::Overlapping { budgets } => budgets,
        }
    }
}

pub trait Budgets {
    /// For the pods on these nodes or, with `None`, on any.
    fn blockages(&self, nodes: Option<&[String]>) -> Result<BTreeSet<Blockage>>;
}

impl Budgets for KubernetesClient {
    fn blockages(&self, nodes: Option<&[String]>) -> Result<BTreeSet<Blockage>> {
        let all = ListParams::default();
        let list = async |client| Api::<PodDisruptionBudget>::all(client).list(&all).await;
        let mut by_namespace: BTreeMap<String, Vec<PodDisruptionBudget>> = BTreeMap::new();
        for budget in self.call("list the disruption budgets", list)? {
            by_namespace.entry(budget.namespace().unwrap_or_default()).or_default().push(budget);
        }
        by_namespace
            .retain(|_, budgets| budgets.len() > 1 || budgets.iter().any(|it| exhausted(it).is_some()));
        let is_wanted = |pod: &&Pod| {
            let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref());
            nodes.is_none_or(|nodes| node.is_some_and(|node| nodes.contains(node)))
        };
        let mut found = BTreeSet::new();
        for (namespace, budgets) in &by_namespace {
            let list = async |client| Api::<Pod>::namespaced(client, namespace).list(&all).await;
            let pods = self.call(&format!("list the pods of {namespace}"), list)?;
            found.extend(pods.iter().filter(is_wanted).filter_map(|pod| blockage(pod, budgets)));
        }
        Ok(found)
    }
}

/// `budgets` are those of the pod's namespace.
fn blockage(pod: &Pod, budgets: &[PodDisruptionBudget]) -> Option<Blockage> {
    // No budget is asked about a pod that has not started, or is stopping.
    let is_pending = pod.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Pending"));
    if !needs_eviction(pod) || is_pending || pod.metadata.deletion_timestamp.is_some() {
        return None;
    }
    let selects = |budget: &&PodDisruptionBudget| {
        let selector = budget.spec.as_ref().and_then(|spec| Selector::try_from(spec.selector.clone()?).ok());
        selector.is_some_and(|selector| selector.matches(pod.labels()))
    };
    match budgets.iter().filter(selects).collect::<Vec<_>>()[..] {
        [] => None,
        [budget] => exhausted(budget),
        ref several => {
            Some(Blockage::Overlapping { budgets: several.iter().map(|it| full_name(*it)).collect() })
        }
    }
}

fn exhausted(budget: &PodDisruptionBudget) -> Option<Blockage> {
    let status = budget.status.clone().unwrap_or_default();
    (status.disruptions_allowed == 0).then(|| Blockage::Exhausted {
        budget: full_name(budget),
        healthy: status.current_healthy,
        needed: status.desired_healthy,
        expected: status.expected_pods,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn budget(name: &str, selector: &Value, allowed: i32) -> PodDisruptionBudget {
        let status = json!({"disruptionsAllowed": allowed, "currentHealthy": 2, "desiredHealthy": 2 - allowed, "expectedPods": 2});
        let metadata = json!({"namespace": "shop", "name": name});
        from_value(json!({"metadata": metadata, "spec": {"selector": selector}, "status": status})).unwrap()
    }

    fn pod(owner: &str, phase: &str) -> Pod {
        let metadata =
            json!({"labels": {"app": "web"}, "ownerReferences": [{"kind": owner, "controller": true}]});
        from_value(json!({"metadata": metadata, "status": {"phase": phase}})).unwrap()
    }

    #[test]
    fn a_budget_blocks_only_pods_that_it_selects_and_that_a_drain_evicts() {
        let (web, running) = (json!({"matchLabels": {"app": "web"}}), pod("ReplicaSet", "Running"));
        let tight = [budget("web", &web, 0)];
        let exhausted =
            Blockage::Exhausted { budget: "shop/web".to_owned(), healthy: 2, needed: 2, expected: 2 };
        assert_eq!(blockage(&running, &tight), Some(exhausted));
        assert_eq!(blockage(&pod("DaemonSet", "Running"), &tight), None);
        assert_eq!(blockage(&pod("ReplicaSet", "Pending"), &tight), None);
        assert_eq!(blockage(&running, &[budget("web", &web, 1)]), None);
        assert_eq!(blockage(&running, &[budget("db", &json!({"matchLabels": {"app": "db"}}), 0)]), None);
        assert_eq!(blockage(&running, &[budget("none", &Value::Null, 0)]), None);
    }

    #[test]
    fn two_budgets_of_one_pod_block_it_whatever_they_allow() {
        let budgets =
            [budget("all", &json!({}), 1), budget("web", &json!({"matchLabels": {"app": "web"}}), 1)];
        let both = Blockage::Overlapping { budgets: vec!["shop/all".to_owned(), "shop/web".to_owned()] };
        assert_eq!(blockage(&pod("ReplicaSet", "Running"), &budgets), Some(both));
    }
}
