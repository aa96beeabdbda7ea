//! `terrakeel patch`.

use serde_json::json;
use terrakeel_core::diagnostic::Result;
use terrakeel_run::Options;

use super::arguments::{Project, RunFlags};
use super::request::operate;
use super::terminal::{Plans, Terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    /// Reboot every host, and not only those that need it
    #[arg(long)]
    reboot: bool,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Accept the outage or the loss of data that the plan lists under this address; repeat it for each
    #[arg(long, value_name = "ADDRESS")]
    allow_destroy: Vec<String>,
    #[command(flatten)]
    run_flags: RunFlags,
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    terminal.assumes_yes = args.yes;
    terminal.plans = Plans::WithImpact(None);
    let (cluster, output) = args.project.open_without_warnings()?;
    let options = Options { allow_destroy: args.allow_destroy.clone(), ..args.run_flags.options() };
    let (outcome, _) = operate(&args.project, &cluster, output, options, terminal, |request| {
        terrakeel_run::patch(request, args.reboot)
    });
    let has_patched = outcome?;
    let text =
        if has_patched { "\nThe hosts are patched." } else { "No host has an update or needs a reboot." };
    terminal.result(text, json!({ "patched": has_patched }));
    Ok(())
}
