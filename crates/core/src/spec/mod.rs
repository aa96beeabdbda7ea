//! What the user wrote, with the position of every value. Defaults and checks belong to `cluster`.

mod access;
mod addon;
mod cloud;
mod control_plane;
mod eks;
pub mod extends;
mod field;
mod file;
mod helm;
mod kops;
mod kubeadm;
mod network;
mod pool;
mod read;
mod reference;
mod root;
mod scalar;
mod section;
mod settings;
mod terraform;
mod values;
pub mod yaml;

pub use access::*;
pub use addon::*;
pub use cloud::*;
pub use control_plane::*;
pub use eks::*;
pub use field::{Field, List, Located, Named};
pub use file::{File, ReadFile};
pub use helm::*;
pub use kops::*;
pub use kubeadm::*;
pub use network::*;
pub use pool::*;
pub use read::Platform;
use read::{Read, Reader};
pub use reference::Reference;
pub use root::*;
pub use scalar::Scalar;
use serde_json::json;
pub use settings::{
    ChartValues, CheckedSettings, Flag, Settings, ValuesFile, expression_of, json_like_go, json_of,
};
pub use terraform::*;
pub use values::{Form, MAX_ENTRIES, OrList};
pub use yaml::Node;

use crate::diagnostic::Diagnostics;

/// Reads a document whose `extends` has been merged.
pub fn read(document: &Node, read_file: ReadFile, found: &mut Diagnostics) -> Option<Located<Spec>> {
    let mut reader = Reader { platform: None, read_file, found: Diagnostics::default() };
    reader.platform = document.entry("platform").and_then(|(_, node)| Platform::read(node, &mut reader));
    // Any error in `platform` is reported by the second read, with the other fields.
    reader.found = std::mem::take(found);
    let spec = Spec::read(document, &mut reader);
    *found = reader.found;
    Some(Located::new(spec?, document.span.clone()))
}

/// The JSON Schema for editors. It requires nothing, because `extends` may supply any field.
pub fn json_schema() -> serde_json::Value {
    let mut schema =
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "terrakeel/v1 spec" });
    if let (Some(schema), serde_json::Value::Object(body)) = (schema.as_object_mut(), Spec::schema()) {
        schema.extend(body);
    }
    extends::allow_edits(&mut schema);
    schema
}
