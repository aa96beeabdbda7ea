//! How a rule reads the input, and says what became of it.
//!
//! Reading a field does not carry it. It is carried once a `Draft` that is `of` it is in the written spec,
//! or a rule gives a verdict. Whatever is left is reported as dropped.

use super::draft::Draft;
use super::input::{Input, Origin, Part, Shape};
use super::report::{Status, Verdict};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};

/// A place in the input, which may hold nothing. A `null` counts as nothing.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    input: &'a Input,
    /// Its own part or, if it is absent, the nearest one above it.
    index: usize,
    exists: bool,
}

impl<'a> Field<'a> {
    pub(super) fn new(input: &'a Input, index: usize) -> Self {
        Self { input, index, exists: true }
    }

    fn part(self) -> Option<&'a Part> {
        self.exists.then(|| &self.input.parts[self.index])
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let children = self.part().map_or(&[][..], |part| &part.children);
        children.iter().map(move |&index| Self::new(self.input, index))
    }

    /// The field at a path of keys, such as `ssh.allow`.
    pub fn get(self, path: &str) -> Self {
        path.split('.').fold(self, Self::child)
    }

    /// The field under one key, which may hold dots.
    pub fn child(self, key: &str) -> Self {
        let absent = Self { exists: false, ..self };
        let Some(part) = self.part().filter(|_| self.is_map() || self.mismatch("a map")) else {
            return absent;
        };
        part.asked.borrow_mut().push(key.to_owned());
        self.children().find(|child| child.key() == key).unwrap_or(absent)
    }

    pub fn is_set(self) -> bool {
        self.part().is_some_and(|part| !matches!(part.shape, Shape::Nothing))
    }

    pub fn is_map(self) -> bool {
        self.part().is_some_and(|part| matches!(part.shape, Shape::Map))
    }

    pub fn is_list(self) -> bool {
        self.part().is_some_and(|part| matches!(part.shape, Shape::List))
    }

    /// This field if it is set, or else `other`.
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    pub fn key(self) -> &'a str {
        self.part().map_or("", |part| &part.key)
    }

    pub fn span(self) -> &'a Span {
        &self.input.parts[self.index].span
    }

    pub(super) fn origin(self) -> Option<Origin> {
        self.exists.then_some(Origin(self.index))
    }

    /// Like each reader below, it drops a value of another shape and gives nothing. `""` is nothing too, as
    /// it is to a Go program.
    pub fn text(self) -> Option<&'a str> {
        match &self.part()?.shape {
            Shape::Scalar { text, .. } => Some(text.as_str()).filter(|text| !text.is_empty()),
            _ => self.mismatch("one value").then_some(""),
        }
    }

    /// Both tools read YAML 1.1, where `yes` and `off` are booleans.
    pub fn flag(self) -> Option<bool> {
        match self.text()?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => Some(true),
            "false" | "no" | "off" | "n" => Some(false),
            _ => self.mismatch("`true` or `false`").then_some(false),
        }
    }

    pub fn is_true(self) -> bool {
        self.flag() == Some(true)
    }

    pub fn number(self) -> Option<u32> {
        self.text()?.parse().ok().or_else(|| self.mismatch("a whole number").then_some(0))
    }

    pub fn items(self) -> Vec<Self> {
        let is_list = self.is_list() || self.mismatch("a list");
        self.children().filter(|item| is_list && item.is_set()).collect()
    }

    /// The values of a map whose keys the user chooses; see `key`.
    pub fn entries(self) -> Vec<Self> {
        let is_map = self.is_map() || self.mismatch("a map");
        self.children().filter(|_| is_map).collect()
    }

    /// Always false, so that it can end a condition.
    fn mismatch(self, expected: &str) -> bool {
        let is_blank = |part: &Part| match &part.shape {
            Shape::Scalar { text, .. } => text.is_empty(),
            _ => part.children.is_empty(),
        };
        if let Some(part) = self.part().filter(|part| !is_blank(part)) {
            let name = if part.key.is_empty() { &part.path } else { &part.key };
            self.dropped(format!("`{name}` should be {expected}"), "correct the source and import again");
        }
        false
    }

    /// The whole value as it stands, each leaf `of` its own source. Nothing if it is absent, null or empty.
    pub fn copy(self) -> Option<Draft> {
        let is_filled = self.children().next().is_some() || self.text().is_some();
        is_filled.then(|| self.verbatim())
    }

    fn verbatim(self) -> Draft {
        let draft = match self.part().map(|part| &part.shape) {
            Some(Shape::Scalar { text, quoted: true }) => text.as_str().into(),
            Some(Shape::Scalar { text, quoted: false }) => Draft::unquoted(text),
            Some(Shape::List) => self.children().map(Self::verbatim).collect(),
            Some(Shape::Map) => self.children().map(|child| (child.key(), child.verbatim())).collect(),
            Some(Shape::Nothing) | None => Draft::unquoted("null"),
        };
        draft.of(self)
    }

    /// Whether both hold the same, whatever the order of their keys.
    pub fn equals(self, other: Self) -> bool {
        match (self.part().map(|part| &part.shape), other.part().map(|part| &part.shape)) {
            (Some(Shape::Scalar { text, .. }), Some(Shape::Scalar { text: theirs, .. })) => text == theirs,
            _ if self.children().count() != other.children().count() => false,
            (Some(Shape::List), Some(Shape::List)) => {
                self.children().zip(other.children()).all(|(own, theirs)| own.equals(theirs))
            }
            (Some(Shape::Map), Some(Shape::Map)) => (self.children())
                .all(|own| other.children().any(|theirs| own.key() == theirs.key() && own.equals(theirs))),
            _ => !self.is_set() && !other.is_set(),
        }
    }

    /// The cluster has this with no line in the spec. Like the other verdicts, it holds for every leaf within.
    pub fn carried(self, note: impl Into<String>) {
        self.judge(Status::Carried, note.into());
    }

    /// Its purpose is met another way. Behaviour that is lost is `dropped`.
    pub fn changed(self, note: impl Into<String>) {
        self.judge(Status::Changed, note.into());
    }

    pub fn dropped(self, reason: impl AsRef<str>, remedy: &str) {
        self.judge(Status::Dropped, format!("{}; {remedy}", reason.as_ref()));
    }

    fn judge(self, status: Status, note: String) {
        if self.is_set() {
            self.input.judge(self.index, &Verdict { status, note, subject: self.index });
        }
    }

    /// Ends the import, since no spec could describe this cluster.
    pub fn refusal(self, message: impl Into<String>, help: impl Into<String>) -> Diagnostics {
        Diagnostic::error(Code::NotImportable, message, help).at(self.span()).into()
    }
}
