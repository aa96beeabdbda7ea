//! The subnets that a spec lists.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use super::zone::{MAX_ZONES, verify_spread, zone};
use super::{Zone, arn};
use crate::cluster::{Check, Unique, cidrs, names};
use crate::diagnostic::Code;
use crate::spec::{self, Field, Form, List, Located, Platform, Reference, References, Tier};

/// AWS's quota for a VPC. Each pool has its own copy of them.
const MAX_SUBNETS: usize = 200;
const PREFIX_LENGTHS: std::ops::RangeInclusive<u8> = 16..=28;

type Written = Located<List<spec::Subnet>>;

#[derive(Debug, Clone)]
pub struct Subnet {
    /// Its name in Terraform, such as `private_a`.
    pub resource_name: String,
    pub zone: Zone,
    pub tier: Tier,
    /// An existing subnet's id, or the CIDR by which it is looked up.
    pub existing: Option<Reference>,
    /// The CIDR that the spec gives.
    pub cidr: Option<Ipv4Net>,
    /// Whether `existing` is an expression for a list of ids, so that this stands for any number of subnets.
    pub is_list: bool,
}

impl Subnet {
    pub(super) fn new(tier: Tier, zone: Zone, cidr: Option<Ipv4Net>) -> Self {
        let resource_name = format!("{tier}_{}", zone.suffix());
        Self { resource_name, zone, tier, existing: None, cidr, is_list: false }
    }

    /// The expression for the id of one subnet that exists.
    pub(super) fn any_id(&self) -> Option<Reference> {
        let id = self.existing.as_ref().filter(|_| self.cidr.is_none())?;
        Some(if self.is_list { Reference::Terraform(format!("tolist({id})[0]")) } else { id.clone() })
    }
}

/// Empty if one of them is wrong.
pub fn existing(written: &Written, check: &mut Check) -> Vec<Subnet> {
    if are_too_many(written, check) {
        return Vec::new();
    }
    let mut ids = Unique::default();
    let mut subnets: Vec<Subnet> =
        written.iter().filter_map(|subnet| one_existing(subnet, &mut ids, check)).collect();
    if subnets.len() < written.len() {
        return Vec::new();
    }
    let zones: BTreeSet<Zone> =
        subnets.iter().map(|subnet| subnet.zone.clone()).filter(Zone::is_known).collect();
    if subnets.is_empty() || !zones.is_empty() {
        verify_spread(&zones, &written.span, check);
    }
    subnets.sort_by_key(|subnet| (subnet.resource_name.clone(), subnet.existing.clone()));
    for same_name in subnets.chunk_by_mut(|left, right| left.resource_name == right.resource_name) {
        for (index, subnet) in same_name.iter_mut().enumerate().skip(1) {
            subnet.resource_name = format!("{}_{}", subnet.resource_name, index + 1);
        }
    }
    subnets
}

/// Existing subnets that the spec gives only by their ids. Their Terraform names start with `prefix`.
pub fn by_ids(
    field: &Field<References>,
    prefix: &str,
    tier: Tier,
    ids: &mut Unique,
    check: &mut Check,
) -> Vec<Subnet> {
    let (Some(key), Some(written)) = (field.key(), field.get()) else { return Vec::new() };
    let subnet = |resource_name: String, id: Reference, is_list: bool| Subnet {
        resource_name,
        existing: Some(id),
        is_list,
        ..Subnet::new(tier, Zone::default(), None)
    };
    let listed = match &written.value {
        Form::Short(listed) => listed,
        Form::Long(all) => return vec![subnet(prefix.to_owned(), Reference::Terraform(all.0.clone()), true)],
    };
    if listed.is_empty() || listed.len() > MAX_SUBNETS {
        let help = format!("list 1 to {MAX_SUBNETS} subnets, or remove it");
        check.invalid(&key.span, format!("`{key}` has {} entries", listed.len()), help);
        return Vec::new();
    }
    let mut subnets = Vec::new();
    for id in listed {
        ids.insert(&names::identifier(&id.to_string()), &id.to_string(), &id.span, check);
        subnets.push(subnet(
            names::identifier(&format!("{prefix} {id}")),
            check.reference(id, arn::SUBNET),
            false,
        ));
    }
    subnets.sort_by(|left, right| left.resource_name.cmp(&right.resource_name));
    subnets
}

fn one_existing(spec: &Located<spec::Subnet>, ids: &mut Unique, check: &mut Check) -> Option<Subnet> {
    let (id, cidr) = if spec.cidr.is_written() && !spec.id.is_written() {
        let cidr = cidrs::parse_sized(&spec.cidr, PREFIX_LENGTHS, check);
        (cidr.map(|cidr| Reference::Literal(cidr.to_string())), cidr)
    } else {
        check.ineffective(&spec.cidr, "beside `id`", "");
        check.required(&spec.id, &spec.span, "id: subnet-0123456789abcdef0");
        (check.optional(&spec.id, arn::SUBNET), None)
    };
    if let Some(id) = &id {
        ids.insert_text(&id.to_string(), spec.id.span_or(&spec.span), check);
    }
    let has_zone = check.platform != Platform::Eks || spec.zone.is_written();
    let zone = if has_zone { required_zone(spec, check) } else { Some(Zone::default()) };
    let tier = required_tier(spec, check);
    let (id, zone, tier) = (id?, zone?, tier?);
    let mut subnet = Subnet::new(tier, zone, cidr);
    if !subnet.zone.is_known() {
        subnet.resource_name = names::identifier(&format!("{tier} {id}"));
    }
    Some(Subnet { existing: Some(id), ..subnet })
}

/// Empty if one of them is wrong. `tiers` are those that have egress.
pub fn new(written: &Written, vpc: Ipv4Net, tiers: &[Tier], check: &mut Check) -> Vec<Subnet> {
    if are_too_many(written, check) {
        return Vec::new();
    }
    let mut seen = Unique::default();
    let mut subnets: Vec<Subnet> = Vec::new();
    for spec in &written.value {
        if let Some(key) = spec.id.key() {
            let message = "`id` has no effect: since every subnet has a `cidr`, a new VPC is created";
            let help = "remove `id`; or, to use the existing subnets, remove each `cidr`";
            check.warn(Code::IneffectiveField, &key.span, message, help);
        }
        let cidr = cidrs::parse_sized(&spec.cidr, PREFIX_LENGTHS, check);
        let parts = (cidr, required_zone(spec, check), required_tier(spec, check));
        let (Some(cidr), Some(zone), Some(tier)) = parts else { continue };
        let at = spec.cidr.span_or(&spec.span);
        let mut taken = subnets.iter().filter_map(|subnet| subnet.cidr);
        if !vpc.contains(&cidr) {
            let message = format!("{cidr} is outside the VPC's {vpc}");
            check.error(Code::InvalidRange, at, message, "choose a CIDR within it, or set `network.cidr`");
        } else if let Some(other) = taken.find(|other| cidrs::overlap(*other, cidr)) {
            let message = format!("{cidr} overlaps {other}");
            check.error(Code::OverlappingRanges, at, message, "give each subnet a CIDR of its own");
        }
        if !tiers.contains(&tier) {
            let (message, help) = match tier {
                Tier::Public => ("an isolated network has no public subnet", "change its type to `private`"),
                Tier::Private => ("with `nat: none`, a private subnet has no egress", "set `nat: single`"),
            };
            check.error(Code::NoWayOut, spec.r#type.span_or(&spec.span), message, help);
        }
        let subnet = Subnet::new(tier, zone.clone(), Some(cidr));
        seen.insert(&subnet.resource_name, &format!("a {tier} subnet in {zone}"), &spec.span, check);
        subnets.push(subnet);
    }
    if subnets.len() < written.len() {
        return Vec::new();
    }
    let zones: BTreeSet<Zone> = subnets.iter().map(|subnet| subnet.zone.clone()).collect();
    verify_spread(&zones, &written.span, check);
    if zones.len() > MAX_ZONES.into() {
        check.invalid(&written.span, "the subnets are in too many zones", format!("use at most {MAX_ZONES}"));
    }
    if tiers.len() > 1
        && !zones.is_empty()
        && subnets.iter().all(|subnet| subnet.tier == Tier::Private || subnet.zone.is_local())
    {
        let help = "add one, or set `isolated: true`";
        check.error(Code::NoWayOut, &written.span, "a NAT gateway needs a public subnet", help);
    }
    subnets.sort_by(|left, right| (left.tier, &left.zone).cmp(&(right.tier, &right.zone)));
    subnets
}

fn required_zone(spec: &Located<spec::Subnet>, check: &mut Check) -> Option<Zone> {
    check.required(&spec.zone, &spec.span, "zone: eu-west-1a").map(|text| zone(text, check))
}

fn required_tier(spec: &Located<spec::Subnet>, check: &mut Check) -> Option<Tier> {
    check.required(&spec.r#type, &spec.span, "type: private").map(|tier| tier.value)
}

fn are_too_many(written: &Written, check: &mut Check) -> bool {
    if written.len() > MAX_SUBNETS {
        let message = format!("there are {} subnets here, and a spec may have {MAX_SUBNETS}", written.len());
        check.error(Code::LimitExceeded, &written.span, message, "list only those that the cluster uses");
    }
    written.len() > MAX_SUBNETS
}
