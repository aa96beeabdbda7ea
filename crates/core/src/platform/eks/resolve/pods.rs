//! Where pods get their addresses.

use ipnet::Ipv4Net;

use crate::cluster::{Check, cidrs, refuse};
use crate::diagnostic::{Code, Span};
use crate::platform::aws::{Network, Subnet};
use crate::spec;

/// `network.podCidr` is split into this many subnets.
pub const POD_SUBNETS: u8 = 4;
const SHARED_ADDRESSES: Ipv4Net = cidrs::of([100, 64, 0, 0], 10);
const PRIVATE_BLOCKS: [Ipv4Net; 3] =
    [cidrs::of([10, 0, 0, 0], 8), cidrs::of([172, 16, 0, 0], 12), cidrs::of([192, 168, 0, 0], 16)];
/// EKS takes one of these for Services, unless the spec names another.
const USUAL_SERVICE_CIDRS: [Ipv4Net; 2] = [cidrs::of([10, 100, 0, 0], 16), cidrs::of([172, 20, 0, 0], 16)];

#[derive(Debug, Clone, Default)]
pub struct Pods {
    /// A second CIDR of a new VPC.
    pub cidr: Option<Ipv4Net>,
    pub existing_subnets: Vec<Subnet>,
    pub has_prefixes: bool,
}

impl Pods {
    pub fn has_subnets(&self) -> bool {
        self.cidr.is_some() || !self.existing_subnets.is_empty()
    }
}

pub fn resolve(
    spec: &spec::Network,
    network: &Network,
    services: Option<Ipv4Net>,
    check: &mut Check,
) -> Pods {
    if network.has_ipv6_pods() {
        refuse!(check, spec, ("with IPv6 pods", ""), pod_cidr, pod_subnets, prefix_delegation);
        return Pods::default();
    }
    let has_prefixes = spec.prefix_delegation.or(false);
    let Some(vpc) = network.cidr() else {
        check.ineffective(&spec.pod_cidr, "on an existing VPC", "name its subnets for pods in `podSubnets`");
        return Pods { cidr: None, existing_subnets: spec.subnets_of_pods(check), has_prefixes };
    };
    check.ineffective(&spec.pod_subnets, "in a new VPC", "set `podCidr`");
    let cidr = cidrs::parse_sized(&spec.pod_cidr, 16..=24, check);
    if let Some((cidr, written)) = cidr.zip(spec.pod_cidr.get()) {
        verify_cidr(cidr, vpc, services, &written.span, check);
        if network.zones().len() > POD_SUBNETS.into() {
            let message = format!("`podCidr` has subnets for at most {POD_SUBNETS} zones");
            check.error(
                Code::InvalidZone,
                &written.span,
                message,
                "use fewer zones, or an existing VPC with `podSubnets`",
            );
        }
    }
    Pods { cidr, existing_subnets: Vec::new(), has_prefixes }
}

fn verify_cidr(cidr: Ipv4Net, vpc: Ipv4Net, services: Option<Ipv4Net>, at: &Span, check: &mut Check) {
    let help = "use a CIDR within 100.64.0.0/10, such as `100.64.0.0/16`";
    let services = services.map_or(USUAL_SERVICE_CIDRS.to_vec(), |named| vec![named]);
    let is_beside_vpc = PRIVATE_BLOCKS.iter().any(|block| block.contains(&cidr) && block.contains(&vpc));
    if cidrs::overlap(cidr, vpc) {
        check.error(Code::OverlappingRanges, at, format!("{cidr} overlaps the VPC's {vpc}"), help);
    } else if let Some(other) = services.iter().find(|other| cidrs::overlap(**other, cidr)) {
        check.error(
            Code::OverlappingRanges,
            at,
            format!("{cidr} overlaps {other}, which Services may use"),
            help,
        );
    } else if !SHARED_ADDRESSES.contains(&cidr) && !is_beside_vpc {
        check.error(
            Code::InvalidRange,
            at,
            format!("{cidr} cannot be a second CIDR of a VPC with {vpc}"),
            help,
        );
    }
}
