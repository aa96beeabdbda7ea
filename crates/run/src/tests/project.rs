//! A spec, its output directory and a fake cloud to run commands on.

use std::cell::{RefCell, RefMut};
use std::path::PathBuf;
use std::rc::Rc;

use tempfile::TempDir;
use terrakeel_clients::aws::Identity;
use terrakeel_clients::terraform::Progress;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use crate::output::OutputDirectory;
use crate::platform::maintenance;
use crate::status::Health;
use crate::summary::Summary;
use crate::testing::{Fake, World, cluster, codes, install_cluster};
use crate::{Console, Options, Request, SavedPlan};

#[derive(Default)]
pub struct User {
    pub declines: bool,
    pub is_interactive: bool,
    /// Each with the answer that it expects.
    pub questions: Vec<String>,
    /// What happens in the cloud while the first question waits.
    pub meanwhile: Option<Box<dyn FnOnce()>>,
    pub warnings: Diagnostics,
}

impl Console for User {
    fn phase(&mut self, _: &str) {}
    fn note(&mut self, _: &str) {}
    fn waiting(&mut self, _: &str) {}
    fn doing(&mut self, _: &str) {}
    fn summary(&mut self, _: &Summary) {}
    fn progress(&mut self, _: &Progress, _: usize) {}

    fn warn(&mut self, warnings: Diagnostics) {
        self.warnings.append(warnings);
    }

    fn is_interactive(&self) -> bool {
        self.is_interactive
    }

    fn confirm(&mut self, question: &str, expected: &str) -> Result<()> {
        self.questions.push(format!("{question} {expected}"));
        if let Some(change) = self.meanwhile.take() {
            change();
        }
        if self.declines {
            return Err(Diagnostic::error(Code::Usage, "the user declined", "answer yes").into());
        }
        Ok(())
    }
}

pub struct Project {
    cluster: Cluster,
    /// The cluster of the last run, with the names that the output directory gives its workers.
    named: Option<Cluster>,
    directory: Rc<TempDir>,
    fake: Fake,
    pub user: User,
    pub summaries: Vec<Summary>,
    pub allow_destroy: Vec<String>,
    pub skip_lease: bool,
}

impl Project {
    pub fn new(spec: &str, world: World) -> Self {
        Self::of(cluster(spec), world)
    }

    pub fn of(cluster: Cluster, world: World) -> Self {
        Self {
            cluster,
            named: None,
            directory: Rc::new(tempfile::tempdir().unwrap()),
            fake: Fake(Rc::new(RefCell::new(world))),
            user: User::default(),
            summaries: Vec::new(),
            allow_destroy: Vec::new(),
            skip_lease: false,
        }
    }

    /// Works in the output directory that `earlier` left behind.
    pub fn in_directory_of(self, earlier: &Self) -> Self {
        Self { directory: Rc::clone(&earlier.directory), ..self }
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.fake.0.borrow_mut()
    }

    pub fn fake(&self) -> Fake {
        self.fake.clone()
    }

    pub fn edit_spec(&mut self, edit: impl FnOnce(&mut Cluster)) {
        edit(&mut self.cluster);
    }

    /// The path of a file in the output directory.
    pub fn path(&self, file: &str) -> PathBuf {
        self.directory.path().join("shop").join(file)
    }

    pub fn plan(&mut self) -> Result<SavedPlan> {
        crate::plan(self.request()?)
    }

    pub fn up(&mut self) -> Result<()> {
        assert!(crate::up(self.request()?, None)?.is_some(), "`up` did not verify the cluster");
        Ok(())
    }

    /// Returns whether the cluster was verified.
    pub fn apply(&mut self, saved: SavedPlan) -> Result<bool> {
        Ok(crate::up(self.request()?, Some(saved))?.is_some())
    }

    pub fn down(&mut self) -> Result<()> {
        crate::down(self.request()?).map(drop)
    }

    pub fn status(&mut self) -> Result<Health> {
        crate::status(self.request()?, &Identity::default(), None)
    }

    pub fn restore(&mut self) -> Result<()> {
        let archive = self.write("../backup.tar.gz", "");
        let restore = maintenance::Restore { archive: &archive, identity: None, discards_data: false };
        maintenance::restore(self.request()?, &restore).map(drop)
    }

    pub fn renew_certificates(&mut self) -> Result<()> {
        maintenance::certs(self.request()?, true).map(drop)
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.path(path);
        fs_err::write(&path, text).unwrap();
        path
    }

    pub fn render(&self) {
        OutputDirectory::open(self.path(""), &self.cluster).unwrap().render(&self.cluster, None).unwrap();
    }

    /// Every change that was attempted, as the method and its argument.
    pub fn writes(&self) -> Vec<String> {
        let world = self.world();
        let writes = world.calls.iter().filter(|call| call.is_write);
        writes.map(|call| format!("{} {}", call.method, call.argument).trim_end().to_owned()).collect()
    }

    #[track_caller]
    pub fn assert_refused(&mut self, command: fn(&mut Self) -> Result<()>, code: Code) {
        assert_eq!(codes(&command(self).unwrap_err()), [code]);
        assert_eq!(self.writes(), [""; 0]);
    }

    fn request(&mut self) -> Result<Request<'_>> {
        let runs_kubeadm = matches!(self.cluster, Cluster::Kubeadm(_)) && self.world().version.is_some();
        if runs_kubeadm && !self.path("kubeconfig").exists() {
            if !self.path("terrakeel.lock").exists() {
                self.render();
            }
            install_cluster(&self.path("")).unwrap();
        }
        self.summaries.clear();
        let (allow_destroy, skip_lease) = (self.allow_destroy.clone(), self.skip_lease);
        let mut output = OutputDirectory::open(self.path(""), &self.cluster)?;
        let cluster = self.named.insert(self.cluster.clone());
        output.name_workers(cluster);
        Ok(Request {
            cluster,
            output,
            // The timeout is zero, since the fakes are ready at once.
            options: Options { allow_destroy, skip_lease, ..Options::default() },
            clients: &self.fake,
            console: &mut self.user,
            summaries: &mut self.summaries,
        })
    }
}
