//! IAM cannot rename a role, so Terraform would delete it while the control plane or the nodes run in it.

use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics};

use crate::impact::is_of_machines;

/// For a cluster that is running.
pub fn check(plan: &Plan) -> Diagnostics {
    let is_renamed = |change: &&Change| {
        change.action == Action::Replace
            && change.replace_paths.iter().any(|path| path == "name" || path == "path")
            && is_of_machines(change, plan)
    };
    let Some(Change { address, before, .. }) = plan.effective().find(is_renamed) else {
        return Diagnostics::default();
    };
    let [path, name] = ["path", "name"].map(|attribute| before[attribute].as_str().unwrap_or_default());
    let message =
        format!("the plan renames {address}, and the cluster's machines depend on it as {path}{name}");
    let help = "restore `aws.iamPath` and `aws.namePrefix`; for the new names, create a cluster beside this one and move \
                the workloads to it";
    Diagnostic::error(Code::ImpossibleChange, message, help).into()
}
