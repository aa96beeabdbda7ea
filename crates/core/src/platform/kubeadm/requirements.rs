//! The flows of a kubeadm cluster. Here, `Nodes` includes the control plane nodes. Webhooks need no flow, because
//! they are pods, and pod traffic has its own.

use super::{Cluster, Endpoint, Hosts, METALLB, Machines, PodNetwork};
use crate::cluster::Peer::{self, ControlPlane, Nodes};
use crate::cluster::{Flow, Ports, Traffic};
use crate::platform::gce::Gce;
use crate::requirements::flow::{between_pods, egress, flow, to_api_server};
use crate::spec::{Encapsulation, SshRoute};

const API_PORT: u16 = 6443;
const SSH: Traffic = Traffic::tcp(22);

pub fn flows(cluster: &Cluster) -> Vec<Flow> {
    let mut flows = core(cluster.control_plane.nodes.len() > 1);
    let (pods, ingress) = match (&cluster.machines, cluster.network.plugin) {
        (Machines::Hosts(hosts), PodNetwork::Bridge) => (vec![between_pods()], into_hosts(hosts)),
        (Machines::Hosts(hosts), plugin) => (pod_network(plugin), into_hosts(hosts)),
        (Machines::Gce(gce), plugin) => (pod_network(plugin), into_gce(gce)),
    };
    flows.extend(pods.into_iter().chain(ingress));
    if cluster.addon(METALLB).is_some() {
        let why = ("MetalLB", "MetalLB's speakers notice a failed node", "its addresses move late or twice");
        flows.extend(
            [Traffic::tcp(7946), Traffic::Udp(Ports::one(7946))].map(|it| flow(Nodes, Nodes, it, why)),
        );
    }
    flows
}

pub fn core(has_several_control_planes: bool) -> Vec<Flow> {
    let kubelets = (
        "API server",
        "The API server and metrics collectors call kubelets",
        "`kubectl logs` and `kubectl exec` time out",
    );
    let members =
        ("etcd", "etcd's members replicate, and kubeadm calls them", "no second control plane node joins");
    let etcd = flow(ControlPlane, ControlPlane, Traffic::Tcp(Ports { first: 2379, last: 2380 }), members);
    let mut flows = vec![to_api_server(API_PORT), flow(Nodes, Nodes, Traffic::tcp(10250), kubelets)];
    if has_several_control_planes {
        flows.push(etcd);
    }
    flows.push(egress("Nodes fetch packages and images"));
    flows
}

/// For a network that does not route pod addresses, so that the CNI must encapsulate them.
pub fn pod_network(plugin: PodNetwork) -> Vec<Flow> {
    let tunnel = |component: &str, traffic| Flow {
        traffic,
        component: component.to_owned(),
        vital: vec![traffic],
        ..between_pods()
    };
    match plugin {
        PodNetwork::Calico { encapsulation: Encapsulation::Ipip, .. } => {
            const CALICO: &str = "Calico with IP-in-IP";
            let routes = (
                CALICO,
                "Calico exchanges the pods' routes over BGP",
                "nodes have no routes to each other's pods",
            );
            vec![tunnel(CALICO, Traffic::Ipip), flow(Nodes, Nodes, Traffic::tcp(179), routes)]
        }
        PodNetwork::Calico { .. } | PodNetwork::Bridge => {
            vec![tunnel("VXLAN", Traffic::Udp(Ports::one(4789)))]
        }
        PodNetwork::Cilium => vec![tunnel("Cilium", Traffic::Udp(Ports::one(8472)))],
        PodNetwork::None => vec![Flow {
            reason: "Your pod network may use any protocol".to_owned(),
            vital: Vec::new(),
            ..between_pods()
        }],
    }
}

fn client(from: Peer) -> Flow {
    let why = ("kubectl", "Clients call the API server", "they time out");
    flow(from, ControlPlane, Traffic::tcp(API_PORT), why)
}

fn ansible(from: Peer) -> Flow {
    flow(from, Nodes, SSH, ("Ansible", "Ansible configures the nodes", "`up` cannot reach them"))
}

fn into_hosts(hosts: &Hosts) -> Vec<Flow> {
    let mut flows = vec![
        client(Peer::Operator),
        ansible(if hosts.ssh.jump_host.is_some() { Peer::JumpHost } else { Peer::Operator }),
    ];
    match hosts.endpoint {
        Endpoint::VirtualIp(_) => {
            let why = (
                "keepalived",
                "The control planes agree on who holds the virtual IP",
                "every control plane node claims the address",
            );
            flows.push(flow(ControlPlane, ControlPlane, Traffic::Vrrp, why));
        }
        Endpoint::LoadBalancer { .. } => {
            let why = ("load balancer", "Your load balancer calls the API servers", "no node joins");
            flows.push(flow(Peer::Api, ControlPlane, Traffic::tcp(API_PORT), why));
        }
        Endpoint::OnlyControlPlane => {}
    }
    flows
}

fn into_gce(gce: &Gce) -> Vec<Flow> {
    let mut flows = Vec::new();
    if gce.has_load_balancers() {
        let why = ("load balancer", "The load balancers check the API servers", "every backend is unhealthy");
        flows.push(flow(Peer::HealthChecks, ControlPlane, Traffic::tcp(API_PORT), why));
    }
    flows.extend(gce.api_allow.iter().cloned().map(client));
    let operators = gce.ssh_allow.iter().cloned();
    match gce.ssh {
        SshRoute::Bastion => {
            let why = ("Ansible", "Ansible reaches its jump host", "`up` cannot reach the nodes");
            flows.extend(operators.map(|cidr| flow(cidr, Peer::JumpHost, SSH, why)));
            flows.push(ansible(Peer::JumpHost));
        }
        SshRoute::Iap => flows.push(ansible(Peer::Iap)),
        SshRoute::Direct => flows.extend(operators.map(ansible)),
    }
    flows
}
