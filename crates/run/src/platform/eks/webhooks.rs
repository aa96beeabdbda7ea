//! Finds the webhooks that the API server has no rule to reach. A chart installs without error, and they time out later.

use std::collections::BTreeSet;

use serde_json::Value;
use terrakeel_clients::kubernetes::{Kubernetes, Node};
use terrakeel_core::cluster::{Flow, POOL_LABEL, Peer, Traffic};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::PlatformCluster;
use terrakeel_core::platform::eks::Cluster;

const CONFIGURATIONS: [&str; 2] = [
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
];

/// A Service's namespace, name and port.
type Target = (String, String, u64);

/// They are warnings, because a security group of the user's own may allow the port.
pub fn blocked(kubernetes: &dyn Kubernetes, cluster: &Cluster, nodes: &[Node]) -> Result<Diagnostics> {
    let mut found = Diagnostics::default();
    // An adopted cluster's nodes keep the rules that eksctl gave them.
    if cluster.is_adopted {
        return Ok(found);
    }
    // The pods of Fargate and Auto Mode are in EKS's own group, which allows every port.
    let in_pools: Vec<&str> = nodes
        .iter()
        .filter(|node| node.labels.contains_key(POOL_LABEL))
        .map(|node| node.name.as_str())
        .collect();
    let mut targets = BTreeSet::new();
    for collection in CONFIGURATIONS {
        targets.extend(kubernetes.list(collection, "")?.iter().flat_map(targets_of));
    }
    let flows = cluster.flows();
    for (namespace, name, port) in targets {
        let services = kubernetes.list(&format!("/api/v1/namespaces/{namespace}/services"), "")?;
        let Some(service) = services.iter().find(|service| service["metadata"]["name"] == name) else {
            continue;
        };
        let collection = format!("/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices");
        let slices = kubernetes.list(&collection, &format!("kubernetes.io/service-name={name}"))?;
        for port in
            pod_ports(service, port, &slices, &in_pools).into_iter().filter(|it| !is_open(&flows, *it))
        {
            let message = format!(
                "the API server calls the webhook {namespace}/{name} on port {port}, which the spec does not open"
            );
            let help = match service["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str() {
                Some(release) if cluster.releases.iter().any(|own| own.name == release) => {
                    format!("add `ports: [{port}]` to `helm.releases.{release}`")
                }
                _ => format!(
                    "add {port} to `ports` of its add-on, or a `firewall` rule from `controlPlane` to `nodes`"
                ),
            };
            found.push(Diagnostic::warning(Code::FlowBlocked, message, help));
        }
    }
    Ok(found)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A webhook with a URL has no Service.
fn targets_of(configuration: &Value) -> Vec<Target> {
    let target = |webhook: &Value| {
        let service = &webhook["clientConfig"]["service"];
        let text = |field: &str| service[field].as_str().map(str::to_owned);
        Some((text("namespace")?, text("name")?, service["port"].as_u64()?))
    };
    items(&configuration["webhooks"]).iter().filter_map(target).collect()
}

/// The ports behind a Service's port, of its pods on these nodes. Only the slices resolve a named `targetPort`.
fn pod_ports(service: &Value, port: u64, slices: &[Value], nodes: &[&str]) -> BTreeSet<u64> {
    let name = |port: &Value| port["name"].as_str().unwrap_or_default().to_owned();
    let wanted = items(&service["spec"]["ports"]).iter().find(|it| it["port"] == port).map(name);
    let is_on_nodes = |slice: &&Value| {
        items(&slice["endpoints"]).iter().any(|pod| nodes.iter().any(|node| pod["nodeName"] == *node))
    };
    let ports = slices.iter().filter(is_on_nodes).flat_map(|slice| items(&slice["ports"]));
    ports.filter(|it| Some(name(it)) == wanted).filter_map(|it| it["port"].as_u64()).collect()
}

fn is_open(flows: &[Flow], port: u64) -> bool {
    let mut inward =
        flows.iter().filter(|it| it.to == Peer::Nodes && matches!(it.from, Peer::ControlPlane | Peer::Vpc));
    inward.any(|flow| match flow.traffic {
        Traffic::Tcp(ports) => (ports.first.into()..=ports.last.into()).contains(&port),
        other => other == Traffic::All,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_port_is_that_of_the_pods_behind_the_webhooks_port() {
        let service =
            json!({ "spec": { "ports": [{ "name": "hook", "port": 443 }, { "name": "web", "port": 80 }] } });
        let ports = json!([{ "name": "web", "port": 8080 }, { "name": "hook", "port": 15017 }]);
        let slices = [json!({ "ports": ports, "endpoints": [{ "nodeName": "a" }] })];
        assert_eq!(pod_ports(&service, 443, &slices, &["a"]), [15017].into());
        assert!(pod_ports(&service, 443, &slices, &["b"]).is_empty());
    }
}
