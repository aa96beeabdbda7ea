//! Whether the subnets have addresses for the nodes and their pods.

use std::collections::BTreeSet;

use super::{Instances, Network, Subnet};
use crate::cluster::{Check, Pins};
use crate::diagnostic::Code;
use crate::spec::Spec;

/// AWS keeps this many addresses of every subnet.
const RESERVED: u64 = 5;

/// `pools` has each pool with the addresses that one of its nodes takes once it runs pods.
pub fn verify(spec: &Spec, network: &Network, pools: &[(&Instances, u32)], check: &mut Check) {
    let written = spec.network.or_default();
    let at = written.subnets.span_or(written.cidr.span_or(spec.pools.span_or(&check.top))).clone();
    let help = "use larger subnets, which in a new VPC are each a sixteenth of `network.cidr`";
    let names = |pool: &Instances| -> BTreeSet<String> {
        pool.subnets.iter().map(|subnet| subnet.resource_name.clone()).collect()
    };
    let mut seen = BTreeSet::new();
    for (pool, _) in pools.iter().filter(|(pool, _)| seen.insert(names(pool))) {
        let sizes: Option<u64> = pool.subnets.iter().map(|subnet| addresses(network, subnet)).sum();
        let Some(available) = sizes else { continue };
        let (mut nodes, mut most_nodes, mut needed) = (0, 0, 0);
        let own = names(pool);
        for (other, each) in pools.iter().filter(|(other, _)| names(other).is_subset(&own)) {
            nodes += u64::from(other.size.desired);
            most_nodes += u64::from(other.size.max);
            needed += u64::from(other.size.max) * u64::from(*each);
        }
        let subnets = format!("{} subnets with {available} addresses", pool.tier);
        if nodes > available {
            check.error(Code::InvalidRange, &at, format!("{nodes} nodes start in {subnets}"), help);
        } else if needed > available {
            let message =
                format!("up to {most_nodes} nodes and their pods take {needed} or more, in {subnets}");
            check.warn(Code::InvalidRange, &at, message, help);
        }
    }
}

/// `None` for an existing subnet whose CIDR the spec does not give.
fn addresses(network: &Network, subnet: &Subnet) -> Option<u64> {
    let cidr = subnet.cidr.or_else(|| Some(Pins::default().subnet_cidr(network.cidr()?, subnet)))?;
    Some((1_u64 << (32 - cidr.prefix_len())).saturating_sub(RESERVED))
}
