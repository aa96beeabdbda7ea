//! What a check declares, and how it reports.

use std::collections::{HashMap, HashSet};

use super::{Finding, Fix, FlowStatus, InUp, Inventory, Report};
use crate::diagnostic::{Code, Severity};

pub struct Check {
    pub code: Code,
    /// Its entry in docs/guides/audit.md and docs/reference/diagnostics.md.
    pub description: &'static str,
    /// What `terrakeel explain CODE` says to do.
    pub remedy: &'static str,
    /// If some findings are only warnings, the description says which.
    pub severity: Severity,
    pub in_up: InUp,
    pub(super) find: fn(&Inventory, &mut Findings),
}

/// Adds the results of one check to a report.
pub struct Findings<'a> {
    check: &'a Check,
    report: &'a mut Report,
    /// The HCL of the fixes so far, by address. Pools that share a resource give one finding.
    fixes: HashMap<String, HashSet<String>>,
}

impl Check {
    pub(super) fn run(&self, inventory: &Inventory, report: &mut Report) {
        (self.find)(inventory, &mut Findings { check: self, report, fixes: HashMap::new() });
    }
}

impl Findings<'_> {
    pub fn add(&mut self, address: &str, message: impl Into<String>, fix: Fix) {
        self.add_as(self.check.severity, address, message, fix);
    }

    pub fn add_as(&mut self, severity: Severity, address: &str, message: impl Into<String>, fix: Fix) {
        if self.fixes.entry(address.to_owned()).or_default().insert(fix.hcl.clone()) {
            let Check { code, in_up, .. } = *self.check;
            let (address, message) = (address.to_owned(), message.into());
            self.report.findings.push(Finding { code, severity, address, message, fix, waived: None, in_up });
        }
    }

    /// `question` completes the sentence "Cannot tell ...".
    pub fn add_unknown(&mut self, question: String) {
        if !self.report.unknowns.contains(&question) {
            self.report.unknowns.push(question);
        }
    }

    pub fn add_flow(&mut self, flow: FlowStatus) {
        self.report.flows.push(flow);
    }

    pub fn has_any_for(&self, address: &str) -> bool {
        self.fixes.contains_key(address)
    }
}
