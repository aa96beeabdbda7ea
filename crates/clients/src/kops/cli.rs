//! Runs kops.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value as Json;
use tempfile::TempDir;
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::kops::render::{CONTROL_PLANE_ONLY, LIFECYCLE_OVERRIDES};

use super::{Change, CloudResource, Manifests, Service, hidden, report};
use crate::aws::{AwsClient, Delegation, Identity};
use crate::kubeconfig::Kubeconfig;
use crate::process::{self, Ending, Program, Stream};
use crate::{Log, Tool, WriteAccess};

/// The certificate also renews the Lease, so a run takes a new one after each version's rolls.
pub const ADMIN_HOURS: u32 = 8;
const FEATURE_FLAGS: &str = "KOPS_FEATURE_FLAGS";
pub(super) const NO_CLUSTER: &str = "cluster not found";
pub(super) const NO_INSTANCE: &str = "could not find instance";

/// One cluster in one state store.
#[derive(Clone)]
pub struct Location {
    pub name: String,
    pub region: String,
    pub store: String,
    /// The role to act in. kops's own `KOPS_AWS_ROLE_ARN` does not apply to its state store.
    pub role: Option<String>,
}

#[derive(Clone)]
pub struct KopsCli {
    program: Program,
    cluster: Location,
    log: Log,
    /// Private. kops reads and writes a kubeconfig unasked, and must leave the user's alone.
    scratch: Rc<TempDir>,
    /// Whether kops asks the registries for each image's digest.
    image_digests: bool,
    /// The variables that give hidden services another endpoint.
    endpoints: Vec<(&'static str, String)>,
    credentials: Option<Delegation>,
}

/// What `update` would do.
pub struct Preview {
    pub changes: Vec<Change>,
    /// Whether an image that the cluster has by its digest would be named by its tag alone.
    pub drops_digests: bool,
    /// The instance groups as kops would store them.
    pub groups: Vec<Json>,
}

/// Which instance groups a command is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    ControlPlane,
    All,
}

struct Output {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

/// Refuses a kops that is too old for `kubernetes`.
pub fn find(kubernetes: Minor) -> Result<Program> {
    let path = process::find_program("kops", Tool::Kops)?;
    let output = Command::new(&path).args(["version", "--short"]).stdin(Stdio::null()).output()?;
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let message = match Minor::within(&version) {
        Some(minor) if output.status.success() && minor >= kubernetes => {
            return Ok(Program { name: "kops".to_owned(), version, path });
        }
        // kops itself lets the first release of the next minor version pass.
        Some(_) if output.status.success() => {
            format!("kops {version} is too old for Kubernetes {kubernetes}")
        }
        _ => format!("{} does not start: {}", path.display(), String::from_utf8_lossy(&output.stderr).trim()),
    };
    Err(Diagnostic::error(Code::ToolMissing, message, Tool::Kops.how_to_install()).into())
}

pub trait Kops {
    fn version(&self) -> &str;
    /// The same cluster, for a kops that does or does not ask the registries for each image's digest.
    fn with_image_digests(&self, image_digests: bool) -> Rc<dyn Kops>;
    /// `None` if the store has no cluster of this name.
    fn stored(&self) -> Result<Option<Manifests>>;
    fn replace(&self, access: &WriteAccess, manifests: &str) -> Result<()>;
    /// What `update` would do once `manifests` are stored. The real state store never sees them.
    fn preview(&self, manifests: &str, on_line: &mut dyn FnMut(&str)) -> Result<Preview>;
    /// `prune` also deletes what kops kept for machines that are now gone.
    fn update(
        &self,
        access: &WriteAccess,
        scope: Scope,
        prune: bool,
        on_line: &mut dyn FnMut(&str),
    ) -> Result<()>;
    /// The instance groups that `roll` would replace machines of.
    fn outdated(&self) -> Result<Vec<String>>;
    /// `timeout` is for each drain and each validation.
    fn roll(
        &self,
        access: &WriteAccess,
        scope: Scope,
        groups: &[&str],
        timeout: Duration,
        on_line: &mut dyn FnMut(&str),
    ) -> Result<()>;
    /// It drains nothing, and the group starts another.
    fn delete_instance(&self, access: &WriteAccess, id: &str) -> Result<()>;
    /// What keeps the cluster from being healthy, as of now.
    fn validate(&self) -> Result<Vec<String>>;
    /// With a certificate that the cluster's CA signs here and now.
    fn admin_kubeconfig(&self) -> Result<Kubeconfig>;
    /// It drains nothing.
    fn delete_group(&self, access: &WriteAccess, name: &str) -> Result<()>;
    /// What `delete` would delete. Only this can show that kops finds nothing in the `hidden` services.
    fn resources_to_delete(&self, hidden: &[Service]) -> Result<Vec<CloudResource>>;
    fn delete(&self, access: &WriteAccess, hidden: &[Service], on_line: &mut dyn FnMut(&str)) -> Result<()>;
}

impl Kops for KopsCli {
    fn version(&self) -> &str {
        &self.program.version
    }

    fn with_image_digests(&self, image_digests: bool) -> Rc<dyn Kops> {
        Rc::new(Self { image_digests, ..self.clone() })
    }

    fn stored(&self) -> Result<Option<Manifests>> {
        let Some(cluster) = self.get("cluster", NO_CLUSTER)?.pop() else { return Ok(None) };
        Ok(Some(Manifests { cluster, groups: self.groups()? }))
    }

    fn replace(&self, _: &WriteAccess, manifests: &str) -> Result<()> {
        self.store(manifests)
    }

    fn preview(&self, manifests: &str, on_line: &mut dyn FnMut(&str)) -> Result<Preview> {
        // kops compares an empty store on this machine with AWS, and with the files under `configBase`.
        let mut draft = Self { scratch: private_directory()?, ..self.clone() };
        let store = draft.scratch.path().join("store");
        fs_err::create_dir(&store)?;
        draft.cluster.store = format!("file://{}", store.display());
        draft.store(manifests)?;
        let report = draft.update_with(&[], on_line)?;
        let changes = report::changes(&report).ok_or_else(|| self.unreadable("update cluster"))?;
        Ok(Preview { changes, drops_digests: report::drops_digests(&report), groups: draft.groups()? })
    }

    fn update(
        &self,
        _: &WriteAccess,
        scope: Scope,
        prune: bool,
        on_line: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let mut flags = vec!["--yes"];
        flags.extend(scope.flag());
        if prune {
            flags.push("--prune");
        }
        self.update_with(&flags, on_line).map(drop)
    }

    fn outdated(&self) -> Result<Vec<String>> {
        let table = self.run_checked("rolling-update cluster", &[], &mut |_| ())?;
        report::outdated(&table).ok_or_else(|| self.unreadable("rolling-update cluster"))
    }

    fn roll(
        &self,
        _: &WriteAccess,
        scope: Scope,
        groups: &[&str],
        timeout: Duration,
        on_line: &mut dyn FnMut(&str),
    ) -> Result<()> {
        // kops takes an empty list for all groups.
        if groups.is_empty() {
            return Ok(());
        }
        // Zero would mean no limit.
        let seconds = timeout.as_secs().max(1);
        let mut own = ["drain", "validation"].map(|step| format!("--{step}-timeout={seconds}s")).to_vec();
        own.push(format!("--instance-group={}", groups.join(",")));
        let flags: Vec<&str> =
            scope.flag().into_iter().chain(own.iter().map(String::as_str)).chain(["--yes"]).collect();
        self.run_checked("rolling-update cluster", &flags, on_line).map(drop)
    }

    fn delete_instance(&self, _: &WriteAccess, id: &str) -> Result<()> {
        let command = format!("delete instance {id}");
        let output = self.run_command(&command, &["--cloudonly", "--surge=false", "--yes"], &mut |_| ())?;
        // A group goes on listing a machine that is shutting down, which kops does not.
        if output.stderr.contains(NO_INSTANCE) {
            return Ok(());
        }
        self.succeeded(&command, output).map(drop)
    }

    fn validate(&self) -> Result<Vec<String>> {
        let output = self.run_command("validate cluster", &["-o", "json"], &mut |_| ())?;
        let failures = report::failures(&output.stdout);
        Ok(if output.succeeded || !failures.is_empty() {
            failures
        } else {
            vec![report::error_message(&output.stderr)]
        })
    }

    fn admin_kubeconfig(&self) -> Result<Kubeconfig> {
        let file = self.kubeconfig();
        let flags = ["--kubeconfig", &file.to_string_lossy(), &format!("--admin={ADMIN_HOURS}h")];
        self.run_checked("export kubeconfig", &flags, &mut |_| ())?;
        Kubeconfig::read(&file)
    }

    fn delete_group(&self, _: &WriteAccess, name: &str) -> Result<()> {
        self.run_checked(&format!("delete instancegroup {name}"), &["--yes"], &mut |_| ()).map(drop)
    }

    fn resources_to_delete(&self, hidden: &[Service]) -> Result<Vec<CloudResource>> {
        let table = self.hiding(hidden)?.run_checked("delete cluster", &[], &mut |_| ())?;
        report::resources_to_delete(&table).ok_or_else(|| self.unreadable("delete cluster"))
    }

    fn delete(&self, _: &WriteAccess, hidden: &[Service], on_line: &mut dyn FnMut(&str)) -> Result<()> {
        self.hiding(hidden)?.run_checked("delete cluster", &["--yes"], on_line).map(drop)
    }
}

impl KopsCli {
    pub fn new(program: Program, cluster: Location, log: Log) -> Result<Self> {
        let scratch = private_directory()?;
        let identity =
            Identity { region: Some(cluster.region.clone()), profile: None, role: cluster.role.clone() };
        let credentials = if identity.role.is_some() {
            Some(Delegation::of(AwsClient::connect(&identity)?)?)
        } else {
            None
        };
        Ok(Self { program, cluster, log, scratch, image_digests: false, endpoints: Vec::new(), credentials })
    }

    /// The same cluster, for a kops that finds nothing in `services`.
    fn hiding(&self, services: &[Service]) -> Result<Self> {
        let mut hiding = self.clone();
        for service in services {
            hiding.endpoints.push((service.endpoint_variable(), hidden::empty_endpoint()?));
        }
        Ok(hiding)
    }

    fn groups(&self) -> Result<Vec<Json>> {
        self.get("instancegroups", "no InstanceGroup objects found")
    }

    fn store(&self, manifests: &str) -> Result<()> {
        let file = self.scratch.path().join("manifests.yaml");
        fs_err::write(&file, manifests)?;
        let arguments = [
            "replace".into(),
            "--force".into(),
            "-f".into(),
            file.into(),
            "--state".into(),
            (&self.cluster.store).into(),
        ];
        self.succeeded("replace", self.run(&arguments, &mut |_| ())?).map(drop)
    }

    /// kops only warns if it cannot look up a digest, and then finds every machine outdated.
    fn update_with(&self, flags: &[&str], on_line: &mut dyn FnMut(&str)) -> Result<String> {
        let flags = [&[LIFECYCLE_OVERRIDES, "--create-kube-config=false"], flags].concat();
        let output = self.run_command("update cluster", &flags, on_line)?;
        if let Some(failure) = report::failed_digest(&output.stderr).filter(|_| output.succeeded) {
            let message = format!("kops {failure}, and would replace every machine because of that");
            let help = "try again once the registry answers; `--update` turns these lookups off permanently, and \
                        replaces every machine once";
            return Err(Diagnostic::error(Code::KopsFailed, message, help).into());
        }
        self.succeeded("update cluster", output)
    }

    /// `absent` is what kops says if there are none.
    fn get(&self, kind: &str, absent: &str) -> Result<Vec<Json>> {
        let command = format!("get {kind}");
        let output = self.run_command(&command, &["-o", "json"], &mut |_| ())?;
        if !output.succeeded && output.stderr.contains(absent) {
            return Ok(Vec::new());
        }
        match serde_json::from_str(&self.succeeded(&command, output)?) {
            Ok(Json::Array(objects)) => Ok(objects),
            Ok(object @ Json::Object(_)) => Ok(vec![object]),
            _ => Err(self.unreadable(&command)),
        }
    }

    fn run_checked(&self, command: &str, flags: &[&str], on_line: &mut dyn FnMut(&str)) -> Result<String> {
        self.succeeded(command, self.run_command(command, flags, on_line)?)
    }

    fn run_command(&self, command: &str, flags: &[&str], on_line: &mut dyn FnMut(&str)) -> Result<Output> {
        let words = command
            .split(' ')
            .chain(["--name", &self.cluster.name, "--state", &self.cluster.store])
            .chain(flags.iter().copied());
        self.run(&words.map(OsString::from).collect::<Vec<_>>(), on_line)
    }

    fn run(&self, arguments: &[OsString], on_line: &mut dyn FnMut(&str)) -> Result<Output> {
        let mut log = self.log.start(format_args!("kops {}", arguments.join(" ".as_ref()).display()))?;
        // A manifest, and the indented details of a change, may hold what the user put under `kops.cluster`.
        let prints_document = arguments.iter().any(|argument| argument == "-o");
        let mut command = Command::new(&self.program.path);
        command.args(arguments).env("KUBECONFIG", self.kubeconfig()).env("AWS_REGION", &self.cluster.region);
        // The last mention of a flag wins, so the user's other flags stay.
        let mut features = std::env::var_os(FEATURE_FLAGS).unwrap_or_default();
        features.push(if self.image_digests { ",+ImageDigest" } else { ",-ImageDigest" });
        command.env(FEATURE_FLAGS, features).envs(self.endpoints.clone());
        if let Some(credentials) = &self.credentials {
            credentials.apply_to(&mut command);
        }
        let (mut stdout, mut stderr) = (String::new(), String::new());
        let ending = process::run(&mut command, Stdio::null(), |stream, line| {
            let _ = writeln!(log, "{line}");
            if stream == Stream::Stderr || !(prints_document || line.starts_with("  \t")) {
                self.log.show(line);
            }
            if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.extend([line, "\n"]);
            let text = report::without_log_header(line);
            if !text.is_empty() {
                on_line(text);
            }
        });
        match ending.map_err(|error| {
            io::Error::other(format!("cannot run {}: {error}", self.program.path.display()))
        })? {
            Ending::Interrupted => {
                Err(process::interrupted("kops", Path::new(&self.cluster.store), &self.log.path))
            }
            Ending::Exited(status) => Ok(Output { succeeded: status.success(), stdout, stderr }),
        }
    }

    fn succeeded(&self, command: &str, output: Output) -> Result<String> {
        if output.succeeded {
            return Ok(output.stdout);
        }
        let help = format!(
            "fix the cause and run the command again; the full output is in {}",
            self.log.path.display()
        );
        let message = format!("`kops {command}` failed: {}", report::error_message(&output.stderr));
        Err(Diagnostic::error(Code::KopsFailed, message, help).into())
    }

    fn unreadable(&self, command: &str) -> Diagnostics {
        let help = format!(
            "this kops may be newer than terrakeel knows; its output is in {}",
            self.log.path.display()
        );
        Diagnostic::error(Code::KopsFailed, format!("cannot read what `kops {command}` printed"), help).into()
    }

    fn kubeconfig(&self) -> PathBuf {
        self.scratch.path().join("kubeconfig")
    }
}

impl Scope {
    fn flag(self) -> Option<&'static str> {
        match self {
            Self::ControlPlane => Some(CONTROL_PLANE_ONLY),
            Self::All => None,
        }
    }
}

fn private_directory() -> io::Result<Rc<TempDir>> {
    tempfile::Builder::new()
        .prefix("terrakeel-")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir()
        .map(Rc::new)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::Echo;

    thread_local!(static ECHOED: RefCell<Vec<String>> = RefCell::default());

    #[test]
    fn the_echo_has_each_command_and_its_output_but_no_manifest() {
        let directory = tempfile::tempdir().unwrap();
        let echo: Echo = |line| ECHOED.with_borrow_mut(|echoed| echoed.push(line.to_owned()));
        let log = Log { path: directory.path().join("run.log"), echo: Some(echo) };
        // It prints its arguments.
        let program = Program { name: "kops".to_owned(), version: String::new(), path: "/bin/echo".into() };
        let cluster =
            Location { name: "a".to_owned(), region: String::new(), store: "b".to_owned(), role: None };
        let kops = KopsCli::new(program, cluster, log).unwrap();
        kops.run_checked("update cluster", &[], &mut |_| ()).unwrap();
        kops.run_checked("get cluster", &["-o", "json"], &mut |_| ()).unwrap();
        kops.run(&["Will modify:\n  \tvalue: secret".into()], &mut |_| ()).unwrap();
        let expected = [
            "$ kops update cluster --name a --state b",
            "| update cluster --name a --state b",
            "$ kops get cluster --name a --state b -o json",
            "$ kops Will modify:\n  \tvalue: secret",
            "| Will modify:",
        ];
        assert_eq!(ECHOED.take(), expected);
    }
}
