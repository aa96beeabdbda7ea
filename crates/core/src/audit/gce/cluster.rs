//! The cluster, and the flows that it requires.

use super::firewall::Firewall;
use super::instances::{self, FlowEnd, Instances};
use crate::audit::needs::{Evidence, KUBEADM_PORT, Needs};
use crate::audit::{ClusterSummary, Hints, Need, Tracer};
use crate::cluster::{Cluster, Peer};
use crate::platform::gce::requirements::{HEALTH_CHECK_CIDRS, IAP_CIDRS};
use crate::platform::kubeadm::{PodNetwork, requirements};

/// kops puts this into the network tags of its instances.
const KOPS_ROLE: &str = "k8s-io-role-";

pub struct GceCluster<'d> {
    /// At least one entry is for the control plane.
    pub instances: Vec<Instances<'d>>,
    pub firewall: Firewall<'d>,
    pub needs: Needs,
    vpc_cidr: Option<ipnet::IpNet>,
}

impl<'d> GceCluster<'d> {
    pub fn find(
        tracer: &Tracer<'d>,
        spec: Option<&Cluster>,
        pod_network: Option<PodNetwork>,
    ) -> Option<Self> {
        let instances = instances::read(tracer);
        let control_plane = instances.iter().filter(|instances| instances.role == Peer::ControlPlane);
        let control_plane_nodes: usize = control_plane.map(|instances| instances.count).sum();
        if control_plane_nodes == 0 {
            return None;
        }
        let firewall = Firewall::read(tracer);
        if let Some(Cluster::Kubeadm(spec)) = spec
            && let Some(gce) = spec.gce()
        {
            let flows = Need::all([requirements::flows(spec), gce.firewall.clone()].concat());
            let needs = Needs { flows, api_port: KUBEADM_PORT, is_pod_network_unknown: false };
            return Some(Self { instances, firewall, needs, vpc_cidr: Some(gce.cidr.into()) });
        }
        let is_kops =
            instances.iter().flat_map(|instances| &instances.tags).any(|tag| tag.contains(KOPS_ROLE));
        let evidence = Evidence {
            hints: &Hints::of_document(tracer.document),
            has_rule_for: &|traffic| firewall.has_rule_for(traffic),
            is_kops,
            has_stacked_etcd: control_plane_nodes > 1,
            may_route_pods: is_kops,
            pod_network,
        };
        let needs = evidence.needs();
        Some(Self { instances, firewall, needs, vpc_cidr: None })
    }

    pub fn with_role(&self, role: Peer) -> impl Iterator<Item = &Instances<'d>> {
        self.instances.iter().filter(move |instances| instances.role == role)
    }

    /// The cluster has no name of its own, so it gets that of its network.
    pub fn summary(&self) -> ClusterSummary {
        let nodes = self.with_role(Peer::Nodes).map(|instances| instances.resource.address.clone()).collect();
        let control_plane = self.with_role(Peer::ControlPlane).next();
        let address = control_plane.map_or("", |instances| &instances.resource.address).to_owned();
        let network = control_plane.and_then(|instances| instances.network.first_certain());
        let name = network.map_or("", |network| network.identifier("name").unwrap_or(network.name()));
        ClusterSummary { platform: "gce", name: name.to_owned(), address, nodes }
    }

    /// What a peer stands for here. With kubeadm, `Peer::Nodes` includes the control plane nodes.
    pub fn ends(&self, peer: &Peer) -> Vec<FlowEnd<'_>> {
        let parse = |cidrs: &[&str]| cidrs.iter().filter_map(|cidr| cidr.parse().ok()).collect();
        let cidrs = match peer {
            Peer::Cidr(cidr) => vec![(*cidr).into()],
            Peer::Vpc => Vec::from_iter(self.vpc_cidr),
            Peer::Iap => parse(&IAP_CIDRS),
            Peer::HealthChecks => parse(&HEALTH_CHECK_CIDRS),
            _ => {
                let is_peer =
                    |role: &Peer| role == peer || (*peer == Peer::Nodes && *role == Peer::ControlPlane);
                let members = self.instances.iter().filter(|instances| is_peer(&instances.role));
                return members.map(FlowEnd::Instances).collect();
            }
        };
        vec![FlowEnd::External(peer.to_string(), cidrs)]
    }
}
