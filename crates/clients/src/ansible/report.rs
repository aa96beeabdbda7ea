//! What `probe.yml` found.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

#[derive(Deserialize)]
pub struct Report {
    hosts: IndexMap<String, Findings>,
    #[serde(flatten)]
    cluster: Findings,
    #[serde(default)]
    warnings: Vec<Problem>,
    /// Nodes that the inventory does not list, and that the playbooks leave alone.
    #[serde(rename = "strays")]
    pub unmanaged_nodes: Vec<String>,
    /// The version that this run works toward, and those of the runs after it.
    #[serde(default)]
    pub path: Vec<String>,
    /// Whether this run changes a version.
    #[serde(default)]
    pub upgrades: bool,
    /// Whether an API server of the cluster answered on its own host.
    #[serde(default)]
    pub has_api: bool,
    /// Every step with its host, in the order in which they are taken.
    sequence: Vec<(String, String)>,
    /// What each of those steps does to workloads.
    #[serde(default)]
    effects: BTreeMap<String, Step>,
    /// The node of each pod that has no controller, and that this run or a later one on the path deletes.
    #[serde(default)]
    pub bare_pods: BTreeMap<String, String>,
    #[serde(default)]
    pub removed_nodes: Vec<String>,
    /// The nodes that an upgrade drains side by side.
    #[serde(default)]
    pub upgrade_batches: Vec<Vec<String>>,
    /// Nodes that an interrupted run left cordoned, and that are uncordoned before those batches.
    #[serde(default)]
    pub uncordoned_nodes: Vec<String>,
    #[serde(skip)]
    text: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Step {
    /// With the hosts that it is for.
    #[serde(skip)]
    pub text: String,
    pub impact: String,
    /// What the user names to accept an outage.
    pub address: Option<String>,
    /// How many nodes of each pool it drains.
    pub drains: BTreeMap<String, u32>,
    /// Whether those nodes leave the cluster.
    pub removes: bool,
}

#[derive(Deserialize)]
struct Findings {
    #[serde(default)]
    state: HostState,
    problems: Vec<Problem>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HostState {
    /// It is no node of any cluster.
    Blank,
    /// kubeadm was interrupted on it.
    Unfinished,
    Member,
    /// It is a node of another cluster.
    Foreign,
    Unreachable,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    message: String,
    help: String,
}

impl Problem {
    fn code(&self) -> Code {
        serde_json::from_value(self.code.as_str().into()).unwrap_or(Code::AnsibleFailed)
    }
}

impl Report {
    pub fn parse(text: String) -> Result<Self> {
        let report: Self = serde_json::from_str(&text).map_err(|error| unreadable(&error))?;
        Ok(Self { text, ..report })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A field that only one playbook's probe reports.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let report: Value = serde_json::from_str(&self.text).map_err(|error| unreadable(&error))?;
        T::deserialize(&report[name]).map_err(|error| unreadable(&error))
    }

    pub fn hosts_that_are(&self, state: HostState) -> Vec<String> {
        self.hosts
            .iter()
            .filter(|(_, findings)| findings.state == state)
            .map(|(host, _)| host.clone())
            .collect()
    }

    /// Whether each of these hosts was inspected, and is not a node.
    pub fn have_not_joined(&self, hosts: &[String]) -> bool {
        let state = |host: &String| self.hosts.get(host).map(|findings| findings.state);
        hosts.iter().all(|host| matches!(state(host), Some(HostState::Blank | HostState::Unfinished)))
    }

    /// Each step once, with the hosts that it is for.
    pub fn steps(&self) -> Result<Vec<Step>> {
        let mut hosts_by_step: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for (host, step) in &self.sequence {
            let hosts = hosts_by_step.entry(step).or_default();
            if !host.is_empty() {
                hosts.push(host);
            }
        }
        let mut steps = Vec::new();
        for (step, hosts) in hosts_by_step {
            let effect =
                self.effects.get(step).ok_or_else(|| unreadable(&format!("`{step}` has no impact")))?;
            let text =
                if hosts.is_empty() { step.to_owned() } else { format!("{step} ({})", hosts.join(", ")) };
            steps.push(Step { text, ..effect.clone() });
        }
        Ok(steps)
    }

    pub fn warnings(&self) -> Diagnostics {
        self.warnings.iter().map(|it| Diagnostic::warning(it.code(), &it.message, &it.help)).collect()
    }

    pub fn problems(&self) -> Diagnostics {
        let mut found = Diagnostics::default();
        let of_hosts = self.hosts.iter().map(|(host, findings)| (Some(host), findings));
        for (host, findings) in of_hosts.chain([(None, &self.cluster)]) {
            for problem @ Problem { message, help, .. } in &findings.problems {
                let message = match host {
                    Some(host) if !message.starts_with(host) => format!("{host}: {message}"),
                    _ => message.clone(),
                };
                found.push(Diagnostic::error(problem.code(), message, help));
            }
        }
        found
    }
}

fn unreadable(error: &dyn std::fmt::Display) -> Diagnostics {
    let help = "if you edited the probe role, undo that";
    Diagnostic::error(Code::AnsibleFailed, format!("cannot read the probe's report: {error}"), help).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn steps_are_shared_and_problems_name_their_host() {
        let problem = |code: &str| json!([{ "code": code, "message": "it is so", "help": "fix it" }]);
        let report = json!({
            "hosts": {
                "cp1": { "problems": [] },
                "w1": { "problems": problem("no-sudo") },
            },
            "sequence": [["cp1", "Install"], ["cp1", "Create"], ["w1", "Install"], ["", "Fetch"], ["w1", "Join"]],
            "effects": {"Install": {}, "Create": {}, "Fetch": {}, "Join": {}},
            "problems": problem("of-a-hand-edit"), "strays": [],
        });
        let report = Report::parse(report.to_string()).unwrap();
        let steps: Vec<String> = report.steps().unwrap().into_iter().map(|step| step.text).collect();
        assert_eq!(steps, ["Install (cp1, w1)", "Create (cp1)", "Fetch", "Join (w1)"]);
        let problems: Vec<_> = report.problems().iter().map(|it| (it.code, it.message.clone())).collect();
        assert_eq!(
            problems,
            [(Code::NoSudo, "w1: it is so".into()), (Code::AnsibleFailed, "it is so".into())]
        );
    }
}
