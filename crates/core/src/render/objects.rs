//! What the user has `kubernetes/` put into a cluster on any platform: namespaces, then releases, then manifests.

use std::collections::BTreeSet;

use super::{Module, helm, rbac};
use crate::cluster::{Common, HelmRelease, Manifest, names};
use crate::hcl::{Block, Object, call, list};

pub const MANIFEST_CHART: &str = "manifest";
pub const NAMESPACE_CHART: &str = "namespace";
/// As with kubectl, an object that names no namespace goes into `default`. Kubernetes ignores that for a kind that is
/// in no namespace.
const MANIFEST_TEMPLATE: &str =
    "{{ merge .Values.object (dict \"metadata\" (dict \"namespace\" \"default\")) | toJson }}\n";

/// `created` are the namespaces that are resources of this root module. Releases and manifests wait for `addons`.
pub(crate) fn render<'a>(
    module: &mut Module,
    cluster: &Common,
    releases: impl IntoIterator<Item = &'a HelmRelease>,
    created: &BTreeSet<&str>,
    addons: &[String],
) {
    namespaces(module, cluster, created);
    let mut installed = Vec::new();
    for release in releases {
        let earlier: Vec<String> =
            addons.iter().cloned().chain(listed(cluster, &release.namespace)).collect();
        module.terraform(&format!("release-{}", release.name), [helm::release(release, created, &earlier)]);
        installed.push(helm::address(release));
    }
    // The releases wait for the add-ons already.
    let earlier = if installed.is_empty() { addons } else { &installed };
    let blocks: Vec<Block> =
        cluster.manifests.iter().map(|it| manifest(module, cluster, it, created, earlier)).collect();
    module.terraform("manifests", blocks);
}

fn namespace_resource(namespace: &str) -> String {
    names::identifier(&format!("namespace {namespace}"))
}

/// The resource after which a namespace that the spec lists exists and has its labels.
fn listed(cluster: &Common, namespace: &str) -> Option<String> {
    let kind = if cluster.namespace_labels.get(namespace)?.is_empty() {
        "helm_release"
    } else {
        "kubernetes_labels"
    };
    Some(format!("{kind}.{}", namespace_resource(namespace)))
}

fn namespaces(module: &mut Module, cluster: &Common, created: &BTreeSet<&str>) {
    let mut blocks = Vec::new();
    for (name, labels) in &cluster.namespace_labels {
        let resource_name = namespace_resource(name);
        let release = Block::resource("helm_release", &resource_name)
            .about("This chart is empty. Helm creates the namespace if it is missing, and never deletes it.")
            .set("name", "terrakeel-namespace")
            .set("namespace", rbac::namespace(created, name))
            .set("create_namespace", true)
            .set("chart", helm::local_chart(module, NAMESPACE_CHART, ""));
        blocks.push(release);
        if !labels.is_empty() {
            let block = Block::resource("kubernetes_labels", &resource_name)
                .set("api_version", "v1")
                .set("kind", "Namespace")
                .set("field_manager", "terrakeel")
                .note(
                    "These labels get their values even if someone else has set them. Others are left alone.",
                )
                .set("force", true)
                .set("labels", labels.iter().collect::<Object>())
                .nest(Block::new("metadata").set("name", name));
            blocks.push(block.depends_on([format!("helm_release.{resource_name}")]));
        }
    }
    module.terraform("listed-namespaces", blocks);
}

/// Each object is a release of its own, so that a plan lists it and states its impact.
fn manifest(
    module: &mut Module,
    cluster: &Common,
    manifest: &Manifest,
    created: &BTreeSet<&str>,
    earlier: &[String],
) -> Block {
    let namespace = manifest.namespace.as_deref().unwrap_or("default");
    let mut dependencies = earlier.to_vec();
    dependencies.extend(listed(cluster, namespace));
    if created.contains(namespace) {
        dependencies.push(rbac::namespace_address(namespace));
    }
    let needed =
        cluster.manifests.iter().filter(|it| it.is_needed_by(manifest) && it.release != manifest.release);
    dependencies.extend(needed.map(|it| format!("helm_release.{}", it.resource_name)));
    Block::resource("helm_release", &manifest.resource_name)
        .about("It is in a chart, since Terraform cannot plan an object whose CRD the same apply creates.")
        .set("name", &manifest.release)
        .set("namespace", Manifest::RELEASE_NAMESPACE)
        .set("chart", helm::local_chart(module, MANIFEST_CHART, MANIFEST_TEMPLATE))
        // A claim is not bound until a pod uses it, so waiting for each object could last for ever.
        .set("wait", manifest.is_crd())
        .note("This lets Helm try again after a failed installation.")
        .set("replace", true)
        .set("values", list([call("yamlencode", Object::new().set("object", &manifest.object.value))]))
        .depends_on(dependencies)
}
