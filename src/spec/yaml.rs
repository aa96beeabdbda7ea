//! YAML as a tree that keeps every scalar's text and every node's place.

use std::collections::HashMap;
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::Located;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Source, Span};

const MAX_DEPTH: usize = 64;
/// Aliases can multiply a small file; this bounds what they may expand to, roughly in bytes.
const MAX_EXPANSION: usize = 32 << 20;

pub type Node = Located<Value>;
pub type Entry = (Located<String>, Node);

#[derive(Debug, Clone)]
pub enum Value {
    /// Nothing after the colon. Unlike `null`, that is often a slip.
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

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(key, _)| key.value == name)
    }

    /// What a copy costs, and how deep it is.
    fn measure(&self) -> (usize, usize) {
        let sum =
            |(size, depth): (usize, usize), child: (usize, usize)| (size + child.0, depth.max(child.1 + 1));
        let own = (size_of::<Entry>(), 0);
        match self {
            Self::Empty | Self::Null => own,
            Self::Scalar { text, .. } => (own.0 + text.len(), 0),
            Self::List(items) => items.iter().map(|item| item.measure()).fold(own, sum),
            Self::Map(entries) => {
                entries.iter().flat_map(|(key, node)| [(key.len(), 0), node.measure()]).fold(own, sum)
            }
        }
    }
}

/// Parses one document. Mistakes that leave the tree usable are reported, and parsing goes on.
pub fn parse(source: &Arc<Source>, found: &mut Diagnostics) -> Option<Node> {
    let mut documents = documents(source, &source.text, found)?.into_iter();
    let first = documents.next().unwrap_or_else(|| Located::new(Value::Empty, Span::new(source, 0..0)));
    if let Some(second) = documents.next() {
        let help = "keep one spec in each file, and share settings with `extends`";
        found.error(Code::YamlSyntax, &second.span, "a second document starts here", help);
        return None;
    }
    Some(first)
}

/// Every document that is not empty. `text` is the source's, or one with as many characters in its place.
pub fn documents(source: &Arc<Source>, text: &str, found: &mut Diagnostics) -> Option<Vec<Node>> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        source,
        byte_offsets: source.text.char_indices().map(|(offset, _)| offset).collect(),
        anchors: HashMap::new(),
        expansion: 0,
        found,
    };
    builder.documents().map_err(|fatal| found.push(fatal)).ok()
}

type Fatal<T> = Result<T, Diagnostic>;

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: &'a Arc<Source>,
    /// The parser counts characters, and spans count bytes.
    byte_offsets: Vec<usize>,
    anchors: HashMap<usize, Node>,
    expansion: usize,
    found: &'a mut Diagnostics,
}

impl<'a> Builder<'a> {
    fn documents(&mut self) -> Fatal<Vec<Node>> {
        // The parser takes a NUL for the end of the file, which would lose the rest silently.
        if let Some(offset) = self.source.text.find('\0') {
            let at = Span::new(self.source, offset..offset + 1);
            return Err(fatal(
                Code::YamlSyntax,
                &at,
                "the file holds a NUL character",
                "save it as UTF-8 text",
            ));
        }
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(documents),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, span) => {
                    documents.extend(Some(self.node(event, span, 0)?).filter(|node| !node.is_nothing()));
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Fatal<Node> {
        if depth > MAX_DEPTH {
            return Err(too_deep(&span));
        }
        let (value, anchor, tag) = match event {
            Event::Alias(anchor) => return self.alias(anchor, &span, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let quoted = style != ScalarStyle::Plain || tag.is_some();
                (scalar(text.into_owned(), quoted), anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => (self.list(depth)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.map(depth)?, anchor, tag),
            _ => return Err(fatal(Code::YamlSyntax, &span, "a value is missing here", "add the value")),
        };
        if let Some(tag) = tag.filter(|tag| !is_text_tag(tag)) {
            let help = "remove it, or quote the value if the `!` belongs to the text";
            self.found.error(Code::YamlSyntax, &span, format!("specs have no tag `{tag}`"), help);
        }
        let node = Located::new(value, span);
        if anchor != 0 {
            self.charge(&node, &node.span, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: &Span, depth: usize) -> Fatal<Node> {
        let Some(node) = self.anchors.get(&anchor).cloned() else {
            let help = "use an alias only after the end of the value that it names";
            return Err(fatal(Code::YamlSyntax, span, "this alias refers to the value that holds it", help));
        };
        self.charge(&node, span, depth)?;
        Ok(node)
    }

    fn charge(&mut self, copy: &Value, span: &Span, depth: usize) -> Fatal<()> {
        let (size, height) = copy.measure();
        self.expansion += size;
        if depth + height > MAX_DEPTH {
            return Err(too_deep(span));
        }
        if self.expansion > MAX_EXPANSION {
            let message = format!("aliases expand to more than {} MiB", MAX_EXPANSION >> 20);
            return Err(fatal(Code::LimitExceeded, span, message, "use fewer aliases inside aliases"));
        }
        Ok(())
    }

    fn list(&mut self, depth: usize) -> Fatal<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items)),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Fatal<Value> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut merged = Vec::new();
        let mut seen: HashMap<String, Span> = HashMap::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => break,
                (event, span) => self.node(event, span, depth + 1)?,
            };
            let (event, span) = self.next()?;
            let node = self.node(event, span, depth + 1)?;
            let Value::Scalar { text, quoted } = key.value else {
                let help = "put quotes around it; a `{{ placeholder }}` needs its real value";
                self.found.error(Code::YamlSyntax, &key.span, "a key must be text", help);
                continue;
            };
            if text == "<<" && !quoted {
                // Of several, the last wins, as it does in Go and Python.
                let earlier = std::mem::take(&mut merged);
                self.collect_merged(node, &mut merged);
                merged.extend(earlier);
                continue;
            }
            if let Some(first) = seen.get(&text) {
                let help = format!("join it with the one on line {}, or remove one", first.line());
                self.found.error(Code::DuplicateKey, &key.span, format!("`{text}` appears twice"), help);
                continue;
            }
            seen.insert(text.clone(), key.span.clone());
            entries.push((Located::new(text, key.span), node));
        }
        merged.retain(|(key, _)| seen.insert(key.value.clone(), key.span.clone()).is_none());
        entries.append(&mut merged);
        Ok(Value::Map(entries))
    }

    fn collect_merged(&mut self, node: Node, merged: &mut Vec<Entry>) {
        match node.value {
            Value::Map(entries) => merged.extend(entries),
            Value::List(maps) => maps.into_iter().for_each(|map| self.collect_merged(map, merged)),
            _ => {
                self.found.error(
                    Code::YamlSyntax,
                    &node.span,
                    "`<<` merges only maps",
                    "write `<<: *anchor`",
                );
            }
        }
    }

    fn next(&mut self) -> Fatal<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.span(span.start.index(), span.end.index()))),
            Some(Err(error)) => Err(self.syntax_error(&error)),
            None => Ok((Event::StreamEnd, self.span(0, 0))),
        }
    }

    fn span(&self, start: usize, end: usize) -> Span {
        let byte = |index: usize| self.byte_offsets.get(index).copied().unwrap_or(self.source.text.len());
        Span::new(self.source, byte(start)..byte(end.max(start)))
    }

    fn syntax_error(&self, error: &ScanError) -> Diagnostic {
        let index = error.marker().index();
        let at = self.span(index, index + 1);
        let line = self.source.text.lines().nth(at.line() - 1).unwrap_or_default();
        let help = if line.chars().take_while(|c| c.is_whitespace()).any(|c| c == '\t') {
            "indent with spaces: YAML does not allow tabs there"
        } else {
            "check the indentation, brackets and quotes here and on the line above; quote text that holds `: `"
        };
        fatal(Code::YamlSyntax, &at, format!("this is not valid YAML: {}", error.info()), help)
    }
}

fn scalar(text: String, quoted: bool) -> Value {
    match text.as_str() {
        "" if !quoted => Value::Empty,
        "null" | "Null" | "NULL" | "~" if !quoted => Value::Null,
        _ => Value::Scalar { text, quoted },
    }
}

fn is_text_tag(tag: &Tag) -> bool {
    tag.is_yaml_core_schema() && tag.suffix == "str"
}

fn too_deep(span: &Span) -> Diagnostic {
    fatal(Code::LimitExceeded, span, format!("values are nested more than {MAX_DEPTH} deep"), "flatten them")
}

fn fatal(code: Code, at: &Span, message: impl Into<String>, help: &str) -> Diagnostic {
    Diagnostic::error(code, message, help).at(at)
}
