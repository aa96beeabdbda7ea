//! What EKS asks of the network.

use ipnet::Ipv4Net;

use super::check::Check;
use super::ranges;
use crate::catalog::regions;
use crate::cluster::aws::{Network, Vpc};
use crate::diagnostic::Code;
use crate::spec::{self, Located};

pub fn verify_zones(spec: &spec::Network, network: &Network, check: &mut Check) {
    let of_subnets = spec.subnets.items().iter().filter_map(|subnet| subnet.zone.get());
    let written = spec.zones.items().iter().chain(of_subnets);
    for zone in written.filter(|zone| regions::BARRED_ZONES.contains(&zone.as_str())) {
        let message = format!("EKS cannot use zone `{zone}`");
        check.error(Code::InvalidZone, &zone.span, message, "choose another zone");
    }
    if network.zones().len() == 1 {
        let at = spec.subnets.span_or(spec.zones.span_or(&check.top)).clone();
        let help = "add a second zone; a pool can still keep to one with its own `zones`";
        check.error(Code::InvalidZone, &at, "EKS needs subnets in at least two zones", help);
    }
}

pub fn service_range(text: &Located<String>, vpc: &Vpc, check: &mut Check) -> Option<Ipv4Net> {
    let services = ranges::parse_sized(text, &text.span, 12..=24, check)?;
    if !services.addr().is_private() || !ranges::is_private(services) {
        let help = "use a range within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16";
        check.error(Code::InvalidRange, &text.span, "EKS takes only a private range for Services", help);
    }
    if let Vpc::New { range, .. } = vpc
        && ranges::overlap(*range, services)
    {
        let message =
            format!("the Service range {services} overlaps the VPC's {range}, where nodes and pods live");
        check.error(
            Code::OverlappingRanges,
            &text.span,
            message,
            "choose a range outside the VPC, or let EKS choose",
        );
    }
    Some(services)
}
