//! With credentials for another account, Terraform finds nothing, drops it all from the state, and reports
//! success while everything keeps running.

use crate::cluster::aws::{Arn, Base};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::aws::Caller;
use crate::engine::terraform::State;
use crate::workspace::Folder;

const ALWAYS_OURS: [(&str, &str); 3] =
    [("aws_eks_cluster", "main"), ("aws_vpc", "main"), ("aws_security_group", "control_plane")];

pub fn verify_caller(caller: &Caller, cluster: &Base, folder: &Folder) -> Result<()> {
    cluster
        .account
        .as_deref()
        .into_iter()
        .chain(folder.lock.account())
        .try_for_each(|account| verify(caller, account))
}

/// For a folder that was applied by hand, or whose lock was never committed.
pub fn verify_state(caller: &Caller, state: &State) -> Result<()> {
    let always_ours =
        state.resources().filter(|resource| ALWAYS_OURS.contains(&(&resource.kind, &resource.name)));
    let mut arns = always_ours.filter_map(|resource| Arn::parse(resource.attributes["arn"].as_str()?));
    arns.try_for_each(|arn| verify(caller, arn.account))
}

pub fn verify(caller: &Caller, account: &str) -> Result<()> {
    if caller.account == account {
        return Ok(());
    }
    let message =
        format!("the cluster is in account {account}, and these credentials are for {}", caller.account);
    let help = format!("you are {}; set AWS_PROFILE, or the keys, to account {account}", caller.arn);
    Err(Diagnostic::error(Code::WrongAccount, message, help).into())
}
