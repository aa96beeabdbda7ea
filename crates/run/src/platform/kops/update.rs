//! What kops has to do to bring a cluster to one set of manifests.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use terrakeel_clients::kops::{Change, Manifests};
use terrakeel_core::catalog::kubeadm::Release;

#[derive(Default)]
pub struct Update {
    pub text: String,
    pub wanted: Manifests,
    /// The version that an upgrade brings the cluster to with it.
    pub version: Option<Release>,
    /// Whether there are machines already.
    pub is_running: bool,
    /// Those of kops's own preview.
    pub changes: Vec<Change>,
    /// The groups as kops would store them.
    pub previewed: Vec<Json>,
    /// The names of the groups whose manifests differ from the stored ones.
    pub edited: Vec<String>,
    /// The groups whose machines have to be replaced.
    pub outdated: Vec<Json>,
    /// Why all groups are outdated, if kops's preview does not show it.
    pub causes: Vec<String>,
    /// The stored groups that the spec no longer has.
    pub removed: Vec<Json>,
    /// How many machines each group has now.
    pub sizes: BTreeMap<String, u32>,
    /// How many of them are above the group's new maximum.
    pub surplus: BTreeMap<String, u32>,
    /// How many Auto Scaling replaces by itself, because the group gains or leaves a zone.
    pub rebalanced: BTreeMap<String, u32>,
    /// The groups that leave a load balancer.
    pub detached: Vec<String>,
    /// The groups whose machines move to another security group.
    pub regrouped: Vec<String>,
    /// Whether the API's load balancer does.
    pub regroups_api: bool,
    /// The ARNs of the identity mappings in the cluster that the spec no longer has.
    pub revoked: Vec<String>,
    pub controller: ControllerRestart,
}

/// Why kops-controller, which reads the nodes' roles only when it starts, has to be restarted.
#[derive(Default)]
pub struct ControllerRestart {
    pub is_stale: bool,
    pub for_new_roles: bool,
    pub for_removed_roles: bool,
}
