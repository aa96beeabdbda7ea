//! One add-on's settings and its IAM role.

use super::pod_role::RoleFields;
use super::{FargateProfile, control_plane};
use crate::addons::{Definition, Delivery, OwnField};
use crate::cluster::{Check, Ports, Tags, consists_of, helm, is_dns_label, is_dns_name, names, refuse};
use crate::platform::aws::arn::{self, Shape};
use crate::platform::aws::{Arn, ON_OWN_ROLE, basics};
use crate::requirements::PodRole;
use crate::spec::{self, OnConflict, Reference, Settings, Spec};

#[derive(Debug, Clone)]
pub struct Addon {
    pub definition: &'static Definition,
    pub name: String,
    pub resource_name: String,
    /// The name of the EKS add-on or of the chart.
    pub package: String,
    pub delivery: Delivery,
    /// The version that the spec asks for, which no pin overrides.
    pub version: Option<String>,
    pub values: Settings,
    /// Chart values that follow from the pools. `values` overrides them.
    pub chart_defaults: Settings,
    /// The chart's repository, if the spec overrides the default.
    pub repository: Option<String>,
    pub role: Option<PodRole>,
    pub uses_node_role: bool,
    /// Ports that the API server calls it on, if the spec says.
    pub ports: Option<Vec<Ports>>,
    /// What its role may use: its `hostedZones`, `secrets` or `bucket`.
    pub scope: Vec<Reference>,
    /// Whether its Pod Identity association is a resource of its own, and not a part of the EKS add-on.
    pub has_own_association: bool,
    pub retention_days: u32,
    pub node_policies: Vec<Reference>,
    pub on_conflict: OnConflict,
    pub tags: Tags,
}

impl Addon {
    pub fn is(&self, definition: &Definition) -> bool {
        self.definition.name == definition.name
    }
}

pub fn resolve(
    name: &str,
    definition: &'static Definition,
    settings: &spec::Addon,
    spec: &Spec,
    fargate: &[FargateProfile],
    check: &mut Check,
) -> Addon {
    let on_addon = format!("on {name}");
    let values = settings.values.or_default();
    if definition.delivery == Delivery::Helm {
        refuse!(check, settings, (&format!("{on_addon}, which Helm installs"), ""), on_conflict, tags);
    } else {
        check.ineffective(&settings.repository, &format!("{on_addon}, which EKS installs"), "");
        for expression in &values.expressions {
            let message =
                format!("`{{terraform: ...}}` is not evaluated in the values of {name}, which EKS installs");
            let help = "write the value itself, or put the expression in the generated file, where your edit is kept";
            check.invalid(expression, message, help);
        }
    }
    if definition.own_field != Some(OwnField::NodePolicies) {
        check.ineffective(&settings.node_policies, &on_addon, "");
    }
    if definition.own_field != Some(OwnField::RetentionDays) {
        check.ineffective(&settings.retention_days, &on_addon, "");
    }
    let is_chart = definition.delivery == Delivery::Helm;
    let is_version = |text: &str| helm::is_exact_version(text) && (is_chart || text.starts_with('v'));
    let example = if is_chart { "1.2.3" } else { "v1.2.3-eksbuild.1" };
    let help = format!("write it like `{example}`, or remove it and move to the newest with `up --update`");
    check.verify(settings.version.get(), is_version, "`{}` is not an exact version", &help);
    let ports = settings.ports.is_written().then(|| helm::ports(&settings.ports, check));
    let uses_node_role = uses_node_role(name, definition, settings, check);
    Addon {
        definition,
        name: name.to_owned(),
        package: if definition.is_generic() { name } else { definition.package }.to_owned(),
        delivery: definition.delivery,

        version: settings.version.value().cloned(),
        values: values.settings,
        chart_defaults: Settings::new(),
        repository: helm::repository(&settings.repository, check),
        role: if uses_node_role { None } else { role(name, definition, settings, spec, fargate, check) },
        uses_node_role,
        node_policies: check.references(&settings.node_policies, arn::POLICY),
        on_conflict: settings.on_conflict.or(OnConflict::Overwrite),
        tags: basics::tags(&settings.tags, check),
        ports,
        scope: scope(name, definition, settings, spec, check),
        has_own_association: is_chart
            || (definition.role_is_optional && !settings.service_account.is_written()),
        retention_days: control_plane::retention_days(&settings.retention_days, check),
        resource_name: names::identifier(name),
    }
}

fn scope(
    name: &str,
    definition: &Definition,
    addon: &spec::Addon,
    spec: &Spec,
    check: &mut Check,
) -> Vec<Reference> {
    let on_addon = format!("on {name}");
    let is_own = |field| definition.own_field == Some(field);
    if !is_own(OwnField::HostedZones) {
        check.ineffective(&addon.hosted_zones, &on_addon, "");
    }
    if !is_own(OwnField::Secrets) {
        check.ineffective(&addon.secrets, &on_addon, "");
    }
    if !is_own(OwnField::Bucket) {
        check.ineffective(&addon.bucket, &on_addon, "");
    }
    // external-dns is also told its zones. For the others, they are only permissions.
    if addon.role.is_written() && definition.role_is_optional {
        check.ineffective(&addon.hosted_zones, ON_OWN_ROLE, "remove `role`");
    }
    match definition.own_field {
        Some(OwnField::HostedZones) => {
            check.not_empty(&addon.hosted_zones, "list some, or remove it for the default");
            check.references(&addon.hosted_zones, Shape::HostedZone)
        }
        Some(OwnField::Secrets) => secrets(addon, check),
        Some(OwnField::Bucket) => {
            let entry = spec.addons.items().iter().find(|(key, _)| key.value == name);
            let at = entry.map_or(&check.top, |(key, _)| &key.span).clone();
            let Some(bucket) = check.required(&addon.bucket, &at, "bucket: shop-backups") else {
                return Vec::new();
            };
            let is_name = |text: &str| text.len() >= 3 && text.len() <= 63 && is_dns_name(text);
            if let Some(text) = bucket.literal().filter(|text| !is_name(text)) {
                let help = "write the name alone, with 3 to 63 lower-case letters, digits, hyphens and dots";
                check.invalid(&bucket.span, format!("`{text}` is not a bucket's name"), help);
            }
            vec![bucket.value.clone()]
        }
        _ => Vec::new(),
    }
}

fn secrets(addon: &spec::Addon, check: &mut Check) -> Vec<Reference> {
    if addon.role.is_written() {
        check.ineffective(&addon.secrets, ON_OWN_ROLE, "remove `role`");
    }
    check.not_empty(&addon.secrets, "list some, or remove it to allow those under the cluster's name");
    let is_valid = |text: &str| match Arn::parse(text) {
        Some(arn) => {
            ["secretsmanager", "ssm"].contains(&arn.service) && consists_of(text, ":/_+=.@-*?", 2048)
        }
        None => consists_of(text, "/_+=.@-*", 512),
    };
    for secret in addon.secrets.items().iter().filter(|secret| !secret.literal().is_none_or(is_valid)) {
        let message = format!("`{secret}` is not the name or ARN of a secret or a parameter");
        check.invalid(&secret.span, message, "write it like `shop/database` or `shop/*`");
    }
    check.distinct(&addon.secrets)
}

fn role(
    name: &str,
    definition: &Definition,
    settings: &spec::Addon,
    spec: &Spec,
    fargate: &[FargateProfile],
    check: &mut Check,
) -> Option<PodRole> {
    let spec::Addon { identity, role, policies, statements, permissions, .. } = settings;
    let fields = RoleFields { identity, role, policies, statements, permissions };
    let mut account = definition.service_account.and_then(|account| account.split_once('/'));
    if definition.role_is_optional && !fields.has_permissions() && !settings.hosted_zones.is_written() {
        let why = ("while the add-on has no role", "add `hostedZones`, `policies` or `role`");
        refuse!(check, settings, why, identity, service_account);
        return None;
    }
    if !definition.is_generic() && !definition.role_is_optional {
        let circumstance = format!("on {name}, whose service account is fixed");
        check.ineffective(&settings.service_account, &circumstance, "");
    } else if definition.is_generic() && !fields.has_permissions() {
        check.ineffective(&settings.service_account, "without permissions", "add `policies` or `role`");
    } else if let Some(written) = settings.service_account.get() {
        account =
            written.split_once('/').filter(|(namespace, name)| is_dns_label(namespace) && is_dns_name(name));
        if account.is_none() {
            let message = format!("`{written}` is not a service account");
            check.invalid(&written.span, message, "write `NAMESPACE/NAME`");
            return None;
        }
    }
    let Some(account) = account else {
        let (circumstance, alternative) = if definition.is_generic() {
            ("without a service account".to_owned(), "add `serviceAccount: NAMESPACE/NAME`")
        } else {
            (format!("on {name}, which does not call AWS"), "")
        };
        refuse!(
            check,
            settings,
            (&circumstance, alternative),
            identity,
            role,
            policies,
            statements,
            permissions
        );
        return None;
    };

    let labels = [("app.kubernetes.io/name", name), ("app.kubernetes.io/instance", name)];
    let is_on_fargate =
        !definition.is_daemon_set && fargate.iter().any(|profile| profile.selects(account.0, &labels));
    Some(fields.resolve(names::identifier(&format!("addon {name}")), account, is_on_fargate, spec, check))
}

fn uses_node_role(name: &str, definition: &Definition, addon: &spec::Addon, check: &mut Check) -> bool {
    if definition.service_account.is_none()
        || definition.delivery == Delivery::Helm
        || definition.role_is_optional
    {
        let circumstance = format!("on {name}, which is not an EKS add-on that comes with a role");
        check.ineffective(&addon.use_node_role, &circumstance, "");
        return false;
    }
    if !addon.use_node_role.or(false) {
        return false;
    }
    let beside = ("beside `useNodeRole`", "remove that");
    refuse!(check, addon, beside, identity, role, policies, statements, permissions, service_account);
    true
}
