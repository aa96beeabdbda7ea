//! Whether the API, the nodes, DNS, the CNI and the releases work.

use terrakeel_clients::aws::ScalingGroup;
use terrakeel_clients::kubernetes::{Kubernetes, Node};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result, abridged};
use terrakeel_core::spec::Cni;

use super::context::{Context, KopsOnAws, Locked};
use super::{api, kubeconfig, mappings};
use crate::platform::aws::drain::{node_of, uncordon_kept_nodes};
use crate::platform::aws::unmanaged::open_ports;
use crate::runner::Verified;
use crate::status::unmanaged::{self, bound_admins};
use crate::status::workloads::{Expected, Installed, System, excuse_non_admin};
use crate::status::{Health, PoolHealth};

/// The last stage of `up`.
pub fn verify(cx: &mut Locked) -> Result<Verified> {
    let kubernetes = api::wait(cx)?;
    uncordon_kept_nodes(cx, &*cx.platform.aws, &*kubernetes)?;
    wait_until_valid(cx)?;
    let kubeconfig = kubeconfig::write(cx)?;
    let (endpoint, mut health) = (cx.admin_kubeconfig()?.server, Health::default());
    wait_until_none(cx, || {
        health = observe(&cx.platform, &*kubernetes, endpoint.clone())?;
        health.unverified.clone().into_result()?;
        Ok(health.problems.clone())
    })?;
    Ok(Verified { health, kubeconfig })
}

/// For `status`, which also reports what was added outside Terraform.
pub fn status(cx: &Context, kubernetes: &dyn Kubernetes, endpoint: &str) -> Result<Health> {
    let (name, mut ports, mut health) = (cx.cluster.name(), Ok(Vec::new()), Ok(Health::default()));
    cx.platform.aws.side_by_side(&mut [&mut |aws| ports = open_ports(aws, name)], &mut || {
        health = observe(&cx.platform, kubernetes, endpoint.to_owned());
    });
    let mut health = health?;
    if !health.unverified.has_errors() {
        let releases = Expected::releases_of(cx.cluster).releases;
        let admins = vec![mappings::unlisted_admins(cx, kubernetes), bound_admins(kubernetes, &releases)];
        unmanaged::report(&mut health, admins, ports);
    }
    Ok(health)
}

/// Asks only Auto Scaling and the API, so that it needs no kops.
fn observe(platform: &KopsOnAws, kubernetes: &dyn Kubernetes, endpoint: String) -> Result<Health> {
    let mut health = Health { name: platform.cluster.name.clone(), endpoint, ..Health::default() };
    let nodes = kubernetes.nodes();
    health.pools = pools(platform, nodes.as_deref().ok(), &mut health.problems)?;
    match nodes {
        Ok(nodes) => health.nodes = nodes,
        Err(errors) => health.unverified = excuse_non_admin(kubernetes, errors),
    }
    if health.unverified.has_errors() {
        let version = platform.cluster.kubernetes.to_string();
        return Ok(Health { status: "UNKNOWN".to_owned(), version, ..health });
    }
    let cni = match platform.cluster.pods.cni {
        Cni::AmazonVpc => Some(System::VPC_CNI),
        Cni::Calico => Some(System::CALICO),
        Cni::Cilium => Some(System::CILIUM),
        Cni::Bridge | Cni::Kubenet | Cni::None => None,
    };
    let system = [System::DNS].into_iter().chain(cni).collect();
    let expected = Expected { system, ..Expected::own_releases(&platform.cluster) };
    // The first is the control plane.
    let is_idle = health.pools.iter().skip(1).all(|pool| pool.desired == 0);
    Installed::read(kubernetes, expected)?.report(&mut health, is_idle);
    Ok(Health { status: "ACTIVE".to_owned(), version: kubernetes.version()?, ..health })
}

/// `nodes` is `None` if they cannot be listed.
fn pools(
    platform: &KopsOnAws,
    nodes: Option<&[Node]>,
    problems: &mut Vec<String>,
) -> Result<Vec<PoolHealth>> {
    let KopsOnAws { aws, cluster, .. } = platform;
    let (live, mut pools) = (aws.scaling_groups(&cluster.name)?, Vec::new());
    for group in cluster.groups() {
        let names: Vec<String> = if group.resource_name == cluster.control_plane.resource_name {
            cluster.control_plane_names().map(|name| format!("{name}.masters.{}", cluster.name)).collect()
        } else {
            vec![format!("{}.{}", group.name, cluster.name)]
        };
        let own: Vec<&ScalingGroup> = live.iter().filter(|live| names.contains(&live.name)).collect();
        // A group that is missing counts at its minimum.
        let missing =
            u32::try_from(names.len() - own.len()).unwrap_or(u32::MAX).saturating_mul(group.size.min);
        let total =
            |count: fn(&ScalingGroup) -> u32| own.iter().map(|group| count(group)).sum::<u32>() + missing;
        let (min, desired, max) =
            (total(|it| it.size.min), total(|it| it.size.desired), total(|it| it.size.max));
        let instances =
            || own.iter().flat_map(|group| &group.instances).filter(|instance| !instance.is_terminating);
        let ready = nodes.map(|nodes| {
            instances().filter_map(|instance| node_of(instance, nodes)).filter(|node| node.ready).count()
        });
        // Without the nodes, a machine that is missing altogether still shows.
        let working = ready.unwrap_or_else(|| instances().filter(|instance| instance.in_service).count());
        if working < desired as usize {
            let mut causes = Vec::new();
            for group in &own {
                causes.extend(aws.last_scaling_failure(&group.name)?);
            }
            let problem = format!("{} has {working} of {desired} nodes Ready", group.name);
            problems.push(match causes.first() {
                Some(cause) => format!("{problem} ({cause})"),
                None => problem,
            });
        }
        let outdated = own.iter().map(|group| outdated_in(group)).sum();
        pools.push(PoolHealth {
            name: group.name.clone(),
            managed: false,
            ready,
            desired,
            min,
            max,
            outdated,
        });
    }
    Ok(pools)
}

/// kops's groups launch `$Latest`, whose number shows only in the newest machine.
fn outdated_in(group: &ScalingGroup) -> usize {
    let newest = group.instances.iter().filter_map(|it| it.template_version).max();
    group
        .instances
        .iter()
        .filter(|it| !it.is_terminating && (it.outdated || it.template_version < newest))
        .count()
}

/// Waits only for the spec's pools: one that is being removed may be broken, and that may be why.
pub fn wait_for_pools(cx: &Context, kubernetes: &dyn Kubernetes) -> Result<()> {
    cx.console.phase("Waiting for nodes");
    wait_until_none(cx, || {
        let mut problems = Vec::new();
        pools(&cx.platform, Some(&kubernetes.nodes()?), &mut problems)?;
        Ok(problems)
    })
}

pub fn wait_until_valid(cx: &mut Locked) -> Result<()> {
    if !cx.platform.is_validated {
        cx.console.phase("Validating the cluster");
        let kops = cx.kops()?;
        wait_until_none(cx, || kops.validate())?;
        cx.platform.is_validated = true;
    }
    Ok(())
}

fn wait_until_none(cx: &Context, mut problems: impl FnMut() -> Result<Vec<String>>) -> Result<()> {
    let remaining = cx.wait(|| {
        let problems = problems()?;
        Ok((!problems.is_empty()).then(|| abridged(&problems, "; ")))
    })?;
    let Some(remaining) = remaining else { return Ok(()) };
    let help = "`aws ec2 get-console-output` shows a machine's boot, and `kubectl get pods --all-namespaces` what is \
                not running; fix that, and run `terrakeel up` again";
    Err(Diagnostic::error(Code::Unhealthy, remaining, help).into())
}
