//! Whether the API, the nodes, the add-ons and the releases work.

use jiff::Timestamp;
use terrakeel_clients::aws::{Identity, Instance, LiveAddon, LiveCluster, Lookup, NodeGroup, ScalingGroup};
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::Node;
use terrakeel_core::addons::Delivery;
use terrakeel_core::cluster::{POOL_LABEL, Tags};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity, abridged};
use terrakeel_core::platform::eks::render::group_name;
use terrakeel_core::platform::eks::{Cluster, FargateProfile, Pool};

use super::context::{Eks, Locked};
use super::{addons, api, kubeconfig, unmanaged, webhooks};
use crate::platform::aws::drain;
use crate::platform::aws::plugin::Plugin;
use crate::platform::aws::unmanaged::open_ports;
use crate::runner::Verified;
use crate::status::unmanaged::{bound_admins, checked, report as report_unmanaged};
use crate::status::workloads::{Expected, Installed, SYSTEM, System, excuse_non_admin};
use crate::status::{AddonHealth, Health, PoolHealth};

pub const WHY_NODES_DO_NOT_JOIN: &str =
    "fix the cause that `terrakeel diagnose` names, then run `terrakeel up` again";

/// The last stage of `up`.
pub fn verify(cx: &mut Locked) -> Result<Verified> {
    if !std::mem::take(&mut cx.output.lock.pins.intermediate_versions).is_empty() {
        cx.render()?;
    }
    let path = cx.output.kubeconfig();
    let direct = kubeconfig::of_cluster(
        &*cx.platform.aws,
        cx.cluster.name(),
        &Identity::of(&cx.platform.cluster),
        Plugin::Terrakeel,
    )?;
    Kubeconfig { proxy: cx.platform.cluster.tunnel_url(), ..direct }.write(&path)?;
    let health = wait_until_healthy(cx)?;
    cx.console.warn(webhooks::blocked(&*cx.platform.kubernetes()?, &cx.platform.cluster, &health.nodes)?);
    Ok(Verified { health, kubeconfig: path })
}

pub fn wait_until_healthy(cx: &mut Locked) -> Result<Health> {
    let kubernetes = api::wait(cx)?;
    drain::uncordon_kept_nodes(cx, &*cx.platform.aws, &*kubernetes)?;
    wait_for_pools(cx, &[])?;
    let mut health = Health::default();
    let problems = cx.wait(|| {
        health = observe(&cx.platform)?;
        let errors = health.unverified.iter().filter(|it| it.severity == Severity::Error);
        health.problems.extend(errors.map(|error| error.message.clone()));
        Ok(joined(&health.problems))
    })?;
    let Some(problems) = problems else { return Ok(health) };
    let help = "`kubectl get pods --all-namespaces` shows what is not running; fix that, and run `terrakeel up` again";
    Err(Diagnostic::error(Code::Unhealthy, problems, help).into())
}

/// `excused` are Auto Scaling groups whose nodes are about to go, and so need not be Ready.
pub fn wait_for_pools(cx: &mut Locked, excused: &[String]) -> Result<()> {
    cx.console.phase("Waiting for nodes");
    let kubernetes = api::wait(cx)?;
    let problems = cx.wait(|| {
        let mut problems = Vec::new();
        let (Eks { aws, cluster, .. }, nodes) = (&cx.platform, kubernetes.nodes()?);
        let groups =
            Groups { managed: aws.node_groups(&cluster.name)?, scaling: aws.scaling_groups(&cluster.name)? };
        pools(&cx.platform, &groups, Some(&nodes), excused, &mut problems)?;
        Ok(joined(&problems))
    })?;
    match problems {
        Some(problems) => Err(Diagnostic::error(Code::Unhealthy, problems, WHY_NODES_DO_NOT_JOIN).into()),
        None => Ok(()),
    }
}

/// For `status`, which also reports what was added outside Terraform.
pub fn status(eks: &Eks) -> Result<Health> {
    let Eks { aws, cluster, .. } = eks;
    let (name, members, is_creator_admin) =
        (&cluster.name, &cluster.members, cluster.control_plane.creator_admin);
    let (mut ports, mut entries, mut health) = (Ok(Vec::new()), Ok(Vec::new()), Ok(Health::default()));
    let lookups: &mut [Lookup] = &mut [&mut |aws| ports = open_ports(aws, name), &mut |aws| {
        entries = unmanaged::in_entries(aws, name, members, is_creator_admin);
    }];
    aws.side_by_side(lookups, &mut || health = observe(eks));
    let mut health = health?;
    if !health.unverified.has_errors() {
        let (kubernetes, releases) = (eks.kubernetes()?, Expected::releases_on_eks(cluster).releases);
        let admins = vec![
            entries,
            unmanaged::in_aws_auth(&*kubernetes, cluster),
            bound_admins(&*kubernetes, &releases),
        ];
        report_unmanaged(&mut health, admins, ports);
        let blocked = webhooks::blocked(&*kubernetes, cluster, &health.nodes);
        if let Some(warnings) = checked(&mut health, "webhooks", blocked) {
            health.warnings.append(warnings);
        }
    }
    Ok(health)
}

fn observe(eks: &Eks) -> Result<Health> {
    let Eks { aws, cluster, .. } = eks;
    let name = &cluster.name;
    let live = aws.cluster(name)?.ok_or_else(|| super::context::not_found(name, &cluster.region))?;
    let mut health = Health { name: name.clone(), ..Health::default() };
    if !live.is_serving() {
        health.problems.push(format!("the control plane is {}", live.status));
    }
    let (mut addons, mut node_groups, mut groups) = (Ok(Vec::new()), Ok(Vec::new()), Ok(Vec::new()));
    let lookups: &mut [Lookup] = &mut [
        &mut |aws| addons = aws.addons(name),
        &mut |aws| node_groups = aws.node_groups(name),
        &mut |aws| groups = aws.scaling_groups(name),
    ];
    let (mut nodes, mut installed) = (None, None);
    aws.side_by_side(lookups, &mut || match read_kubernetes(eks, &mut health.unverified) {
        Ok((listed, read)) => (nodes, installed) = (listed, Some(read)),
        Err(errors) => health.unverified = errors,
    });
    let (addons, groups) = (addons?, Groups { managed: node_groups?, scaling: groups? });

    health.pools = pools(eks, &groups, nodes.as_deref(), &[], &mut health.problems)?;
    let is_idle = is_idle(cluster, &health.pools, nodes.as_deref());
    health.nodes = nodes.unwrap_or_default();
    health.problems.extend(karpenter_problems(cluster, &health.nodes));
    for profile in &cluster.fargate {
        let status = aws.fargate_status(name, &profile.name)?.unwrap_or_else(|| "missing".to_owned());
        if status != "ACTIVE" {
            health.problems.push(format!("Fargate profile {} is {status}", profile.name));
        }
    }
    health.problems.extend(addon_problems(cluster, &addons, is_idle));
    let report = |LiveAddon { name, version, status, issues }| AddonHealth {
        name,
        namespace: None,
        version,
        status,
        issues,
    };
    health.addons = addons.into_iter().map(report).collect();
    if let Some(installed) = installed {
        installed.report(&mut health, is_idle);
    }
    let LiveCluster { status, version, endpoint, .. } = live;
    Ok(Health { status, version, endpoint, ..health })
}

/// The nodes are `None` for a caller who may not list them, and `unverified` then says so.
fn read_kubernetes(eks: &Eks, unverified: &mut Diagnostics) -> Result<(Option<Vec<Node>>, Installed)> {
    let kubernetes = eks.kubernetes()?;
    let nodes = match kubernetes.nodes() {
        Ok(nodes) => Some(nodes),
        Err(errors) => {
            *unverified = excuse_non_admin(&*kubernetes, errors);
            unverified.clone().into_result()?;
            None
        }
    };
    // Between two versions of an upgrade, a saved plan may have left kubernetes/ for later.
    let releases = match eks.intermediate_version {
        Some(_) => Expected::default(),
        None => Expected::releases_on_eks(&eks.cluster),
    };
    Ok((nodes, Installed::read(&*kubernetes, Expected { system: addons::system(&eks.cluster), ..releases })?))
}

/// Whether the cluster is meant to have nowhere to run its own pods. Karpenter itself needs a pool or Fargate.
fn is_idle(cluster: &Cluster, pools: &[PoolHealth], nodes: Option<&[Node]>) -> bool {
    let runs_dns = |profile: &FargateProfile| profile.selects(SYSTEM, &[("k8s-app", System::DNS.app)]);
    let is_instance =
        |node: &Node| node.labels.get("eks.amazonaws.com/compute-type").is_none_or(|it| it != "fargate");
    let has_instances = match nodes {
        Some(nodes) => nodes.iter().any(|node| node.ready && is_instance(node)),
        None => cluster.hybrid_nodes.is_some(),
    };
    cluster.auto_mode.is_none()
        && !cluster.fargate.iter().any(runs_dns)
        && pools.iter().all(|pool| pool.desired == 0)
        && !has_instances
}

fn addon_problems(cluster: &Cluster, addons: &[LiveAddon], is_idle: bool) -> Vec<String> {
    let lacks_nodes = |addon: &LiveAddon| {
        addon.status == "DEGRADED"
            && addon.issues.iter().all(|it| it.starts_with("InsufficientNumberOfReplicas"))
    };
    let mut problems = Vec::new();
    for wanted in cluster.addons.iter().filter(|addon| addon.delivery != Delivery::Helm) {
        match addons.iter().find(|addon| addon.name == wanted.package) {
            None => problems.push(format!("add-on {} is not installed", wanted.package)),
            Some(addon) if addon.status == "ACTIVE" || (is_idle && lacks_nodes(addon)) => {}
            Some(addon) => problems
                .push(with_causes(format!("add-on {} is {}", addon.name, addon.status), &addon.issues)),
        }
    }
    problems
}

struct Groups {
    managed: Vec<NodeGroup>,
    scaling: Vec<ScalingGroup>,
}

/// `nodes` is `None` if they cannot be listed.
fn pools(
    Eks { aws, cluster, .. }: &Eks,
    Groups { managed: node_groups, scaling: groups }: &Groups,
    nodes: Option<&[Node]>,
    excused: &[String],
    problems: &mut Vec<String>,
) -> Result<Vec<PoolHealth>> {
    let is_excused = |name: Option<&String>| name.is_some_and(|name| excused.contains(name));
    let mut pools = Vec::new();
    for pool in &cluster.pools {
        // A pool that is being replaced has two node groups.
        let is_own = |group: &&NodeGroup| {
            pool.managed && has_label_of(pool, &group.labels) && group.status != "DELETING"
        };
        let node_group =
            node_groups.iter().filter(is_own).min_by_key(|group| is_excused(group.scaling_group.as_ref()));
        let name = if pool.managed {
            node_group.and_then(|group| group.scaling_group.clone())
        } else {
            Some(group_name(cluster, pool))
        };
        let group = groups.iter().find(|group| Some(&group.name) == name.as_ref());
        let health = pool_health(pool, group, nodes);
        // Without the nodes, an instance that is missing altogether still shows.
        let in_service = group.map(|group| group.instances.iter().filter(|it| it.in_service).count());
        if let Some(ready) = health.ready.or(in_service)
            && ready < health.desired as usize
            && !is_excused(name.as_ref())
        {
            let mut causes: Vec<String> = node_group.iter().flat_map(|group| group.issues.clone()).collect();
            if let Some(group) = group {
                causes.extend(aws.last_scaling_failure(&group.name)?);
            }
            problems.push(with_causes(
                format!("pool {} has {ready} of {} nodes Ready", pool.name, health.desired),
                &causes,
            ));
        }
        pools.push(health);
    }
    pools.extend(cluster.karpenter_pools.iter().map(|pool| karpenter_pool(pool, nodes)));
    Ok(pools)
}

/// With no `group`, as after a hand edit of its name, the pool's nodes are told by their label.
fn pool_health(pool: &Pool, group: Option<&ScalingGroup>, nodes: Option<&[Node]>) -> PoolHealth {
    let instances: Vec<&Instance> =
        group.iter().flat_map(|group| &group.instances).filter(|instance| !instance.is_terminating).collect();
    let is_member = |node: &Node| match group {
        Some(_) => instances.iter().any(|instance| node.instance_id.as_ref() == Some(&instance.id)),
        None => has_label_of(pool, &node.labels),
    };
    let ready = nodes.map(|nodes| nodes.iter().filter(|node| node.ready && is_member(node)).count());
    let (min, desired, max) = match group {
        Some(group) => (group.size.min, group.size.desired, group.size.max),
        None => (pool.size.min, pool.size.min, pool.size.max),
    };
    let outdated = instances.iter().filter(|instance| instance.outdated && !pool.managed).count();
    PoolHealth { name: pool.name.clone(), managed: pool.managed, ready, desired, min, max, outdated }
}

fn has_label_of(pool: &Pool, labels: &Tags) -> bool {
    labels.get(POOL_LABEL) == Some(&pool.name)
}

/// Karpenter decides how many nodes it has, so whichever number that is, it is the right one.
fn karpenter_pool(pool: &Pool, nodes: Option<&[Node]>) -> PoolHealth {
    let own = || nodes.into_iter().flatten().filter(|node| node.labels.get(POOL_LABEL) == Some(&pool.name));
    let count = own().count().try_into().unwrap_or(u32::MAX);
    let ready = nodes.map(|_| own().filter(|node| node.ready).count());
    PoolHealth { name: pool.name.clone(), ready, desired: count, max: count, ..PoolHealth::default() }
}

pub fn karpenter_problems(cluster: &Cluster, nodes: &[Node]) -> Vec<String> {
    cluster
        .karpenter_pools
        .iter()
        .filter_map(|pool| stuck_nodes(&pool.name, nodes, Timestamp::now()))
        .collect()
}

/// Karpenter's nodes come and go at any time, and are not Ready while they do.
fn stuck_nodes(pool: &str, nodes: &[Node], now: Timestamp) -> Option<String> {
    const MINUTES: i64 = 10;
    let is_stuck = |node: &&Node| {
        !node.ready && node.since.is_some_and(|since| now.as_second() - since.as_second() > MINUTES * 60)
    };
    let own = nodes.iter().filter(|node| node.labels.get(POOL_LABEL).is_some_and(|name| name == pool));
    let names: Vec<&str> = own.filter(is_stuck).map(|node| node.name.as_str()).collect();
    (!names.is_empty()).then(|| {
        format!("pool {pool} has had {} not Ready for over {MINUTES} minutes", abridged(&names, ", "))
    })
}

pub fn with_causes(problem: String, causes: &[String]) -> String {
    if causes.is_empty() { problem } else { format!("{problem} ({})", causes.join("; ")) }
}

/// `None` if there are no problems.
pub fn joined(problems: &[String]) -> Option<String> {
    if problems.is_empty() { None } else { Some(problems.join("; ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_of_karpenters_gets_ten_minutes_to_become_ready() {
        let is_stuck = |pool, ready, seconds| {
            let labels = [(POOL_LABEL.to_owned(), "apps".to_owned())].into();
            let node = Node { labels, ready, since: Timestamp::from_second(0).ok(), ..Node::default() };
            stuck_nodes(pool, &[node], Timestamp::from_second(seconds).unwrap()).is_some()
        };
        assert!(is_stuck("apps", false, 601));
        assert!(
            !is_stuck("apps", false, 600) && !is_stuck("apps", true, 601) && !is_stuck("other", false, 601)
        );
    }
}
