//! The output directory of one cluster.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use terrakeel_clients::files::Temporary;
use terrakeel_core::cluster::{Cluster, names};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::hcl::Side;
use terrakeel_core::platform::gce::render::FROM_OUTPUTS;
use terrakeel_core::render::{self, Root};

use super::lock::{self, Lock};
use super::paths::{self, relative, resolved};
use super::{Edit, edits, transaction};
use crate::spec_file;

/// What terrakeel writes besides the rendered files and the Terraform states.
const ALSO_WRITTEN: [&str; 7] = [
    lock::FILE,
    edits::BASE_DIRECTORY,
    "backups",
    "logs",
    "kubeconfig",
    "ansible/ca.crt",
    "ansible/known_hosts",
];

pub struct OutputDirectory {
    pub path: PathBuf,
    pub lock: Lock,
    /// An advisory lock, which the kernel releases however the process exits.
    run_lock: Option<File>,
    /// The path of the spec that opened the directory, relative to the directory.
    spec: Option<String>,
    /// Whether the user has agreed that root modules with resources become modules.
    pub may_hand_over: bool,
}

impl OutputDirectory {
    /// Writes nothing.
    pub fn open(path: PathBuf, cluster: &Cluster) -> Result<Self> {
        if path.is_file() {
            let message = format!("{} is a file, but the output directory needs that name", path.display());
            return Err(Diagnostic::error(Code::Io, message, "name another directory with `--out`").into());
        }
        refuse_links(&path)?;
        refuse_originals(&path, cluster)?;
        Ok(Self { lock: Lock::open(&path, cluster)?, path, run_lock: None, spec: None, may_hand_over: false })
    }

    /// Refuses a second spec of the same name, which would change the first one's cluster.
    /// A spec that was moved or renamed takes the directory over.
    pub fn require_owner(&mut self, spec: &Path, name: &str) -> Result<()> {
        let directory = resolved(&self.path)?;
        // A pipe has no path to record.
        let spec = if spec.is_file() { Some(resolved(spec)?) } else { None };
        if let Some(recorded) = &self.lock.spec {
            let owner = resolved(&directory.join(recorded))?;
            if Some(&owner) != spec.as_ref() && may_describe(&owner, name) {
                let message = format!(
                    "{} belongs to {}, which also describes cluster {name}",
                    self.path.display(),
                    owner.display()
                );
                let help = "for a second cluster, give this spec its own `name`; if it replaces that spec, delete that one";
                return Err(Diagnostic::error(Code::ForeignFolder, message, help).into());
            }
        }
        self.spec = spec.map(|spec| relative(&spec, &directory).to_string_lossy().into_owned());
        Ok(())
    }

    /// A directory that `--out` names may be a scratch copy, so it gets its owner only once it is applied.
    fn record_owner(&mut self) {
        let Some(spec) = &self.spec else { return };
        let is_in_usual_place =
            Path::new(spec).parent() == Some(Path::new("..")) && self.path.ends_with(&self.lock.name);
        if is_in_usual_place || self.lock.applied.is_some() || self.lock.spec.is_some() {
            self.lock.spec = Some(spec.clone());
        }
    }

    /// Updates the files to match the cluster and the pins, and returns what changed.
    pub fn render(&mut self, cluster: &Cluster, prefer: Option<Side>) -> Result<Vec<Edit>> {
        self.lock_against_other_runs()?;
        self.record_owner();
        let edits = self.edits(cluster, prefer)?;
        transaction::commit(&self.path, &edits)?;
        self.lock_against_other_runs()?;
        Ok(edits.into_iter().filter(Edit::is_substantial).collect())
    }

    /// What `render` would change.
    pub fn compare(&mut self, cluster: &Cluster, prefer: Option<Side>) -> Result<Vec<Edit>> {
        Ok(self.edits(cluster, prefer)?.into_iter().filter(Edit::is_substantial).collect())
    }

    fn edits(&mut self, cluster: &Cluster, prefer: Option<Side>) -> Result<Vec<Edit>> {
        let was_module = self.lock.module;
        let moves = self.follow_module_setting(cluster)?;
        let cluster = &self.with_pins(cluster)?;
        let needed = cluster.roots(&self.lock.pins);
        let is_obsolete_but_applied = |root| {
            // Only its caller knows whether a module is applied.
            let is_called = root == Root::Kubernetes && was_module && self.lock.module;
            !needed.contains(&root)
                && self.lock.roots.contains(&root)
                && (is_called || self.may_have_resources(root))
        };
        let to_empty = is_obsolete_but_applied(Root::Kubernetes).then_some(Root::Kubernetes);
        // Emptying `state/` would delete the bucket.
        let handed_over = is_obsolete_but_applied(Root::State).then_some("state/");
        self.lock.roots = needed.into_iter().chain(to_empty).collect();

        let files = render::render(cluster, &self.lock.pins, &self.lock.roots);
        let edits = edits::between(&self.path, &files, handed_over, prefer)?;
        let lock_edit = |lock: &Lock| Edit::of(&self.path, lock::FILE, Some(lock.text()));
        if edits.iter().chain(&lock_edit(&self.lock)?).any(Edit::is_substantial) {
            self.lock.record_release();
        }
        let lock = lock_edit(&self.lock)?;
        Ok(moves.into_iter().chain(lock).chain(edits).collect())
    }

    /// Whether terrakeel has applied the root module, or the user has at least initialised it.
    pub(super) fn may_have_resources(&self, root: Root) -> bool {
        self.lock.applied.is_some()
            || self.root(root).join(".terraform").exists()
            || self.local_state(root).exists()
    }

    /// The lock is held until this value is dropped.
    pub fn lock_against_other_runs(&mut self) -> Result<()> {
        if self.run_lock.is_some() {
            return Ok(());
        }
        let directory = match fs_err::File::open(&self.path) {
            // `render` calls this again after it creates the directory.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            directory => directory?.into_file(),
        };
        let path = self.path.display();
        directory.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                let message = format!("another terrakeel is working in {path}");
                Diagnostic::error(Code::Busy, message, "wait until it has finished")
            }
            TryLockError::Error(error) => {
                let help = "put the output directory on a file system that has locks, with `--out`";
                Diagnostic::error(Code::Io, format!("cannot lock {path} against other runs: {error}"), help)
            }
        })?;
        self.run_lock = Some(directory);
        Ok(())
    }

    pub fn root(&self, root: Root) -> PathBuf {
        self.path.join(root.to_string())
    }

    pub fn local_state(&self, root: Root) -> PathBuf {
        self.root(root).join("terraform.tfstate")
    }

    /// The spec that opened the directory, unless that was a pipe.
    pub(crate) fn spec(&self) -> Result<Option<PathBuf>> {
        let Some(spec) = &self.spec else { return Ok(None) };
        Ok(Some(resolved(&resolved(&self.path)?.join(spec))?))
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.path.join("kubeconfig")
    }

    /// The cluster's CA certificate, by which the playbooks recognise this cluster's hosts.
    pub fn ca_certificate(&self) -> PathBuf {
        self.root(Root::Ansible).join("ca.crt")
    }

    /// Identifies this copy of the directory, even against one at the same path in a container of the same name.
    pub fn checkout_id(&self) -> io::Result<String> {
        let metadata = fs_err::metadata(&self.path)?;
        let facts =
            (fs_err::canonicalize(&self.path)?, metadata.dev(), metadata.ino(), metadata.created().ok());
        Ok(names::digest(format!("{facts:?}").as_bytes())[..8].to_owned())
    }

    pub fn temporary(&self, root: Root, name: &str, text: &str) -> io::Result<Temporary> {
        let path = self.root(root).join(name);
        fs_err::write(&path, text)?;
        Ok(Temporary::at(path))
    }

    /// Removes what a killed run left behind.
    pub fn remove_temporaries(&self) {
        for (root, name) in self.lock.roots.iter().flat_map(|root| Temporary::ALL.map(|name| (*root, name))) {
            drop(Temporary::at(self.root(root).join(name)));
        }
    }
}

/// A spec with errors counts, since its name is unknown.
fn may_describe(spec: &Path, name: &str) -> bool {
    spec.is_file() && spec_file::load(spec).0.is_none_or(|cluster| cluster.name() == name)
}

/// Such a file could be its own copy, and taking it off the list would then delete it.
fn refuse_originals(directory: &Path, cluster: &Cluster) -> Result<()> {
    for file in &cluster.common().terraform_files {
        for root in [Root::Infra, Root::Kubernetes] {
            if resolved(&file.path)?.starts_with(resolved(&directory.join(root.to_string()))?) {
                let message = format!("{} is in the output directory", file.path.display());
                let help = "move it next to the spec, and terrakeel copies it there";
                return Err(Diagnostic::error(Code::InvalidValue, message, help).at(&file.path.span).into());
            }
        }
    }
    Ok(())
}

/// Links among the rendered files are checked later, when those files are compared.
fn refuse_links(directory: &Path) -> Result<()> {
    let in_roots = [Root::State, Root::Infra, Root::Kubernetes].into_iter().flat_map(|root| {
        let names = Temporary::ALL.into_iter().chain(["terraform.tfstate", "terraform.tfstate.backup"]);
        names.map(move |name| format!("{root}/{name}"))
    });
    let fetched = FROM_OUTPUTS.map(|(_, name)| format!("ansible/{name}"));
    let logs = fs_err::read_dir(directory.join("logs")).into_iter().flatten().flatten();
    let logs = logs.map(|log| format!("logs/{}", log.file_name().to_string_lossy()));
    let mut paths = ALSO_WRITTEN.map(str::to_owned).into_iter().chain(in_roots).chain(fetched).chain(logs);
    Ok(paths.try_for_each(|path| paths::confine(directory, path.as_ref()))?)
}

#[cfg(test)]
mod tests {
    use terrakeel_core::diagnostic::Source;

    use super::*;

    #[test]
    fn a_directory_that_cannot_be_locked_stops_the_run() {
        let spec =
            "apiVersion: terrakeel/v1\nname: shop\nplatform: eks\nregion: eu-west-1\nkubernetes: '1.36'";
        let cluster = spec_file::check(&Source::new("cluster.yaml", spec)).0.unwrap();
        let parent = tempfile::tempdir().unwrap();
        let mut directory = OutputDirectory::open(parent.path().join("shop"), &cluster).unwrap();
        assert!(directory.lock_against_other_runs().is_ok());
        std::os::unix::fs::symlink("shop", &directory.path).unwrap();
        assert!(directory.lock_against_other_runs().is_err());
    }
}
