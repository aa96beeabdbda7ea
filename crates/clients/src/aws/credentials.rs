//! Finds credentials, and keeps them until they are about to expire.

use std::error::Error;
use std::iter::successors;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_sts::error::ErrorMetadata;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::aws::Base;
use tokio::runtime::Runtime;

use crate::root_cause;

const RENEWAL_MARGIN: Duration = Duration::from_mins(5);

/// What is left out comes from the environment and the AWS config files, as it does for the AWS CLI.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    pub region: Option<String>,
    pub profile: Option<String>,
    /// The ARN of a role to assume.
    pub role: Option<String>,
}

impl Identity {
    /// The one that the spec asks for.
    pub fn of(cluster: &Base) -> Self {
        Self { region: Some(cluster.region.clone()), profile: None, role: cluster.assume_role.clone() }
    }
}

pub struct CredentialSource {
    identity: Identity,
    provider: Option<SharedCredentialsProvider>,
    cached: Mutex<Option<Credentials>>,
}

impl CredentialSource {
    pub async fn new(identity: &Identity, config: &SdkConfig) -> Self {
        let mut provider = match &identity.profile {
            Some(profile) => Some(from_profile(profile, config)),
            None => config.credentials_provider(),
        };
        if let Some((role, base)) = identity.role.as_ref().zip(provider.clone()) {
            let role = AssumeRoleProvider::builder(role).session_name("terrakeel").configure(config);
            provider = Some(SharedCredentialsProvider::new(role.build_from_provider(base).await));
        }
        Self { identity: identity.clone(), provider, cached: Mutex::default() }
    }

    pub fn current(&self, runtime: &Runtime) -> Result<Credentials> {
        let mut cached = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
        let soon = SystemTime::now() + RENEWAL_MARGIN;
        if let Some(credentials) = cached.as_ref().filter(|found| found.expiry().is_none_or(|end| end > soon))
        {
            return Ok(credentials.clone());
        }
        let fetched = match &self.provider {
            Some(provider) => runtime.block_on(provider.provide_credentials()),
            None => Err(CredentialsError::not_loaded_no_source()),
        };
        let credentials = fetched.map_err(|error| explain(&self.identity, &error))?;
        Ok(cached.insert(credentials).clone())
    }
}

/// The SDK's chain prefers keys in the environment even to a profile that was asked for by name. The AWS CLI
/// and Terraform do not, and all three must act as the same identity.
fn from_profile(profile: &str, config: &SdkConfig) -> SharedCredentialsProvider {
    let mut settings = ProviderConfig::without_region()
        .with_region(config.region().cloned())
        .with_behavior_version(config.behavior_version());
    if let Some(client) = config.http_client() {
        settings = settings.with_http_client(client);
    }
    let provider = ProfileFileCredentialsProvider::builder().configure(&settings).profile_name(profile);
    SharedCredentialsProvider::new(provider.build())
}

fn explain(identity: &Identity, error: &CredentialsError) -> Diagnostic {
    let profile = identity.profile.as_ref().map(|name| format!(" --profile {name}")).unwrap_or_default();
    let sign_in = format!("sign in with `aws sso login{profile}` or `aws configure{profile}`");
    let chain = || successors(Some(error as &dyn Error), |&error| error.source());
    let none_found =
        chain().any(|error| matches!(error.downcast_ref(), Some(CredentialsError::CredentialsNotLoaded(_))));
    let refusal = chain().find_map(|error| error.downcast_ref::<ErrorMetadata>()?.message());
    let cause = refusal.map_or_else(|| root_cause(error), str::to_owned);
    let (message, help) = match (&identity.role, &identity.profile) {
        (_, Some(name)) if none_found => (format!("the AWS profile `{name}` has no credentials"), sign_in),
        (_, None) if none_found => {
            ("no AWS credentials were found".to_owned(), format!("set AWS_PROFILE, or {sign_in}"))
        }
        (Some(role), _) => (
            format!("cannot assume {role}: {cause}"),
            format!(
                "check that the role trusts you for `sts:AssumeRole`; if your session has expired, {sign_in}"
            ),
        ),
        (None, _) => (format!("cannot get AWS credentials: {cause}"), sign_in),
    };
    Diagnostic::error(Code::Credentials, message, help)
}
