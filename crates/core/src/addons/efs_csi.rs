//! The Amazon EFS CSI driver. It tolerates `CriticalAddonsOnly` by default, and has no webhook.
//!
//! It gets no tags: the add-on has no setting for them, and its managed policy refuses an access point with any.
//!
//! It has no alias: specs that name `aws-efs-csi-driver` give its role themselves, and have resources of that name.

use super::{Definition, PermissionSet};
use crate::spec::Permission;

pub const ADDON: Definition = Definition {
    name: "efs-csi",
    package: "aws-efs-csi-driver",
    purpose: "Backs PersistentVolumes with EFS",
    service_account: Some("kube-system/efs-csi-controller-sa"),
    permissions: Some(PermissionSet {
        name: Some(Permission::EfsCsi),
        managed_policy: Some(("service-role/AmazonEFSCSIDriverPolicy", "The driver creates access points")),
        endpoints: Some(("elasticfilesystem", "The EFS driver creates access points")),
        ..PermissionSet::new("EFS driver", "claims on EFS stay Pending")
    }),
    pods_per_node: 1,
    replicas: 2,
    ..Definition::DEFAULT
};
