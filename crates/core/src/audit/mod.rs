//! Audits a Terraform plan or state, whoever wrote it, for missing requirements and unsafe settings.
//!
//! A `Document` is read into an `Inventory` of clusters, and each file in `checks/` looks at that.

mod address;
mod answer;
mod aws;
mod check;
mod checks;
mod document;
mod fix;
mod gce;
mod hints;
mod inventory;
mod link;
mod needs;
mod parse;
pub(crate) mod registry;
mod report;
pub(crate) mod rules;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod trace;
mod value;

pub use answer::Answer;
pub(crate) use aws::Policy;
pub use check::Check;
use check::Findings;
pub use checks::CHECKS;
pub use document::Document;
use document::Resource;
pub(crate) use fix::{Fix, reference};
use hints::Hints;
pub use inventory::Context;
use inventory::Inventory;
pub(crate) use link::{
    ACL, ADDRESS, CLUSTER, DHCP, ENDPOINT, GATEWAY, INSTANCE, INTERFACE, KEY, Link, NAT, NETWORK, POLICY,
    PROFILE, ROLE, ROUTE_TABLE, SECURITY_GROUP, SERVICE_ACCOUNT, SUBNET, SUBNETWORK, TEMPLATE, Target,
    TargetKind, VPC,
};
use needs::Need;
pub use report::{ClusterSummary, Finding, FlowStatus, InUp, Report};
use trace::Tracer;
pub(crate) use value::{items, one_or_many};

use crate::diagnostic::Severity;

/// Runs every check. Errors come before warnings.
pub fn audit(document: &Document, context: Context) -> Report {
    let inventory = Inventory::read(document, context);
    let mut report =
        Report { clusters: inventory.clusters(), unknowns: inventory.doubts.clone(), ..Report::default() };
    for check in CHECKS {
        check.run(&inventory, &mut report);
    }
    for finding in &mut report.findings {
        finding.fix.note_remote_module(&inventory.tracer);
    }
    report.findings.sort_by_key(|finding| finding.severity != Severity::Error);
    report
}
