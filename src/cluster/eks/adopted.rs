//! What a cluster that `adopt` took over keeps from before.

use serde::{Deserialize, Serialize};

use super::Cluster;
use super::check::Check;
use crate::catalog::addons::{Delivery, Kind, Known};
use crate::cluster::Pins;
use crate::cluster::aws::arn;
use crate::diagnostic::Code;
use crate::spec::{self, Form, Reference, Spec};

macro_rules! refuse {
    ($check:ident, $section:ident, $why:expr, $($field:ident),+) => {
        $($check.ineffective(&$section.$field, $why.0, $why.1);)+
    };
}

/// A launch template of the user's, in place of the one that terrakeel would make.
#[derive(Debug, Clone)]
pub struct OwnTemplate {
    pub id: Reference,
    pub version: String,
    pub has_image: bool,
    /// Whether the pool names instance types, which then win over the template's.
    pub overrides_type: bool,
}

/// A setting of an adopted resource that the spec has no field for, as HCL.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kept {
    pub keep: String,
    /// What the spec gave at the time. Once it gives anything else, the spec wins. `None` adds to the spec's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instead_of: Option<String>,
}

pub(super) fn is_adopted(spec: &Spec) -> bool {
    spec.eks.value().is_some_and(|eks| eks.adopted.or(false))
}

pub(super) fn verify(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    if cluster.is_adopted && !cluster.control_plane.authentication.uses_entries() {
        let alternative = "set `eks.authentication: both`, which adds access entries to it";
        check.ineffective(&spec.access, "while an adopted cluster has only its own aws-auth", alternative);
    }
    // The CNI runs in the node's own network.
    let borrower = cluster.addons.iter().find(|addon| addon.uses_node_role && addon.kind != Kind::VpcCni);
    let shuts_pods_out = |name: &str| {
        cluster
            .all_pools()
            .any(|pool| pool.name == name && pool.template.is_none() && pool.metadata_hop_limit == 1)
    };
    for (pool, _) in spec.pools.items().iter().filter(|(name, _)| shuts_pods_out(name)) {
        let Some(addon) = borrower else { break };
        let message = format!("{} uses the nodes' role, which pods in this pool cannot reach", addon.name);
        let help = "give the add-on a role by removing its `useNodeRole`, or set `metadataHopLimit: 2` here";
        check.warn(Code::ConflictingFields, &pool.span, message, help);
    }
}

pub(super) fn uses_node_role(name: &str, known: &Known, addon: &spec::Addon, check: &mut Check) -> bool {
    if known.service_account.is_none() || known.delivery == Delivery::Helm {
        let circumstance = format!("on {name}, which is not an EKS add-on that comes with a role");
        check.ineffective(&addon.use_node_role, &circumstance, "");
        return false;
    }
    if addon.use_node_role.or(false) {
        refuse!(
            check,
            addon,
            ("beside `useNodeRole`", "remove that"),
            identity,
            role,
            policies,
            statements,
            permissions,
            service_account
        );
    }
    addon.use_node_role.or(false)
}

pub(super) fn template(pool: &spec::Pool, managed: bool, check: &mut Check) -> Option<OwnTemplate> {
    let written = pool.launch_template.get()?;
    let beside = ("beside `launchTemplate`", "set it in that template");
    refuse!(check, pool, beside, image, disk, tags, security_groups, instance_profile, ssh_key, ssh_key_file);
    refuse!(check, pool, beside, kubelet, startup, os_config, detailed_monitoring, metadata_hop_limit);
    refuse!(check, pool, beside, metadata_tokens);
    if pool.karpenter.is_written() {
        check.ineffective(&pool.launch_template, "on Karpenter's pools, whose templates it makes", "");
        return None;
    }
    if written.has_image.or(false) {
        refuse!(check, pool, ("on a template's own image", ""), os, release);
    }
    if !managed {
        refuse!(check, pool, beside, os, labels, taints);
        check.ineffective(&written.has_image, "on a self-managed pool, whose template always has one", "");
        // Its nodes run in the template's instance profile, whose role has to be let in.
        check.required(&pool.role, &written.span, "role: arn:aws:iam::123456789012:role/NAME");
        if !matches!(pool.spot.value(), None | Some(Form::Short(false))) {
            check.required(&pool.machine_types, &written.span, "machineTypes: [m6i.large]");
        }
    }
    check.required(&written.id, &written.span, "id: lt-0123456789abcdef0");
    let version = check.required(&written.version, &written.span, "version: 1")?;
    // EKS turns these into a number, which would be a difference in every plan.
    let moves = ["$Latest", "$Default"].contains(&version.as_str()) && !managed;
    if !moves && !version.parse::<u32>().is_ok_and(|number| number > 0) {
        check.invalid(
            &version.span,
            format!("`{version}` is not a launch template's version"),
            "write its number",
        );
    }
    Some(OwnTemplate {
        id: check.optional(&written.id, arn::LAUNCH_TEMPLATE)?,
        version: version.value.clone(),
        has_image: written.has_image.or(!managed),
        overrides_type: pool.machine_types.is_written(),
    })
}

impl Cluster {
    /// An adopted cluster's has rows that the spec knows nothing of.
    pub fn writes_aws_auth(&self) -> bool {
        self.control_plane.authentication.uses_config_map() && !self.is_adopted
    }
}

impl Pins {
    /// A later pool or add-on of the same name starts afresh.
    pub(super) fn forget_removed(&mut self, cluster: &Cluster) {
        self.adopted.retain(|address, _| match address.split_once('.') {
            Some(("aws_eks_node_group" | "aws_autoscaling_group", stem)) => {
                cluster.pools.iter().any(|pool| pool.stem == stem && pool.template.is_some())
            }
            Some(("aws_eks_addon", stem)) => cluster.addons.iter().any(|addon| addon.stem == stem),
            _ => cluster.is_adopted,
        });
    }

    /// A group that lagged behind when it was adopted moves on with the others.
    pub(super) fn release_adopted_versions(&mut self) {
        for kept in self.adopted.values_mut() {
            kept.retain(|path, _| !["version", "release_version"].contains(&path.as_str()));
        }
    }
}
