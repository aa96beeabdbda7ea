//! A pool that uses an existing launch template.

use crate::cluster::{Check, refuse};
use crate::platform::aws::arn;
use crate::spec::{self, Form, Reference};

/// An existing launch template, used instead of one that terrakeel creates.
#[derive(Debug, Clone)]
pub struct ExistingTemplate {
    pub id: Reference,
    pub version: String,
    pub has_image: bool,
    /// Whether the pool names instance types, which then win over the template's.
    pub overrides_type: bool,
}

pub(super) fn resolve(pool: &spec::Pool, managed: bool, check: &mut Check) -> Option<ExistingTemplate> {
    let written = pool.launch_template.get()?;
    let beside = ("beside `launchTemplate`", "set it in that template");
    refuse!(check, pool, beside, image, disk, tags, security_groups, instance_profile, ssh_key, ssh_key_file);
    refuse!(check, pool, beside, kubelet, startup, os_config, detailed_monitoring, metadata_hop_limit);
    refuse!(check, pool, beside, metadata_tokens, volumes, efa, placement_group, capacity_reservation);
    refuse!(check, pool, beside, capacity_block);
    if !matches!(pool.karpenter.value(), None | Some(Form::Short(false))) {
        check.ineffective(&pool.launch_template, "on a Karpenter pool", "");
        return None;
    }
    if written.has_image.or(false) {
        refuse!(check, pool, ("with a launch template that has its own AMI", ""), os, release);
    }
    if !managed {
        refuse!(check, pool, beside, os, labels, taints);
        check.ineffective(&written.has_image, "on a self-managed pool, whose template always has one", "");
        // Its nodes use the template's instance profile, whose role needs access to the cluster.
        check.required(&pool.role, &written.span, "role: arn:aws:iam::123456789012:role/NAME");
        if !matches!(pool.spot.value(), None | Some(Form::Short(false))) {
            check.required(&pool.machine_types, &written.span, "machineTypes: [m6i.large]");
        }
    }
    check.required(&written.id, &written.span, "id: lt-0123456789abcdef0");
    let version = check.required(&written.version, &written.span, "version: 1")?;
    // EKS resolves these to a number, which would show as drift in every plan.
    let is_alias = |text: &str| ["$Latest", "$Default"].contains(&text) && !managed;
    let is_version = |text: &str| is_alias(text) || text.parse::<u32>().is_ok_and(|number| number > 0);
    check.verify([version], is_version, "`{}` is not a launch template's version", "write its number");
    Some(ExistingTemplate {
        id: check.optional(&written.id, arn::LAUNCH_TEMPLATE)?,
        version: version.value.clone(),
        has_image: written.has_image.or(!managed),
        overrides_type: pool.machine_types.is_written(),
    })
}
