//! The connection to an API server: credentials, retries and errors.

use std::cell::RefCell;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use jiff::{SignedDuration, Timestamp};
use kube::api::PostParams;
use kube::core::NamespaceResourceScope;
use kube::{Api, Client, Config, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use tokio::runtime::Runtime;

use crate::kubeconfig::{Kubeconfig, User};
use crate::root_cause;

const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_factor(4.0).with_max_times(2);
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(1);

/// The public half of a kubeconfig.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Endpoint {
    pub server: String,
    /// The name in the server's certificate.
    pub server_name: Option<String>,
    /// PEM, in base64.
    pub certificate_authority: String,
    /// The URL of a tunnel, which lasts only as long as its process.
    #[serde(skip)]
    pub proxy: Option<String>,
}

impl Endpoint {
    pub fn kubeconfig(self, name: String, user: User) -> Kubeconfig {
        let Self { server, server_name, certificate_authority, proxy } = self;
        Kubeconfig { name, server, certificate_authority, server_name, proxy, user }
    }
}

impl From<Kubeconfig> for Endpoint {
    fn from(Kubeconfig { server, server_name, certificate_authority, proxy, .. }: Kubeconfig) -> Self {
        Self { server, server_name, certificate_authority, proxy }
    }
}

/// Returns a client configuration, and when its credentials expire.
type Configure = Arc<dyn Fn() -> Result<(Config, Timestamp)> + Send + Sync>;

pub struct KubernetesClient {
    pub(super) configure: Configure,
    /// A client, and when its credentials expire.
    current: RefCell<Option<(Client, Timestamp)>>,
    runtime: Runtime,
}

impl KubernetesClient {
    /// `tokens` returns a bearer token, and when it expires.
    pub(crate) fn with_tokens(
        endpoint: Endpoint,
        tokens: impl Fn() -> Result<(String, Timestamp)> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(Arc::new(move || {
            let (token, expires) = tokens()?;
            Ok((config_of(&endpoint.clone().kubeconfig("cluster".to_owned(), User::Token(token)))?, expires))
        }))
    }

    /// `tunnel` lives for as long as this client, or a Lease that it took.
    pub(crate) fn from_kubeconfig(
        kubeconfig: Kubeconfig,
        tunnel: impl Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(Arc::new(move || {
            let _open = &tunnel;
            Ok((config_of(&kubeconfig)?, Timestamp::MAX))
        }))
    }

    pub(super) fn new(configure: Configure) -> Result<Self> {
        Ok(Self { configure, current: RefCell::default(), runtime: crate::runtime()? })
    }

    /// `doing` completes "cannot ...".
    pub(super) fn call<T>(&self, doing: &str, request: impl AsyncFn(Client) -> kube::Result<T>) -> Result<T> {
        self.send(request)?.map_err(|error| failure(doing, &error))
    }

    /// Like `call`, for an object that may not exist.
    pub(super) fn find<T>(
        &self,
        doing: &str,
        request: impl AsyncFn(Client) -> kube::Result<T>,
    ) -> Result<Option<T>> {
        match self.send(request)? {
            Err(error) if status_code(&error) == Some(404) => Ok(None),
            answer => answer.map(Some).map_err(|error| failure(doing, &error)),
        }
    }

    /// Creates the object or, if it was read, replaces it. That fails if anyone has written it since.
    pub(super) fn put<K>(&self, namespace: &str, object: &K) -> Result<kube::Result<K>>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
            + Clone
            + Debug
            + Serialize
            + DeserializeOwned,
    {
        self.send(async |client| {
            let (objects, params) = (Api::namespaced(client, namespace), PostParams::default());
            match object.resource_version() {
                Some(_) => objects.replace(&object.name_any(), &params, object).await,
                None => objects.create(&params, object).await,
            }
        })
    }

    /// Retries transient failures, and leaves the API's answer for the caller to judge.
    pub(super) fn send<T>(
        &self,
        request: impl AsyncFn(Client) -> kube::Result<T>,
    ) -> Result<kube::Result<T>> {
        let client = self.client()?;
        let attempt = || self.runtime.block_on(request(client.clone()));
        Ok(attempt.retry(RETRIES).when(is_transient).call())
    }

    fn client(&self) -> Result<Client> {
        if let Some((client, expires)) = &*self.current.borrow()
            && Timestamp::now().duration_until(*expires) > RENEWAL_MARGIN
        {
            return Ok(client.clone());
        }
        let (config, expires) = (self.configure)()?;
        let (server, _inside) = (config.cluster_url.to_string(), self.runtime.enter());
        let client = Client::try_from(config).map_err(|error| setup_failed(&server, &error))?;
        self.current.replace(Some((client.clone(), expires)));
        Ok(client)
    }
}

fn config_of(kubeconfig: &Kubeconfig) -> Result<Config> {
    let server = &kubeconfig.server;
    // kube applies HTTPS_PROXY and NO_PROXY only to what it reads from a kubeconfig.
    let parsed = serde_saphyr::from_str::<kube::config::Kubeconfig>(&kubeconfig.to_yaml());
    // The parser's error would quote the text, which holds a secret.
    let parsed = parsed.map_err(|_| setup_failed(server, &"the kubeconfig cannot be read"))?;
    let mut config = Config::try_from(parsed).map_err(|error| setup_failed(server, &error))?;
    if server.starts_with("https://127.0.0.1:") {
        config.proxy_url = None;
    }
    config.connect_timeout = Some(Duration::from_secs(5));
    config.read_timeout = Some(Duration::from_secs(30));
    config.write_timeout = config.read_timeout;
    // kube would retry a refused eviction for minutes, and hide the reason.
    config.default_retry = false;
    Ok(config)
}

fn setup_failed(server: &str, cause: &dyn std::fmt::Display) -> Diagnostic {
    let help = "check that the cluster is active, and that HTTPS_PROXY, if set, is an HTTP proxy";
    Diagnostic::error(
        Code::KubernetesFailed,
        format!("cannot set up a connection to `{server}`: {cause}"),
        help,
    )
}

pub(super) fn status_code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

fn is_transient(error: &kube::Error) -> bool {
    match error {
        // A disruption budget refuses with 429 too, but gives its cause, and will not change so soon.
        kube::Error::Api(status) if status.code == 429 => {
            status.details.iter().all(|it| it.causes.is_empty())
        }
        kube::Error::Api(status) => status.code >= 500,
        other => matches!(other, kube::Error::Service(_) | kube::Error::HyperError(_)),
    }
}

pub(super) fn cause(error: &kube::Error) -> String {
    let kube::Error::Api(status) = error else { return root_cause(error) };
    let causes = status.details.iter().flat_map(|details| &details.causes);
    causes.map(|cause| &cause.message).next().unwrap_or(&status.message).clone()
}

pub(super) fn failure(doing: &str, error: &kube::Error) -> Diagnostics {
    let (code, help) = match status_code(error) {
        Some(401) => (
            Code::CallerLockedOut,
            "on AWS, use credentials that are listed under `access`; with kubeadm, run `terrakeel up` for a new kubeconfig",
        ),
        Some(403) => (Code::KubernetesFailed, "use credentials that are listed as an admin under `access`"),
        Some(_) => (Code::KubernetesFailed, "fix the cause and run the command again"),
        None => (
            Code::KubernetesFailed,
            "check that this machine can reach the Kubernetes API: its allow-list, or a route into its network",
        ),
    };
    Diagnostic::error(code, format!("cannot {doing}: {}", cause(error)), help).into()
}

/// `namespace/name`.
pub(super) fn full_name(object: &impl kube::ResourceExt) -> String {
    format!("{}/{}", object.namespace().unwrap_or_default(), object.name_any())
}
