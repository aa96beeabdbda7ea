//! The External Secrets Operator, for Secrets Manager and Parameter Store.

use super::{Chart, Definition, OwnField, PermissionSet, Release};
use crate::hcl::Object;
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::spec::Reference;

pub const ADDON: Definition = Definition {
    name: "external-secrets",
    package: "external-secrets",
    purpose: "Copies secrets from AWS into Kubernetes Secrets",
    chart: Some(Chart { repository: "https://charts.external-secrets.io", version: "2.9.0", values }),
    service_account: Some("external-secrets/external-secrets"),
    permissions: Some(PermissionSet {
        grants,
        endpoints: Some(("secretsmanager ssm", "external-secrets reads secrets and parameters")),
        ..PermissionSet::new("external-secrets", "no ExternalSecret is synced")
    }),
    toleration_paths: &["global.tolerations"],
    own_field: Some(OwnField::Secrets),
    replicas: 3,
    ..Definition::HELM
};

/// The webhook listens on 10250, which is open for the kubelets in any case.
fn values(release: &Release) -> Object {
    let values = Object::new().set("serviceAccount", release.service_account.clone());
    if !release.is_on_fargate {
        return values;
    }
    values
        .note("On Fargate, the kubelet has the webhook's usual port.")
        .set("webhook", Object::new().set("port", 9443))
}

/// With no `secrets`, it may read only those under the cluster's name, so one environment never reads another's.
fn grants(cluster: &Base, secrets: &[Reference]) -> Vec<Grant> {
    let default = [Reference::Literal(format!("{}/*", cluster.name))];
    // The account may be unknown until the first `up`, and the policy must not change then. Another account's
    // secret can be read only if that account shares it.
    let (partition, region) = (cluster.partition(), &cluster.region);
    let arn = |service: &str, resource: String| {
        Reference::Literal(format!("arn:{partition}:{service}:{region}:*:{resource}"))
    };
    let mut resources = Vec::new();
    for secret in if secrets.is_empty() { &default } else { secrets } {
        let Some(name) = secret.literal().filter(|text| !text.starts_with("arn:")) else {
            resources.push(secret.clone());
            continue;
        };
        // Secrets Manager ends an ARN with six random characters.
        let suffix = if name.ends_with('*') { "" } else { "-??????" };
        resources.push(arn("secretsmanager", format!("secret:{name}{suffix}")));
        resources.push(arn("ssm", format!("parameter/{}", name.trim_start_matches('/'))));
    }
    let reads =
        Grant::new("Reads its secrets and parameters", "secretsmanager", "DescribeSecret GetSecretValue")
            .and("ssm", "GetParameter GetParametersByPath ListTagsForResource");
    vec![Grant { resources, ..reads }]
}
