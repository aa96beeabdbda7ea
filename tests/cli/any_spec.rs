//! Any spec that passes `check` renders HCL and YAML that parse, on every platform.
//!
//! A random spec is hardly ever valid. So the examples, and the specs that use every field, are changed
//! one step at a time, and a step is kept if `check` accepts it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::any_input::{assert_renders, odd_value, pointers, runner_of};
use crate::any_text::text;
use crate::schema::{schema, unused_fields};
use crate::support::{Project, read_yaml, yaml_files};

const STEPS: usize = 10;

#[derive(Debug, Clone)]
enum Change {
    /// Takes the field from another spec.
    Graft(Index),
    Remove,
    /// Another value that the schema allows.
    Vary(Index, String),
    Replace(Value),
    /// Copies an entry of a map under a new key.
    Copy(String),
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        4 => any::<Index>().prop_map(Change::Graft),
        1 => Just(Change::Remove),
        4 => (any::<Index>(), text()).prop_map(|(pick, text)| Change::Vary(pick, text)),
        1 => odd_value().prop_map(Change::Replace),
        1 => "[a-z0-9][a-z0-9-]{0,20}|for|null|main|default|control-plane".prop_map(Change::Copy),
    ]
}

/// The forms that the schema has for the value at a pointer.
fn forms<'a>(schema: &'a Value, pointer: &str) -> Vec<&'a Value> {
    fn flat(schema: &Value) -> Vec<&Value> {
        schema["anyOf"].as_array().map_or(vec![schema], |forms| forms.iter().flat_map(flat).collect())
    }
    pointer.split('/').skip(1).fold(vec![schema], |forms, step| {
        let inner =
            |form: &'a Value| [&form["properties"][step], &form["items"], &form["additionalProperties"]];
        forms.into_iter().flat_map(inner).filter(|form| form.is_object()).flat_map(flat).collect()
    })
}

fn choices(forms: &[&Value], old: &Value, text: &str) -> Vec<Value> {
    let of_form = |form: &&Value| match (form["enum"].as_array(), form["type"].as_str()) {
        (Some(words), _) => words.clone(),
        (_, Some("boolean")) => vec![json!(true), json!(false)],
        (_, Some("integer")) => [0, 1, 3, old.as_u64().unwrap_or(1) * 2].map(Value::from).into(),
        _ if form["properties"].get("terraform").is_some() => {
            vec![json!({ "terraform": "a ? b[\"c\"] : d" })]
        }
        (_, Some("object")) => vec![json!({})],
        (_, Some("array" | "null")) => Vec::new(),
        _ => vec![json!(text), json!(format!("{}0", old.as_str().unwrap_or("a")))],
    };
    let typed: Vec<Value> = forms.iter().flat_map(of_form).collect();
    if forms.is_empty() { vec![json!(text), json!({ text: [text] })] } else { typed }
}

/// `None` if the change does not apply at this position.
fn changed(
    spec: &Value,
    position: Index,
    change: &Change,
    donors: &[Value],
    schema: &Value,
) -> Option<Value> {
    let source = if let Change::Graft(donor) = change { donor.get(donors) } else { spec };
    let pointer = position.get(&pointers(source, "")).clone();
    let (old, (parent, key)) = (source.pointer(&pointer)?.clone(), pointer.rsplit_once('/')?);
    let (mut new, key) = (spec.clone(), key.replace("~1", "/").replace("~0", "~"));
    match change {
        Change::Graft(_) => {
            // A pool's field goes to any pool.
            let pools: Vec<&String> =
                spec["pools"].as_object().into_iter().flatten().map(|(name, _)| name).collect();
            let is_of_pool =
                parent.starts_with("/pools/") && parent.matches('/').count() == 2 && !pools.is_empty();
            let parent =
                if is_of_pool { format!("/pools/{}", position.get(&pools)) } else { parent.to_owned() };
            new.pointer_mut(&parent)?.as_object_mut()?.insert(key, old);
        }
        Change::Remove => drop(new.pointer_mut(parent)?.as_object_mut()?.shift_remove(&key)),
        Change::Vary(pick, text) => {
            let choices = choices(&forms(schema, &pointer), &old, text);
            *new.pointer_mut(&pointer)? = (!choices.is_empty()).then(|| pick.get(&choices))?.clone();
        }
        Change::Replace(value) => *new.pointer_mut(&pointer)? = value.clone(),
        Change::Copy(name) => {
            forms(schema, parent).iter().find(|form| form["additionalProperties"].is_object())?;
            new.pointer_mut(parent)?.as_object_mut()?.insert(name.clone(), old);
        }
    }
    (new != *spec && new["platform"] == spec["platform"]).then_some(new)
}

fn draw<T>(strategy: &impl Strategy<Value = T>, runner: &mut TestRunner) -> T {
    strategy.new_tree(runner).unwrap().current()
}

fn assert_output_parses(spec: &Value) {
    let rendered = assert_renders(&spec.to_string());
    let is_generated_yaml = |path: &str| {
        ["kops/", "ansible/group_vars/", "ansible/inventory"].iter().any(|prefix| path.starts_with(prefix))
    };
    for (path, text) in rendered.files.iter().filter(|(path, _)| is_generated_yaml(path)) {
        let error = serde_saphyr::granit_parser::Parser::new_from_str(text).find_map(Result::err);
        assert_eq!(error, None, "{path}:\n{text}");
    }
    for command in [&["render", "--check", "--out", "out"][..], &["cost"], &["explain", "deployer"]] {
        rendered.project.run(command).exits(0);
    }
}

#[expect(clippy::print_stdout, reason = "the figures are for `--nocapture`")]
fn assert_any_renders(platform: &str, full_specs: Vec<PathBuf>) {
    let paths = full_specs.into_iter().chain(yaml_files("examples", platform));
    let donors: Vec<Value> =
        paths.map(|path| read_yaml(&path)).filter(|spec| spec["extends"].is_null()).collect();
    let (mut runner, schema, project) = (runner_of(24), schema(), Project::empty());
    let mut specs: Vec<Value> = donors.iter().cycle().take(runner.config().cases as usize).cloned().collect();
    let files: Vec<String> = (0..specs.len()).map(|index| format!("{index}.yaml")).collect();
    let check: Vec<&str> = ["check"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let (steps, mut kept) = ((any::<Index>(), change()), 0);
    for _ in 0..STEPS {
        let mut candidates = Vec::new();
        for (spec, file) in specs.iter().zip(&files) {
            let mut attempts = std::iter::repeat_with(|| draw(&steps, &mut runner));
            let candidate =
                attempts.find_map(|(position, change)| changed(spec, position, &change, &donors, &schema));
            project.write(file, json!(candidate).to_string());
            candidates.extend(candidate);
        }
        let run = project.run(&check);
        assert!(matches!(run.status, Some(0 | 1)), "{}", run.stderr.rsplit("\n\n").next().unwrap());
        let valid: BTreeSet<&str> =
            run.stdout.lines().filter_map(|line| line.strip_suffix(" is valid")).collect();
        for ((spec, candidate), file) in specs.iter_mut().zip(candidates).zip(&files) {
            if valid.contains(file.as_str()) {
                (*spec, kept) = (candidate, kept + 1);
            }
        }
    }
    for (spec, file) in specs.iter().zip(&files) {
        assert_output_parses(spec);
        project.write(file, spec.to_string());
    }

    let tried = specs.len() * STEPS;
    let paths: Vec<PathBuf> = files.iter().map(|file| project.path(file)).collect();
    let (unused, fields) = (unused_fields(platform, &paths).len(), unused_fields(platform, &[]).len());
    println!("{platform}: kept {kept} of {tried} changes; {unused} of {fields} fields unused");
    assert!(kept * 100 >= tried * 30, "`check` accepted only {kept} of {tried} changes");
    assert!(unused * 100 <= fields * 15, "no spec has {unused} of the {fields} fields");
}

#[test]
fn on_eks() {
    assert_any_renders("eks", yaml_files("tests/cli/eks/specs", ""));
}

#[test]
fn on_kops() {
    assert_any_renders("kops", yaml_files("tests/cli/kops/specs", ""));
}

#[test]
fn on_hosts() {
    assert_any_renders("hosts", yaml_files("tests/cli/kubeadm/specs", "hosts"));
}

#[test]
fn on_gce() {
    assert_any_renders("gce", yaml_files("tests/cli/kubeadm/specs", "gce"));
}
