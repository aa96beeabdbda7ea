//! What must hold before the control plane is upgraded.

use terrakeel_clients::kubernetes::Node;
use terrakeel_clients::terraform::{Action, Plan, State};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::eks::render::group_name;
use terrakeel_core::platform::eks::{Cluster, Pool};
use terrakeel_core::render::Root;

use crate::platform::aws::drain::node_of;
use crate::platform::eks::context::{Eks, Locked};
use crate::platform::eks::{api, health};
use crate::resources::{LaunchTemplate, ManagedGroup, SelfManagedGroup, planned, stored};

/// How many minor versions a kubelet may be behind the API server.
const SKEW: u32 = 3;

/// A custom AMI has a version that no plan shows, and that no step can choose. `versions` are those of the upgrade.
pub fn custom_amis(cluster: &Cluster, versions: &[Minor], plan: &Plan, state: &State) -> Result<Diagnostics> {
    let mut found = Diagnostics::default();
    let [intermediate @ .., to] = versions else { return Ok(found) };
    for pool in cluster.all_pools().filter(|pool| pool.has_custom_ami()) {
        let name = &pool.name;
        if !gets_new_ami(pool, plan, state)? {
            let message = format!("pool {name} keeps its own image, and with it its version of Kubernetes");
            let help = format!(
                "afterwards, give it an image for {to}; the upgrade stops where EKS or the version skew requires"
            );
            found.push(Diagnostic::warning(Code::NotRolled, message, help));
        } else if let Some(first) = intermediate.first() {
            let message =
                format!("pool {name} would get its new image while the control plane is at {first}");
            let help = format!("change it once the cluster is at {to}, or go up one version for each `up`");
            found.push(Diagnostic::error(Code::ImpossibleChange, message, help));
        }
    }
    Ok(found)
}

fn gets_new_ami(pool: &Pool, plan: &Plan, state: &State) -> Result<bool> {
    if pool.karpenter.is_some() {
        let [before, after] = [Some(state.output("karpenter")), plan.outputs.get("karpenter")]
            .map(|output| output.map(|output| &output["pools"][&pool.name]["image"]));
        return Ok(before != after);
    }
    let is_new = |name: &str, action, differs: bool| {
        name == pool.resource_name && (action == Action::Create || differs)
    };
    if pool.template.is_none() {
        let templates = planned::<LaunchTemplate>(plan)?;
        return Ok(templates
            .iter()
            .any(|it| is_new(&it.name, it.action, it.before.image_id != it.after.image_id)));
    }
    let (managed, own) = (planned::<ManagedGroup>(plan)?, planned::<SelfManagedGroup>(plan)?);
    Ok(managed
        .iter()
        .any(|it| is_new(&it.name, it.action, it.before.launch_template != it.after.launch_template))
        || own.iter().any(|it| is_new(&it.name, it.action, !it.before.has_template_of(&it.after))))
}

/// Judges only what runs already, since the spec may ask for more. `removed` are the Auto Scaling groups that go.
pub fn wait_until_healthy(cx: &mut Locked, version: Minor, removed: &[String]) -> Result<()> {
    cx.console.phase("Checking the cluster's health");
    let kubernetes = api::wait(cx)?;
    let own = stored::<SelfManagedGroup>(&*cx.state(Root::Infra)?)?;
    let problems = cx.wait(|| {
        let nodes = kubernetes.nodes()?;
        let mut found = problems(&cx.platform, &nodes, &own, removed)?;
        found.extend(too_old(&nodes, version));
        Ok(health::joined(&found))
    })?;
    let Some(problems) = problems else { return Ok(()) };
    let now = cx.platform.version().unwrap_or(version);
    let help = format!(
        "repair that, and run `terrakeel up` again; a repair in the spec needs an `up` with `kubernetes: \"{now}\"`"
    );
    Err(Diagnostic::error(Code::Unhealthy, format!("the upgrade stops at {now}: {problems}"), help).into())
}

fn problems(eks: &Eks, nodes: &[Node], own: &[SelfManagedGroup], removed: &[String]) -> Result<Vec<String>> {
    let Eks { aws, cluster, .. } = eks;
    let mut names: Vec<String> = own.iter().map(|group| group.name.clone()).collect();
    names.extend(aws.node_groups(&cluster.name)?.into_iter().filter_map(|group| group.scaling_group));
    names.retain(|name| !removed.contains(name));
    let mut found = health::karpenter_problems(cluster, nodes);
    for group in aws.scaling_groups(&cluster.name)?.iter().filter(|group| names.contains(&group.name)) {
        let ready = group
            .instances
            .iter()
            .filter_map(|instance| node_of(instance, nodes))
            .filter(|node| node.ready)
            .count();
        // A roll that failed leaves one more instance, which may never join. The next roll terminates it.
        let has_fixed_size =
            |pool: &&Pool| !pool.size.is_scaled_externally && group_name(cluster, pool) == group.name;
        let in_spec = cluster.pools.iter().find(has_fixed_size).map_or(u32::MAX, |pool| pool.size.desired);
        let desired = group.size.desired.min(in_spec) as usize;
        if ready < desired {
            found.push(format!("{} has {ready} of {desired} nodes Ready", group.name));
        }
    }
    for live in aws.addons(&cluster.name)? {
        if live.status != "ACTIVE" && cluster.addons.iter().any(|addon| addon.package == live.name) {
            found.push(health::with_causes(format!("add-on {} is {}", live.name, live.status), &live.issues));
        }
    }
    Ok(found)
}

/// Karpenter and Auto Mode replace their nodes in their own time, and nobody replaces those with a custom AMI.
fn too_old(nodes: &[Node], version: Minor) -> Option<String> {
    let (oldest, node) = nodes.iter().filter_map(|node| Some((node.minor()?, &node.name))).min()?;
    (oldest.0 + SKEW < version.0)
        .then(|| format!("node {node} runs {oldest}, which is too old for {version}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kubelet_falls_more_than_three_versions_behind() {
        let nodes =
            ["v1.35.0-eks-0a", "v1.32.9", ""].map(|it| Node { version: it.to_owned(), ..Node::default() });
        assert_eq!(too_old(&nodes, Minor(35)), None);
        assert!(too_old(&nodes, Minor(36)).is_some_and(|text| text.contains("runs 1.32")));
    }
}
