//! Fargate's nodes. Each keeps the kubelet that its pod started with, and EKS refuses the next upgrade while one is behind.

use serde_json::Value;

use super::nodes::drainer;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::kubernetes::{Kubernetes, Node};
use crate::run::eks::{Session, adoption, health};
use crate::run::wait;

const PROFILE: &str = "eks.amazonaws.com/fargate-profile";

pub fn is_on_fargate(node: &Node) -> bool {
    node.labels.get("eks.amazonaws.com/compute-type").is_some_and(|kind| kind == "fargate")
}

/// Whether any node is behind, or is about to be.
pub fn is_due(session: &Session) -> bool {
    let cluster = session.target.cluster;
    if cluster.fargate.is_empty() || adoption::is_pending(session) {
        return false;
    }
    // Whoever only plans may not be able to look.
    let nodes = session.target.kubernetes().and_then(|kubernetes| kubernetes.nodes()).unwrap_or_default();
    nodes.iter().any(|node| is_on_fargate(node) && node.minor().is_some_and(|it| it < cluster.kubernetes))
}

pub fn renew(session: &mut Session) -> Result<()> {
    let Some(version) = session.target.version().filter(|_| !session.target.cluster.fargate.is_empty())
    else {
        return Ok(());
    };
    let kubernetes = health::wait_for_api(session)?;
    let mut old = kubernetes.nodes()?;
    old.retain(|node| is_on_fargate(node) && node.minor().is_some_and(|it| it < version));
    if old.is_empty() {
        return Ok(());
    }
    session.console.phase("Replacing Fargate's outdated nodes");
    let ailing = unready_pods(&kubernetes)?;
    for node in &old {
        session.verify_turn()?;
        drainer(session, &kubernetes).drain(node)?;
        remove_finished_pods(&kubernetes, node)?;
        // A new pod takes a minute to start, and its sibling may have no budget to keep it until then.
        let obstacle = wait(session.console, session.options.timeout, || {
            let has_gone = kubernetes.nodes()?.iter().all(|it| it.name != node.name);
            let is_replaced = has_gone && unready_pods(&kubernetes)? <= ailing;
            Ok((!is_replaced).then(|| format!("the successor of the pod on {}", node.name)))
        })?;
        if let Some(pod) = obstacle {
            let help = "`kubectl get pods --all-namespaces` shows it; fix that, and run `terrakeel up` again";
            return Err(Diagnostic::error(Code::Unhealthy, format!("{pod} is not Ready"), help).into());
        }
    }
    Ok(())
}

/// A drain passes over them, and Fargate keeps a node for as long as its pod exists.
fn remove_finished_pods(kubernetes: &Kubernetes, node: &Node) -> Result<()> {
    let pods = kubernetes.list("/api/v1/pods", PROFILE)?;
    pods.iter().filter(|pod| pod["spec"]["nodeName"] == node.name && has_finished(pod)).try_for_each(|pod| {
        let [namespace, name] =
            ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap_or_default());
        kubernetes.remove(&format!("/api/v1/namespaces/{namespace}/pods"), name)
    })
}

fn has_finished(pod: &Value) -> bool {
    ["Succeeded", "Failed"].iter().any(|phase| pod["status"]["phase"] == *phase)
}

fn unready_pods(kubernetes: &Kubernetes) -> Result<usize> {
    let is_unready = |pod: &&Value| {
        let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
        !has_finished(pod) && !conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
    };
    Ok(kubernetes.list("/api/v1/pods", PROFILE)?.iter().filter(is_unready).count())
}
