//! The command line: one file for each command, and all printing.

mod adopt;
mod arguments;
mod audit;
mod backup;
mod certs;
mod check;
mod completions;
mod cost;
mod diagnose;
mod doctor;
mod down;
mod explain;
mod help;
mod import;
mod init;
mod kubeconfig;
mod man;
mod outcome;
mod patch;
mod plan;
mod render;
mod request;
mod restore;
mod rotate_key;
mod schema;
mod status;
mod terminal;
mod token;
mod tunnel;
mod up;
mod usage;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use terrakeel_core::diagnostic::Result;

use crate::outcome::Outcome;
use crate::terminal::{Format, Terminal};

/// Turns one short spec into plain Terraform and Ansible for a Kubernetes cluster, runs them, and checks the cluster's health
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[arg(from_global)]
    format: Format,
    #[arg(from_global)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write a commented spec to start from
    Init(init::Args),
    /// Write a spec from an eksctl or kops file, and report how each field was converted
    Import(import::Args),
    /// Take over a running eksctl cluster, and later release its stacks
    Adopt(adopt::Args),
    /// Report every error in specs, offline
    Check(check::Args),
    /// Write the output directory, offline
    Render(render::Args),
    /// Show the cause and remedy of a diagnostic code, or the network flows and permissions that a cluster needs
    Explain(explain::Args),
    /// Check any Terraform plan or state for missing cluster requirements and unsafe settings
    Audit(audit::Args),
    /// Estimate the monthly cost by line item, offline
    Cost(cost::Args),
    /// Show what `up` would do
    Plan(plan::Args),
    /// Create or change the cluster until it matches the spec, then check its health
    Up(up::Args),
    /// Report the health of the API, the pools and the add-ons
    Status(status::Args),
    /// Find why nodes do not join or add-ons do not start, and say how to fix that
    Diagnose(diagnose::Args),
    /// Print a kubeconfig, or merge it into yours
    Kubeconfig(kubeconfig::Args),
    /// With `api.tunnel`, keep the tunnel to a private API open for kubectl
    Tunnel(tunnel::Args),
    /// Print a token for kubectl, which runs this itself
    Token(token::Args),
    /// With kubeadm, save etcd and the cluster's keys in one private archive
    Backup(backup::Args),
    /// With kubeadm, restore the cluster from a backup, on the same control plane nodes or on new ones
    Restore(restore::Args),
    /// With kubeadm, show when the certificates expire, or renew them
    Certs(certs::Args),
    /// With kubeadm, replace the key that encrypts Secrets in etcd
    RotateKey(rotate_key::Args),
    /// With kubeadm, update the hosts' packages and reboot those that need it, draining each first
    Patch(patch::Args),
    /// Delete the cluster. The state bucket is kept
    Down(down::Args),
    /// Check tools and credentials, and say how to install what is missing
    Doctor(doctor::Args),
    /// Print the spec's JSON Schema, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the manual page
    Man,
}

fn command_line() -> clap::Command {
    help::add_to(Cli::command())
}

fn parse() -> clap::error::Result<Cli> {
    let mut command = command_line();
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    let cli = Cli::from_arg_matches(&matches)?;
    help::require_format(&mut command, &matches, cli.format)?;
    Ok(cli)
}

pub fn main() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) => return usage::report(error),
    };
    let terminal = &mut Terminal::new(cli.format, cli.verbose);
    let status = match run(&cli.command, terminal) {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Differences) => 3,
        Err(errors) => {
            terminal.report(errors);
            1
        }
    };
    if terminal.finish() { status.into() } else { ExitCode::FAILURE }
}

fn run(command: &Command, terminal: &mut Terminal) -> Result<Outcome> {
    match command {
        Command::Init(args) => init::run(args, terminal)?,
        Command::Import(args) => import::run(args, terminal)?,
        Command::Adopt(args) => adopt::run(args, terminal)?,
        Command::Check(args) => check::run(args, terminal)?,
        Command::Render(args) => return render::run(args, terminal),
        Command::Explain(args) => explain::run(args, terminal)?,
        Command::Audit(args) => audit::run(args, terminal)?,
        Command::Cost(args) => cost::run(args, terminal)?,
        Command::Plan(args) => return plan::run(args, terminal),
        Command::Up(args) => up::run(args, terminal)?,
        Command::Status(args) => status::run(args, terminal)?,
        Command::Diagnose(args) => diagnose::run(args, terminal)?,
        Command::Kubeconfig(args) => kubeconfig::run(args, terminal)?,
        Command::Tunnel(args) => tunnel::run(args, terminal)?,
        Command::Token(args) => token::run(args, terminal)?,
        Command::Backup(args) => backup::run(args, terminal)?,
        Command::Restore(args) => restore::run(args, terminal)?,
        Command::Certs(args) => certs::run(args, terminal)?,
        Command::RotateKey(args) => rotate_key::run(args, terminal)?,
        Command::Patch(args) => patch::run(args, terminal)?,
        Command::Down(args) => down::run(args, terminal)?,
        Command::Doctor(args) => doctor::run(args, terminal)?,
        Command::Schema => schema::run(terminal),
        Command::Completions(args) => completions::run(args, command_line(), terminal),
        Command::Man => man::run(command_line(), terminal)?,
    }
    Ok(Outcome::Done)
}
