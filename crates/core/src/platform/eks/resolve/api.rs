//! Who can reach the Kubernetes API.

use super::compute::Compute;
use crate::cluster::{Check, Peer, firewall};
use crate::diagnostic::Code;
use crate::platform::aws::Network;
use crate::spec::{self, Field, Tier};

#[derive(Debug, Clone)]
pub struct Api {
    /// Who may use the public endpoint; empty if there is none.
    pub public_cidrs: Vec<Peer>,
    /// Whether the NAT gateways' addresses are allowed too, because nodes have no private endpoint.
    pub allows_nat: bool,
    pub private: bool,
    /// Who, besides nodes, may use the private endpoint.
    pub private_peers: Vec<Peer>,
    pub tunnel: bool,
}

pub fn resolve(field: &Field<spec::Api>, network: &Network, compute: &Compute, check: &mut Check) -> Api {
    let spec = field.or_default();
    let top = check.top.clone();
    let (public, private) = (spec.public.or(true), spec.private.or(true));
    if !public && !private {
        let help = "set `public` or `private` to true";
        let message = "the API would have no endpoint";
        check.error(Code::ConflictingFields, spec.public.span_or(&top), message, help);
    }
    let if_empty = "list the CIDRs that may connect, or set `public: false`";
    let allowed = firewall::allow_list(&spec.allow, 40, if_empty, check);

    let (mut public_cidrs, mut private_cidrs) = (Vec::new(), Vec::new());
    for peer in &allowed {
        if public && !peer.is_private() {
            public_cidrs.push(peer.value.clone());
        } else if private {
            private_cidrs.push(peer.value.clone());
        } else {
            let cidr = peer.addresses().unwrap_or_default();
            let message =
                format!("{cidr} is private, so it can reach only the private endpoint, which is off");
            check.error(Code::IneffectiveField, &peer.span, message, "remove it, or set `private: true`");
        }
    }
    if public && public_cidrs.is_empty() {
        if private && firewall::are_all_private(&allowed) {
            let message = "`allow` has only private CIDRs, so nobody could use the public endpoint";
            let help = "set `public: false`, or add the public CIDRs that may connect";
            check.error(Code::ConflictingFields, spec.allow.span_or(&top), message, help);
        }
        public_cidrs.push(Peer::ANYWHERE);
    }

    let allows_nat = public && !private && !public_cidrs.contains(&Peer::ANYWHERE);
    let mut pools = compute.pools.iter().chain(&compute.karpenter_pools);
    let has_only_nat =
        network.is_new() && !network.has_ipv6_pods() && pools.all(|pool| pool.tier == Tier::Private);
    if network.is_isolated && public && !private {
        let message = "in an isolated network, nodes can reach only the private endpoint";
        check.error(Code::NoWayOut, spec.private.span_or(&top), message, "set `private: true`");
    } else if allows_nat && !has_only_nat {
        let message = "nodes could not reach the API: its private endpoint is off, and `allow` cannot name their addresses";
        check.error(Code::NoWayOut, spec.private.span_or(&top), message, "set `private: true`");
    }
    let private_peers = if public || spec.allow.is_written() { private_cidrs } else { vec![Peer::Vpc] };
    let tunnel = spec.tunnel.or(false);
    if tunnel && !private {
        let message = "the tunnel leads to the private endpoint, which is off";
        check.error(Code::ConflictingFields, spec.tunnel.span_or(&top), message, "set `private: true`");
    } else if tunnel && network.tier(Tier::Private).all(|subnet| subnet.zone.is_local()) {
        let message = "the tunnel's instance has no public address, so it needs a private subnet";
        let help = "add one under `network`, with NAT or VPC endpoints";
        check.error(Code::NoWayOut, spec.tunnel.span_or(&top), message, help);
    }
    Api { public_cidrs, allows_nat, private, private_peers, tunnel }
}
