//! Who may connect to the machines.

use crate::cluster::{Check, Flow, Peer, firewall};
use crate::diagnostic::Code;
use crate::spec::{Field, Located, Reference, References, Spec, SshRoute};

pub fn api_allow(spec: &Spec, check: &mut Check) -> Vec<Peer> {
    let allow = spec.api.or_default().allow;
    if !allow.is_written() {
        return vec![Peer::ANYWHERE];
    }
    let if_empty = "list the CIDRs that may connect, or remove it to allow all";
    firewall::without_places(from_outside(&allow, "clients connect", if_empty, check))
}

pub fn ssh_allow(spec: &Spec, route: SshRoute, check: &mut Check) -> Vec<Peer> {
    let allow = spec.ssh.or_default().allow;
    if route == SshRoute::Iap {
        check.ineffective(&allow, "with `gce.ssh: iap`, where IAM decides who may connect", "");
        return Vec::new();
    }
    if !allow.is_written() && spec.ssh.is_written() == spec.ssh.get().is_some() {
        let at = spec.ssh.span_or(&check.top).clone();
        let help = "add your own address, as in `ssh: {allow: [203.0.113.7/32]}`, or set `gce.ssh: iap`";
        let message = "`ssh.allow` is missing, and SSH is never open by default";
        check.error(Code::MissingField, &at, message, help);
    }
    let allowed = from_outside(&allow, "SSH connects", "list the CIDRs that you connect from", check);
    for cidr in allowed.iter().filter(|peer| peer.value == Peer::ANYWHERE) {
        let message = "this opens SSH to every address";
        check.warn(Code::OpenToWorld, &cidr.span, message, "name the CIDRs that need it");
    }
    firewall::without_places(allowed)
}

fn from_outside(
    allow: &Field<References>,
    who_connects: &str,
    if_empty: &str,
    check: &mut Check,
) -> Vec<Located<Peer>> {
    let allowed = firewall::allow_list(allow, usize::MAX, if_empty, check);
    if let Some(key) = allow.key()
        && firewall::are_all_private(&allowed)
    {
        let message = format!("{who_connects} to public addresses, so these private CIDRs never match");
        check.warn(Code::InvalidRange, &key.span, message, "add the public address that you connect from");
    }
    allowed
}

pub fn rules(spec: &Spec, check: &mut Check) -> Vec<Flow> {
    let refuse = |from: &Located<Reference>, check: &mut Check| {
        let help = "write an IPv4 CIDR, `vpc`, `nodes` or `controlPlane`";
        check.invalid(&from.span, format!("`{from}` is not a source of traffic"), help);
        None
    };
    firewall::resolve(&spec.firewall, &refuse, check)
}
