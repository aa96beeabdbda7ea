//! The add-ons of a kubeadm cluster. Each is a Helm release, for which terrakeel knows the chart and the values.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::{Ipv4Net, Ipv4Subnets};
use serde_json::{Value as Json, json};

use super::{Addon, Cluster, Endpoint, Machines, PodNetwork};
use crate::addons::set_default;
use crate::cluster::{Check, HelmRelease, helm, names};
use crate::diagnostic::{Code, Severity, did_you_mean};
use crate::spec::{self, Located, Spec};

pub const CILIUM: &str = "cilium";
pub const METALLB: &str = "metallb";

struct Chart {
    /// The name of the add-on, and of its release.
    addon: &'static str,
    repository: &'static str,
    name: &'static str,
    version: &'static str,
    namespace: &'static str,
    /// The defaults, each by its dotted path.
    values: fn(&Cluster) -> Vec<(&'static str, Json)>,
}

const CHARTS: [Chart; 4] = [
    Chart {
        addon: CILIUM,
        repository: "https://helm.cilium.io",
        name: "cilium",
        version: "1.20.5",
        namespace: "kube-system",
        values: |cluster| {
            let nodes: usize = cluster.groups().map(|group| group.nodes.len()).sum();
            vec![
                ("ipam.mode", json!("kubernetes")),
                // Two replicas never share a node.
                ("operator.replicas", json!(nodes.min(2))),
                // The chart gives Hubble a certificate for a year, and nothing would renew it.
                ("hubble.enabled", json!(false)),
            ]
        },
    },
    Chart {
        addon: "local-storage",
        repository: "oci://ghcr.io/rancher/local-path-provisioner/charts",
        name: "local-path-provisioner",
        version: "0.0.37",
        namespace: "local-storage",
        values: |_| vec![("storageClass.defaultClass", json!(true)), ("helperImage.tag", json!("1.37.0"))],
    },
    Chart {
        addon: METALLB,
        repository: "https://metallb.github.io/metallb",
        name: "metallb",
        version: "0.16.1",
        namespace: "metallb-system",
        values: |cluster| {
            let mut values = vec![("frrk8s.enabled", json!(false))];
            // kubeadm's label keeps control plane nodes from announcing an address.
            if cluster.pools.is_empty() {
                values.push(("speaker.ignoreExcludeLB", json!(true)));
            }
            values
        },
    },
    Chart {
        addon: "metrics-server",
        repository: "https://kubernetes-sigs.github.io/metrics-server",
        name: "metrics-server",
        version: "3.13.1",
        namespace: "kube-system",
        values: |_| Vec::new(),
    },
];

pub fn add_to(cluster: &mut Cluster, spec: &Spec, check: &mut Check) {
    let offered = CHARTS.map(|chart| chart.addon);
    for (name, _) in spec.addons.items().iter().filter(|(name, _)| !offered.contains(&name.as_str())) {
        let help = did_you_mean(name, offered).unwrap_or_else(|| {
            format!("choose from {}; other charts go under `helm.releases`", offered.join(", "))
        });
        check.invalid(&name.span, format!("there is no add-on `{name}` with kubeadm"), help);
    }
    let has_cilium = cluster.network.plugin == PodNetwork::Cilium;
    for chart in &CHARTS {
        let entry = spec.addons.items().iter().find(|(name, _)| name.value == chart.addon);
        let written = entry.and_then(|(name, addon)| Some(Located::new(addon.enabled()?, name.span.clone())));
        if chart.addon == CILIUM
            && let Some((name, _)) = entry.filter(|_| written.is_some() != has_cilium)
        {
            let message = "`network.cni` decides whether Cilium is installed";
            check.error(Code::ConflictingFields, &name.span, message, "set that, or remove this");
        }
        let implied = (chart.addon == CILIUM && has_cilium)
            .then(|| Located::new(spec::Addon::default(), check.top.clone()));
        if let Some(written) = written.or(implied) {
            let release = release(chart, &written, cluster, spec, check);
            let addresses = addresses(chart, &written, cluster, check);
            cluster.common.releases.push(release);
            cluster.addons.push(Addon {
                name: chart.addon,
                has_own_version: written.version.is_written(),
                addresses,
            });
        }
    }
    cluster.common.releases.sort_by(|left, right| left.name.cmp(&right.name));
}

fn release(
    chart: &Chart,
    addon: &spec::Addon,
    cluster: &Cluster,
    spec: &Spec,
    check: &mut Check,
) -> HelmRelease {
    let own = spec.helm.or_default();
    let is_taken =
        |name: &str| name == chart.addon || (chart.addon == METALLB && name == Addon::POOL_RELEASE);
    for (name, _) in own.releases.items().iter().filter(|(name, _)| is_taken(name)) {
        let message = format!("the add-on `{}` has a release of this name", chart.addon);
        check.error(Code::Duplicate, &name.span, message, "keep one of the two");
    }
    let help = "write it like `1.2.3`; `helm search repo --versions` lists them";
    check.verify(addon.version.get(), helm::is_exact_version, "`{}` is not an exact version", help);
    let mut values = addon.values.or_default().settings;
    for (path, default) in (chart.values)(cluster) {
        set_default(&mut values, path, default);
    }
    let repository = helm::repository(&addon.repository, check).or(helm::repository(&own.repository, check));
    HelmRelease {
        name: chart.addon.to_owned(),
        resource_name: names::identifier(&format!("addon {}", chart.addon)),
        namespace: chart.namespace.to_owned(),
        repository: repository.unwrap_or_else(|| chart.repository.to_owned()),
        chart: chart.name.to_owned(),
        version: addon.version.or(chart.version.to_owned()),
        timeout_seconds: 600,
        depends_on: Vec::new(),
        ports: Vec::new(),
        values,
        secrets: Vec::new(),
    }
}

fn addresses(
    chart: &Chart,
    addon: &Located<spec::Addon>,
    cluster: &Cluster,
    check: &mut Check,
) -> Vec<String> {
    if chart.addon != METALLB {
        check.ineffective(&addon.addresses, "on this add-on", "move it to `metallb`");
        return Vec::new();
    }
    let Machines::Hosts(hosts) = &cluster.machines else {
        let message = "a VPC carries no ARP, with which MetalLB announces its addresses";
        check.invalid(&addon.span, message, "remove it, and open a NodePort under `firewall`");
        return Vec::new();
    };
    let proxy = &cluster.programs.kube_proxy;
    if proxy.get("mode") == Some(&json!("ipvs")) && proxy.get("ipvs").is_none_or(|it| it["strictARP"] != true)
    {
        let message = "in IPVS mode, every node would answer ARP for MetalLB's addresses";
        check.error(
            Code::ConflictingFields,
            &addon.span,
            message,
            "set `kubeadm.kubeProxy.ipvs.strictARP: true`",
        );
    }
    check.required(&addon.addresses, &addon.span, "addresses: [192.0.2.200-192.0.2.220]");
    check.not_empty(&addon.addresses, "list unused addresses of the hosts' subnet");

    let mut taken: Vec<(RangeInclusive<Ipv4Addr>, String)> = Vec::new();
    for host in &hosts.all {
        let known = host.node_address.into_iter().chain(host.address.parse().ok());
        taken.extend(known.map(|address| (address..=address, format!("the address of {}", host.name))));
    }
    if let Endpoint::VirtualIp(address) = hosts.endpoint {
        taken.push((address..=address, "the API's virtual IP".to_owned()));
    }
    for written in addon.addresses.items() {
        let Some(range) = address_range(written) else {
            let help = "write it like `192.0.2.200-192.0.2.220`, or `192.0.2.200/32` for one address";
            check.invalid(
                &written.span,
                format!("`{written}` is not a CIDR or a range of IPv4 addresses"),
                help,
            );
            continue;
        };
        if let Some((_, owner)) =
            taken.iter().find(|(it, _)| it.start() <= range.end() && range.start() <= it.end())
        {
            let message = format!("{written} overlaps {owner}");
            check.error(Code::OverlappingRanges, &written.span, message, "choose unused addresses");
        }
        for cidr in Ipv4Subnets::new(*range.start(), *range.end(), 0) {
            cluster.network.report_overlap(Severity::Error, cidr, written, &written.span, check);
        }
        taken.push((range, written.value.clone()));
    }
    addon.addresses.values()
}

/// The addresses of a CIDR or of `FIRST-LAST`.
pub fn address_range(text: &str) -> Option<RangeInclusive<Ipv4Addr>> {
    if let Ok(cidr) = text.parse::<Ipv4Net>() {
        return Some(cidr.network()..=cidr.broadcast());
    }
    let (first, last) = text.split_once('-')?;
    let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
    (!range.is_empty()).then_some(range)
}
