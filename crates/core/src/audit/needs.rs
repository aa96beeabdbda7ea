//! The flows that a cluster needs, and how they are inferred for a self-built cluster that has no spec.

use super::Hints;
use crate::cluster::Peer::{ControlPlane, Nodes};
use crate::cluster::{Flow, Ports, Traffic};
use crate::platform::kubeadm::PodNetwork;
use crate::platform::kubeadm::requirements::{self, pod_network};
use crate::requirements::flow::{flow, to_api_server};
use crate::spec::Encapsulation;

const IPIP: PodNetwork = PodNetwork::Calico { encapsulation: Encapsulation::Ipip, mtu: None };
const VXLAN: PodNetwork = PodNetwork::Calico { encapsulation: Encapsulation::Vxlan, mtu: None };
/// Linux's default port for VXLAN, which Flannel and Cilium use.
const LINUX_VXLAN: Traffic = Traffic::Udp(Ports::one(8472));
const KUBELET: Traffic = Traffic::tcp(10250);
const ETCD: Traffic = Traffic::Tcp(Ports { first: 2379, last: 2380 });
pub const KUBEADM_PORT: u16 = 6443;
pub const KOPS_PORT: u16 = 443;
/// A rule for one of these suggests Kubernetes.
pub const TELLING_TRAFFIC: [Traffic; 4] = [
    Traffic::tcp(KUBEADM_PORT),
    KUBELET,
    Traffic::tcp(2379),
    Traffic::Tcp(Ports { first: 30000, last: 32767 }),
];

pub struct Need {
    pub flow: Flow,
    /// Whether the cluster may not need it after all. If it is blocked, its status is then unknown.
    pub is_guess: bool,
}

impl Need {
    pub fn all(flows: impl IntoIterator<Item = Flow>) -> Vec<Self> {
        Self::guessed_if(flows, false)
    }

    pub fn guessed_if(flows: impl IntoIterator<Item = Flow>, is_guess: bool) -> Vec<Self> {
        flows.into_iter().map(|flow| Self { flow, is_guess }).collect()
    }
}

/// What a document shows of a self-built cluster.
pub struct Evidence<'a> {
    pub hints: &'a Hints,
    /// Whether a firewall rule is for this traffic in particular.
    pub has_rule_for: &'a dyn Fn(Traffic) -> bool,
    pub is_kops: bool,
    /// Whether etcd has several members, all on the control plane nodes.
    pub has_stacked_etcd: bool,
    /// Whether the network may route pod addresses, so that pod traffic needs no tunnel.
    pub may_route_pods: bool,
    /// What the user said.
    pub pod_network: Option<PodNetwork>,
}

/// Here, `Peer::Nodes` includes the control plane nodes.
pub struct Needs {
    pub flows: Vec<Need>,
    pub api_port: u16,
    /// Whether nothing shows the pod network, so that its flows are guesses.
    pub is_pod_network_unknown: bool,
}

impl Evidence<'_> {
    pub fn needs(&self) -> Needs {
        let api_port = if self.is_kops { KOPS_PORT } else { KUBEADM_PORT };
        let mut flows = Need::guessed_if([to_api_server(api_port)], self.may_use_another_api_port());
        if self.is_kops {
            let why =
                ("kops-controller", "New nodes get their certificates from kops-controller", "no node joins");
            flows.extend(Need::all([flow(Nodes, ControlPlane, Traffic::tcp(3988), why)]));
        } else if self.hints.has("rke2") {
            let why = ("RKE2", "Nodes register with RKE2's supervisor", "no node joins");
            flows.extend(Need::all([flow(Nodes, ControlPlane, Traffic::tcp(9345), why)]));
        }
        // These reach kubelets through a tunnel, and may keep their data elsewhere than in etcd.
        let is_lightweight = self.hints.has_any(&["k0s", "k3s", "microk8s", "rke2"]);
        for core in requirements::core(self.has_stacked_etcd) {
            match core.traffic {
                KUBELET => {
                    // The cluster itself works without the calls of metrics collectors on workers.
                    flows.extend(Need::guessed_if([Flow { from: ControlPlane, ..core }], is_lightweight));
                }
                ETCD => flows.extend(Need::guessed_if([core], is_lightweight || self.is_kops)),
                Traffic::All => flows.extend(Need::all([core])),
                _ => {}
            }
        }
        let pod_flows = self.pod_flows();
        let is_pod_network_unknown = pod_flows.is_none();
        flows.extend(pod_flows.unwrap_or_else(guess_pod_flows));

        let is_kubernetes =
            self.hints.show_kubernetes() || TELLING_TRAFFIC.into_iter().any(self.has_rule_for);
        for need in &mut flows {
            need.is_guess |= !is_kubernetes;
        }
        Needs { flows, api_port, is_pod_network_unknown }
    }

    fn may_use_another_api_port(&self) -> bool {
        !self.is_kops
            && !self.hints.has_any(&["6443", "k0s", "k3s", "kubeadm", "rke2", "talos"])
            && [443, 8443, 16443].map(Traffic::tcp).into_iter().any(self.has_rule_for)
    }

    /// The pod network is installed after Terraform has run, so a document has only hints of it.
    fn pod_flows(&self) -> Option<Vec<Need>> {
        if let Some(named) = self.pod_network {
            return Some(Need::all(pod_network(named)));
        }
        let is_used = |flows: &&Vec<Flow>| flows.iter().any(|flow| (self.has_rule_for)(flow.traffic));
        let candidates = [pod_network(IPIP), pod_network(VXLAN), on_linux_port()];
        let with_rules: Vec<&Vec<Flow>> = candidates.iter().filter(is_used).collect();
        // Guides tell people to open the ports of several pod networks.
        if let Some(first) = with_rules.first() {
            return Some(Need::guessed_if(
                first.iter().cloned(),
                with_rules.len() > 1 || self.may_route_pods,
            ));
        }
        let has_calico = self.hints.has("calico");
        let flows = match (has_calico, self.hints.has_any(&["cilium", "flannel"])) {
            (true, false) if self.hints.has("vxlan") => pod_network(VXLAN),
            // Calico's stock manifest uses IP-in-IP.
            (true, false) => pod_network(IPIP),
            (false, true) => on_linux_port(),
            (false, false) if self.hints.has_any(&["k3s", "rke2"]) => on_linux_port(),
            _ => return None,
        };
        Some(Need::guessed_if(flows, self.may_route_pods || self.hints.has("wireguard")))
    }
}

fn on_linux_port() -> Vec<Flow> {
    let moved = |flow| Flow { traffic: LINUX_VXLAN, vital: vec![LINUX_VXLAN], ..flow };
    pod_network(VXLAN).into_iter().map(moved).collect()
}

/// The flows of every likely pod network.
fn guess_pod_flows() -> Vec<Need> {
    let mut flows = [pod_network(IPIP), pod_network(VXLAN), pod_network(PodNetwork::Cilium)].concat();
    for flow in &mut flows {
        flow.reason = format!("{}, if the pod network is {}", flow.reason, flow.component);
    }
    Need::guessed_if(flows, true)
}
