//! What a stage has while it plans. It can read the cloud and the cluster, and write only the output directory.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value;
use terrakeel_clients::terraform::{Plan, State, Terraform};
use terrakeel_clients::{Clients, Program};
use terrakeel_core::cluster::{Cluster, Pins, Tags};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::render::Root;

use super::saved::SavedPlan;
use crate::capacity::Capacity;
use crate::console::SharedConsole;
use crate::output::OutputDirectory;
use crate::request::{Options, Request};
use crate::secrets;
use crate::summary::Summary;

pub(super) enum Mode {
    /// Changes nothing in the cloud, and collects what was planned.
    Preview(SavedPlan),
    /// Plans each stage, asks, and applies.
    Apply,
    /// Applies a saved plan, and nothing else.
    Replay(SavedPlan),
    /// Plans every stage, asks once, and deletes the cluster.
    Destroy,
}

/// What a platform knows of the running cluster.
pub trait Platform: 'static {
    /// The AWS account or Google Cloud project that the run works in.
    fn account(&self) -> Option<&str>;

    /// Terraform variables that depend on the run, and so cannot be rendered.
    fn variables(&self) -> Vec<(&'static str, Value)>;

    /// The URL of the HTTP proxy through which the providers reach the Kubernetes API.
    fn proxy(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Adds what the platform can find out about the errors of an apply.
    fn explain_failure(&self, _: &Plan, _: &mut Diagnostics) {}

    /// The pools that evicted pods may go to.
    fn capacity(&self) -> Vec<Capacity>;

    /// Whether a machine and its disk stay when its node is removed.
    fn keeps_disks(&self) -> bool {
        false
    }

    /// Whether the platform starts a node for each such pod, as Fargate does.
    fn gets_own_node(&self, _namespace: &str, _labels: &Tags) -> bool {
        false
    }
}

pub struct Context<'a, P> {
    pub cluster: &'a Cluster,
    pub platform: P,
    pub output: OutputDirectory,
    pub options: Options,
    pub clients: &'a dyn Clients,
    pub console: SharedConsole<'a>,
    pub log: PathBuf,
    /// Whether no `up` had finished in this directory when the run began, as after it was lost and rendered again.
    pub has_new_lock: bool,
    pub(super) mode: Mode,
    pub(super) summaries: &'a mut Vec<Summary>,
    /// The pins to go back to if updated ones are never applied.
    pub(super) previous_pins: Option<Pins>,
    /// The states that have been read since the last write.
    pub(super) states: RefCell<BTreeMap<Root, Rc<State>>>,
    /// The outages and losses that the user has accepted at a prompt.
    pub(super) typed_names: RefCell<Vec<String>>,
    program: OnceCell<Program>,
    rendered_lock: Option<String>,
}

impl<'a, P: Platform> Context<'a, P> {
    pub fn new(request: Request<'a>, platform: P) -> Self {
        let Request { cluster, output, options, clients, console, summaries } = request;
        Self {
            log: new_log(&output.path),
            has_new_lock: output.lock.applied.as_ref().is_none_or(|applied| applied.usage.is_empty()),
            console: SharedConsole(RefCell::new(console)),
            mode: Mode::Apply,
            previous_pins: None,
            states: RefCell::default(),
            typed_names: RefCell::default(),
            program: OnceCell::new(),
            rendered_lock: None,
            cluster,
            platform,
            output,
            options,
            clients,
            summaries,
        }
    }

    /// Only for what a plan reports. Whether anything is applied is the runner's decision.
    pub fn is_preview(&self) -> bool {
        matches!(self.mode, Mode::Preview(_))
    }

    /// Whether the run applies a saved plan in which this root was pending.
    pub fn is_missing_from_saved_plan(&self, root: Root) -> bool {
        matches!(&self.mode, Mode::Replay(saved) if !saved.roots.contains_key(&root))
    }

    /// Whether a preview has found that the outputs of this root module would change.
    pub fn has_unapplied_outputs(&self, root: Root) -> bool {
        matches!(&self.mode, Mode::Preview(saved) if saved.roots.get(&root).is_some_and(|plan| plan.outputs_change))
    }

    pub fn has_root(&self, root: Root) -> bool {
        self.output.lock.roots.contains(&root)
    }

    /// The spec is fixed for a run, so the files change only with the lock file.
    pub fn render(&mut self) -> Result<()> {
        if self.rendered_lock != Some(self.output.lock.text()) {
            self.output.render(self.cluster, None)?;
            self.rendered_lock = Some(self.output.lock.text());
        }
        Ok(())
    }

    /// Renders with these pins. Those of `--update` are undone unless the run goes on to change something.
    pub fn set_pins(&mut self, pins: Pins) -> Result<()> {
        let previous = std::mem::replace(&mut self.output.lock.pins, pins);
        if self.options.update {
            self.previous_pins.get_or_insert(previous);
        }
        self.render()
    }

    /// OpenTofu or Terraform. It is looked for on first use, since a cluster on hosts may need neither.
    pub fn program(&self) -> Result<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let found = self.clients.find_terraform(self.options.engine.as_deref())?;
        Ok(self.program.get_or_init(|| found))
    }

    /// How a user would run Terraform in this root module, for messages.
    pub fn terraform_command(&self, root: Root) -> Result<String> {
        Ok(format!("{} -chdir={}", self.program()?.name, self.output.root(root).display()))
    }

    pub fn terraform(&self, root: Root) -> Result<Rc<dyn Terraform>> {
        let mut env = Vec::new();
        if root == Root::Kubernetes {
            env = secrets::environment(self.cluster, matches!(self.mode, Mode::Destroy));
            env.extend(self.platform.proxy()?.map(|url| ("KUBE_PROXY_URL".to_owned(), url)));
        }
        for (name, value) in self.platform.variables() {
            // Terraform takes a string as it is, and parses anything else.
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            env.push((format!("TF_VAR_{name}"), text));
        }
        Ok(self.clients.terraform(self.program()?, &self.output.root(root), &self.log, env))
    }

    /// `None` if its bucket does not exist. Terraform is asked once, and again only after a write.
    pub fn state_if_any(&self, root: Root) -> Result<Option<Rc<State>>> {
        if let Some(state) = self.states.borrow().get(&root) {
            return Ok(Some(Rc::clone(state)));
        }
        let Some(state) = self.terraform(root)?.open()?.map(Rc::new) else { return Ok(None) };
        self.states.borrow_mut().insert(root, Rc::clone(&state));
        Ok(Some(state))
    }

    pub fn state(&self, root: Root) -> Result<Rc<State>> {
        Ok(self.state_if_any(root)?.ok_or_else(|| self.missing_bucket())?)
    }

    pub fn missing_bucket(&self) -> Diagnostic {
        let bucket =
            self.cluster.bucket().map_or_else(|| "of a backend block".to_owned(), ToString::to_string);
        let help = "check `state.bucket` and `state.region`, or add `state.create: true` to create it";
        Diagnostic::error(Code::StateMismatch, format!("the state bucket {bucket} does not exist"), help)
    }

    /// Waits for up to `--timeout`. See `SharedConsole::wait`.
    pub fn wait(&self, pending: impl FnMut() -> Result<Option<String>>) -> Result<Option<String>> {
        self.console.wait(self.options.timeout, pending)
    }
}

pub fn new_log(directory: &Path) -> PathBuf {
    directory.join(format!("logs/{}.log", Timestamp::now().strftime("%Y%m%dT%H%M%SZ")))
}
