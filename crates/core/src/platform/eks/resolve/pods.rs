//! Where pods get their addresses, and how many of them a node can then run.

use ipnet::Ipv4Net;
use serde_json::{Value as Json, json};

use super::{Cluster, Pool};
use crate::addons::{karpenter, set_default, vpc_cni};
use crate::catalog::interfaces::Interfaces;
use crate::catalog::machines;
use crate::cluster::{Check, cidrs, refuse};
use crate::diagnostic::{Code, Span};
use crate::platform::aws::{Network, Subnet};
use crate::spec::{self, Spec};

/// `network.podCidr` is split into this many subnets.
pub const POD_SUBNETS: u8 = 4;
const SHARED_ADDRESSES: Ipv4Net = cidrs::of([100, 64, 0, 0], 10);
const PRIVATE_BLOCKS: [Ipv4Net; 3] =
    [cidrs::of([10, 0, 0, 0], 8), cidrs::of([172, 16, 0, 0], 12), cidrs::of([192, 168, 0, 0], 16)];
/// EKS takes one of these for Services, unless the spec names another.
const USUAL_SERVICE_CIDRS: [Ipv4Net; 2] = [cidrs::of([10, 100, 0, 0], 16), cidrs::of([172, 20, 0, 0], 16)];

#[derive(Debug, Clone, Default)]
pub struct Pods {
    /// A second CIDR of a new VPC.
    pub cidr: Option<Ipv4Net>,
    pub existing_subnets: Vec<Subnet>,
    pub has_prefixes: bool,
}

impl Pods {
    pub fn has_subnets(&self) -> bool {
        self.cidr.is_some() || !self.existing_subnets.is_empty()
    }
}

pub fn resolve(
    spec: &spec::Network,
    network: &Network,
    services: Option<Ipv4Net>,
    check: &mut Check,
) -> Pods {
    if network.has_ipv6_pods() {
        refuse!(check, spec, ("with IPv6 pods", ""), pod_cidr, pod_subnets, prefix_delegation);
        return Pods::default();
    }
    let has_prefixes = spec.prefix_delegation.or(false);
    let Some(vpc) = network.cidr() else {
        check.ineffective(&spec.pod_cidr, "on an existing VPC", "name its subnets for pods in `podSubnets`");
        return Pods { cidr: None, existing_subnets: spec.subnets_of_pods(check), has_prefixes };
    };
    check.ineffective(&spec.pod_subnets, "in a new VPC", "set `podCidr`");
    let cidr = cidrs::parse_sized(&spec.pod_cidr, 16..=24, check);
    if let Some((cidr, written)) = cidr.zip(spec.pod_cidr.get()) {
        verify_cidr(cidr, vpc, services, &written.span, check);
        if network.zones().len() > POD_SUBNETS.into() {
            let message = format!("`podCidr` has subnets for at most {POD_SUBNETS} zones");
            check.error(
                Code::InvalidZone,
                &written.span,
                message,
                "use fewer zones, or an existing VPC with `podSubnets`",
            );
        }
    }
    Pods { cidr, existing_subnets: Vec::new(), has_prefixes }
}

fn verify_cidr(cidr: Ipv4Net, vpc: Ipv4Net, services: Option<Ipv4Net>, at: &Span, check: &mut Check) {
    let help = "use a CIDR within 100.64.0.0/10, such as `100.64.0.0/16`";
    let services = services.map_or(USUAL_SERVICE_CIDRS.to_vec(), |named| vec![named]);
    let is_beside_vpc = PRIVATE_BLOCKS.iter().any(|block| block.contains(&cidr) && block.contains(&vpc));
    if cidrs::overlap(cidr, vpc) {
        check.error(Code::OverlappingRanges, at, format!("{cidr} overlaps the VPC's {vpc}"), help);
    } else if let Some(other) = services.iter().find(|other| cidrs::overlap(**other, cidr)) {
        check.error(
            Code::OverlappingRanges,
            at,
            format!("{cidr} overlaps {other}, which Services may use"),
            help,
        );
    } else if !SHARED_ADDRESSES.contains(&cidr) && !is_beside_vpc {
        check.error(
            Code::InvalidRange,
            at,
            format!("{cidr} cannot be a second CIDR of a VPC with {vpc}"),
            help,
        );
    }
}

/// Gives the CNI, Karpenter and each pool the settings that follow from `cluster.pods`.
pub fn configure(spec: &Spec, cluster: &mut Cluster, check: &mut Check) {
    let (network, pods) = (spec.network.or_default(), cluster.pods.clone());
    if !pods.has_subnets() && !pods.has_prefixes {
        return;
    }
    let at = network
        .pod_cidr
        .span_or(network.pod_subnets.span_or(network.prefix_delegation.span_or(&check.top)))
        .clone();
    if cluster.addon(&vpc_cni::ADDON).is_none() {
        let why = ("without the `vpc-cni` add-on, which Fargate and Auto Mode do not use", "add a pool");
        refuse!(check, network, why, pod_cidr, pod_subnets, prefix_delegation);
    }
    let mut variables = Vec::new();
    if pods.has_subnets() {
        variables.push(("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "true"));
        variables.push(("ENI_CONFIG_LABEL_DEF", "topology.kubernetes.io/zone"));
    }
    if pods.has_prefixes {
        variables.push(("ENABLE_PREFIX_DELEGATION", "true"));
    }
    for addon in &mut cluster.addons {
        if addon.is(&karpenter::ADDON) && pods.has_subnets() {
            set_default(&mut addon.values, "settings.reservedENIs", json!("1"));
        } else if addon.is(&vpc_cni::ADDON) {
            for (name, value) in &variables {
                set_default(&mut addon.values, &format!("env.{name}"), json!(value));
                if addon.values["env"][name] != *value {
                    let message =
                        format!("this sets {name}, and `addons.vpc-cni.values` gives it another value");
                    check.error(Code::ConflictingFields, &at, message, "remove it there");
                }
            }
            if pods.has_subnets() && addon.values.contains_key("eniConfig") {
                let message = "this sets `eniConfig`, and so does `addons.vpc-cni.values`";
                check.error(Code::ConflictingFields, &at, message, "remove one of them");
            }
        }
    }
    for pool in cluster.pools.iter_mut().chain(&mut cluster.karpenter_pools) {
        let name = spec.pools.items().iter().find(|(name, _)| name.value == pool.name);
        limit_pods(pool, &pods, name.map_or(&at, |(name, _)| &name.span), check);
    }
}

/// The AMIs assume single addresses on every interface, so the kubelet must be told.
fn limit_pods(pool: &mut Pool, pods: &Pods, at: &Span, check: &mut Check) {
    if let Some(old) = pool.machine_types.iter().find(|name| pods.has_prefixes && machines::is_xen(name)) {
        let message = format!("prefix delegation works only on Nitro instances, and `{old}` is not one");
        check.error(Code::ConflictingFields, at, message, "use a newer type, such as `m6i.large`");
        return;
    }
    if pool.template.is_some() {
        let message =
            "terrakeel cannot set `maxPods` in your own launch template, and the AMI's default is now wrong";
        check.warn(Code::ConflictingFields, at, message, "set it in that template's user data");
        return;
    }
    // Karpenter works out the limit of single addresses for each type itself.
    if pool.karpenter.is_some() && !pods.has_prefixes {
        return;
    }
    let written = pool.kubelet.get("maxPods").and_then(Json::as_u64);
    let (mut addressable, mut recommended) = (u32::MAX, u32::MAX);
    for name in &pool.machine_types {
        let Some(interfaces) = Interfaces::of(name) else {
            if written.is_none() {
                let message = format!("terrakeel does not know how many pods `{name}` has addresses for");
                check.error(Code::MissingField, at, message, "set `kubelet: {maxPods: NUMBER}` in this pool");
            }
            return;
        };
        addressable = addressable.min(interfaces.addressable_pods(pods.has_subnets(), pods.has_prefixes));
        recommended = recommended.min(interfaces.recommended_pods());
    }
    pool.kubelet.entry("maxPods").or_insert(addressable.min(recommended).into());
}
