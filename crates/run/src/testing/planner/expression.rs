//! Evaluates the part of HCL that terrakeel renders. Anything else panics, so that nothing is skipped unseen.

use hcl_edit::Ident;
use hcl_edit::expr::{BinaryOperator, Expression, ForExpr, ObjectKey, TraversalOperator};
use hcl_edit::structure::{Body, Structure};
use hcl_edit::template::{Element, Template};
use serde_json::{Map, Value, json};

use super::functions::{self, text};
use super::unknown::{UNKNOWN, is_unknown};

/// What Terraform reads itself, and does not pass to a provider.
const META_ARGUMENTS: [&str; 4] = ["count", "depends_on", "for_each", "lifecycle"];

/// Variables such as `each`, which come before the names of the module.
pub type Bindings = Map<String, Value>;

pub trait Scope {
    /// The value of a name such as `var.x`, `aws_vpc.main` or `data.aws_vpc.main`.
    fn resolve(&self, name: &str) -> Value;

    /// As in a plan's JSON, a nested block is a list of objects.
    fn body(&self, body: &Body, bindings: &Bindings) -> Value {
        let mut object = Map::new();
        for structure in body {
            match structure {
                Structure::Attribute(it) if !META_ARGUMENTS.contains(&it.key.as_str()) => {
                    object.insert(it.key.as_str().to_owned(), self.evaluate(&it.value, bindings));
                }
                Structure::Block(it) if !META_ARGUMENTS.contains(&it.ident.as_str()) => {
                    let blocks = object.entry(it.ident.as_str()).or_insert(json!([]));
                    blocks.as_array_mut().unwrap().push(self.body(&it.body, bindings));
                }
                _ => {}
            }
        }
        object.into()
    }

    fn evaluate(&self, expression: &Expression, bindings: &Bindings) -> Value {
        let evaluate = |inner: &Expression| self.evaluate(inner, bindings);
        match expression {
            Expression::Null(_) => Value::Null,
            Expression::Bool(it) => json!(it.value()),
            Expression::Number(it) => it.as_i64().map_or_else(|| json!(it.as_f64()), Value::from),
            Expression::String(it) => it.as_str().into(),
            Expression::Array(items) => items.iter().map(evaluate).collect(),
            Expression::Object(entries) => {
                let name = |key: &ObjectKey| match key {
                    ObjectKey::Ident(name) => name.as_str().to_owned(),
                    ObjectKey::Expression(key) => text(&evaluate(key)),
                };
                entries.iter().map(|(key, value)| (name(key), evaluate(value.expr()))).collect()
            }
            Expression::StringTemplate(template) => self.template(template, bindings),
            Expression::HeredocTemplate(heredoc) => self.template(&heredoc.template, bindings),
            Expression::Parenthesis(it) => evaluate(it.inner()),
            Expression::Variable(name) => bindings[name.as_str()].clone(),
            Expression::BinaryOp(it) if *it.operator == BinaryOperator::Eq => {
                (evaluate(&it.lhs_expr) == evaluate(&it.rhs_expr)).into()
            }
            Expression::ForExpr(it) => self.for_expression(it, bindings),
            Expression::FuncCall(call) => {
                let arguments: Vec<Value> = call.args.iter().map(evaluate).collect();
                match (call.name.name.as_str(), &arguments[..]) {
                    ("templatefile", [path, Value::Object(values)]) => {
                        self.template(&fs_err::read_to_string(text(path)).unwrap().parse().unwrap(), values)
                    }
                    (name, _) => functions::call(name, &arguments),
                }
            }
            Expression::Traversal(traversal) => {
                let operators: Vec<&TraversalOperator> = traversal.operators.iter().map(|it| &**it).collect();
                match traversal.expr.as_variable().map(Ident::as_str) {
                    Some(first) if !bindings.contains_key(first) => {
                        let (names, rest) = operators.split_at(if first == "data" { 2 } else { 1 });
                        let mut name = vec![first];
                        for operator in names {
                            let TraversalOperator::GetAttr(part) = operator else { panic!("{expression}") };
                            name.push(part.as_str());
                        }
                        self.traverse(&self.resolve(&name.join(".")), rest, bindings)
                    }
                    _ => self.traverse(&evaluate(&traversal.expr), &operators, bindings),
                }
            }
            _ => panic!("the fake Terraform cannot evaluate {expression}"),
        }
    }

    fn traverse(&self, value: &Value, operators: &[&TraversalOperator], bindings: &Bindings) -> Value {
        let Some((operator, rest)) = operators.split_first().filter(|_| !is_unknown(value)) else {
            return value.clone();
        };
        let key = match operator {
            TraversalOperator::GetAttr(name) => name.as_str().into(),
            TraversalOperator::Index(index) => self.evaluate(index, bindings),
            _ => {
                return value
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| self.traverse(it, rest, bindings))
                    .collect();
            }
        };
        let part = match key.as_u64() {
            Some(index) => value.get(usize::try_from(index).unwrap()),
            None => value.get(text(&key)),
        };
        self.traverse(part.unwrap_or_else(|| panic!("there is no {key} in {value}")), rest, bindings)
    }

    fn template(&self, template: &Template, bindings: &Bindings) -> Value {
        let part = |element: &Element| match element {
            Element::Literal(literal) => literal.as_str().to_owned(),
            Element::Interpolation(it) => text(&self.evaluate(&it.expr, bindings)),
            Element::Directive(_) => panic!("the fake Terraform cannot evaluate a directive"),
        };
        template.iter().map(part).collect::<String>().into()
    }

    fn for_expression(&self, it: &ForExpr, bindings: &Bindings) -> Value {
        let Value::Array(items) = self.evaluate(&it.intro.collection_expr, bindings) else {
            return UNKNOWN.into();
        };
        let (mut list, mut object, mut bindings) = (Vec::new(), Map::new(), bindings.clone());
        for item in items {
            assert!(it.intro.key_var.is_none(), "the fake Terraform knows only `for x in`");
            bindings.insert(it.intro.value_var.as_str().to_owned(), item);
            if it.cond.as_ref().is_some_and(|condition| self.evaluate(&condition.expr, &bindings) == false) {
                continue;
            }
            let value = self.evaluate(&it.value_expr, &bindings);
            match it.key_expr.as_ref().map(|key| text(&self.evaluate(key, &bindings))) {
                Some(key) if it.grouping => {
                    object.entry(key).or_insert(json!([])).as_array_mut().unwrap().push(value);
                }
                Some(key) => drop(object.insert(key, value)),
                None => list.push(value),
            }
        }
        if it.key_expr.is_some() { object.into() } else { list.into() }
    }
}
