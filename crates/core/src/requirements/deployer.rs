//! The permissions of whoever runs `up` and `down`.
//!
//! They follow from the rendered Terraform. Each platform has an entry for each resource type, and a type
//! without one gives a warning.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::Expression;
use hcl_edit::parser::parse_body;
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::Element;
use serde::Serialize;

use super::Grant;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::platform::aws::ACCOUNT;
use crate::spec::Reference;

/// The resources of these providers need no cloud permissions.
const OUTSIDE_THE_CLOUD: [&str; 3] = ["helm_", "kubernetes_", "terraform_"];
/// In a pattern, the id of the cluster's account.
pub(crate) const OWN_ACCOUNT: &str = "${aws:PrincipalAccount}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// `plan`, `status` and `kubeconfig`.
    Plan,
    /// Also `up` and `down`.
    Apply,
}

/// The ARN of the role that needs a grant. `None` is the identity whose credentials terrakeel starts with.
pub type Holder = Option<String>;

/// A cluster has either grants, on AWS, or bindings, on Google Cloud.
#[derive(Default)]
pub struct Deployer {
    pub grants: Vec<(Holder, Grant)>,
    pub bindings: Vec<Binding>,
}

#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Binding {
    pub role: String,
    pub on: Place,
    /// In IAM's expression language.
    pub condition: Option<&'static str>,
    pub reason: &'static str,
}

#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Project(String),
    Bucket(String),
    Secret { project: String, name: String },
}

/// The resources and data sources of the rendered Terraform.
pub struct Stack {
    resources: Vec<Resource>,
    covered: RefCell<BTreeSet<String>>,
    warnings: RefCell<Diagnostics>,
}

pub(crate) struct Resource {
    /// Such as `aws_vpc` or `data.aws_vpc`.
    pub kind: String,
    pub address: String,
    body: Body,
}

impl Stack {
    /// `files` is text by path.
    pub fn read(files: &BTreeMap<String, String>) -> Self {
        let (mut resources, mut warnings) = (Vec::new(), Diagnostics::default());
        for (path, text) in files.iter().filter(|(path, _)| path.rsplit('.').next() == Some("tf")) {
            match parse_body(text) {
                Ok(body) => resources.extend(body.into_blocks().filter_map(Resource::of)),
                Err(error) => {
                    let message = format!("the resources of {path} are left out: {}", error.message());
                    warnings.push(Diagnostic::warning(Code::PolicyInexact, message, "report this as a bug"));
                }
            }
        }
        Self { resources, covered: RefCell::default(), warnings: RefCell::new(warnings) }
    }

    /// The resources of the types in `kinds`. Calling this records that the caller covers those types.
    pub(crate) fn of_type(&self, kinds: &str) -> Vec<&Resource> {
        self.covered.borrow_mut().extend(kinds.split_whitespace().map(str::to_owned));
        self.resources
            .iter()
            .filter(|resource| kinds.split_whitespace().any(|kind| kind == resource.kind))
            .collect()
    }

    pub(crate) fn has(&self, kinds: &str) -> bool {
        !self.of_type(kinds).is_empty()
    }

    /// The resource that `code` is an attribute of.
    pub(crate) fn referenced_by(&self, code: &str) -> Option<&Resource> {
        self.resources
            .iter()
            .find(|resource| code.strip_prefix(&resource.address).is_some_and(|rest| rest.starts_with('.')))
    }

    /// Returns `*`, and warns that `what` is not known.
    pub(crate) fn wildcard_for(&self, what: &str) -> String {
        let message = format!("{what} is not known offline, so the policy has a wildcard in its place");
        let help = "narrow the policy by hand, or write the id or ARN in the spec";
        self.warnings.borrow_mut().push(Diagnostic::warning(Code::PolicyInexact, message, help));
        "*".to_owned()
    }

    pub(crate) fn pattern(&self, resource: &Resource, path: &str) -> String {
        match resource.value(path) {
            Some(Reference::Literal(text)) => text,
            Some(Reference::Terraform(code)) => self.wildcard_for(&format!("`{code}`")),
            None => self.wildcard_for(&format!("`{}.{path}`", resource.address)),
        }
    }

    /// Warnings of where the permissions are too broad or incomplete.
    pub fn into_warnings(self) -> Diagnostics {
        let (covered, mut warnings) = (self.covered.into_inner(), self.warnings.into_inner());
        let is_outside = |kind: &str| {
            OUTSIDE_THE_CLOUD.iter().any(|prefix| kind.trim_start_matches("data.").starts_with(prefix))
        };
        for Resource { kind, .. } in &self.resources {
            if !covered.contains(kind) && !is_outside(kind) {
                let message = format!("the permissions that {kind} needs are not known, and are left out");
                let help = "add them yourself, and report this as a bug";
                warnings.push(Diagnostic::warning(Code::PolicyInexact, message, help));
            }
        }
        warnings
    }
}

impl Resource {
    fn of(block: Block) -> Option<Self> {
        let kind = match (block.ident.as_str(), block.labels.first()?.as_str()) {
            ("resource", kind) => kind.to_owned(),
            ("data", kind) => format!("data.{kind}"),
            _ => return None,
        };
        Some(Self { address: format!("{kind}.{}", block.labels.get(1)?.as_str()), kind, body: block.body })
    }

    /// `path` names an attribute in nested blocks, with dots. A list gives its items, as does `each.value`.
    pub fn values(&self, path: &str) -> Vec<Reference> {
        let mut steps = path.split('.');
        let name = steps.next_back().unwrap_or_default();
        let body = steps.try_fold(&self.body, |body, step| {
            body.blocks().find(|block| block.has_ident(step)).map(|block| &block.body)
        });
        match body.and_then(|body| body.get_attribute(name)).map(|attribute| &attribute.value) {
            None => Vec::new(),
            Some(Expression::Array(items)) => items.iter().map(value_of).collect(),
            Some(Expression::Object(entries)) => {
                entries.iter().map(|(_, value)| value_of(value.expr())).collect()
            }
            Some(each) if name != "for_each" && source(each) == "each.value" => self.values("for_each"),
            Some(one) => vec![value_of(one)],
        }
    }

    pub fn value(&self, path: &str) -> Option<Reference> {
        self.values(path).into_iter().next()
    }

    pub fn sets(&self, path: &str) -> bool {
        self.value(path).is_some()
    }

    pub fn has_value(&self, path: &str, text: &str) -> bool {
        self.value(path).is_some_and(|own| own.to_string() == text)
    }
}

/// A literal has `*` for each part that only Terraform knows.
fn value_of(expression: &Expression) -> Reference {
    let part = |element: &Element| match element {
        Element::Literal(text) => text.to_string(),
        Element::Interpolation(inner) if source(&inner.expr).starts_with(ACCOUNT) => OWN_ACCOUNT.to_owned(),
        _ => "*".to_owned(),
    };
    match expression {
        Expression::String(text) => Reference::Literal(text.to_string()),
        Expression::StringTemplate(template) => Reference::Literal(template.iter().map(part).collect()),
        other => Reference::Terraform(source(other)),
    }
}

fn source(expression: &Expression) -> String {
    expression.to_string().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unparsable_file_and_an_uncovered_resource_type_each_give_a_warning() {
        let files = [("infra/a.tf", "resource {"), ("infra/b.tf", "resource \"aws_new\" \"one\" {}\n")];
        let files = files.map(|(path, text)| (path.to_owned(), text.to_owned())).into();
        let messages: Vec<String> =
            Stack::read(&files).into_warnings().into_iter().map(|warning| warning.message).collect();
        assert_eq!(messages.len(), 2, "{messages:?}");
        assert!(messages[0].contains("infra/a.tf") && messages[1].contains("aws_new"), "{messages:?}");
    }
}
