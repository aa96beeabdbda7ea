//! AWS's session-manager-plugin, which speaks the protocol of a session and forwards a local port.

use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use semver::Version;
use serde_json::Value;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

use super::Session;
use crate::Tool;
use crate::aws::Delegation;
use crate::process::{Program, find_program};
use crate::watchdog::Watchdog;

const NAME: &str = "session-manager-plugin";
/// The first release that takes the session's token from the environment, where other users cannot see it.
const OLDEST: Version = Version::new(1, 2, 536);
const RESPONSE: &str = "AWS_SSM_START_SESSION_RESPONSE";
const TIMEOUT: Duration = Duration::from_mins(1);

pub fn find_plugin() -> Result<Program> {
    let path = find_program(NAME, Tool::SessionManagerPlugin)?;
    let output = Command::new(&path).arg("--version").stdin(Stdio::null()).output()?;
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    // Its versions have a fourth number.
    let release = version.rsplit_once('.').and_then(|(release, _)| release.parse::<Version>().ok());
    if release.is_none_or(|release| release < OLDEST) {
        let message =
            format!("{} has version `{version}`, and {OLDEST} is the oldest that works", path.display());
        return Err(Diagnostic::error(
            Code::ToolMissing,
            message,
            Tool::SessionManagerPlugin.how_to_install(),
        )
        .into());
    }
    Ok(Program { name: NAME.to_owned(), version, path })
}

pub struct PluginProcess {
    child: Child,
    port: u16,
    /// It interrupts the plugin when terrakeel exits, which ends the session.
    _watchdog: Watchdog,
}

impl PluginProcess {
    /// `request` and `response` are those of `StartSession` at `endpoint`. The arguments are the AWS CLI's.
    pub fn start(
        plugin: &Program,
        region: &str,
        endpoint: &str,
        (request, response): (&Value, &Value),
        credentials: &Delegation,
    ) -> Result<Self> {
        let mut command = Command::new(&plugin.path);
        command.args([RESPONSE, region, "StartSession", "", &request.to_string(), endpoint]);
        credentials.apply_to(command.env(RESPONSE, response.to_string()));
        // Ctrl-C must not end it while Terraform is stopping, or before the Lease is released.
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let watchdog = Watchdog::watch(&child)?;
        let (sender, lines) = mpsc::channel();
        send_lines(child.stdout.take(), sender.clone());
        send_lines(child.stderr.take(), sender);
        let mut process = Self { child, port: 0, _watchdog: watchdog };

        // It exits with 0 even if it fails, so only its output tells.
        let (deadline, mut last) = (Instant::now() + TIMEOUT, "it printed nothing".to_owned());
        while let Ok(line) = lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            if let Some(port) = opened_port(&line) {
                process.port = port;
                return Ok(process);
            } else if !line.trim().is_empty() {
                last = line;
            }
        }
        let help = "check that this machine can reach Session Manager's `ssmmessages` endpoint, also through any HTTPS_PROXY";
        Err(Diagnostic::error(Code::TunnelFailed, format!("{NAME} opened no port: {last}"), help).into())
    }
}

fn opened_port(line: &str) -> Option<u16> {
    line.strip_prefix("Port ")?.split_once(" opened for sessionId ")?.0.parse().ok()
}

/// It reads to the end even when nobody listens any more, since a full or closed pipe would stop the plugin.
fn send_lines(pipe: Option<impl Read + Send + 'static>, sender: Sender<String>) {
    let Some(pipe) = pipe else { return };
    thread::spawn(move || {
        for line in BufReader::new(pipe).split(b'\n').map_while(io::Result::ok) {
            let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
        }
    });
}

impl Session for PluginProcess {
    fn connect(&self) -> io::Result<TcpStream> {
        TcpStream::connect(("localhost", self.port))
    }
}

impl Drop for PluginProcess {
    fn drop(&mut self) {
        // On SIGINT it ends the session, which would otherwise stay open until it times out.
        let _ = kill_process(Pid::from_child(&self.child), Signal::INT);
        let deadline = Instant::now() + Duration::from_secs(2);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(50));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
