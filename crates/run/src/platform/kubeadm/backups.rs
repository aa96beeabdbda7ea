//! Whether the scheduled backups work. Each control plane node records its last result in a ConfigMap.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use terrakeel_clients::kubernetes::Kubernetes;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::kubeadm::Cluster;
use terrakeel_core::spec::Schedule;

/// The timer's random delay, and the time that a backup may take.
const GRACE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Deserialize)]
struct Outcome {
    time: String,
    failed: bool,
}

/// `cluster` must have the names that the nodes go by.
pub fn warnings(kubernetes: &dyn Kubernetes, cluster: &Cluster) -> Result<Diagnostics> {
    let Some(backups) = &cluster.backups else { return Ok(Diagnostics::default()) };
    let results = kubernetes.config_map("kube-system", "terrakeel-backups")?.unwrap_or_default();
    Ok(findings(&results, &cluster.control_plane.nodes, backups.schedule, Timestamp::now()))
}

fn findings(
    results: &BTreeMap<String, String>,
    nodes: &[String],
    schedule: Schedule,
    now: Timestamp,
) -> Diagnostics {
    let period = SignedDuration::from_hours(match schedule {
        Schedule::Hourly => 1,
        Schedule::Daily => 24,
        Schedule::Weekly => 7 * 24,
    });
    let mut found = Diagnostics::default();
    for node in nodes {
        let outcome = results.get(node).and_then(|text| serde_json::from_str::<Outcome>(text).ok());
        let last = outcome.and_then(|it| Some((it.time.parse::<Timestamp>().ok()?, it.failed)));
        let (code, message) = match last {
            None => (Code::BackupOverdue, format!("{node} has recorded no scheduled backup")),
            Some((time, true)) => (Code::BackupFailed, format!("the backup on {node} at {time} failed")),
            Some((time, false)) if now.duration_since(time) > period + GRACE => {
                (Code::BackupOverdue, format!("the last {schedule} backup on {node} is from {time}"))
            }
            Some(_) => continue,
        };
        let help =
            format!("on {node}, read `journalctl -u terrakeel-backup`; `terrakeel up` repairs the timer");
        found.push(Diagnostic::warning(code, message, help));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backup_that_failed_is_late_or_is_unknown_gives_a_warning() {
        let results = [
            ("recent", r#"{"time": "2030-01-01T23:30:00Z", "failed": false}"#),
            ("late", r#"{"time": "2030-01-01T22:30:00Z", "failed": false}"#),
            ("failed", r#"{"time": "2030-01-02T23:30:00Z", "failed": true}"#),
            ("damaged", "{"),
            ("removed", r#"{"time": "2020-01-01T00:00:00Z", "failed": true}"#),
        ];
        let results = results.map(|(node, text)| (node.to_owned(), text.to_owned())).into();
        let nodes = ["recent", "late", "failed", "damaged", "new"].map(str::to_owned);
        let found = findings(&results, &nodes, Schedule::Daily, "2030-01-03T00:00:00Z".parse().unwrap());
        assert_eq!(
            found.iter().map(|it| format!("{} {}", it.code, it.message)).collect::<Vec<_>>(),
            [
                "backup-overdue the last daily backup on late is from 2030-01-01T22:30:00Z",
                "backup-failed the backup on failed at 2030-01-02T23:30:00Z failed",
                "backup-overdue damaged has recorded no scheduled backup",
                "backup-overdue new has recorded no scheduled backup",
            ]
        );
    }
}
