//! The one runner. It owns preview, confirmation, saved plans, deferral and the Lease.

mod confirm;
mod context;
mod errored_state;
mod lease;
mod locked;
mod review;
mod run;
mod saved;
mod stage;
mod terraform;
mod verdict;

pub use context::{Context, Platform, new_log};
pub use locked::{Locked, Step, Verified};
pub use run::{begin, down, plan, up};
pub use saved::{SavedPlan, fingerprint};
pub use stage::{Outcome, Question, Stage, StagePlan};
pub use terraform::{TerraformPlan, import_blocks};
pub use verdict::{Guard, Verdict};
