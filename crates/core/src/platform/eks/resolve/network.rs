//! EKS's requirements of the network.

use ipnet::Ipv4Net;

use crate::catalog::regions;
use crate::cluster::{Check, cidrs, is_dns_name};
use crate::diagnostic::{Code, Span};
use crate::platform::aws::{Network, Subnet};
use crate::spec::{self, Field, OrList};

pub fn verify_zones(spec: &spec::Network, network: &Network, check: &mut Check) {
    let of_subnets = spec.subnets.items().iter().filter_map(|subnet| subnet.zone.get());
    let written = spec.zones.items().iter().chain(of_subnets);
    for zone in written.filter(|zone| regions::UNSUPPORTED_ZONES.contains(&zone.as_str())) {
        let message = format!("EKS cannot use zone `{zone}`");
        check.error(Code::InvalidZone, &zone.span, message, "choose another zone");
    }
    if network.has_ipv6_pods() {
        check.ineffective(&spec.service_cidr, "with IPv6, where EKS chooses the CIDR", "");
    }
    let regional: Vec<Subnet> =
        network.subnets.iter().filter(|subnet| !subnet.zone.is_local()).cloned().collect();
    if is_in_one_zone(&regional) || (regional.is_empty() && !network.subnets.is_empty()) {
        let by_ids = spec.private_subnets.span_or(spec.public_subnets.span_or(&check.top));
        let at = spec.subnets.span_or(spec.zones.span_or(by_ids)).clone();
        let help = "add a second zone; a pool can still be limited to one with its own `zones`";
        check.error(Code::InvalidZone, &at, "EKS needs subnets in at least two zones", help);
    }
}

pub fn refuse_local_zones(subnets: &[Subnet], at: &Span, what: &str, check: &mut Check) {
    if let Some(Subnet { zone, .. }) = subnets.iter().find(|subnet| subnet.zone.is_local()) {
        let message = format!("{what} cannot run in a Local Zone");
        check.error(Code::InvalidZone, at, message, format!("leave out {zone}"));
    }
}

/// A subnet whose zone is not known may be in any.
pub fn is_in_one_zone(subnets: &[Subnet]) -> bool {
    match subnets {
        [] => false,
        [only] => !only.is_list,
        [first, others @ ..] => others.iter().all(|other| other.zone.is_known() && other.zone == first.zone),
    }
}

/// `None` if the VPC already has its endpoints.
pub fn endpoints(spec: &spec::Network, network: &Network, check: &mut Check) -> Option<Vec<String>> {
    let Some(written) = spec.endpoints.get() else { return Some(Vec::new()) };
    let services = match &written.value {
        OrList::List(services) => services,
        OrList::One(false) if network.is_isolated && network.is_new() => {
            let message = "a new VPC has no endpoints of its own";
            check.error(Code::NoWayOut, &written.span, message, "remove this line");
            return None;
        }
        OrList::One(wanted) => {
            if !network.is_isolated {
                check.ineffective(&spec.endpoints, "unless the network is `isolated`", "list some services");
            }
            return wanted.then(Vec::new);
        }
    };
    check.no_duplicates(services);
    let is_short = |name: &str| is_dns_name(name) && !name.contains("amazonaws");
    let help = "write what follows the region in its endpoint's name, such as `logs` or `ecr.api`";
    check.verify(services, is_short, "`{}` is not a service's short name", help);
    Some(services.iter().map(|service| service.value.clone()).collect())
}

pub fn service_cidr(field: &Field<String>, vpc: Option<Ipv4Net>, check: &mut Check) -> Option<Ipv4Net> {
    let (text, services) = (field.get()?, cidrs::parse_sized(field, 12..=24, check)?);
    if !services.addr().is_private() || !cidrs::is_private(services) {
        let help = "use a CIDR within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16";
        check.error(Code::InvalidRange, &text.span, "EKS accepts only a private CIDR for Services", help);
    }
    if let Some(cidr) = vpc.filter(|cidr| cidrs::overlap(*cidr, services)) {
        let message =
            format!("the Service CIDR {services} overlaps the VPC's {cidr}, which nodes and pods use");
        let help = "choose a CIDR outside the VPC, or let EKS choose";
        check.error(Code::OverlappingRanges, &text.span, message, help);
    }
    Some(services)
}
