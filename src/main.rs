//! terrakeel turns one short spec into plain Terraform and Ansible for a Kubernetes cluster, and runs them.
//!
//! Data flows one way: `spec`, `cluster`, `needs`, `render`, `workspace`, `run`. See docs/architecture.md.

mod audit;
mod catalog;
mod cli;
mod cluster;
mod cost;
mod diagnostic;
mod engine;
mod hcl;
mod import;
mod needs;
mod render;
mod run;
mod spec;
mod workspace;
mod yaml;

fn main() -> std::process::ExitCode {
    cli::main()
}
