//! `terrakeel rotate-key`.

use serde_json::json;
use terrakeel_core::diagnostic::Result;

use super::arguments::{Project, RunFlags};
use super::request::operate;
use super::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    run_flags: RunFlags,
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    terminal.assumes_yes = args.yes;
    let (cluster, output) = args.project.open_without_warnings()?;
    operate(&args.project, &cluster, output, args.run_flags.options(), terminal, terrakeel_run::rotate_key)
        .0?;
    terminal.result(
        "\nEvery Secret is encrypted with a new key. Earlier backups still have the old one.",
        json!({}),
    );
    Ok(())
}
