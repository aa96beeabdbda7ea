//! Settings that terrakeel passes on without knowing their fields.
//!
//! An unquoted scalar is rejected if Helm or Kubernetes would read it differently from how it is written. Either
//! guess would be wrong for someone: `enabled: no` means false, and `country: NO` and `release: 1.10` mean text.
//! It is a warning here, and `cluster::of_document` makes it an error.

use serde_json::{Value as Json, json};

use super::read::{Read, Reader, entries_of};
use super::scalar::Scalar;
use super::yaml::{Entry, Node, Value};
use super::{File, Located, Reference};
use crate::diagnostic::{Code, Diagnostics, Span};

const EXPRESSION: &str = "terraform";

pub type Settings = serde_json::Map<String, Json>;

impl Read for Settings {
    const MAY_BE_EMPTY: bool = true;

    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        let entries = entries_of(node, reader)?;
        reject_expressions(node, &mut reader.found);
        Some(settings_of(entries, &mut reader.found))
    }

    fn schema() -> Json {
        json!({ "type": "object" })
    }
}

/// Settings whose values terrakeel checks, and so must be able to point at.
#[derive(Debug, Clone, Default)]
pub struct CheckedSettings {
    pub settings: Settings,
    entries: Vec<Entry>,
}

impl CheckedSettings {
    /// The position of the last key of `path` that is written.
    pub fn span_of(&self, path: &[&str]) -> Option<&Span> {
        let (mut entries, mut span) = (&self.entries[..], None);
        for name in path {
            let Some((key, node)) = entries.iter().find(|(key, _)| key.value == *name) else { break };
            (entries, span) = (node.entries(), Some(&key.span));
        }
        span
    }
}

impl Read for CheckedSettings {
    const MAY_BE_EMPTY: bool = true;

    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        Some(Self { settings: Settings::read(node, reader)?, entries: node.entries().to_vec() })
    }

    fn schema() -> Json {
        Settings::schema()
    }
}

/// A chart's values, any of which may be `{terraform: EXPRESSION}`.
#[derive(Debug, Clone, Default)]
pub struct ChartValues {
    pub settings: Settings,
    /// Where the expressions are.
    pub expressions: Vec<Span>,
}

impl Read for ChartValues {
    const MAY_BE_EMPTY: bool = true;

    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        let entries = entries_of(node, reader)?;
        let expressions = read_expressions(node, reader)?;
        Some(Self { settings: settings_of(entries, &mut reader.found), expressions })
    }

    fn schema() -> Json {
        Settings::schema()
    }
}

fn read_expressions(values: &Node, reader: &mut Reader) -> Option<Vec<Span>> {
    if is_expression(values) {
        let message = "an expression cannot replace all of a chart's values";
        let help = "use it for one value, as in `values: {host: {terraform: local.host}}`";
        reader.found.error(Code::InvalidValue, &values.span, message, help);
        return None;
    }
    let mut expressions = Vec::new();
    for expression in expressions_in(values) {
        if Reference::read(expression, reader).is_some() {
            expressions.push(expression.span.clone());
        }
    }
    Some(expressions)
}

/// A chart's values in a file of their own. It was written for Helm, so it is read as Helm reads it.
#[derive(Debug, Clone)]
pub struct ValuesFile(pub Settings);

impl Read for ValuesFile {
    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        match &File::read(node, reader)?.documents(&mut reader.found)?[..] {
            [] => Some(Self(Settings::new())),
            [values] => {
                let entries = entries_of(values, reader)?;
                read_expressions(values, reader)?;
                Some(Self(settings_like_go(entries)))
            }
            [_, second, ..] => {
                let help = "keep one document in each file of values";
                reader.found.error(Code::YamlSyntax, &second.span, "a second document starts here", help);
                None
            }
        }
    }

    fn schema() -> Json {
        File::schema()
    }
}

/// What Helm or kubectl would make of a file's node, in which `0644` is 420 and `no` is false.
pub fn json_like_go(node: &Node) -> Json {
    match &node.value {
        Value::Empty | Value::Null => Json::Null,
        Value::Scalar { text, quoted: true } => text.as_str().into(),
        Value::Scalar { text, quoted: false } => {
            let spelling = Scalar::of(text).spelling();
            spelling.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_else(|| text.as_str().into())
        }
        Value::List(items) => items.iter().map(json_like_go).collect(),
        Value::Map(entries) => settings_like_go(entries).into(),
    }
}

fn settings_like_go(entries: &[Entry]) -> Settings {
    let entry =
        |(key, node): &Entry| (key_like_go(key).unwrap_or_else(|| key.value.clone()), json_like_go(node));
    entries.iter().map(entry).collect()
}

/// The value of a command-line flag, which is passed to the program as written.
#[derive(Debug, Clone)]
pub struct Flag(pub String);

impl Read for Flag {
    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        // A program that is given `--profiling=off` does not start.
        if let Value::Scalar { text, quoted: false } = &node.value
            && let scalar @ Scalar::Bool(flag) = Scalar::of(text)
            && scalar.if_written_as(text).is_none()
        {
            let help = format!("write `{flag}`, or `\"{text}\"` if the flag takes that word");
            let message = format!("a flag does not accept `{text}` for {flag}");
            reader.found.error(Code::InvalidValue, &node.span, message, help);
            return None;
        }
        String::read(node, reader).map(Self)
    }

    fn schema() -> Json {
        String::schema()
    }
}

/// The code of a value that is `{terraform: EXPRESSION}`.
pub fn expression_of(value: &Json) -> Option<&str> {
    let entries = value.as_object().filter(|entries| entries.len() == 1)?;
    entries.get(EXPRESSION)?.as_str().map(str::trim).filter(|text| is_code(text))
}

/// `{terraform: "true"}` and `{terraform: managed}` are common tags and labels, not expressions.
fn is_code(text: &str) -> bool {
    // A resource type always contains an underscore, which distinguishes its address from a host name.
    let is_address = |(root, _): (&str, &str)| {
        root.contains('_') || ["var", "local", "data", "module", "path", "terraform"].contains(&root)
    };
    text.contains(['(', '[', '{']) || text.split_once('.').is_some_and(is_address)
}

fn is_expression(node: &Node) -> bool {
    let Value::Map(entries) = &node.value else { return false };
    match &entries[..] {
        [(key, Located { value: Value::Scalar { text, quoted }, .. })] => {
            key.value == EXPRESSION && is_code(text) && (*quoted || Scalar::of(text) == Scalar::Text)
        }
        _ => false,
    }
}

fn expressions_in(node: &Node) -> Vec<&Node> {
    match &node.value {
        _ if is_expression(node) => vec![node],
        Value::List(items) => items.iter().flat_map(expressions_in).collect(),
        Value::Map(entries) => entries.iter().flat_map(|(_, node)| expressions_in(node)).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn reject_expressions(node: &Node, found: &mut Diagnostics) {
    for expression in expressions_in(node) {
        let message = "`{terraform: ...}` is not evaluated in these settings";
        let help =
            "write the value itself, or put the expression in the generated file, where your edit is kept";
        found.error(Code::InvalidValue, &expression.span, message, help);
    }
}

fn settings_of(entries: &[Entry], found: &mut Diagnostics) -> Settings {
    let mut settings = Settings::new();
    for (key, node) in entries {
        check_key(key, found);
        let value = match &node.value {
            Value::Scalar { text, quoted: false } if is_version(key, text) => text.as_str().into(),
            _ => json_of(node, found),
        };
        settings.insert(key.value.clone(), value);
    }
    settings
}

/// Nobody who writes `tag: 1.10` means 1.1, so that stays text.
fn is_version(key: &str, text: &str) -> bool {
    let names_version = ["tag", "version"].contains(&key) || key.ends_with("Tag") || key.ends_with("Version");
    let scalar = Scalar::of(text);
    names_version
        && matches!(scalar, Scalar::Integer(_) | Scalar::Float(_))
        && scalar.if_written_as(text).is_none()
}

pub fn json_of(node: &Node, found: &mut Diagnostics) -> Json {
    match &node.value {
        Value::Empty | Value::Null => Json::Null,
        Value::Scalar { text, quoted: true } => text.as_str().into(),
        Value::Scalar { text, quoted: false } => plain_scalar(text, &node.span, found),
        Value::List(items) => items.iter().map(|item| json_of(item, found)).collect(),
        Value::Map(entries) => settings_of(entries, found).into(),
    }
}

fn plain_scalar(text: &str, at: &Span, found: &mut Diagnostics) -> Json {
    // The rest of the spec accepts `true` and `false` in upper or lower case too.
    if let Ok(flag) = text.to_lowercase().parse::<bool>() {
        return flag.into();
    }
    let scalar = Scalar::of(text);
    if let Some(value) = scalar.if_written_as(text) {
        return value;
    }
    let (message, help) = match scalar.spelling() {
        Some(meaning) => (
            format!("`{text}` is ambiguous: Helm and Kubernetes read it as {meaning}"),
            format!("write `{meaning}` if you mean that, or `\"{text}\"` for the text"),
        ),
        None => (
            format!("Helm and Kubernetes cannot read the number `{text}`"),
            format!("write `\"{text}\"` for the text"),
        ),
    };
    found.warn(Code::AmbiguousValue, at, message, help);
    text.into()
}

/// Helm and Kubernetes parse a key like a value, and then convert it to a string. `None` if that changes nothing.
fn key_like_go(key: &Located<String>) -> Option<String> {
    let is_unquoted = key.span.source.text.get(key.span.range.clone()) == Some(key.as_str());
    Scalar::of(key).spelling().filter(|meaning| is_unquoted && *meaning != key.value)
}

fn check_key(key: &Located<String>, found: &mut Diagnostics) {
    if let Some(meaning) = key_like_go(key) {
        let message = format!("the key `{key}` is ambiguous: Helm and Kubernetes read it as \"{meaning}\"");
        let help = format!("write `\"{key}\"` to keep it as it is");
        found.warn(Code::AmbiguousValue, &key.span, message, help);
    }
}
