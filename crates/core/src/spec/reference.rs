//! An ID or ARN, given as text or as a Terraform expression.

use std::fmt;

use serde_json::Value as Json;

use super::read::{Read, Reader};
use super::section::section;
use super::{Form, List, Node};
use crate::diagnostic::Code;

/// The HCL parser recurses, so its input is bounded first.
const MAX_LENGTH: usize = 500;
const MAX_OPERATORS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reference {
    Literal(String),
    /// The only spec text that is rendered as code.
    Terraform(String),
}

impl Reference {
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            Self::Terraform(_) => None,
        }
    }

    /// This reference with `start` in front. `start` must need no escaping.
    pub fn after(&self, start: &str) -> Self {
        match self {
            Self::Literal(text) => Self::Literal(format!("{start}{text}")),
            Self::Terraform(code) => Self::Terraform(format!("\"{start}${{{code}}}\"")),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Literal(text) | Self::Terraform(text)) = self;
        f.write_str(text)
    }
}

section! {
    Expression {
        /// A Terraform expression, evaluated in `infra/`, where your own `.tf` files may declare what it uses.
        terraform: String,
    }
}

impl Read for Reference {
    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        let long = match Form::<String, Expression>::read(node, reader)? {
            Form::Short(text) => return Some(Self::Literal(text)),
            Form::Long(long) => long,
        };
        let help = "write one expression on one line, such as \
                    `{terraform: data.terraform_remote_state.network.outputs.vpc_id}`";
        if !long.terraform.is_written() {
            reader.found.error(Code::MissingField, &node.span, "`terraform` is missing", help);
        }
        let expression = long.terraform.get()?;
        let code = expression.trim();
        if !is_one_expression(code) {
            let message = "this is not a short Terraform expression";
            reader.found.error(Code::InvalidValue, &expression.span, message, help);
            return None;
        }
        Some(Self::Terraform(code.to_owned()))
    }

    fn schema() -> Json {
        Form::<String, Expression>::schema()
    }
}

/// A list of references, or one expression for the whole list.
pub type References = Form<List<Reference>, ListExpression>;

#[derive(Debug, Clone)]
pub struct ListExpression(pub String);

impl Read for ListExpression {
    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        Reference::read(node, reader).map(|code| Self(code.to_string()))
    }

    fn schema() -> Json {
        Expression::schema()
    }
}

fn is_one_expression(code: &str) -> bool {
    code.len() <= MAX_LENGTH
        && code.matches(['(', '[', '{', '!', '?']).count() <= MAX_OPERATORS
        && !code.contains(char::is_control)
        && hcl_edit::parser::parse_expr(code).is_ok()
        // A trailing comment would swallow whatever follows the expression on its line.
        && hcl_edit::parser::parse_expr(&format!("[{code}]")).is_ok()
}
