//! The flows that kops would allow if it created the security groups itself.

use crate::cluster::Peer::{self, Api, ControlPlane, JumpHost, Nodes};
use crate::cluster::{Flow, Ports, Traffic};
use crate::platform::kops::Cluster;
use crate::requirements::flow::{Why, between_pods, egress, flow};
use crate::spec::Cni;

/// All but the peer and client ports of the two etcd clusters: 2380, 2381, 4001 and 4002.
const AROUND_ETCD: [Ports; 3] =
    [Ports { first: 1, last: 2379 }, Ports { first: 2382, last: 4000 }, Ports { first: 4003, last: 65535 }];
const API: Traffic = Traffic::tcp(443);
const KOPS_CONTROLLER: Traffic = Traffic::tcp(3988);
const SSH: Traffic = Traffic::tcp(22);

pub fn flows(cluster: &Cluster) -> Vec<Flow> {
    let mut clients = cluster.api.allow.clone();
    if clients.is_empty() {
        clients.push(Peer::Vpc);
    }
    let of_client = |client: Peer| {
        [
            flow(client.clone(), Api, API, ("kubectl", "Clients call the API", "they time out")),
            path_mtu(client, Api),
        ]
    };
    let internal = [
        behind_the_balancer(cluster.dns.is_some()),
        between_machines(cluster.pods.cni),
        all_egress(),
        through_the_jump_host(cluster),
    ];
    clients.into_iter().flat_map(of_client).chain(internal.concat()).collect()
}

/// For a cluster with no spec: only the flows that it cannot work without.
pub fn flows_with(cni: Cni, has_dns: bool) -> Vec<Flow> {
    let mut flows = [behind_the_balancer(has_dns), between_machines(cni), all_egress()].concat();
    flows.retain(|flow| !flow.vital.is_empty());
    flows
}

fn path_mtu(from: Peer, to: Peer) -> Flow {
    let why = ("load balancer", "Senders learn when a packet is too large", "large responses can hang");
    flow(from, to, Traffic::PathMtu, why).with_vital(&[])
}

fn behind_the_balancer(has_dns: bool) -> Vec<Flow> {
    let why = ("load balancer", "The load balancer calls the API server", "the API is unreachable");
    let mut flows =
        vec![flow(Api, ControlPlane, API, why), path_mtu(Api, ControlPlane), path_mtu(ControlPlane, Api)];
    if !has_dns {
        let finding = (
            "nodeup",
            "Without DNS, nodes find the control plane through the load balancer",
            "no node joins",
        );
        let joining =
            ("kops-controller", "New nodes get their certificates from kops-controller", "no node joins");
        flows.extend([
            flow(Nodes, Api, Traffic::All, finding).with_vital(&[API, KOPS_CONTROLLER]),
            flow(Api, ControlPlane, KOPS_CONTROLLER, joining),
        ]);
    }
    flows
}

fn between_machines(cni: Cni) -> Vec<Flow> {
    let peers = ("etcd", "etcd members, API servers and their pods reach each other", "etcd has no quorum");
    let calls = (
        "API server",
        "The API server calls kubelets, webhooks and API extensions",
        "logs, exec and webhooks time out",
    );
    let mut flows = vec![
        flow(ControlPlane, ControlPlane, Traffic::All, peers)
            .with_vital(&[2380, 2381, 4001, 4002].map(Traffic::tcp)),
        flow(ControlPlane, Nodes, Traffic::All, calls).with_vital(&[API, Traffic::tcp(10250)]),
        between_pods(),
    ];
    let inward = |traffic, why: Why| flow(Nodes, ControlPlane, traffic, why);
    if cni == Cni::AmazonVpc {
        let why = (
            "pod network",
            "Pods have addresses of the VPC, and call pods on the control plane",
            "pods cannot reach the API",
        );
        flows.push(inward(Traffic::All, why).with_vital(&[API, KOPS_CONTROLLER]));
        return flows;
    }
    let why = (
        "kubelet",
        "Kubelets and pods call the control plane, on any port but those of etcd",
        "nodes and pods cannot reach the API, kops-controller or its kubelet",
    );
    let vital = [API, KOPS_CONTROLLER, Traffic::tcp(10250)];
    flows.extend(
        AROUND_ETCD
            .into_iter()
            .zip(vital)
            .map(|(ports, vital)| inward(Traffic::Tcp(ports), why).with_vital(&[vital])),
    );
    let without = "pods on nodes and pods on the control plane cannot reach each other";
    let tunnel = Traffic::Udp(Ports::one(if cni == Cni::Calico { 4789 } else { 8472 }));
    let why = ("pod network", "Pod traffic to the control plane, in VXLAN or plain", without);
    flows.push(inward(Traffic::Udp(Ports { first: 1, last: 65535 }), why).with_vital(&[tunnel]));
    if cni == Cni::Calico {
        let why = ("Calico", "Calico wraps pod traffic that crosses subnets", without);
        flows.push(inward(Traffic::Ipip, why));
    }
    flows
}

fn all_egress() -> Vec<Flow> {
    let of_balancer = ("load balancer", "The load balancer reaches its targets", "the API is unreachable");
    let of_control_plane = (
        "nodeup",
        "Control planes read the state store, pull images and call AWS",
        "no control plane node starts",
    );
    let on_ipv4 = [
        flow(Api, Peer::ANYWHERE, Traffic::All, of_balancer).with_vital(&[]),
        flow(ControlPlane, Peer::ANYWHERE, Traffic::All, of_control_plane).with_vital(&[API]),
        egress("Nodes pull images and call AWS, and pods call out"),
    ];
    let why = ("kops", "kops expects this even where there is no IPv6", "`kops update cluster` warns");
    let both = |out: Flow| {
        let on_ipv6 = flow(out.from.clone(), Peer::AnywhereOnIpv6, Traffic::All, why).with_vital(&[]);
        [out, on_ipv6]
    };
    on_ipv4.into_iter().flat_map(both).collect()
}

fn through_the_jump_host(cluster: &Cluster) -> Vec<Flow> {
    if cluster.jump_host.is_empty() {
        return Vec::new();
    }
    let why = |reason| ("SSH", reason, "nobody can log in");
    let users = cluster.jump_host.iter().map(|peer| flow(peer.clone(), JumpHost, SSH, why("People log in")));
    let onward = [ControlPlane, Nodes].map(|to| flow(JumpHost, to, SSH, why("SSH, through the jump host")));
    let out = flow(
        JumpHost,
        Peer::ANYWHERE,
        Traffic::All,
        why("The jump host reaches the machines, and fetches its updates"),
    );
    users.chain(onward).chain([out]).map(|flow| flow.with_vital(&[])).collect()
}
