//! Names in AWS, and addresses in Terraform.

use std::collections::BTreeSet;

use super::{render, spec};

#[test]
fn scalars_keep_their_text() {
    let rendered = render(
        "name: 007\nkubernetes: 1.30\naws: {account: 012345678901}\ntags: {a: 1.10, b: 0x1F, c: no}
pools: {web: {managed: false, spot: {maxPrice: 0.10}}}\naddons: {coredns: {values: {tag: 1.30, count: 3}}}",
    );
    rendered.block("infra/variable.control_plane_version").sets(&[("default", "\"1.30\"")]);
    let expected = [
        "\"007\"",
        "[\"012345678901\"]",
        "\"1.10\"",
        "\"0x1F\"",
        "\"no\"",
        "\"0.10\"",
        "tag = \"1.30\", count = 3",
    ];
    crate::support::assert_has(&rendered.terraform(), &expected);
}

#[test]
fn long_names_are_shortened_and_stay_unique() {
    let [cluster, pool, bucket] = ["c".repeat(100), "p".repeat(62), "b".repeat(63)];
    let rendered = render(&format!(
        "name: {cluster}\nstate: {{bucket: {bucket}, create: true}}
pools:
  {pool}1: {{managed: false, sshKey: ssh-rsa AAAA}}
  {pool}2: {{managed: false, sshKey: ssh-rsa AAAA}}
  {pool}3: {{}}
  {pool}4: {{}}"
    ));
    let limits = [
        ("infra/aws_iam_role.", "name", 64),
        ("infra/aws_iam_instance_profile.", "name", 128),
        ("infra/aws_launch_template.", "name", 125),
        ("infra/aws_autoscaling_group.", "name", 255),
        ("infra/aws_security_group.", "name", 255),
        ("infra/aws_key_pair.", "key_name", 255),
        ("infra/aws_eks_node_group.", "node_group_name_prefix", 37),
        ("state/aws_s3_bucket.", "bucket", 63),
    ];
    for (kind, attribute, limit) in limits {
        let names: Vec<&str> =
            rendered.all(kind).map(|block| block.get(attribute).trim_matches('"')).collect();
        assert!(names.len() >= 2 && names.iter().all(|name| name.len() <= limit), "{kind} {names:?}");
        assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), names.len(), "{names:?}");
    }
}

#[test]
fn no_security_groups_name_looks_like_an_id() {
    for name in ["sg", "sg-production", "SG-production"] {
        let rendered = render(&format!("name: {name}"));
        for resource_name in ["control_plane", "nodes"] {
            let group = rendered.block(&format!("infra/aws_security_group.{resource_name}"));
            assert!(!group.get("name").to_lowercase().starts_with("\"sg-"), "{}", group.text);
        }
    }
}

#[test]
fn inserting_an_entry_changes_no_other_block() {
    let text = |first: [&str; 4]| {
        let [pool, rule, member, account] = first;
        format!(
            "pools: {{{pool} web: {{}}}}
firewall: [{rule} {{description: Web, from: vpc, to: nodes, ports: [80]}}]
access: [{member} {{principal: 'arn:aws:iam::123456789012:role/ops', role: admin}}]
serviceAccounts: [{account} {{name: web, namespace: default, policies: ['arn:aws:iam::aws:policy/A']}}]"
        )
    };
    let before = render(&text([""; 4]));
    let after = render(&text([
        "api: {},",
        "{description: API, from: vpc, to: nodes, ports: [70]},",
        "{principal: 'arn:aws:iam::123456789012:role/audit', role: view},",
        "{name: api, namespace: default, policies: ['arn:aws:iam::aws:policy/A']},",
    ]));
    let changed = before.blocks.iter().filter(|block| after.block(&block.address).text != block.text);
    // These list all pools, or all roles.
    assert_eq!(
        changed.map(|block| &block.address).collect::<Vec<_>>(),
        ["infra/aws_eks_addon.coredns", "infra/output.pod_role_arns", "infra/output.role_arns"]
    );
}

#[test]
fn a_small_edit_gives_a_small_diff() {
    let before = render("pools: {web: {disk: {size: 50}}, jobs: {}}");
    let files = before.files.clone();
    let after = before.then(&spec("pools: {web: {disk: {size: 60}}, jobs: {}}"));
    assert_eq!(after.changed_since(&files), ["infra/pool-web.tf"]);
    assert_eq!(after.files["infra/pool-web.tf"], files["infra/pool-web.tf"].replace("= 50", "= 60"));
}
