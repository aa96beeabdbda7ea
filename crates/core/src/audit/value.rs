//! Reads the untyped values of attributes.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use serde_saphyr::options::DuplicateKeyPolicy;

/// The items of a list. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of a list, or the value itself.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The strings in a list, or the string itself.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    one_or_many(value).iter().filter_map(Value::as_str)
}

/// Terraform accepts `"443"` for 443, and a tool that rewrote the JSON may have written `443.0`.
pub fn integer(value: &Value) -> Option<u64> {
    match value {
        Value::String(text) => text.parse().ok(),
        _ => value.as_u64().or_else(|| value.as_f64()?.to_string().parse().ok()),
    }
}

/// Parses embedded YAML. The last of two equal keys wins, as in the Go programs that consume it. The error
/// quotes none of the text, which may be a Secret.
pub fn yaml_documents(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| match error.location() {
        Some(location) => format!("cannot be parsed at line {}", location.line()),
        None => "cannot be parsed".to_owned(),
    })
}

/// User data as text, whether it is encoded in Base64 or not.
pub fn decoded(raw: &str) -> String {
    let text = BASE64_STANDARD.decode(raw).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.unwrap_or_else(|| raw.to_owned())
}
