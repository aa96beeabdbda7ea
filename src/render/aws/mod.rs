//! What any cluster on AWS is made of: provider, state, network, security groups and roles.

pub(super) mod diagram;
mod existing_network;
pub(super) mod firewall;
pub(super) mod iam;
pub(super) mod ipv6;
pub(super) mod network;
pub(super) mod providers;
pub(super) mod state;
mod trust;

/// `None` if there are no commands.
pub(super) fn startup_script(commands: &[String]) -> Option<String> {
    let lines: Vec<&str> = commands.iter().map(|command| command.trim_end_matches('\n')).collect();
    (!lines.is_empty()).then(|| format!("#!/bin/bash\nset -euo pipefail\n\n{}\n", lines.join("\n")))
}
