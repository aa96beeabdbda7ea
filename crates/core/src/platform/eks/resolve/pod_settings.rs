//! The settings of the CNI, of Karpenter and of the kubelets that follow from where pods get their addresses.

use serde_json::{Value as Json, json};

use super::{Cluster, Pods, Pool};
use crate::addons::{karpenter, set_default, vpc_cni};
use crate::catalog::interfaces::Interfaces;
use crate::catalog::machines;
use crate::cluster::{Check, refuse};
use crate::diagnostic::{Code, Span};
use crate::spec::Spec;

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
