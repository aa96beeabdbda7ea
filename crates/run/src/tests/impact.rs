//! What a run says that it will do to workloads, and what it asks.

use serde_json::json;
use terrakeel_clients::terraform::Action;
use terrakeel_core::diagnostic::Code;

use super::project::Project;
use super::scenarios::{
    create, delete, eks_changed_managed_pools, eks_new, eks_new_launch_template, eks_outdated_fargate_node,
    eks_renamed_pool, eks_two_versions_behind, gce_new, gce_renamed_pool, hosts_new, hosts_unchanged,
    kops_changed, kops_new, kops_unchanged,
};
use crate::impact::{Fate, Impact};
use crate::summary::Summary;
use crate::testing::{change, codes};

fn impact(project: &Project) -> Impact {
    project.summaries.iter().map(Summary::impact).max().unwrap()
}

#[test]
fn a_first_up_asks_once() {
    for scenario in [eks_new, kops_new, hosts_new, gce_new] {
        let mut project = scenario();
        project.up().unwrap();
        let [question] = &project.user.questions[..] else { panic!("{:?}", project.user.questions) };
        assert!(question.starts_with("Create cluster shop"), "{question}");
        assert_eq!(impact(&project), Impact::None);
    }
}

#[test]
fn a_first_up_asks_again_if_a_later_stage_does_more_than_create() {
    let mut project = eks_new();
    let mut world = project.world();
    let release = &mut world.root("kubernetes").pending[0];
    (release.action, release.before) = (Action::Update, json!({"values": ["old"]}));
    drop(world);
    project.up().unwrap();
    assert_eq!(project.user.questions, ["Create cluster shop? yes", "Apply this to kubernetes/? yes"]);
}

#[test]
fn the_retry_of_a_first_up_replaces_a_failed_gateway_without_a_name() {
    let mut project = eks_new();
    let gateway = change("aws_nat_gateway.a", Action::Replace, json!({"id": "nat-1"}), json!({}));
    project.world().root("infra").pending.push(gateway);
    project.up().unwrap();
    assert_eq!(impact(&project), Impact::None);
}

#[test]
fn a_plan_counts_the_nodes_of_each_pool() {
    let drained = |scenario: fn() -> Project| {
        let mut project = scenario();
        project.plan().unwrap();
        assert_eq!(impact(&project), Impact::Restart);
        let nodes = project.summaries.into_iter().flat_map(|summary| summary.nodes);
        nodes.map(|nodes| (nodes.pool, nodes.fate, nodes.count)).collect::<Vec<_>>()
    };
    let one = |pool: &str, fate| (pool.to_owned(), fate, 1);
    assert_eq!(drained(eks_new_launch_template), [one("web", Fate::Replaced)]);
    assert_eq!(drained(eks_renamed_pool), [one("web", Fate::Removed)]);
    assert_eq!(drained(eks_changed_managed_pools), [one("jobs", Fate::Removed), one("web", Fate::Replaced)]);
    assert_eq!(drained(gce_renamed_pool), [one("old", Fate::Removed)]);
    assert!(drained(kops_changed).contains(&one("old", Fate::Removed)));
}

#[test]
fn shrinking_a_kops_pool_is_an_outage_if_a_budget_blocks_the_drain() {
    let names_with_a_budget_on = |node: &str| {
        let mut project = kops_unchanged();
        let mut world = project.world();
        let manifests = world.root("infra").outputs.get_mut("kops_manifests").unwrap();
        *manifests =
            manifests.as_str().unwrap().replace(r#""role":"Node""#, r#""maxSize":0,"role":"Node""#).into();
        world.blocked_nodes.push(node.to_owned());
        drop(world);
        project.plan().unwrap();
        project.summaries.iter().flat_map(Summary::names_to_allow).collect::<Vec<_>>()
    };
    // The control plane node is i-2.
    assert_eq!(names_with_a_budget_on("i-1"), ["pool/web"]);
    assert_eq!(names_with_a_budget_on("i-2"), [""; 0]);
}

#[test]
fn a_node_that_an_interrupted_upgrade_left_cordoned_takes_pods_once_it_is_back() {
    let is_outage = |annotation: &str, batches: &[&'static str], uncordoned: &[&'static str]| {
        let mut project = hosts_unchanged();
        let status =
            json!({"allocatable": {"pods": "9"}, "conditions": [{"type": "Ready", "status": "True"}]});
        let taint = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
        let w1 = json!({
            "metadata": {"name": "w1", "annotations": {annotation: "true"}},
            "spec": {"unschedulable": true, "taints": [taint]},
            "status": status,
        });
        let w2 = json!({"metadata": {"name": "w2"}, "status": status});
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
        let pod = json!({
            "metadata": {"name": "web", "namespace": "shop", "ownerReferences": [owner]},
            "spec": {"nodeName": "w2", "containers": []},
            "status": {"phase": "Running"},
        });
        let mut world = project.world();
        world.lists.extend([("/api/v1/nodes", vec![w1, w2]), ("/api/v1/pods", vec![pod])]);
        world.upgrade_batches = batches.iter().map(|node| vec![*node]).collect();
        world.uncordoned_nodes = uncordoned.to_vec();
        world.playbook_steps.push("Upgrade the kubelets".to_owned());
        drop(world);
        project.plan().unwrap();
        impact(&project) == Impact::Outage
    };
    let own = "terrakeel/cordoned";
    assert!(!is_outage(own, &["w1", "w2"], &[]));
    assert!(!is_outage(own, &["w2"], &["w1"]));
    assert!(is_outage(own, &["w2", "w1"], &[]));
    assert!(is_outage(own, &["w2"], &[]));
    assert!(is_outage("example.com/cordoned", &["w1", "w2"], &[]));
}

#[test]
fn a_loss_is_named_with_a_flag_or_at_the_prompt() {
    let scenario = || {
        let project = eks_renamed_pool();
        delete(&mut project.world(), "a_new_type.mine", json!({}));
        project.world().bare_pods.push("i-1".to_owned());
        project
    };
    let mut project = scenario();
    project.plan().unwrap();
    let names: Vec<String> = project.summaries.iter().flat_map(Summary::names_to_allow).collect();
    assert_eq!(names, ["a_new_type.mine", "pod/shop/debug"]);
    assert_eq!(impact(&project), Impact::DataLoss);
    assert_eq!(codes(&project.up().unwrap_err()), [Code::ProtectedResource; 2]);
    assert_eq!(project.writes(), [""; 0]);

    project.user.is_interactive = true;
    project.user.declines = true;
    project.assert_refused(Project::up, Code::Usage);

    let mut project = scenario();
    project.user.is_interactive = true;
    project.allow_destroy.push("a_new_type.mine".to_owned());
    project.up().unwrap();
    assert!(project.user.questions[0].starts_with("data-loss: pod/shop/debug has no controller"));
    assert!(project.user.questions[0].ends_with(". pod/shop/debug"));
    assert_eq!(project.user.questions[1], "Apply this to infra/? yes");
}

#[test]
fn a_saved_plan_does_not_cover_a_drain_that_became_due_later() {
    let mut project = eks_outdated_fargate_node();
    project.world().root("infra").pending.push(create("aws_ec2_tag.a", json!({})));
    let nodes = std::mem::take(&mut project.world().outdated_fargate_nodes);
    let saved = project.plan().unwrap();
    project.world().outdated_fargate_nodes = nodes;
    assert_eq!(codes(&project.apply(saved).unwrap_err()), [Code::StalePlan]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn an_upgrade_stops_or_asks_before_it_rolls_a_pool_that_the_plan_did_not_name() {
    for is_interactive in [false, true] {
        let mut project = eks_two_versions_behind();
        project.user.is_interactive = is_interactive;
        let fake = project.fake();
        project.user.meanwhile =
            Some(Box::new(move || fake.0.borrow_mut().groups[0].instances[0].outdated = true));
        let outcome = project.up();
        let has_drained = project.writes().iter().any(|write| write.starts_with("kubernetes.drain"));
        assert_eq!(has_drained, is_interactive);
        if is_interactive {
            assert!(project.user.questions[1].starts_with("The plan did not show this step (restart)"));
        } else {
            assert_eq!(codes(&outcome.unwrap_err()), [Code::StalePlan]);
        }
    }
}
