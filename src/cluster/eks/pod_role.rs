//! IAM roles that pods get through their service accounts.

use super::check::{Check, Unique, is_dns_name};
use super::{Addon, names};
use crate::cluster::aws::identity::{self, ON_OWN_ROLE};
use crate::cluster::aws::{Statement, access, arn};
use crate::diagnostic::Code;
use crate::spec::{Field, Identity, List, Reference, Spec};

#[derive(Debug, Clone)]
pub struct PodRole {
    /// Its name in Terraform.
    pub stem: String,
    pub namespace: String,
    pub service_account: String,
    pub identity: Identity,
    /// The user's own role, used as it is.
    pub existing: Option<Reference>,
    pub policies: Vec<Reference>,
}

#[derive(Debug, Clone)]
pub struct ServiceAccount {
    pub role: PodRole,
    pub statements: Vec<Statement>,
    pub create: bool,
}

/// The fields by which an add-on or a service account shapes its role.
pub struct RoleFields<'a> {
    pub identity: &'a Field<Identity>,
    pub role: &'a Field<Reference>,
    pub policies: &'a Field<List<Reference>>,
}

impl RoleFields<'_> {
    pub fn resolve(
        &self,
        stem: String,
        (namespace, name): (&str, &str),
        spec: &Spec,
        check: &mut Check,
    ) -> PodRole {
        if self.role.is_written() {
            check.ineffective(self.policies, ON_OWN_ROLE, "remove `role`");
        }
        let default =
            spec.eks.value().map_or(Identity::PodIdentity, |eks| eks.identity.or(Identity::PodIdentity));
        PodRole {
            stem,
            namespace: namespace.to_owned(),
            service_account: name.to_owned(),
            identity: self.identity.or(default),
            existing: check.optional(self.role, arn::ROLE),
            policies: check.references(self.policies, arn::POLICY),
        }
    }
}

pub fn service_accounts(spec: &Spec, addons: &[Addon], check: &mut Check) -> Vec<ServiceAccount> {
    let mut stems = Unique::default();
    let mut accounts = Vec::new();
    for entry in spec.service_accounts.items() {
        let namespace = check.required(&entry.namespace, &entry.span, "namespace: shop");
        let namespace = namespace.map(|name| access::namespace(name, check)).unwrap_or_default();
        let name = check.required(&entry.name, &entry.span, "name: web");
        if let Some(name) = name.filter(|name| !is_dns_name(name)) {
            let help = "use lower-case letters, digits, hyphens and dots";
            check.invalid(&name.span, format!("`{name}` is not a service account's name"), help);
        }
        let name = name.map_or("", |name| name.as_str());
        let stem = names::identifier(&format!("account {namespace} {name}"));
        stems.claim(&stem, &format!("{namespace}/{name}"), &entry.span, check);
        let is_taken = |addon: &&Addon| {
            addon
                .role
                .as_ref()
                .is_some_and(|role| role.namespace == namespace && role.service_account == name)
        };
        if let Some(addon) = addons.iter().find(is_taken) {
            let message = format!("`{namespace}/{name}` already gets a role from the {} add-on", addon.name);
            check.error(
                Code::Duplicate,
                &entry.span,
                message,
                format!("use `addons.{}.policies` instead", addon.name),
            );
        }
        if entry.role.is_written() {
            check.ineffective(&entry.statements, ON_OWN_ROLE, "remove `role`");
        } else if !entry.policies.is_written() && !entry.statements.is_written() {
            let help = "add `policies`, `statements` or `role`";
            check.error(Code::MissingField, &entry.span, "this service account gets no permissions", help);
        }
        let fields = RoleFields { identity: &entry.identity, role: &entry.role, policies: &entry.policies };
        let role = fields.resolve(stem, (&namespace, name), spec, check);
        let statements = identity::statements(&entry.statements, check);
        accounts.push(ServiceAccount {
            create: entry.create.or(role.identity == Identity::Irsa),
            role,
            statements,
        });
    }
    accounts.sort_by(|left, right| left.role.stem.cmp(&right.role.stem));
    accounts
}
