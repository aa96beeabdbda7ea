//! What SSH needs to reach the machines: their addresses, their host keys, and Ansible's own key.

use std::fmt::Write;
use std::path::PathBuf;
use std::rc::Rc;

use terrakeel_clients::files::{Temporary, write_private};
use terrakeel_clients::google::Google;
use terrakeel_clients::terraform::State;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::gce::render::{FROM_OUTPUTS, KEY_FILE, MACHINES_OUTPUT};
use terrakeel_core::render::Root;

use super::ownership;
use crate::platform::kubeadm::{Context, Locked, Outcome};

/// Ansible's service account, and the secret that holds its private key.
struct Login<'a> {
    google: Rc<dyn Google>,
    account: &'a str,
    secret: &'a str,
}

/// `None` on hosts, and before `infra/` has been applied.
fn login<'a>(cx: &Context, infra: &'a State) -> Result<Option<Login<'a>>> {
    let text = |output| infra.output(output).as_str();
    let (Some(gce), Some(account), Some(secret)) =
        (cx.platform.cluster.gce(), text("ssh_account"), text("ssh_key_secret"))
    else {
        return Ok(None);
    };
    ownership::verify_state(infra, &gce.project, &gce.region, cx.cluster.name())?;
    Ok(Some(Login { google: cx.clients.google(&gce.project)?, account, secret }))
}

/// Creates the key if there is none. A new account does not know a key that outlived the last one.
pub fn create_key(cx: &mut Locked, is_account_new: bool) -> Result<()> {
    let infra = cx.state(Root::Infra)?;
    let Some(Login { google, account, secret }) = login(cx, &infra)? else { return Ok(()) };
    let stored = google.secret(secret)?;
    let private = match &stored {
        Some(private) if is_account_new => private.clone(),
        Some(_) => return Ok(()),
        None => cx.clients.ssh().new_key()?,
    };
    let (file, access) = (write_key(cx, &private)?, cx.write_access()?);
    // It is registered first, so that a key which is stored is also one that works.
    google.import_ssh_key(&access, account, &cx.clients.ssh().public_key(&file)?)?;
    if stored.is_none() {
        google.add_secret(&access, secret, &private)?;
        cx.console.note(&format!("Created an SSH key for {account}, and put it in Secret Manager"));
    }
    Ok(())
}

/// The stage before the playbooks.
pub fn prepare(cx: &mut Context) -> Result<Outcome> {
    let (infra, waits) = (cx.state(Root::Infra)?, !cx.options.skip_unreachable);
    Ok(if write_files(cx, &infra, waits)? {
        Outcome::Done
    } else {
        Outcome::Deferred("there is no SSH key until `up` creates one")
    })
}

/// For a command that has not been through that stage. On hosts it does nothing.
pub fn require(cx: &mut Context) -> Result<()> {
    if cx.platform.cluster.gce().is_none() || cx.platform.ssh_key.is_some() {
        return Ok(());
    }
    // Another run would lose its key file when this one ends.
    cx.output.lock_against_other_runs()?;
    let infra = cx.state(Root::Infra)?;
    if write_files(cx, &infra, false)? {
        return Ok(());
    }
    let help =
        "create the cluster with `terrakeel up`; if it exists, restore its state or `state` in the spec";
    Err(Diagnostic::error(Code::ClusterNotFound, "infra/ has no machines that SSH could reach", help).into())
}

/// Returns whether there are machines, and a key. `waits` says whether every machine is needed, since a preempted
/// one may be gone for long.
pub fn write_files(cx: &mut Context, infra: &State, waits: bool) -> Result<bool> {
    let Some(Login { google, secret, .. }) = login(cx, infra)? else { return Ok(false) };
    let Some(private) = google.secret(secret)? else { return Ok(false) };
    write_key(cx, &private)?;
    let directory = cx.output.root(Root::Ansible);
    for (output, name) in FROM_OUTPUTS {
        let Some(contents) = infra.output(output).as_str() else {
            let message = format!("the state of infra/ has no output `{output}`");
            let help = "restore it in infra/outputs.tf if you removed it, and apply infra/";
            return Err(Diagnostic::error(Code::StateMismatch, message, help).into());
        };
        fs_err::write(directory.join(name), contents)?;
    }
    fs_err::write(directory.join("known_hosts"), known_hosts(cx, &*google, infra, waits)?)?;
    Ok(true)
}

fn write_key(cx: &mut Context, private: &[u8]) -> Result<PathBuf> {
    let path = cx.output.root(Root::Ansible).join(KEY_FILE);
    cx.platform.ssh_key.get_or_insert_with(|| Temporary::at(path.clone()));
    write_private(&path, private)?;
    Ok(path)
}

/// They are read on every run, since a machine that its group re-creates gets new keys.
fn known_hosts(cx: &mut Context, google: &dyn Google, infra: &State, waits: bool) -> Result<String> {
    let mut lines = String::new();
    for (name, machine) in infra.output(MACHINES_OUTPUT).as_object().into_iter().flatten() {
        let [zone, address] = ["zone", "address"].map(|field| machine[field].as_str().unwrap_or_default());
        let mut keys = Vec::new();
        let late = cx.console.wait(cx.options.timeout, || {
            keys = google.host_keys(zone, name)?;
            let is_booting = waits && keys.is_empty();
            cx.platform.has_new_machines |= is_booting;
            Ok(is_booting.then(|| format!("{name} to boot")))
        })?;
        if late.is_some() {
            let help = format!(
                "`gcloud compute instances get-serial-port-output {name} --zone {zone}` shows its boot, and its group's \
                 errors a lack of quota or spot capacity; an image of your own needs Google's guest environment; \
                 a machine with the startup script publishes its keys again if you reset it, and one without must be deleted; \
                 `--skip-unreachable` continues without it"
            );
            return Err(Diagnostic::error(
                Code::HostUnreachable,
                format!("{name} has published no host key"),
                help,
            )
            .into());
        }
        for key in keys {
            let _ = writeln!(lines, "{address} {key}");
        }
    }
    Ok(lines)
}
