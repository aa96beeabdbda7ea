//! What a run changes, in which order, and when it changes nothing.

use serde_json::json;
use terrakeel_core::diagnostic::Code;

use super::project::Project;
use super::scenarios::{
    eks_changed_managed_pools, eks_interrupted_creation, eks_local_state, eks_new, eks_new_launch_template,
    eks_outdated_fargate_node, eks_renamed_pool, eks_two_versions_behind,
    eks_with_karpenter_and_a_load_balancer, gce_new, gce_renamed_pool, hosts_new, hosts_one_version_behind,
    kops_changed, kops_new,
};
use crate::summary::Status;
use crate::testing::codes;

const NEW: [fn() -> Project; 4] = [eks_new, kops_new, hosts_new, gce_new];
const RUNNING: [fn() -> Project; 4] =
    [eks_renamed_pool, kops_changed, hosts_one_version_behind, gce_renamed_pool];
const UPGRADE_RELEASE: &str = "terraform.apply Update helm_release.release_app";

fn writes_of_up(mut project: Project) -> Vec<String> {
    project.up().unwrap();
    project.writes()
}

#[test]
fn a_plan_changes_nothing_and_takes_no_lease() {
    for scenario in NEW.into_iter().chain(RUNNING) {
        let mut project = scenario();
        project.plan().unwrap();
        assert!(project.summaries.iter().any(|summary| summary.status == Status::Planned));
        assert!(project.world().calls.iter().all(|call| !call.is_write && call.method != "lease.take"));
    }
}

#[test]
fn nothing_changes_if_the_user_declines() {
    for scenario in RUNNING {
        for command in [Project::up, Project::down] {
            let mut project = scenario();
            project.user.declines = true;
            project.assert_refused(command, Code::Usage);
        }
    }
}

#[test]
fn the_lease_is_taken_before_the_first_change_and_losing_it_stops_the_run() {
    for scenario in RUNNING {
        for command in [Project::up, Project::down] {
            let mut project = scenario();
            project.world().is_lease_lost = true;
            project.assert_refused(command, Code::Busy);
        }
    }
}

#[test]
fn a_cluster_whose_api_is_down_is_repaired_only_with_skip_lease() {
    for scenario in RUNNING {
        let mut project = scenario();
        project.world().is_api_down = true;
        project.assert_refused(Project::up, Code::KubernetesFailed);
    }

    let mut project = hosts_one_version_behind();
    project.world().is_api_down = true;
    project.skip_lease = true;
    project.up().unwrap();
    assert_eq!(project.writes(), ["ansible.apply up", UPGRADE_RELEASE]);
    assert_eq!(codes(&project.user.warnings), [Code::UpgradeUnchecked, Code::Busy]);
}

#[test]
fn a_pod_with_no_controller_is_deleted_only_if_it_is_named() {
    let removed_nodes =
        [(eks_renamed_pool(), "i-1"), (kops_changed(), "i-2"), (gce_renamed_pool(), "shop-old-b-1")];
    for (mut project, node) in removed_nodes {
        project.world().bare_pods.push(node.to_owned());
        project.plan().unwrap();
        assert!(codes(&project.user.warnings).contains(&Code::ProtectedResource));

        // kops has applied infra/ by the time it knows which nodes it drains.
        assert_eq!(codes(&project.up().unwrap_err()), [Code::ProtectedResource]);
        assert!(project.writes().iter().all(|write| write.starts_with("terraform.apply Create aws_iam")));

        project.allow_destroy.push("pod/shop/debug".to_owned());
        project.up().unwrap();
    }
}

#[test]
fn a_guard_that_cannot_ask_warns_in_a_plan_and_stops_up() {
    let mut project = eks_renamed_pool();
    project.world().failing_method = Some("kubernetes.list");
    project.plan().unwrap();
    assert_eq!(codes(&project.user.warnings), [Code::ProtectedResource]);
    project.assert_refused(Project::up, Code::KubernetesFailed);
}

#[test]
fn an_upgrade_that_cannot_be_checked_needs_skip_lease() {
    for scenario in [eks_two_versions_behind, hosts_one_version_behind] {
        let mut project = scenario();
        project.world().failing_method = Some("kubernetes.deprecated_apis");
        project.plan().unwrap();
        assert!(codes(&project.user.warnings).contains(&Code::UpgradeUnchecked));
        project.assert_refused(Project::up, Code::KubernetesFailed);
        project.skip_lease = true;
        project.up().unwrap();
    }
}

#[test]
fn a_saved_plan_makes_the_same_changes_as_up() {
    for scenario in [eks_renamed_pool, eks_new_launch_template, hosts_one_version_behind] {
        let mut project = scenario();
        let saved = project.plan().unwrap();
        assert!(project.apply(saved).unwrap());
        assert_eq!(project.writes(), writes_of_up(scenario()));
    }
}

#[test]
fn a_saved_plan_applies_no_root_and_no_step_that_it_did_not_show() {
    let mut project = eks_new();
    let saved = project.plan().unwrap();
    assert!(!project.apply(saved).unwrap());
    assert!(project.writes().iter().all(|write| !write.contains("helm_release")));
    assert_eq!(project.summaries.last().unwrap().status, Status::Pending);

    let mut project = hosts_one_version_behind();
    let saved = project.plan().unwrap();
    project.world().playbook_steps.push("Reset w1".to_owned());
    assert_eq!(codes(&project.apply(saved).unwrap_err()), [Code::StalePlan]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn eks_creates_the_new_pool_before_it_drains_and_deletes_the_old() {
    let expected = [
        "terraform.apply Create aws_autoscaling_group.pool_api",
        "kubernetes.cordon i-1",
        "kubernetes.drain i-1",
        "terraform.apply Delete aws_autoscaling_group.pool_web",
        UPGRADE_RELEASE,
    ];
    assert_eq!(writes_of_up(eks_renamed_pool()), expected);
}

#[test]
fn eks_drains_managed_nodes_itself_once_the_replacement_exists() {
    let expected = [
        "terraform.move_resource aws_eks_node_group.pool_web",
        "terraform.apply Create aws_eks_node_group.pool_web",
        "aws.resize_node_group jobs",
        "kubernetes.drain i-2",
        "aws.terminate_and_shrink i-2",
        "terraform.apply Update aws_eks_node_group.pool_jobs",
        "kubernetes.cordon i-1",
        "kubernetes.drain i-1",
        "terraform.apply Delete aws_eks_node_group.replaced_web-old",
        UPGRADE_RELEASE,
    ];
    assert_eq!(writes_of_up(eks_changed_managed_pools()), expected);
}

#[test]
fn eks_puts_its_state_in_order_before_the_releases_and_replaces_fargate_nodes_after_them() {
    let untaint = "terraform.untaint aws_eks_cluster.main";
    assert_eq!(writes_of_up(eks_interrupted_creation()), [untaint, UPGRADE_RELEASE]);
    assert_eq!(writes_of_up(eks_local_state()), ["terraform.push_state infra", UPGRADE_RELEASE]);
    assert_eq!(writes_of_up(eks_outdated_fargate_node()), [UPGRADE_RELEASE, "kubernetes.drain fargate-1"]);
}

#[test]
fn eks_rolls_a_pool_after_the_releases_and_adds_a_node_before_it_drains_one() {
    let expected = [
        "terraform.apply Update aws_autoscaling_group.pool_web",
        UPGRADE_RELEASE,
        "aws.resize_scaling_group shop-pool-web",
        "kubernetes.drain i-1",
        "aws.terminate_and_shrink i-1",
        "aws.resize_scaling_group shop-pool-web",
    ];
    assert_eq!(writes_of_up(eks_new_launch_template()), expected);
}

#[test]
fn a_failed_roll_marks_infra_as_failed() {
    let mut project = eks_new_launch_template();
    project.world().failing_method = Some("kubernetes.drain");
    project.up().unwrap_err();
    let statuses: Vec<Status> = project.summaries.iter().map(|summary| summary.status).collect();
    assert_eq!(statuses, [Status::Unchanged, Status::Failed, Status::Applied]);
}

#[test]
fn eks_upgrades_one_version_at_a_time_with_the_releases_in_between() {
    let expected = [
        "terraform.apply Update aws_eks_cluster.main 1.34",
        UPGRADE_RELEASE,
        "terraform.apply Update aws_eks_cluster.main 1.35",
    ];
    assert_eq!(writes_of_up(eks_two_versions_behind()), expected);
}

#[test]
fn eks_retains_volumes_first_and_deletes_what_controllers_made_while_they_run() {
    let mut project = eks_with_karpenter_and_a_load_balancer();
    project.down().unwrap();
    let expected = [
        "kubernetes.retain pv-1",
        "kubernetes.delete_owner web",
        "kubernetes.delete /apis/karpenter.sh/v1/nodepools/burst",
        "kubernetes.delete /apis/karpenter.sh/v1/nodeclaims/burst-1",
        "terraform.apply Delete helm_release.release_app",
        "terraform.apply Delete aws_autoscaling_group.pool_web, Delete aws_eks_cluster.main, \
         Delete aws_iam_instance_profile.karpenter_nodes",
    ];
    assert_eq!(project.writes(), expected);
}

#[test]
fn kops_rolls_the_control_plane_first_and_deletes_a_role_after_its_pool() {
    let expected = [
        "terraform.apply Create aws_iam_role_policy.web",
        "kops.replace",
        "kops.update control plane",
        "kops.roll control-plane-1",
        "kops.update all",
        "kops.roll web",
        "kubernetes.cordon i-2",
        "kubernetes.drain i-2",
        "kops.delete_group old",
        "kops.update prune",
        "terraform.apply Delete aws_iam_role.pool_old",
        UPGRADE_RELEASE,
    ];
    assert_eq!(writes_of_up(kops_changed()), expected);
}

#[test]
fn gce_joins_the_new_worker_before_it_drains_and_deletes_the_old() {
    let expected = [
        "terraform.apply Create google_compute_per_instance_config.web_1",
        "ansible.apply up",
        "ansible.remove_workers shop-old-b-1",
        "terraform.apply Delete google_compute_per_instance_config.pool_old_a_1",
        "kubernetes.delete /api/v1/nodes/shop-old-b-1",
        UPGRADE_RELEASE,
    ];
    assert_eq!(writes_of_up(gce_renamed_pool()), expected);
}

#[test]
fn a_machine_with_a_local_volume_is_deleted_only_if_the_volume_is_named() {
    let mut project = gce_renamed_pool();
    let node = json!({"key": "metadata.name", "operator": "In", "values": ["shop-old-b-1"]});
    let spec = json!({
        "local": {"path": "/data"},
        "claimRef": {"namespace": "shop", "name": "db"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchFields": [node]}]}},
    });
    project.world().objects.push("/api/v1/nodes/shop-old-b-1".to_owned());
    project.world().persistent_volumes.push(json!({"metadata": {"name": "db"}, "spec": spec}));

    project.assert_refused(Project::up, Code::ProtectedResource);

    project.allow_destroy.push("volume/db".to_owned());
    project.up().unwrap();
}
