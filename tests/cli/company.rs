//! The fields that fit a cluster into a company's accounts, names and state.

use serde_json::{Value, json};

use crate::support::engines::assert_valid;
use crate::support::{Project, Rendered, assert_has, assert_lacks, read_yaml, repository, yaml_files};

const EKS: &str =
    "apiVersion: terrakeel/v1\nname: shop\nplatform: eks\nregion: eu-west-1\nkubernetes: \"1.36\"\n";
const KOPS: &str =
    "apiVersion: terrakeel/v1\nname: shop\nplatform: kops\nregion: eu-west-1\nkubernetes: 1.36.4\n";
const DEPLOYER: &str = "arn:aws:iam::123456789012:role/terraform";
const KEEPER: &str = "arn:aws:iam::210987654321:role/tfstate";
const KEY: &str = "arn:aws:kms:eu-west-1:210987654321:key/1234abcd";
const NAMING: &str = "aws: {iamPath: /team/, namePrefix: acme-}\n";
const AWS_AUTH: &str = "eks: {authentication: configMap}\n";

fn with_roles() -> String {
    format!(
        "{EKS}{AWS_AUTH}aws: {{assumeRole: '{DEPLOYER}'}}\n\
         state: {{bucket: states, prefix: prod/eks/, role: '{KEEPER}', kmsKey: '{KEY}', lockTable: locks}}\n"
    )
}

#[test]
fn the_providers_and_the_backends_each_get_their_role() {
    let rendered = Rendered::of(&with_roles());
    let role = format!("{{ role_arn = \"{KEEPER}\" }}");
    for root in ["infra", "kubernetes"] {
        rendered.block(&format!("{root}/terraform")).sets(&[
            ("backend.key", &format!("\"prod/eks/shop/{root}.tfstate\"")),
            ("backend.kms_key_id", &format!("\"{KEY}\"")),
            ("backend.assume_role", &role),
        ]);
        rendered.block(&format!("{root}/provider.aws")).sets(&[
            ("assume_role.role_arn", &format!("\"{DEPLOYER}\"")),
            ("allowed_account_ids", "[\"123456789012\"]"),
        ]);
    }
    let reader = rendered.block("kubernetes/data.terraform_remote_state.infra");
    assert_has(reader.get("config"), &["prod/eks/shop/infra.tfstate", &role]);
    assert_has(rendered.block("kubernetes/variable.token_command").get("default"), &["--role-arn", DEPLOYER]);
}

#[test]
fn each_identity_gets_only_its_own_permissions() {
    let project = Project::with(&with_roles());
    let policies = |identity: &str| -> String {
        let answer: Value = project.run_json(&["explain", "deployer", "--for", identity]).exits(0).json();
        answer["policies"].to_string()
    };
    let [deployer, state, credentials] = ["deployer", "state", "credentials"].map(policies);
    assert_has(&deployer, &["eks:CreateCluster"]);
    assert_lacks(&deployer, &["states", "sts:AssumeRole", KEY]);
    assert_has(&state, &["states/prod/eks/shop/*.tfstate", KEY, "210987654321:table/locks"]);
    assert_lacks(&state, &["eks:"]);
    assert_has(&credentials, &["sts:AssumeRole", DEPLOYER, KEEPER]);
    assert_lacks(&credentials, &["s3:", "eks:"]);
}

#[test]
fn every_name_in_iam_has_the_prefix_once_and_within_the_limit() {
    let more = "pools: {a: {managed: false}, b: {karpenter: {}}}\n\
                serviceAccounts: [{name: app, namespace: a, roleName: app, permissions: [xray]}]\n";
    let eks = format!("{EKS}{NAMING}{more}");
    let kops = format!("{KOPS}{NAMING}kops: {{adminRole: true}}\n");
    for spec in [eks.replace("shop", "acme-shop"), eks.replace("shop", &"s".repeat(100)), eks, kops] {
        let rendered = Rendered::of(&spec);
        for kind in ["aws_iam_role.", "aws_iam_instance_profile.", "aws_iam_role_policy."] {
            let prefix = format!("infra/{kind}");
            assert!(rendered.all(&prefix).next().is_some(), "{kind}");
            for block in rendered.all(&prefix) {
                let name = block.get("name").trim_matches('"');
                assert!(
                    name.starts_with("acme-") && !name.starts_with("acme-acme-") && name.len() <= 64,
                    "{name}"
                );
                assert_eq!(block.find("path"), (kind != "aws_iam_role_policy.").then_some("\"/team/\""));
            }
        }
    }
}

#[test]
fn the_authenticators_get_roles_without_the_path() {
    let compute = "pools: {a: {}, b: {karpenter: {}}}\nfargate: {jobs: {selectors: [{namespace: jobs}]}}\n";
    let rendered = Rendered::of(&format!("{EKS}{NAMING}{AWS_AUTH}{compute}"));
    for output in ["node_role_arns", "fargate_role_arns"] {
        let value = rendered.block(&format!("infra/output.{output}")).get("value");
        assert_eq!(
            value.matches("aws_iam_role.").count(),
            value.matches("replace(aws_iam_role.").count(),
            "{value}"
        );
    }
    let kops = Rendered::of(&format!("{KOPS}{NAMING}kops: {{adminRole: true}}\n"));
    assert_has(&kops.files["infra/kops.tf"], &["replace(aws_iam_role.admin.arn"]);
}

#[test]
fn kubernetes_reads_the_outputs_from_a_backend_of_the_users_own() {
    let spec = format!("{EKS}{AWS_AUTH}");
    let reader = |backend: &str| {
        let rendered = Rendered::of(&spec);
        rendered.project.write("out/infra/backend.tf", format!("terraform {{\n  backend {backend}\n}}\n"));
        rendered.project.run(&["render", "--out", "out"]).exits(0);
        rendered.project.read("out/kubernetes/providers.tf")
    };
    let in_s3 = reader("\"s3\" {\n bucket = \"own\"\n key = \"a/b\"\n }");
    assert_has(&in_s3, &["backend = \"s3\"", "{ bucket = \"own\", key = \"a/b\" }"]);
    assert_has(
        &reader("\"local\" {\n path = \"../../a.tfstate\"\n }"),
        &["${path.module}/../infra/../../a.tfstate"],
    );
}

#[test]
fn a_bucket_that_has_left_the_spec_is_not_taken_for_the_users_own_backend() {
    let rendered = Rendered::of(&with_roles()).then(&format!("{EKS}{AWS_AUTH}"));
    rendered.block("kubernetes/data.terraform_remote_state.infra").sets(&[("backend", "\"local\"")]);
}

const MODULE: &str = "terraform: {module: true}\n";

#[test]
fn modules_have_no_provider_and_no_backend() {
    let rendered = Rendered::of_file(&repository("tests/cli/eks/specs/module.yaml"));
    assert_lacks(&rendered.terraform(), &["\nprovider \"", "backend", "terraform_remote_state"]);
    for root in ["infra", "kubernetes"] {
        assert_has(&rendered.block(&format!("{root}/terraform")).text, &["required_providers"]);
    }
    rendered.block("kubernetes/variable.infra").sets(&[("type", "any")]);
    rendered.block("infra/aws_eks_cluster.main").sets(&[("tags", "local.cluster_tags")]);
    assert_has(rendered.block("infra/aws_vpc.main").get("tags"), &["merge(local.cluster_tags, {"]);
}

#[test]
#[ignore = "starts tofu"]
fn every_full_spec_is_valid_as_modules() {
    for spec in yaml_files("tests/cli/eks/specs", "") {
        let project = Project::empty();
        let name = &read_yaml(&spec)["name"];
        project.write(
            "cluster.yaml",
            format!("extends: {}\nname: {name}\nstate: null\n{MODULE}", spec.display()),
        );
        project.run(&["render", "--out", "out"]).exits(0);
        if let Ok(own) = std::fs::read(spec.with_extension("tf")) {
            project.write("out/infra/own.tf", own);
        }
        assert_valid("tofu", &Rendered::read(project));
    }
}

#[test]
fn commands_that_run_the_engine_refuse_modules() {
    let project = Project::with(&format!("{EKS}{MODULE}"));
    for command in [&["plan"][..], &["up", "--yes"], &["down", "--yes"]] {
        assert_eq!(project.run_json(command).exits(1).diagnostics().last().unwrap()["code"], "module-output");
    }
}

#[test]
fn a_directory_with_resources_becomes_modules_only_with_moved_blocks() {
    let project = Project::with(EKS);
    project.run(&["render"]).exits(0);
    project.write("shop/infra/terraform.tfstate", "{}");
    project.write("cluster.yaml", format!("{EKS}{MODULE}"));
    let before = project.files("shop");
    assert_has(&project.run(&["render"]).exits(1).stderr, &["module-output", "--hand-over"]);
    assert_eq!(project.files("shop"), before);
    project.run(&["render", "--hand-over"]).exits(0);
    assert_has(
        &project.read("shop/hand-over/infra.tf"),
        &["infra/terraform.tfstate", "module.infra.aws_eks_cluster.main"],
    );
    project.run(&["render", "--check"]).exits(0);
}

#[test]
fn a_hand_over_is_needed_with_a_backend_and_refused_with_files_that_are_not_read() {
    let project = Project::with(&format!("{EKS}state: {{bucket: shop-state}}\n"));
    project.run(&["render"]).exits(0);
    project.write("cluster.yaml", format!("{EKS}{MODULE}"));
    assert_has(&project.run(&["render"]).exits(1).stderr, &["--hand-over"]);
    project.write("shop/infra/own.tf.json", "{}");
    assert_has(&project.run(&["render", "--hand-over"]).exits(1).stderr, &["own.tf.json"]);
}

#[test]
fn a_module_that_is_no_longer_needed_stays_so_that_its_caller_can_empty_it() {
    let release = "helm: {releases: {a: {repository: \"https://charts.example.com\", version: 1.0.0}}}\n";
    let project = Project::with(&format!("{EKS}{MODULE}{release}"));
    project.run(&["render"]).exits(0);
    project.write("cluster.yaml", format!("{EKS}{MODULE}"));
    project.run(&["render"]).exits(0);
    assert!(project.path("shop/kubernetes/variables.tf").exists());
    project.run(&["render", "--check"]).exits(0);
}

#[test]
fn a_backend_in_the_specs_terraform_files_is_refused() {
    let project = Project::with(&format!("{EKS}terraform: {{files: [own.tf]}}\n"));
    project.write("own.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    assert_has(&project.run(&["check"]).exits(1).stderr, &["own.tf:2", "each root module"]);
}

#[test]
fn audit_fails_on_an_impact_unless_its_address_is_allowed() {
    let (project, address) = (Project::empty(), "module.shop.aws_eks_node_group.web");
    let change = json!({
        "address": address, "module_address": "module.shop", "mode": "managed", "type": "aws_eks_node_group", "name": "web",
        "change": {"actions": ["delete"], "before": {}, "after": null},
    });
    let plan = json!({"format_version": "1.2", "configuration": {"root_module": {}}, "planned_values": {"root_module": {}}, "resource_changes": [change]});
    project.write("plan.json", plan.to_string());
    let audit = |more: &[&str]| project.run_json(&[&["audit", "plan.json"], more].concat());
    let report = audit(&[]).exits(0).json();
    assert_eq!((&report["impact"], &report["changes"][0]["address"]), (&json!("outage"), &json!(address)));
    audit(&["--fail-on", "data-loss"]).exits(0);
    audit(&["--fail-on", "outage"]).exits(1);
    audit(&["--fail-on", "outage", "--allow-destroy", address]).exits(0);
    assert_has(&project.run(&["audit", "plan.json"]).stdout, &["Impact: outage", address]);
}

#[test]
fn the_tunnel_is_priced_explained_and_permitted() {
    let spec = format!("{EKS}network: {{isolated: true}}\napi: {{public: false, tunnel: true}}\n");
    let rendered = Rendered::of(&spec);
    rendered.block("infra/aws_instance.jump_host").sets(&[
        ("associate_public_ip_address", "false"),
        ("metadata_options.http_tokens", "\"required\""),
        ("root_block_device.encrypted", "true"),
    ]);
    assert_lacks(&rendered.terraform(), &["_to_jump_host"]);
    assert_has(&rendered.files["infra/endpoints.tf"], &["ssmmessages"]);
    for (command, word) in [
        (&["cost"][..], "t3.micro"),
        (&["explain", "network"], "jump host"),
        (&["explain", "iam"], "ssmmessages"),
        (&["explain", "deployer", "--plan-only"], "ssm:StartSession"),
    ] {
        assert_has(&rendered.project.run(command).exits(0).stdout, &[word]);
    }
}
