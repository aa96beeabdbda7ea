//! What EKS knows about changing a cluster's version: its insights, and when it was last upgraded.

use aws_sdk_eks::Client;
use aws_sdk_eks::types::{
    Category, InsightStatusValue, InsightSummary, InsightsFilter, InsightsRefreshStatus, UpdateStatus,
    UpdateType,
};
use jiff::Timestamp;
use terrakeel_core::diagnostic::Result;

use super::AwsClient;
use super::concurrent::describe_each;
use super::eks::NOT_FOUND;
use crate::WriteAccess;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    Upgrade,
    Rollback,
}

/// One of EKS's checks that does not pass.
#[derive(Debug, Clone)]
pub struct Insight {
    pub id: String,
    pub name: String,
    /// The version of Kubernetes that it is about.
    pub version: String,
    /// `ERROR`, `WARNING` or `UNKNOWN`.
    pub status: String,
    pub reason: String,
}

pub trait Insights {
    fn insights(&self, cluster: &str, readiness: Readiness) -> Result<Vec<Insight>>;
    /// EKS otherwise checks once a day.
    fn refresh_insights(&self, access: &WriteAccess, cluster: &str) -> Result<()>;
    fn is_refreshing_insights(&self, cluster: &str) -> Result<bool>;
    /// When the cluster's last change of version began. `None` unless that was an upgrade.
    fn last_upgrade(&self, cluster: &str) -> Result<Option<Timestamp>>;
}

impl Insights for AwsClient {
    fn insights(&self, cluster: &str, readiness: Readiness) -> Result<Vec<Insight>> {
        let filter = InsightsFilter::builder().categories(match readiness {
            Readiness::Upgrade => Category::UpgradeReadiness,
            Readiness::Rollback => Category::RollbackReadiness,
        });
        let request = self.client(Client::new)?.list_insights().cluster_name(cluster).filter(filter.build());
        let all = self.call("eks:ListInsights", request.into_paginator().items().send().try_collect())?;
        Ok(all.into_iter().filter_map(unless_passing).collect())
    }

    fn refresh_insights(&self, _: &WriteAccess, cluster: &str) -> Result<()> {
        let request = self.client(Client::new)?.start_insights_refresh().cluster_name(cluster);
        self.call("eks:StartInsightsRefresh", request.send()).map(drop)
    }

    fn is_refreshing_insights(&self, cluster: &str) -> Result<bool> {
        let request = self.client(Client::new)?.describe_insights_refresh().cluster_name(cluster);
        let refresh = self.call("eks:DescribeInsightsRefresh", request.send())?;
        Ok(refresh.status == Some(InsightsRefreshStatus::InProgress))
    }

    fn last_upgrade(&self, cluster: &str) -> Result<Option<Timestamp>> {
        let eks = self.client(Client::new)?;
        let ids = eks.list_updates().name(cluster).into_paginator().items();
        let changes = describe_each(&self.call("eks:ListUpdates", ids.send().try_collect())?, |id| {
            let found = self.find(
                "eks:DescribeUpdate",
                NOT_FOUND,
                eks.describe_update().name(cluster).update_id(id).send(),
            )?;
            Ok(found.and_then(|found| found.update).filter(|update| {
                matches!(update.r#type, Some(UpdateType::VersionUpdate | UpdateType::VersionRollback))
                    && update.status == Some(UpdateStatus::Successful)
            }))
        })?;
        let last = changes.into_iter().max_by_key(|update| update.created_at);
        let upgrade = last.filter(|update| update.r#type == Some(UpdateType::VersionUpdate));
        Ok(upgrade.and_then(|update| Timestamp::from_second(update.created_at?.secs()).ok()))
    }
}

fn unless_passing(summary: InsightSummary) -> Option<Insight> {
    let (status, reason) = summary.insight_status.map_or((None, None), |it| (it.status, it.reason));
    let status = status.unwrap_or(InsightStatusValue::UnknownValue);
    (status != InsightStatusValue::Passing).then(|| Insight {
        id: summary.id.unwrap_or_default(),
        name: summary.name.unwrap_or_default(),
        version: summary.kubernetes_version.unwrap_or_default(),
        status: status.as_str().to_owned(),
        reason: reason.unwrap_or_default(),
    })
}
