//! The terms in which IAM needs are stated.

use crate::cluster::aws::Statement;
use crate::cluster::eks::PodRole;
use crate::spec::Reference;

pub struct Role<'a> {
    /// Its name in Terraform.
    pub stem: &'a str,
    pub trust: Trust<'a>,
    pub policies: Vec<Policy>,
    pub grants: Vec<Grant>,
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
    /// Whoever in the cluster's account is allowed to by a policy of their own.
    Account,
}

pub struct Policy {
    pub arn: Reference,
    pub reason: &'static str,
}

/// One statement that allows something.
pub struct Grant {
    pub reason: String,
    pub actions: Vec<String>,
    pub resources: Vec<Reference>,
    pub conditions: Vec<Condition>,
}

pub struct Condition {
    /// IAM's operator, such as `StringEquals`.
    pub test: String,
    pub key: String,
    /// One of them must fit.
    pub values: Vec<String>,
}

impl Grant {
    /// `actions` are one service's, separated by spaces. The grant starts out on every resource.
    pub(super) fn new(reason: &str, service: &str, actions: &str) -> Self {
        let everything = vec![Reference::Literal("*".to_owned())];
        Self { reason: reason.to_owned(), actions: Vec::new(), resources: everything, conditions: Vec::new() }
            .and(service, actions)
    }

    pub(super) fn and(mut self, service: &str, actions: &str) -> Self {
        self.actions.extend(actions.split_whitespace().map(|action| format!("{service}:{action}")));
        self
    }

    pub(super) fn on(mut self, resources: impl IntoIterator<Item = String>) -> Self {
        self.resources = resources.into_iter().map(Reference::Literal).collect();
        self
    }

    pub(super) fn when(self, key: &str, value: &str) -> Self {
        self.provided("StringEquals", key, &[value])
    }

    pub(super) fn provided(mut self, test: &str, key: &str, values: &[&str]) -> Self {
        let values = values.iter().map(|value| (*value).to_owned()).collect();
        self.conditions.push(Condition { test: test.to_owned(), key: key.to_owned(), values });
        self
    }
}

impl From<&Statement> for Grant {
    fn from(statement: &Statement) -> Self {
        let Statement { reason, actions, resources } = statement.clone();
        Self { reason, actions, resources, conditions: Vec::new() }
    }
}

/// A policy that is attached twice is detached when either goes, so each is listed once.
pub(super) fn with_own(mut needed: Vec<Policy>, own: &[Reference]) -> Vec<Policy> {
    for arn in own {
        if !needed.iter().any(|policy| policy.arn == *arn) {
            needed.push(Policy { arn: arn.clone(), reason: "Named in the spec" });
        }
    }
    needed
}
