//! Access to the cluster from outside: the API's load balancer, DNS, security groups and the jump host.

use std::collections::BTreeSet;

use super::Group;
use crate::cluster::{Check, Peer, api_names, firewall};
use crate::diagnostic::Code;
use crate::platform::aws::arn::{self, Shape};
use crate::platform::aws::{Network, Subnet};
use crate::spec::{Field, Kops, Located, Reference, References, Spec, Tier};

#[derive(Debug, Clone)]
pub struct Api {
    pub public: bool,
    /// Empty means the VPC's CIDR.
    pub allow: Vec<Peer>,
    pub names: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Dns {
    /// Its id or its name.
    pub zone: Reference,
    pub private: bool,
}

impl Dns {
    /// The data source in `infra/` that looks the zone up.
    pub const LOOKUP: &str = "data.aws_route53_zone.main";

    pub fn zone_name(&self) -> Option<&str> {
        let text = self.zone.literal()?;
        let is_name = text.contains(|c: char| c == '.' || c.is_lowercase());
        if is_name { Some(text.trim_end_matches('.')) } else { None }
    }

    pub fn zone_id(&self) -> Reference {
        match self.zone_name() {
            Some(_) => Reference::Terraform(format!("{}.zone_id", Self::LOOKUP)),
            None => self.zone.clone(),
        }
    }
}

/// The cluster's security groups, each with the existing group if the spec names one.
pub type ExistingGroups = [(Peer, Option<Reference>); 3];

/// Also limits the control plane to the zones that the load balancer serves. In any other, kops fails only after ten
/// minutes of retries, or not at all.
pub fn api(spec: &Spec, network: &Network, control_plane: &mut Group, check: &mut Check) -> Api {
    let written = spec.api.or_default();
    let public = written.public.or(true);
    let tier = if public { Tier::Public } else { Tier::Private };
    let is_served = |subnet: &Subnet| network.tier(tier).any(|other| other.zone == subnet.zone);
    let chosen = spec.control_plane.or_default().zones;
    let unserved = control_plane.subnets.iter().find(|subnet| !is_served(subnet));
    if let Some(subnet) = unserved
        && (chosen.is_written() || !control_plane.subnets.iter().any(is_served))
    {
        let kind = if public { "a public" } else { "an internal" };
        let message = format!("{kind} load balancer for the API needs a {tier} subnet in {}", subnet.zone);
        let at = written.public.span_or(spec.network.span_or(&check.top)).clone();
        let add = if network.is_new() { "set `network.nat: single`" } else { "add one to `network.subnets`" };
        let help = format!("{add}, or set `api.public: {}`", !public);
        check.error(Code::ConflictingFields, &at, message, help);
    }
    let zones =
        |group: &Group| group.subnets.iter().map(|subnet| &subnet.zone).collect::<BTreeSet<_>>().len();
    let (offered, count) = (zones(control_plane), spec.control_plane.or_default().count);
    control_plane.instances.subnets.retain(is_served);
    if let Some(count) = count.get()
        && zones(control_plane) < offered.min(count.value as usize)
        && !check.has_errors()
    {
        let message =
            format!("control plane nodes share a zone, since only zones with a {tier} subnet can have one");
        let help =
            format!("add {tier} subnets in the other zones now: a control plane node cannot move later");
        check.warn(Code::InvalidZone, &count.span, message, help);
    }

    let allow = allowed(&written.allow, check);
    if public && firewall::are_all_private(&allow) {
        let at = written.allow.span_or(&check.top).clone();
        let message = "`allow` has only private CIDRs, so nobody could use the public load balancer";
        let help = "set `public: false`, or add the public CIDRs that may connect";
        check.error(Code::ConflictingFields, &at, message, help);
    }
    let allow =
        if public && allow.is_empty() { vec![Peer::ANYWHERE] } else { firewall::without_places(allow) };
    Api { public, allow, names: api_names(&written, check) }
}

fn allowed(field: &Field<References>, check: &mut Check) -> Vec<Located<Peer>> {
    // A security group can have 60 rules, and each CIDR needs up to two.
    firewall::allow_list(field, 25, "list the CIDRs that may connect", check)
}

pub fn dns(spec: &Spec, check: &mut Check) -> Option<Dns> {
    let written = spec.kops.value()?.dns.get()?;
    if let Some(name) = spec.name.get().filter(|name| !name.contains('.') || name.ends_with(".k8s.local")) {
        let message = format!("with DNS, the cluster's name must be in the zone, and `{name}` cannot be");
        let help = "name it like `prod.example.com`, or remove `kops.dns`";
        check.error(Code::ConflictingFields, &name.span, message, help);
    }
    let zone = check.required(&written.zone, &written.span, "zone: example.com")?;
    let dns = Dns { zone: zone.value.clone(), private: written.private.or(false) };
    match dns.zone_name().zip(spec.name.value()) {
        Some((domain, name)) if !format!(".{name}").ends_with(&format!(".{domain}")) => {
            let help = "name a zone that it is in, or change the cluster's name";
            check.error(Code::ConflictingFields, &zone.span, format!("`{name}` is not in `{domain}`"), help);
        }
        Some(_) => {}
        None => drop(check.reference(zone, Shape::HostedZone)),
    }
    Some(dns)
}

pub fn existing_groups(kops: &Kops, network: &Network, check: &mut Check) -> ExistingGroups {
    let own = kops.security_groups.or_default();
    [(Peer::Api, own.api), (Peer::ControlPlane, own.control_plane), (Peer::Nodes, own.nodes)].map(
        |(peer, field)| {
            field.get().inspect(|group| network.require_existing(group, check));
            (peer, check.optional(&field, arn::SECURITY_GROUP))
        },
    )
}

pub fn jump_host(spec: &Spec, network: &Network, check: &mut Check) -> Vec<Peer> {
    let Some(written) = spec.kops.value().and_then(|kops| kops.jump_host.get()) else { return Vec::new() };
    check.required(&written.allow, &written.span, "allow: [203.0.113.0/24]");
    if !spec.control_plane.or_default().ssh_key.is_written() {
        let message = "nobody could log in without a key";
        check.error(Code::MissingField, &written.span, message, "add `controlPlane.sshKey`");
    }
    if !network.subnets.is_empty() && !network.has(Tier::Public) {
        let message = "a jump host needs a public subnet";
        check.error(Code::ConflictingFields, &written.span, message, "add one to `network.subnets`");
    }
    let allow = firewall::without_places(allowed(&written.allow, check));
    if allow.contains(&Peer::ANYWHERE) {
        let at = written.allow.span_or(&written.span);
        check.warn(Code::OpenToWorld, at, "this opens SSH to every address", "name the CIDRs that need it");
    }
    allow
}
