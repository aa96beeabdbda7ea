//! Whether DNS, the CNI and the Helm releases run, on any platform.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use terrakeel_clients::kubernetes::{Declared, Kubernetes, Node, Probe, Release, ReleaseId, Workload};
use terrakeel_core::addons::Delivery;
use terrakeel_core::addons::karpenter::{self, CRD_RELEASE, POOLS_RELEASE};
use terrakeel_core::cluster::{Cluster, Common, Manifest};
use terrakeel_core::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use terrakeel_core::platform::eks;

use super::health::{AddonHealth, Health};

pub const SYSTEM: &str = "kube-system";
/// The time that a DaemonSet's pods get to start on a new node.
const START_TIME: SignedDuration = SignedDuration::from_mins(2);

/// What the spec has a cluster run.
#[derive(Default)]
pub struct Expected {
    pub system: Vec<System>,
    pub releases: Vec<ReleaseId>,
    /// The names of the releases that are known to have a workload.
    pub controllers: Vec<String>,
}

/// DNS or the CNI.
pub struct System {
    /// The add-on that it is reported as.
    pub name: &'static str,
    /// The label `k8s-app` of its workloads in kube-system.
    pub app: &'static str,
    /// If not, it is judged only if it is there.
    pub is_required: bool,
}

impl System {
    pub const DNS: Self = Self { name: "coredns", app: "kube-dns", is_required: true };
    pub const VPC_CNI: Self = Self { name: "vpc-cni", app: "aws-node", is_required: true };
    pub const CALICO: Self = Self { name: "calico-node", app: "calico-node", is_required: true };
    pub const CILIUM: Self = Self { name: "cilium", app: "cilium", is_required: true };

    pub fn required_if(self, is_required: bool) -> Self {
        Self { is_required, ..self }
    }
}

impl Expected {
    pub fn releases_of(cluster: &Cluster) -> Self {
        match cluster {
            Cluster::Eks(cluster) => Self::releases_on_eks(cluster),
            _ => Self::own_releases(cluster.common()),
        }
    }

    /// Those of `helm.releases`, and those that hold the manifests.
    pub fn own_releases(cluster: &Common) -> Self {
        let releases = cluster.releases.iter().map(|it| id(&it.namespace, &it.name));
        let manifests = cluster.manifests.iter().map(|it| id(Manifest::RELEASE_NAMESPACE, &it.release));
        Self { releases: releases.chain(manifests).collect(), ..Self::default() }
    }

    pub fn releases_on_eks(cluster: &eks::Cluster) -> Self {
        let controllers: Vec<String> =
            cluster.addons_by(Delivery::Helm).map(|addon| addon.name.clone()).collect();
        let mut releases: Vec<ReleaseId> = cluster
            .addons_by(Delivery::Helm)
            .map(|addon| id(addon.definition.namespace(), &addon.name))
            .collect();
        if cluster.addon(&karpenter::ADDON).is_some() {
            releases.push(id(SYSTEM, CRD_RELEASE));
        }
        if !cluster.karpenter_pools.is_empty() {
            releases.push(id(SYSTEM, POOLS_RELEASE));
        }
        releases.extend(Self::own_releases(cluster).releases);
        Self { system: Vec::new(), releases, controllers }
    }
}

fn id(namespace: &str, name: &str) -> ReleaseId {
    ReleaseId { namespace: namespace.to_owned(), name: name.to_owned() }
}

/// What of that is in the cluster.
pub struct Installed {
    expected: Expected,
    /// By the release's index, without those that cannot be read. `None` if it is not installed.
    releases: BTreeMap<usize, Option<Release>>,
    /// By namespace, without those that cannot be read.
    workloads: BTreeMap<String, Vec<Workload>>,
    /// Why some cannot be read.
    pub unread: Diagnostics,
}

/// How much of the cluster can run pods.
#[derive(Clone, Copy)]
struct Capacity<'a> {
    nodes: &'a [Node],
    /// The pools are meant to have no node, so no pod can be expected to run.
    is_idle: bool,
}

impl Installed {
    pub fn read(kubernetes: &dyn Kubernetes, mut expected: Expected) -> Result<Self> {
        let (mut releases, mut workloads, mut unread) =
            (BTreeMap::new(), BTreeMap::new(), Diagnostics::default());
        if expected.releases.is_empty() && expected.system.is_empty() {
            return Ok(Self { expected, releases, workloads, unread });
        }
        for (index, answer) in kubernetes.releases(&expected.releases)?.into_iter().enumerate() {
            match answer {
                Ok(release) => drop(releases.insert(index, release)),
                Err(errors) => unread.append(errors),
            }
        }
        let declared = releases.values().flatten().flat_map(|release| &release.workloads);
        let mut namespaces: Vec<String> = declared.map(|it| it.id.namespace.clone()).collect();
        namespaces.extend(expected.releases.iter().map(|id| id.namespace.clone()));
        namespaces.extend(expected.system.first().map(|_| SYSTEM.to_owned()));
        if expected.system.iter().any(|system| system.app == System::VPC_CNI.app) {
            namespaces.push("calico-system".to_owned());
        }
        namespaces.sort();
        namespaces.dedup();
        for (namespace, answer) in namespaces.iter().zip(kubernetes.workloads(&namespaces)?) {
            match answer {
                Ok(found) => drop(workloads.insert(namespace.clone(), found)),
                Err(errors) => unread.append(errors),
            }
        }
        // Calico's and Cilium's guides have the user delete the VPC CNI's DaemonSet.
        let is_other_cni = |it: &Workload| {
            [System::CALICO.app, System::CILIUM.app].iter().any(|app| it.app.as_deref() == Some(app))
        };
        if workloads.values().flatten().any(is_other_cni) {
            for system in expected.system.iter_mut().filter(|system| system.app == System::VPC_CNI.app) {
                system.is_required = false;
            }
        }
        Ok(Self { expected, releases, workloads, unread: excuse_non_admin(kubernetes, unread) })
    }

    /// The workloads that a deployed release has lost.
    pub fn deleted(&self) -> Vec<(&ReleaseId, &Declared)> {
        let mut deleted = Vec::new();
        for (index, release) in &self.releases {
            let deployed = release.iter().filter(|release| release.status == "deployed");
            let lost = deployed.flat_map(|release| &release.workloads).filter(|it| self.is_deleted(it));
            deleted.extend(lost.map(|declared| (&self.expected.releases[*index], declared)));
        }
        deleted
    }

    /// The names of the required parts of the system that have no workload.
    pub fn missing_system(&self) -> Vec<&'static str> {
        let is_missing =
            |it: &&System| it.is_required && self.of_system(it).is_some_and(|own| own.is_empty());
        self.expected.system.iter().filter(is_missing).map(|it| it.name).collect()
    }

    /// Adds a row for each, and a problem for each issue.
    pub fn report(&self, health: &mut Health, is_idle: bool) {
        let capacity = Capacity { nodes: &health.nodes, is_idle };
        for found in self.expected.system.iter().filter_map(|system| self.system(system, capacity)) {
            health
                .problems
                .extend(found.issues.iter().map(|issue| format!("add-on {}: {issue}", found.name)));
            // EKS may call an add-on active for a while after its pods have gone.
            match health.addons.iter_mut().find(|addon| addon.name == found.name) {
                Some(addon) if !found.issues.is_empty() => {
                    addon.status = found.status;
                    addon.issues.extend(found.issues);
                }
                Some(_) => {}
                None => health.addons.push(found),
            }
        }
        for (index, id) in self.expected.releases.iter().enumerate() {
            let found = self.release(id, self.releases.get(&index), capacity);
            health.problems.extend(found.issues.iter().map(|issue| format!("release {}: {issue}", id.name)));
            health.releases.push(AddonHealth { namespace: Some(id.namespace.clone()), ..found });
        }
        for reason in self.unread.iter() {
            if !health.unverified.contains(reason) {
                health.unverified.push(reason.clone());
            }
        }
    }

    /// `None` if kube-system cannot be read.
    fn of_system(&self, system: &System) -> Option<Vec<&Workload>> {
        Some(self.workloads.get(SYSTEM)?.iter().filter(|it| it.app.as_deref() == Some(system.app)).collect())
    }

    fn system(&self, system: &System, capacity: Capacity) -> Option<AddonHealth> {
        let Some(own) = self.of_system(system) else {
            return system.is_required.then(|| row(system.name, "", "UNKNOWN", Vec::new()));
        };
        let Some(first) = own.first() else {
            let issue = format!("{SYSTEM} has no workload with the label k8s-app={}", system.app);
            return system.is_required.then(|| row(system.name, "", "MISSING", vec![issue]));
        };
        // Unlike an application, a cluster with nodes cannot do without DNS.
        let is_stopped = own.iter().all(|it| it.id.kind == "Deployment" && it.wanted == 0);
        if is_stopped && !capacity.is_idle {
            return Some(row(
                system.name,
                &first.version,
                "DEGRADED",
                vec![format!("{} is scaled to zero", first.id)],
            ));
        }
        Some(judge(system.name, &first.version, &own, Vec::new(), capacity))
    }

    /// `record` is `None` if Helm's record cannot be read.
    fn release(&self, id: &ReleaseId, record: Option<&Option<Release>>, capacity: Capacity) -> AddonHealth {
        let all = || self.workloads.values().flatten();
        let release = match record {
            Some(Some(release)) => release,
            Some(None) => return row(&id.name, "", "MISSING", vec!["it is not installed".to_owned()]),
            None => {
                let own: Vec<&Workload> = all().filter(|it| it.release.as_ref() == Some(id)).collect();
                let is_known = self.expected.controllers.contains(&id.name)
                    && self.workloads.contains_key(&id.namespace);
                if own.is_empty() && is_known {
                    return row(&id.name, "", "MISSING", vec!["it has no workload".to_owned()]);
                }
                let found = judge(&id.name, "", &own, Vec::new(), capacity);
                return if found.issues.is_empty() {
                    row(&id.name, "", "UNKNOWN", Vec::new())
                } else {
                    found
                };
            }
        };
        let Release { status, chart_version, workloads } = release;
        if status != "deployed" {
            let word = if status.starts_with("pending") { "PENDING" } else { "FAILED" };
            return row(&id.name, chart_version, word, vec![format!("Helm reports it as {status}")]);
        }
        let deleted = workloads.iter().filter(|it| self.is_deleted(it));
        let issues = deleted.map(|it| format!("{} has been deleted", it.id)).collect();
        let own: Vec<&Workload> = all().filter(|live| workloads.iter().any(|it| it.id == live.id)).collect();
        let found = judge(&id.name, chart_version, &own, issues, capacity);
        let is_all_read = workloads.iter().all(|it| self.workloads.contains_key(&it.id.namespace));
        if found.issues.is_empty() && !is_all_read {
            row(&id.name, chart_version, "UNKNOWN", Vec::new())
        } else {
            found
        }
    }

    fn is_deleted(&self, declared: &Declared) -> bool {
        self.workloads
            .get(&declared.id.namespace)
            .is_some_and(|live| live.iter().all(|it| it.id != declared.id))
    }
}

fn judge(
    name: &str,
    version: &str,
    own: &[&Workload],
    mut issues: Vec<String>,
    capacity: Capacity,
) -> AddonHealth {
    let short: Vec<&&Workload> = own.iter().filter(|it| lacks_pods(it, capacity.nodes)).collect();
    if !capacity.is_idle {
        issues
            .extend(short.iter().map(|it| format!("{} has {} of {} pods Ready", it.id, it.ready, it.wanted)));
    }
    let is_stopped = !own.is_empty() && own.iter().all(|it| it.wanted == 0);
    let status = if !issues.is_empty() {
        "DEGRADED"
    } else if is_stopped || !short.is_empty() {
        "IDLE"
    } else {
        "ACTIVE"
    };
    row(name, version, status, issues)
}

fn lacks_pods(workload: &Workload, nodes: &[Node]) -> bool {
    let Workload { wanted, ready, .. } = *workload;
    if ready >= wanted {
        return false;
    }
    // It has no condition for this, and updates one pod at a time.
    if workload.id.kind == "StatefulSet" {
        return ready == 0 || wanted - ready > 1;
    }
    if workload.id.kind != "DaemonSet" {
        return ready == 0 || !workload.is_available;
    }
    // Nodes come and go at any time, and one that stays NotReady is its pool's problem. Fargate runs no DaemonSet.
    let is_new =
        |node: &Node| node.since.is_some_and(|since| Timestamp::now().duration_since(since) < START_TIME);
    let excused = nodes.iter().filter(|node| !node.ready || is_new(node) || node.is_on_fargate()).count();
    ready.saturating_add(excused as u64) < wanted
}

fn row(name: &str, version: &str, status: &str, issues: Vec<String>) -> AddonHealth {
    let [name, version, status] = [name, version, status].map(str::to_owned);
    AddonHealth { name, namespace: None, version, status, issues }
}

/// The roles `edit` and `view` may not read everything, which says nothing against the cluster.
pub fn excuse_non_admin(kubernetes: &dyn Kubernetes, errors: Diagnostics) -> Diagnostics {
    if errors.has_errors() && kubernetes.probe().is_ok_and(|probe| probe == Probe::NotAdmin) {
        return errors.into_iter().map(|error| Diagnostic { severity: Severity::Warning, ..error }).collect();
    }
    errors
}

#[cfg(test)]
mod tests {
    use terrakeel_clients::kubernetes::WorkloadId;

    use super::*;

    fn workload(kind: &'static str, ready: u64, wanted: u64) -> Workload {
        Workload { id: WorkloadId { kind, ..WorkloadId::default() }, ready, wanted, ..Workload::default() }
    }

    #[test]
    fn a_deployment_may_lack_the_pods_that_its_strategy_allows_but_not_all() {
        let available = |ready| Workload { is_available: true, ..workload("Deployment", ready, 4) };
        assert!(!lacks_pods(&available(3), &[]));
        assert!(lacks_pods(&available(0), &[]) && lacks_pods(&workload("Deployment", 3, 4), &[]));
    }

    #[test]
    fn a_stateful_set_may_lack_one_pod_unless_it_is_its_last() {
        let lacks = |ready, wanted| lacks_pods(&workload("StatefulSet", ready, wanted), &[]);
        assert!(!lacks(4, 5) && lacks(3, 5) && lacks(0, 1));
    }

    #[test]
    fn a_daemon_set_may_lack_the_pods_of_new_and_unready_nodes() {
        let node = |ready, minutes| Node {
            ready,
            since: Some(Timestamp::now() - SignedDuration::from_mins(minutes)),
            ..Node::default()
        };
        let nodes = [node(true, 60), node(true, 1), node(false, 60)];
        assert!(!lacks_pods(&workload("DaemonSet", 1, 3), &nodes));
        assert!(lacks_pods(&workload("DaemonSet", 0, 3), &nodes));
    }
}
