//! What a change or a step does to running workloads.

mod deletions;
mod firewall;
mod iam;
mod objects;
mod routes;
mod table;
#[cfg(test)]
mod tests;
mod updates;

use std::fmt;

pub(crate) use deletions::keeps_targets;
pub(crate) use iam::is_of_machines;
use serde::{Deserialize, Serialize};
pub(crate) use table::effect_of;
pub(crate) use updates::effect_of_attribute;

/// From the least to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    /// No workload can notice.
    #[default]
    None,
    /// Nodes or pods are replaced, after new capacity is Ready and within disruption budgets.
    Restart,
    /// Workloads lose service or connectivity, or a highly available API goes away.
    Outage,
    /// Something is deleted that the spec cannot bring back.
    DataLoss,
}

impl Impact {
    /// Whether `--yes` is not enough for it.
    pub fn must_be_named(self) -> bool {
        self >= Self::Outage
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Restart => "restart",
            Self::Outage => "outage",
            Self::DataLoss => "data-loss",
        })
    }
}

/// The impact of a Terraform change, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Effect {
    pub impact: Impact,
    /// It completes "the plan deletes ADDRESS, which ...".
    pub reason: &'static str,
}

impl Effect {
    pub const NONE: Self = Self { impact: Impact::None, reason: "" };

    pub const fn restart(reason: &'static str) -> Self {
        Self { impact: Impact::Restart, reason }
    }

    pub const fn outage(reason: &'static str) -> Self {
        Self { impact: Impact::Outage, reason }
    }

    pub const fn data_loss(reason: &'static str) -> Self {
        Self { impact: Impact::DataLoss, reason }
    }
}

/// An outage or a loss of data, which a run causes only if the user names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Loss {
    /// As `--allow-destroy` takes it.
    pub address: String,
    pub impact: Impact,
    pub message: String,
    /// How to do without it.
    #[serde(skip)]
    pub alternative: &'static str,
}

/// One line of a plan's steps.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub text: String,
    pub impact: Impact,
    /// The nodes that the step drains.
    pub nodes: Vec<PoolNodes>,
    /// What the user names to accept its outage or loss of data. By default, that is the cluster.
    pub address: Option<String>,
}

impl Description {
    pub fn new(impact: Impact, text: impl Into<String>) -> Self {
        Self { text: text.into(), impact, ..Self::default() }
    }

    pub fn draining(text: impl Into<String>, nodes: impl IntoIterator<Item = PoolNodes>) -> Self {
        Self { nodes: nodes.into_iter().collect(), ..Self::new(Impact::Restart, text) }
    }

    /// Whether whoever confirmed `shown` has confirmed this. An autoscaler may have changed a pool's size since.
    pub(crate) fn is_covered_by(&self, shown: &[Self]) -> bool {
        let is_shown = |own: &PoolNodes| {
            shown
                .iter()
                .flat_map(|step| &step.nodes)
                .any(|nodes| (&nodes.pool, nodes.fate) == (&own.pool, own.fate))
        };
        if self.nodes.is_empty() || self.impact.must_be_named() {
            return shown.iter().any(|step| step.text == self.text && step.impact >= self.impact);
        }
        self.nodes.iter().all(is_shown)
    }
}

/// Nodes of one pool that a step drains.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolNodes {
    pub pool: String,
    pub count: u32,
    pub fate: Fate,
    /// An estimate, which assumes that no disruption budget holds a drain up.
    pub minutes: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Replaced,
    Removed,
    /// The machine stays, and gets its pods back.
    Restarted,
}

impl PoolNodes {
    /// `at_once` is how many of them are taken side by side.
    pub fn new(pool: impl Into<String>, fate: Fate, count: u32, at_once: u32) -> Self {
        let minutes_each = match fate {
            // Three minutes for a cloud's machine to become Ready, and one for the drain.
            Fate::Replaced => 4,
            Fate::Removed | Fate::Restarted => 1,
        };
        Self { pool: pool.into(), count, fate, minutes: count.div_ceil(at_once.max(1)) * minutes_each }
    }
}

/// What the user names to accept an outage of this pool's pods.
pub(crate) fn pool_address(pool: &str) -> String {
    format!("pool/{pool}")
}

/// A number of nodes, which is never near the limit of the type.
pub(crate) fn node_count(nodes: impl Iterator) -> u32 {
    u32::try_from(nodes.count()).unwrap_or(u32::MAX)
}
