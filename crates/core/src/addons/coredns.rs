//! CoreDNS.

use super::{Compute, Definition, Install, set_default};
use crate::spec::Settings;

pub const ADDON: Definition = Definition {
    name: "coredns",
    package: "coredns",
    purpose: "Resolves names inside the cluster",
    install: Install::When(is_needed),
    pod_labels: &[("k8s-app", "kube-dns")],
    default_values,
    replicas: 2,
    ..Definition::DEFAULT
};

/// Auto Mode resolves names itself, but only for its own nodes.
fn is_needed(compute: &Compute) -> bool {
    !compute.has_auto_mode || !compute.has_only_fargate_or_auto_mode || compute.runs_dns_on_fargate
}

fn default_values(values: &mut Settings, compute: &Compute) {
    if compute.runs_dns_on_fargate {
        set_default(values, "computeType", "Fargate".into());
    }
}
