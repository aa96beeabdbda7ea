//! A release's `secretValues`: where each secret comes from, and which value it becomes.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::check::{Check, consists_of};
use crate::diagnostic::Code;
use crate::spec::{self, Field, Located, Named, Platform, Settings, expression_of};

/// Helm refuses a deeper path, and a higher index.
const MAX_STEPS: usize = 30;
const MAX_INDEX: usize = 65_535;

#[derive(Debug, Clone)]
pub struct SecretValue {
    /// As `helm --set` takes it.
    pub path: String,
    pub source: SecretSource,
    /// The key to read, if the secret is a JSON object.
    pub key: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretSource {
    Environment(String),
    /// A name or an ARN.
    AwsSecret(String),
    /// A name or an ARN.
    SsmParameter(String),
    GoogleSecret {
        project: Option<String>,
        name: String,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Key(String),
    Index(usize),
}

/// The type that a path requires of each value that it passes through.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Map,
    List,
    Secret,
}

pub fn resolve(
    written: &Field<Named<spec::SecretValue>>,
    values: &Settings,

    check: &mut Check,
) -> Vec<SecretValue> {
    let mut shapes = HashMap::new();
    let mut secrets = Vec::new();
    for (path, secret) in written.items() {
        verify_path(path, values, &mut shapes, check);
        if let Some(source) = source(secret, check) {
            secrets.push(SecretValue { path: path.value.clone(), source, key: secret.key.value().cloned() });
        }
    }
    secrets.sort_by(|left, right| left.path.cmp(&right.path));
    secrets
}

fn source(secret: &Located<spec::SecretValue>, check: &mut Check) -> Option<SecretSource> {
    let fields = [&secret.env, &secret.aws_secret, &secret.ssm_parameter, &secret.google_secret];
    let keys: Vec<_> = fields.into_iter().filter_map(Field::key).collect();
    if let [first, second, ..] = keys[..] {
        let message = format!("a secret cannot come from both `{first}` and `{second}`");
        check.error(Code::ConflictingFields, &second.span, message, "keep one of them");
        return None;
    }
    if keys.is_empty() {
        let help = match check.platform {
            Platform::Eks | Platform::Kops => "add `env`, `awsSecret` or `ssmParameter`",
            Platform::Gce => "add `env` or `googleSecret`",
            Platform::Hosts => "add `env`",
        };
        check.error(Code::MissingField, &secret.span, "this secret has no source", help);
        return None;
    }
    // The messages leave out what was written, which may be the secret itself.
    if let Some(name) = secret.env.get() {
        return Some(SecretSource::Environment(check.environment_variable(name)));
    }
    if let Some(id) = secret.aws_secret.get() {
        let is_secret = |id: &str| is_aws_id(id, "secretsmanager", "secret:", "/_+=.@-");
        let help = "write it like `shop/database`, or give its whole ARN";
        check.verify([id], is_secret, "this is not the name or ARN of a secret in Secrets Manager", help);
        return Some(SecretSource::AwsSecret(id.value.clone()));
    }
    if let Some(id) = secret.ssm_parameter.get() {
        let is_parameter = |id: &str| is_aws_id(id, "ssm", "parameter/", "/_.-");
        let help = "write it like `/shop/database`, or give its whole ARN";
        check.verify([id], is_parameter, "this is not the name or ARN of an SSM parameter", help);
        return Some(SecretSource::SsmParameter(id.value.clone()));
    }
    let id = secret.google_secret.get()?;
    let (project, name) = match id.split('/').collect::<Vec<_>>()[..] {
        ["projects", project, "secrets", name] if consists_of(project, "-.:", 100) => (Some(project), name),
        _ => (None, id.as_str()),
    };
    if !consists_of(name, "-_", 255) {
        let help = "write it like `database`, or like `projects/PROJECT/secrets/database`";
        check.invalid(&id.span, "this is not the name of a secret in Secret Manager", help);
    }
    Some(SecretSource::GoogleSecret { project: project.map(str::to_owned), name: name.to_owned() })
}

fn is_aws_id(id: &str, service: &str, start: &str, punctuation: &str) -> bool {
    match id.splitn(6, ':').collect::<Vec<_>>()[..] {
        [name] => consists_of(name, punctuation, 1011),
        ["arn", partition, own_service, region, account, resource] => {
            own_service == service
                && [partition, region, account].iter().all(|part| consists_of(part, "-", 32))
                && resource.strip_prefix(start).is_some_and(|name| consists_of(name, punctuation, 1011))
        }
        _ => false,
    }
}

/// The provider fails on a path that leads through a value of another shape, and then prints the secret.
fn verify_path(
    path: &Located<String>,
    values: &Settings,
    shapes: &mut HashMap<Vec<Step>, Shape>,
    check: &mut Check,
) {
    let Some(steps) = steps(path) else {
        let help =
            r"write it like `auth.password`, `users[0].token` or `files.app\.ini`, as for `helm --set`";
        return check.invalid(&path.span, format!("`{path}` is not the path of a value"), help);
    };
    let mut value: Option<&Json> = None;
    for (index, step) in steps.iter().enumerate() {
        value = match step {
            Step::Key(key) if index == 0 => values.get(key),
            Step::Key(key) => value.and_then(|value| value.get(key)),
            Step::Index(place) => value.and_then(|value| value.get(place)),
        };
        let shape = match steps.get(index + 1) {
            Some(Step::Key(_)) => Shape::Map,
            Some(Step::Index(_)) => Shape::List,
            None => Shape::Secret,
        };
        let fits = |value: &Json| match shape {
            Shape::Map => value.is_object() && expression_of(value).is_none(),
            Shape::List => value.is_array(),
            Shape::Secret => false,
        };
        let other = shapes.insert(steps[..=index].to_vec(), shape);
        let conflicting = if value.is_some_and(|value| !fits(value)) {
            "`values`"
        } else if other.is_some_and(|other| other != shape || shape == Shape::Secret) {
            "another secret"
        } else {
            continue;
        };
        let message = format!("`{path}` collides with what {conflicting} sets");
        return check.error(Code::ConflictingFields, &path.span, message, "set it in only one place");
    }
}

fn steps(path: &str) -> Option<Vec<Step>> {
    const ESCAPED_DOT: &str = "\\.";
    const PLACEHOLDER: &str = "\0";
    if path.contains(PLACEHOLDER) {
        return None;
    }
    let mut steps = Vec::new();
    for part in path.replace(ESCAPED_DOT, PLACEHOLDER).split('.') {
        let mut pieces = part.split('[');
        let key = pieces.next()?.replace(PLACEHOLDER, ".");
        if !consists_of(&key, "-_./:@", 253) {
            return None;
        }
        steps.push(Step::Key(key));
        for piece in pieces {
            let index = piece.strip_suffix(']')?.parse().ok().filter(|index| *index <= MAX_INDEX)?;
            steps.push(Step::Index(index));
        }
    }
    if steps.len() > MAX_STEPS { None } else { Some(steps) }
}
