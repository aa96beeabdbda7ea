//! The Amazon EBS CSI driver.

use super::{Definition, PermissionSet, Tagging};
use crate::hcl::{Block, Object, code};
use crate::spec::Permission;

pub const ADDON: Definition = Definition {
    name: "ebs-csi",
    alias: Some("aws-ebs-csi-driver"),
    package: "aws-ebs-csi-driver",
    purpose: "Backs PersistentVolumes with EBS",
    service_account: Some("kube-system/ebs-csi-controller-sa"),
    permissions: Some(PermissionSet {
        name: Some(Permission::EbsCsi),
        managed_policy: Some(("service-role/AmazonEBSCSIDriverPolicy", "The driver manages volumes")),
        ..PermissionSet::new("EBS driver", "claims on EBS stay Pending")
    }),
    tagging: Some(Tagging {
        path: "controller.extraVolumeTags",
        accepts: |key, _, _| !RESERVED_TAGS.iter().any(|start| key.starts_with(start)),
    }),
    pods_per_node: 1,
    replicas: 2,
    ..Definition::DEFAULT
};

const RESERVED_TAGS: [&str; 4] =
    ["CSIVolumeName", "CSIVolumeSnapshotName", "ebs.csi.aws.com/", "kubernetes.io"];

pub(crate) const STORAGE_CLASS: &str = "kubernetes_storage_class_v1.gp3";
const NAME: &str = "terrakeel-gp3";
const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
/// Kubernetes still honors it.
const IS_DEFAULT_BETA: &str = "storageclass.beta.kubernetes.io/is-default-class";

/// The default `StorageClass`. EKS has had none since 1.30, and the one that the add-on offers is not encrypted.
pub(crate) fn storage_class() -> [Block; 3] {
    let marks = |key: &str| {
        format!("lookup(coalesce(class.metadata.annotations, {{}}), \"{key}\", \"\") == \"true\"")
    };
    let others = format!(
        "[\nfor class in data.kubernetes_resources.storage_classes.objects : class.metadata.name\n\
         if class.metadata.name != \"{NAME}\" && anytrue([\n{},\n{},\n])\n]",
        marks(IS_DEFAULT),
        marks(IS_DEFAULT_BETA),
    );
    let metadata = Block::new("metadata")
        .set("name", NAME)
        .note("The newest default class wins, so this one is the default only if no other is.")
        .set("annotations", Object::new().set(IS_DEFAULT, code("length(local.other_default_classes) == 0")));
    [
        Block::data("kubernetes_resources", "storage_classes")
            .set("api_version", "storage.k8s.io/v1")
            .set("kind", "StorageClass"),
        Block::new("locals").set("other_default_classes", code(others)),
        Block::resource("kubernetes_storage_class_v1", "gp3")
            .about("Without a default class, a claim that names none stays Pending.")
            .set("storage_provisioner", "ebs.csi.aws.com")
            .set("volume_binding_mode", "WaitForFirstConsumer")
            .set("allow_volume_expansion", true)
            .set("parameters", Object::new().set("type", "gp3").set("encrypted", "true"))
            .nest(metadata),
    ]
}
