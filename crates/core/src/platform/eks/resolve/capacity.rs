//! Whether the nodes have room for the add-ons' pods, and the subnets for the nodes.

use serde_json::Value as Json;

use super::{Addon, Cluster, Pool};
use crate::addons::vpc_cni;
use crate::catalog::interfaces::Interfaces;
use crate::cluster::Check;
use crate::diagnostic::{Code, Span};
use crate::platform::aws::addresses;
use crate::spec::{self, Spec};

const HELP: &str = "use a larger type, or set `network.prefixDelegation: true`";

pub fn verify(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let pools: Vec<_> =
        cluster.pools.iter().map(|pool| (&pool.instances, addresses_taken(cluster, pool))).collect();
    addresses::verify(spec, &cluster.network, &pools, check);
    for pool in cluster.all_pools() {
        verify_max_pods(spec, cluster, pool, check);
    }
    // An adopted cluster may have nodes and DaemonSets that the spec does not know.
    if !cluster.is_adopted {
        verify_pod_slots(spec, cluster, check);
    }
}

fn cni_variable<'a>(cluster: &'a Cluster, name: &str) -> Option<&'a Json> {
    cluster.addon(&vpc_cni::ADDON)?.values.get("env")?.get(name)
}

fn is_on(cluster: &Cluster, variable: &str) -> bool {
    cni_variable(cluster, variable).is_some_and(|value| value == "true")
}

fn has_prefixes(cluster: &Cluster) -> bool {
    is_on(cluster, "ENABLE_PREFIX_DELEGATION")
}

fn has_pod_subnets(cluster: &Cluster) -> bool {
    is_on(cluster, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG")
}

fn addresses_taken(cluster: &Cluster, pool: &Pool) -> u32 {
    let is_tuned =
        ["WARM_IP_TARGET", "WARM_ENI_TARGET"].iter().any(|name| cni_variable(cluster, name).is_some());
    if is_tuned || has_pod_subnets(cluster) || cluster.network.has_ipv6_pods() {
        return 1;
    }
    let known = pool.machine_types.iter().filter_map(|name| Interfaces::of(name));
    known.map(|it| it.addresses_taken(has_prefixes(cluster))).min().unwrap_or(1)
}

/// The pods for which the pool's smallest type has addresses. `None` if that is not known, or is no limit.
fn addressable_pods(cluster: &Cluster, pool: &Pool) -> Option<u32> {
    let chooses_types = pool.karpenter.as_ref().is_some_and(|karpenter| karpenter.chooses_types);
    if cluster.network.has_ipv6_pods() || pool.template.is_some() || chooses_types {
        return None;
    }
    cluster.addon(&vpc_cni::ADDON)?;
    let of_type = |name: &String| {
        Interfaces::of(name).map(|it| it.addressable_pods(has_pod_subnets(cluster), has_prefixes(cluster)))
    };
    pool.machine_types.iter().filter_map(of_type).min()
}

fn max_pods(pool: &Pool) -> Option<u32> {
    pool.kubelet.get("maxPods")?.as_u64()?.try_into().ok().filter(|number| *number > 0)
}

fn written<'a>(spec: &'a Spec, pool: &Pool) -> Option<&'a spec::Pool> {
    spec.pools.items().iter().find(|(name, _)| name.value == pool.name).map(|(_, written)| &written.value)
}

fn max_pods_span<'a>(spec: &'a Spec, pool: &Pool) -> Option<&'a Span> {
    written(spec, pool)?.kubelet.value()?.span_of(&["maxPods"])
}

fn verify_max_pods(spec: &Spec, cluster: &Cluster, pool: &Pool, check: &mut Check) {
    if let (Some(number), Some(addressable)) = (max_pods(pool), addressable_pods(cluster, pool))
        && let Some(at) = max_pods_span(spec, pool).filter(|_| number > addressable)
    {
        let message =
            format!("`maxPods` is {number}, and a node of this pool has addresses for {addressable} pods");
        let help = "the others would never start: remove it, or use a larger type or prefix delegation";
        check.warn(Code::ConflictingFields, at, message, help);
    }
}

/// An add-on whose pods cannot all run stays degraded, and `up` fails once it has waited for that.
fn verify_pod_slots(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let per_node: u32 = cluster.addons.iter().map(|addon| addon.definition.pods_per_node).sum();
    let on_nodes = cluster.addons.iter().filter(|addon| !cluster.runs_on_fargate(addon));
    let needed: u64 = on_nodes.map(replicas).sum();
    let grows = !cluster.karpenter_pools.is_empty() || cluster.auto_mode.is_some();
    // The add-ons' values may tolerate a pool's taints, or keep their DaemonSets off it.
    let has_tolerations = cluster.addons.iter().any(|addon| mentions(addon, "tolerat"));
    let (mut free, mut first) = ((!grows).then_some(0), None);
    for pool in &cluster.pools {
        let is_reserved = !pool.tolerates_addons();
        let slots = max_pods(pool).or_else(|| addressable_pods(cluster, pool));
        let Some(slots) = slots.filter(|_| !(is_reserved && has_tolerations)) else {
            free = None;
            continue;
        };
        let types = written(spec, pool).and_then(|it| it.machine_types.key()).map(|key| &key.span);
        let at = max_pods_span(spec, pool).or(types).unwrap_or(spec.pools.span_or(&check.top)).clone();
        let message =
            format!("a node of this pool holds {slots} pods, and the add-ons run {per_node} on each");
        if slots < per_node && !is_reserved {
            check.error(Code::InvalidSize, &at, message, HELP);
            free = None;
        } else if slots <= per_node {
            check.warn(Code::InvalidSize, &at, message, HELP);
        }
        if !is_reserved {
            let nodes = if pool.size.is_scaled_externally { pool.size.max } else { pool.size.desired };
            let room = u64::from(nodes) * u64::from(slots.saturating_sub(per_node));
            free = free.map(|free: u64| free.saturating_add(room));
            first = first.or((nodes > 0).then_some(at));
        }
    }
    if let (Some(free), Some(at)) = (free.filter(|free| *free < needed), first) {
        let message = format!(
            "the add-ons have {needed} pods beside their DaemonSets, and the nodes hold {free} of them"
        );
        check.error(Code::InvalidSize, &at, message, HELP);
    }
}

/// Whether a key of its values starts so. Each chart has its own path for such a setting.
fn mentions(addon: &Addon, start: &str) -> bool {
    Json::from(addon.values.clone()).to_string().contains(&format!("\"{start}"))
}

/// A number of replicas that the values set counts as one.
fn replicas(addon: &Addon) -> u64 {
    addon.definition.replicas.min(if mentions(addon, "replica") { 1 } else { u32::MAX }).into()
}
