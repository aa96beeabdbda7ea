//! Velero, with backups in S3 and snapshots of EBS volumes.

use serde_json::json;

use super::{Chart, Definition, OwnField, PermissionSet, Release};
use crate::hcl::{Object, list};
use crate::platform::aws::Base;
use crate::render::helm;
use crate::requirements::Grant;
use crate::spec::Reference;

pub const ADDON: Definition = Definition {
    name: "velero",
    package: "velero",
    purpose: "Backs up and restores objects and EBS volumes",
    chart: Some(Chart {
        repository: "https://vmware-tanzu.github.io/helm-charts",
        version: "12.1.0",
        values,
    }),
    service_account: Some("velero/velero"),
    permissions: Some(PermissionSet { grants, ..PermissionSet::new("Velero", "backups fail") }),
    toleration_paths: &["tolerations"],
    own_field: Some(OwnField::Bucket),
    replicas: 1,
    ..Definition::HELM
};

/// 1.14 goes with the chart's Velero 1.18.
const PLUGIN: &str = "velero/velero-plugin-for-aws:v1.14.0";

fn values(release: &Release) -> Object {
    let location = || {
        let config = Object::new().set("region", &release.cluster.region);
        Object::new().set("name", "default").set("provider", "aws").set("config", config)
    };
    let storage = location()
        .set("default", true)
        .set_some("bucket", release.scope.first().map(helm::reference))
        .set("prefix", &release.cluster.name);
    let configuration = Object::new()
        .set("backupStorageLocation", list([storage]))
        .set("volumeSnapshotLocation", list([location()]));
    let mounts = json!([{ "name": "plugins", "mountPath": "/target" }]);
    Object::new()
        .set("serviceAccount", Object::new().set("server", release.service_account.clone()))
        .set("credentials", Object::new().set("useSecret", false))
        .set(
            "initContainers",
            &json!([{ "name": "velero-plugin-for-aws", "image": PLUGIN, "volumeMounts": mounts }]),
        )
        .set("configuration", configuration)
}

/// Clusters can share a bucket, since each may write only under its own name.
fn grants(cluster: &Base, bucket: &[Reference]) -> Vec<Grant> {
    let in_bucket = |path: &str| {
        let start = format!("arn:{}:s3:::", cluster.partition());
        let arn = |bucket: &Reference| match bucket.literal() {
            Some(name) => Reference::Literal(format!("{start}{name}{path}")),
            None => Reference::Terraform(format!("\"{start}${{{bucket}}}{path}\"")),
        };
        bucket.iter().map(arn).collect()
    };
    let objects =
        "AbortMultipartUpload DeleteObject GetObject ListMultipartUploadParts PutObject PutObjectTagging";
    let volumes = "CreateSnapshot CreateVolume DescribeSnapshots DescribeVolumes";
    vec![
        Grant { resources: in_bucket(""), ..Grant::new("Lists the backups", "s3", "ListBucket") },
        Grant {
            resources: in_bucket(&format!("/{}/*", cluster.name)),
            ..Grant::new("Writes, reads and expires this cluster's backups", "s3", objects)
        },
        Grant::new("Takes snapshots of volumes, and restores them", "ec2", volumes),
        Grant::new("Tags a snapshot or a volume on creation", "ec2", "CreateTags")
            .when_any("ec2:CreateAction", &["CreateSnapshot", "CreateVolume"]),
        Grant::new("Deletes the snapshots of expired backups", "ec2", "DeleteSnapshot").when_matches(
            "StringLike",
            "aws:ResourceTag/velero.io/backup",
            &["*"],
        ),
    ]
}
