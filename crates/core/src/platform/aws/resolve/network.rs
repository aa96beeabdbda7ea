//! The VPC, its zones and subnets, and the user's own security group rules.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use super::zone::{MAX_ZONES, Zone, verify_spread, zone};
use super::{Subnet, arn, subnets};
use crate::catalog::regions;
use crate::cluster::{Check, Flow, Peer, Pins, Unique, cidrs, consists_of, firewall, refuse};
use crate::diagnostic::{Code, Span};
use crate::spec::{self, Field, Hostnames, Ipv6, List, Located, Nat, Platform, Reference, Spec, Tier};

const DEFAULT_CIDR: Ipv4Net = cidrs::of([10, 0, 0, 0], 16);

#[derive(Debug, Clone)]
pub struct Network {
    pub vpc: Vpc,
    pub subnets: Vec<Subnet>,
    pub ipv6: Option<Ipv6>,
    pub hostnames: Hostnames,
    /// Whether the VPC has no route to the internet.
    pub is_isolated: bool,
}

#[derive(Debug, Clone)]
pub enum Vpc {
    New {
        cidr: Ipv4Net,
        nat: Nat,
    },
    Existing(Reference),
    /// The existing VPC that contains this subnet.
    Around(Reference),
}

impl Network {
    pub fn zones(&self) -> BTreeSet<&Zone> {
        self.subnets.iter().map(|subnet| &subnet.zone).filter(|zone| zone.is_known()).collect()
    }

    pub fn tier(&self, tier: Tier) -> impl Iterator<Item = &Subnet> {
        self.subnets.iter().filter(move |subnet| subnet.tier == tier)
    }

    pub fn has(&self, tier: Tier) -> bool {
        self.tier(tier).next().is_some()
    }

    /// The tier of a pool that names none, and of VPC endpoints.
    pub fn usual_tier(&self) -> Tier {
        if self.has(Tier::Private) { Tier::Private } else { Tier::Public }
    }

    /// Leaves out those in Local Zones, which hold only the pools that name them.
    pub fn regional(&self, tier: Tier) -> impl Iterator<Item = &Subnet> {
        self.tier(tier).filter(|subnet| !subnet.zone.is_local())
    }

    /// The public subnets that hold a NAT gateway. A private subnet uses that of its zone, or else the first.
    pub fn nat_subnets(&self, pins: &Pins) -> Vec<&Subnet> {
        let public: Vec<&Subnet> = self.regional(Tier::Public).collect();
        let nearest =
            |private: &Subnet| public.iter().find(|subnet| subnet.zone == private.zone).or(public.first());
        let used: Vec<&&Subnet> = match self.vpc {
            Vpc::New { nat: Nat::PerZone, .. } => self.tier(Tier::Private).filter_map(nearest).collect(),
            Vpc::New { nat: Nat::Single, .. } => {
                Vec::from_iter(public.iter().min_by_key(|subnet| pins.slot(&subnet.zone)))
            }
            _ => Vec::new(),
        };
        public.iter().copied().filter(|subnet| used.iter().any(|own| own.zone == subnet.zone)).collect()
    }

    /// `None` for an existing VPC.
    pub fn cidr(&self) -> Option<Ipv4Net> {
        if let Vpc::New { cidr, .. } = self.vpc { Some(cidr) } else { None }
    }

    pub fn is_new(&self) -> bool {
        self.cidr().is_some()
    }

    pub fn has_ipv6_pods(&self) -> bool {
        self.ipv6 == Some(Ipv6::Pods)
    }

    /// Refuses a resource that already exists in some VPC, if this spec creates a new VPC.
    pub(crate) fn require_existing(&self, reference: &Located<Reference>, check: &mut Check) {
        // An expression may name a resource that the user's own file creates in the new VPC.
        if let Some(text) = reference.literal()
            && self.is_new()
        {
            let help = "use its VPC with `network.vpc` and `network.subnets`, or create it in a `.tf` file of \
                        your own in `infra/` and refer to that with `{terraform: ...}`";
            let message =
                format!("`{text}` already exists, so it cannot be in the VPC that this spec creates");
            check.error(Code::NeedsExistingVpc, &reference.span, message, help);
        }
    }
}

pub fn resolve(whole: &Spec, check: &mut Check) -> Network {
    let spec = whole.network.or_default();
    let at = whole.network.span_or(&check.top).clone();
    let is_isolated = spec.isolated.or(false);
    let has_ids = spec.subnets.items().iter().any(|subnet| !subnet.cidr.is_written());
    let is_eks = check.platform == Platform::Eks;
    let (vpc, subnets) = if spec.vpc.is_written() || has_ids || spec.lists_ids() {
        existing_vpc(&spec, &at, check)
    } else {
        new_vpc(&spec, is_isolated, check)
    };
    if let Some(local) = subnets.iter().find(|subnet| subnet.zone.is_local() && !is_eks) {
        let message = format!("`{}` is a Local Zone, which only EKS can use", local.zone);
        check.error(Code::InvalidZone, &at, message, "remove it");
    }
    let hostnames = spec.hostnames.or(Hostnames::Ip);
    Network { vpc, subnets, ipv6: spec.ipv6.value().copied(), hostnames, is_isolated }
}

impl spec::Network {
    /// They have no route of their own to the internet, like private subnets.
    pub(crate) fn subnets_of_pods(&self, check: &mut Check) -> Vec<Subnet> {
        subnets::by_ids(&self.pod_subnets, "pods", Tier::Private, &mut Unique::default(), check)
    }

    fn lists_ids(&self) -> bool {
        self.private_subnets.is_written() || self.public_subnets.is_written()
    }
}

fn existing_vpc(spec: &spec::Network, at: &Span, check: &mut Check) -> (Vpc, Vec<Subnet>) {
    let why = ("on an existing VPC", "remove `vpc` and `subnets` to create a new one");
    refuse!(check, spec, why, cidr, zones, nat, hostnames);
    if spec.ipv6.value() == Some(&Ipv6::Vpc) {
        check.ineffective(&spec.ipv6, why.0, "write `pods`");
    }
    let subnets = if spec.lists_ids() {
        check.ineffective(&spec.subnets, "beside `privateSubnets` or `publicSubnets`", "remove those");
        let ids = &mut Unique::default();
        let private = subnets::by_ids(&spec.private_subnets, "private", Tier::Private, ids, check);
        [private, subnets::by_ids(&spec.public_subnets, "public", Tier::Public, ids, check)].concat()
    } else {
        let example = "subnets: [{id: subnet-0123456789abcdef0, zone: eu-west-1a, type: private}, ...]";
        let written = check.required(&spec.subnets, at, example);
        written.map(|written| subnets::existing(written, check)).unwrap_or_default()
    };
    let around = subnets.iter().find_map(Subnet::any_id).map(Vpc::Around);
    let vpc = check.optional(&spec.vpc, arn::VPC).map(Vpc::Existing).or(around);
    (vpc.unwrap_or(Vpc::Existing(Reference::Literal(String::new()))), subnets)
}

fn new_vpc(spec: &spec::Network, is_isolated: bool, check: &mut Check) -> (Vpc, Vec<Subnet>) {
    let cidr = cidrs::parse_sized(&spec.cidr, 16..=24, check).unwrap_or(DEFAULT_CIDR);
    if is_isolated {
        check.ineffective(&spec.nat, "in an isolated network", "");
    }
    let nat = if is_isolated { Nat::None } else { spec.nat.or(Nat::Single) };
    // With neither NAT nor endpoints a private subnet has no egress, so none is created.
    let tiers: &[Tier] = match nat {
        Nat::None if is_isolated => &[Tier::Private],
        Nat::None => &[Tier::Public],
        _ => &[Tier::Public, Tier::Private],
    };
    if let Some(written) = spec.subnets.get() {
        check.ineffective(&spec.zones, "beside `subnets`, which have their zones", "");
        let subnets = subnets::new(written, cidr, tiers, check);
        let is_all_public = !subnets.is_empty() && subnets.iter().all(|subnet| subnet.tier == Tier::Public);
        if let Some(key) = spec.nat.key()
            && is_all_public
            && nat != Nat::None
        {
            let message = "`nat` has no effect: every subnet is public, so no NAT gateway is created";
            check.warn(Code::IneffectiveField, &key.span, message, "remove it, or add a private subnet");
        }
        return (Vpc::New { cidr, nat: if is_all_public { Nat::None } else { nat } }, subnets);
    }
    let zones: BTreeSet<Zone> = if let Some(written) = spec.zones.get() {
        check.no_duplicates(written);
        check.at_most(&spec.zones, MAX_ZONES.into());
        let zones = written.iter().map(|text| zone(text, check)).collect();
        verify_spread(&zones, &written.span, check);
        zones
    } else {
        let by_name = || ["a", "b"].map(|letter| format!("{}{letter}", check.region)).to_vec();
        regions::default_zones(&check.region).unwrap_or_else(by_name).into_iter().map(Zone).collect()
    };
    let subnet = |tier: Tier, zone: &Zone| Subnet::new(tier, zone.clone(), None);
    let subnets = tiers.iter().flat_map(|tier| zones.iter().map(|zone| subnet(*tier, zone))).collect();
    (Vpc::New { cidr, nat }, subnets)
}

/// The user's own security group rules.
pub fn rules(field: &Field<List<spec::Rule>>, network: &Network, check: &mut Check) -> Vec<Flow> {
    const PUNCTUATION: &str = " ._-:/()#,@[]+=&;{}!$*";
    let reasons = field.items().iter().filter_map(|rule| rule.description.get());
    let is_valid = |reason: &str| reason.is_empty() || consists_of(reason, PUNCTUATION, 255);
    let help = format!("use up to 255 ASCII letters, digits, spaces and{PUNCTUATION}");
    check.verify(reasons, is_valid, "EC2 does not accept this as a rule's description", &help);
    firewall::resolve(field, &|from, check| peer(from, network, check), check)
}

fn peer(from: &Located<Reference>, network: &Network, check: &mut Check) -> Option<Peer> {
    Some(match from.literal() {
        Some(text) if text.starts_with("pl-") => {
            Peer::PrefixList(check.reference(from, arn::PREFIX_LIST).to_string())
        }
        Some(text) if !text.starts_with("sg-") => {
            let help =
                "write an IPv4 CIDR, a security group id, a prefix list id, `vpc`, `nodes` or `controlPlane`";
            check.invalid(&from.span, format!("`{text}` is not a source of traffic"), help);
            return None;
        }
        _ => {
            network.require_existing(from, check);
            Peer::Group(check.reference(from, arn::SECURITY_GROUP))
        }
    })
}
