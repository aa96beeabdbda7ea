//! Any text comes out of the real Terraform, Ansible and shell as it went into the spec.
//!
//! Each run of a program takes a whole batch of seeded texts.

use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use crate::any_input::runner_of;
use crate::support::engines::{ENGINES, evaluate};
use crate::support::inputs::HOSTS;
use crate::support::{ANY_SPEC, Project, Rendered, Run, completed};

/// What means something in HCL, YAML, TOML, Jinja, MIME or the shell. It has no accent that is a character of
/// its own, because Terraform joins those with their letters.
pub fn text() -> impl Strategy<Value = String> {
    let marks = "$ % { } ${ %{ $${ ~} {{ }} {% %} {# #} $( ) ` \" ' \\ \\n \\u0041 # // /* : - ? , [ ] & * ! | > < = @ ; ~";
    let words = "a EOT <<-EOT --PART --- ... #jinja2: !unsafe null no True 0o17 1e3 1:30 007 2026-12-01 é ß 日本語 😀";
    let unseen = " \t\n\r\x01\x1b\x7f\u{85}\u{a0}\u{200d}\u{2028}\u{feff}\u{fffe}\u{ffff}\u{10ffff}";
    let pieces = marks.split(' ').chain(words.split(' ')).chain([": ", " #", "\r\n"]).map(str::to_owned);
    let pieces: Vec<String> = pieces.chain(unseen.chars().map(String::from)).collect();
    prop::collection::vec(select(pieces), 0..7).prop_map(|pieces| pieces.concat())
}

/// About 200 texts, and as many batches as `PROPTEST_CASES` asks for.
fn for_each_batch(test: impl Fn(&[String], &Value)) {
    let mut runner = runner_of(1);
    for _ in 0..runner.config().cases {
        let mut texts = prop::collection::vec(text(), 250).new_tree(&mut runner).unwrap().current();
        texts.sort();
        texts.dedup();
        test(&texts, &texts.iter().map(|text| (text, text.as_str())).collect());
    }
}

/// Names the first text that differs, where `assert_eq!` would print all.
#[track_caller]
fn assert_same(actual: &Value, expected: &Value, place: &str) {
    for (key, text) in expected.as_object().unwrap() {
        assert_eq!(actual.get(key), Some(text), "{key:?} in {place}");
    }
}

fn render(spec: &Value, defaults: &str) -> Rendered {
    let lines: Vec<String> =
        spec.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}")).collect();
    // JSON leaves these unescaped, which the YAML parser does not allow.
    let escape = |text: String, raw: char| text.replace(raw, &format!("\\u{:04x}", u32::from(raw)));
    let text = ['\x7f', '\u{fffe}', '\u{ffff}'].into_iter().fold(lines.join("\n"), escape);
    Rendered::of(&completed(&text, defaults))
}

/// Readers that share no code with terrakeel, and the first of which cloud-init uses too.
fn python(expression: &str, input: &Value) -> Value {
    let project = Project::empty();
    project.write("input.json", input.to_string());
    let program = format!(
        "import email, json, tomllib, yaml\n\
         parts = lambda text: [part.get_payload() for part in email.message_from_string(text).get_payload()]\n\
         given = json.load(open('input.json', encoding='utf-8'))\n\
         print(json.dumps({expression}))"
    );
    Run::of(Command::new("python3").args(["-c", &program]).current_dir(project.path(""))).exits(0).json()
}

fn printing(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| format!("printf '%s\\0' '{}'", text.replace('\'', "'\\''"))).collect()
}

#[track_caller]
fn assert_prints(script: &Value, texts: &[String]) {
    let project = Project::empty();
    project.write("script", script.as_str().unwrap());
    let printed = Run::of(Command::new("bash").arg(project.path("script"))).exits(0).stdout;
    assert_eq!(printed.split_terminator('\0').collect::<Vec<_>>(), texts);
}

/// A root module that has the rendered files which are not Terraform.
fn beside(rendered: &Rendered, directory: &str) -> Project {
    let module = Project::empty();
    for (path, text) in rendered.files.iter().filter(|(path, _)| path.rsplit('.').next() != Some("tf")) {
        path.strip_prefix(directory).inspect(|name| module.write(name, text));
    }
    module
}

#[test]
#[ignore = "starts tofu, terraform, python3 and bash"]
fn through_terraform_and_user_data_on_eks() {
    for_each_batch(|texts, map| {
        let tags: Value =
            texts.iter().skip(1).step_by(5).take(38).map(|text| (text, text.as_str())).collect();
        let statement = |text: &String| {
            let conditions = json!({ "StringEquals": { "aws:PrincipalTag/a": text } });
            json!({ "description": format!("Why {text}"), "actions": ["s3:*"], "resources": ["*"], "conditions": conditions })
        };
        let statements: Vec<Value> = texts.iter().step_by(8).map(statement).collect();
        let spec = json!({
            "tags": tags,
            "addons": { "coredns": { "values": map } },
            "helm": { "releases": { "a": { "repository": "oci://example.com/a", "chart": "a", "version": "1.0.0", "values": map } } },
            "serviceAccounts": [{ "name": "a", "namespace": "default", "statements": statements }],
            "pools": {
                "yaml": { "kubelet": { "cpuManagerPolicyOptions": map }, "startup": printing(texts) },
                "toml": { "os": "bottlerocket", "osConfig": { "a": map } },
            },
        });
        let rendered = render(&spec, ANY_SPEC);
        let source = |address: &str, attribute: &str| rendered.block(address).get(attribute);
        let expressions = [
            source("infra/provider.aws", "default_tags.tags").to_owned(),
            format!("jsondecode({})", source("infra/aws_eks_addon.coredns", "configuration_values")),
            format!("{}[0]", source("kubernetes/helm_release.release_a", "values")),
            format!("jsondecode({})", source("infra/aws_iam_role_policy.account_default_a", "policy")),
            format!("base64decode({})", source("infra/aws_launch_template.managed_yaml", "user_data")),
            format!("base64decode({})", source("infra/aws_launch_template.managed_toml", "user_data")),
        ];
        for engine in ENGINES {
            let values =
                evaluate(engine, &beside(&rendered, "infra/"), &format!("[{}]", expressions.join(",\n")));
            assert_same(&values[0], &tags, "tags");
            assert_same(&values[1], map, "an add-on's values");
            for (index, written) in statements.iter().enumerate() {
                assert_eq!(values[3]["Statement"][index]["Condition"], written["conditions"]);
            }
            let read = python(
                "[yaml.safe_load(given[2]), yaml.safe_load(parts(given[4])[0]), parts(given[4])[1], tomllib.loads(given[5])]",
                &values,
            );
            assert_same(&read[0], map, "a release's values");
            assert_same(
                &read[1]["spec"]["kubelet"]["config"]["cpuManagerPolicyOptions"],
                map,
                "a NodeConfig",
            );
            assert_prints(&read[2], texts);
            assert_same(&read[3]["settings"]["a"], map, "Bottlerocket's settings");
        }
    });
}

#[test]
#[ignore = "starts tofu, python3 and bash"]
fn through_the_templates_for_kops() {
    for_each_batch(|texts, map| {
        let pool = json!({ "startup": printing(texts), "kops": { "kubelet": { "featureGates": map } } });
        let rendered =
            render(&json!({ "platform": "kops", "kubernetes": "1.36.4", "pools": { "a": pool } }), ANY_SPEC);
        let values = rendered.block("infra/locals").get("kops_values");
        let own: Vec<&str> =
            values.lines().filter(|line| line.contains("dollar") || line.contains("percent")).collect();
        let call = format!(
            "templatefile(\"pool-a.yaml\", {{\nnodes_profile = 1\nnodes_group = 2\n{}\n}})",
            own.join("\n")
        );
        let group = python("yaml.safe_load(given)", &evaluate("tofu", &beside(&rendered, "kops/"), &call));
        assert_same(&group["spec"]["kubelet"]["featureGates"], map, "an InstanceGroup");
        assert_prints(&group["spec"]["additionalUserData"][0]["content"], texts);
    });
}

#[test]
#[ignore = "starts tofu and bash"]
fn through_user_data_on_gce() {
    for_each_batch(|texts, _| {
        let script = format!("#!/bin/bash\n{}\n", printing(texts).join("\n"));
        let spec = json!({
            "gce": { "project": "my-project", "ssh": "iap" },
            "controlPlane": { "image": "projects/mine-1/global/images/a", "cloudInit": script },
        });
        let rendered = render(
            &spec,
            "apiVersion: terrakeel/v1\nname: a\nplatform: gce\nregion: us-east1\nkubernetes: 1.36.4",
        );
        let metadata = rendered.block("infra/google_compute_instance.control_plane_1").get("metadata");
        let (_, user_data) =
            metadata.lines().find(|line| line.contains("user-data")).unwrap().split_once('=').unwrap();
        assert_prints(&evaluate("tofu", &beside(&rendered, "infra/"), user_data), texts);
    });
}

#[test]
#[ignore = "starts ansible-playbook and python3"]
fn through_ansible_into_the_files_for_kubeadm() {
    for_each_batch(|texts, map| {
        // Each unknown flag gets a warning, and too many findings stop the command.
        let mut flags: Value = texts
            .iter()
            .step_by(2)
            .enumerate()
            .map(|(index, text)| (format!("flag-{index}"), text.as_str()))
            .collect();
        // The playbooks' own flag gives way to the user's.
        flags["shutdown-watch-termination-grace-period"] = "3s".into();
        let spec = json!({
            "kubeadm": { "apiServer": flags, "kubeProxy": map, "kubelet": { "cpuManagerPolicyOptions": map } },
        });
        let project = render(&spec, HOSTS).project;
        let files = ["cluster", "kube-proxy", "kubelet"];
        let template =
            json!({ "src": "kubeadm/{{ item }}.yaml.j2", "dest": "{{ playbook_dir }}/{{ item }}.out" });
        let play = json!([{ "hosts": "cp1", "roles": ["cluster"], "tasks": [{ "template": template, "loop": files }] }]);
        project.write("out/ansible/local.yml", play.to_string());
        let variables = json!({
            "ansible_connection": "local",
            "ansible_become": false,
            "cluster_version": "1.36.4",
            "probe_state": { "verifies_kubelets": true },
            "ansible_python_interpreter": "{{ ansible_playbook_python }}",
            "ansible_facts": { "node": { "resolv_conf": "/etc/resolv.conf" } },
        });
        let mut ansible = Command::new("ansible-playbook");
        ansible.args(["local.yml", "--extra-vars", &variables.to_string()]).env("LC_ALL", "C.UTF-8");
        Run::of(ansible.current_dir(project.path("out/ansible"))).exits(0);

        let written = files.map(|name| project.read(&format!("out/ansible/{name}.out")));
        let read = python("[yaml.safe_load(text) for text in given]", &json!(written));
        // The kubelet turns `$$` in a container's arguments into `$`.
        let as_passed = |flag: &Value| {
            (flag["name"].as_str().unwrap().to_owned(), flag["value"].as_str().unwrap().replace("$$", "$"))
        };
        let passed = read[0]["apiServer"]["extraArgs"].as_array().unwrap().iter().map(as_passed).collect();
        assert_same(&passed, &flags, "the API server's flags");
        assert_same(&read[1], map, "kube-proxy's settings");
        assert_same(&read[2]["cpuManagerPolicyOptions"], map, "the kubelet's settings");
    });
}
