//! Something that the kubelet refuses, and the paths of the fields that cause it.

use crate::diagnostic::Span;
use crate::spec::CheckedSettings;

pub struct Refusal {
    pub paths: Vec<Vec<String>>,
    pub message: String,
    pub help: String,
}

impl Refusal {
    pub fn of(fields: &[&str], message: impl Into<String>, help: impl Into<String>) -> Self {
        let paths = fields.iter().map(|field| vec![(*field).to_owned()]).collect();
        Self { paths, message: message.into(), help: help.into() }
    }

    pub fn of_entry(field: &str, key: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { paths: vec![vec![field.to_owned(), key.to_owned()]], ..Self::of(&[], message, help) }
    }

    pub fn span_in<'a>(&self, written: &'a CheckedSettings) -> Option<&'a Span> {
        let span_of =
            |path: &Vec<String>| written.span_of(&path.iter().map(String::as_str).collect::<Vec<_>>());
        self.paths.iter().find_map(span_of)
    }
}
