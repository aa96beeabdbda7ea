//! `terrakeel restore`.

use std::path::PathBuf;

use serde_json::json;
use terrakeel_core::diagnostic::Result;
use terrakeel_run::Restore;

use super::arguments::{Project, RunFlags};
use super::request::operate;
use super::terminal::Terminal;
use super::up;

#[derive(clap::Args)]
pub struct Args {
    /// The archive that `backup` wrote, or NODE:PATH for one on a control plane node
    archive: PathBuf,
    #[command(flatten)]
    project: Project,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// The private key of age or SSH, for an encrypted archive
    #[arg(long, short, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// Do not back up the control plane's current data first, for example because it is damaged
    #[arg(long)]
    discard_present_data: bool,
    #[command(flatten)]
    run_flags: RunFlags,
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    terminal.assumes_yes = args.yes;
    let (cluster, output) = args.project.open(terminal)?;
    let restore = Restore {
        archive: &args.archive,
        identity: args.identity.as_deref(),
        discards_data: args.discard_present_data,
    };
    let (backup, verified) =
        operate(&args.project, &cluster, output, args.run_flags.options(), terminal, |request| {
            terrakeel_run::restore(request, &restore)
        })
        .0?;
    let text = format!("\nRestored {} as it was at {}.", cluster.name(), backup.created);
    terminal.result(&text, json!({ "backup": backup }));
    if let Some(verified) = verified {
        up::show(&verified, terminal);
    }
    Ok(())
}
