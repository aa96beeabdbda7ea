//! The flows that kops would open, had it made the security groups.

use crate::cluster::kops::Cluster;
use crate::cluster::{Flow, Peer, Ports, Traffic};
use crate::spec::Cni;

/// All but the peer and client ports of the two etcd clusters: 2380, 2381, 4001 and 4002.
const AROUND_ETCD: [Ports; 3] =
    [Ports { first: 1, last: 2379 }, Ports { first: 2382, last: 4000 }, Ports { first: 4003, last: 65535 }];
const KOPS_CONTROLLER: u16 = 3988;

fn flow(from: Peer, to: Peer, traffic: Traffic, reason: &str) -> Flow {
    Flow { from, to, traffic, reason: reason.to_owned() }
}

fn tcp(port: u16) -> Traffic {
    Traffic::Tcp(Ports::one(port))
}

pub fn flows(cluster: &Cluster) -> Vec<Flow> {
    [to_the_api(cluster), between_machines(cluster), ways_out(), through_the_jump_host(cluster)].concat()
}

fn to_the_api(cluster: &Cluster) -> Vec<Flow> {
    use Peer::{Api, ControlPlane, Nodes};
    const PATH_MTU: &str = "Senders learn when a packet is too large";
    let mut clients: Vec<Peer> = cluster.api.allow.iter().copied().map(Peer::Range).collect();
    if clients.is_empty() {
        clients.push(Peer::Vpc);
    }
    let of_client = |client: Peer| {
        [
            flow(client.clone(), Api, tcp(443), "Clients call the API"),
            flow(client, Api, Traffic::PathMtu, PATH_MTU),
        ]
    };
    let mut flows: Vec<Flow> = clients.into_iter().flat_map(of_client).collect();
    flows.extend([
        flow(Api, ControlPlane, tcp(443), "The load balancer calls the API server"),
        flow(Api, ControlPlane, Traffic::PathMtu, PATH_MTU),
        flow(ControlPlane, Api, Traffic::PathMtu, PATH_MTU),
    ]);
    if cluster.dns.is_none() {
        flows.extend([
            flow(
                Nodes,
                Api,
                Traffic::All,
                "Without DNS, nodes find the control plane through the load balancer",
            ),
            flow(
                Api,
                ControlPlane,
                tcp(KOPS_CONTROLLER),
                "New nodes get their certificates from kops-controller",
            ),
        ]);
    }
    flows
}

fn between_machines(cluster: &Cluster) -> Vec<Flow> {
    use Peer::{ControlPlane, Nodes};
    let mut flows = vec![
        flow(
            ControlPlane,
            ControlPlane,
            Traffic::All,
            "etcd members, API servers and their pods reach each other",
        ),
        flow(ControlPlane, Nodes, Traffic::All, "The API server calls kubelets, webhooks and API extensions"),
        flow(Nodes, Nodes, Traffic::All, "Pods reach DNS and each other across nodes"),
    ];
    let inward = |traffic, reason| flow(Nodes, ControlPlane, traffic, reason);
    if cluster.pods.cni == Cni::AmazonVpc {
        flows
            .push(inward(Traffic::All, "Pods have addresses of the VPC, and call pods on the control plane"));
        return flows;
    }
    let reason = "Kubelets and pods call the control plane, on any port but those of etcd";
    flows.extend(AROUND_ETCD.map(|ports| inward(Traffic::Tcp(ports), reason)));
    flows.push(inward(
        Traffic::Udp(Ports { first: 1, last: 65535 }),
        "Pod traffic to the control plane, in VXLAN or plain",
    ));
    if cluster.pods.cni == Cni::Calico {
        flows.push(inward(Traffic::Ipip, "Calico wraps pod traffic that crosses subnets"));
    }
    flows
}

fn ways_out() -> Vec<Flow> {
    let sources = [
        (Peer::Api, "The load balancer reaches its targets"),
        (Peer::ControlPlane, "Control planes read the state store, pull images and call AWS"),
        (Peer::Nodes, "Nodes pull images and call AWS, and pods call out"),
    ];
    let both = |(from, reason): (Peer, &str)| {
        [
            flow(from.clone(), Peer::ANYWHERE, Traffic::All, reason),
            flow(from, Peer::AnywhereOnIpv6, Traffic::All, "kops expects this even where there is no IPv6"),
        ]
    };
    sources.into_iter().flat_map(both).collect()
}

fn through_the_jump_host(cluster: &Cluster) -> Vec<Flow> {
    if cluster.jump_host.is_empty() {
        return Vec::new();
    }
    let users = cluster
        .jump_host
        .iter()
        .map(|range| flow(Peer::Range(*range), Peer::JumpHost, tcp(22), "People log in"));
    let onward = [Peer::ControlPlane, Peer::Nodes]
        .map(|to| flow(Peer::JumpHost, to, tcp(22), "SSH, through the jump host"));
    let out = flow(
        Peer::JumpHost,
        Peer::ANYWHERE,
        Traffic::All,
        "The jump host reaches the machines, and fetches its updates",
    );
    users.chain(onward).chain([out]).collect()
}
