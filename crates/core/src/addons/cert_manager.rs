//! cert-manager, as the community add-on of EKS.

use super::{Definition, OwnField, PermissionSet};
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::spec::Reference;

pub const ADDON: Definition = Definition {
    name: "cert-manager",
    package: "cert-manager",
    purpose: "Issues and renews TLS certificates",
    service_account: Some("cert-manager/cert-manager"),
    // `permissions: [cert-manager]` is another set, for every zone.
    permissions: Some(PermissionSet { grants: in_listed_zones, ..PURPOSE }),
    role_is_optional: true,
    // EKS moves the webhook off the chart's 10250, which is the kubelet's port on Fargate.
    port: Some(10260),
    // Clusters have had these open for it, and other webhooks may have come to rely on them.
    opens_usual_ports: true,
    chart_uses_another_port: true,
    toleration_paths: &["tolerations", "cainjector.tolerations", "webhook.tolerations"],
    own_field: Some(OwnField::HostedZones),
    replicas: 3,
    ..Definition::DEFAULT
};

pub(crate) const PURPOSE: PermissionSet =
    PermissionSet::new("cert-manager", "certificates that need a DNS challenge are never issued");

fn in_listed_zones(cluster: &Base, hosted_zones: &[Reference]) -> Vec<Grant> {
    if hosted_zones.is_empty() { Vec::new() } else { grants(cluster, hosted_zones) }
}

/// With no `hosted_zones`, it may change every zone.
pub(crate) fn grants(cluster: &Base, hosted_zones: &[Reference]) -> Vec<Grant> {
    let start = |kind: &str| format!("arn:{}:route53:::{kind}/", cluster.partition());
    let actions = "ChangeResourceRecordSets ListResourceRecordSets";
    let mut records =
        Grant::new("Answers DNS challenges", "route53", actions).on([start("hostedzone") + "*"]);
    if !hosted_zones.is_empty() {
        records.resources = hosted_zones.iter().map(|zone| zone.after(&start("hostedzone"))).collect();
    }
    vec![
        Grant::new("Finds the zone of a certificate's name", "route53", "ListHostedZonesByName"),
        records,
        Grant::new("Waits until a record has propagated", "route53", "GetChange").on([start("change") + "*"]),
    ]
}
