//! The parts of Terraform that every root module uses: providers, the backend, outputs and conditions.

use super::Root;
use crate::cluster::{Bucket, Common, Storage};
use crate::hcl::{self, Block, Expr, Object};

/// The first version of Terraform and of OpenTofu with S3's native state locking.
const REQUIRED_VERSION: &str = ">= 1.10";

/// A provider's name and the versions that the output was written for.
pub(crate) type Provider = (&'static str, &'static str);

pub(crate) const AWS: Provider = ("aws", "~> 6.46");
pub(crate) const GOOGLE: Provider = ("google", "~> 7.33");
pub(crate) const HELM: Provider = ("helm", "~> 3.1");
pub(crate) const KUBERNETES: Provider = ("kubernetes", "~> 3.1");

pub(crate) fn block(bucket: Option<&Bucket>, cluster: &str, root: Root, providers: &[Provider]) -> Block {
    let required = providers.iter().fold(Block::new("required_providers"), |block, (name, version)| {
        block.set(name, Object::new().set("source", format!("hashicorp/{name}")).set("version", *version))
    });
    let backend = bucket.map(|bucket| backend(bucket, cluster, root));
    Block::new("terraform").set("required_version", REQUIRED_VERSION).nest(required).nest_all(backend)
}

/// An override file that points a root module at another backend. `None` is local state.
pub fn backend_override(bucket: Option<&Bucket>, cluster: &str, root: Root) -> String {
    let backend =
        bucket.map_or_else(|| Block::named("backend", "local"), |bucket| backend(bucket, cluster, root));
    hcl::file([Block::new("terraform").nest(backend)])
}

/// The setting that says where in the bucket a root module's state is, and its value.
pub fn state_location(bucket: &Bucket, cluster: &str, root: Root) -> (&'static str, String) {
    let directory = bucket.directory(cluster);
    match bucket.storage {
        Storage::S3 => ("key", format!("{directory}/{root}.tfstate")),
        Storage::Gcs => ("prefix", format!("{directory}/{root}")),
    }
}

/// The setting that names the key which encrypts the state.
pub fn key_setting(bucket: &Bucket) -> &'static str {
    if bucket.storage == Storage::S3 { "kms_key_id" } else { "kms_encryption_key" }
}

/// The value of the S3 backend's `assume_role`.
pub fn state_role(bucket: &Bucket) -> Option<Expr> {
    Some(Object::new().set("role_arn", bucket.role.as_ref()?).into())
}

fn backend_type(bucket: &Bucket) -> &'static str {
    if bucket.storage == Storage::S3 { "s3" } else { "gcs" }
}

fn backend(bucket: &Bucket, cluster: &str, root: Root) -> Block {
    let (setting, location) = state_location(bucket, cluster, root);
    let mut backend =
        Block::named("backend", backend_type(bucket)).set("bucket", &bucket.name).set(setting, location);
    if bucket.storage == Storage::S3 {
        backend = backend.set("region", &bucket.region).set("encrypt", true);
        // `state/` cannot lock with a table that it has yet to create.
        backend = match &bucket.lock_table {
            Some(table) if root != Root::State => backend.set("dynamodb_table", table),
            _ => backend.set("use_lockfile", true),
        };
    }
    backend.set_some(key_setting(bucket), bucket.kms_key.as_ref()).set_some("assume_role", state_role(bucket))
}

/// How `kubernetes/` reads the outputs of `infra/`.
pub(crate) fn infra_state(Common { name: cluster, state, .. }: &Common) -> Block {
    let beside = |path: &str| {
        let escaped = Expr::from(path).to_string();
        Object::new().set("path", hcl::code(format!("\"${{path.module}}/../infra/{}", &escaped[1..])))
    };
    let (backend, config) = match (&state.bucket, &state.own_backend) {
        (Some(bucket), _) => {
            let (setting, location) = state_location(bucket, cluster, Root::Infra);
            let config = Object::new()
                .set("bucket", &bucket.name)
                .set(setting, location)
                .set_some("region", (bucket.storage == Storage::S3).then_some(&bucket.region))
                .set_some("assume_role", state_role(bucket));
            (backend_type(bucket), config)
        }
        (None, Some(own)) if own.kind != "local" => (own.kind.as_str(), own.settings.iter().collect()),
        (None, own) => match own.as_ref().and_then(|own| own.settings.get("path")?.as_str()) {
            Some(path) if path.starts_with('/') => ("local", Object::new().set("path", path)),
            path => ("local", beside(path.unwrap_or("terraform.tfstate"))),
        },
    };
    Block::data("terraform_remote_state", "infra").set("backend", backend).set("config", config)
}

pub(crate) fn output(name: &str, description: &str, value: impl Into<Expr>) -> Block {
    Block::named("output", name).set("description", description).set("value", value)
}

/// A condition that fails the plan, long before AWS would fail the apply.
pub(crate) fn postcondition(condition: &str, message: impl Into<Expr>) -> Block {
    Block::new("postcondition").set("condition", hcl::code(condition)).set("error_message", message)
}

pub(crate) fn string_variable(name: &str, description: impl Into<Expr>) -> Block {
    Block::named("variable", name).set("description", description).set("type", hcl::code("string"))
}

pub(crate) fn ignore_changes(attributes: &[&str], reason: &str) -> Block {
    let attributes = hcl::list(attributes.iter().copied().map(hcl::code));
    Block::new("lifecycle").note(reason).set("ignore_changes", attributes)
}
