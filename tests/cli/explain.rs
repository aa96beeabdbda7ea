//! `explain network` and `explain iam` say what `render` writes.

use serde_json::Value;

use crate::support::{ANY_SPEC, Project, Rendered, assert_has, yaml_files};

fn explained(topic: &str, spec: &std::path::Path) -> Value {
    Project::empty().run_json(&["explain", topic, spec.to_str().unwrap()]).exits(0).json()
}

fn all_terraform(spec: &std::path::Path) -> String {
    let rendered = Rendered::of_file(spec);
    rendered.blocks.iter().map(|block| block.text.as_str()).collect()
}

#[test]
fn every_flow_says_who_needs_it_and_on_aws_has_its_rule() {
    for spec in yaml_files("examples", "") {
        let (report, terraform) = (explained("network", &spec), all_terraform(&spec));
        let flows = report["flows"].as_array().unwrap();
        assert!(flows.iter().any(|flow| flow["ports"] == "10250" || flow["protocol"] == "all"), "{spec:?}");
        for flow in flows {
            for key in ["from", "to", "protocol", "component", "reason", "without"] {
                assert_ne!(flow[key].as_str().unwrap(), "", "{spec:?}: {flow}");
            }
            if terraform.contains("\"aws_security_group\" \"nodes\"") {
                assert_has(&terraform, &[flow["reason"].as_str().unwrap()]);
            }
        }
    }
}

#[test]
fn the_roles_explained_are_the_roles_rendered() {
    for spec in yaml_files("examples", "") {
        let (report, terraform) = (explained("iam", &spec), all_terraform(&spec));
        let roles = report["roles"].as_array().unwrap();
        let made = ["aws_iam_role", "google_service_account"]
            .map(|kind| terraform.matches(&format!("resource \"{kind}\" ")).count());
        assert_eq!(roles.len(), made[0] + made[1], "{spec:?}");
        for statement in roles.iter().flat_map(|role| role["statements"].as_array().unwrap()) {
            let granted = statement["actions"].as_array().unwrap().iter().chain([&statement["policy"]]);
            assert_has(&terraform, &granted.filter_map(Value::as_str).collect::<Vec<_>>());
            assert_ne!(statement["without"], "", "{spec:?}: {statement}");
        }
    }
}

#[test]
fn each_format_has_the_kubelets_flow() {
    let project = Project::with(ANY_SPEC);
    let text = |topic, format| project.run(&["explain", topic, "--format", format]).exits(0).stdout;
    assert_has(&text("network", "text"), &["10250", "kubectl logs"]);
    assert_has(&text("network", "markdown"), &["| From | To |", "| control plane | nodes | tcp | 10250 |"]);
    assert_has(&text("network", "mermaid"), &["flowchart LR", "[\"control plane\"]", "TCP 10250"]);
    assert_has(&text("iam", "markdown"), &["### demo-", "AmazonEKSClusterPolicy"]);
    assert_ne!(project.run(&["explain", "iam", "--format", "mermaid"]).status, Some(0));
}
