//! EKS's upgrade insights, which see more than terrakeel's own checks: 30 days of calls to every API server.

use terrakeel_clients::aws::{Insight, Readiness};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::cluster::names;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use crate::impact::{Impact, Loss};
use crate::platform::eks::context::Context;
use crate::runner::Verdict;

/// Warns of every insight that does not pass, and has the user name each error that the upgrade does not repair.
pub fn before_upgrade(cx: &Context, to: Minor) -> Result<Verdict> {
    let cluster = &cx.platform.cluster.name;
    let mut insights = cx.platform.aws.insights(cluster, Readiness::Upgrade)?;
    insights.retain(|insight| insight.version.parse().ok().is_none_or(|version: Minor| version <= to));
    let (errors, others): (Vec<Insight>, Vec<Insight>) = insights.into_iter().partition(breaks_workloads);
    cx.console.warn(others.iter().map(|insight| warning(cluster, insight)).collect::<Diagnostics>());
    let loss = |insight: &Insight| Loss {
        address: format!("insight/{}", names::identifier(&insight.name)),
        impact: Impact::Outage,
        message: format!("{}; `{}` shows what is affected", describe(insight), command(cluster, insight)),
        alternative: "repair that, and refresh the insights with `aws eks start-insights-refresh`",
    };
    Ok(Verdict::Losses(errors.iter().map(loss).collect()))
}

/// An upgrade brings kubelets and add-ons along, and has its own check of their versions.
fn breaks_workloads(insight: &Insight) -> bool {
    let name = insight.name.to_lowercase();
    insight.status == "ERROR" && !name.contains("version skew") && !name.contains("add-on version")
}

pub fn warning(cluster: &str, insight: &Insight) -> Diagnostic {
    Diagnostic::warning(
        Code::EksInsight,
        describe(insight),
        format!("`{}` has the details", command(cluster, insight)),
    )
}

fn describe(Insight { name, status, reason, .. }: &Insight) -> String {
    format!("EKS's insight \"{name}\" is {status}: {}", reason.trim_end_matches('.'))
}

fn command(cluster: &str, insight: &Insight) -> String {
    format!("aws eks describe-insight --cluster-name {cluster} --id {}", insight.id)
}
