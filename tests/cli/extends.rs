//! `extends`.

use crate::support::{ANY_SPEC, Project, Rendered, assert_has, completed};

/// Asserts that `overlay` on `base` renders what `joined` does.
#[track_caller]
fn assert_gives(base: &str, overlay: &str, joined: &str) {
    let project = Rendered::of(&completed(joined, ANY_SPEC)).project;
    project.write("base.yaml", completed(base, ANY_SPEC));
    project.write("cluster.yaml", format!("extends: base.yaml\nname: demo\n{overlay}"));
    project.run(&["render", "--check", "--out", "out"]).exits(0);
}

#[test]
fn maps_merge_at_every_depth() {
    assert_gives(
        "pools: {web: {size: {min: 1, max: 3}, labels: {a: one, b: two}}}",
        "pools: {web: {size: {max: 9}, labels: {b: three}}, jobs: {}}",
        "pools: {web: {size: {min: 1, max: 9}, labels: {a: one, b: three}}, jobs: {}}",
    );
}

#[test]
fn lists_are_replaced() {
    let pool = |types: &str| format!("pools: {{web: {{machineTypes: [{types}]}}}}");
    assert_gives(&pool("m5.large, m5a.large"), &pool("c5.large"), &pool("c5.large"));
}

#[test]
fn an_environment_adds_removes_and_overrides_entries() {
    let grant =
        |name: &str, rest: &str| format!("{{principal: 'arn:aws:iam::123456789012:role/{name}'{rest}}}");
    let [admin, dev, old] = [("ops", ", role: admin"), ("dev", ", role: view"), ("old", ", role: view")]
        .map(|(name, rest)| grant(name, rest));
    let [editor, qa] = ["dev", "qa"].map(|name| grant(name, ", role: edit"));
    assert_gives(
        &format!("access: [{admin}, {dev}, {old}]"),
        &format!("access: {{add: [{editor}, {qa}], remove: [{}, {old}]}}", grant("dev", "")),
        &format!("access: [{admin}, {editor}, {qa}]"),
    );
    let [web, job] =
        ["web", "job"].map(|name| format!("{{name: {name}, namespace: shop, permissions: [xray]}}"));
    assert_gives("", &format!("serviceAccounts: {{add: [{web}]}}"), &format!("serviceAccounts: [{web}]"));
    assert_gives(
        &format!("serviceAccounts: [{web}, {job}]"),
        "serviceAccounts: {remove: [{name: web, role: null}]}",
        &format!("serviceAccounts: [{job}]"),
    );
}

#[test]
fn an_edit_that_does_nothing_is_an_error() {
    let validator = jsonschema::validator_for(&crate::schema::schema()).unwrap();
    for (edit, code, fits_schema) in [
        ("{remove: [{name: wbe}]}", "invalid-extends", true),
        ("{remove: [{}]}", "invalid-extends", true),
        ("{add: {name: job}}", "invalid-value", false),
        ("{append: []}", "unknown-field", false),
        ("{add: [{name: job, namespace: shop, permissions: [xray], colour: red}]}", "unknown-field", false),
    ] {
        let spec = format!("extends: base.yaml\nname: qa\nserviceAccounts: {edit}\n");
        let project = Project::with(&spec);
        let account = "{name: web, namespace: shop, permissions: [xray]}";
        project.write("base.yaml", format!("{ANY_SPEC}serviceAccounts: [{account}]"));
        assert_eq!(project.run_json(&["check"]).exits(1).findings(), [format!("{code} cluster.yaml:3")]);
        assert_eq!(validator.is_valid(&serde_saphyr::from_str(&spec).unwrap()), fits_schema, "{edit}");
    }
}

#[test]
fn a_short_form_and_a_long_one_replace_each_other() {
    let [short, long] = ["pools: {web: {size: 4}}", "pools: {web: {size: {min: 1, max: 3}}}"];
    assert_gives(short, long, long);
    assert_gives(long, short, short);
}

#[test]
fn null_removes_a_key_at_every_depth() {
    assert_gives(
        "tags: {a: b}\npools: {old: {}, web: {size: 7, labels: {a: one, b: two}}}",
        "tags: null\npools: {old: null, web: {size: ~, labels: {a: null}}}",
        "pools: {web: {labels: {b: two}}}",
    );
}

#[test]
fn a_null_that_removes_nothing_and_a_key_with_no_value_are_refused() {
    let project = Project::with("extends: base.yaml\npools:\n  wbe: null\n  web:\nname: demo\n");
    project.write("base.yaml", format!("{ANY_SPEC}pools: {{web: {{}}}}"));
    let findings = project.run_json(&["check"]).exits(1).findings();
    assert_eq!(findings, ["invalid-value cluster.yaml:3", "invalid-value cluster.yaml:4"]);
}

#[test]
fn each_path_starts_at_its_own_file_and_the_output_is_beside_the_spec() {
    let project = Project::empty();
    project.write("common/root.yaml", ANY_SPEC);
    project.write("common/team.yaml", "extends: root.yaml\nname: team");
    project.write("live/cluster.yaml", "extends: ../common/team.yaml\nname: team");
    assert_eq!(project.run_json(&["render", "live/cluster.yaml"]).exits(0).json()["folder"], "live/team");
}

#[test]
fn a_mistake_is_reported_once_in_the_file_that_has_it() {
    let project = Project::with("extends: base.yaml\nshape: round\nname: one\n");
    project.write("other.yaml", "extends: base.yaml\nname: other\n");
    project.write("base.yaml", format!("{ANY_SPEC}colour: red\n"));
    let findings = project.run_json(&["check", "cluster.yaml", "other.yaml"]).exits(1).findings();
    assert_eq!(findings, ["unknown-field base.yaml:7", "unknown-field cluster.yaml:2"]);
}

#[test]
fn the_name_is_not_inherited() {
    let project = Project::with(ANY_SPEC);
    project.write("shared.yaml", "extends: cluster.yaml\ntags: {team: shop}\n");
    for base in ["cluster.yaml", "shared.yaml"] {
        project.write("staging.yaml", format!("# Smaller.\nextends: {base}\npools: {{web: {{size: 1}}}}\n"));
        let run = project.run_json(&["render", "staging.yaml"]).exits(1);
        assert_eq!(run.findings(), ["missing-field staging.yaml:2"]);
        assert_has(&run.stdout, &["not inherited from cluster.yaml", "`name: demo`"]);
        assert!(!project.path("demo").exists());
    }
}

#[test]
fn a_base_of_shared_settings_needs_no_name() {
    let project = Project::with("extends: shared.yaml\nname: staging\n");
    project.write("shared.yaml", ANY_SPEC.replace("name: demo\n", ""));
    assert_eq!(project.run_json(&["render"]).exits(0).json()["folder"], "staging");
}

#[test]
fn a_cycle_of_any_length_is_refused() {
    for length in 1..=3 {
        let project = Project::empty();
        for index in 0..length {
            project.write(&format!("{index}.yaml"), format!("extends: ./{}.yaml", (index + 1) % length));
        }
        let found = project.run_json(&["check", "0.yaml"]).exits(1).diagnostics();
        assert_eq!((found.len(), &found[0]["code"]), (1, &"invalid-extends".into()));
        assert_has(found[0]["message"].as_str().unwrap(), &["leads back"]);
    }
}

#[test]
fn a_chain_may_be_16_files_deep() {
    let project = Project::empty();
    project.write("0.yaml", ANY_SPEC);
    for index in 1..=17 {
        project.write(&format!("{index}.yaml"), format!("extends: {}.yaml\nname: demo", index - 1));
    }
    project.run(&["check", "16.yaml"]).exits(0);
    assert_eq!(project.run_json(&["check", "17.yaml"]).exits(1).findings(), ["invalid-extends 1.yaml:1"]);
}

#[test]
fn a_base_that_cannot_be_used_is_the_only_finding() {
    let cases = [
        ("absent.yaml", "invalid-extends cluster.yaml:1"),
        (".", "invalid-extends cluster.yaml:1"),
        ("[a.yaml, b.yaml]", "invalid-extends cluster.yaml:1"),
        ("list.yaml", "invalid-value list.yaml:1"),
    ];
    for (base, finding) in cases {
        let project = Project::with(&format!("extends: {base}\nname: staging\n"));
        project.write("list.yaml", "- a\n");
        assert_eq!(project.run_json(&["check"]).exits(1).findings(), [finding], "{base}");
    }
}
