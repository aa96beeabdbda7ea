//! The output, checked by Terraform, OpenTofu and tflint.

use std::fs;

use serde_json::{Value, json};

use super::{full_specs, render};
use crate::schema::unused_fields;
use crate::support::engines::{ENGINES, assert_formatted_and_lint_free, assert_valid, evaluate};
use crate::support::{HOSTILE, Project, Rendered, assert_has};

/// Each full spec's directory, with the user's own file if it has one, and one AMI pinned as `up` would.
fn full_folders() -> impl Iterator<Item = Rendered> {
    full_specs().into_iter().map(|path| {
        let rendered = Rendered::of_file(&path);
        if let Ok(own) = fs::read(path.with_extension("tf")) {
            rendered.project.write("out/infra/own.tf", own);
        }
        let images = "/aws/service/eks/optimized-ami/1.35/amazon-linux-2023/x86_64/standard/recommended";
        let pins = json!({ format!("{images}/image_id"): "ami-01", format!("{images}/release_version"): "1.35.0-1" });
        rendered.project.edit("out/terrakeel.lock", "\"pins\": {", &format!("\"pins\": {{\"images\": {pins},"));
        rendered.then(&fs::read_to_string(path).unwrap())
    })
}

#[test]
fn the_full_specs_use_every_field() {
    assert_eq!(unused_fields("eks", &full_specs()), ["extends"]);
}

#[test]
#[ignore = "starts tofu, terraform and tflint"]
fn the_full_specs_are_formatted_and_lint_free() {
    full_folders().for_each(|rendered| assert_formatted_and_lint_free(&rendered));
}

#[test]
#[ignore = "starts tofu"]
fn the_full_specs_are_valid_under_tofu() {
    full_folders().for_each(|rendered| assert_valid("tofu", &rendered));
}

#[test]
#[ignore = "starts terraform"]
fn the_full_specs_are_valid_under_terraform() {
    full_folders().for_each(|rendered| assert_valid("terraform", &rendered));
}

#[test]
#[ignore = "starts tofu and terraform"]
fn hostile_text_comes_out_of_an_engine_as_it_went_in() {
    let map: Value = HOSTILE.iter().map(|text| (*text, *text)).collect();
    let resources: Vec<String> = HOSTILE.iter().map(|text| format!("arn:aws:s3:::{text}")).collect();
    let statement = json!({ "description": HOSTILE.join(" "), "actions": ["s3:*"], "resources": resources });
    let rendered = render(&format!(
        "tags: {map}
firewall: [{{description: '${{a}} $${{b}}', from: vpc, to: nodes, ports: [80]}}]
access: [{{principal: 'arn:aws:iam::123456789012:role/a', role: admin, groups: {groups}}}]
addons: {{coredns: {{values: {map}}}, xray: {{values: {map}}}}}
serviceAccounts: [{{name: a, namespace: default, statements: [{statement}]}}]
pools:
  yaml: {{kubelet: {{cpuManagerPolicyOptions: {map}}}, startup: {all}}}
  toml: {{os: bottlerocket, kubelet: {{allowedUnsafeSysctls: {all}}}}}",
        groups = json!(HOSTILE[..4]),
        all = json!(HOSTILE),
    ));
    assert_formatted_and_lint_free(&rendered);
    let source = |address: &str, attribute: &str| rendered.block(address).get(attribute);
    let own_values = source("kubernetes/helm_release.xray", "values");
    let expressions = [
        source("infra/provider.aws", "default_tags.tags").to_owned(),
        source("infra/aws_vpc_security_group_ingress_rule.vpc_to_nodes_tcp_80", "description").to_owned(),
        source("infra/aws_eks_access_entry.role_a_123456789012", "kubernetes_groups").to_owned(),
        format!("jsondecode({})", source("infra/aws_eks_addon.coredns", "configuration_values")),
        format!("yamldecode({own_values}[1])"),
        format!("jsondecode({})", source("infra/aws_iam_role_policy.account_default_a", "policy")),
        format!("base64decode({})", source("infra/aws_launch_template.managed_yaml", "user_data")),
        format!("base64decode({})", source("infra/aws_launch_template.managed_toml", "user_data")),
    ];
    for engine in ENGINES {
        let module = Project::empty();
        module.write("pool-yaml.sh", &rendered.files["infra/pool-yaml.sh"]);
        let mut values = evaluate(engine, &module, &format!("[{}]", expressions.join(",\n")));
        values[0].as_object_mut().unwrap().remove("terrakeel/cluster");
        assert_eq!([&values[0], &values[3], &values[4]], [&map; 3]);
        assert_eq!(values[1], "${a} $${b}");
        assert_eq!(values[2], json!(HOSTILE[..4]));
        assert_eq!(values[5]["Statement"][0]["Resource"], json!(resources));

        let [config, script] = mime_parts(values[6].as_str().unwrap());
        assert_eq!(
            serde_saphyr::from_str::<Value>(config).unwrap()["spec"]["kubelet"]["config"]["cpuManagerPolicyOptions"],
            map
        );
        assert_has(script, &[&HOSTILE.join("\n")]);
        // A TOML array of basic strings is also a YAML sequence.
        let array = values[7].as_str().unwrap().split_once(" = ").unwrap().1;
        assert_eq!(serde_saphyr::from_str::<Value>(array).unwrap(), json!(HOSTILE));
    }
}

fn mime_parts(message: &str) -> [&str; 2] {
    let boundary = format!("\n--{}", message.split('"').nth(1).unwrap());
    let parts = message.split(&boundary).skip(1).filter_map(|part| Some(part.split_once("\n\n")?.1));
    parts.collect::<Vec<_>>().try_into().unwrap()
}
