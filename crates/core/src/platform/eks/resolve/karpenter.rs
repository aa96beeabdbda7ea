//! Pools whose nodes Karpenter creates.

use crate::cluster::{Check, is_dns_label, refuse};
use crate::diagnostic::Code;
use crate::spec::{self, Form, Located, Settings};

/// The kubelet's fields that every release of Karpenter passes on.
const KUBELET: [&str; 12] = [
    "clusterDNS",
    "cpuCFSQuota",
    "evictionHard",
    "evictionMaxPodGracePeriod",
    "evictionSoft",
    "evictionSoftGracePeriod",
    "imageGCHighThresholdPercent",
    "imageGCLowThresholdPercent",
    "kubeReserved",
    "maxPods",
    "podsPerCore",
    "systemReserved",
];

#[derive(Debug, Clone)]
pub struct Karpenter {
    /// Whether the spec leaves the machine types to Karpenter.
    pub chooses_types: bool,
    pub node_pool: Settings,
    pub node_class: Settings,
}

pub fn of_pool(name: &Located<String>, spec: &spec::Pool, check: &mut Check) -> Option<Karpenter> {
    let settings = spec.karpenter.value()?.enabled()?;
    let help = "use lower-case letters, digits and hyphens";
    check.verify([name], is_dns_label, "`{}` cannot be a NodePool's name", help);
    refuse_group_fields(spec, check);
    let is_reserved =
        |key: &str| ["karpenter.sh/", "karpenter.k8s.aws/"].iter().any(|own| key.starts_with(own));
    for (key, _) in spec.labels.items().iter().filter(|(key, _)| is_reserved(key)) {
        check.error(Code::ReservedLabel, &key.span, "Karpenter sets such labels itself", "remove it");
    }
    if let Some(kubelet) = spec.kubelet.get() {
        for field in kubelet.settings.keys().filter(|field| !KUBELET.contains(&field.as_str())) {
            let message = format!("Karpenter does not pass on the kubelet's `{field}`");
            check.error(Code::IneffectiveField, &kubelet.span, message, "set it through `osConfig`");
        }
    }
    Some(Karpenter {
        chooses_types: !spec.machine_types.is_written(),
        node_pool: settings.node_pool.or_default(),
        node_class: settings.node_class.or_default(),
    })
}

fn refuse_group_fields(spec: &spec::Pool, check: &mut Check) {
    const HERE: &str = "on a Karpenter pool";
    let shared_role = (HERE, "use `addons.karpenter.nodePolicies`, since its nodes share one role");
    check.ineffective(&spec.size, HERE, "set `karpenter.nodePool.limits`");
    check.ineffective(&spec.target_groups, HERE, "bind them with the load balancer controller");
    refuse!(check, spec, (HERE, ""), managed, scaling_group, ssh_key, ssh_key_file);
    refuse!(check, spec, shared_role, role, instance_profile, policies, statements, permissions);
    if let Some(Located { value: Form::Long(_), span }) = spec.spot.get() {
        let message = "Karpenter decides how spot nodes are bought";
        check.error(Code::IneffectiveField, span, message, "write `spot: true`");
    }
}
