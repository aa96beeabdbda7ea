//! A local HTTP proxy that leads to one private server, through sessions of Session Manager.
//!
//! A client names the server as usual, so its TLS verifies the same name as without the proxy. The proxy keeps its
//! port when a session times out or its instance is replaced, and starts another session.

mod plugin;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

pub(crate) use plugin::PluginProcess;
pub use plugin::find_plugin;

const MAX_REQUEST_BYTES: u64 = 16 * 1024;
/// A session that has answered nothing for this long has lost its connection, though its port is still open.
const SILENCE: Duration = Duration::from_secs(4);

/// A forwarded port, which is closed when this is dropped.
pub(crate) trait Session: Send + Sync {
    fn connect(&self) -> io::Result<TcpStream>;
}

type Start = Box<dyn Fn() -> Result<Arc<dyn Session>> + Send + Sync>;

/// It serves until terrakeel exits, since the Lease is released last of all.
pub struct Tunnel {
    pub url: String,
    sessions: Arc<Sessions>,
}

struct Sessions {
    start: Start,
    /// The newest session, or why it did not start.
    current: Mutex<Option<Result<Arc<dyn Session>>>>,
}

impl Tunnel {
    /// `server` is `HOST:PORT`, and a `port` of 0 is any free one. No session is started yet.
    pub(crate) fn listen(server: String, port: u16, start: Start) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            let help =
                "if `terrakeel tunnel` is running already, use that; otherwise choose another `--port`";
            Diagnostic::error(Code::TunnelFailed, format!("cannot listen on port {port}: {error}"), help)
        })?;
        let sessions = Arc::new(Sessions { start, current: Mutex::default() });
        let tunnel =
            Self { url: format!("http://{}", listener.local_addr()?), sessions: Arc::clone(&sessions) };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, sessions) = (server.clone(), Arc::clone(&sessions));
                // The client reports a broken connection.
                thread::spawn(move || serve(&client, &server, &sessions).ok());
            }
        });
        Ok(tunnel)
    }

    /// Starts a session unless there is one. That takes longer than a client waits for its connection.
    pub fn prepare(&self) -> Result<()> {
        let mut current = self.sessions.current();
        if !matches!(*current, Some(Ok(_))) {
            current.insert((self.sessions.start)()).clone()?;
        }
        Ok(())
    }

    /// Why the last session did not start.
    pub fn failure(&self) -> Option<Diagnostics> {
        self.sessions.current().clone()?.err()
    }
}

impl Sessions {
    fn current(&self) -> MutexGuard<'_, Option<Result<Arc<dyn Session>>>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> Result<(TcpStream, Arc<dyn Session>)> {
        let mut current = self.current();
        if let Some(Ok(session)) = &*current
            && let Ok(stream) = session.connect()
        {
            return Ok((stream, Arc::clone(session)));
        }
        let session = current.insert((self.start)()).clone()?;
        Ok((session.connect()?, session))
    }

    /// Its open connections keep it until they end.
    fn retire(&self, session: &Arc<dyn Session>) {
        self.current().take_if(|current| current.as_ref().is_ok_and(|current| Arc::ptr_eq(current, session)));
    }
}

fn serve(mut client: &TcpStream, server: &str, sessions: &Sessions) -> io::Result<()> {
    let mut request = BufReader::new(client);
    let mut head = Vec::new();
    for line in request.by_ref().take(MAX_REQUEST_BYTES).lines() {
        match line? {
            line if line.is_empty() => break,
            line => head.push(line),
        }
    }
    let words: Vec<&str> = head.first().map_or(Vec::new(), |line| line.split(' ').collect());
    if !matches!(words[..], ["CONNECT", wanted, _] if wanted.eq_ignore_ascii_case(server)) {
        return write!(
            client,
            "HTTP/1.1 403 This tunnel leads only to {server}\r\nContent-Length: 0\r\n\r\n"
        );
    }
    let (upstream, session) = match sessions.connect() {
        Ok(connected) => connected,
        Err(errors) => {
            // kubectl and the providers show the status line.
            let cause =
                errors.iter().next().map_or("", |error| &error.message).replace(char::is_control, " ");
            return write!(client, "HTTP/1.1 502 {cause}\r\nContent-Length: 0\r\n\r\n");
        }
    };
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    client.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    let started = Instant::now();
    let is_answered = thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut request, &mut &upstream);
            upstream.shutdown(Shutdown::Both)
        });
        let is_answered = upstream.peek(&mut [0]).is_ok_and(|bytes| bytes > 0);
        let _ = io::copy(&mut &upstream, &mut client);
        let _ = client.shutdown(Shutdown::Both);
        is_answered
    });
    if !is_answered && started.elapsed() > SILENCE {
        sessions.retire(&session);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    struct Port(SocketAddr);

    impl Session for Port {
        fn connect(&self) -> io::Result<TcpStream> {
            TcpStream::connect(self.0)
        }
    }

    /// The first session fails to start. Each later one answers one connection with its number, and ends.
    fn tunnel() -> Tunnel {
        let count = AtomicUsize::new(0);
        let start = move || -> Result<Arc<dyn Session>> {
            let number = count.fetch_add(1, Ordering::SeqCst);
            if number == 0 {
                return Err(Diagnostic::error(Code::TunnelFailed, "the agent\nis offline", "wait").into());
            }
            let listener = TcpListener::bind("127.0.0.1:0")?;
            let port = Port(listener.local_addr()?);
            thread::spawn(move || {
                let (mut stream, _) = listener.accept().unwrap();
                drop(listener);
                write!(stream, "session {number}").unwrap();
            });
            Ok(Arc::new(port))
        };
        Tunnel::listen("api.example.com:443".to_owned(), 0, Box::new(start)).unwrap()
    }

    fn ask(tunnel: &Tunnel, server: &str) -> String {
        let mut stream = TcpStream::connect(tunnel.url.trim_start_matches("http://")).unwrap();
        write!(stream, "CONNECT {server} HTTP/1.1\r\nHost: {server}\r\n\r\n").unwrap();
        io::read_to_string(stream).unwrap()
    }

    #[test]
    fn a_session_that_failed_or_ended_is_started_again() {
        let tunnel = tunnel();
        assert!(ask(&tunnel, "api.example.com:443").starts_with("HTTP/1.1 502 the agent is offline\r\n"));
        assert!(tunnel.failure().is_some());
        assert!(ask(&tunnel, "API.example.com:443").ends_with("\r\n\r\nsession 1"));
        assert!(ask(&tunnel, "api.example.com:443").ends_with("\r\n\r\nsession 2"));
        assert!(tunnel.failure().is_none());
    }

    #[test]
    fn it_leads_to_no_other_server() {
        let tunnel = tunnel();
        assert!(ask(&tunnel, "api.example.com:22").starts_with("HTTP/1.1 403"));
        assert!(tunnel.failure().is_none());
    }
}
