//! Plans of mistakes that other people made. Each case's main.tf starts with what to expect.

use serde_json::Value;

use super::{findings, status};
use crate::support::{Project, repository};

const CASES: &str = "../shared/cases/audit";

fn audit(file: &str, exit_status: i32) -> Value {
    let path = repository(CASES).join(file);
    Project::empty().run_json(&["audit", path.to_str().unwrap()]).exits(exit_status).json()
}

#[track_caller]
fn finding<'a>(report: &'a Value, severity: &str, code: &str, text: &str) -> &'a Value {
    let matches = |one: &&Value| {
        one["severity"] == severity && one["code"] == code && one["message"].as_str().unwrap().contains(text)
    };
    let found = report["findings"].as_array().unwrap().iter().find(matches);
    found.unwrap_or_else(|| panic!("no {severity} {code} with `{text}` in {:#?}", findings(report)))
}

#[track_caller]
fn assert_sets(finding: &Value, module: &str, text: &str) {
    let fix = &finding["fix"];
    assert!(
        fix["address"] == module && fix["action"] != "add" && fix["hcl"].as_str().unwrap().contains(text),
        "{fix:#}"
    );
}

#[test]
#[ignore = "needs ../shared"]
fn clusters_without_a_mark_are_found() {
    let report = audit("ec2-self-built/plan.json", 1);
    assert_eq!(report["clusters"][0]["platform"], "ec2");
    finding(&report, "error", "open-to-world", "etcd");
    finding(&report, "error", "flow-blocked", "TCP 10250 from control plane to workers");
    assert_eq!(audit("kops-untagged/plan.json", 0)["clusters"][0]["platform"], "kops");
}

#[test]
#[ignore = "needs ../shared"]
fn nodes_that_cannot_join_are_reported() {
    for file in ["eks-allow-list/plan.json", "eks-allow-list/state.json"] {
        finding(&audit(file, 1), "error", "flow-blocked", "TCP 443 from nodes to control plane");
    }
    finding(&audit("eks-auto-no-way-out/plan.json", 1), "error", "flow-blocked", "from nodes to anywhere");
    let report = audit("eks-no-cni/plan.json", 0);
    for component in ["a pod network", "kube-proxy", "CoreDNS"] {
        finding(&report, "warning", "core-addon-missing", component);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn guesses_are_not_errors() {
    audit("gce-kops-443/plan.json", 0);
    let report = audit("kops-guesses/plan.json", 0);
    for traffic in ["TCP 1-2379", "TCP 2382-4000", "TCP 4003-65535", "UDP 1-65535"] {
        assert_eq!(status(&report, "nodes", "control plane", traffic), "open");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn fixes_are_arguments_of_the_modules() {
    let report = audit("module-cni-late/plan.json", 1);
    assert_sets(finding(&report, "error", "core-addon-missing", ""), "module.eks", "before_compute = true");
    let report = audit("module-no-nat/plan.json", 1);
    assert_sets(
        finding(&report, "error", "flow-blocked", "to anywhere"),
        "module.vpc",
        "enable_nat_gateway = true",
    );
    let report = audit("module-fixes/plan.json", 1);
    assert_sets(finding(&report, "error", "no-admin", ""), "module.eks", "access_entries");
    assert_sets(finding(&report, "warning", "version-aged", ""), "module.eks", "kubernetes_version");
}
