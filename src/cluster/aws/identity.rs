//! The IAM role of machines, and permissions that the user writes out.

use super::check::{Check, made_of};
use super::{Arn, arn};
use crate::spec::{self, Field, List, Located, Reference};

pub const ON_OWN_ROLE: &str = "on a role of your own, which terrakeel leaves as it is";

#[derive(Debug, Clone)]
pub enum NodeIdentity {
    New { policies: Vec<Reference>, statements: Vec<Statement> },
    Role(Reference),
    InstanceProfile(Reference),
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub reason: String,
    pub actions: Vec<String>,
    pub resources: Vec<Reference>,
}

pub fn of_machines(spec: &spec::Pool, managed: bool, check: &mut Check) -> NodeIdentity {
    if managed {
        check.ineffective(
            &spec.instance_profile,
            "on a managed pool, where EKS makes the profile",
            "name its `role`",
        );
    } else if spec.instance_profile.is_written() {
        check.ineffective(&spec.role, "beside `instanceProfile`, which has its role", "");
    }
    if spec.role.is_written() || spec.instance_profile.is_written() {
        check.ineffective(&spec.policies, ON_OWN_ROLE, "remove the role");
        check.ineffective(&spec.statements, ON_OWN_ROLE, "remove the role");
    }
    // A role takes ten policies unless its quota was raised to twenty, and two are the cluster's.
    check.at_most(&spec.policies, 18);
    let policies = check.references(&spec.policies, arn::POLICY);
    let statements = statements(&spec.statements, check);
    let role = check.optional(&spec.role, arn::ROLE).map(NodeIdentity::Role);
    let profile =
        check.optional(&spec.instance_profile, arn::INSTANCE_PROFILE).map(NodeIdentity::InstanceProfile);
    profile.or(role).unwrap_or(NodeIdentity::New { policies, statements })
}

pub fn statements(field: &Field<List<spec::Statement>>, check: &mut Check) -> Vec<Statement> {
    field.items().iter().map(|written| statement(written, check)).collect()
}

fn statement(spec: &Located<spec::Statement>, check: &mut Check) -> Statement {
    let reason = check.reason(&spec.description, &spec.span, "Reads product images").unwrap_or_default();
    check.required(&spec.actions, &spec.span, "actions: [s3:GetObject]");
    check.required(&spec.resources, &spec.span, "resources: [arn:aws:s3:::BUCKET/*]");
    check.not_empty(&spec.actions, "list at least one");
    check.not_empty(&spec.resources, "list at least one");
    for action in spec.actions.items() {
        if !action
            .split_once(':')
            .is_some_and(|(service, verb)| made_of(service, "-", 64) && made_of(verb, "*?", 128))
        {
            check.invalid(
                &action.span,
                format!("`{action}` is not an IAM action"),
                "write it like `s3:GetObject`",
            );
        }
    }
    for resource in spec.resources.items() {
        let Some(text) = resource.literal().filter(|text| *text != "*") else { continue };
        match Arn::parse(text).map(|parsed| arn::verify_partition(&parsed, &check.region)) {
            None => check.invalid(
                &resource.span,
                format!("`{text}` is not an ARN"),
                "write an ARN, or \"*\" for all",
            ),
            Some(Err((message, help))) => check.invalid(&resource.span, message, help),
            Some(Ok(())) => {}
        }
    }
    Statement {
        reason,
        actions: spec.actions.items().iter().map(|action| action.value.clone()).collect(),
        resources: spec.resources.items().iter().map(|resource| resource.value.clone()).collect(),
    }
}
