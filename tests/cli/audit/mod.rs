//! `terrakeel audit`. `tests/e2e/test_audit.py` audits terrakeel's own AWS output, which needs a rig to plan.

mod comparison;
mod fixes;
mod manifests;
mod plans;
mod states;
mod workflow;

use serde_json::Value;

/// Each finding that is not waived, as `SEVERITY CODE ADDRESS`, sorted.
fn findings(report: &Value) -> Vec<String> {
    let unwaived =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["waived"].is_null());
    let brief =
        |finding: &Value| ["severity", "code", "address"].map(|key| finding[key].as_str().unwrap()).join(" ");
    let mut all: Vec<String> = unwaived.map(brief).collect();
    all.sort();
    all
}

/// The status of the flow with this source, destination and traffic.
#[track_caller]
fn status<'a>(report: &'a Value, from: &str, to: &str, traffic: &str) -> &'a str {
    let matches = |flow: &&Value| flow["from"] == from && flow["to"] == to && flow["traffic"] == traffic;
    let flow = report["flows"].as_array().unwrap().iter().find(matches);
    flow.unwrap_or_else(|| panic!("no such flow in {:#}", report["flows"]))["status"].as_str().unwrap()
}
