//! EKS's insights, and rollbacks.

use jiff::{SignedDuration, Timestamp};
use terrakeel_clients::aws::Insight;
use terrakeel_core::diagnostic::Code;

use super::project::Project;
use super::scenarios::{eks_one_version_ahead, eks_two_versions_behind};
use crate::testing::codes;

fn insight(name: &str, version: &str, status: &str) -> Insight {
    let [id, name, version, status, reason] =
        ["1", name, version, status, "It was called."].map(str::to_owned);
    Insight { id, name, version, status, reason }
}

#[test]
fn an_insight_with_an_error_stops_an_upgrade_until_it_is_named() {
    let mut project = eks_two_versions_behind();
    project.world().insights = vec![insight("Deprecated APIs", "1.34", "ERROR")];
    project.assert_refused(Project::up, Code::ProtectedResource);
    project.allow_destroy = vec!["insight/deprecated_apis".to_owned()];
    project.up().unwrap();
    assert_eq!(project.world().version.as_deref(), Some("1.35"));
}

#[test]
fn other_insights_only_warn_and_those_of_later_versions_are_left_out() {
    let mut project = eks_two_versions_behind();
    project.world().insights = vec![
        insight("Cluster health issues", "1.34", "UNKNOWN"),
        insight("EKS add-on version compatibility", "1.34", "ERROR"),
        insight("Deprecated APIs", "1.36", "ERROR"),
    ];
    project.up().unwrap();
    assert_eq!(codes(&project.user.warnings), [Code::EksInsight; 2]);
}

#[test]
fn a_rollback_must_be_named_and_within_seven_days() {
    let mut unnamed = eks_one_version_ahead();
    unnamed.allow_destroy.clear();
    unnamed.assert_refused(Project::up, Code::ProtectedResource);
    for upgraded_at in [None, Some(Timestamp::now() - SignedDuration::from_hours(7 * 24 + 1))] {
        let mut late = eks_one_version_ahead();
        late.world().upgraded_at = upgraded_at;
        late.assert_refused(Project::up, Code::ImpossibleChange);
    }
}

#[test]
fn a_rollback_replaces_the_nodes_first_and_stops_at_an_insight_that_still_fails() {
    let mut project = eks_one_version_ahead();
    project.world().insights = vec![insight("API compatibility", "1.35", "ERROR")];
    assert_eq!(codes(&project.up().unwrap_err()), [Code::EksInsight]);
    assert_eq!(project.world().version.as_deref(), Some("1.36"));
    assert!(project.writes().iter().any(|write| write.contains("terminate")), "{:?}", project.writes());

    project.world().insights.clear();
    project.up().unwrap();
    assert_eq!(project.world().version.as_deref(), Some("1.35"));
}
