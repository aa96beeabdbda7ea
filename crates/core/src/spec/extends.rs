//! `extends`: maps merge, lists are replaced, and `null` removes a key. Some lists can be edited with `add` and `remove`.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::yaml::{Entry, Node, Value};
use super::{Located, MAX_ENTRIES};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};

/// The lists whose entries stand alone, so that an environment may want more or fewer of them.
const EDITABLE: [&[&str]; 5] =
    [&["access"], &["firewall"], &["manifests"], &["serviceAccounts"], &["terraform", "files"]];

/// The file that this document extends, if it names one.
pub fn base_of(document: &Node) -> Result<Option<Located<String>>, Diagnostic> {
    let Some((key, node)) = document.entry("extends") else { return Ok(None) };
    match &node.value {
        Value::Scalar { text, .. } => Ok(Some(Located::new(text.clone(), node.span.clone()))),
        Value::Null => Ok(None),
        _ => {
            let help = "name one file, which may itself extend another";
            Err(Diagnostic::error(Code::InvalidExtends, "`extends` takes a path", help).at(&key.span))
        }
    }
}

pub fn merge(base: Node, mut overlay: Node, found: &mut Diagnostics) -> Node {
    // A repeated name keeps its first position, which tells later checks that both files describe one cluster.
    if let (Some((_, first)), Value::Map(entries)) = (base.entry("name"), &mut overlay.value)
        && let Some((_, name)) = entries.iter_mut().find(|(key, _)| key.value == "name")
        && name.text().is_some_and(|text| first.text() == Some(text))
    {
        name.span = first.span.clone();
    }
    for path in EDITABLE {
        let inherited = path.iter().try_fold(&base, |node, name| Some(&node.entry(name)?.1));
        if let Some(own) = node_at(&mut overlay, path)
            && matches!(own.value, Value::Map(_))
        {
            own.value = Value::List(edited(inherited.map_or(&[], items), own.entries(), found));
        }
    }
    merge_nodes(base, overlay, found)
}

fn node_at<'a>(document: &'a mut Node, path: &[&str]) -> Option<&'a mut Node> {
    path.iter().try_fold(document, |node, name| match &mut node.value {
        Value::Map(entries) => entries.iter_mut().find(|(key, _)| key.value == *name).map(|(_, node)| node),
        _ => None,
    })
}

fn items(node: &Node) -> &[Node] {
    if let Value::List(items) = &node.value { items } else { &[] }
}

/// `remove` applies only to what is inherited, so removing an entry and adding another overrides it.
fn edited(inherited: &[Node], edits: &[Entry], found: &mut Diagnostics) -> Vec<Node> {
    let (mut added, mut removed): (&[Node], &[Node]) = (&[], &[]);
    for (key, node) in edits {
        match (key.as_str(), &node.value) {
            ("add", Value::List(entries)) => added = entries,
            ("remove", Value::List(entries)) => removed = entries,
            ("add" | "remove", _) => {
                let help = "write `[a, b]`, or one `- item` on each line";
                found.error(Code::InvalidValue, &key.span, format!("`{key}` takes a list"), help);
            }
            _ => {
                let help = "write a list to replace the inherited one, or `add` and `remove` to edit it";
                found.error(Code::UnknownField, &key.span, format!("unknown field `{key}`"), help);
            }
        }
    }
    if let Some(first) = removed.first()
        && removed.len().max(inherited.len()) > MAX_ENTRIES
    {
        let message = format!("`remove` works on lists of up to {MAX_ENTRIES} entries");
        found.error(Code::LimitExceeded, &first.span, message, "write the whole list");
        return Vec::new();
    }
    for pattern in removed.iter().filter(|pattern| !inherited.iter().any(|entry| matches(entry, pattern))) {
        let help =
            "write the entry, or enough of its fields to tell it apart, as the inherited spec has them";
        found.error(Code::InvalidExtends, &pattern.span, "no inherited entry matches this", help);
    }
    let kept = inherited.iter().filter(|entry| !removed.iter().any(|pattern| matches(entry, pattern)));
    kept.chain(added).cloned().collect()
}

/// A map matches if it has the pattern's fields, where `null` stands for a field that it lacks.
fn matches(entry: &Node, pattern: &Node) -> bool {
    match (&entry.value, &pattern.value) {
        (Value::Map(_), Value::Map(fields)) => {
            let has = |(key, wanted): &Entry| match entry.entry(key) {
                Some((_, own)) => matches(own, wanted),
                None => matches!(wanted.value, Value::Null),
            };
            !fields.is_empty() && fields.iter().all(has)
        }
        (Value::List(own), Value::List(wanted)) => {
            own.len() == wanted.len() && own.iter().zip(wanted).all(|(own, wanted)| matches(own, wanted))
        }
        (Value::Scalar { text: own, .. }, Value::Scalar { text: wanted, .. }) => own == wanted,
        (Value::Null, Value::Null) => true,
        _ => false,
    }
}

/// Lets editors accept `add` and `remove` in place of those lists.
pub(super) fn allow_edits(schema: &mut Json) {
    for path in EDITABLE {
        let field = format!("/properties/{}", path.join("/anyOf/0/properties/"));
        let list =
            |about: &str| json!({ "description": about, "allOf": [{ "$ref": format!("#{field}/anyOf/0") }] });
        let edits = json!({
            "title": "Edits of the inherited list",
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "add": list("Entries to add to those that `extends` inherits."),
                "remove": list("Inherited entries to leave out. Each needs only enough fields to tell it apart."),
            },
        });
        if let Some(Json::Array(forms)) = schema.pointer_mut(&format!("{field}/anyOf")) {
            forms.push(edits);
        }
    }
}

fn merge_nodes(base: Node, overlay: Node, found: &mut Diagnostics) -> Node {
    let (entries, changes) = match (base.value, overlay.value) {
        (Value::Map(entries), Value::Map(changes)) => (entries, changes),
        (_, replacement) => return Located::new(replacement, overlay.span),
    };
    let mut entries: IndexMap<String, Option<Entry>> =
        entries.into_iter().map(|entry| (entry.0.value.clone(), Some(entry))).collect();
    for (key, change) in changes {
        let slot = entries.entry(key.value.clone()).or_default();
        *slot = match (slot.take(), &change.value) {
            // A `null` that removes nothing stays, so that a misspelt name is reported when it is read.
            (None, _) => Some((key, change)),
            (Some(_), Value::Null) => None,
            (inherited, Value::Empty) => {
                let help = "write `null` to remove the inherited value, or remove this line to keep it";
                found.error(Code::InvalidValue, &key.span, format!("`{key}` has no value"), help);
                inherited
            }
            (Some((_, inherited)), _) => Some((key, merge_nodes(inherited, change, found))),
        };
    }
    Located::new(Value::Map(entries.into_values().flatten().collect()), overlay.span)
}
