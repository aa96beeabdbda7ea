//! Lets a program that cannot assume a role itself act in one, for as long as it runs.
//!
//! Keys in its environment would expire within an hour. So it gets them from a local endpoint, as a container does,
//! and its SDK asks again before they expire.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::Duration;

use aws_credential_types::Credentials;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde_json::{Value, json};
use terrakeel_core::diagnostic::Result;

use super::AwsClient;

/// An SDK prefers each of these to the endpoint.
const OTHER_SOURCES: [&str; 12] = [
    "AWS_ACCESS_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_DEFAULT_PROFILE",
    "AWS_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECRET_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "KOPS_AWS_ROLE_ARN",
];
const MAX_REQUEST_BYTES: u64 = 16 * 1024;

/// The endpoint answers until terrakeel exits. It holds a secret, and so has no `Debug`.
#[derive(Clone)]
pub struct Delegation {
    url: String,
    /// Other users of this machine can reach the port too.
    token: String,
}

impl Delegation {
    pub fn of(aws: AwsClient) -> Result<Self> {
        Self::serving(move || aws.credentials())
    }

    fn serving(credentials: impl Fn() -> Result<Credentials> + Send + 'static) -> Result<Self> {
        let mut random = [0; 32];
        let source = rustls::crypto::aws_lc_rs::default_provider().secure_random;
        source.fill(&mut random).map_err(|_| io::Error::other("the system gives no random numbers"))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let own = Self {
            url: format!("http://{}/", listener.local_addr()?),
            token: URL_SAFE_NO_PAD.encode(random),
        };
        let token = own.token.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // The SDK retries a broken connection, and reports it if that fails too.
                let _ = answer(&stream, &token, &credentials);
            }
        });
        Ok(own)
    }

    /// Makes the endpoint the program's only source of credentials.
    pub fn apply_to(&self, command: &mut Command) {
        for name in OTHER_SOURCES {
            command.env_remove(name);
        }
        command.envs([
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &self.url),
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN", &self.token),
        ]);
    }
}

fn answer(
    mut stream: &TcpStream,
    token: &str,
    credentials: impl Fn() -> Result<Credentials>,
) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    let mut has_token = false;
    for line in BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        if let Some((name, value)) = line.split_once(':') {
            has_token |= name.eq_ignore_ascii_case("authorization") && value.trim() == token;
        }
    }
    let failure = |message: &str| json!({ "code": "AccessDenied", "message": message });
    let (status, body) = match has_token.then(credentials) {
        Some(Ok(credentials)) => ("200 OK", document(&credentials)),
        Some(Err(errors)) => {
            ("403 Forbidden", failure(errors.iter().next().map_or("", |error| &error.message)))
        }
        None => ("401 Unauthorized", failure("the token is wrong")),
    };
    let body = body.to_string();
    let headers =
        format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}")
}

fn document(credentials: &Credentials) -> Value {
    let expiry = credentials.expiry().and_then(|end| Timestamp::try_from(end).ok());
    json!({
        "AccessKeyId": credentials.access_key_id(),
        "SecretAccessKey": credentials.secret_access_key(),
        "Token": credentials.session_token(),
        "Expiration": expiry.map(|end| format!("{end:.0}")),
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn only_a_request_with_the_token_gets_the_credentials_of_that_moment() {
        let calls = Cell::new(0);
        let delegation = Delegation::serving(move || {
            calls.set(calls.get() + 1);
            Ok(Credentials::new(format!("KEY{}", calls.get()), "secret", None, Some(UNIX_EPOCH), "test"))
        })
        .unwrap();
        let ask = |token: &str| {
            let address = delegation.url.trim_start_matches("http://").trim_end_matches('/');
            let mut stream = TcpStream::connect(address).unwrap();
            write!(stream, "GET / HTTP/1.1\r\nAuthorization: {token}\r\n\r\n").unwrap();
            io::read_to_string(stream).unwrap()
        };
        assert!(ask("wrong").starts_with("HTTP/1.1 401") && !ask("").contains("secret"));
        assert!(ask(&delegation.token).contains(r#""AccessKeyId":"KEY1""#));
        let second = ask(&delegation.token);
        assert!(
            second.contains("KEY2") && second.contains(r#""Expiration":"1970-01-01T00:00:00Z""#),
            "{second}"
        );
    }
}
