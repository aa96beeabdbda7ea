//! The network flows that each component needs.

use std::collections::BTreeMap;

use crate::catalog::addons::Kind;
use crate::cluster::eks::{Addon, Cluster};
use crate::cluster::{Flow, Peer, Ports, Traffic};

/// Where admission webhooks and API extensions commonly listen.
const USUAL_WEBHOOK_PORTS: [u16; 4] = [4443, 6443, 8443, 9443];

/// Every flow that the cluster needs. Components that need the same flow share it.
pub fn flows(cluster: &Cluster) -> Vec<Flow> {
    use Peer::{ControlPlane, Nodes};
    let flow = |from, to, traffic, reason: &str| Flow { from, to, traffic, reason: reason.to_owned() };
    let tcp = |port| Traffic::Tcp(Ports::one(port));
    let mut flows = vec![
        flow(Nodes, ControlPlane, tcp(443), "Kubelets and pods call the API server"),
        flow(
            ControlPlane,
            Nodes,
            tcp(10250),
            "The API server calls kubelets for logs, exec and port-forward",
        ),
        flow(ControlPlane, Nodes, tcp(443), "The API server calls admission webhooks and API extensions"),
        flow(Nodes, Nodes, Traffic::All, "Pods reach DNS and each other across nodes"),
        flow(Nodes, Peer::ANYWHERE, Traffic::All, "Nodes pull images and call AWS, and pods call out"),
    ];
    if cluster.network.has_ipv6_pods() {
        flows.push(flow(Nodes, Peer::AnywhereOnIpv6, Traffic::All, "Pods call each other and call out"));
    }
    if cluster.has_own_nodes() && (cluster.auto_mode.is_some() || !cluster.fargate.is_empty()) {
        let reason = "Pods on pools and pods on Fargate or Auto Mode reach each other";
        flows.push(flow(Peer::EksGroup, Nodes, Traffic::All, reason));
        flows.push(flow(Nodes, Peer::EksGroup, Traffic::All, reason));
    }
    for range in
        cluster.hybrid_nodes.iter().flat_map(|nodes| nodes.node_ranges.iter().chain(&nodes.pod_ranges))
    {
        flows.push(flow(
            Peer::Range(*range),
            ControlPlane,
            tcp(443),
            "Hybrid nodes and their pods call the API server",
        ));
        flows.push(flow(
            Peer::Range(*range),
            Nodes,
            Traffic::All,
            "Pods on hybrid nodes reach DNS and the other pods",
        ));
    }
    let to_private_endpoint =
        |peer: &Peer| flow(peer.clone(), ControlPlane, tcp(443), "Clients call the private endpoint");
    flows.extend(cluster.api.private_peers.iter().map(to_private_endpoint));

    let mut listeners: BTreeMap<Ports, Vec<&str>> = BTreeMap::new();
    for addon in &cluster.addons {
        for ports in called_on(addon) {
            listeners.entry(ports).or_default().push(&addon.name);
        }
    }
    for (ports, addons) in listeners {
        let needed = flow(
            ControlPlane,
            Nodes,
            Traffic::Tcp(ports),
            &format!("The API server calls {}", addons.join(", ")),
        );
        if !flows.iter().any(|open| open.stem() == needed.stem()) {
            flows.push(needed);
        }
    }
    flows
}

/// The ports on which the API server calls an add-on's pods.
fn called_on(addon: &Addon) -> Vec<Ports> {
    let own: &[u16] = match addon.kind {
        Kind::MetricsServer => &[10251],
        Kind::CloudWatch | Kind::LoadBalancerController => &[9443],
        Kind::Other if addon.ports.is_none() => &USUAL_WEBHOOK_PORTS,
        _ => &[],
    };
    let mut ports: Vec<Ports> =
        own.iter().map(|port| Ports::one(*port)).chain(addon.ports.iter().flatten().copied()).collect();
    ports.sort();
    ports.dedup();
    ports
}
