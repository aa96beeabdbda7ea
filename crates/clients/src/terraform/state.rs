//! A state, as `state pull` prints it.

use serde::Deserialize;
use serde_json::Value;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

/// Holds secrets, and so has no `Debug`.
#[derive(Clone, Default)]
pub struct State {
    pub lineage: String,
    pub serial: u64,
    resources: Vec<StateResource>,
    outputs: Value,
    text: String,
}

/// One instance of a managed resource.
#[derive(Clone)]
pub struct StateResource {
    pub address: String,
    /// The resource type.
    pub kind: String,
    pub name: String,
    pub attributes: Value,
    /// Terraform would replace it.
    pub is_tainted: bool,
}

impl State {
    /// Empty text is the empty state.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let Stored { lineage, serial, resources, outputs } =
            serde_json::from_str(text).map_err(|error| unreadable("state", &error))?;
        let managed = resources.into_iter().filter(|resource| resource.mode == "managed");
        let resources = managed.flat_map(StoredResource::into_instances).collect();
        Ok(Self { lineage, serial, resources, outputs, text: text.to_owned() })
    }

    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    /// An object that has been replaced but not yet deleted follows its replacement, under the same address.
    pub fn resources(&self) -> impl Iterator<Item = &StateResource> {
        self.resources.iter()
    }

    /// Null if there is no such output.
    pub fn output(&self, name: &str) -> &Value {
        &self.outputs[name]["value"]
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text with the next serial number. Terraform skips writing a state that has not changed.
    pub fn next_text(&self) -> String {
        let Some((before, after)) = self.text.split_once("\"serial\"") else { return self.text.clone() };
        let rest = after.trim_start_matches(|c: char| c == ':' || c.is_whitespace() || c.is_ascii_digit());
        format!("{before}\"serial\": {}{rest}", self.serial + 1)
    }
}

/// The JSON may hold secrets, and serde quotes the value that it refuses, so only the place is reported.
pub(super) fn unreadable(what: &str, error: &serde_json::Error) -> Diagnostic {
    let message = format!("cannot read the {what}: unexpected JSON at {}:{}", error.line(), error.column());
    let help = "check that OpenTofu or Terraform wrote it and that it is whole; a newer release of either may need a newer terrakeel";
    Diagnostic::error(Code::EngineFailed, message, help)
}

#[derive(Deserialize)]
struct Stored {
    lineage: String,
    serial: u64,
    /// Required, so that an encrypted state is not taken for an empty one.
    resources: Vec<StoredResource>,
    #[serde(default)]
    outputs: Value,
}

#[derive(Deserialize)]
struct StoredResource {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    instances: Vec<StoredInstance>,
}

#[derive(Deserialize)]
struct StoredInstance {
    index_key: Option<Value>,
    status: Option<String>,
    #[serde(default)]
    attributes: Value,
}

impl StoredResource {
    fn into_instances(self) -> impl Iterator<Item = StateResource> {
        let Self { module, kind, name, instances, .. } = self;
        let module = module.map(|module| module + ".").unwrap_or_default();
        instances.into_iter().map(move |StoredInstance { index_key, status, attributes }| {
            let index = index_key.map(|key| format!("[{key}]")).unwrap_or_default();
            let address = format!("{module}{kind}.{name}{index}");
            let is_tainted = status.is_some_and(|status| status == "tainted");
            StateResource { address, kind: kind.clone(), name: name.clone(), attributes, is_tainted }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_the_instances_of_managed_resources() {
        let stored = json!({"lineage": "l", "serial": 3, "resources": [
            {"mode": "data", "type": "a", "name": "read", "instances": [{}]},
            {"mode": "managed", "type": "a", "name": "each", "instances": [{"index_key": "x"}]},
            {"mode": "managed", "module": "module.m", "type": "a", "name": "b", "instances": [{"index_key": 0}]},
        ]});
        let state = State::parse(&stored.to_string()).unwrap();
        let addresses: Vec<_> = state.resources().map(|resource| &resource.address).collect();
        assert_eq!(addresses, [r#"a.each["x"]"#, "module.m.a.b[0]"]);
    }

    #[test]
    fn the_next_text_differs_only_in_its_serial() {
        let text = r#"{"serial":9,"lineage":"l","resources":[],"outputs":{"serial":{"value":1e400}}}"#;
        let state = State { serial: 9, text: text.to_owned(), ..State::default() };
        assert_eq!(state.next_text(), text.replace(":9", ": 10"));
    }

    #[test]
    fn only_a_state_without_resources_is_empty() {
        assert!(State::parse("\n").unwrap().is_empty());
        assert!(State::parse(r#"{"lineage": "l", "serial": 3, "encrypted_data": "..."}"#).is_err());
        assert!(State::parse(r#"{"lineage": "l", "ser"#).is_err());
    }
}
