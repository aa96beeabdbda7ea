//! metrics-server.

use super::Definition;

pub const ADDON: Definition = Definition {
    name: "metrics-server",
    package: "metrics-server",
    purpose: "Serves kubectl top and pod autoscaling",
    port: Some(10251),
    chart_uses_another_port: true,
    toleration_paths: &["tolerations"],
    kops_block: Some("metricsServer"),
    replicas: 2,
    ..Definition::DEFAULT
};
