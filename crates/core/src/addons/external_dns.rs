//! external-dns, for Route 53.

use serde_json::json;

use super::{Chart, Definition, OwnField, PermissionSet, Release, infra_output};
use crate::hcl::{Object, code};
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::spec::{Permission, Reference};

pub const ADDON: Definition = Definition {
    name: "external-dns",
    package: "external-dns",
    purpose: "Writes Route 53 records for Services and Ingresses",
    chart: Some(Chart {
        repository: "https://kubernetes-sigs.github.io/external-dns",
        version: "1.21.1",
        values,
    }),
    service_account: Some("kube-system/external-dns"),
    permissions: Some(PermissionSet {
        name: Some(Permission::ExternalDns),
        grants,
        ..PermissionSet::new("external-dns", "no record is written")
    }),
    toleration_paths: &["tolerations"],
    own_field: Some(OwnField::HostedZones),
    replicas: 1,
    ..Definition::HELM
};

fn values(release: &Release) -> Object {
    let cluster = release.cluster;
    let values = Object::new()
        .set("provider", Object::new().set("name", "aws"))
        .set("env", &json!([{ "name": "AWS_DEFAULT_REGION", "value": cluster.region }]))
        .set("serviceAccount", release.service_account.clone())
        .note("external-dns changes only the records that it marked as this cluster's, and deletes none.")
        .set("txtOwnerId", &cluster.name)
        .set("policy", "upsert-only");
    if release.scope.is_empty() {
        return values;
    }
    values.set(
        "extraArgs",
        code(format!("[for id in {} : \"--zone-id-filter=${{id}}\"]", infra_output("external_dns_zone_ids"))),
    )
}

/// With no `hosted_zones`, it may change every zone.
fn grants(cluster: &Base, hosted_zones: &[Reference]) -> Vec<Grant> {
    let zones = format!("arn:{}:route53:::hostedzone/", cluster.partition());
    let actions = "ChangeResourceRecordSets ListResourceRecordSets ListTagsForResources";
    let mut records = Grant::new("Reads and writes records", "route53", actions).on([format!("{zones}*")]);
    if !hosted_zones.is_empty() {
        records.resources = hosted_zones.iter().map(|zone| zone.after(&zones)).collect();
    }
    vec![Grant::new("Finds the zone that a name belongs to", "route53", "ListHostedZones"), records]
}
