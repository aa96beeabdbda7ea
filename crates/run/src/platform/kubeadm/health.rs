//! Whether the control plane, the nodes and what kubeadm and the playbooks install all work.

use std::collections::BTreeMap;

use serde_json::Value;
use terrakeel_clients::kubernetes::{Kubernetes, Node, is_ready};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::kubeadm::{Cluster, Group, PodNetwork};

use super::api::Api;
use super::context::Locked;
use crate::runner::Verified;
use crate::status::workloads::{Expected, Installed};
use crate::status::{AddonHealth, Health, PoolHealth};

const SYSTEM_PODS: &str = "/api/v1/namespaces/kube-system/pods";
const SYSTEM_APPS: &str = "/apis/apps/v1/namespaces/kube-system";
const COMPONENTS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

pub fn observe(api: &Api, cluster: &Cluster) -> Result<Health> {
    let kubernetes = &*api.kubernetes;
    let (nodes, cluster) = (kubernetes.nodes()?, &with_node_names(kubernetes, cluster)?);
    let mut problems = Vec::new();
    let pools = cluster.groups().map(|group| pool(group, &nodes, &mut problems)).collect();
    problems.extend(unready_components(kubernetes, cluster)?);
    let addons = addons(kubernetes, cluster)?;
    problems.extend(
        addons.iter().flat_map(|addon| addon.issues.iter().map(|issue| format!("{} {issue}", addon.name))),
    );
    let mut health = Health {
        name: cluster.name.clone(),
        status: "ACTIVE".to_owned(),
        version: kubernetes.version()?,
        endpoint: api.endpoint.clone(),
        pools,
        addons,
        problems,
        nodes,
        ..Health::default()
    };
    let installed = Installed::read(kubernetes, Expected::own_releases(cluster))?;
    installed.unread.clone().into_result()?;
    installed.report(&mut health, false);
    Ok(health)
}

/// A renamed host keeps its Node's name, which the playbooks record in the cluster.
pub fn with_node_names(kubernetes: &dyn Kubernetes, cluster: &Cluster) -> Result<Cluster> {
    let applied = kubernetes.config_map("kube-system", "terrakeel-applied")?.unwrap_or_default();
    let recorded: BTreeMap<String, Value> = match applied.get("hosts") {
        None => BTreeMap::new(),
        Some(text) => serde_json::from_str(text).map_err(|error| {
            let message =
                format!("`hosts` in ConfigMap kube-system/terrakeel-applied cannot be read: {error}");
            Diagnostic::error(Code::KubernetesFailed, message, "undo the edit of that ConfigMap")
        })?,
    };
    let nodes: BTreeMap<&str, &String> =
        recorded.iter().filter_map(|(node, entry)| Some((entry["host"].as_str()?, node))).collect();
    let mut cluster = cluster.clone();
    let groups = std::iter::once(&mut cluster.control_plane).chain(&mut cluster.pools);
    for name in groups.flat_map(|group| &mut group.nodes) {
        if let Some(node) = nodes.get(name.as_str()) {
            name.clone_from(node);
        }
    }
    Ok(cluster)
}

fn pool(group: &Group, nodes: &[Node], problems: &mut Vec<String>) -> PoolHealth {
    let mut ready = 0;
    for name in &group.nodes {
        match nodes.iter().find(|node| node.name == *name) {
            None => problems.push(format!("node {name} has not joined")),
            Some(node) if !node.ready => problems.push(format!("node {name} is not Ready")),
            Some(_) => ready += 1,
        }
    }
    let size = group.nodes.len().try_into().unwrap_or(u32::MAX);
    PoolHealth {
        name: group.name.clone(),
        ready: Some(ready),
        desired: size,
        min: size,
        max: size,
        ..PoolHealth::default()
    }
}

fn unready_components(kubernetes: &dyn Kubernetes, cluster: &Cluster) -> Result<Vec<String>> {
    let pods = kubernetes.list(SYSTEM_PODS, "tier=control-plane")?;
    let is_ready = |name: &str| pods.iter().any(|pod| pod["metadata"]["name"] == name && is_ready(pod));
    let nodes = cluster.control_plane.nodes.iter();
    let names = nodes.flat_map(|node| COMPONENTS.map(|component| format!("{component}-{node}")));
    Ok(names.filter(|name| !is_ready(name)).map(|name| format!("pod {name} is not Ready")).collect())
}

fn addons(kubernetes: &dyn Kubernetes, cluster: &Cluster) -> Result<Vec<AddonHealth>> {
    let mut workloads = kubernetes.list(&format!("{SYSTEM_APPS}/deployments"), "")?;
    workloads.extend(kubernetes.list(&format!("{SYSTEM_APPS}/daemonsets"), "")?);
    let find = |name: &str| workloads.iter().find(|workload| workload["metadata"]["name"] == name);
    let names: &[&str] = match cluster.network.plugin {
        PodNetwork::Calico { .. } => &["calico-kube-controllers", "calico-node", "coredns", "kube-proxy"],
        // Some pod networks take kube-proxy's place.
        PodNetwork::None if find("kube-proxy").is_none() => &["coredns"],
        PodNetwork::Bridge | PodNetwork::Cilium | PodNetwork::None => &["coredns", "kube-proxy"],
    };
    Ok(names.iter().map(|name| addon(name, find(name))).collect())
}

/// `workload` is a Deployment or a DaemonSet.
fn addon(name: &str, workload: Option<&Value>) -> AddonHealth {
    let text = |pointer| workload.and_then(|it| it.pointer(pointer)?.as_str()).unwrap_or_default();
    let number =
        |pointers: [&str; 2]| pointers.iter().find_map(|it| workload?.pointer(it)?.as_u64()).unwrap_or(0);
    let ready = number(["/status/readyReplicas", "/status/numberReady"]);
    let wanted = number(["/spec/replicas", "/status/desiredNumberScheduled"]);
    let (status, issue) = match workload {
        None => ("MISSING", Some("is not installed".to_owned())),
        Some(_) if ready < wanted.max(1) => ("DEGRADED", Some(format!("has {ready} of {wanted} pods Ready"))),
        Some(_) => ("ACTIVE", None),
    };
    let version =
        text("/spec/template/spec/containers/0/image").rsplit(':').next().unwrap_or_default().to_owned();
    AddonHealth {
        name: name.to_owned(),
        namespace: None,
        version,
        status: status.to_owned(),
        issues: issue.into_iter().collect(),
    }
}

/// The last stage of `up`.
pub fn verify(cx: &mut Locked) -> Result<Verified> {
    cx.console.phase("Checking the cluster");
    let api = Api::reach(cx)?;
    let (cluster, kubeconfig) = (&cx.platform.cluster, cx.output.kubeconfig());
    let mut health = observe(&api, cluster);
    let awaits_network = cluster.network.plugin == PodNetwork::None && cluster.releases.is_empty();
    if awaits_network && health.as_ref().is_ok_and(|health| !health.problems.is_empty()) {
        let message = "with `cni: none`, no node is Ready until you install a pod network";
        cx.console.warn(Diagnostic::warning(Code::Unhealthy, message, "then check with `terrakeel status`"));
    }
    if awaits_network || !cx.platform.skipped.is_empty() {
        return Ok(Verified { health: health?, kubeconfig });
    }
    let problems = cx.wait(|| {
        if !health.as_ref().is_ok_and(|health| health.problems.is_empty()) {
            health = observe(&api, cluster);
        }
        Ok(match &health {
            Ok(health) if health.problems.is_empty() => None,
            Ok(health) => Some(health.problems.join("; ")),
            // An API server that has just been restarted is unavailable for a moment.
            Err(_) => Some(format!("the API at {}", api.endpoint)),
        })
    })?;
    let health = health?;
    let Some(problems) = problems else { return Ok(Verified { health, kubeconfig }) };
    let help = "`kubectl get pods --all-namespaces`, and `journalctl -u kubelet` on a node, show why; fix that, \
                and run `terrakeel up` again";
    Err(Diagnostic::error(Code::Unhealthy, problems, help).into())
}
