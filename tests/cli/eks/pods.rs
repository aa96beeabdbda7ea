//! The subnets of pods, prefix delegation, and `maxPods`.

use super::render;
use crate::support::{assert_has, assert_lacks};

const CNI: &str = "infra/aws_eks_addon.vpc_cni";

#[test]
fn max_pods_is_what_the_smallest_type_has_addresses_for() {
    for (network, types, expected) in [
        ("podCidr: 100.64.0.0/16", "m5.large, m5.4xlarge", 20),
        ("prefixDelegation: true", "m5.large", 110),
        ("prefixDelegation: true", "m5.8xlarge", 250),
        ("prefixDelegation: true, podCidr: 100.64.0.0/16", "t3.small", 98),
    ] {
        let pools =
            format!("a: {{machineTypes: [{types}]}}, b: {{machineTypes: [{types}], os: bottlerocket}}");
        let rendered = render(&format!("network: {{{network}}}\npools: {{{pools}}}"));
        assert_has(&rendered.files["infra/pool-a.tf"], &[&format!("\"maxPods\": {expected}\n")]);
        assert_has(&rendered.files["infra/pool-b.tf"], &[&format!("max-pods = {expected}\n")]);
    }
}

#[test]
fn the_pools_own_limit_stays_and_the_cnis_own_setting_changes_no_node() {
    let own = render("network: {prefixDelegation: true}\npools: {a: {kubelet: {maxPods: 50}}}");
    assert_has(&own.files["infra/pool-a.tf"], &["\"maxPods\": 50\n"]);
    let by_hand = render("addons: {vpc-cni: {values: {env: {ENABLE_PREFIX_DELEGATION: 'true'}}}}");
    assert_lacks(&by_hand.terraform(), &["maxPods"]);
}

#[test]
fn a_zone_keeps_its_quarter_of_the_pod_cidr_and_shares_the_private_routes() {
    let spec = |zones: &str| super::spec(&format!("network: {{podCidr: 100.64.0.0/16, zones: [{zones}]}}"));
    let first = crate::support::Rendered::of(&spec("eu-west-1b, eu-west-1c"));
    let rendered = first.then(&spec("eu-west-1a, eu-west-1b, eu-west-1c"));
    for (zone, quarter) in [("b", 0), ("c", 1), ("a", 2)] {
        let cidr = format!("cidrsubnet(aws_vpc_ipv4_cidr_block_association.pods.cidr_block, 2, {quarter})");
        rendered.block(&format!("infra/aws_subnet.pods_{zone}")).sets(&[("cidr_block", &cidr)]);
        let table = format!("aws_route.private_{zone}.route_table_id");
        rendered
            .block(&format!("infra/aws_route_table_association.pods_{zone}"))
            .sets(&[("route_table_id", &table)]);
    }
    assert_has(&rendered.block(CNI).text, &["CUSTOM_NETWORK_CFG", "local.pod_subnets", "association.pods_a"]);
}

#[test]
fn karpenter_leaves_out_the_first_interface_and_gets_a_limit_only_with_prefixes() {
    let karpenter = |network: &str| {
        let rendered = render(&format!("network: {{{network}}}\npools: {{a: {{}}, b: {{karpenter: true}}}}"));
        rendered.files["kubernetes/karpenter.tf"].clone()
    };
    let (subnets, prefixes) = (karpenter("podCidr: 100.64.0.0/16"), karpenter("prefixDelegation: true"));
    assert_has(&subnets, &["reservedENIs"]);
    assert_lacks(&subnets, &["maxPods"]);
    assert_has(&prefixes, &["maxPods = 110", "\"NotIn\""]);
    assert_lacks(&prefixes, &["reservedENIs"]);
}
