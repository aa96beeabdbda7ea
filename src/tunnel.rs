//! `terrakeel tunnel`.

use std::thread;

use terrakeel_core::diagnostic::Result;
use terrakeel_run::{Console, Options};

use super::arguments::{Credentials, Project};
use super::request::request;
use super::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    credentials: Credentials,
    /// The local port, which the kubeconfig's `proxy-url` must then name [default: the one in this cluster's kubeconfig]
    #[arg(long)]
    port: Option<u16>,
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    let (cluster, output) = args.project.open_without_warnings()?;
    let identity = args.credentials.for_cluster(&cluster)?;
    let mut summaries = Vec::new();
    let request = request(&cluster, output, Options::default(), terminal, &mut summaries);
    let url = terrakeel_run::tunnel(request, &identity, args.port)?;
    terminal.note(&format!("The tunnel to {} is open at {url}. Press Ctrl-C to close it.", cluster.name()));
    loop {
        thread::park();
    }
}
