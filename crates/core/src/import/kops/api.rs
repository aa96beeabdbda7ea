//! How the API is reached: its load balancer, allow-list and names.

use ipnet::Ipv4Net;

use super::network::{Network, allowed};
use super::{Draft, Field, Manifests, Record};
use crate::diagnostic::Result;

/// Returns whether the load balancer is internal.
pub fn convert(source: &Manifests, network: &Network, spec: &mut Draft) -> Result<bool> {
    let (balancer, access) = (source.spec.get("api.loadBalancer"), source.spec.get("kubernetesApiAccess"));
    let (kind, class) = (balancer.get("type"), balancer.get("class"));
    source.spec.get("api.dns").changed("the API is behind a network load balancer");
    match class.text() {
        Some("Network") => class.carried("the API is behind a network load balancer"),
        _ => class.changed("the API is behind a network load balancer; kops is phasing out classic ones"),
    }

    let allow = allowed(access);
    let is_private = |cidr: &Draft| {
        cidr.text().and_then(|text| text.parse::<Ipv4Net>().ok()).is_some_and(|net| net.addr().is_private())
    };
    // Without an allow-list kops allows nobody, while a spec would allow everybody.
    let allows_public_address = !allow.iter().all(is_private);
    let is_internal = kind.text() == Some("Internal") || !allows_public_address;
    if is_internal && network.is_existing && !network.has_private() {
        let message =
            "the API is not open to the internet, and an internal load balancer needs a private subnet";
        let help =
            "add one, or make the load balancer `Public` and list public CIDRs in `kubernetesApiAccess`";
        return Err(kind.or(access).error(message, help));
    }
    let mut api = Draft::map();
    if kind.text() == Some("Internal") {
        api.set("public", Draft::from(false).origin(kind).essential());
    } else if is_internal {
        if balancer.get("additionalSecurityGroups").items().is_empty() {
            kind.changed("`kubernetesApiAccess` allows no public address, so the load balancer is internal");
        } else {
            let help = "list the public CIDRs that they admit in `api.allow`, and remove `public: false`";
            kind.dropped(
                "only `additionalSecurityGroups` open this load balancer, and it is now internal",
                help,
            );
        }
        api.set("public", Draft::from(false).comment("The source allows no public address.").essential());
    } else {
        kind.carried("the API is public by default");
    }
    api.set("allow", Draft::unique_list(allow).map(Draft::essential));
    for name in source.spec.get("additionalSans").items() {
        api.push("names", name.copy());
    }
    dns(source, &mut api, spec);
    spec.set("api", api.essential());
    Ok(is_internal)
}

fn dns(source: &Manifests, api: &mut Draft, spec: &mut Draft) {
    let (kind, zone) = (source.spec.get("topology.dns.type"), source.spec.get("dnsZone"));
    let public_name = source.spec.get("masterPublicName");
    let is_gossip = source.name.ends_with(".k8s.local");
    let name = source.new_name.unwrap_or(source.name);
    if kind.text() == Some("None") || is_gossip {
        let note = if is_gossip {
            "nodes find the API through its load balancer"
        } else {
            "there is no DNS by default"
        };
        [kind, zone, public_name].carried(note);
    } else if let Some(text) = zone.text()
        && may_contain(text, name)
    {
        spec.set("kops.dns.zone", Draft::from(text.trim_end_matches('.')).origin(zone).origin(kind));
        if kind.text() == Some("Private") {
            spec.set("kops.dns.private", Draft::from(true));
        }
        if public_name.text().is_none_or(|text| text == format!("api.{}", source.name)) {
            public_name.carried(format!("kops maintains the record api.{name}"));
        } else {
            only_in_certificate(public_name, source, api);
        }
    } else {
        let note =
            "the kubeconfig names the load balancer itself; for a record in Route 53, set `kops.dns.zone`";
        [kind, zone].changed(note);
        only_in_certificate(public_name, source, api);
    }
}

/// A zone that is given by ID cannot be checked offline, so it may contain any name.
fn may_contain(zone: &str, name: &str) -> bool {
    let zone = zone.trim_end_matches('.');
    name.contains('.') && (!zone.contains('.') || name == zone || name.ends_with(&format!(".{zone}")))
}

fn only_in_certificate(name: Field, source: &Manifests, api: &mut Draft) {
    api.push("names", name.text().map(|text| Draft::from(source.renamed(text)).origin(name)));
    name.changed("it is in the API's certificate, as `api.names`; point it at the load balancer yourself");
}
