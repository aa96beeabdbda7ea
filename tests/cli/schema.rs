//! The JSON Schema, as an editor would use it.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{ANY_SPEC, Project, completed, read_yaml, yaml_files};

pub fn schema() -> Value {
    Project::empty().run(&["schema"]).exits(0).json()
}

/// Every field with its path, such as `pools.*.taints[].key`, parents first.
pub fn fields(schema: &Value, path: &str) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        found.push((path.clone(), field.clone()));
        found.extend(fields(field, &path));
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        found.extend(
            schema.get(keyword).into_iter().flat_map(|inner| fields(inner, &format!("{path}{step}"))),
        );
    }
    let forms = schema["anyOf"].as_array().into_iter().flatten();
    found.extend(
        forms.filter(|form| !is_expression(form) && !is_edit(form)).flat_map(|form| fields(form, path)),
    );
    found
}

/// The paths of a platform's fields that none of `specs` has.
pub fn unused_fields(platform: &str, specs: &[PathBuf]) -> Vec<String> {
    let specs: Vec<Value> = specs.iter().map(|path| read_yaml(path)).collect();
    let (mut foreign, mut unused) = (Vec::<String>::new(), Vec::new());
    for (path, field) in fields(&schema(), "") {
        let path = path.replace("[]", ".*");
        let limit = field["description"].as_str().unwrap().split_once(" Only on ");
        if limit.is_some_and(|(_, platforms)| !platforms.contains(platform)) {
            foreign.push(format!("{path}."));
        } else if !foreign.iter().any(|parent| path.starts_with(parent))
            && !specs.iter().any(|spec| is_written(spec, &path.split('.').collect::<Vec<_>>()))
        {
            unused.push(path);
        }
    }
    unused
}

fn is_written(value: &Value, steps: &[&str]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    match (*step, value) {
        ("*", Value::Array(items)) => items.iter().any(|item| is_written(item, rest)),
        ("*", Value::Object(map)) => map.values().any(|item| is_written(item, rest)),
        _ => value.get(step).is_some_and(|inner| is_written(inner, rest)),
    }
}

/// Unlike the CRD's own schema, it refuses a misspelt field.
pub fn crd_validator(crd: &Value) -> jsonschema::Validator {
    let mut schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    forbid_unknown_fields(&mut schema);
    jsonschema::validator_for(&schema).unwrap()
}

fn forbid_unknown_fields(schema: &mut Value) {
    if schema.get("properties").is_some() {
        schema["additionalProperties"] = false.into();
    }
    let Some(schema) = schema.as_object_mut() else { return };
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(forbid_unknown_fields),
            ("items" | "additionalProperties", inner) => forbid_unknown_fields(inner),
            _ => {}
        }
    }
}

/// Whether this is the `{terraform: EXPRESSION}` form of an id.
pub fn is_expression(schema: &Value) -> bool {
    schema["properties"].get("terraform").is_some()
}

/// Whether this is the form of a list that edits the inherited one.
pub fn is_edit(schema: &Value) -> bool {
    schema["properties"].get("remove").is_some()
}

#[test]
fn it_is_a_valid_schema_that_describes_every_field() {
    let schema = schema();
    jsonschema::meta::validate(&schema).unwrap();
    let fields = fields(&schema, "");
    assert!(fields.iter().any(|(path, _)| path == "pools.*.taints[].key"));
    for (path, field) in fields {
        assert!(field["description"].as_str().unwrap().ends_with('.'), "{path}");
    }
}

#[test]
fn it_accepts_the_examples() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for example in yaml_files("examples", "") {
        let spec = read_yaml(&example);
        assert_eq!(
            validator.validate(&spec).map_err(|error| error.to_string()),
            Ok(()),
            "{}",
            example.display()
        );
    }
}

#[test]
fn it_refuses_the_shapes_that_check_refuses() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let mistakes = [
        "colour: red",
        "platform: mainframe",
        "apiVersion: terrakeel/v0",
        "name: [a]",
        "tags: {a: {b: c}}",
        "pools: [web]",
        "pools: {web: {colour: red}}",
        "pools: {web: {size: -1}}",
        "pools: {web: {size: {min: few, max: 3}}}",
        "pools: {web: {machineTypes: m5.large}}",
        "pools: {web: {taints: [{key: a, effect: Never}]}}",
        "network: {vpc: {teraform: local.vpc}}",
    ];
    for mistake in mistakes {
        let spec = completed(mistake, ANY_SPEC);
        assert!(!validator.is_valid(&serde_saphyr::from_str(&spec).unwrap()), "{mistake}");
        Project::with(&spec).run(&["check"]).exits(1);
    }
    assert!(!validator.is_valid(&json!([])));
}
