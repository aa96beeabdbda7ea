//! The network flows and the VPC endpoints that each component of an EKS cluster needs.

use std::collections::BTreeMap;

use super::roles::permission_sets;
use crate::addons::{self, Delivery, generic};
use crate::cluster::Peer::{self, ControlPlane, Nodes};
use crate::cluster::{Flow, Ports, Traffic};
use crate::platform::eks::{Addon, Cluster, tunnel};
use crate::requirements::flow::{DNS, between_pods, egress, flow, to_api_server};
use crate::spec::Identity;

/// Every flow that the cluster needs. Components that need the same flow share it.
pub fn flows(cluster: &Cluster) -> Vec<Flow> {
    let mut flows = of_every_cluster();
    if cluster.network.has_ipv6_pods() {
        let why = ("pod network", "Pods call each other and call out", "pods reach nothing");
        flows.push(flow(Nodes, Peer::AnywhereOnIpv6, Traffic::All, why));
    }
    if cluster.has_ec2_nodes() && (cluster.auto_mode.is_some() || !cluster.fargate.is_empty()) {
        let reason = "Pods on pools and pods on Fargate or Auto Mode reach each other";
        let why = ("pod network", reason, "one side cannot reach CoreDNS on the other");
        flows.push(flow(Peer::EksGroup, Nodes, Traffic::All, why).with_vital(&DNS));
        flows.push(flow(Nodes, Peer::EksGroup, Traffic::All, why).with_vital(&DNS));
    }
    for cidr in
        cluster.hybrid_nodes.iter().flat_map(|nodes| nodes.node_ranges.iter().chain(&nodes.pod_ranges))
    {
        let why = ("kubelet", "Hybrid nodes and their pods call the API server", "they cannot join");
        flows.push(flow(Peer::Cidr(*cidr), ControlPlane, Traffic::tcp(443), why));
        let why =
            ("pod network", "Pods on hybrid nodes reach DNS and the other pods", "they cannot reach CoreDNS");
        flows.push(flow(Peer::Cidr(*cidr), Nodes, Traffic::All, why).with_vital(&DNS));
    }
    for peer in &cluster.api.private_peers {
        let why = ("kubectl", "Clients call the private endpoint", "they time out");
        flows.push(flow(peer.clone(), ControlPlane, Traffic::tcp(443), why));
    }
    // Ports that the spec gives may be closed while their chart stays, so their rules say `release`.
    let of_charts =
        cluster.addons_by(Delivery::Helm).map(|it| (&it.name, it.ports.as_deref().unwrap_or_default()));
    let written = of_charts.chain(cluster.releases.iter().map(|it| (&it.name, &it.ports[..])));
    let written: Vec<_> = written.map(|(name, ports)| (format!("release {name}"), ports)).collect();
    let of_releases =
        written.iter().flat_map(|(name, all)| all.iter().map(|ports| (*ports, name.as_str(), true)));
    add_listeners(&mut flows, cluster.addons.iter().flat_map(listeners).chain(of_releases));
    if cluster.limits_egress() {
        limit_egress(&mut flows, cluster);
    }
    flows.extend(tunnel::flows(cluster));
    flows
}

impl Cluster {
    /// Whether `firewall` says where nodes may connect outside the cluster.
    pub fn limits_egress(&self) -> bool {
        self.firewall.iter().any(|flow| ![Nodes, ControlPlane].contains(&flow.to))
    }
}

/// Leaves only the egress that the cluster itself needs.
fn limit_egress(flows: &mut Vec<Flow>, cluster: &Cluster) {
    for out in flows.iter_mut().filter(|out| [Peer::ANYWHERE, Peer::AnywhereOnIpv6].contains(&out.to)) {
        out.traffic = Traffic::tcp(443);
        out.vital = vec![out.traffic];
        "Nodes pull images and call AWS".clone_into(&mut out.reason);
    }
    for cidr in
        cluster.hybrid_nodes.iter().flat_map(|nodes| nodes.node_ranges.iter().chain(&nodes.pod_ranges))
    {
        let why = ("pod network", "Pods reach those on hybrid nodes", "their calls time out");
        flows.push(flow(Nodes, Peer::Cidr(*cidr), Traffic::All, why).with_vital(&[]));
    }
    if cluster.addon(&addons::efs_csi::ADDON).is_some() {
        let why = ("efs-csi", "Nodes mount EFS file systems", "pods with such a volume do not start");
        flows.push(flow(Nodes, Peer::Vpc, Traffic::tcp(2049), why).with_vital(&[]));
    }
}

/// For a cluster with no spec. Each package comes with whether it is an EKS add-on, and not a chart.
pub fn flows_with<'a>(packages: impl Iterator<Item = (&'a str, bool)>) -> Vec<Flow> {
    let mut listeners = Vec::new();
    for (package, is_from_eks) in packages {
        if let Some(addon) = addons::ALL.iter().find(|addon| addon.package == package)
            && let Some(port) = addon.port
            && (is_from_eks || !addon.chart_uses_another_port)
        {
            listeners.push((Ports::one(port), addon.name, true));
        }
    }
    let mut flows = of_every_cluster();
    add_listeners(&mut flows, listeners);
    flows
}

/// The rule for this flow is rendered in `endpoints.tf`.
pub fn to_endpoints() -> Flow {
    let reason = "All in the VPC call AWS here, since the names of services lead here";
    let why = ("containerd", reason, "no node becomes Ready");
    flow(Nodes, Peer::Endpoints, Traffic::tcp(443), why)
}

fn of_every_cluster() -> Vec<Flow> {
    let to_nodes = |port, reason, without| {
        flow(ControlPlane, Nodes, Traffic::tcp(port), ("API server", reason, without))
    };
    let kubelets = "The API server calls kubelets for logs, exec and port-forward";
    let webhooks = "The API server calls admission webhooks and API extensions";
    vec![
        to_api_server(443),
        to_nodes(10250, kubelets, "`kubectl logs` and `kubectl exec` time out"),
        to_nodes(443, webhooks, "every request that goes through a webhook on port 443 times out"),
        between_pods(),
        egress("Nodes pull images and call AWS, and pods call out"),
    ]
}

/// Ports, the add-on or release that listens on them, and whether that is known rather than guessed.
type Listener<'a> = (Ports, &'a str, bool);

fn add_listeners<'a>(flows: &mut Vec<Flow>, listeners: impl IntoIterator<Item = Listener<'a>>) {
    let mut by_port: BTreeMap<Ports, (Vec<&str>, bool)> = BTreeMap::new();
    for (ports, addon, is_certain) in listeners {
        let (addons, is_vital) = by_port.entry(ports).or_default();
        if !addons.contains(&addon) {
            addons.push(addon);
        }
        *is_vital |= is_certain;
    }
    for (ports, (addons, is_vital)) in by_port {
        let addons = addons.join(", ");
        let reason = format!("The API server calls {addons}");
        let why = (&*addons, &*reason, "its webhook or API extension times out");
        let mut needed = flow(ControlPlane, Nodes, Traffic::Tcp(ports), why);
        if !is_vital {
            needed.vital.clear();
        }
        if !flows.iter().any(|open| open.resource_name() == needed.resource_name()) {
            flows.push(needed);
        }
    }
}

/// The ports on which the API server calls an add-on's pods.
fn listeners(addon: &Addon) -> Vec<Listener<'_>> {
    let name = addon.name.as_str();
    let known = addon.definition.port.map(Ports::one);
    let written = addon.ports.iter().flatten().filter(|_| addon.delivery != Delivery::Helm);
    let mut all: Vec<_> = known.iter().chain(written).map(|ports| (*ports, name, true)).collect();
    if addon.definition.opens_usual_ports && addon.ports.is_none() {
        all.extend(generic::USUAL_PORTS.map(|port| (Ports::one(port), name, false)));
    }
    all
}

/// AWS services, and why the cluster calls each.
pub type Services<'a> = BTreeMap<&'a str, &'static str>;

/// Two services have gateway endpoints, which are free. The others get an interface in each zone.
pub fn gateways_and_interfaces(cluster: &Cluster) -> (Services<'_>, Services<'_>) {
    endpoints(cluster).into_iter().partition(|(service, _)| ["dynamodb", "s3"].contains(service))
}

pub fn endpoints(cluster: &Cluster) -> Services<'_> {
    let Some(named) = &cluster.endpoints else { return BTreeMap::new() };
    let mut all: Services = named.iter().map(|service| (service.as_str(), "Named in the spec")).collect();
    if !cluster.network.is_isolated {
        return all;
    }
    let mut require = |services: &'static str, reason| {
        all.extend(services.split(' ').map(|service| (service, reason)));
    };
    let of_pods = cluster.pod_roles().flat_map(|role| &role.permissions);
    let granted = cluster.pools.iter().flat_map(|pool| &pool.permissions).chain(of_pods).copied().collect();
    for set in permission_sets(cluster, cluster.addons.iter().map(|addon| addon.definition), &granted) {
        if let Some((services, reason)) = set.endpoints {
            require(services, reason);
        }
    }
    if cluster.uses(Identity::PodIdentity) || cluster.auto_mode.is_some() {
        require("eks-auth", "Pod Identity fetches the credentials of pods");
    }
    if cluster.api.tunnel {
        require("ssm ssmmessages", "The jump host connects to Session Manager");
    }
    require("sts", "Pods exchange their tokens for credentials, and programs look up their identity");
    require("ec2", "Nodes describe their instances, and get addresses and volumes");
    require("ecr.api ecr.dkr s3", "Images come from ECR, which stores their layers in S3");
    all
}
