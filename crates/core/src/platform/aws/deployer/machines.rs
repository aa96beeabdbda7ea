//! Launch templates, Auto Scaling groups, key pairs and single instances.

use super::network::{allow, use_subnets};
use super::{Actions, PolicyBuilder, iam};
use crate::requirements::Grant;
use crate::spec::Reference;

const KEY_PAIRS: Actions = Actions {
    kinds: "aws_key_pair",
    what: "key pairs",
    reads: "DescribeKeyPairs",
    creation: Some(("ImportKeyPair", "key-pair")),
    changes: "DeleteKeyPair",
};

const TEMPLATES: Actions = Actions {
    kinds: "aws_launch_template",
    what: "launch templates",
    reads: "DescribeLaunchTemplateVersions DescribeLaunchTemplates",
    creation: Some(("CreateLaunchTemplate", "launch-template")),
    changes: "CreateLaunchTemplateVersion DeleteLaunchTemplate RunInstances",
};

const INSTANCES: Actions = Actions {
    kinds: "aws_instance",
    what: "the jump host",
    reads: "DescribeImages DescribeInstanceCreditSpecifications DescribeInstanceTypes DescribeInstances DescribeTags \
            DescribeVolumes DescribeVpcs",
    creation: Some(("RunInstances", "instance")),
    changes: "ModifyInstanceAttribute RunInstances TerminateInstances",
};

const PLACEMENT_GROUPS: Actions = Actions {
    kinds: "aws_placement_group",
    what: "placement groups",
    reads: "DescribePlacementGroups",
    creation: Some(("CreatePlacementGroup", "placement-group")),
    changes: "DeletePlacementGroup",
};

/// What `RunInstances` is checked against, besides the template, the instance, its subnet and its groups.
const LAUNCH_RESOURCES: [&str; 5] = ["image", "key-pair", "network-interface", "snapshot", "volume"];

pub fn add(policy: &mut PolicyBuilder) {
    allow(policy, &KEY_PAIRS);
    allow(policy, &PLACEMENT_GROUPS);
    for (path, kind) in [
        ("placement.group_name", "placement-group"),
        (
            "capacity_reservation_specification.capacity_reservation_target.capacity_reservation_id",
            "capacity-reservation",
        ),
    ] {
        if policy.stack.of_type(TEMPLATES.kinds).iter().any(|template| template.sets(path)) {
            let reason = "Launches nodes in placement groups and reserved capacity";
            policy.write(Grant::new(reason, "ec2", "RunInstances").on(any_of(policy, &[kind])));
        }
    }
    if allow(policy, &TEMPLATES) {
        launch_from_templates(policy);
    }
    if allow(policy, &INSTANCES) {
        let reason = "Starts the jump host";
        policy.write(Grant::new(reason, "ec2", "RunInstances").on(any_of(policy, &LAUNCH_RESOURCES)));
        use_subnets(policy, reason, "RunInstances");
        let settings = Grant::new("Reads the jump host", "ec2", "DescribeInstanceAttribute");
        policy.read(policy.if_tagged(settings.on([policy.arn("ec2", "instance/*")])));
    }
    supplied_templates(policy);
    own_groups(policy);
    groups_of_eks(policy);
}

/// Auto Scaling and EKS accept a launch template only from a caller who may launch it. This grants all but the
/// permission on the template itself.
pub fn launch_from_templates(policy: &mut PolicyBuilder) {
    policy.creators.insert("RunInstances");
    let reason = "A group accepts a launch template only from a caller who may launch it";
    let launch = |arns| Grant::new(reason, "ec2", "RunInstances").on(arns);
    let parts = any_of(policy, &[&LAUNCH_RESOURCES[..], &["instance", "security-group", "subnet"]].concat());
    let templates = policy.arn("ec2", "launch-template/*");
    policy.write(launch(parts).when_matches("ArnLike", "ec2:LaunchTemplate", &[&templates]));
    // A spot request has no `ec2:LaunchTemplate` condition key.
    policy.write(launch(any_of(policy, &["spot-instances-request"])));
}

fn supplied_templates(policy: &mut PolicyBuilder) {
    let paths = [
        "launch_template.id",
        "mixed_instances_policy.launch_template.launch_template_specification.launch_template_id",
    ];
    let stack = policy.stack;
    for group in stack.of_type("aws_autoscaling_group aws_eks_node_group") {
        let is_own = |path| matches!(group.value(path), Some(Reference::Terraform(code)) if stack.referenced_by(&code).is_some());
        let Some(path) = paths.into_iter().find(|path| group.sets(path) && !is_own(path)) else { continue };
        let id = stack.pattern(group, path);
        launch_from_templates(policy);
        policy.describe("Reads launch templates", "ec2", TEMPLATES.reads);
        let template = policy.arn("ec2", &format!("launch-template/{id}"));
        policy
            .write(Grant::new("Launches from a template of your own", "ec2", "RunInstances").on([template]));
        if group.kind == "aws_autoscaling_group" {
            iam::pass_unknown(policy, &format!("launch template {id}"));
        }
    }
}

fn any_of(policy: &PolicyBuilder, kinds: &[&str]) -> Vec<String> {
    kinds.iter().map(|kind| policy.shared_arn(&format!("{kind}/*"))).collect()
}

pub fn group_arn(policy: &PolicyBuilder, name: &str) -> String {
    policy.arn("autoscaling", &format!("autoScalingGroup:*:autoScalingGroupName/{name}"))
}

fn own_groups(policy: &mut PolicyBuilder) {
    let changes = "CreateAutoScalingGroup CreateOrUpdateTags DeleteAutoScalingGroup DeleteTags ResumeProcesses \
                   SetInstanceProtection SuspendProcesses UpdateAutoScalingGroup";
    for group in policy.stack.of_type("aws_autoscaling_group") {
        let arn = group_arn(policy, &policy.stack.pattern(group, "name"));
        let grant = |reason, actions| Grant::new(reason, "autoscaling", actions).on([arn.clone()]);
        policy.write(grant("Manages the pools' groups", changes));
        policy.write(grant("Terminates a node once it is drained", "TerminateInstanceInAutoScalingGroup"));
        if group.sets("enabled_metrics") {
            let actions = "DisableMetricsCollection EnableMetricsCollection";
            policy.write(grant("Manages the pools' groups", actions));
        }
        if group.sets("target_group_arns") {
            attach(policy, |actions| grant("Attaches pools to their target groups", actions));
        }
        iam::link(policy, "autoscaling");
    }
}

fn groups_of_eks(policy: &mut PolicyBuilder) {
    let (groups, cluster) = (group_arn(policy, "eks-*"), policy.cluster);
    let grant = |reason, actions| {
        Grant::new(reason, "autoscaling", actions)
            .on([groups.clone()])
            .when("aws:ResourceTag/eks:cluster-name", &cluster.name)
    };
    if policy.stack.has("aws_eks_node_group") {
        let reason = "Terminates a managed pool's node once it is drained";
        policy.write(grant(reason, "TerminateInstanceInAutoScalingGroup"));
    }
    if policy.stack.has("aws_autoscaling_attachment") {
        attach(policy, |actions| grant("Attaches pools to their target groups", actions));
    }
    if policy.stack.has("aws_autoscaling_group_tag") {
        policy.describe("Reads the tags of managed pools' groups", "autoscaling", "DescribeTags");
        policy.write(grant("Tags managed pools' groups", "CreateOrUpdateTags DeleteTags"));
    }
}

fn attach(policy: &mut PolicyBuilder, grant: impl FnOnce(&'static str) -> Grant) {
    policy.write(grant("AttachLoadBalancerTargetGroups DetachLoadBalancerTargetGroups"));
    let waits = Grant::new("Waits for target groups", "autoscaling", "DescribeLoadBalancerTargetGroups");
    policy.write(policy.in_region(waits.and("elasticloadbalancing", "DescribeTargetHealth")));
}
