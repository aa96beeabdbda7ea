//! Clusters that are about to be created, changed or deleted. Each has all the root modules of its platform.

use serde_json::{Value, json};
use terrakeel_clients::kops::{self, Manifests};
use terrakeel_clients::kubernetes::{Owner, OwnerKind, Volume};
use terrakeel_clients::terraform::{Action, Change};
use terrakeel_core::addons::karpenter::NODE_ROLE;
use terrakeel_core::cluster::POOL_LABEL;

use super::project::Project;
use crate::testing::{World, change, state};

const COMMON: &str = "\
name: shop
state: {bucket: shop-state, create: true}
helm: {releases: {app: {chart: app, repository: 'https://charts.example', version: 1.0.0}}}";

pub fn create(address: &str, after: Value) -> Change {
    change(address, Action::Create, Value::Null, after)
}

pub fn delete(world: &mut World, address: &str, before: Value) {
    store(world, address, before.clone());
    world.root("infra").pending.push(change(address, Action::Delete, before, Value::Null));
}

fn update(world: &mut World, address: &str, before: Value, after: Value) {
    store(world, address, before.clone());
    world.root("infra").pending.push(change(address, Action::Update, before, after));
}

pub fn store(world: &mut World, address: &str, attributes: Value) {
    world.root("infra").state.insert(address.to_owned(), attributes);
}

/// Has a state bucket, and a Helm release to install.
fn empty_account() -> World {
    let mut world = World::default();
    world.root("state").state.insert("aws_s3_bucket.state".to_owned(), json!({}));
    world.root("kubernetes").pending.push(create("helm_release.release_app", json!({})));
    world
}

/// Has a volume, and a Helm release to upgrade.
fn running(version: &str) -> World {
    let mut world = World { version: Some(version.to_owned()), ..empty_account() };
    let [before, after] = ["old", "new"].map(|values| json!({"values": [values]}));
    world.root("kubernetes").state.insert("helm_release.release_app".to_owned(), before.clone());
    world.root("kubernetes").pending =
        vec![change("helm_release.release_app", Action::Update, before, after)];
    let (name, id, claim) = ("pv-1".to_owned(), "vol-1".to_owned(), Some("shop/data".to_owned()));
    world.volumes.push(Volume { name, id, claim, is_retained: false });
    world
}

fn eks(pools: &str, world: World) -> Project {
    Project::new(
        &format!("platform: eks\nregion: eu-west-1\nkubernetes: '1.35'\npools: {pools}\n{COMMON}"),
        world,
    )
}

fn eks_cluster(version: &str) -> Value {
    let access = json!([{"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": true}]);
    json!({"name": "shop", "version": version, "access_config": access})
}

fn scaling_group(pool: &str, template: u32) -> Value {
    let template = json!([{"version": template.to_string()}]);
    json!({"name": format!("shop-pool-{pool}"), "desired_capacity": 1, "max_size": 1, "launch_template": template})
}

const WEB: &str = "{web: {managed: false, size: 1}}";

fn running_eks(version: &str) -> World {
    let mut world = running(version);
    store(&mut world, "aws_eks_cluster.main", eks_cluster(version));
    store(&mut world, "aws_autoscaling_group.pool_web", scaling_group("web", 1));
    world.add_group("shop-pool-web", 1);
    world
}

pub fn eks_new() -> Project {
    let mut world = empty_account();
    world.root("infra").pending = vec![
        create("aws_eks_cluster.main", eks_cluster("1.35")),
        create("aws_autoscaling_group.pool_web", scaling_group("web", 1)),
    ];
    eks(WEB, world)
}

/// Pool `web`, with node i-1, becomes pool `api`.
pub fn eks_renamed_pool() -> Project {
    let mut world = running_eks("1.35");
    world.root("infra").pending.push(create("aws_autoscaling_group.pool_api", scaling_group("api", 1)));
    delete(&mut world, "aws_autoscaling_group.pool_web", scaling_group("web", 1));
    eks("{api: {managed: false, size: 1}}", world)
}

pub fn eks_new_launch_template() -> Project {
    let mut world = running_eks("1.35");
    update(&mut world, "aws_autoscaling_group.pool_web", scaling_group("web", 1), scaling_group("web", 2));
    eks(WEB, world)
}

pub fn eks_two_versions_behind() -> Project {
    let mut world = running_eks("1.33");
    update(&mut world, "aws_eks_cluster.main", eks_cluster("1.33"), eks_cluster("1.35"));
    eks(WEB, world)
}

/// It was upgraded an hour ago, and the rollback is named.
pub fn eks_one_version_ahead() -> Project {
    let mut world = running_eks("1.36");
    update(&mut world, "aws_eks_cluster.main", eks_cluster("1.36"), eks_cluster("1.35"));
    update(&mut world, "aws_autoscaling_group.pool_web", scaling_group("web", 1), scaling_group("web", 2));
    world.ami_version = Some("1.35");
    world.upgraded_at = Some(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(1));
    let mut project = eks(WEB, world);
    project.allow_destroy = vec!["rollback/1.35".to_owned()];
    project
}

fn node_group(name: &str, pool: &str, nodes: u32) -> Value {
    json!({
        "node_group_name": name, "labels": {POOL_LABEL: pool}, "resources": [{"autoscaling_groups": [{"name": name}]}],
        "scaling_config": [{"min_size": nodes, "desired_size": nodes, "max_size": nodes}],
    })
}

/// Managed pool `web` (i-1) is replaced, and managed pool `jobs` (i-2 and i-3) shrinks to one node.
pub fn eks_changed_managed_pools() -> Project {
    let mut world = running("1.35");
    store(&mut world, "aws_eks_cluster.main", eks_cluster("1.35"));
    world.add_node_group("web-old", "web", 1);
    world.add_node_group("jobs", "jobs", 2);
    let (web, jobs) = ("aws_eks_node_group.pool_web", "aws_eks_node_group.pool_jobs");
    update(&mut world, web, node_group("web-old", "web", 1), node_group("web-new", "web", 1));
    world.root("infra").pending[0].action = Action::Replace;
    update(&mut world, jobs, node_group("jobs", "jobs", 2), node_group("jobs", "jobs", 1));
    eks("{web: {size: 1}, jobs: {size: 1}}", world)
}

/// Has Karpenter, and a pool that may be scaled to zero.
pub fn eks_with_karpenter() -> Project {
    eks(
        "{web: {managed: false, size: {min: 0, desired: 1, max: 1}}, burst: {karpenter: {}}}",
        running_eks("1.35"),
    )
}

pub fn eks_outdated_fargate_node() -> Project {
    let world = World { outdated_fargate_nodes: vec!["fargate-1".to_owned()], ..running_eks("1.35") };
    eks("{web: {managed: false, size: 1}}\nfargate: {jobs: {selectors: [{namespace: jobs}]}}", world)
}

/// The run that created the cluster ended before EKS had finished.
pub fn eks_interrupted_creation() -> Project {
    let mut world = running_eks("1.35");
    world.root("infra").tainted.push("aws_eks_cluster.main".to_owned());
    eks(WEB, world)
}

/// The state of `infra/` is in a local file, and newer than the copy in the spec's bucket.
pub fn eks_local_state() -> Project {
    let project = eks(WEB, running_eks("1.35"));
    project.render();
    let local = state(&[("aws_eks_cluster.main", eks_cluster("1.35"))]);
    project.write("infra/terraform.tfstate", &local.text().replace(r#""serial":1"#, r#""serial":2"#));
    project
}

pub fn eks_with_karpenter_and_a_load_balancer() -> Project {
    let mut world = running_eks("1.35");
    store(&mut world, &format!("aws_iam_instance_profile.{NODE_ROLE}"), json!({}));
    world.objects =
        ["nodepools/burst", "nodeclaims/burst-1"].map(|it| format!("/apis/karpenter.sh/v1/{it}")).into();
    world.load_balancers.push(Owner {
        kind: OwnerKind::Service,
        namespace: "shop".into(),
        name: "web".into(),
    });
    eks(WEB, world)
}

fn kops_manifests(pools: &[&str]) -> String {
    let etcd = ["main", "events"].map(|name| json!({"name": name, "etcdMembers": [{"name": "1"}]}));
    let cluster = json!({
        "kind": "Cluster",
        "metadata": {"name": "shop.k8s.local", "annotations": {"terrakeel/owner": "owner"}},
        "spec": {
            "kubernetesVersion": "1.36.4", "networkID": "vpc-1", "nonMasqueradeCIDR": "100.64.0.0/10",
            "api": {"loadBalancer": {"type": "Public", "securityGroupOverride": "sg-1"}},
            "configBase": "s3://shop-state", "etcdClusters": etcd, "networking": {"cilium": {}},
            "topology": {"dns": {"type": "None"}},
            "kubelet": {"anonymousAuth": false}, "subnets": [{"name": "private-eu-west-1a", "type": "Private", "zone": "eu-west-1a"}],
        },
    });
    let mut documents = vec![cluster.to_string()];
    for (name, role) in pools.iter().map(|pool| (*pool, "Node")).chain([("control-plane-1", "Master")]) {
        let iam = json!({"profile": "arn:aws:iam::123456789012:instance-profile/nodes"});
        let group = json!({
            "kind": "InstanceGroup",
            "metadata": {"name": name, "labels": {"kops.k8s.io/cluster": "shop.k8s.local"}},
            "spec": {"role": role, "securityGroupOverride": "sg-1", "iam": iam},
        });
        documents.push(group.to_string());
    }
    documents.join("\n---\n")
}

fn kops(mut world: World) -> Project {
    world.root("state").state.insert("aws_s3_bucket.kops".to_owned(), json!({}));
    world.root("infra").outputs.insert("kops_manifests".to_owned(), kops_manifests(&["web"]).into());
    let spec = format!(
        "platform: kops\nregion: eu-west-1\nkubernetes: 1.36.4\npools: {{web: {{size: 1}}}}\n{COMMON}"
    );
    Project::new(&spec.replace("name: shop", "name: shop.k8s.local"), world)
}

pub fn kops_new() -> Project {
    let mut world = empty_account();
    world.root("infra").pending.push(create("terraform_data.owner", json!({"id": "owner"})));
    let (kind, name) = ("AutoscalingGroup".to_owned(), "web.shop.k8s.local".to_owned());
    world.kops_changes.push(kops::Change { action: kops::Action::Create, kind, name, details: Vec::new() });
    kops(world)
}

fn running_kops(pools: &[&str]) -> World {
    let mut world = running("1.36");
    store(&mut world, "terraform_data.owner", json!({"id": "owner"}));
    let stored = Manifests::parse(&kops_manifests(pools)).unwrap();
    for group in &stored.groups {
        world.add_group(&stored.aws_name(group), 1);
    }
    World { kops_store: Some(stored), ..world }
}

pub fn kops_unchanged() -> Project {
    kops(running_kops(&["web"]))
}

/// The control plane (i-3) and pool `web` (i-1) are outdated. Pool `old` (i-2) is removed, and with it its role.
pub fn kops_changed() -> Project {
    let mut world = running_kops(&["web", "old"]);
    world.root("infra").pending.push(create("aws_iam_role_policy.web", json!({})));
    let role = json!({"name": "shop.k8s.local-pool-old-eu-west-1", "tags_all": {"terrakeel/cluster": "shop.k8s.local"}});
    delete(&mut world, "aws_iam_role.pool_old", role);
    world.kops_outdated = vec!["control-plane-1".to_owned(), "web".to_owned()];
    kops(world)
}

fn hosts(world: World) -> Project {
    let spec = "platform: hosts\nkubernetes: 1.36.4\ncontrolPlane: {hosts: {cp1: 192.168.10.11}}\n\
                pools: {web: {hosts: {w1: 192.168.10.21}}}";
    let common = COMMON.replace("state: {bucket: shop-state, create: true}\n", "");
    let (hosts, playbook_steps) =
        (vec!["cp1".to_owned(), "w1".to_owned()], vec!["Configure the hosts".to_owned()]);
    Project::new(&format!("{spec}\n{common}"), World { hosts, playbook_steps, ..world })
}

pub fn hosts_new() -> Project {
    hosts(empty_account())
}

pub fn hosts_unchanged() -> Project {
    hosts(running("1.36"))
}

pub fn hosts_one_version_behind() -> Project {
    hosts(World { is_upgrade: true, ..running("1.35") })
}

fn gce(mut world: World) -> Project {
    let machines = json!({"shop-control-plane-1": {"zone": "europe-west1-b", "address": "10.0.0.2"}});
    let outputs = &mut world.root("infra").outputs;
    outputs.insert("machines".to_owned(), machines);
    for name in ["ssh_account", "ssh_key_secret", "inventory", "ssh_config"] {
        outputs.insert(name.to_owned(), name.into());
    }
    world.playbook_steps.push("Join the cluster".to_owned());
    let spec = "platform: gce\nregion: europe-west1\nkubernetes: 1.36.4\ngce: {project: example-project, ssh: iap}\n\
                controlPlane: {count: 1}\npools: {web: {size: 1}}";
    Project::new(&format!("{spec}\n{COMMON}"), world)
}

const CONTROL_PLANE: &str = "google_compute_instance.control_plane_1";
const WORKER: &str = "google_compute_per_instance_config.web_1";

pub fn gce_new() -> Project {
    let mut world = empty_account();
    world.root("infra").pending = vec![
        create("google_service_account.ansible", json!({"project": "example-project"})),
        create(CONTROL_PLANE, json!({"name": "shop-control-plane-1"})),
        create(WORKER, json!({"name": "shop-web-b-1"})),
    ];
    gce(world)
}

pub fn gce_renamed_pool() -> Project {
    let mut world = World { has_ssh_key: true, ..running("1.36") };
    world.hosts = vec!["shop-control-plane-1".to_owned(), "shop-old-b-1".to_owned()];
    store(&mut world, "google_compute_network.main", json!({"name": "shop", "project": "example-project"}));
    store(&mut world, CONTROL_PLANE, json!({"name": "shop-control-plane-1"}));
    world.root("infra").pending.push(create(WORKER, json!({"name": "shop-web-b-1"})));
    delete(&mut world, "google_compute_per_instance_config.pool_old_a_1", json!({"name": "shop-old-b-1"}));
    gce(world)
}
