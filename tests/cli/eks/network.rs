//! The VPC, the API's endpoints and the firewall.

use super::{CLUSTER, EXISTING_VPC, render, spec};
use crate::support::{Rendered, assert_has, assert_lacks};

fn ranges(rendered: &Rendered) -> Vec<(String, ipnet::Ipv4Net)> {
    let range = |source: &str| source.trim_matches('"').parse().unwrap();
    rendered
        .all("infra/aws_subnet.")
        .map(|subnet| (subnet.address.clone(), range(subnet.get("cidr_block"))))
        .collect()
}

#[test]
fn nat_decides_the_gateways_and_where_pools_go() {
    for (nat, gateways, subnets, tier) in
        [("none", 0, 3, "public"), ("single", 1, 6, "private"), ("perZone", 3, 6, "private")]
    {
        let rendered = render(&format!("network: {{nat: {nat}}}"));
        assert_eq!(rendered.all("infra/aws_nat_gateway.").count(), gateways);
        assert_eq!(rendered.all("infra/aws_subnet.").count(), subnets);
        let pool = rendered.block("infra/aws_eks_node_group.managed_default");
        assert_eq!(pool.get("subnet_ids").matches(tier).count(), 3);
        assert_has(pool.get("depends_on"), &[&format!("aws_route_table_association.{tier}_az3")]);
    }
    let route = [("nat_gateway_id", "aws_nat_gateway.public_az2.id")];
    render("network: {nat: perZone}").block("infra/aws_route.private_az2").sets(&route);
}

#[test]
fn subnets_lie_in_the_vpc_and_never_overlap() {
    for vpc in ["10.4.0.0/16", "192.168.7.0/24"] {
        let zones: Vec<String> = ('a'..='h').map(|letter| format!("eu-west-1{letter}")).collect();
        let subnets = ranges(&render(&format!("network: {{cidr: {vpc}, zones: {zones:?}}}")));
        assert_eq!(subnets.len(), 16);
        let all = subnets.into_iter().map(|(_, range)| range).collect();
        // Sixteen sixteenths cover the whole only if no two overlap.
        assert_eq!(ipnet::Ipv4Net::aggregate(&all), [vpc.parse().unwrap()]);
    }
}

#[test]
fn a_new_zone_moves_neither_a_subnet_nor_the_gateway_nor_the_control_plane() {
    let before = render("network: {zones: [eu-west-1b, eu-west-1c]}");
    let (subnets, cluster) = (ranges(&before), before.block(CLUSTER).text.clone());
    let after = before.then(&spec("network: {zones: [eu-west-1a, eu-west-1b, eu-west-1c]}"));
    assert!(subnets.iter().all(|subnet| ranges(&after).contains(subnet)));
    assert_eq!(after.addresses("infra/aws_nat_gateway."), ["infra/aws_nat_gateway.public_b"]);
    assert_eq!(after.block(CLUSTER).text, cluster);
}

#[test]
fn a_zone_that_eks_cannot_use_is_avoided_by_id_or_fails_the_plan() {
    for (region, barred) in
        [("us-east-1", "use1-az3"), ("us-west-1", "usw1-az2"), ("ca-central-1", "cac1-az3")]
    {
        let by_default = render(&format!("region: {region}")).terraform();
        assert_has(&by_default, &["availability_zone_id"]);
        assert_lacks(&by_default, &[barred]);
        let by_name = render(&format!("region: {region}\nnetwork: {{zones: [{region}a, {region}b]}}"));
        let condition = format!("self.zone_id != \"{barred}\"");
        by_name
            .block("infra/data.aws_availability_zone.b")
            .sets(&[("lifecycle.postcondition.condition", &condition)]);
        by_name
            .block("infra/aws_subnet.private_b")
            .sets(&[("availability_zone", "data.aws_availability_zone.b.name")]);
    }
}

#[test]
fn an_existing_vpc_is_only_read_and_its_nodes_get_public_addresses() {
    let rendered = render(&format!("{EXISTING_VPC}pools: {{a: {{}}, b: {{managed: false}}}}"));
    for kind in ["aws_vpc.", "aws_subnet.", "aws_route", "aws_nat_gateway.", "aws_internet_gateway."] {
        assert_eq!(rendered.addresses(&format!("infra/{kind}")), [""; 0]);
    }
    assert_has(&rendered.block("infra/data.aws_subnet.public_a").text, &["self.map_public_ip_on_launch"]);
    let address = [("network_interfaces.associate_public_ip_address", "true")];
    rendered.block("infra/aws_launch_template.pool_b").sets(&address);
}

#[test]
fn nodes_reach_an_api_that_has_an_allow_list() {
    let rendered = render("api: {allow: [203.0.113.0/24]}");
    let private = [
        ("vpc_config.endpoint_private_access", "true"),
        ("vpc_config.public_access_cidrs", "[\"203.0.113.0/24\"]"),
    ];
    rendered.block(CLUSTER).sets(&private);
    rendered.block("infra/aws_vpc_security_group_ingress_rule.nodes_to_control_plane_tcp_443");

    for (nat, gateways) in [("single", 1), ("perZone", 3)] {
        let rendered =
            render(&format!("network: {{nat: {nat}}}\napi: {{private: false, allow: [203.0.113.0/24]}}"));
        let allowed = rendered.block(CLUSTER).get("vpc_config.public_access_cidrs");
        assert_eq!(allowed.matches(".public_ip}/32").count(), gateways, "{allowed}");
    }
}

#[test]
fn a_private_api_allows_the_vpc_or_the_listed_cidrs() {
    let cases = [
        ("", "vpc", "aws_vpc.main.cidr_block"),
        ("allow: [10.9.0.0/16]", "range_10_9_0_0_16", "\"10.9.0.0/16\""),
    ];
    for (allow, resource_name, range) in cases {
        let rendered = render(&format!("api: {{public: false, {allow}}}"));
        rendered.block(CLUSTER).sets(&[("vpc_config.endpoint_public_access", "false")]);
        let rule =
            format!("infra/aws_vpc_security_group_ingress_rule.{resource_name}_to_control_plane_tcp_443");
        rendered.block(&rule).sets(&[("cidr_ipv4", range)]);
    }
}

#[test]
fn a_user_rule_is_rendered_once_for_each_port_even_if_the_cluster_needs_it_too() {
    let rendered = render(
        "firewall:
  - {description: Games, from: 10.1.0.0/16, to: nodes, protocol: udp, ports: [53, 7000-7010]}
  - {description: Again, from: controlPlane, to: nodes, ports: [10250]}",
    );
    let rules = "infra/aws_vpc_security_group_ingress_rule";
    assert_eq!(rendered.all(&format!("{rules}.range_")).count(), 2);
    assert_eq!(rendered.terraform().matches("= 10250").count(), 2);
    rendered.block(&format!("{rules}.range_10_1_0_0_16_to_nodes_udp_7000_7010")).sets(&[
        ("description", "\"Games\""),
        ("security_group_id", "aws_security_group.nodes.id"),
        ("ip_protocol", "\"udp\""),
        ("from_port", "7000"),
        ("to_port", "7010"),
    ]);
}

#[test]
fn exactly_one_group_of_a_node_has_the_clusters_tag() {
    let pools = "pools: {a: {securityGroups: [sg-01]}, b: {managed: false, securityGroups: [sg-01]}}";
    let cases = [
        ("", "infra/aws_security_group.nodes", "aws_security_group.nodes.id"),
        ("eks: {nodeSecurityGroup: sg-0a}", "infra/aws_ec2_tag.nodes", "\"sg-0a\""),
    ];
    for (eks, tagger, id) in cases {
        let rendered = render(&format!("{EXISTING_VPC}{pools}\n{eks}"));
        let groups = rendered.all("infra/aws_security_group.").chain(rendered.all("infra/aws_ec2_tag."));
        let tagged = groups.filter(|block| block.text.contains("kubernetes.io/cluster/demo"));
        assert_eq!(tagged.map(|block| &block.address).collect::<Vec<_>>(), [tagger]);
        // EKS attaches its own tagged group only to a template that names none.
        for resource_name in ["managed_a", "pool_b"] {
            assert_has(&rendered.block(&format!("infra/aws_launch_template.{resource_name}")).text, &[id]);
            let check = "!contains(keys(self.tags), \"kubernetes.io/cluster/demo\")";
            assert_has(
                &rendered.block(&format!("infra/data.aws_security_group.{resource_name}")).text,
                &[check],
            );
        }
        assert_lacks(&rendered.terraform(), &["cluster_security_group_id"]);
    }
}

#[test]
fn the_readme_lists_the_flows_that_the_users_own_groups_must_allow() {
    let rendered = render(&format!("{EXISTING_VPC}eks: {{securityGroup: sg-0a, nodeSecurityGroup: sg-0b}}"));
    assert_eq!(rendered.addresses("infra/aws_vpc_security_group_"), [""; 0]);
    let flows = ["| nodes | control plane | TCP 443 |", "| control plane | nodes | TCP 10250 |"];
    assert_has(&rendered.files["README.md"], &flows);
}

#[test]
fn a_rule_from_the_vpc_cidr_is_not_duplicated() {
    let rule = |from| format!("{{description: x, from: {from}, to: nodes, ports: [8080]}}");
    let rendered = render(&format!("firewall: [{}, {}]", rule("vpc"), rule("10.0.0.0/16")));
    let rules = rendered.addresses("infra/aws_vpc_security_group_ingress_rule.");
    assert_eq!(rules.iter().filter(|it| it.ends_with("8080")).count(), 1);
}

#[test]
fn the_hostname_type_is_set_once_it_has_to_change_back() {
    let kind = |rendered: &Rendered| {
        rendered
            .block("infra/aws_subnet.private_az1")
            .find("private_dns_hostname_type_on_launch")
            .map(str::to_owned)
    };
    assert_eq!(kind(&render("")), None);
    let by_id = render("network: {hostnames: resource}");
    assert_eq!(kind(&by_id).unwrap(), "\"resource-name\"");
    assert_eq!(kind(&by_id.then(&super::spec(""))).unwrap(), "\"ip-name\"");
}

#[test]
fn an_allow_list_takes_expressions_and_an_empty_one_does_not_open_the_api() {
    let public = render("api: {allow: {terraform: var.offices}}");
    public.block("infra/aws_eks_cluster.main").sets(&[
        ("vpc_config.public_access_cidrs", "tolist(var.offices)"),
        ("lifecycle.precondition.condition", "length(var.offices) > 0"),
    ]);
    let rule = "infra/aws_vpc_security_group_ingress_rule.range_var_vpn_to_control_plane_tcp_443";
    render("api: {public: false, allow: [{terraform: var.vpn}]}")
        .block(rule)
        .sets(&[("cidr_ipv4", "var.vpn")]);
    render("api: {public: false, allow: {terraform: var.vpn}}")
        .block(rule)
        .sets(&[("for_each", "toset(var.vpn)"), ("cidr_ipv4", "each.value")]);
}

#[test]
fn an_egress_rule_leaves_the_nodes_only_that_and_what_the_cluster_needs() {
    let kind = "infra/aws_vpc_security_group_egress_rule.";
    let rendered = render(
        "firewall: [{description: Mail, from: nodes, to: 10.9.0.0/24, ports: [25]}]\naddons: {efs-csi: {}}",
    );
    let mut rules: Vec<&str> =
        rendered.addresses(kind).iter().map(|address| &address[kind.len()..]).collect();
    rules.sort_unstable();
    let expected = [
        "nodes_to_anywhere_tcp_443",
        "nodes_to_control_plane_tcp_443",
        "nodes_to_nodes_all",
        "nodes_to_range_10_9_0_0_24_tcp_25",
        "nodes_to_vpc_tcp_2049",
    ];
    assert_eq!(rules, expected);
    let waits_for = rendered.block("infra/aws_eks_node_group.managed_default").get("depends_on");
    assert_has(
        waits_for,
        &["egress_rule.nodes_to_anywhere_tcp_443", "egress_rule.nodes_to_control_plane_tcp_443"],
    );
}
