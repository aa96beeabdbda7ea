//! The VPC, its zones and its subnets.

use std::collections::BTreeSet;
use std::fmt;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::check::{Check, Unique};
use super::{arn, ranges};
use crate::catalog::regions;
use crate::diagnostic::{Code, Span};
use crate::spec::{self, Field, Located, Nat, Reference, Tier};

const DEFAULT_RANGE: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 16);
/// A new VPC is cut into 16 equal ranges: a public and a private one for each of these.
pub const MAX_ZONES: u8 = 8;

#[derive(Debug, Clone)]
pub struct Network {
    pub vpc: Vpc,
    pub subnets: Vec<Subnet>,
}

#[derive(Debug, Clone)]
pub enum Vpc {
    New { range: Ipv4Net, nat: Nat },
    Existing(Reference),
}

#[derive(Debug, Clone)]
pub struct Subnet {
    /// Its name in Terraform, such as `private_a`.
    pub stem: String,
    pub zone: Zone,
    pub tier: Tier,
    pub existing: Option<Reference>,
}

/// A zone's name (`us-east-1a`) or id (`use1-az1`).
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Zone(String);

impl Zone {
    pub fn is_id(&self) -> bool {
        self.0.ends_with(|c: char| c.is_ascii_digit())
    }

    /// What tells it from the region's other zones: `a` or `az1`.
    pub fn suffix(&self) -> &str {
        let last = self.0.rsplit('-').next().unwrap_or_default();
        last.trim_start_matches(|c: char| c.is_ascii_digit())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Network {
    pub fn zones(&self) -> BTreeSet<&Zone> {
        self.subnets.iter().map(|subnet| &subnet.zone).collect()
    }

    pub fn tier(&self, tier: Tier) -> impl Iterator<Item = &Subnet> {
        self.subnets.iter().filter(move |subnet| subnet.tier == tier)
    }

    pub fn is_new(&self) -> bool {
        matches!(self.vpc, Vpc::New { .. })
    }

    /// Refuses something that lives in a VPC when the VPC is yet to be made.
    pub(in crate::cluster) fn require_existing(&self, reference: &Located<Reference>, check: &mut Check) {
        // An expression may name a resource that the user's own file makes in the new VPC.
        if let Some(text) = reference.literal().filter(|_| self.is_new()) {
            let help = "use its VPC with `network.vpc` and `network.subnets`, or make it in a `.tf` file of \
                        your own in `infra/` and refer to that with `{terraform: ...}`";
            let message = format!("`{text}` already exists, so it cannot be in the VPC that this spec makes");
            check.error(Code::NeedsExistingVpc, &reference.span, message, help);
        }
    }
}

pub fn resolve(field: &Field<spec::Network>, check: &mut Check) -> Network {
    let spec = field.or_default();
    let at = field.span_or(&check.top).clone();
    let is_existing = spec.vpc.is_written() || spec.subnets.is_written();
    let (vpc, subnets) = if is_existing { existing_vpc(&spec, &at, check) } else { new_vpc(&spec, check) };
    Network { vpc, subnets }
}

fn new_vpc(spec: &spec::Network, check: &mut Check) -> (Vpc, Vec<Subnet>) {
    let range = spec.cidr.get().and_then(|text| ranges::parse_sized(text, &text.span, 16..=24, check));
    let nat = spec.nat.or(Nat::Single);
    let zones: BTreeSet<Zone> = if let Some(written) = spec.zones.get() {
        check.no_repeats(written);
        check.at_most(&spec.zones, MAX_ZONES.into());
        let zones = written.iter().map(|text| zone(text, check)).collect();
        verify_spread(&zones, &written.span, check);
        zones
    } else {
        let by_name = || ["a", "b"].map(|letter| format!("{}{letter}", check.region)).to_vec();
        regions::default_zones(&check.region).unwrap_or_else(by_name).into_iter().map(Zone).collect()
    };
    // Without NAT a private subnet has no way out, so none is made.
    let tiers: &[Tier] = if nat == Nat::None { &[Tier::Public] } else { &[Tier::Public, Tier::Private] };
    let subnet = |tier: Tier, zone: &Zone| Subnet {
        stem: format!("{tier}_{}", zone.suffix()),
        zone: zone.clone(),
        tier,
        existing: None,
    };
    let subnets = tiers.iter().flat_map(|tier| zones.iter().map(|zone| subnet(*tier, zone))).collect();
    (Vpc::New { range: range.unwrap_or(DEFAULT_RANGE), nat }, subnets)
}

fn existing_vpc(spec: &spec::Network, at: &Span, check: &mut Check) -> (Vpc, Vec<Subnet>) {
    let (circumstance, alternative) = ("on an existing VPC", "remove `vpc` and `subnets` to make a new one");
    check.ineffective(&spec.cidr, circumstance, alternative);
    check.ineffective(&spec.zones, circumstance, alternative);
    check.ineffective(&spec.nat, circumstance, alternative);
    check.required(&spec.vpc, at, "vpc: vpc-0123456789abcdef0");
    let vpc = Vpc::Existing(check.optional(&spec.vpc, arn::VPC).unwrap_or(Reference::Literal(String::new())));
    let example = "subnets: [{id: subnet-0123456789abcdef0, zone: eu-west-1a, type: private}, ...]";
    let Some(written) = check.required(&spec.subnets, at, example) else { return (vpc, Vec::new()) };

    let mut ids = Unique::default();
    let mut subnets: Vec<Subnet> =
        written.iter().filter_map(|subnet| existing_subnet(subnet, &mut ids, check)).collect();
    if subnets.len() < written.len() {
        return (vpc, Vec::new());
    }
    verify_spread(&subnets.iter().map(|subnet| subnet.zone.clone()).collect(), &written.span, check);
    subnets.sort_by(|left, right| (&left.stem, &left.existing).cmp(&(&right.stem, &right.existing)));
    for twins in subnets.chunk_by_mut(|left, right| left.stem == right.stem) {
        for (index, subnet) in twins.iter_mut().enumerate().skip(1) {
            subnet.stem = format!("{}_{}", subnet.stem, index + 1);
        }
    }
    (vpc, subnets)
}

fn existing_subnet(spec: &Located<spec::Subnet>, ids: &mut Unique, check: &mut Check) -> Option<Subnet> {
    if let Some(id) = check.required(&spec.id, &spec.span, "id: subnet-0123456789abcdef0") {
        ids.claim(&id.to_string(), &id.to_string(), &id.span, check);
    }
    let id = check.optional(&spec.id, arn::SUBNET);
    let zone = check.required(&spec.zone, &spec.span, "zone: eu-west-1a").map(|text| zone(text, check));
    let tier = check.required(&spec.r#type, &spec.span, "type: private").map(|tier| tier.value);
    let (id, zone, tier) = (id?, zone?, tier?);
    Some(Subnet { stem: format!("{tier}_{}", zone.suffix()), zone, tier, existing: Some(id) })
}

fn zone(text: &Located<String>, check: &mut Check) -> Zone {
    let region = check.region.clone();
    let is_letter = |rest: &str| rest.len() == 1 && rest.chars().all(|c| c.is_ascii_lowercase());
    let is_name = text.strip_prefix(&region).is_some_and(is_letter);
    let is_id = text.split_once("-az").is_some_and(|(prefix, number)| {
        let plausible = super::check::made_of(prefix, "", 8);
        regions::zone_id_prefix(&region).map_or(plausible, |own| own == prefix)
            && number.parse::<u8>().is_ok()
    });
    if !is_name && !is_id && !region.is_empty() {
        let help = format!("write a name such as `{region}a`, or a zone id of that region");
        check.error(Code::InvalidZone, &text.span, format!("`{text}` is not a zone of {region}"), help);
    }
    Zone(text.value.clone())
}

fn verify_spread(zones: &BTreeSet<Zone>, at: &Span, check: &mut Check) {
    if zones.is_empty() {
        check.error(Code::InvalidZone, at, "the network is in no zone", "list at least two, or on kops one");
    } else if zones.iter().any(Zone::is_id) && !zones.iter().all(Zone::is_id) {
        let message = "zone names and zone ids are mixed, and a name and an id may be one zone";
        check.error(Code::InvalidZone, at, message, "use only names, or only ids");
    }
}
