//! Runs `plan`, `up`, `down` and the other commands that reach a cluster. Nothing here prints.
//!
//! Each platform lists its stages, and the runner takes them in order. See docs/contributing/architecture.md.

pub mod adopt;
mod capacity;
mod commands;
mod console;
pub mod diagnose;
pub mod diff;
pub mod foreign_plan;
mod guards;
pub mod impact;
pub mod output;
mod platform;
mod request;
mod resources;
mod runner;
mod secrets;
pub mod spec_file;
pub mod spec_line;
mod stages;
pub mod status;
pub mod summary;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

pub use commands::{down, kubeconfig, pin, plan, status, tunnel, up};
pub use console::Console;
pub use platform::aws::account::verify_caller;
pub use platform::aws::plugin::Plugin;
pub use platform::eks::kubeconfig::look_up as eks_kubeconfig;
pub use platform::kubeadm::kubeconfig::Person;
pub use platform::maintenance::{
    Certificate, Restore, backup, certificate_findings, certs, patch, restore, rotate_key,
};
pub use request::{Options, Request};
pub use runner::{SavedPlan, Verified};
