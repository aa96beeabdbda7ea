//! The output folder of one cluster.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::lock::{self, Lock};
use super::{Edit, edits, transaction};
use crate::cluster::kubeadm::Machines;
use crate::cluster::{Cluster, names};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::hcl::Side;
use crate::render::gce::FROM_OUTPUTS;
use crate::render::{self, Root};

const TEMPORARY_FILES: [&str; 2] = [Temporary::BACKEND, Temporary::IMPORTS];

pub struct Folder {
    pub path: PathBuf,
    pub lock: Lock,
    /// Held until the process ends, however it ends.
    claim: Option<File>,
}

impl Folder {
    /// Writes nothing.
    pub fn open(path: PathBuf, cluster: &Cluster) -> Result<Self> {
        Ok(Self { lock: Lock::open(&path, cluster)?, path, claim: None })
    }

    /// Makes the folder match the cluster and the lock, and returns what changed.
    pub fn render(&mut self, cluster: &Cluster, prefer: Option<Side>) -> Result<Vec<Edit>> {
        self.claim()?;
        let edits = self.compare(cluster, prefer)?;
        transaction::commit(&self.path, &edits)?;
        self.claim()?;
        Ok(edits)
    }

    /// What `render` would change.
    pub fn compare(&mut self, cluster: &Cluster, prefer: Option<Side>) -> Result<Vec<Edit>> {
        let cluster = &self.settle(cluster)?;
        let needed = render::roots(cluster, &self.lock.pins);
        let lingers = |root| {
            !needed.contains(&root) && self.lock.roots.contains(&root) && self.may_have_resources(root)
        };
        let to_empty = lingers(Root::Kubernetes).then_some(Root::Kubernetes);
        // Emptying `state/` would delete the bucket.
        let handed_over = lingers(Root::State).then_some("state/");
        self.lock.roots = needed.into_iter().chain(to_empty).collect();

        let files = render::render(cluster, &self.lock.pins, &self.lock.roots);
        let edits = edits::between(&self.path, &files, handed_over, prefer)?;
        if !edits.is_empty() {
            self.lock.sign();
        }
        let lock = Edit::new(
            lock::FILE,
            edits::read_if_present(&self.path.join(lock::FILE))?,
            Some(self.lock.text()),
        );
        Ok(lock.into_iter().chain(edits).collect())
    }

    /// Makes the pins that need no network. Returns the cluster with what only the lock knows.
    fn settle(&mut self, cluster: &Cluster) -> Result<Cluster> {
        let mut cluster = cluster.clone();
        match &mut cluster {
            Cluster::Eks(cluster) => {
                if let Some(zone) =
                    self.lock.pins.lost_control_plane_zone(cluster).filter(|_| self.lock.applied.is_some())
                {
                    let message =
                        format!("the control plane is in zone {zone}, which the spec no longer has");
                    let help = "EKS cannot leave a zone: keep it under `network`, and move pools out of it with their own `zones`";
                    return Err(Diagnostic::error(Code::ImpossibleChange, message, help).into());
                }
                cluster.base.account = cluster.base.account.take().or(self.lock.account().map(str::to_owned));
                self.lock.pins.settle(cluster);
            }
            Cluster::Kops(cluster) => {
                cluster.base.account = cluster.base.account.take().or(self.lock.account().map(str::to_owned));
                if let Some((name, zone)) =
                    cluster.lost_zone(&self.lock.pins).filter(|_| self.lock.applied.is_some())
                {
                    let message = format!("{name} is in zone {zone}, which the spec no longer offers it");
                    let help = "its etcd volumes cannot leave their zone: keep it under `network` and `controlPlane.zones`";
                    return Err(Diagnostic::error(Code::ImpossibleChange, message, help).into());
                }
                cluster.settle(&mut self.lock.pins);
            }
            Cluster::Kubeadm(cluster) => {
                if let Machines::Gce(gce) = &mut cluster.machines {
                    if !self.may_have_resources(Root::Infra) {
                        self.lock.pins.machine_zones.clear();
                    }
                    gce.control_plane.keep_zones(&mut self.lock.pins.machine_zones);
                }
            }
        }
        self.name_workers(&mut cluster);
        Ok(cluster)
    }

    /// Their names depend on what the folder has made before.
    pub fn name_workers(&mut self, cluster: &mut Cluster) {
        if let Cluster::Kubeadm(cluster) = cluster {
            if !self.may_have_resources(Root::Infra) {
                self.lock.pins.first_shapes.clear();
            }
            cluster.name_workers(&mut self.lock.pins.first_shapes);
        }
    }

    /// Applied by terrakeel, or at least initialised by hand.
    fn may_have_resources(&self, root: Root) -> bool {
        self.lock.applied.is_some()
            || self.root(root).join(".terraform").exists()
            || self.local_state(root).exists()
    }

    /// Keeps every other terrakeel out until this one ends.
    pub fn claim(&mut self) -> Result<()> {
        let Some(folder) = self.claim.is_none().then(|| File::open(&self.path).ok()).flatten() else {
            return Ok(());
        };
        // A file system with no locks gives another error, and then Terraform's own lock has to do.
        if let Err(TryLockError::WouldBlock) = folder.try_lock() {
            let message = format!("another terrakeel is working in {}", self.path.display());
            return Err(Diagnostic::error(Code::Busy, message, "wait until it has finished").into());
        }
        self.claim = Some(folder);
        Ok(())
    }

    pub fn root(&self, root: Root) -> PathBuf {
        self.path.join(root.to_string())
    }

    pub fn local_state(&self, root: Root) -> PathBuf {
        self.root(root).join("terraform.tfstate")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.path.join("kubeconfig")
    }

    /// The certificate by which the playbooks tell this cluster's hosts from others.
    pub fn identity(&self) -> PathBuf {
        self.root(Root::Ansible).join("ca.crt")
    }

    /// Tells this copy of the folder from every other, also from one at the same path in a container of the same name.
    pub fn checkout_id(&self) -> io::Result<String> {
        let about = fs_err::metadata(&self.path)?;
        let facts = (fs_err::canonicalize(&self.path)?, about.dev(), about.ino(), about.created().ok());
        Ok(names::digest(format!("{facts:?}").as_bytes())[..8].to_owned())
    }

    pub fn temporary(&self, root: Root, name: &str, text: &str) -> io::Result<Temporary> {
        let path = self.root(root).join(name);
        fs_err::write(&path, text)?;
        Ok(Temporary(path))
    }

    /// Removes what a killed run left behind.
    pub fn remove_temporaries(&self) {
        for (root, name) in self.lock.roots.iter().flat_map(|root| TEMPORARY_FILES.map(|name| (*root, name)))
        {
            drop(Temporary(self.root(root).join(name)));
        }
    }

    /// Changes whenever any root's configuration does, the user's own files included.
    pub fn fingerprint(&self) -> io::Result<String> {
        let mut digests = Vec::new();
        for &root in &self.lock.roots {
            add_digests(&self.root(root), &root.to_string(), &mut digests)?;
        }
        if self.lock.roots.contains(&Root::Infra) {
            // These come from the state, and a fresh checkout lacks them.
            digests.retain(|line| {
                !FROM_OUTPUTS.iter().any(|(_, file)| line.starts_with(&format!("ansible/{file} ")))
            });
        }
        digests.sort();
        Ok(names::digest(digests.concat().as_bytes()))
    }
}

fn add_digests(folder: &Path, prefix: &str, digests: &mut Vec<String>) -> io::Result<()> {
    const CONFIGURATION: [&str; 11] =
        [".tf", ".tf.json", ".tofu", ".tfvars", ".sh", ".cfg", ".j2", ".py", ".yml", ".yaml", "ssh_config"];
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || TEMPORARY_FILES.contains(&name.as_str()) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            add_digests(&entry.path(), &format!("{prefix}/{name}"), digests)?;
        } else if CONFIGURATION.iter().any(|end| name.ends_with(end)) {
            digests.push(format!("{prefix}/{name} {}\n", names::digest(&fs_err::read(entry.path())?)));
        }
    }
    Ok(())
}

/// A file in a root that is removed when this is dropped.
#[must_use]
pub struct Temporary(PathBuf);

impl Temporary {
    pub const BACKEND: &str = "terrakeel_override.tf";
    pub const IMPORTS: &str = "terrakeel_imports.tf";

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs_err::remove_file(&self.0);
    }
}

/// For states and plans, which hold secrets: all at once, and with mode 0600 from the start.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs_err::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    let named = |error: tempfile::PersistError| {
        io::Error::other(format!("cannot write {}: {}", path.display(), error.error))
    };
    draft.persist(path).map(drop).map_err(named)
}
