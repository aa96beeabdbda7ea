//! One client for each outside system: a trait, and its real implementation. All of them block, and none prints.

pub mod ansible;
pub mod aws;
pub mod certificate;
mod clients;
mod fact;
pub mod files;
pub mod google;
mod install;
mod interrupt;
pub mod kops;
pub mod kubeconfig;
pub mod kubernetes;
mod log;
mod process;
mod runtime;
pub mod ssh;
pub mod terraform;
pub mod tunnel;
mod watchdog;
mod write_access;

pub use clients::{Clients, RealClients};
pub use fact::fact;
pub use install::Tool;
pub use interrupt::Shield;
pub use log::{Echo, Log};
pub use process::Program;
use runtime::{root_cause, runtime};
pub use write_access::WriteAccess;
