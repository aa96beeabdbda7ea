//! Where in the network a pool's machines are, and what they are attached to.

use super::check::Check;
use super::{Network, Subnet};
use crate::diagnostic::Code;
use crate::spec::{self, Spec, Tier};

pub fn subnets(spec: &spec::Pool, network: &Network, check: &mut Check) -> (Tier, Vec<Subnet>) {
    let has = |tier| network.tier(tier).next().is_some();
    let tier = spec.subnets.or(if has(Tier::Private) { Tier::Private } else { Tier::Public });
    if network.subnets.is_empty() {
        return (tier, Vec::new());
    }
    if let Some(written) = spec.subnets.get().filter(|_| !has(tier)) {
        if network.is_new() {
            let message =
                "with `nat: none`, nodes in private subnets have no way to reach the API or pull images";
            check.error(
                Code::NoWayOut,
                &written.span,
                message,
                "use `subnets: public`, or set `network.nat: single`",
            );
        } else {
            let help = format!("add {tier} subnets to `network.subnets`, or remove this");
            check.error(
                Code::ConflictingFields,
                &written.span,
                format!("the network has no {tier} subnets"),
                help,
            );
        }
        return (tier, Vec::new());
    }
    check.not_empty(&spec.zones, "list some, or remove it to use all");
    check.no_repeats(spec.zones.items());
    let offered: Vec<&str> = network.tier(tier).map(|subnet| subnet.zone.as_str()).collect();
    for zone in spec.zones.items().iter().filter(|zone| !offered.contains(&zone.as_str())) {
        let help = format!("choose from {}, or add it to `network`", offered.join(", "));
        check.error(
            Code::InvalidZone,
            &zone.span,
            format!("the network has no {tier} subnet in `{zone}`"),
            help,
        );
    }
    let wanted = |subnet: &&Subnet| {
        spec.zones.value().is_none_or(|zones| zones.iter().any(|zone| zone.value == subnet.zone.as_str()))
    };
    (tier, network.tier(tier).filter(wanted).cloned().collect())
}

pub fn verify_attachments(spec: &Spec, pool: &spec::Pool, network: &Network, check: &mut Check) {
    for attachment in pool.target_groups.items().iter().chain(pool.security_groups.items()) {
        network.require_existing(attachment, check);
    }
    // An interface takes five groups, and one is the cluster's.
    check.at_most(&pool.security_groups, 4);
    if let Some(groups) = pool.target_groups.get().filter(|groups| !groups.is_empty()) {
        let what = "these target groups, so it would take another cluster's traffic";
        check.not_inherited(spec, &groups.span, what, "its own `targetGroups`, or `[]`,");
    }
}
