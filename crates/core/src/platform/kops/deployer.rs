//! The calls of kops itself: see `upup/pkg/fi/cloudup/awstasks`, and `pkg/resources/aws` for deletion.
//!
//! Its resources are identified by the ownership tag, which the controllers' volumes and load balancers have too.

use super::{Cluster, events};
use crate::platform::aws::NodeIdentity;
use crate::platform::aws::deployer::network::use_subnets;
use crate::platform::aws::deployer::state::s3_arn;
use crate::platform::aws::deployer::{PolicyBuilder, iam, machines, services};
use crate::requirements::Grant;
use crate::requirements::deployer::OWN_ACCOUNT;

const BALANCING: &str = "elasticloadbalancing";

const READS: [(&str, &str); 5] = [
    (
        "ec2",
        "DescribeAvailabilityZones DescribeImages DescribeInstanceTypes DescribeInstances DescribeInternetGateways \
         DescribeKeyPairs DescribeLaunchTemplateVersions DescribeLaunchTemplates DescribeNatGateways \
         DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroupRules DescribeSecurityGroups \
         DescribeSubnets DescribeTags DescribeVolumes DescribeVpcs",
    ),
    ("autoscaling", "DescribeAutoScalingGroups DescribeLifecycleHooks DescribeTags DescribeWarmPool"),
    (
        BALANCING,
        "DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeTags \
         DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth",
    ),
    ("events", "ListRules"),
    ("sqs", "ListQueues"),
];

pub fn add(policy: &mut PolicyBuilder, cluster: &Cluster) {
    for (service, actions) in READS {
        policy.describe("kops compares the account with its manifests", service, actions);
    }
    policy.read(Grant::new("kops checks the region's name, in any region", "ec2", "DescribeRegions"));
    store(policy, cluster);
    groups(policy, cluster);
    balancer(policy);
    services::queues(policy, &[policy.arn("sqs", &events::queue_name(&cluster.name))], "");
    let rules = events::rule_names(&cluster.name).map(|name| policy.arn("events", &format!("rule/{name}")));
    services::rules(policy, &rules, "", "");
    dns(policy, cluster);
    issuer_discovery(policy, cluster);
    deletion(policy);
}

fn if_created_as_owned(policy: &PolicyBuilder, grant: Grant) -> Grant {
    grant.when(&format!("aws:RequestTag/{}", policy.cluster.ownership_tag()), "owned")
}

fn change_owned(policy: &mut PolicyBuilder, reason: &str, service: &str, actions: &str) {
    policy.write(policy.owned(Grant::new(reason, service, actions).on([policy.arn(service, "*")])));
}

fn store(policy: &mut PolicyBuilder, cluster: &Cluster) {
    let url = cluster.store.url(OWN_ACCOUNT);
    let place = url.trim_start_matches("s3://");
    let bucket = s3_arn(policy, place.split('/').next().unwrap_or_default());
    let files = s3_arn(policy, &format!("{place}/{}/*", cluster.name));
    let finds = "GetBucketLocation GetEncryptionConfiguration ListBucket";
    let (reads, writes) = ("kops reads its state store", "kops writes to its state store");
    let grant = |reason, actions, arn: &String| Grant::new(reason, "s3", actions).on([arn.clone()]);
    policy.read(grant(reads, finds, &bucket));
    policy.read(grant(reads, "GetObject GetObjectAcl", &files));
    policy.write(grant(writes, "ListBucketVersions", &bucket));
    policy.write(grant(writes, "DeleteObject DeleteObjectVersion PutObject", &files));
}

/// With `serviceAccountIssuerDiscovery`, kops publishes the issuer's keys in S3, and can register it with IAM.
fn issuer_discovery(policy: &mut PolicyBuilder, cluster: &Cluster) {
    let Some(discovery) = cluster.raw.get("serviceAccountIssuerDiscovery") else { return };
    let Some(place) = discovery["discoveryStore"].as_str().and_then(|url| url.strip_prefix("s3://")) else {
        return;
    };
    let name = place.split('/').next().unwrap_or_default();
    let (bucket, files) =
        (s3_arn(policy, name), s3_arn(policy, &format!("{}/*", place.trim_end_matches('/'))));
    let reason = "kops publishes the keys of the service account issuer";
    let grant = |actions, arn: &String| Grant::new(reason, "s3", actions).on([arn.clone()]);
    policy.read(grant(
        "GetBucketLocation GetBucketPolicyStatus GetEncryptionConfiguration ListBucket",
        &bucket,
    ));
    policy.read(grant("GetObject GetObjectAcl", &files));
    policy.write(grant("DeleteObject PutObject PutObjectAcl", &files));
    if discovery["enableAWSOIDCProvider"] == true {
        let actions = "AddClientIDToOpenIDConnectProvider CreateOpenIDConnectProvider DeleteOpenIDConnectProvider \
                       RemoveClientIDFromOpenIDConnectProvider TagOpenIDConnectProvider UntagOpenIDConnectProvider \
                       UpdateOpenIDConnectProviderThumbprint";
        let provider = policy.arn("iam", &format!("oidc-provider/{name}.s3.*"));
        policy.write(Grant::new("kops registers the issuer with IAM", "iam", actions).on([provider]));
    }
}

fn groups(policy: &mut PolicyBuilder, cluster: &Cluster) {
    let reason = "kops manages launch templates and etcd's volumes";
    for (action, kind) in [("CreateLaunchTemplate", "launch-template/*"), ("CreateVolume", "volume/*")] {
        policy.creators.insert(action);
        let creation = Grant::new(reason, "ec2", action).on([policy.arn("ec2", kind)]);
        policy.write(if_created_as_owned(policy, creation));
    }
    let changes = "CreateLaunchTemplateVersion CreateTags DeleteLaunchTemplate DeleteTags ModifyLaunchTemplate \
                   ModifyVolume RunInstances";
    change_owned(policy, reason, "ec2", changes);
    machines::launch_from_templates(policy);
    use_subnets(policy, "kops tags the subnets that it uses", "CreateTags");

    let reason = "kops manages the instance groups";
    let creation = Grant::new(reason, "autoscaling", "CreateAutoScalingGroup");
    let groups = machines::group_arn(policy, &format!("*.{}", cluster.name));
    policy.write(if_created_as_owned(policy, creation.on([groups])));
    let changes = "AttachLoadBalancerTargetGroups CreateOrUpdateTags DeleteAutoScalingGroup DeleteLifecycleHook \
                   DeleteTags DeleteWarmPool DetachLoadBalancerTargetGroups EnableMetricsCollection \
                   PutLifecycleHook PutWarmPool ResumeProcesses SuspendProcesses UpdateAutoScalingGroup";
    change_owned(policy, reason, "autoscaling", changes);
    change_owned(policy, "kops replaces instances", "autoscaling", "DetachInstances");
    change_owned(policy, "kops replaces instances", "ec2", "TerminateInstances");
    iam::link(policy, "autoscaling");
    for target_group in cluster.groups().flat_map(|group| &group.target_groups) {
        let arn = policy.supplied(target_group.clone(), BALANCING, "targetgroup/");
        let reason = "kops deregisters an instance from its target groups before replacing it";
        policy.write(Grant::new(reason, BALANCING, "DeregisterTargets").on([arn]));
    }

    for group in cluster.groups() {
        let NodeIdentity::InstanceProfile(profile) = &group.identity else { continue };
        let any = || policy.arn("iam", "instance-profile/*");
        let arn = profile.literal().map_or_else(any, str::to_owned);
        policy.read(Grant::new("Reads instance profiles", "iam", "GetInstanceProfile").on([arn]));
        iam::pass_unknown(policy, &format!("instance profile {profile}"));
    }
}

fn balancer(policy: &mut PolicyBuilder) {
    let reason = "kops manages the API's load balancer";
    let grant = |actions, arn| Grant::new(reason, BALANCING, actions).on([arn]);
    let any = policy.arn(BALANCING, "*");
    let creators = ["CreateLoadBalancer", "CreateTargetGroup"];
    policy.write(if_created_as_owned(policy, grant("CreateLoadBalancer CreateTargetGroup", any.clone())));
    policy.write(grant("AddTags", any).when_any("elasticloadbalancing:CreateAction", &creators));
    // A listener has no tags. Its balancer's name always ends in a hash.
    let name: String = format!("api-{}-", policy.cluster.name.replace('.', "-")).chars().take(25).collect();
    policy.write(grant("DeleteListener", policy.arn(BALANCING, &format!("listener/net/{name}*"))));
    let changes = "AddTags CreateListener DeleteLoadBalancer DeleteTargetGroup DeregisterTargets \
                   ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes RemoveTags \
                   SetIpAddressType SetSecurityGroups SetSubnets";
    change_owned(policy, reason, BALANCING, changes);
    let checks = "DescribeAccountAttributes GetSecurityGroupsForVpc";
    policy.write(policy.in_region(Grant::new("Load balancing checks the VPC as the caller", "ec2", checks)));
    iam::link(policy, BALANCING);
}

fn dns(policy: &mut PolicyBuilder, cluster: &Cluster) {
    let lookups = policy.stack.of_type("data.aws_route53_zone");
    let (Some(dns), Some(lookup)) = (&cluster.dns, lookups.first()) else { return };
    let id = policy.stack.pattern(lookup, "zone_id");
    let zone = format!("arn:{}:route53:::hostedzone/{id}", cluster.partition());
    let grant = |reason, actions| Grant::new(reason, "route53", actions).on([zone.clone()]);
    policy.read(Grant::new("Finds the zone", "route53", "ListHostedZones ListHostedZonesByName"));
    policy.read(grant("Reads the zone", "GetHostedZone ListResourceRecordSets ListTagsForResource"));
    let reason = "kops looks for the cluster's records in every zone whose name is a suffix of the cluster's";
    let every_zone = format!("arn:{}:route53:::hostedzone/*", cluster.partition());
    policy.write(Grant::new(reason, "route53", "ListResourceRecordSets").on([every_zone]));
    let (key, names) =
        ("route53:ChangeResourceRecordSetsNormalizedRecordNames", format!("*.{}", cluster.name));
    let records = grant("kops manages the cluster's records", "ChangeResourceRecordSets");
    policy.write(records.when_matches("ForAllValues:StringLike", key, &[&names]));
    if dns.private {
        policy.write(grant("kops associates the zone with the VPC", "AssociateVPCWithHostedZone"));
    }
}

fn deletion(policy: &mut PolicyBuilder) {
    let reason = "kops lists the account's resources to find the cluster's, and fails if a read is denied";
    let network = "DescribeAddresses DescribeDhcpOptions DescribeEgressOnlyInternetGateways";
    policy.write(policy.in_region(Grant::new(reason, "ec2", network)));
    let identities = "GetInstanceProfile GetOpenIDConnectProvider GetRole ListInstanceProfiles \
                      ListOpenIDConnectProviders ListRoles";
    policy.write(Grant::new(reason, "iam", identities));
    let orphaned = "DeleteNetworkInterface DeleteSecurityGroup DeleteVolume RevokeSecurityGroupIngress";
    change_owned(policy, "kops deletes volumes, and the resources of Services and the CNI", "ec2", orphaned);
}
