//! The nodes whose kubelet gets the settings.

use crate::spec::Settings;

/// What writes the kubelet's other settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Installer {
    Kubeadm,
    Nodeadm,
    Bottlerocket,
}

#[derive(Debug, Clone, Copy)]
pub struct Nodes<'a> {
    pub installer: Installer,
    /// The settings that these are merged over.
    pub inherited: &'a Settings,
    pub machine_types: &'a [String],
}
