//! The commands that terrakeel runs in one root module.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use serde_json::Value;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use super::masking::Secrets;
use super::message::{Message, Progress, prose, without_secrets};
use super::problem::Problem;
use super::rescue::{self, Reserve};
use super::{Change, Plan, State};
use crate::process::{self, Ending, Program, Stream};
use crate::{Log, WriteAccess, watchdog};

/// Nearly all of the time goes on waiting for AWS, so the default of 10 only makes a queue.
const PARALLELISM: &str = "-parallelism=30";
const LOCK_TIMEOUT: &str = "-lock-timeout=5s";
/// What `plan -detailed-exitcode` exits with when there is something to apply.
const HAS_CHANGES: i32 = 2;
/// Where `init` keeps providers, modules and its record of the backend.
const DATA_DIRECTORY: &str = ".terraform";

#[derive(Clone)]
pub struct TerraformCli {
    program: Program,
    dir: PathBuf,
    log: Log,
    env: Vec<(String, String)>,
    secrets: Secrets,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Init {
    Ready,
    /// The backend's bucket does not exist.
    NoBucket,
}

#[derive(Debug, Clone, Default)]
pub struct PlanOptions {
    pub destroy: bool,
    pub targets: Vec<String>,
}

impl PlanOptions {
    pub const DESTROY: Self = Self { destroy: true, targets: Vec::new() };
}

/// What a command prints on standard output.
enum Prints<'a> {
    Messages(&'a mut dyn FnMut(Progress)),
    /// A state or a plan, which holds secrets and so stays out of the log.
    Document(&'a mut String),
}

struct Outcome {
    /// None if a signal killed Terraform.
    exit_code: Option<i32>,
    problems: Vec<Problem>,
    /// What a plan announced that it deletes or forgets.
    removals: Vec<Change>,
    /// Errors that came as plain text.
    stderr: String,
}

/// One root module.
pub trait Terraform {
    /// The state, or `None` if its bucket does not exist. `init` takes seconds even with nothing to do, so it
    /// runs only once Terraform has shown that it cannot do without.
    fn open(&self) -> Result<Option<State>>;
    /// `settings` replace those of the backend block, until the next `init`.
    fn init(&self, settings: &[(&str, &str)]) -> Result<Init>;
    /// The next command then needs an `init`.
    fn forget_backend(&self) -> io::Result<()>;
    /// The `type` and the `config` of the backend that is in effect, whatever hand edits and override files have made
    /// of it. Null without a backend block. It may hold secrets.
    fn backend(&self) -> Result<Value>;
    fn state(&self) -> Result<State>;
    /// Terraform refuses to overwrite a state of another lineage, or a newer one.
    fn push_state(&self, access: &WriteAccess, file: &Path) -> Result<()>;
    /// Removes resources from the state, and leaves them running.
    fn remove_from_state(&self, access: &WriteAccess, addresses: &[&str]) -> Result<()>;
    fn move_resource(&self, access: &WriteAccess, from: &str, to: &str) -> Result<()>;
    fn untaint(&self, access: &WriteAccess, address: &str) -> Result<()>;
    /// Saves the plan as `out`. Reading that starts every provider once more, so a plan that changes nothing
    /// lists no resources at all, and one that destroys has no attributes.
    fn plan(&self, options: &PlanOptions, out: &Path) -> Result<Plan>;
    /// Keeps `secrets` out of messages and the log.
    fn apply(
        &self,
        access: &WriteAccess,
        plan_file: &Path,
        secrets: Vec<String>,
        on_event: &mut dyn FnMut(Progress),
    ) -> Result<()>;
}

impl Terraform for TerraformCli {
    fn open(&self) -> Result<Option<State>> {
        if self.dir.join(DATA_DIRECTORY).exists() {
            match self.state() {
                Ok(state) => return Ok(Some(state)),
                Err(errors) if errors.iter().any(|error| error.code == Code::Interrupted) => {
                    return Err(errors);
                }
                Err(_) => {}
            }
        }
        match self.init(&[])? {
            Init::Ready => self.state().map(Some),
            Init::NoBucket => Ok(None),
        }
    }

    fn init(&self, settings: &[(&str, &str)]) -> Result<Init> {
        // `-reconfigure` would go on remembering a backend that the configuration no longer has.
        self.forget_backend()?;
        let settings: Vec<String> =
            settings.iter().map(|(name, value)| format!("-backend-config={name}={value}")).collect();
        let mut args = vec!["init", "-json", "-reconfigure"];
        args.extend(settings.iter().map(String::as_str));
        let outcome = self.run(&args, Prints::Messages(&mut drop))?;
        if outcome.exit_code == Some(0) {
            return Ok(Init::Ready);
        }
        let problems = outcome.errors();
        if problems.iter().any(Problem::is_missing_bucket) {
            Ok(Init::NoBucket)
        } else {
            Err(self.report(&problems))
        }
    }

    fn forget_backend(&self) -> io::Result<()> {
        match fs_err::remove_file(self.backend_record()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn backend(&self) -> Result<Value> {
        let record = self.backend_record();
        if !record.exists() {
            return Ok(Value::Null);
        }
        let backend: Value = serde_json::from_str(&fs_err::read_to_string(&record)?).map_err(|_| {
            let help =
                format!("delete {}, and run the command again", self.dir.join(DATA_DIRECTORY).display());
            Diagnostic::error(Code::EngineFailed, format!("{} is not JSON", record.display()), help)
        })?;
        Ok(backend["backend"].clone())
    }

    fn state(&self) -> Result<State> {
        State::parse(&self.document(&["state", "pull", "-no-color"])?)
    }

    fn push_state(&self, _: &WriteAccess, file: &Path) -> Result<()> {
        self.change(&["state", "push", "-no-color", LOCK_TIMEOUT, &argument(file)?], &mut drop)
    }

    fn remove_from_state(&self, _: &WriteAccess, addresses: &[&str]) -> Result<()> {
        self.change(&[&["state", "rm", "-no-color", LOCK_TIMEOUT], addresses].concat(), &mut drop)
    }

    fn move_resource(&self, _: &WriteAccess, from: &str, to: &str) -> Result<()> {
        self.change(&["state", "mv", "-no-color", LOCK_TIMEOUT, from, to], &mut drop)
    }

    fn untaint(&self, _: &WriteAccess, address: &str) -> Result<()> {
        self.change(&["untaint", "-no-color", LOCK_TIMEOUT, address], &mut drop)
    }

    fn plan(&self, options: &PlanOptions, out: &Path) -> Result<Plan> {
        let out = argument(out)?;
        let mut args = vec!["plan", "-json", "-detailed-exitcode", PARALLELISM, LOCK_TIMEOUT, "-out", &out];
        if options.destroy {
            args.push("-destroy");
        }
        args.extend(options.targets.iter().flat_map(|target| ["-target", target]));
        let mut outcome = self.run_initialised(&args, &mut drop)?;
        let plan = match outcome.exit_code {
            Some(0) => Plan::default(),
            Some(HAS_CHANGES) if options.destroy => Plan {
                changes: std::mem::take(&mut outcome.removals),
                outputs_change: true,
                ..Plan::default()
            },
            Some(HAS_CHANGES) => Plan::parse(&self.document(&["show", "-json", "-no-color", &out])?)?,
            _ => return Err(self.report(&outcome.errors())),
        };
        // Terraform warns of every use of `-target`, which was terrakeel's choice and not the user's.
        let warnings = outcome.problems.iter().filter(|problem| !problem.is_about_targeting());
        Ok(Plan { warnings: self.report(warnings), ..plan })
    }

    fn apply(
        &self,
        _: &WriteAccess,
        plan_file: &Path,
        secrets: Vec<String>,
        on_event: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let masking = Self { secrets: Secrets::new(secrets), ..self.clone() };
        masking.change(&["apply", "-json", PARALLELISM, LOCK_TIMEOUT, &argument(plan_file)?], on_event)
    }
}

impl TerraformCli {
    pub fn new(program: &Program, dir: &Path, log: Log, env: Vec<(String, String)>) -> Self {
        Self { program: program.clone(), dir: dir.to_owned(), log, env, secrets: Secrets::default() }
    }

    fn backend_record(&self) -> PathBuf {
        self.dir.join(DATA_DIRECTORY).join("terraform.tfstate")
    }

    fn change(&self, args: &[&str], on_event: &mut dyn FnMut(Progress)) -> Result<()> {
        self.require_success(&self.run_initialised(args, on_event)?)
    }

    /// Terraform that lacks a provider or a module says so before it does anything.
    fn run_initialised(&self, args: &[&str], on_event: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        let outcome = self.run(args, Prints::Messages(on_event))?;
        let asks_for_init =
            outcome.exit_code == Some(1) && outcome.errors().iter().any(Problem::asks_for_init);
        if asks_for_init && self.init(&[])? == Init::Ready {
            self.run(args, Prints::Messages(on_event))
        } else {
            Ok(outcome)
        }
    }

    fn document(&self, args: &[&str]) -> Result<String> {
        let mut document = String::new();
        self.require_success(&self.run(args, Prints::Document(&mut document))?)?;
        Ok(document)
    }

    fn require_success(&self, outcome: &Outcome) -> Result<()> {
        if outcome.exit_code == Some(0) { Ok(()) } else { Err(self.report(&outcome.errors())) }
    }

    fn report<'a>(&self, problems: impl IntoIterator<Item = &'a Problem>) -> Diagnostics {
        problems
            .into_iter()
            .map(|problem| problem.diagnostic(&self.program.name, &self.dir, &self.log.path))
            .collect()
    }

    fn run(&self, args: &[&str], mut prints: Prints) -> Result<Outcome> {
        let (name, dir) = (&self.program.name, self.dir.display());
        let mut log = self.log.start(format_args!("{name} -chdir={dir} {}", args.join(" ")))?;

        let mut problems = Vec::new();
        let mut removals = Vec::new();
        let mut stderr = String::new();
        let mut printed_state = None;
        // Providers' debug logs go to standard error, and have secrets that nothing here knows of.
        let has_debug_log = std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("TF_LOG"));
        let reserve = if args[0] == "apply" { Some(Reserve::take(&self.dir)?) } else { None };
        let ending = process::run_watched(self.command()?.args(args), |stream, line| {
            let line = &self.secrets.mask_line(line);
            match (stream, &mut prints) {
                (Stream::Stderr, _) => stderr.extend([line, "\n"]),
                (Stream::Stdout, Prints::Document(document)) => return document.extend([line, "\n"]),
                (Stream::Stdout, Prints::Messages(on_event)) => {
                    let message: Message = serde_json::from_str(line).unwrap_or_default();
                    if let Some(state) = &message.state {
                        printed_state = Some(state.to_string());
                        return;
                    }
                    message.progress().into_iter().for_each(on_event);
                    removals.extend(message.removal());
                    match message.diagnostic {
                        Some(problem) => problems.push(problem),
                        None if message.level == "error" => stderr.extend([&message.text, "\n"]),
                        None => {}
                    }
                }
            }
            if stream == Stream::Stdout || !has_debug_log {
                self.log.show(&prose(line));
            }
            // A log that cannot be written is no reason to abandon Terraform halfway through a change.
            let _ = log.write_all((without_secrets(line) + "\n").as_bytes());
        });

        drop(reserve);
        if let Some(state) = printed_state {
            let saved = rescue::save(&state, &self.dir);
            let others =
                problems.iter().filter(|it: &&Problem| !it.is_warning() && !it.is_about_printed_state());
            let mut errors = self.report(others);
            errors.push(saved);
            return Err(errors);
        }
        match ending.map_err(|error| io::Error::other(format!("cannot run {name} in {dir}: {error}")))? {
            Ending::Exited(status) => Ok(Outcome { exit_code: status.code(), problems, removals, stderr }),
            Ending::Interrupted => Err(process::interrupted(name, &self.dir, &self.log.path)),
        }
    }

    fn command(&self) -> io::Result<Command> {
        let mut command = watchdog::hangup_proof(&self.program.path)?;
        command
            .current_dir(&self.dir)
            .envs([("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0"), ("CHECKPOINT_DISABLE", "1")])
            // Left over from another project, these would select another state, or make all root modules share one.
            .env("TF_WORKSPACE", "default")
            .env_remove("TF_DATA_DIR")
            .envs(path_with_terrakeel().map(|path| ("PATH", path)))
            .envs(self.env.iter().cloned());
        Ok(command)
    }
}

impl Outcome {
    /// Never empty, so that a failure always says something.
    fn errors(&self) -> Vec<Problem> {
        let mut errors = self.problems.clone();
        errors.retain(|problem| !problem.is_warning() && !problem.is_preamble());
        if errors.is_empty() {
            errors.push(Problem::from_text(match (self.stderr.trim(), self.exit_code) {
                ("", None) => "Terraform was killed, perhaps for lack of memory",
                ("", Some(_)) => "Terraform failed without saying why",
                (stderr, _) => stderr,
            }));
        }
        errors
    }
}

/// Terraform runs in the root module's directory, where a relative path would mean another file.
fn argument(file: &Path) -> io::Result<String> {
    Ok(absolute(file)?.to_string_lossy().into_owned())
}

/// Providers run `terrakeel token`, which must work before terrakeel is installed anywhere.
fn path_with_terrakeel() -> Option<OsString> {
    let directory = env::current_exe().ok()?.parent()?.to_owned();
    env::join_paths(env::var_os("PATH").iter().flat_map(env::split_paths).chain([directory])).ok()
}
