//! The guards against losing data or another cluster, in whole runs.

use serde_json::{Value, json};
use terrakeel_clients::terraform::{Action, ERRORED_STATE};
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::Code;

use super::project::Project;
use super::scenarios::{
    create, delete, eks_new_launch_template, eks_renamed_pool, gce_renamed_pool, kops_changed, store,
};
use crate::testing::change;

const IN_A_CLOUD: [fn() -> Project; 3] = [eks_renamed_pool, kops_changed, gce_renamed_pool];

/// The steps that `down` has shown by the time it asks.
fn steps_of_down(mut project: Project) -> String {
    project.user.declines = true;
    project.assert_refused(Project::down, Code::Usage);
    let steps: Vec<String> = project.summaries.into_iter().flat_map(|summary| summary.steps).collect();
    steps.join("\n")
}

#[test]
fn the_state_of_another_region_or_account_stops_up_and_down() {
    for (arn, code) in [
        ("arn:aws:ec2:us-east-1:123456789012:vpc/vpc-1", Code::StateMismatch),
        ("arn:aws:ec2:eu-west-1:210987654321:vpc/vpc-1", Code::WrongAccount),
    ] {
        for scenario in [eks_renamed_pool, kops_changed] {
            for command in [Project::up, Project::down] {
                let mut project = scenario();
                store(&mut project.world(), "aws_vpc.main", json!({"arn": arn}));
                project.assert_refused(command, code);
            }
        }
    }
}

#[test]
fn another_state_store_is_refused_with_the_name_of_the_old_one() {
    let scenario = || {
        let project = kops_changed();
        let mut world = project.world();
        let manifests = world.root("infra").outputs.get_mut("kops_manifests").unwrap();
        *manifests = manifests.as_str().unwrap().replace("s3://shop-state", "s3://old/shop.k8s.local").into();
        world.kops_store = None;
        drop(world);
        project
    };
    scenario().assert_refused(Project::up, Code::ImpossibleChange);
    let errors = scenario().plan().err().unwrap();
    assert!(
        errors.iter().all(|error| error.message.contains("is s3://old, and cannot change")),
        "{errors:?}"
    );
}

#[test]
fn deletion_protection_in_the_state_or_only_in_the_spec_stops_down() {
    for scenario in IN_A_CLOUD {
        let mut project = scenario();
        store(&mut project.world(), "aws_db_instance.own", json!({"deletion_protection": true}));
        project.assert_refused(Project::down, Code::ProtectedResource);
    }
    let mut project = eks_renamed_pool();
    project.edit_spec(|cluster| {
        let Cluster::Eks(cluster) = cluster else { unreachable!() };
        cluster.control_plane.deletion_protection = true;
    });
    project.assert_refused(Project::down, Code::ProtectedResource);
}

#[test]
fn a_public_address_and_a_release_are_deleted_only_if_they_are_named() {
    for scenario in IN_A_CLOUD {
        let mut project = scenario();
        delete(&mut project.world(), "aws_eip.own", json!({}));
        project.world().root("kubernetes").pending[0].action = Action::Delete;
        project.assert_refused(Project::up, Code::ProtectedResource);

        project.allow_destroy.push("aws_eip.own".to_owned());
        project.up().unwrap_err();
        assert!(project.world().root("kubernetes").state.contains_key("helm_release.release_app"));

        project.allow_destroy.push("helm_release.release_app".to_owned());
        project.up().unwrap();
        assert!(project.world().root("kubernetes").state.is_empty());
    }
}

#[test]
fn down_names_each_claim_before_it_asks() {
    for scenario in [eks_renamed_pool, kops_changed] {
        let steps = steps_of_down(scenario());
        assert!(steps.contains("Keep volume vol-1 (claim shop/data)"), "{steps}");
    }
}

#[test]
fn down_on_kops_says_that_old_versions_of_the_ca_stay() {
    let steps = steps_of_down(kops_changed());
    assert!(
        steps.contains("with the CA and etcd's backups; a versioned bucket keeps old versions"),
        "{steps}"
    );
}

#[test]
fn an_empty_errored_state_is_not_pushed() {
    let mut project = eks_renamed_pool();
    project.plan().unwrap();
    fs_err::write(project.path("infra").join(ERRORED_STATE), "").unwrap();
    project.assert_refused(Project::up, Code::StateMismatch);
}

#[test]
fn a_lost_directory_gets_its_subnets_cidrs_back_even_if_its_first_up_fails() {
    let scenario = || {
        let project = eks_new_launch_template();
        let mut world = project.world();
        world.root("state").pending.push(create("aws_s3_bucket_policy.state", json!({})));
        store(&mut world, "aws_vpc.main", json!({"cidr_block": "10.0.0.0/16"}));
        for (zone, cidr) in [("az1", "10.0.160.0/20"), ("az2", "10.0.128.0/20"), ("az3", "10.0.144.0/20")] {
            let subnet = json!({"availability_zone_id": format!("euw1-{zone}"), "cidr_block": cidr});
            store(&mut world, &format!("aws_subnet.private_{zone}"), subnet);
        }
        drop(world);
        project
    };
    let network = |project: &Project| fs_err::read_to_string(project.path("infra/network.tf")).unwrap();
    let (mut in_order, mut recovered) = (eks_new_launch_template(), scenario());
    in_order.up().unwrap();
    recovered.up().unwrap();
    assert_ne!(network(&recovered), network(&in_order));

    let mut interrupted = scenario();
    interrupted.world().failing_call = recovered.world().calls.iter().position(|call| call.is_write);
    interrupted.up().unwrap_err();
    interrupted.up().unwrap();
    assert!(network(&interrupted) == network(&recovered), "the subnets have other CIDRs");
}

#[test]
fn a_running_eks_cluster_keeps_its_vpc() {
    let mut project = eks_renamed_pool();
    let vpc = change("aws_vpc.main", Action::Replace, json!({"id": "vpc-1"}), Value::Null);
    let mut world = project.world();
    world.root("infra").state.get_mut("aws_eks_cluster.main").unwrap()["vpc_config"] =
        json!([{"vpc_id": "vpc-1"}]);
    world.root("infra").pending.push(vpc);
    drop(world);
    project.assert_refused(Project::up, Code::ImpossibleChange);
}

#[test]
fn gce_deletes_no_worker_without_the_ca_certificate() {
    let mut project = gce_renamed_pool();
    project.plan().unwrap();
    fs_err::remove_file(project.path("ansible/ca.crt")).unwrap();
    project.assert_refused(Project::up, Code::ForeignHost);
}

#[test]
fn a_plan_that_the_audit_cannot_read_is_not_applied() {
    for scenario in IN_A_CLOUD {
        let mut project = scenario();
        project.world().has_newer_terraform = true;
        project.assert_refused(Project::up, Code::InvalidPlan);
    }
}

#[test]
fn up_on_kops_refuses_iam_sign_in_in_china() {
    let spec = "name: shop\nplatform: kops\nregion: cn-north-1\nkubernetes: 1.36.4\nkops: {adminRole: true}";
    Project::new(spec, crate::testing::World::default()).assert_refused(Project::up, Code::IneffectiveField);
}
