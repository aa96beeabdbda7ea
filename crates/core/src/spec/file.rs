//! A file that a spec names.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Node;
pub use super::read::ReadFile;
use super::read::{Read, Reader};
use super::yaml::{self, Budget};
use crate::diagnostic::{Diagnostics, Source};

/// Its path is relative to the spec file in which it is written, so it stays the same file through `extends`.
#[derive(Clone)]
pub struct File(pub Arc<Source>);

impl File {
    /// Its YAML documents, as Helm and kubectl parse them.
    pub fn documents(&self, found: &mut Diagnostics) -> Option<Vec<Node>> {
        yaml::parse_like_go(&mut Budget::default(), &self.0, &self.0.text, found)
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.path.fmt(f)
    }
}

impl Read for File {
    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        let written = String::read(node, reader)?;
        let path = node.span.source.path.parent().unwrap_or(Path::new("")).join(written);
        (reader.read_file)(&path).map(Self).map_err(|error| reader.found.push(error.at(&node.span))).ok()
    }

    fn schema() -> Json {
        json!({ "type": "string" })
    }
}
