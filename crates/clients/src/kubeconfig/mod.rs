//! Writes a kubeconfig, or merges a cluster into an existing one.

mod file;
#[cfg(test)]
mod tests;

use std::env;
use std::path::{Path, PathBuf};

use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity, Source, Span};
use terrakeel_core::spec::yaml::{self, Budget};
use terrakeel_core::yaml::Yaml;

use crate::files::text::{FileKind, normalized};

const KUBECONFIG: FileKind =
    FileKind { name: "a kubeconfig", max_mib: 64, help: "point KUBECONFIG to another file" };
const MAX_VALUES: usize = 1_000_000;

/// The one version that both `terrakeel token` and `aws eks get-token` print by default.
pub(super) const EXEC_API_VERSION: &str = "client.authentication.k8s.io/v1beta1";

/// It may contain a private key, so it does not implement `Debug`.
#[derive(Clone)]
pub struct Kubeconfig {
    /// The name of the context, the cluster and the user.
    pub name: String,
    pub server: String,
    /// PEM, in base64.
    pub certificate_authority: String,
    /// The name to expect in the server's certificate, if it differs from the host in `server`.
    pub server_name: Option<String>,
    /// The URL of an HTTP proxy that leads to the server.
    pub proxy: Option<String>,
    pub user: User,
}

#[derive(Clone)]
pub enum User {
    Plugin {
        command: String,
        args: Vec<String>,
    },
    /// Both are PEM, in base64.
    Certificate {
        certificate: String,
        key: String,
    },
    Token(String),
}

impl Kubeconfig {
    /// Reads a kubeconfig as kubeadm writes it: one cluster, and one user with a client certificate.
    pub fn read(path: &Path) -> Result<Self> {
        let text = KUBECONFIG.read(path)?;
        let read = || {
            let config = parse(&text).ok()?;
            let (cluster, user) = (entries(&config, "clusters").first()?, entries(&config, "users").first()?);
            let text = |entry: &Yaml, key, field| Some(entry.get(key)?.get(field)?.text()?.to_owned());
            Some(Self {
                name: cluster.get("name")?.text()?.to_owned(),
                server: text(cluster, "cluster", "server")?,
                certificate_authority: text(cluster, "cluster", "certificate-authority-data")?,
                server_name: text(cluster, "cluster", "tls-server-name"),
                proxy: None,
                user: User::Certificate {
                    certificate: text(user, "user", "client-certificate-data")?,
                    key: text(user, "user", "client-key-data")?,
                },
            })
        };
        read().ok_or_else(|| {
            let message = format!("{} is not an admin kubeconfig", path.display());
            Diagnostic::error(Code::InvalidKubeconfig, message, "delete it, and terrakeel fetches it again")
                .into()
        })
    }

    pub fn to_yaml(&self) -> String {
        self.added_to(Yaml::map([])).to_string()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        Ok(file::replace(path, &self.to_yaml())?)
    }

    /// Adds or replaces the entries of this name and selects the context, in `path` or else where kubectl
    /// would. Everything else is kept except comments, which kubectl drops too. Returns the file's path.
    pub fn merge_into(&self, path: Option<&Path>) -> Result<PathBuf> {
        let path = match path {
            Some(path) => path.to_owned(),
            None => file::default_path(env::var_os("KUBECONFIG").as_deref(), env::home_dir().as_deref())?,
        };
        let _lock = file::Lock::acquire(&path)?;
        let text = KUBECONFIG.read_if_present(&path)?.unwrap_or_default();
        let existing = parse(&normalized(text)).map_err(|reason| {
            let message = format!("{} is not a kubeconfig: {reason}", path.display());
            let help = "it has not been changed; repair it, or point KUBECONFIG to another file";
            Diagnostic::error(Code::InvalidKubeconfig, message, help)
        })?;
        file::replace(&path, &self.added_to(existing).to_string())?;
        Ok(path)
    }

    fn added_to(&self, mut config: Yaml) -> Yaml {
        let name = || Yaml::from(&*self.name);
        let is_ours = |entry: &Yaml| entry.get("name").is_some_and(|name| name.text() == Some(&self.name));

        let mut context = Yaml::map([("cluster", name()), ("user", name())]);
        let earlier = entries(&config, "contexts").iter().find(|entry| is_ours(entry));
        if let Some(namespace) = earlier.and_then(|entry| entry.get("context")?.get("namespace")) {
            context.set("namespace", namespace.clone());
        }

        config.set("apiVersion", "v1".into());
        config.set("kind", "Config".into());
        for (list, field, value) in [
            ("clusters", "cluster", self.cluster()),
            ("contexts", "context", context),
            ("users", "user", self.user()),
        ] {
            let mut entries = entries(&config, list).to_vec();
            let position = entries.iter().position(is_ours).unwrap_or(entries.len());
            entries.retain(|entry| !is_ours(entry));
            entries.insert(position, Yaml::map([("name", name()), (field, value)]));
            config.set(list, Yaml::List(entries));
        }
        config.set("current-context", name());
        config
    }

    fn cluster(&self) -> Yaml {
        let mut cluster = Yaml::map([
            ("server", self.server.as_str().into()),
            ("certificate-authority-data", self.certificate_authority.as_str().into()),
        ]);
        if let Some(url) = &self.proxy {
            cluster.set("proxy-url", url.as_str().into());
        }
        if let Some(name) = &self.server_name {
            cluster.set("tls-server-name", name.as_str().into());
        }
        cluster
    }

    fn user(&self) -> Yaml {
        match &self.user {
            User::Plugin { command, args } => {
                let exec = Yaml::map([
                    ("apiVersion", EXEC_API_VERSION.into()),
                    ("command", command.as_str().into()),
                    ("args", Yaml::List(args.iter().map(|arg| arg.as_str().into()).collect())),
                    ("interactiveMode", "IfAvailable".into()),
                ]);
                Yaml::map([("exec", exec)])
            }
            User::Certificate { certificate, key } => Yaml::map([
                ("client-certificate-data", certificate.as_str().into()),
                ("client-key-data", key.as_str().into()),
            ]),
            User::Token(token) => Yaml::map([("token", token.as_str().into())]),
        }
    }
}

fn entries<'a>(config: &'a Yaml, list: &str) -> &'a [Yaml] {
    if let Some(Yaml::List(entries)) = config.get(list) { entries } else { &[] }
}

/// Refuses a file in which a merge would overwrite something. The error never quotes a value, which may be a key.
fn parse(text: &str) -> std::result::Result<Yaml, String> {
    let (mut budget, mut found) = (Budget::with_max_values(MAX_VALUES), Diagnostics::default());
    let documents = yaml::parse_like_go(&mut budget, &Source::new("", text), text, &mut found);
    if let Some(error) = found.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
        return Err(format!("line {}: {}", error.span.as_ref().map_or(1, Span::line), error.message));
    }
    let config = match documents.as_deref() {
        Some([]) => Yaml::map([]),
        Some([only]) => Yaml::from(&only.value),
        _ => return Err("it has several documents".to_owned()),
    };
    let is_null = |value: &Yaml| matches!(value, Yaml::Literal(literal) if literal.is_null());
    if !matches!(config, Yaml::Map(_)) {
        return Err("it is not a map".to_owned());
    }
    if config.get("kind").is_some_and(|kind| !matches!(kind.text(), Some("Config" | "")) && !is_null(kind)) {
        return Err("its `kind` is not Config".to_owned());
    }
    for list in ["clusters", "contexts", "users"] {
        if config.get(list).is_some_and(|value| !matches!(value, Yaml::List(_)) && !is_null(value)) {
            return Err(format!("`{list}` is not a list"));
        }
    }
    Ok(config)
}
