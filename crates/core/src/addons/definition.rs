//! What an add-on's file declares, and what it is told about the cluster.

use serde_json::{Value as Json, json};

use crate::catalog::machines::Accelerator;
use crate::cluster::POOL_LABEL;
use crate::hcl::{Expr, Object, code};
use crate::platform::aws::Base;
use crate::requirements::{Grant, Purpose};
use crate::spec::{Os, Permission, Reference, Settings};

/// The taint that reserves a pool for add-ons.
pub const CRITICAL_TAINT: &str = "CriticalAddonsOnly";

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the facts are independent")]
pub struct Definition {
    /// The name in specs.
    pub name: &'static str,
    /// Another name that specs may use.
    pub alias: Option<&'static str>,
    /// The name of the EKS add-on or of the Helm chart.
    pub package: &'static str,
    /// It becomes the comment above the add-on's resource.
    pub purpose: &'static str,
    pub delivery: Delivery,
    pub chart: Option<Chart>,
    pub(crate) install: Install,
    /// Why a spec may not turn the add-on off, if it may not.
    pub(crate) required_because: fn(&Compute) -> Option<&'static str>,
    /// The service account that needs an IAM role, as `NAMESPACE/NAME`.
    pub service_account: Option<&'static str>,
    pub(crate) permissions: Option<PermissionSet>,
    /// Whether it works without AWS. It then gets a role only if the spec asks for permissions, and EKS, which knows
    /// of none that it needs, cannot attach that role.
    pub role_is_optional: bool,
    /// The port on which the API server calls the add-on's pods.
    pub(crate) port: Option<u16>,
    /// Whether `generic::USUAL_PORTS` are opened too, unless the spec gives `ports`.
    pub(crate) opens_usual_ports: bool,
    /// Whether the upstream chart of an EKS add-on listens on another port.
    pub(crate) chart_uses_another_port: bool,
    /// The values that must get a toleration of `CRITICAL_TAINT`. Empty if all pods tolerate it already or
    /// belong to a DaemonSet.
    pub(crate) toleration_paths: &'static [&'static str],
    /// Whether the pods that call AWS belong to a DaemonSet, which Fargate does not run.
    pub(crate) is_daemon_set: bool,
    /// How many pods it runs on every node. An add-on that only some pools get is not counted.
    pub(crate) pods_per_node: u32,
    /// How many other pods it runs by default.
    pub(crate) replicas: u32,
    /// Labels by which a Fargate profile can select its pods.
    pub(crate) pod_labels: &'static [(&'static str, &'static str)],
    pub(crate) own_field: Option<OwnField>,
    pub(crate) tagging: Option<Tagging>,
    /// Adds defaults to the `values` of the spec.
    pub(crate) default_values: fn(&mut Settings, &Compute),
    /// Adds the defaults that depend on the pinned version, which is `None` until `up` has chosen it.
    pub(crate) default_values_for_version: fn(&mut Settings, Option<&str>),
    /// Its block in the Cluster manifest, if kops can install it.
    pub(crate) kops_block: Option<&'static str>,
}

impl Definition {
    /// An EKS add-on that is installed on request, after the nodes, and needs nothing else.
    pub(crate) const DEFAULT: Self = Self {
        name: "",
        alias: None,
        package: "",
        purpose: "Named in the spec",
        delivery: Delivery::AfterNodes,
        chart: None,
        install: Install::OnRequest,
        required_because: |_| None,
        service_account: None,
        permissions: None,
        role_is_optional: false,
        port: None,
        opens_usual_ports: false,
        chart_uses_another_port: false,
        toleration_paths: &[],
        is_daemon_set: false,
        pods_per_node: 0,
        replicas: 0,
        pod_labels: &[],
        own_field: None,
        tagging: None,
        default_values: |_, _| {},
        default_values_for_version: |_, _| {},
        kops_block: None,
    };

    /// The same, for an add-on that Helm installs.
    pub(crate) const HELM: Self = Self { delivery: Delivery::Helm, ..Self::DEFAULT };

    /// Whether this is `generic::ADDON`, which takes its name from the spec.
    pub(crate) fn is_generic(&self) -> bool {
        self.name.is_empty()
    }

    /// The namespace of its pods.
    pub fn namespace(&self) -> &'static str {
        self.service_account
            .and_then(|account| account.split_once('/'))
            .map_or("kube-system", |(name, _)| name)
    }

    /// The name, without its path, of the AWS managed policy that the add-on's role gets.
    pub(crate) fn managed_policy_name(&self) -> Option<&'static str> {
        let (path, _) = self.permissions.as_ref()?.managed_policy?;
        path.rsplit('/').next()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// An EKS add-on without which no node becomes Ready.
    BeforeNodes,
    /// An EKS add-on that is not healthy until there are nodes.
    AfterNodes,
    Helm,
}

#[derive(Debug)]
pub struct Chart {
    pub repository: &'static str,
    pub version: &'static str,
    /// Pods cannot reach instance metadata, so these must tell a controller its region and VPC.
    pub(crate) values: fn(&Release) -> Object,
}

/// When an add-on is installed although the spec does not name it.
#[derive(Debug, Clone, Copy)]
pub enum Install {
    OnRequest,
    When(fn(&Compute) -> bool),
    /// When a pool matches. The add-on then runs only on such pools.
    OnPools(fn(PoolTraits) -> bool),
}

/// A field of `addons.NAME` that only some add-ons accept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnField {
    Bucket,
    HostedZones,
    NodePolicies,
    RetentionDays,
    Secrets,
}

/// How a controller is given the cluster's `tags`, for what it creates in AWS.
#[derive(Debug)]
pub struct Tagging {
    /// The dotted path of a map in its values.
    pub path: &'static str,
    /// Whether it still starts with this key and value, given the user's values.
    pub accepts: fn(&str, &str, &Settings) -> bool,
}

/// What a program needs in order to call AWS.
#[derive(Debug)]
pub struct PermissionSet {
    /// Its name under `permissions`, if a spec can grant it to other roles.
    pub name: Option<Permission>,
    pub purpose: Purpose,
    /// The path of an AWS managed policy, and why it is needed.
    pub managed_policy: Option<(&'static str, &'static str)>,
    /// The inline policy. The second argument is the add-on's scope: its `hostedZones`, `secrets` or `bucket`.
    pub grants: fn(&Base, &[Reference]) -> Vec<Grant>,
    /// The services that need a VPC endpoint in an isolated network, separated by spaces, and why.
    pub endpoints: Option<(&'static str, &'static str)>,
    /// Replaces this set if pods have IPv6 addresses.
    pub on_ipv6: Option<&'static Self>,
}

impl PermissionSet {
    pub const fn new(component: &'static str, without: &'static str) -> Self {
        let purpose = Purpose::new(component, without);
        Self {
            name: None,
            purpose,
            managed_policy: None,
            grants: |_, _| Vec::new(),
            endpoints: None,
            on_ipv6: None,
        }
    }
}

/// Where the cluster's pods can run.
#[expect(clippy::struct_excessive_bools, reason = "the facts are independent")]
pub struct Compute {
    /// Whether there is a pool, or Karpenter can create nodes.
    pub has_pools: bool,
    pub has_karpenter_pools: bool,
    /// Neither Fargate nor Auto Mode needs the node agents that pools do.
    pub has_only_fargate_or_auto_mode: bool,
    pub has_auto_mode: bool,
    pub runs_dns_on_fargate: bool,
    pub is_adopted: bool,
}

#[derive(Clone, Copy)]
pub struct PoolTraits {
    pub is_self_managed: bool,
    pub is_spot: bool,
    pub os: Os,
    pub accelerator: Option<Accelerator>,
    pub has_efa: bool,
}

/// What a chart's values can refer to.
pub struct Release<'a> {
    pub cluster: &'a Base,
    /// The name and the annotations of the service account, in the form that most charts take.
    pub service_account: Expr,
    /// The names of the pools that `Install::OnPools` matches.
    pub pools: Vec<&'a str>,
    pub autoscaler_image_tag: Option<Expr>,
    /// Its `hostedZones`, `secrets` or `bucket`.
    pub scope: &'a [Reference],
    pub is_on_fargate: bool,
    /// How many nodes can run its pods when the cluster is created. Fargate counts as any number.
    pub initial_nodes: u32,
}

impl Release<'_> {
    /// A node affinity for its `pools`.
    pub fn pool_affinity(&self) -> Expr {
        let terms =
            json!([{ "matchExpressions": [{ "key": POOL_LABEL, "operator": "In", "values": self.pools }] }]);
        let required =
            json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": terms } });
        (&json!({ "nodeAffinity": required })).into()
    }
}

/// An output of `infra/`, as `kubernetes/` refers to it.
pub fn infra_output(name: &str) -> Expr {
    code(format!("local.infra.{name}"))
}

/// Sets the value at a dotted `path`, unless the user has set it or has replaced a map above it.
pub fn set_default(values: &mut Settings, path: &str, default: Json) {
    let (parents, key) = path.rsplit_once('.').unwrap_or(("", path));
    if let Some(parent) = map_at(values, parents) {
        parent.entry(key).or_insert(default);
    }
}

/// The map at a dotted `path`, which is added if it is missing. `None` if the user has put something else there.
pub fn map_at<'a>(values: &'a mut Settings, path: &str) -> Option<&'a mut Settings> {
    let mut keys = path.split('.').filter(|key| !key.is_empty());
    keys.try_fold(values, |map, key| map.entry(key).or_insert_with(|| json!({})).as_object_mut())
}
