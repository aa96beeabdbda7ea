//! EKS add-ons that have no file here. A spec names one as EKS does, and gives its role and ports itself.

use super::Definition;

pub const ADDON: Definition = Definition { opens_usual_ports: true, ..Definition::DEFAULT };

/// Add-ons that are known to exist, so that they are not taken for misspellings, and their toleration paths
/// where those are known.
const EXISTING: [(&str, Option<&[&str]>); 13] = [
    ("adot", None),
    ("aws-efs-csi-driver", Some(&[])),
    ("aws-fsx-csi-driver", Some(&[])),
    ("aws-guardduty-agent", Some(&[])),
    ("aws-mountpoint-s3-csi-driver", None),
    ("aws-network-flow-monitoring-agent", Some(&[])),
    ("aws-privateca-connector-for-kubernetes", None),
    ("aws-secrets-store-csi-driver-provider", Some(&[])),
    ("eks-node-monitoring-agent", Some(&[])),
    ("fluent-bit", Some(&[])),
    ("kube-state-metrics", Some(&["tolerations"])),
    ("prometheus-node-exporter", Some(&[])),
    ("snapshot-controller", Some(&["tolerations"])),
];

/// Where admission webhooks and API extensions commonly listen.
pub const USUAL_PORTS: [u16; 4] = [4443, 6443, 8443, 9443];

pub fn names() -> impl Iterator<Item = &'static str> {
    EXISTING.into_iter().map(|(name, _)| name)
}

/// As `Definition::toleration_paths`. `None` if they are not known.
pub fn toleration_paths(name: &str) -> Option<&'static [&'static str]> {
    EXISTING.into_iter().find(|(existing, _)| *existing == name)?.1
}
