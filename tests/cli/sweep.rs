//! The case tables in `tests/sweep`. Other tests run their cases; these keep the tables complete and valid.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::schema::unused_fields;
use crate::support::{Project, read_yaml, repository};

const PLATFORMS: [&str; 4] = ["eks", "kops", "hosts", "gce"];
const IMPACTS: [&str; 5] = ["none", "restart", "outage", "data-loss", "refused"];
/// These describe the file and not the cluster, so no change of them reaches a plan.
const ABOUT_THE_FILE: [&str; 2] = ["apiVersion", "extends"];

struct Case {
    /// As `unused_fields` writes them, with `.*` for the items of a list.
    fields: Vec<String>,
    /// The spec that the case starts from, and then one for each of its values.
    specs: Vec<Value>,
    impacts: Vec<String>,
}

fn cases(platform: &str) -> Vec<Case> {
    let table = read_yaml(&repository(&format!("tests/sweep/{platform}.yaml")));
    let words = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let case = |case: &Value| {
        let base = &table["base"];
        let start = case.get("given").map_or_else(|| base.clone(), |given| patched(base, given));
        let mut specs = vec![start.clone()];
        specs.extend(case["values"].as_array().unwrap().iter().map(|value| patched(&start, value)));
        let fields = words(&case["fields"]).iter().map(|field| field.replace("[]", ".*")).collect();
        Case { fields, specs, impacts: words(&case["impact"]) }
    };
    table["cases"].as_array().unwrap().iter().map(case).collect()
}

/// Applies a JSON merge patch (RFC 7386).
pub fn patched(target: &Value, patch: &Value) -> Value {
    let Some(patch) = patch.as_object() else { return patch.clone() };
    let mut result = target.as_object().cloned().unwrap_or_default();
    for (key, value) in patch {
        if value.is_null() {
            result.remove(key);
        } else {
            result.insert(key.clone(), patched(&target[key], value));
        }
    }
    result.into()
}

/// Every value that a spec has for a field.
fn values_at<'a>(value: &'a Value, steps: &[&str]) -> Vec<&'a Value> {
    let Some((step, rest)) = steps.split_first() else { return vec![value] };
    let children: Vec<&Value> = match (*step, value) {
        ("*", Value::Array(items)) => items.iter().collect(),
        ("*", Value::Object(map)) => map.values().collect(),
        _ => value.get(step).into_iter().collect(),
    };
    children.into_iter().flat_map(|child| values_at(child, rest)).collect()
}

#[test]
fn every_field_has_a_case() {
    for platform in PLATFORMS {
        let named: Vec<String> = cases(platform).into_iter().flat_map(|case| case.fields).collect();
        let mut fields = unused_fields(platform, &[]);
        let unknown: Vec<_> = named.iter().filter(|name| !fields.contains(name)).collect();
        assert!(unknown.is_empty(), "{platform} has no fields {unknown:?}");
        // A case for a field is also one for the sections around it.
        fields.retain(|field| !named.iter().any(|name| format!("{name}.").starts_with(&format!("{field}."))));
        assert_eq!(fields, ABOUT_THE_FILE, "add cases to tests/sweep/{platform}.yaml");
    }
}

#[test]
fn each_case_changes_the_fields_that_it_names() {
    for platform in PLATFORMS {
        for case in cases(platform) {
            for field in &case.fields {
                let steps: Vec<_> = field.split('.').collect();
                let start = values_at(&case.specs[0], &steps);
                let is_changed = case.specs.iter().any(|spec| values_at(spec, &steps) != start);
                assert!(is_changed, "{platform}: a case names {field}, and does not change it");
            }
        }
    }
}

#[test]
fn each_transition_has_an_impact() {
    for platform in PLATFORMS {
        for Case { fields, specs, impacts } in cases(platform) {
            assert_eq!(impacts.len(), specs.len(), "{platform}: {fields:?}");
            assert!(impacts.iter().all(|word| IMPACTS.contains(&word.as_str())), "{platform}: {impacts:?}");
        }
    }
}

#[test]
fn every_spec_passes_check() {
    let files = repository("tests/sweep/files");
    for platform in PLATFORMS {
        let specs: BTreeSet<String> =
            cases(platform).iter().flat_map(|case| &case.specs).map(Value::to_string).collect();
        for spec in specs {
            let run = Project::with(&spec.replace("SWEEP_FILES", files.to_str().unwrap())).run(&["check"]);
            assert_eq!(run.status, Some(0), "{spec}\n{}", run.stderr);
        }
    }
}
