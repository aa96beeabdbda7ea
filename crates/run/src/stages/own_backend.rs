//! A backend of the user's own, which `kubernetes/` has to read the outputs of `infra/` from.

use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::render::Root;

use crate::output::texts;
use crate::runner::{Context, Platform};

/// Rendering copies the settings where it can. Otherwise the run would fail only once the cluster is built.
pub fn verify<P: Platform>(cx: &mut Context<P>) -> Result<()> {
    if cx.cluster.bucket().is_some() || !cx.has_root(Root::Kubernetes) {
        return Ok(());
    }
    let mut readers = texts(&cx.output.root(Root::Kubernetes))?;
    readers.retain(|_, text| text.contains(r#"data "terraform_remote_state" "infra""#));
    if readers.is_empty() || !readers.values().all(|text| text.contains("/../infra/terraform.tfstate")) {
        return Ok(());
    }
    cx.state(Root::Infra)?;
    let backend = cx.terraform(Root::Infra)?.backend()?;
    let Some(kind) = backend["type"].as_str() else { return Ok(()) };
    if kind == "local" && backend["config"]["path"].as_str().is_none_or(|path| path == "terraform.tfstate") {
        return Ok(());
    }
    let message = format!(
        "infra/ has a `{kind}` backend of your own, and kubernetes/ cannot read its outputs from there"
    );
    let help = "write all of the backend's settings in a .tf file, with no variable and no secret, and terrakeel copies \
                them; or set `backend` and `config` of `data \"terraform_remote_state\" \"infra\"` in \
                kubernetes/backend_override.tf";
    Err(Diagnostic::error(Code::StateMismatch, message, help).into())
}
