//! What `check` refuses and warns of, and what `init` writes.

use super::{DEFAULTS, EXISTING_VPC, full_specs, spec};
use crate::any_input::assert_odd_values_are_handled;
use crate::support::{Project, assert_has, mistakes};

#[test]
fn each_mistake_is_reported_at_its_line() {
    mistakes::check_tables("tests/cli/eks/mistakes", DEFAULTS);
}

#[test]
fn each_limit_of_aws_holds_exactly() {
    type Item = fn(usize) -> String;
    let limits: [(&str, Item, usize); 8] = [
        ("pools: {a: {taints: [@]}}", |number| format!("{{key: k{number}, effect: NoSchedule}}"), 50),
        (
            "pools: {a: {tags: {@}}}\ntags: {a: a, b: b, c: c, d: d, e: e, f: f}",
            |number| format!("key{number}: a"),
            38,
        ),
        ("tags: {@}", |number| format!("key{number}: a"), 40),
        ("api: {allow: [@]}", |number| format!("203.0.113.{number}/32"), 40),
        ("pools: {a: {policies: [@]}}", |number| format!("arn:aws:iam::aws:policy/P{number}"), 18),
        ("pools: {a: {machineTypes: [@]}}", |number| format!("m5.{number}xlarge"), 20),
        ("pools: {a: {managed: false, machineTypes: [@]}}", |number| format!("m5.{number}xlarge"), 40),
        ("pools: {a: {startup: [@]}}", |_| "x".repeat(1023), 12),
    ];
    for (template, item, limit) in limits {
        let check = |count: usize| {
            let items: Vec<String> = (0..count).map(item).collect();
            Project::with(&spec(&template.replace('@', &items.join(", ")))).run(&["check"])
        };
        check(limit).exits(0);
        assert_has(&check(limit + 1).exits(1).stderr, &["error[invalid-value]"]);
    }
    for (length, status) in [(256, 0), (257, 1)] {
        Project::with(&spec(&format!("tags: {{a: {}}}", "é".repeat(length)))).run(&["check"]).exits(status);
    }
}

#[test]
fn another_cluster_that_inherits_target_groups_is_warned() {
    let groups = "targetGroups: [\"arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/01\"]";
    let warned = &["inherited-attachment base.yaml:1"][..];
    let cases = [
        ("extends: base.yaml\nname: staging".to_owned(), warned),
        ("extends: middle.yaml\nname: staging".to_owned(), warned),
        ("extends: base.yaml\nname: staging\npools: {web: {size: 1}}".to_owned(), warned),
        ("extends: base.yaml\nname: staging\npools: {web: {targetGroups: []}}".to_owned(), &[]),
        (format!("extends: base.yaml\nname: staging\npools: {{web: {{{groups}}}}}"), &[]),
        ("extends: base.yaml\nname: demo\ntags: {same: cluster}".to_owned(), &[]),
    ];
    for (overlay, expected) in cases {
        let project = Project::with(&overlay);
        project.write("base.yaml", spec(&format!("pools: {{web: {{{groups}}}}}\n{EXISTING_VPC}")));
        project.write("middle.yaml", "extends: base.yaml");
        assert_eq!(project.run_json(&["check"]).exits(0).findings(), expected, "{overlay}");
    }
}

#[test]
fn what_init_comments_out_is_valid_in_every_partition() {
    for region in ["us-east-1", "cn-northwest-1", "us-gov-west-1"] {
        let project = Project::empty();
        project.run(&["init", "--platform", "eks", "--name", "shop", "--region", region]).exits(0);
        project.uncomment("cluster.yaml");
        assert_eq!(project.run_json(&["render"]).exits(0).findings(), [""; 0]);
        assert!(project.path("shop/state").exists() && project.path("shop/kubernetes").exists());
    }
}

#[test]
fn a_full_spec_with_odd_values_is_refused_or_renders() {
    assert_odd_values_are_handled(&full_specs());
}
