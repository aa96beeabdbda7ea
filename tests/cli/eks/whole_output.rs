//! What holds for the whole directory, for every spec.

use serde_json::Value;

use super::{full_specs, render};
use crate::examples::assert_plain;
use crate::support::{Rendered, assert_has, assert_lacks, read_yaml, repository, yaml_files};

fn every_output() -> impl Iterator<Item = Rendered> {
    let specs = [yaml_files("examples", "eks-"), full_specs()].concat();
    specs.into_iter().map(|spec| Rendered::of_file(&spec))
}

#[test]
fn from_scratch_is_about_500_lines_of_terraform() {
    let lines = Rendered::of_file(&repository("examples/eks-from-scratch.yaml")).terraform().lines().count();
    assert!(lines < 540, "{lines} lines");
}

#[test]
fn the_terraform_is_plain_and_secure_and_each_rule_has_a_reason() {
    for rendered in every_output() {
        assert_plain(&rendered);
        for rule in rendered.all("infra/aws_vpc_security_group_") {
            assert!(rule.get("description").len() > 4, "{}", rule.text);
            assert!(
                rule.find("from_port") != Some("22") || rule.find("cidr_ipv4").is_none(),
                "{}",
                rule.text
            );
        }
        let terraform = rendered.terraform();
        let lines: Vec<&str> = terraform.lines().map(str::trim).collect();
        let statements: Vec<_> = lines.windows(2).filter(|pair| pair[1].starts_with("Effect ")).collect();
        assert!(!statements.is_empty());
        for pair in statements {
            assert!(pair[0].starts_with("# ") && pair[0].ends_with('.'), "{pair:?}");
        }
        for attachment in rendered.all("infra/aws_iam_role_policy_attachment.") {
            let policies = attachment.get("for_each");
            assert_eq!(policies.matches(" # ").count(), policies.matches(" = ").count(), "{policies}");
        }
        for template in rendered.all("infra/aws_launch_template.") {
            template.sets(&[("metadata_options.http_tokens", "\"required\"")]);
            let count = |part: &str| template.text.matches(part).count();
            let encrypted =
                template.text.lines().filter(|line| line.split_whitespace().eq(["encrypted", "=", "true"]));
            assert_eq!(encrypted.count(), count("block_device_mappings"), "{}", template.text);
        }
        assert_lacks(&terraform, &["system:anonymous", "system:unauthenticated", "aws_eks_cluster_auth"]);
    }
}

#[test]
fn only_the_kubernetes_root_module_calls_the_cluster() {
    for rendered in every_output() {
        for block in &rendered.blocks {
            let (root, address) = block.address.split_once('/').unwrap();
            let address = address.trim_start_matches("provider.");
            if address.starts_with("kubernetes") || address.starts_with("helm") {
                assert_eq!(root, "kubernetes", "{address}");
            }
            assert!(root != "kubernetes" || !block.text.contains("aws_eks_cluster."), "{}", block.text);
        }
    }
}

/// `validate` cannot see this: to it, another root module's outputs are unknown.
#[test]
fn the_kubernetes_root_module_reads_only_outputs_that_exist() {
    for rendered in every_output() {
        for reference in rendered.terraform().split("local.infra.").skip(1) {
            let path = reference.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).next().unwrap();
            let (output, key) = path.split_once('.').unwrap_or((path, ""));
            let keys: Vec<&str> = key.split('.').collect();
            assert_has(rendered.block(&format!("infra/output.{output}")).get("value"), &keys);
        }
    }
}

#[test]
fn every_arn_is_in_the_regions_partition() {
    let partitions = [
        ("eu-west-1", "aws", "ec2.amazonaws.com"),
        ("cn-northwest-1", "aws-cn", "ec2.amazonaws.com.cn"),
        ("us-gov-east-1", "aws-us-gov", "ec2.amazonaws.com"),
    ];
    for (region, partition, ec2) in partitions {
        let rendered = render(&format!(
            "region: {region}
state: {{bucket: demo-state, create: true}}
access: [{{principal: 'arn:{partition}:iam::123456789012:role/a', role: admin}}]
addons: {{ebs-csi: true, cloudwatch: true, xray: true, cluster-autoscaler: true, external-dns: true,
  aws-load-balancer-controller: true}}"
        ));
        let terraform = rendered.terraform();
        assert_eq!(
            terraform.matches("\"arn:").count(),
            terraform.matches(&format!("\"arn:{partition}:")).count()
        );
        assert_has(&rendered.block("infra/aws_iam_role.managed_default").text, &[&format!("\"{ec2}\"")]);
    }
}

#[test]
fn the_order_of_a_spec_changes_nothing() {
    fn reverse(value: &mut Value) {
        // In these, order has a meaning or is the user's to choose.
        const KEPT: [&str; 8] =
            ["machineTypes", "startup", "statements", "values", "kubelet", "groups", "osConfig", "karpenter"];
        match value {
            Value::Array(items) => {
                items.reverse();
                items.iter_mut().for_each(reverse);
            }
            Value::Object(map) => {
                *map = std::mem::take(map).into_iter().rev().collect();
                map.iter_mut()
                    .filter(|(key, _)| !KEPT.contains(&key.as_str()))
                    .for_each(|(_, item)| reverse(item));
            }
            _ => {}
        }
    }
    for path in full_specs() {
        let mut spec = read_yaml(&path);
        let forwards = Rendered::of(&spec.to_string());
        reverse(&mut spec);
        assert_eq!(Rendered::of(&spec.to_string()).changed_since(&forwards.files), [""; 0]);
    }
}

#[test]
fn the_readme_names_only_root_modules_and_resources_that_exist() {
    for rendered in every_output().filter(|it| !it.files["README.md"].contains("## Call the modules")) {
        let readme = &rendered.files["README.md"];
        for root in rendered.roots() {
            assert_has(readme, &[&format!("tofu -chdir={} apply", root.file_name().unwrap().display())]);
        }
        for command in readme.lines().filter_map(|line| line.strip_prefix("tofu -chdir=")) {
            let (root, arguments) = command.split_once(' ').unwrap();
            rendered.block(&format!("{root}/terraform"));
            for address in arguments.split(' ').filter(|word| word.contains('.')) {
                rendered.block(&format!("{root}/{address}"));
            }
        }
    }
}

mod comparison {
    use crate::support::{Rendered, repository, scenarios};

    #[test]
    #[ignore = "needs ../shared"]
    fn each_scenario_renders_what_its_example_does() {
        for scenario in scenarios("eks-") {
            let example = repository("examples").join(scenario.file_name().unwrap());
            assert_eq!(Rendered::of_file(&scenario).files, Rendered::of_file(&example).files);
        }
    }
}
