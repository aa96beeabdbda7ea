//! Subnets that the spec chooses, IPv6, and endpoints.

use super::{CLUSTER, render};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_new_vpc_uses_the_listed_subnet_cidrs_and_a_pool_can_name_one() {
    let rendered = render(
        "network: {subnets: [{zone: eu-west-1a, type: public, cidr: 10.0.0.0/28}, {zone: eu-west-1b, type: private, cidr: 10.0.128.0/17}]}
pools: {a: {subnets: [10.0.0.0/28]}}",
    );
    rendered.block("infra/aws_subnet.private_b").sets(&[("cidr_block", "\"10.0.128.0/17\"")]);
    rendered.block("infra/aws_route.private_b").sets(&[("nat_gateway_id", "aws_nat_gateway.public_a.id")]);
    rendered.block("infra/aws_eks_node_group.managed_a").sets(&[("subnet_ids", "[aws_subnet.public_a.id]")]);
}

#[test]
fn with_no_zones_known_the_control_plane_prefers_private_subnets() {
    for (third, expected) in [("private", 2), ("public", 3)] {
        let rendered = render(&format!(
            "network: {{subnets: [{{id: subnet-01, type: public}}, {{id: subnet-02, type: private}}, {{id: subnet-03, type: {third}}}]}}"
        ));
        assert_eq!(rendered.block(CLUSTER).get("vpc_config.subnet_ids").matches("data.").count(), expected);
        rendered.block("infra/data.aws_vpc.main").sets(&[("id", "data.aws_subnet.any.vpc_id")]);
    }
}

#[test]
fn an_isolated_network_gets_the_endpoints_of_what_runs_in_it() {
    let services = |text: &str| {
        let rendered = render(&format!("network: {{isolated: true}}\n{text}"));
        assert_lacks(&rendered.terraform(), &["internet_gateway", "nat_gateway"]);
        let listed = rendered.block("infra/aws_vpc_endpoint.interfaces").get("for_each");
        let names =
            listed.split("com.amazonaws.eu-west-1.").skip(1).map(|rest| rest.split('"').next().unwrap());
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(services(""), "ec2 ecr.api ecr.dkr eks-auth sts");
    assert_eq!(
        services("eks: {identity: irsa}\npools: {a: {permissions: [ssm]}}"),
        "ec2 ecr.api ecr.dkr ssm ssmmessages sts"
    );
    assert_eq!(services("addons: {karpenter: true}"), "ec2 ecr.api ecr.dkr eks eks-auth sqs ssm sts");
}

#[test]
fn only_ipv6_pods_change_the_cluster_and_its_nodes() {
    let pools = "pools: {a: {managed: false}, b: {managed: false, os: bottlerocket}}";
    let for_pods =
        ["ip_family", "assign_ipv6_address_on_creation", "AssignIpv6Addresses", "service_ipv6_cidr"];
    let dual = render(&format!("network: {{ipv6: vpc}}\n{pools}")).terraform();
    assert_has(&dual, &["assign_generated_ipv6_cidr_block", "egress_only_gateway_id"]);
    assert_lacks(&dual, &for_pods);
    let whole = render(&format!("network: {{ipv6: pods}}\n{pools}")).terraform();
    assert_has(&whole, &for_pods);
    assert_lacks(&whole, &["service_ipv4_cidr", "AmazonEKS_CNI_Policy"]);
}

#[test]
fn a_local_zone_holds_only_the_pools_that_name_it() {
    let rendered = render(
        "region: us-west-2
network: {zones: [us-west-2a, us-west-2b, us-west-2-lax-1a], nat: perZone, endpoints: [logs]}
fargate: {a: {selectors: [{namespace: a}]}}
pools: {near: {zones: [us-west-2-lax-1a]}, usual: {}}",
    );
    rendered
        .block("infra/aws_eks_node_group.managed_near")
        .sets(&[("subnet_ids", "[aws_subnet.private_lax-1a.id]")]);
    assert_eq!(rendered.all("infra/aws_nat_gateway.").count(), 2);
    for other in [
        "eks_cluster.main",
        "eks_node_group.managed_usual",
        "eks_fargate_profile.a",
        "vpc_endpoint.interfaces",
    ] {
        assert_lacks(&rendered.block(&format!("infra/aws_{other}")).text, &["lax"]);
    }
}

#[test]
fn one_expression_gives_all_the_subnets_of_a_type() {
    let rendered = render("network: {privateSubnets: {terraform: var.ids}, publicSubnets: [subnet-01]}");
    rendered.block("infra/data.aws_subnet.private").sets(&[("count", "length(var.ids)")]);
    let ids = "data.aws_subnet.private[*].id";
    rendered.block("infra/aws_eks_node_group.managed_default").sets(&[("subnet_ids", ids)]);
    let zones = "length(distinct(data.aws_subnet.private[*].availability_zone)) > 1";
    rendered
        .block(CLUSTER)
        .sets(&[("vpc_config.subnet_ids", ids), ("lifecycle.precondition.condition", zones)]);
    let all = format!("concat({ids}, [data.aws_subnet.public_subnet_01.id])");
    rendered.block("infra/output.subnet_ids").sets(&[("value", &all)]);
}

#[test]
fn the_load_balancer_tags_are_checked_only_on_existing_subnets_that_a_controller_uses() {
    let (existing, controller) =
        ("network: {privateSubnets: {terraform: var.ids}}", "addons: {aws-load-balancer-controller: {}}");
    let check = "check \"load_balancer_subnets\"";
    let checked = render(&format!("{existing}\n{controller}")).terraform();
    assert_has(&checked, &[check, "contains(keys(subnet.tags), \"kubernetes.io/role/internal-elb\")"]);
    assert_lacks(&checked, &["kubernetes.io/role/elb"]);
    for unchecked in [existing, controller] {
        assert_lacks(&render(unchecked).terraform(), &[check]);
    }
}
