//! The Amazon CloudWatch Observability add-on.

use super::{Definition, OwnField, PermissionSet, set_default};
use crate::catalog::versions;
use crate::hcl::{Block, call, code, list};
use crate::spec::{Permission, Settings};

pub const ADDON: Definition = Definition {
    name: "cloudwatch",
    alias: Some("amazon-cloudwatch-observability"),
    package: "amazon-cloudwatch-observability",
    purpose: "Sends container logs and metrics to CloudWatch",
    service_account: Some("amazon-cloudwatch/cloudwatch-agent"),
    permissions: Some(PermissionSet {
        name: Some(Permission::CloudWatch),
        managed_policy: Some(("CloudWatchAgentServerPolicy", "The agents write logs and metrics")),
        endpoints: Some(("logs monitoring", "The agents send logs and metrics")),
        ..PermissionSet::new("CloudWatch agent", "logs and metrics are dropped")
    }),
    port: Some(9443),
    toleration_paths: &["manager.tolerations"],
    is_daemon_set: true,
    own_field: Some(OwnField::RetentionDays),
    default_values_for_version: turn_off_auto_monitoring,
    pods_per_node: 2,
    replicas: 1,
    ..Definition::DEFAULT
};

pub(crate) const LOG_GROUPS: &str = "aws_cloudwatch_log_group.containers";
pub(crate) const LOG_TYPES: [&str; 4] = ["application", "dataplane", "host", "performance"];

/// Keeps the add-on from injecting its tracing agents into every workload that has a Service. The setting
/// came with 4.0, and EKS refuses a setting that the pinned version does not know.
fn turn_off_auto_monitoring(values: &mut Settings, version: Option<&str>) {
    if version.and_then(versions::parse_semver).is_none_or(|version| version.major >= 4) {
        set_default(values, "manager.applicationSignals.autoMonitor.monitorAllServices", false.into());
    }
}

pub(crate) fn log_group_name(cluster: &str, log_type: &str) -> String {
    format!("/aws/containerinsights/{cluster}/{log_type}")
}

pub(crate) fn log_groups(cluster: &str, retention_days: u32) -> Block {
    Block::resource("aws_cloudwatch_log_group", "containers")
        .about("Created first, because the log groups that the agents create never expire, and outlive the cluster.")
        .set("for_each", call("toset", list(LOG_TYPES)))
        .set("name", code(format!("\"{}\"", log_group_name(cluster, "${each.key}"))))
        .set("retention_in_days", retention_days)
}
