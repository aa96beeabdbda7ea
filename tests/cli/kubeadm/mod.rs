//! `platform: hosts` and `platform: gce`.

mod addons;
mod agreement;
mod gce;
mod hosts;

use crate::any_input::assert_odd_values_are_handled;
use crate::schema::unused_fields;
use crate::support::engines::{assert_formatted_and_lint_free, assert_valid};
use crate::support::{Project, Rendered, mistakes, yaml_files};

const HOSTS: &str = "\
apiVersion: terrakeel/v1
name: demo
platform: hosts
kubernetes: 1.36.4
controlPlane: {hosts: {cp1: 192.0.2.11}}
";

const GCE: &str = "\
apiVersion: terrakeel/v1
name: demo
platform: gce
region: europe-west4
kubernetes: 1.36.4
gce: {project: my-project}
ssh: {allow: [203.0.113.0/24]}
";

/// Specs that between them use every field.
const FULL_SPECS: &str = "tests/cli/kubeadm/specs";

#[test]
fn each_mistake_is_reported_at_its_line() {
    mistakes::check_tables("tests/cli/kubeadm/mistakes/hosts", HOSTS);
    mistakes::check_tables("tests/cli/kubeadm/mistakes/gce", GCE);
}

#[test]
fn what_init_writes_and_what_it_comments_out_are_valid() {
    for platform in ["hosts", "gce"] {
        let project = Project::empty();
        project.run(&["init", "--platform", platform, "--name", "shop"]).exits(0);
        assert_eq!(project.run_json(&["check"]).exits(0).findings(), [""; 0]);
        project.uncomment("cluster.yaml");
        assert_eq!(project.run_json(&["render"]).exits(0).findings(), [""; 0]);
    }
}

#[test]
fn status_and_kubeconfig_find_no_cluster_before_up() {
    for command in ["status", "kubeconfig"] {
        let project = Project::with(HOSTS);
        assert_eq!(project.run_json(&[command]).exits(1).findings(), ["cluster-not-found"]);
        assert_eq!(project.run_json(&[command, "--profile", "a"]).exits(1).findings(), ["ineffective-field"]);
    }
}

#[test]
fn missing_tools_are_named_before_anything_is_written() {
    let project = Project::with(HOSTS);
    assert_eq!(project.run_json(&["up", "--yes"]).exits(1).findings(), ["tool-missing"]);
    assert_eq!(project.run_json(&["doctor"]).exits(1).findings(), ["tool-missing"; 3]);
    assert!(!project.path("demo").exists());
}

#[test]
fn the_full_specs_use_every_field() {
    for platform in ["hosts", "gce"] {
        assert_eq!(unused_fields(platform, &yaml_files(FULL_SPECS, platform)), ["extends"]);
    }
}

#[test]
fn a_full_spec_with_odd_values_is_refused_or_renders() {
    assert_odd_values_are_handled(&yaml_files(FULL_SPECS, ""));
}

#[test]
#[ignore = "starts tofu, terraform and tflint"]
fn the_full_specs_are_valid_formatted_and_lint_free() {
    for (spec, engine) in yaml_files(FULL_SPECS, "").iter().zip(["tofu", "terraform"].iter().cycle()) {
        let rendered = Rendered::of_file(spec);
        assert_formatted_and_lint_free(&rendered);
        assert_valid(engine, &rendered);
    }
}

mod comparison {
    use crate::examples::assert_plain;
    use crate::support::{Project, Rendered, scenarios, shared};

    #[test]
    #[ignore = "needs ../shared"]
    fn the_scenarios_check_and_render_as_written() {
        for scenario in
            ["hosts-", "gce-"].into_iter().flat_map(scenarios).chain(shared("scenarios/planned", "hosts-"))
        {
            let run = Project::empty().run_json(&["check", scenario.to_str().unwrap()]).exits(0);
            assert_eq!(run.findings(), [""; 0]);
            assert_plain(&Rendered::of_file(&scenario));
        }
    }
}
