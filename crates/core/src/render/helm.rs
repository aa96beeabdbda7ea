//! The user's own Helm releases, and the `{terraform: ...}` expressions in the values of charts.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Files, Module, Root, output, rbac, secret_values, terraform};
use crate::cluster::HelmRelease;
use crate::cluster::helm::resource_name;
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::PlatformCluster;
use crate::spec::{Platform, Reference, Settings, expression_of};

/// The name of the output of `infra/`, of the local value in `kubernetes/`, and of the files that hold them.
const NAME: &str = "helm_values";
const FILE: &str = "helm-values";

/// `created` are the namespaces that this root module creates.
pub(crate) fn release(release: &HelmRelease, created: &BTreeSet<&str>, dependencies: &[String]) -> Block {
    let values =
        (!release.values.is_empty()).then(|| list([call("yamlencode", values_object(&release.values))]));
    let block = Block::resource("helm_release", &release.resource_name)
        .set("name", &release.name)
        .set("namespace", rbac::namespace(created, &release.namespace))
        .set("create_namespace", true)
        .set("repository", &release.repository)
        .set("chart", &release.chart)
        .set("version", &release.version)
        .set("atomic", true)
        .set("timeout", release.timeout_seconds)
        .set_some("values", values);
    let others = release.depends_on.iter().map(|name| format!("helm_release.{}", resource_name(name)));
    secret_values::add_to(block, &release.secrets).depends_on(dependencies.iter().cloned().chain(others))
}

pub(crate) fn address(release: &HelmRelease) -> String {
    format!("helm_release.{}", release.resource_name)
}

/// Writes a chart that installs each of its values under `objects`, and returns its path.
pub(crate) fn chart_of_objects(module: &mut Module, name: &str) -> Expr {
    local_chart(module, name, "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n")
}

/// Writes a chart with one template, or none if that is empty, and returns its path.
pub(super) fn local_chart(module: &mut Module, name: &str, template: &str) -> Expr {
    module.text(&format!("{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
    module.text(&format!("{name}/templates/objects.yaml"), template.to_owned());
    code(format!("\"${{path.module}}/{name}\""))
}

pub(crate) fn values_object(values: &Settings) -> Object {
    values.iter().map(|(key, own)| (key, value(own))).collect()
}

/// The expression must be among the cluster's `helm_expressions`.
pub(crate) fn reference(reference: &Reference) -> Expr {
    reference.literal().map_or_else(|| evaluated(&reference.to_string()), Expr::from)
}

fn evaluated(expression: &str) -> Expr {
    code(format!("local.{NAME}[{}]", Expr::from(expression)))
}

fn value(written: &Json) -> Expr {
    if let Some(expression) = expression_of(written) {
        return evaluated(expression);
    }
    match written {
        Json::Array(items) => list(items.iter().map(value)),
        Json::Object(entries) => values_object(entries).into(),
        other => other.into(),
    }
}

/// Evaluates the expressions in `infra/`, and passes their values to `kubernetes/`.
pub(super) fn render_expressions(files: &mut Files, cluster: &dyn PlatformCluster) {
    let expressions = cluster.helm_expressions();
    if expressions.is_empty() {
        return;
    }
    let evaluated: Object =
        expressions.into_iter().map(|expression| (expression, code(expression))).collect();
    if cluster.common().platform == Platform::Hosts {
        Module { root: Root::Kubernetes, files }.terraform(FILE, [Block::new("locals").set(NAME, evaluated)]);
        return;
    }
    let exported = output(NAME, "The expressions in Helm values, for kubernetes/", evaluated)
        .note("An expression may refer to a sensitive value.")
        .set("sensitive", true);
    Module { root: Root::Infra, files }.terraform(FILE, [exported]);
    // On EKS, `kubernetes/` has the outputs of `infra/` already.
    let (state, outputs) = match cluster.common().platform {
        Platform::Eks => (None, "local.infra"),
        _ => (Some(terraform::infra_state(cluster.common())), "data.terraform_remote_state.infra.outputs"),
    };
    let local = Block::new("locals").set(NAME, code(format!("{outputs}.{NAME}")));
    Module { root: Root::Kubernetes, files }.terraform(FILE, state.into_iter().chain([local]));
}
