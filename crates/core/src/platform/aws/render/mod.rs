//! The Terraform that EKS and kops share: provider, state, network, security groups and roles.

pub(crate) mod diagram;
pub(crate) mod firewall;
pub(crate) mod iam;
pub(crate) mod network;
pub(crate) mod providers;
pub(crate) mod state;
mod vpc;

pub(crate) use vpc::{blocks as network_blocks, existing_subnet};

/// `None` if there are no commands.
pub(crate) fn startup_script(commands: &[String]) -> Option<String> {
    let lines: Vec<&str> = commands.iter().map(|command| command.trim_end_matches('\n')).collect();
    (!lines.is_empty()).then(|| format!("#!/bin/bash\nset -euo pipefail\n\n{}\n", lines.join("\n")))
}
