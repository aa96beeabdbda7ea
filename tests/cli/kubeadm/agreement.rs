//! `check` refuses what the real kubelet and API server refuse, and nothing else.
//!
//! Each program lacks what it needs to run, so it stops right after it has validated its settings.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Run, repository};

/// The version of the programs that scripts/setup installs.
const SPEC: &str = "\
apiVersion: terrakeel/v1
name: demo
platform: hosts
kubernetes: 1.34.3
controlPlane: {hosts: {cp1: 192.0.2.11}}
";
/// The kubelet's verdict on these depends on a feature gate, on the host's cgroups or on its kubeconfig.
const LEFT_OUT: [&str; 5] = [
    "cpuCFSQuotaPeriod",
    "enableSystemLogQuery",
    "failCgroupV1",
    "rotateCertificates",
    "singleProcessOOMKill",
];

fn check_refuses(kubeadm: &Value) -> bool {
    let run = Project::with(&format!("{SPEC}kubeadm: {kubeadm}\n")).run_json(&["check"]);
    run.diagnostics().iter().any(|found| found["severity"] == "error")
}

/// The playbooks give the settings as a drop-in file, over kubeadm's.
fn kubelet_refuses(settings: &Value) -> bool {
    let project = Project::empty();
    let mut file = json!({ "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration" });
    project.write("config.yaml", file.to_string());
    file.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    project.write("drop-in/50.conf", file.to_string());
    let mut kubelet = Command::new("kubelet");
    kubelet.arg("--config").arg(project.path("config.yaml")).arg("--config-dir").arg(project.path("drop-in"));
    for flag in ["kubeconfig", "root-dir", "cert-dir"] {
        kubelet.arg(format!("--{flag}")).arg(project.path(flag));
    }
    !Run::of(&mut kubelet).stderr.contains("invalid kubeconfig")
}

fn api_server_refuses(flags: &Value) -> bool {
    let project = Project::empty();
    let mut server = Command::new("kube-apiserver");
    server.args(["--advertise-address=127.0.0.1", "--cert-dir"]).arg(project.path("certificates"));
    server.args(
        flags
            .as_object()
            .unwrap()
            .iter()
            .map(|(flag, value)| format!("--{flag}={}", value.as_str().unwrap())),
    );
    let said = Run::of(&mut server).stderr;
    !said.contains("--etcd-servers must be specified")
        || said.contains("plugin")
        || said.contains("authorization-mode")
}

/// The names of a table's rows, each with the heading of its row.
fn names(table: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(repository("crates/core/src/catalog").join(table)).unwrap();
    let rows = text.lines().filter_map(|line| line.split_once(": "));
    rows.flat_map(|(heading, names)| names.split(' ').map(|name| (heading.to_owned(), name.to_owned())))
        .collect()
}

fn assert_agree(field: &str, cases: &[Value], program_refuses: fn(&Value) -> bool) {
    let verdicts: Vec<_> = cases.iter().map(|case| (case, program_refuses(case))).collect();
    let refused = verdicts.iter().filter(|(_, is_refused)| *is_refused).count();
    assert!(refused > 0 && refused < cases.len());
    let differing =
        verdicts.iter().filter(|(case, is_refused)| check_refuses(&json!({ field: case })) != *is_refused);
    let differing: Vec<_> =
        differing.map(|(case, is_refused)| format!("{case}: refused is {is_refused}")).collect();
    assert!(differing.is_empty(), "\n{}", differing.join("\n"));
}

#[test]
#[ignore = "starts the kubelet"]
fn check_agrees_with_the_kubelet() {
    let mut cases = vec![
        json!({ "imageGCHighThresholdPercent": 70, "imageGCLowThresholdPercent": 60 }),
        json!({ "maxParallelImagePulls": 3, "serializeImagePulls": false }),
        json!({ "shutdownGracePeriod": "1m", "shutdownGracePeriodCriticalPods": "30s" }),
        json!({ "cgroupsPerQOS": false, "enforceNodeAllocatable": [] }),
        json!({ "enforceNodeAllocatable": ["pods", "kube-reserved"] }),
        json!({ "enforceNodeAllocatable": ["pods", "kube-reserved"], "kubeReservedCgroup": "/a" }),
        json!({ "enforceNodeAllocatable": ["none", "pods"] }),
        json!({ "reservedSystemCPUs": "0-1", "systemReservedCgroup": "/a" }),
        json!({ "reservedSystemCPUs": "1-0" }),
        json!({ "systemCgroups": "/a" }),
        json!({ "hairpinMode": "hairpin" }),
        json!({ "topologyManagerPolicy": "restricted", "topologyManagerScope": "pod" }),
        json!({ "memorySwap": { "swapBehavior": "UnlimitedSwap" } }),
        json!({ "podLogsDir": "/var/log/pods/" }),
    ];
    for (kind, field) in names("kubelet-fields.txt").into_iter().filter(|(_, it)| !LEFT_OUT.contains(&&**it))
    {
        let values = match kind.as_str() {
            "int32" | "int64" | "float64" => json!([-2, 0, 2, 70000]),
            "duration" => json!(["500ms", "90s", "30"]),
            "bool" => json!([false, true]),
            "list" | "map" => json!(["text"]),
            _ => json!([[]]),
        };
        cases.extend(values.as_array().unwrap().iter().map(|value| json!({ &field: value })));
    }
    assert_agree("kubelet", &cases, kubelet_refuses);
}

#[test]
#[ignore = "starts the API server"]
fn check_agrees_with_the_api_server() {
    let mut cases = vec![
        json!({ "event-tll": "1h" }),
        json!({ "event-ttl": "1h30m", "profiling": "false", "max-requests-inflight": "800" }),
        json!({ "authorization-mode": "Node,rbac" }),
        json!({ "enable-admission-plugins": "NodeRestriction, AlwaysPullImages" }),
        json!({ "enable-admission-plugins": "LimitRanger", "disable-admission-plugins": "LimitRanger" }),
    ];
    let mut rows = names("component-flags.txt");
    rows.dedup_by(|next, first| next.0 == first.0 && !next.0.contains("plugin"));
    for (heading, name) in rows {
        match heading.split(' ').collect::<Vec<_>>()[..] {
            ["kube-apiserver", "plugin", ..] => cases.push(json!({ "enable-admission-plugins": name })),
            ["kube-apiserver", "bool" | "duration" | "int", ..] => cases.push(json!({ name: "x" })),
            ["kube-apiserver", "text", _, last] if last != "34" => cases.push(json!({ name: "" })),
            _ => {}
        }
    }
    assert_agree("apiServer", &cases, api_server_refuses);
}
