//! Reads YAML nodes as typed values.
//!
//! serde stops at the first error, and `check` must report all of them. So each type defines how it
//! is read and, in the same place, what its JSON Schema is.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Located;
use super::yaml::{Entry, Node, Value};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Source, did_you_mean};

/// How the caller reads a file. This crate opens none itself.
pub type ReadFile = fn(&Path) -> Result<Arc<Source>, Diagnostic>;

pub struct Reader {
    /// `None` if the spec names no valid platform. The fields of every platform are then accepted.
    pub platform: Option<Platform>,
    pub read_file: ReadFile,
    pub found: Diagnostics,
}

pub trait Read: Sized {
    /// Whether a key with no value counts as omitted. For a list or a scalar it is a dangerous mistake:
    /// an allow-list whose items were commented out would allow everyone.
    const MAY_BE_EMPTY: bool = false;

    /// Returns `None` only after reporting why.
    fn read(node: &Node, reader: &mut Reader) -> Option<Self>;

    fn schema() -> Json;
}

/// Declares an enum that is read from one of several strings.
macro_rules! choice {
    ($(#[doc = $about:literal])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[doc = $about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($variant),+ }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $word),+ })
            }
        }

        impl $crate::spec::read::Read for $name {
            fn read(node: &$crate::spec::Node, reader: &mut $crate::spec::read::Reader) -> Option<Self> {
                $crate::spec::read::choose(node, &[$(($word, Self::$variant)),+], reader)
            }

            fn schema() -> serde_json::Value {
                serde_json::json!({ "enum": [$($word),+] })
            }
        }
    };
}

pub(super) use choice;

choice!(Platform { Eks = "eks", Kops = "kops", Hosts = "hosts", Gce = "gce" });

/// Moves `inner` into `schema`. `json!` would copy it, once for each level of nesting.
pub fn with_keyword(mut schema: Json, keyword: &str, inner: impl Into<Json>) -> Json {
    schema[keyword] = inner.into();
    schema
}

pub fn or_null(schema: Json) -> [Json; 2] {
    [schema, json!({ "type": "null" })]
}

pub fn choose<T: Copy>(node: &Node, choices: &[(&str, T)], reader: &mut Reader) -> Option<T> {
    let text = String::read(node, reader)?;
    let chosen = choices.iter().find(|(word, _)| *word == text);
    if chosen.is_none() {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        let help = did_you_mean(&text, words.iter().copied())
            .unwrap_or_else(|| format!("write one of: {}", words.join(", ")));
        reader.found.error(
            Code::InvalidValue,
            &node.span,
            format!("`{text}` is not a valid choice here"),
            help,
        );
    }
    chosen.map(|(_, value)| *value)
}

/// A list or map gets the position of its key, which is the line that the user looks for.
pub fn read_entry<T: Read>(key: &Located<String>, node: &Node, reader: &mut Reader) -> Option<Located<T>> {
    let span = if matches!(node.value, Value::Scalar { .. }) { &node.span } else { &key.span };
    Some(Located::new(T::read(node, reader)?, span.clone()))
}

pub fn entries_of<'a>(node: &'a Node, reader: &mut Reader) -> Option<&'a [Entry]> {
    match &node.value {
        Value::Map(entries) => Some(entries),
        Value::List(_) => {
            mismatch(node, "a map", "write `name: value` lines, with no `-` and no `[]`", reader)
        }
        _ => mismatch(node, "a map", "write `key: value` lines, or `{}` for none", reader),
    }
}

pub fn mismatch<T>(node: &Node, expected: &str, help: &str, reader: &mut Reader) -> Option<T> {
    let actual = match &node.value {
        Value::Empty | Value::Null => "nothing".to_owned(),
        Value::Scalar { text, .. } => format!("`{text}`"),
        Value::List(_) => "a list".to_owned(),
        Value::Map(_) => "a map".to_owned(),
    };
    reader.found.error(Code::InvalidValue, &node.span, format!("expected {expected}, found {actual}"), help);
    None
}
