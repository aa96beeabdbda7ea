//! The version and the settings of the EKS control plane.

use std::collections::BTreeSet;

use super::network::{is_in_one_zone, refuse_local_zones};
use super::pod_role;
use crate::catalog::versions::{
    Minor, NEWEST, OLDEST_EXTENDED, OLDEST_RENDERED, OLDEST_STANDARD, RECOMMENDED,
};
use crate::cluster::Check;
use crate::diagnostic::{Code, Span};
use crate::platform::aws::{Member, Network, ON_OWN_ROLE, Subnet, access, arn, placement};
use crate::spec::{
    Authentication, Capacity, Eks, Field, Identity, List, Located, LogType, Reference, Spec, Support,
};

#[derive(Debug, Clone)]
pub struct ControlPlane {
    pub authentication: Authentication,
    pub creator_admin: bool,
    pub logs: BTreeSet<LogType>,
    pub retention_days: u32,
    pub secrets_key: Option<SecretsKey>,
    pub deletion_protection: bool,
    pub support: Support,
    pub role: Option<Reference>,
    pub policies: Vec<Reference>,
    pub security_group: Option<Reference>,
    pub node_security_group: Option<Reference>,
    /// `None` if the spec leaves the choice to terrakeel.
    pub subnets: Option<Vec<Subnet>>,
    /// How pods get their roles unless they say otherwise.
    pub identity: Identity,
    pub zonal_shift: bool,
    pub capacity: Capacity,
}

#[derive(Debug, Clone)]
pub enum SecretsKey {
    New,
    Existing(Reference),
}

impl Authentication {
    pub fn uses_entries(self) -> bool {
        self != Self::ConfigMap
    }

    pub fn uses_config_map(self) -> bool {
        self != Self::AccessEntries
    }
}

pub fn authentication(eks: &Eks) -> Authentication {
    eks.authentication.or(Authentication::AccessEntries)
}

pub fn resolve(spec: &Spec, members: &[Member], network: &Network, check: &mut Check) -> ControlPlane {
    let eks = spec.eks.or_default();
    let logs = eks.logs.or_default();
    let mut types = BTreeSet::from_iter(check.distinct(&logs.types));
    if logs.types.get().is_none() {
        types = [LogType::Api, LogType::Audit, LogType::Authenticator].into();
    }
    if types.is_empty() {
        check.ineffective(&logs.retention_days, "with no logs", "list some `types`");
    }
    for group in [&eks.security_group, &eks.node_security_group].into_iter().filter_map(Field::get) {
        network.require_existing(group, check);
    }
    if eks.role.is_written() {
        check.ineffective(&eks.policies, ON_OWN_ROLE, "remove `role`");
    }
    ControlPlane {
        policies: check.references(&eks.policies, arn::POLICY),
        authentication: authentication(&eks),
        creator_admin: creator_admin(spec, &eks, members, check),
        logs: types,
        retention_days: retention_days(&logs.retention_days, check),
        secrets_key: secrets_key(&eks, check),
        deletion_protection: eks.deletion_protection.or(false),
        subnets: eks.subnets.get().map(|listed| subnets(listed, network, check)),
        identity: pod_role::default_identity(spec),
        zonal_shift: eks.zonal_shift.or(false),
        capacity: eks.tier.or(Capacity::Standard),
        support: eks.support.or(Support::Extended),
        role: check.optional(&eks.role, arn::ROLE),
        security_group: check.optional(&eks.security_group, arn::SECURITY_GROUP),
        node_security_group: check.optional(&eks.node_security_group, arn::SECURITY_GROUP),
    }
}

/// `what` starts the sentence "... needs access entries".
pub fn require_entries(eks: &Eks, at: &Span, what: &str, check: &mut Check) {
    if !authentication(eks).uses_entries() {
        let message = format!("{what} needs access entries");
        check.error(Code::ConflictingFields, at, message, "set `eks.authentication: both`");
    }
}

fn subnets(listed: &Located<List<Reference>>, network: &Network, check: &mut Check) -> Vec<Subnet> {
    let subnets = placement::named(listed, network, check);
    refuse_local_zones(&subnets, &listed.span, "the control plane", check);
    if subnets.len() == listed.len() && is_in_one_zone(&subnets) {
        check.error(Code::InvalidZone, &listed.span, "EKS needs subnets in at least two zones", "add one");
    }
    subnets
}

fn creator_admin(spec: &Spec, eks: &Eks, members: &[Member], check: &mut Check) -> bool {
    let has_admin = members.iter().any(Member::is_cluster_admin);
    let only_config_map = !authentication(eks).uses_entries();
    let is_access_complete = access::is_complete(&spec.access, members);
    let add_admin = "add `access: [{principal: ARN, role: admin}]`";
    match eks.creator_admin.get() {
        Some(written) if !written.value && only_config_map => {
            let message = "with `authentication: configMap`, EKS always makes the creator an admin";
            let help = "remove this, or use `authentication: both`";
            check.error(Code::ConflictingFields, &written.span, message, help);
        }
        Some(written) if !written.value && !has_admin && is_access_complete => {
            check.error(Code::NoAdmin, &written.span, "nobody could administer this cluster", add_admin);
        }
        None if !has_admin && is_access_complete => {
            let at = spec.access.span_or(&check.top).clone();
            let message = "no admin is named, so whoever first creates the cluster is its only admin";
            let help = format!("{add_admin}, or accept it with `eks.creatorAdmin: true`");
            check.warn(Code::CreatorIsAdmin, &at, message, help);
        }
        _ => {}
    }
    eks.creator_admin.or(!has_admin || only_config_map)
}

fn secrets_key(eks: &Eks, check: &mut Check) -> Option<SecretsKey> {
    let encryption = eks.secrets_encryption.value()?.enabled()?;
    Some(check.optional(&encryption.key, arn::KEY).map_or(SecretsKey::New, SecretsKey::Existing))
}

pub fn retention_days(field: &Field<u32>, check: &mut Check) -> u32 {
    const OFFERED: [u32; 22] = [
        1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288,
        3653,
    ];
    if let Some(days) = field.get().filter(|days| !OFFERED.contains(days)) {
        let help = format!("write one of: {}", OFFERED.map(|days| days.to_string()).join(", "));
        check.invalid(&days.span, format!("CloudWatch cannot keep logs for {days} days"), help);
    }
    field.or(90)
}

pub fn is_adopted(spec: &Spec) -> bool {
    spec.eks.value().is_some_and(|eks| eks.adopted.or(false))
}

pub fn version(spec: &Located<Spec>, check: &mut Check) -> Minor {
    let example = format!("kubernetes: \"{RECOMMENDED}\"");
    let Some(text) = check.required(&spec.kubernetes, &spec.span, &example) else { return RECOMMENDED };
    let Ok(version) = text.parse::<Minor>() else {
        let minor = text.trim_start_matches('v').split('.').take(2).collect::<Vec<_>>().join(".");
        let help = format!("write `{}`; EKS chooses the patch itself", minor.parse().unwrap_or(RECOMMENDED));
        check.invalid(&text.span, format!("`{text}` is not a minor version of Kubernetes"), help);
        return RECOMMENDED;
    };
    let newer = format!(
        "use {OLDEST_STANDARD} to {NEWEST}; `up` upgrades a running cluster through each version between"
    );
    if version < OLDEST_RENDERED {
        let message = format!("EKS no longer runs Kubernetes {version}");
        check.error(Code::VersionUnsupported, &text.span, message, newer);
    } else if version < OLDEST_EXTENDED {
        let message = format!("Kubernetes {version} is past the end of EKS's support, and cannot be created");
        check.warn(Code::VersionAged, &text.span, message, newer);
    } else if version < OLDEST_STANDARD
        && spec.eks.or_default().support.or(Support::Extended) == Support::Standard
    {
        let message =
            format!("Kubernetes {version} is in extended support, so EKS refuses `support: standard`");
        check.warn(Code::VersionAged, &text.span, message, newer);
    } else if version < OLDEST_STANDARD {
        let message =
            format!("Kubernetes {version} is in extended support, at $0.60 an hour instead of $0.10");
        check.warn(Code::VersionAged, &text.span, message, newer);
    } else if version > NEWEST {
        let message =
            format!("Kubernetes {version} is newer than {NEWEST}, the newest that this terrakeel knows");
        check.warn(Code::NotInCatalog, &text.span, message, "check that EKS offers it, or update terrakeel");
    }
    version
}
