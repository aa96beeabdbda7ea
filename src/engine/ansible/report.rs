//! What `probe.yml` found.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Result};

#[derive(Deserialize)]
pub struct Report {
    hosts: IndexMap<String, Findings>,
    #[serde(flatten)]
    cluster: Findings,
    /// Nodes that the inventory does not list.
    pub strays: Vec<String>,
    #[serde(skip)]
    text: String,
}

#[derive(Deserialize)]
struct Findings {
    /// Of a host: `blank`, `member`, `unreachable` and so on.
    #[serde(default)]
    state: String,
    steps: Vec<String>,
    problems: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    message: String,
    help: String,
}

impl Report {
    pub fn parse(text: String) -> Result<Self> {
        let report: Self = serde_json::from_str(&text).map_err(|error| unreadable(&error))?;
        Ok(Self { text, ..report })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// What only one playbook's probe reports.
    pub fn remark<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let report: Value = serde_json::from_str(&self.text).map_err(|error| unreadable(&error))?;
        T::deserialize(&report[name]).map_err(|error| unreadable(&error))
    }

    pub fn hosts_that_are(&self, state: &str) -> Vec<String> {
        self.hosts
            .iter()
            .filter(|(_, findings)| findings.state == state)
            .map(|(host, _)| host.clone())
            .collect()
    }

    /// Each once, after the hosts that take it.
    pub fn steps(&self) -> Vec<String> {
        let mut takers: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for (host, findings) in &self.hosts {
            for step in &findings.steps {
                takers.entry(step).or_default().push(host);
            }
        }
        let on_hosts = takers.iter().map(|(step, hosts)| format!("{step} ({})", hosts.join(", ")));
        on_hosts.chain(self.cluster.steps.iter().cloned()).collect()
    }

    pub fn problems(&self) -> Diagnostics {
        let mut found = Diagnostics::default();
        let of_hosts = self.hosts.iter().map(|(host, findings)| (Some(host), findings));
        for (host, findings) in of_hosts.chain([(None, &self.cluster)]) {
            for Problem { code, message, help } in &findings.problems {
                let code = serde_json::from_value(code.as_str().into()).unwrap_or(Code::AnsibleFailed);
                let unnamed = host.filter(|host| !message.starts_with(*host));
                let message = unnamed.map_or_else(|| message.clone(), |host| format!("{host}: {message}"));
                found.push(Diagnostic::error(code, message, help));
            }
        }
        found
    }
}

fn unreadable(error: &serde_json::Error) -> Diagnostics {
    let help = "if you edited the probe role, undo that";
    Diagnostic::error(Code::AnsibleFailed, format!("cannot read the probe's report: {error}"), help).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn steps_are_shared_and_problems_name_their_host() {
        let problem = |code: &str| json!([{ "code": code, "message": "it is so", "help": "mend it" }]);
        let report = json!({
            "hosts": {
                "cp1": { "steps": ["Install", "Create"], "problems": [] },
                "w1": { "steps": ["Install", "Join"], "problems": problem("no-sudo") },
            },
            "steps": ["Fetch"], "problems": problem("of-a-hand-edit"), "strays": [],
        });
        let report = Report::parse(report.to_string()).unwrap();
        assert_eq!(report.steps(), ["Install (cp1, w1)", "Create (cp1)", "Join (w1)", "Fetch"]);
        let problems: Vec<_> = report.problems().iter().map(|it| (it.code, it.message.clone())).collect();
        assert_eq!(
            problems,
            [(Code::NoSudo, "w1: it is so".into()), (Code::AnsibleFailed, "it is so".into())]
        );
    }
}
