//! Properties of the output of every example, whatever its platform.

use std::fs;

use crate::support::{Project, Rendered, Run, assert_lacks, engines, yaml_files};

#[test]
fn each_passes_check_with_no_warning_except_creator_is_admin() {
    for example in yaml_files("examples", "") {
        let mut findings =
            Project::empty().run_json(&["check", example.to_str().unwrap()]).exits(0).findings();
        findings.retain(|finding| !finding.starts_with("creator-is-admin"));
        assert_eq!(findings, [""; 0]);
    }
}

#[test]
fn the_output_of_each_matches_its_snapshot() {
    for example in yaml_files("examples", "") {
        let name = example.file_stem().unwrap().to_str().unwrap();
        let text = Rendered::of_file(&example).as_one_text();
        insta::with_settings!({ prepend_module_to_snapshot => false }, { insta::assert_snapshot!(name, text) });
    }
}

#[test]
fn rendering_depends_on_neither_the_directory_nor_the_environment() {
    let elsewhere = Project::empty();
    let examples = yaml_files("examples", "");
    let name = |example: &std::path::Path| example.file_name().unwrap().to_str().unwrap().to_owned();
    for example in &examples {
        elsewhere.write(&name(example), fs::read(example).unwrap());
    }
    let caller = [("TZ", "Asia/Tokyo"), ("LANG", "tr_TR.UTF-8"), ("USER", "x"), ("AWS_REGION", "sa-east-1")];
    for example in &examples {
        let out = format!("{}.out", name(example));
        Run::of(elsewhere.command(&["render", &name(example), "--out", &out]).envs(caller)).exits(0);
        assert_eq!(elsewhere.files(&out), Rendered::of_file(example).project.files("out"));
    }
}

#[test]
fn everything_is_decided_at_render_time() {
    for example in yaml_files("examples", "") {
        assert_plain(&Rendered::of_file(&example));
    }
}

pub fn assert_plain(rendered: &Rendered) {
    for block in &rendered.blocks {
        assert_lacks(&block.text, &["dynamic \"", "provisioner \""]);
        // A count may go through a list, and may not switch a block on or off.
        let is_switch = block.find("count").is_some_and(|count| !count.starts_with("length("));
        assert!(!block.text.starts_with("module ") && !is_switch, "{}", block.text);
        let mut calls = block.text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
        assert!(!calls.any(|word| word == "try(" || word == "can("), "{}", block.text);
    }
}

#[test]
#[ignore = "starts tofu, terraform and tflint"]
fn each_is_formatted_and_lint_free() {
    for example in yaml_files("examples", "") {
        engines::assert_formatted_and_lint_free(&Rendered::of_file(&example));
    }
}
