//! The pod and Service CIDRs, and the CNI.

use ipnet::Ipv4Net;

use crate::catalog::kubeadm::NEWEST_FOR_CALICO;
use crate::catalog::versions::Minor;
use crate::cluster::{Check, cidrs};
use crate::diagnostic::{Code, Diagnostic, Severity, Span};
use crate::spec::{self, Cni, Encapsulation, Field};

const DEFAULT_PODS: Ipv4Net = cidrs::of([10, 244, 0, 0], 16);
const DEFAULT_SERVICES: Ipv4Net = cidrs::of([10, 96, 0, 0], 12);
/// The size of the CIDR that each node gets for its pods.
const NODE_PREFIX: u8 = 24;

#[derive(Debug, Clone)]
pub struct Network {
    pub pods: Ipv4Net,
    pub services: Ipv4Net,
    pub plugin: PodNetwork,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PodNetwork {
    Calico { encapsulation: Encapsulation, mtu: Option<u32> },
    Cilium,
    Bridge,
    None,
}

pub fn resolve(field: &Field<spec::Network>, check: &mut Check) -> Network {
    let spec = field.or_default();
    let pods = cidrs::parse_sized(&spec.pod_cidr, 8..=NODE_PREFIX, check).unwrap_or(DEFAULT_PODS);
    let services = cidrs::parse_sized(&spec.service_cidr, 12..=24, check).unwrap_or(DEFAULT_SERVICES);
    if cidrs::overlap(pods, services) {
        let at = spec.service_cidr.span_or(spec.pod_cidr.span_or(&check.top)).clone();
        let message = format!("the pod CIDR, {pods}, overlaps the Service CIDR, {services}");
        check.error(Code::OverlappingRanges, &at, message, "move `podCidr` or `serviceCidr`");
    }
    let cni = spec.cni.or(Cni::Calico);
    if cni != Cni::Calico {
        check.ineffective(&spec.calico, &format!("with `cni: {cni}`"), "use `cni: calico`");
    }
    let calico = spec.calico.or_default();
    let plugin = match cni {
        Cni::Calico => PodNetwork::Calico {
            encapsulation: calico.encapsulation.or(Encapsulation::Vxlan),
            mtu: check.within(&calico.mtu, 576..=9000),
        },
        Cni::Bridge => PodNetwork::Bridge,
        Cni::None => PodNetwork::None,
        Cni::Cilium => PodNetwork::Cilium,
        Cni::AmazonVpc | Cni::Kubenet => {
            let at = spec.cni.span_or(&check.top).clone();
            let help = "write `calico`, `cilium`, `bridge`, or `none` and install it yourself";
            check.invalid(&at, format!("terrakeel installs {cni} only on kops"), help);
            PodNetwork::None
        }
    };
    Network { pods, services, plugin }
}

impl Network {
    /// Reports an address or CIDR that overlaps the pod or Service CIDR.
    pub(crate) fn report_overlap(
        &self,
        severity: Severity,
        other: Ipv4Net,
        written: &str,
        at: &Span,
        check: &mut Check,
    ) {
        let own = [(self.pods, "pods", "podCidr"), (self.services, "Services", "serviceCidr")];
        for (cidr, owners, field) in own.into_iter().filter(|(cidr, ..)| cidrs::overlap(*cidr, other)) {
            let message = format!("{written} overlaps the CIDR of {owners}, {cidr}");
            let help = format!("change this, or `network.{field}`");
            check.push(Diagnostic {
                severity,
                ..Diagnostic::error(Code::OverlappingRanges, message, help).at(at)
            });
        }
    }

    pub(crate) fn require_pod_capacity(&self, nodes: usize, spec: &Field<spec::Network>, check: &mut Check) {
        let room = 1_usize << NODE_PREFIX.saturating_sub(self.pods.prefix_len());
        if nodes > room && self.pods.prefix_len() <= NODE_PREFIX {
            let at = spec.or_default().pod_cidr.span_or(&check.top).clone();
            let message =
                format!("{} has room for the pods of {room} nodes, and there are {nodes}", self.pods);
            check.error(Code::InvalidRange, &at, message, "use a larger `network.podCidr`");
        }
    }
}

pub fn verify_version(spec: &spec::Spec, network: &Network, version: Minor, check: &mut Check) {
    if matches!(network.plugin, PodNetwork::Calico { .. })
        && version > NEWEST_FOR_CALICO
        && let Some(written) = spec.kubernetes.get()
    {
        let message =
            format!("the Calico that terrakeel installs is tested up to Kubernetes {NEWEST_FOR_CALICO}");
        check.warn(
            Code::VersionUnsupported,
            &written.span,
            message,
            "use that version, or another `network.cni`",
        );
    }
}
