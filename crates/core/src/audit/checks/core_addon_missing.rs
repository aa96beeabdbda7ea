//! An EKS cluster that gets no pod network, kube-proxy or `CoreDNS`, or that gets its pod network too late.

use crate::audit::aws::{EksCluster, NodeGroup, modules};
use crate::audit::{Check, Findings, Fix, Hints, InUp, Inventory, Resource, Target, Tracer, reference};
use crate::cluster::names;
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Block, Object};

pub const CHECK: Check = Check {
    code: Code::CoreAddonMissing,
    description: "The pod network waits for a managed node group, which waits for the pod network. It is a warning \
                  if nothing installs a pod network, kube-proxy or CoreDNS, since another tool may.",
    remedy: "Install the add-on, and create the pod network before the node groups. In terraform-aws-eks, that is \
             `before_compute = true`.",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

struct Component {
    addon: &'static str,
    what: &'static str,
    /// A chart or a manifest with one of these words does the add-on's job.
    words: &'static [&'static str],
    without: &'static str,
}

const POD_NETWORK: Component = Component {
    addon: "vpc-cni",
    what: "a pod network",
    words: &["cni", "antrea", "calico", "cilium", "flannel", "tigera", "weave"],
    without: "no node becomes Ready, and a managed node group fails",
};
const PROXY: Component = Component {
    addon: "kube-proxy",
    what: "kube-proxy",
    words: &["cilium"],
    without: "pods cannot reach Services",
};
const DNS: Component = Component {
    addon: "coredns",
    what: "CoreDNS",
    words: &["coredns"],
    without: "pods cannot resolve names",
};
const INSTALLERS: [&str; 6] = [
    "helm_release",
    "kubectl_manifest",
    "kubernetes_manifest",
    "kubernetes_daemonset",
    "kubernetes_daemon_set_v1",
    "cilium",
];

fn find(Inventory { eks, tracer, .. }: &Inventory, findings: &mut Findings) {
    // By default, EKS installs all three. Auto Mode has its own, but only for its own nodes.
    for cluster in
        eks.iter().filter(|cluster| *cluster.resource.get("bootstrap_self_managed_addons") == false)
    {
        let groups = || cluster.node_groups.iter().filter(|group| !group.is_auto_mode());
        let has_instances = groups().any(|group| !group.is_fargate());
        for (component, is_needed) in
            [(POD_NETWORK, has_instances), (PROXY, has_instances), (DNS, groups().count() > 0)]
        {
            // A spec's charts are in another root module, and `check` makes sure of them.
            if is_needed && cluster.spec.is_none() && installers(tracer, cluster, &component).is_empty() {
                let Component { what, without, .. } = component;
                // CoreDNS needs nodes, which may join only after another root module has written aws-auth.
                if component.addon == DNS.addon
                    && cluster.authentication_mode() == "CONFIG_MAP"
                    && groups().any(NodeGroup::is_self_managed)
                {
                    findings.add_unknown(format!("whether another root module installs {what}"));
                    continue;
                }
                let message = format!("nothing here installs {what}\nUnless another tool does, {without}.");
                let fix = add(tracer, cluster.resource, component.addon);
                findings.add_as(Severity::Warning, &cluster.resource.address, message, fix);
            }
        }
        check_order(tracer, cluster, findings);
    }
}

fn installers<'d>(tracer: &Tracer<'d>, cluster: &EksCluster<'d>, component: &Component) -> Vec<&'d Resource> {
    let installs = |resource: &&Resource| {
        let names = ["chart", "yaml_body", "manifest.metadata.name", "metadata.0.name"]
            .map(|path| resource.text(path));
        let text =
            [Some(resource.kind.as_str())].into_iter().chain(names).flatten().collect::<Vec<_>>().join(" ");
        text.contains(component.addon) || Hints::of_text(&text).has_any(component.words)
    };
    let others = tracer.document.all_of(&INSTALLERS).filter(installs);
    cluster.addon(tracer, component.addon).into_iter().chain(others).collect()
}

/// EKS finishes a managed node group only when its nodes are Ready, which they are not without a pod network.
fn check_order<'d>(tracer: &Tracer<'d>, cluster: &EksCluster<'d>, findings: &mut Findings) {
    let installers = installers(tracer, cluster, &POD_NETWORK);
    let holds_up = |group: &&NodeGroup| {
        let waits = |installer: &&Resource| {
            let config = &tracer.config;
            config.depends_on(installer, group.resource)
                || config.refers_to(installer, "cluster_name", group.resource)
        };
        group.is_managed()
            && group.resource.is_unknown("id")
            && group.size() != Some(0)
            && installers.iter().all(waits)
    };
    let Some(first) = installers.first().filter(|_| installers.iter().all(|one| one.is_unknown("id"))) else {
        return;
    };
    let Some(group) = cluster.node_groups.iter().find(holds_up) else { return };
    let (installer, nodes) = (&first.address, &group.resource.address);
    // A cluster that exists may have a pod network from elsewhere.
    if !cluster.resource.is_unknown("id") {
        return findings
            .add_unknown(format!("whether {nodes} has a pod network before {installer} is created"));
    }
    let message = format!(
        "it is created after {nodes}\nWithout a pod network no node becomes Ready, so that group fails."
    );
    let early = (POD_NETWORK.addon, Object::new().set("before_compute", true).into());
    let fix = modules::merge(tracer, first, "", "addons", early).unwrap_or_else(|| {
        Fix::set(installer, "# Neither this nor a module around it may wait for the nodes.\ndepends_on = []")
    });
    findings.add(installer, message, fix);
}

fn add(tracer: &Tracer, cluster: &Resource, addon: &str) -> Fix {
    let settings = Object::new().set_some("before_compute", (addon == POD_NETWORK.addon).then_some(true));
    modules::merge(tracer, cluster, "", "addons", (addon, settings.into())).unwrap_or_else(|| {
        let block = Block::resource("aws_eks_addon", &names::identifier(addon))
            .set("cluster_name", reference(&cluster.module, &Target::Resource(cluster), "name"))
            .set("addon_name", addon);
        Fix::add(&cluster.module, [block])
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::audit::testing::*;

    fn bare(changes: Value) -> Value {
        let new = json!({
            "aws_eks_cluster.main": { "id": COMPUTED, "bootstrap_self_managed_addons": false },
            "aws_eks_node_group.main": { "id": COMPUTED },
        });
        with(eks(new), changes)
    }

    fn addon(name: &str, depends_on: &[&str]) -> Value {
        json!({ "id": COMPUTED, "cluster_name": "demo", "addon_name": name, "depends_on": depends_on })
    }

    #[test]
    fn each_component_needs_an_addon_or_a_chart() {
        assert_eq!(findings(&audit_plan(&CHECK, &eks(json!({})))), NONE);
        assert_eq!(findings(&audit_plan(&CHECK, &bare(json!({})))), ["Warning aws_eks_cluster.main"; 3]);
        let installed =
            json!({ "helm_release.net": { "chart": "cilium" }, "aws_eks_addon.dns": addon("coredns", &[]) });
        assert_eq!(findings(&audit_plan(&CHECK, &bare(installed))), NONE);
    }

    #[test]
    fn the_pod_network_must_not_wait_for_a_managed_node_group() {
        let errors = |depends_on: &[&str], changes| {
            let plan = with(bare(json!({ "aws_eks_addon.cni": addon("vpc-cni", depends_on) })), changes);
            findings(&audit_plan(&CHECK, &plan))
                .into_iter()
                .filter(|one| one.starts_with("Error"))
                .collect::<Vec<_>>()
        };
        let late = ["aws_eks_node_group.main"];
        assert_eq!(errors(&late, json!({})), ["Error aws_eks_addon.cni"]);
        assert_eq!(errors(&["aws_eks_node_group.main_2"], json!({})), NONE);
        assert_eq!(
            errors(&late, json!({ "aws_eks_cluster.main": { "bootstrap_self_managed_addons": true } })),
            NONE
        );
        assert_eq!(
            errors(
                &late,
                json!({ "aws_eks_node_group.main": { "scaling_config": [{ "desired_size": 0 }] } })
            ),
            NONE
        );
    }
}
