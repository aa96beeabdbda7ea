//! The parsed tree, which keeps every scalar's text and every node's position.

use crate::diagnostic::Span;
use crate::spec::Located;

pub type Node = Located<Value>;
pub type Entry = (Located<String>, Node);

#[derive(Debug, Clone)]
pub enum Value {
    /// Nothing after the colon. Unlike `null`, that is often a mistake.
    Empty,
    Null,
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

impl Value {
    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Empty | Self::Null)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Scalar { text, .. } = self { Some(text) } else { None }
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(key, _)| key.value == name)
    }

    /// Empty for anything but a map.
    pub fn entries(&self) -> &[Entry] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    /// The items of a list or the values of a map, each with the position of the item or key.
    pub fn children(&self) -> Vec<(&Span, &Node)> {
        match self {
            Self::List(items) => items.iter().map(|item| (&item.span, item)).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (&key.span, value)).collect(),
            _ => Vec::new(),
        }
    }

    /// The items of a map's entry. Empty if that is not a list.
    pub fn items_at(&self, key: &str) -> &[Node] {
        match self.entry(key).map(|(_, list)| &list.value) {
            Some(Self::List(items)) => items,
            _ => &[],
        }
    }

    /// The text of a map's entry.
    pub fn text_at(&self, key: &str) -> Option<&str> {
        self.entry(key)?.1.text()
    }
}
