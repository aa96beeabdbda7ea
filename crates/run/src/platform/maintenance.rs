//! `backup`, `restore`, `certs`, `patch` and `rotate-key`. Their work and their guards are in the playbooks of the same names.

use std::path::{Path, PathBuf, absolute};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::render::Root;

pub use super::kubeadm::certificates::{Certificate, findings as certificate_findings};
use super::kubeadm::{self, Context, Locked, Step, lease, playbooks};
use super::{gce, hosts};
use crate::request::Request;
use crate::runner::{self, Question, StagePlan, Verified};
use crate::secrets;

/// What a restore says of its archive.
#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub created: String,
    kubernetes: String,
    node: String,
}

/// `from` is a control plane node, perhaps followed by `:` and the path of an archive on it. Returns the file.
pub fn backup(request: Request, file: Option<&Path>, from: Option<&str>) -> Result<PathBuf> {
    let cx = start(request, "backup")?;
    if let Some(file) = file
        && file.symlink_metadata().is_ok()
    {
        let help = "a backup never replaces a file; name a new one";
        return Err(Diagnostic::error(Code::Io, format!("{} exists", file.display()), help).into());
    }
    let mut cx = runner::begin(cx)?;
    gce::ssh::require(&mut cx)?;
    download(&mut cx, file, from)
}

pub struct Restore<'a> {
    /// A file here or, if there is no such file, `NODE:PATH`.
    pub archive: &'a Path,
    /// The private key of age, for an encrypted archive.
    pub identity: Option<&'a Path>,
    pub discards_data: bool,
}

pub fn restore(request: Request, restore: &Restore) -> Result<(Manifest, Option<Verified>)> {
    let Restore { archive, identity, discards_data } = *restore;
    secrets::require(request.cluster)?;
    let cx = start(request, "restore")?;
    let on_host = archive.to_str().filter(|text| text.contains(":/") && !archive.exists());
    if on_host.is_none() && !archive.is_file() {
        let help =
            "name an archive that `terrakeel backup` wrote, or one on a control plane node as NODE:PATH";
        return Err(Diagnostic::error(
            Code::InvalidBackup,
            format!("there is no file {}", archive.display()),
            help,
        )
        .into());
    }
    let mut cx = runner::begin(cx)?;
    if let Some(identity) = identity {
        cx.platform.set_variable("backup_identity", &fs_err::canonicalize(identity)?.to_string_lossy());
    }
    let is_on_gce = cx.platform.cluster.gce().is_some();
    if is_on_gce {
        // The probe verifies it too, but only once there are machines.
        if on_host.is_none() {
            name_archive(&mut cx, archive)?;
            cx.console.phase("Verifying the backup");
            cx.ansible()?.verify_backup()?;
        }
        cx.run_stages(&gce::machines())?;
    }
    let archive = match on_host {
        Some(from) => download(&mut cx, None, Some(from))?,
        None => archive.to_owned(),
    };
    name_archive(&mut cx, &archive)?;
    cx.platform.set_variable("discard_present_data", &discards_data.to_string());
    let report = playbooks::probe(&mut cx, "restore")?;
    cx.console.warn(report.warnings());
    let (manifest, name): (Manifest, _) = (report.field("backup")?, cx.cluster.name());
    let text =
        format!("This takes cluster {name} back to {}, and undoes everything since.", manifest.created);
    let steps = vec![
        playbooks::step("restore", report)?,
        // The Lease went with the data that was replaced.
        Step::unlisted(|cx| {
            cx.release_lease();
            Ok(())
        }),
    ];
    cx.review(
        Some(Root::Ansible),
        StagePlan {
            question: Question::Custom { text, answer: name.to_owned() },
            ..StagePlan::of_steps(steps)
        },
    )?;
    cx.run_stages(&hosts::up())?;
    Ok((manifest, cx.verified.take()))
}

/// With `renews`, this returns the certificates as they are afterwards.
pub fn certs(request: Request, renews: bool) -> Result<Vec<Certificate>> {
    let mut cx = runner::begin(start(request, "certs")?)?;
    gce::ssh::require(&mut cx)?;
    if renews {
        cx.platform.set_variable("renew", "true");
        let step = playbooks::step("certs", playbooks::probe(&mut cx, "certs")?)?;
        cx.review(Some(Root::Ansible), StagePlan::of_steps(vec![step]))?;
    }
    cx.platform.set_variable("renew", "false");
    playbooks::probe(&mut cx, "certs")?.field("certificates")
}

/// Returns whether any host had something to update.
pub fn patch(request: Request, reboots_all: bool) -> Result<bool> {
    let mut cx = runner::begin(start(request, "patch")?)?;
    gce::ssh::require(&mut cx)?;
    cx.platform.set_variable("reboot", &reboots_all.to_string());
    let report = playbooks::probe(&mut cx, "patch")?;
    if report.steps()?.is_empty() {
        return Ok(false);
    }
    let plan = playbooks::plan_with_drains(&mut cx, "patch", report)?;
    cx.review(Some(Root::Ansible), plan)?;
    Ok(true)
}

pub fn rotate_key(request: Request) -> Result<()> {
    let mut cx = runner::begin(start(request, "rotate-key")?)?;
    gce::ssh::require(&mut cx)?;
    let step = playbooks::step("rotate_key", playbooks::probe(&mut cx, "rotate_key")?)?;
    cx.review(Some(Root::Ansible), StagePlan::of_steps(vec![step])).map(drop)
}

/// On another platform, the error says what does the command's job there.
fn start<'a>(request: Request<'a>, command: &str) -> Result<Context<'a>> {
    let help = match (request.cluster, command) {
        (Cluster::Kubeadm(cluster), _) => return kubeadm::start(request, cluster),
        (_, "patch") => "`terrakeel up --update` replaces the nodes with ones from the newest AMI",
        (Cluster::Eks(_), "rotate-key") => "KMS rotates the key that encrypts Secrets",
        (Cluster::Kops(_), "rotate-key") => {
            "`kops create secret encryptionconfig` replaces the configuration"
        }
        (Cluster::Eks(_), "certs") => "AWS renews the control plane's certificates, and each kubelet its own",
        (Cluster::Eks(_), _) => {
            "AWS runs etcd, and gives no access to it; AWS Backup or Velero backs up and restores objects and volumes"
        }
        (Cluster::Kops(_), "certs") => {
            "a machine gets new certificates when it is replaced, as by `kops rolling-update cluster --force`; \
             `kops get keypairs` lists the authorities"
        }
        (Cluster::Kops(_), _) => {
            "etcd-manager writes backups to backups/etcd/ in kops's state store by itself, and \
             `etcd-manager-ctl restore-backup` restores one"
        }
    };
    let message = format!(
        "`{command}` is for clusters on hosts and gce, and this one is on {}",
        request.cluster.platform()
    );
    Err(Diagnostic::error(Code::WrongPlatform, message, help).into())
}

fn name_archive(cx: &mut Context, archive: &Path) -> Result<()> {
    cx.platform.set_variable("backup_path", &absolute(archive)?.to_string_lossy());
    Ok(())
}

fn download(cx: &mut Locked, file: Option<&Path>, from: Option<&str>) -> Result<PathBuf> {
    let is_encrypted = match from.and_then(|from| from.split_once(':')) {
        Some((_, stored)) => Path::new(stored).extension().is_some_and(|extension| extension == "age"),
        None => cx.platform.cluster.backups.is_some(),
    };
    let (time, suffix) =
        (Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), if is_encrypted { ".age" } else { "" });
    let default = format!("backups/{}-{time}.tar.gz{suffix}", cx.cluster.name());
    let file = file.map_or_else(|| cx.output.path.join(default), Path::to_owned);
    name_archive(cx, &file)?;
    cx.platform.set_variable("backup_from", from.unwrap_or_default());
    let report = playbooks::probe(cx, "backup")?;
    cx.console.warn(report.warnings());
    // A backup changes nothing in the cluster, and one is needed most when the API is down.
    if report.has_api {
        lease::take_after_probe(cx, &report)?;
    }
    playbooks::run(cx, "backup", &report)?;
    Ok(file)
}
