//! How diagnostics are shown, as text and as JSON.

use serde_json::json;
use terrakeel_core::diagnostic::Explanation;
use terrakeel_core::explanations;

use crate::support::{ANY_SPEC, Project, assert_has, completed};

const MISTAKES: &str = "\
apiVersion: terrakeel/v1
name: my cluster
platform: eks
region: eu-west-1
kubernetes: 1.36.2
netwrok: {}
pools:
  web:
    size: {min: 5, max: 2}
    spot: maybe
    spot: true
";

#[test]
fn one_run_shows_every_mistake_with_its_position_source_line_and_fix() {
    let run = Project::with(MISTAKES).run(&["check"]).exits(1);
    assert_eq!(run.stdout, "");
    let errors: Vec<&str> = run.stderr.split("\n\n").filter(|report| report.starts_with("error")).collect();
    let expected = [
        (2, "invalid-value", "hyphens and underscores"),
        (5, "invalid-value", "write `1.36`"),
        (6, "unknown-field", "did you mean `network`?"),
        (9, "invalid-size", "lower `min`"),
        (10, "invalid-value", "write `true` or `false`"),
        (11, "duplicate-key", "line 10"),
    ];
    assert_eq!(errors.len(), expected.len(), "{}", run.stderr);
    for (report, (line, code, fix)) in errors.iter().zip(expected) {
        let source = MISTAKES.lines().nth(line - 1).unwrap();
        assert_has(report, &[&format!("error[{code}]"), &format!("cluster.yaml:{line}:"), source]);
        assert_has(report.split_once("help: ").unwrap().1, &[fix]);
    }
}

#[test]
fn json_has_the_documented_fields_and_counts_columns_in_characters() {
    let project = Project::with(&format!("{ANY_SPEC}tags: {{größe: [1]}}\n"));
    for command in ["check", "render"] {
        let run = project.run_json(&[command]).exits(1);
        let expected = json!({
            "code": "invalid-value",
            "severity": "error",
            "message": "expected text, found a list",
            "help": "write one value, in quotes if it contains `: ` or brackets",
            "file": "cluster.yaml",
            "line": 7,
            "column": 15,
        });
        assert_eq!(run.json(), json!({ "diagnostics": [expected] }));
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn json_keeps_the_fields_of_a_diagnostic_that_has_no_position() {
    let found = Project::empty().run_json(&["check"]).exits(1).diagnostics().remove(0);
    assert_eq!(found["code"], "io");
    for field in ["file", "line", "column"] {
        assert_eq!(found.get(field), Some(&json!(null)));
    }
}

#[test]
fn every_offline_command_prints_one_object_on_success() {
    let project = Project::with(ANY_SPEC);
    let commands: [&[&str]; 6] = [
        &["init", "new.yaml", "--platform", "eks", "--name", "new"],
        &["check", "cluster.yaml", "cluster.yaml"],
        &["render"],
        &["render", "--check"],
        &["schema"],
        &["completions", "bash"],
    ];
    for arguments in commands {
        assert_eq!(project.run_json(arguments).exits(0).json()["diagnostics"], json!([]), "{arguments:?}");
    }
}

#[test]
fn explain_gives_the_cause_and_remedy_of_every_code() {
    let project = Project::empty();
    for Explanation { code, cause, remedy, .. } in explanations::all() {
        assert!(cause.ends_with('.') && remedy.ends_with('.'), "{code}");
        let printed = project.run(&["explain", &code.to_string()]).exits(0).stdout;
        assert_has(&printed.split_whitespace().collect::<Vec<_>>().join(" "), &[cause, remedy]);
    }
    let found = project.run_json(&["explain", "imdsv1"]).exits(0).json();
    assert_eq!(
        found.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["code", "cause", "remedy", "diagnostics"]
    );
}

#[test]
fn every_flag_in_a_remedy_exists() {
    let script = Project::empty().run(&["completions", "bash"]).exits(0).stdout;
    let known: Vec<&str> = script.split([' ', '"']).collect();
    for Explanation { code, cause, remedy, .. } in explanations::all() {
        let text = format!("{cause} {remedy}");
        for flag in text.split([' ', '`']).filter(|word| word.starts_with("--")) {
            assert!(known.contains(&flag), "{code}: {flag}");
        }
    }
}

#[test]
fn explain_suggests_the_nearest_code_or_topic() {
    let project = Project::with(ANY_SPEC);
    for (word, tip) in [("no-way-uot", "`no-way-out`?"), ("netwrok", "`network`?"), ("E0308", "in brackets")]
    {
        assert_has(&project.run(&["explain", word]).exits(2).stderr, &[tip]);
        assert_eq!(project.run_json(&["explain", word]).exits(2).findings(), ["usage"]);
    }
    assert_has(&project.run(&["explain"]).exits(2).stderr, &["Examples:"]);
    assert_has(&project.run(&["explain", "io", "network"]).exits(1).stderr, &["either a code or a topic"]);
}

#[test]
fn an_error_names_the_command_that_explains_it_and_a_warning_does_not() {
    assert!(Project::with(MISTAKES).run(&["check"]).stderr.ends_with("`terrakeel explain invalid-value`.\n"));
    let warned = Project::with(&ANY_SPEC.replace("1.36", "1.99")).run(&["check"]).exits(0).stderr;
    assert!(warned.contains("warning") && !warned.contains("terrakeel explain"), "{warned}");
}

#[test]
fn a_setting_in_the_wrong_place_is_sent_to_the_right_one() {
    let gce = "platform: gce\nregion: us-central1\nkubernetes: 1.36.4\naccess: null\ngce: {project: example, ssh: iap}";
    for (mistake, help) in [
        ("pools: {a: {ami: ami-0123456789abcdef0}}", "that belongs in `image`"),
        ("pools: {a: {userData: x}}", "that belongs in `startup`"),
        (&format!("{gce}\npools: {{a: {{userData: x}}}}"), "that belongs in `cloudInit`"),
        ("pools: {a: {sshKey: ~/.ssh/id_ed25519.pub}}", "`sshKeyFile`"),
        ("addons: {kyverno: {}}", "`helm.releases`"),
        ("firewall: [{from: vpc, to: nodes, ports: [22]}]", "description: What this traffic is for"),
    ] {
        assert_has(&Project::with(&completed(mistake, ANY_SPEC)).run(&["check"]).stderr, &[help]);
    }
}
