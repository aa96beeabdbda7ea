//! IAM roles, policies and statements.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::cluster::Tags;
use crate::spec::{Identity, Permission, Reference, Verdict};

pub struct Role<'a> {
    pub resource_name: &'a str,
    pub trust: Trust<'a>,
    pub policies: Vec<Policy>,
    pub grants: Vec<Grant>,
}

impl<'a> Role<'a> {
    pub(crate) fn with_policies(resource_name: &'a str, trust: Trust<'a>, policies: Vec<Policy>) -> Self {
        Self { resource_name, trust, policies, grants: Vec::new() }
    }

    /// Adds what the spec names. Each policy is listed once, because removing either of two attachments would
    /// detach it.
    pub(crate) fn and_written(mut self, policies: &[Reference], statements: &[Grant]) -> Self {
        for arn in policies {
            if !self.policies.iter().any(|policy| policy.arn == *arn) {
                let (reason, purpose) = ("Named in the spec", Purpose::WRITTEN);
                self.policies.push(Policy { arn: arn.clone(), reason, purpose });
            }
        }
        self.grants.extend_from_slice(statements);
        self
    }
}

/// Who may assume a role.
#[derive(Clone, Copy)]
pub enum Trust<'a> {
    ControlPlane,
    /// The instances of the pool of this name.
    Nodes(&'a str),
    /// The instances that run a control plane.
    ControlPlaneMachines,
    Pods(&'a PodRole),
    /// Any principal in the cluster's account whose own policy allows it.
    Account,
    /// Instances that share a role across pools. The text names the component that launches them.
    NodesOf(&'static str),
    /// The control plane with Auto Mode, which needs session tags.
    AutoMode,
    Fargate,
    HybridNodes,
    Capability,
    JumpHost,
}

/// The role that pods get through a service account.
#[derive(Debug, Clone)]
pub struct PodRole {
    pub resource_name: String,
    pub namespace: String,
    pub service_account: String,
    pub identity: Identity,
    /// The user's own role, used as it is.
    pub existing: Option<Reference>,
    pub policies: Vec<Reference>,
    pub statements: Vec<Grant>,
    pub permissions: BTreeSet<Permission>,
    /// Its name in IAM, if the spec chooses that.
    pub name: Option<String>,
    pub tags: Tags,
    pub boundary: Option<Reference>,
    /// The role that pods assume through this one.
    pub target: Option<Reference>,
    pub session_tags: Option<bool>,
}

pub struct Policy {
    pub arn: Reference,
    pub reason: &'static str,
    pub purpose: Purpose,
}

/// What a permission is for.
#[derive(Debug, Clone, Copy)]
pub struct Purpose {
    pub component: &'static str,
    /// It completes the sentence "Without it, ...".
    pub without: &'static str,
}

impl Purpose {
    pub const WRITTEN: Self = Self::new("your spec", "the calls that you added it for are denied");

    pub const fn new(component: &'static str, without: &'static str) -> Self {
        Self { component, without }
    }
}

/// One statement of an IAM policy.
#[derive(Debug, Clone)]
pub struct Grant {
    pub reason: String,
    pub purpose: Purpose,
    pub verdict: Verdict,
    pub actions: Vec<String>,
    /// Whether `actions` is a `NotAction`.
    pub excepts_actions: bool,
    pub resources: Vec<Reference>,
    pub excepts_resources: bool,
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone)]
pub struct Condition {
    /// IAM's operator, such as `StringEquals`.
    pub test: String,
    pub key: String,
    /// One of them must match.
    pub values: Vec<String>,
}

impl Grant {
    /// `actions` belong to one service, and are separated by spaces. The resource is `*` until `on` narrows it.
    pub(crate) fn new(reason: &str, service: &str, actions: &str) -> Self {
        let everything = vec![Reference::Literal("*".to_owned())];
        Self {
            reason: reason.to_owned(),
            purpose: Purpose::WRITTEN,
            verdict: Verdict::Allow,
            actions: Vec::new(),
            excepts_actions: false,
            resources: everything,
            excepts_resources: false,
            conditions: Vec::new(),
        }
        .and(service, actions)
    }

    pub(crate) fn and(mut self, service: &str, actions: &str) -> Self {
        self.actions.extend(actions.split_whitespace().map(|action| format!("{service}:{action}")));
        self
    }

    pub(crate) fn on(mut self, resources: impl IntoIterator<Item = String>) -> Self {
        self.resources = resources.into_iter().map(Reference::Literal).collect();
        self
    }

    /// `expression` is evaluated in `infra/`.
    pub(crate) fn on_own(self, expression: &str) -> Self {
        Self { resources: vec![Reference::Terraform(expression.to_owned())], ..self }
    }

    /// The statement's `Condition` element, if it has one.
    pub(crate) fn condition(&self) -> Option<Json> {
        let mut all = json!({});
        for Condition { test, key, values } in &self.conditions {
            all[test][key] = one_or_list(values);
        }
        if self.conditions.is_empty() { None } else { Some(all) }
    }

    pub(crate) fn when(self, key: &str, value: &str) -> Self {
        self.when_any(key, &[value])
    }

    pub(crate) fn when_any(self, key: &str, values: &[&str]) -> Self {
        self.when_matches("StringEquals", key, values)
    }

    pub(crate) fn when_matches(mut self, test: &str, key: &str, values: &[&str]) -> Self {
        let values = values.iter().map(|value| (*value).to_owned()).collect();
        self.conditions.push(Condition { test: test.to_owned(), key: key.to_owned(), values });
        self
    }
}

pub(crate) fn with_purpose(purpose: Purpose, grants: impl IntoIterator<Item = Grant>) -> Vec<Grant> {
    grants.into_iter().map(|grant| Grant { purpose, ..grant }).collect()
}

pub(crate) fn one_or_list<'a>(items: impl IntoIterator<Item = &'a String>) -> Json {
    match &Vec::from_iter(items)[..] {
        [only] => json!(only),
        several => json!(several),
    }
}
