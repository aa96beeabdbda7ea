//! Where in the network a pool's machines are, and what they are attached to.

use super::{Network, Subnet};
use crate::cluster::Check;
use crate::diagnostic::Code;
use crate::spec::{self, List, Located, OrList, Reference, Spec, Tier};

pub fn subnets(spec: &spec::Pool, network: &Network, check: &mut Check) -> (Tier, Vec<Subnet>) {
    let usual = network.usual_tier();
    let tier = match spec.subnets.get() {
        None => usual,
        Some(Located { value: OrList::One(tier), .. }) => *tier,
        Some(Located { value: OrList::List(listed), span }) => {
            check.ineffective(&spec.zones, "beside a list of `subnets`", "");
            let subnets = named(&Located::new(listed.clone(), span.clone()), network, check);
            let tier = subnets.first().map_or(usual, |first| first.tier);
            if subnets.iter().any(|subnet| subnet.tier != tier) {
                let message = "public and private subnets are mixed";
                check.error(Code::ConflictingFields, span, message, "give each type a pool of its own");
            }
            return (tier, subnets);
        }
    };
    if network.subnets.is_empty() {
        return (tier, Vec::new());
    }
    if let Some(written) = spec.subnets.get()
        && !network.has(tier)
    {
        if network.is_new() && tier == Tier::Private {
            let message = "with `nat: none`, nodes in private subnets cannot reach the API or pull images";
            let help = "use `subnets: public`, or set `network.nat: single`";
            check.error(Code::NoWayOut, &written.span, message, help);
        } else {
            let help = format!("add {tier} subnets to `network.subnets`, or remove this");
            let message = format!("the network has no {tier} subnets");
            check.error(Code::ConflictingFields, &written.span, message, help);
        }
        return (tier, Vec::new());
    }
    check.not_empty(&spec.zones, "list some, or remove it to use all");
    check.no_duplicates(spec.zones.items());
    let offered: Vec<&str> =
        network.tier(tier).map(|subnet| subnet.zone.as_str()).filter(|zone| !zone.is_empty()).collect();
    for zone in spec.zones.items().iter().filter(|zone| !offered.contains(&zone.as_str())) {
        let help = if offered.is_empty() {
            "give each of `network.subnets` its `zone`".to_owned()
        } else {
            format!("choose from {}, or add it to `network`", offered.join(", "))
        };
        let message = format!("the network has no {tier} subnet in `{zone}`");
        check.error(Code::InvalidZone, &zone.span, message, help);
    }
    let wanted = |subnet: &&Subnet| match spec.zones.value() {
        Some(zones) => zones.iter().any(|zone| zone.value == subnet.zone.as_str()),
        None => !subnet.zone.is_local(),
    };
    if !spec.zones.is_written() && network.regional(tier).next().is_none() {
        let message =
            format!("every {tier} subnet is in a Local Zone, which a pool uses only if it names it");
        let (at, help) =
            (spec.subnets.span_or(&check.top).clone(), "give each pool its `zones`, or other `subnets`");
        check.error(Code::InvalidZone, &at, message, help);
    }
    (tier, network.tier(tier).filter(wanted).cloned().collect())
}

/// Some of the network's subnets, each named by its id or its CIDR.
pub fn named(listed: &Located<List<Reference>>, network: &Network, check: &mut Check) -> Vec<Subnet> {
    let is = |subnet: &Subnet, name: &Reference| {
        subnet.existing.as_ref() == Some(name)
            || subnet.cidr.is_some_and(|cidr| name.literal() == Some(&cidr.to_string()))
    };
    if listed.is_empty() {
        check.invalid(&listed.span, "`subnets` is empty", "list some, or remove it");
    }
    check.no_duplicates(listed);
    for name in listed.iter() {
        if !network.subnets.is_empty() && !network.subnets.iter().any(|subnet| is(subnet, name)) {
            let message = format!("`{name}` is not the id or CIDR of one of `network.subnets`");
            let help = if network.subnets.iter().any(|subnet| subnet.is_list) {
                "to choose among the subnets, list them under `network` one by one"
            } else {
                "list it there too"
            };
            check.invalid(&name.span, message, help);
        }
    }
    network.subnets.iter().filter(|subnet| listed.iter().any(|name| is(subnet, name))).cloned().collect()
}

pub fn verify_attachments(spec: &Spec, pool: &spec::Pool, network: &Network, check: &mut Check) {
    for attachment in pool.target_groups.items().iter().chain(pool.security_groups.items()) {
        network.require_existing(attachment, check);
    }
    // A network interface can have five security groups, and one is the cluster's.
    check.at_most(&pool.security_groups, 4);
    if let Some(groups) = pool.target_groups.get().filter(|groups| !groups.is_empty()) {
        let what = "these target groups, so it would receive another cluster's traffic";
        check.not_inherited(spec, &groups.span, what, "its own `targetGroups`, or `[]`,");
    }
}
