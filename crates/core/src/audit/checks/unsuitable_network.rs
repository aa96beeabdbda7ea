//! A VPC or subnets that do not meet the requirements in the EKS user guide.

use std::collections::HashSet;

use ipnet::IpNet;

use crate::audit::aws::{EksCluster, NodeGroup, api_endpoint, cidr_block, fixes, modules};
use crate::audit::{
    Answer, Check, DHCP, Findings, Fix, InUp, Inventory, Link, Resource, Target, Tracer, VPC, reference,
};
use crate::catalog::regions::UNSUPPORTED_ZONES;
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Expr, code, list};

pub const CHECK: Check = Check {
    code: Code::UnsuitableNetwork,
    description: "The DNS settings, zones, sizes or IPv6 settings of the VPC or its subnets do not meet the \
                  requirements of EKS. It is a warning if nodes may join all the same.",
    remedy: "Change the setting that the finding shows. The EKS user guide lists the requirements under \"VPC and \
             subnet requirements\".",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

/// AWS keeps this many addresses of every subnet.
const RESERVED_ADDRESSES: u64 = 5;
const AMAZON_DNS: &str = "AmazonProvidedDNS";

fn find(inventory: &Inventory, findings: &mut Findings) {
    let tracer = &inventory.tracer;
    // A local cluster on Outposts has other requirements.
    for cluster in inventory.eks.iter().filter(|cluster| !cluster.resource.has_block("outpost_config")) {
        for vpc in cluster.topology.vpcs.certain().filter_map(Target::resource) {
            dns(tracer, cluster, vpc, findings);
            service_cidr(tracer, cluster.resource, vpc, findings);
        }
        zones(tracer, cluster, findings);
        if cluster.has_ipv6_pods() {
            let of_nodes = cluster.node_groups.iter().map(|group| group.subnets.clone()).collect();
            ipv6(tracer, &cluster.subnets, &of_nodes, findings);
        }
        for group in &cluster.node_groups {
            node_subnets(inventory, cluster, group, findings);
        }
    }
}

fn dns<'d>(tracer: &Tracer<'d>, cluster: &EksCluster<'d>, vpc: &'d Resource, findings: &mut Findings) {
    let has_own_servers = dhcp_options(tracer, vpc, findings);
    let has_private_names = api_endpoint::is_private(cluster.resource) == Answer::Yes
        || cluster.endpoints.all.iter().any(|endpoint| endpoint.has_private_dns == Answer::Yes);
    for (argument, default, what, is_fatal) in [
        ("enable_dns_support", true, "DNS resolution", has_private_names || !has_own_servers),
        ("enable_dns_hostnames", false, "DNS hostnames", has_private_names),
    ] {
        // A data source that is read during the apply has no values yet.
        match tracer.flag(vpc, argument, default).or_unknown_if(vpc.is_data && vpc.get(argument).is_null()) {
            Answer::Yes => {}
            Answer::Unknown => findings.add_unknown(format!("whether {} has {what}", vpc.address)),
            Answer::No => {
                let (severity, without) = if is_fatal {
                    (Severity::Error, "nodes cannot resolve the API's name")
                } else {
                    (Severity::Warning, "nodes may fail to register")
                };
                let message =
                    format!("the VPC has no {what}\nEKS requires this setting. Without it, {without}.");
                findings.add_as(severity, &vpc.address, message, fixes::set(tracer, vpc, argument, true));
            }
        }
    }
}

/// Returns whether the VPC may have DNS servers other than Amazon's.
fn dhcp_options<'d>(tracer: &Tracer<'d>, vpc: &'d Resource, findings: &mut Findings) -> bool {
    const SERVERS: &str = "domain_name_servers";
    let mut associations = tracer.document.all("aws_vpc_dhcp_options_association");
    let is_its = |one: &&'d Resource| {
        tracer.follow(one, "vpc_id", VPC).contains(&Target::Resource(vpc)) == Answer::Yes
    };
    let Some(association) = associations.find(is_its) else { return vpc.is_data };
    let Some(options) = tracer.follow(association, "dhcp_options_id", DHCP).managed().next() else {
        return true;
    };
    // Amazon's server also has a link-local address, and the third address of the VPC.
    let third =
        cidr_block(&Target::Resource(vpc)).and_then(|cidr| cidr.hosts().nth(1)).map(|host| host.to_string());
    let is_amazon = |server: &&str| {
        [Some(AMAZON_DNS), Some("169.254.169.253"), third.as_deref()].contains(&Some(*server))
    };
    let servers = options.texts(SERVERS);
    if options.is_unknown(SERVERS) {
        findings.add_unknown(format!("whether {} names Amazon's DNS server", options.address));
    } else if !servers.iter().any(is_amazon) {
        let message = format!(
            "the DHCP options leave out {AMAZON_DNS}\nUnless your servers forward to it, nodes cannot resolve private names."
        );
        let all = list(servers.iter().copied().chain([AMAZON_DNS]));
        let fix = fixes::set_in(tracer, options, "", "", (SERVERS, "dhcp_options_domain_name_servers"), all);
        findings.add_as(Severity::Warning, &options.address, message, fix);
    }
    if !options.is_set("domain_name") {
        let message =
            "the DHCP options have no domain name\nA node without a private DNS name cannot register.";
        let (note, names) =
            ("Use your region, or ec2.internal in us-east-1.", ("domain_name", "dhcp_options_domain_name"));
        let fix = fixes::set_in(tracer, options, note, "", names, "eu-west-1.compute.internal");
        findings.add_as(Severity::Warning, &options.address, message, fix);
    }
    options.is_unknown(SERVERS) || !servers.iter().all(is_amazon)
}

fn service_cidr(tracer: &Tracer, cluster: &Resource, vpc: &Resource, findings: &mut Findings) {
    const ARGUMENT: &str = "service_ipv4_cidr";
    let services =
        cluster.text(&format!("kubernetes_network_config.0.{ARGUMENT}")).and_then(|text| text.parse().ok());
    let (Some::<IpNet>(services), Some(own)) = (services, cidr_block(&Target::Resource(vpc))) else { return };
    // EKS has accepted the CIDR of a cluster that exists.
    if cluster.is_unknown("id") && (services.contains(&own) || own.contains(&services)) {
        let message =
            format!("the CIDR of Services, {services}, overlaps the VPC's {own}\nEKS refuses the cluster.");
        let (note, block) = ("EKS then chooses a CIDR.", "kubernetes_network_config");
        let fix = fixes::set_in(tracer, cluster, note, block, (ARGUMENT, ARGUMENT), code("null"));
        findings.add(&cluster.address, message, fix);
    }
}

fn zones(
    tracer: &Tracer,
    EksCluster { resource: cluster, subnets, .. }: &EksCluster,
    findings: &mut Findings,
) {
    let other_subnets = |note, ids| {
        fixes::set_in(tracer, cluster, note, "vpc_config", ("subnet_ids", "control_plane_subnet_ids"), ids)
    };
    let is_unsupported = |subnet: &Target| {
        let Some(subnet) = subnet.resource() else { return false };
        // A Local Zone or a Wavelength Zone has a longer name, such as us-west-2-lax-1a.
        let is_local = |zone: &str| zone.split('-').any(|part| part.parse::<u8>().is_ok());
        subnet.text("availability_zone_id").is_some_and(|id| UNSUPPORTED_ZONES.contains(&id))
            || subnet.text("availability_zone").is_some_and(is_local)
            || subnet.text("outpost_arn").is_some()
    };
    let usable = || {
        subnets.certain().filter(|one| !is_unsupported(one)).map(|one| reference(&cluster.module, one, "id"))
    };
    if let Some(subnet) = subnets.certain().find(|subnet| is_unsupported(subnet)) {
        let message =
            format!("EKS has no control plane in the zone of {}\nIt refuses the cluster.", subnet.name());
        return findings.add(
            &cluster.address,
            message,
            other_subnets("Keep at least two zones.", list(usable())),
        );
    }
    let zones =
        ["availability_zone", "availability_zone_id"].map(|path| subnets.values(|subnet| subnet.text(path)));
    let is_alone = subnets.values(Some).is_some_and(|all| all.len() == 1) && cluster.is_unknown("id");
    if is_alone || zones.iter().flatten().any(|zones| zones.iter().collect::<HashSet<_>>().len() == 1) {
        let message =
            "its subnets are all in one Availability Zone\nEKS requires two, and refuses the cluster.";
        let ids = list(usable().chain([Expr::from("subnet-0123456789abcdef0")]));
        // A plan hides the literal IDs of a list that also has a new subnet.
        let may_have_more = is_alone && cluster.is_unknown("vpc_config.0.subnet_ids");
        let severity = if may_have_more { Severity::Warning } else { Severity::Error };
        findings.add_as(
            severity,
            &cluster.address,
            message,
            other_subnets("Add a subnet in another zone.", ids),
        );
    }
}

fn ipv6<'d>(tracer: &Tracer<'d>, of_cluster: &Link<'d>, of_nodes: &Link<'d>, findings: &mut Findings) {
    const ASSIGN: &str = "assign_ipv6_address_on_creation";
    for subnet in of_cluster.managed().chain(of_nodes.managed()) {
        let in_module = |argument| format!("{}_subnet_{argument}", subnet.name);
        let has_cidr = tracer.is_set(subnet, "ipv6_cidr_block") || tracer.is_set(subnet, "ipv6_ipam_pool_id");
        if !has_cidr {
            let message = "the subnet has no IPv6 CIDR\nEvery subnet of an IPv6 cluster needs one.";
            let vpc = tracer
                .follow(subnet, "vpc_id", VPC)
                .first_certain()
                .map(|vpc| reference(&subnet.module, vpc, "ipv6_cidr_block"));
            let cidr = code(format!(
                "cidrsubnet({}, 8, 0)",
                vpc.unwrap_or_else(|| code("aws_vpc.main.ipv6_cidr_block"))
            ));
            let note = "Give each subnet its own number.";
            let prefixes = in_module("ipv6_prefixes");
            let arguments = [("enable_ipv6", true.into()), (prefixes.as_str(), code("[0, 1, 2]"))];
            let fix = modules::set(tracer, subnet, note, &arguments)
                .unwrap_or_else(|| Fix::set(&subnet.address, &format!("# {note}\nipv6_cidr_block = {cidr}")));
            findings.add(&subnet.address, message, fix);
        }
        if of_nodes.contains(&Target::Resource(subnet)) == Answer::Yes
            && tracer.flag(subnet, ASSIGN, false) == Answer::No
        {
            let message =
                "the subnet assigns no IPv6 addresses\nThe nodes of an IPv6 cluster need them to join.";
            findings.add(
                &subnet.address,
                message,
                fixes::set_in(tracer, subnet, "", "", (ASSIGN, &in_module(ASSIGN)), true),
            );
        }
    }
}

fn node_subnets<'d>(
    inventory: &Inventory<'d>,
    cluster: &EksCluster<'d>,
    group: &NodeGroup<'d>,
    findings: &mut Findings,
) {
    let (tracer, resource) = (&inventory.tracer, group.resource);
    let mut report = |message: String, note| {
        let argument = match resource.kind.as_str() {
            "aws_autoscaling_group" => "vpc_zone_identifier",
            _ if group.is_self_managed() => "subnet_id",
            _ => "subnet_ids",
        };
        let id = Expr::from("subnet-0123456789abcdef0");
        let ids = if argument == "subnet_id" { id } else { list([id]) };
        findings.add(
            &resource.address,
            message,
            fixes::set_in(tracer, resource, note, "", (argument, "subnet_ids"), ids),
        );
    };
    for subnet in group.subnets.certain() {
        let (name, vpcs) = (subnet.name(), tracer.vpcs(&Link::to(subnet.clone())));
        let has_vpcs = !vpcs.is_empty() && !cluster.topology.vpcs.is_empty();
        if has_vpcs && !group.is_self_managed() && vpcs.intersects(&cluster.topology.vpcs) == Answer::No {
            report(
                format!("{name} is not in the cluster's VPC\nEKS refuses it."),
                "Use subnets of the cluster's VPC.",
            );
        } else if group.is_fargate() && inventory.routes.is_public(subnet) == Answer::Yes {
            report(format!("{name} is public\nFargate takes only private subnets."), "Use private subnets.");
        }
    }
    let addresses = |subnet| {
        let host_bits = 32_u8.checked_sub(cidr_block(&Target::Resource(subnet))?.prefix_len())?;
        Some((1_u64 << host_bits).saturating_sub(RESERVED_ADDRESSES))
    };
    if let Some(size) = group.size()
        && let Some(total) = group.subnets.values(addresses).map(|each| each.iter().sum::<u64>())
        && size > total
    {
        let message =
            format!("its subnets have {total} addresses for {size} nodes\nThe other nodes cannot launch.");
        report(message, "Use larger subnets, since pods take addresses too.");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::audit::testing::*;

    fn audit(changes: Value) -> Vec<String> {
        findings(&audit_state(&CHECK, &routed_eks(changes)))
    }

    #[test]
    fn dns_hostnames_are_an_error_only_with_private_names() {
        assert_eq!(audit(json!({})), NONE);
        let without = json!({ "aws_vpc.main": { "enable_dns_hostnames": false } });
        assert_eq!(audit(without.clone()), ["Error aws_vpc.main"]);
        let public = json!({ "aws_eks_cluster.main": { "vpc_config": endpoint_access(false, NONE) } });
        assert_eq!(audit(with(without, public.clone())), ["Warning aws_vpc.main"]);
        assert_eq!(
            audit(with(public, json!({ "aws_vpc.main": { "enable_dns_support": false } }))),
            ["Error aws_vpc.main"]
        );
    }

    #[test]
    fn dhcp_options_need_amazons_server() {
        for (server, expected) in [(AMAZON_DNS, 0), ("10.0.0.2", 0), ("192.0.2.53", 1)] {
            let options = json!({
                "aws_vpc_dhcp_options.main": { "id": "dopt-1", "domain_name": "a", "domain_name_servers": [server] },
                "aws_vpc_dhcp_options_association.main": { "vpc_id": "vpc-1", "dhcp_options_id": "dopt-1" },
            });
            assert_eq!(audit(options).len(), expected, "{server}");
        }
    }

    #[test]
    fn the_cluster_needs_two_regular_zones() {
        for (zone, expected) in [("us-gov-west-1b", 0), ("us-west-2a", 1), ("us-west-2-lax-1a", 1)] {
            let changes = json!({
                "aws_eks_cluster.main": { "vpc_config": [{ "subnet_ids": ["subnet-1", "subnet-2"] }] },
                "aws_subnet.main": { "availability_zone": "us-west-2a" },
                "aws_subnet.public": { "availability_zone": zone },
            });
            assert_eq!(audit(changes).len(), expected, "{zone}");
        }
    }

    #[test]
    fn ipv6_needs_a_cidr_and_automatic_addresses() {
        let ipv6 =
            json!({ "aws_eks_cluster.main": { "kubernetes_network_config": [{ "ip_family": "ipv6" }] } });
        assert_eq!(audit(ipv6.clone()), ["Error aws_subnet.main"; 2]);
        let subnet = json!({ "ipv6_cidr_block": "2001:db8::/64", "assign_ipv6_address_on_creation": true });
        assert_eq!(audit(with(ipv6, json!({ "aws_subnet.main": subnet }))), NONE);
    }

    #[test]
    fn nodes_need_room_in_the_clusters_vpc_and_fargate_a_private_subnet() {
        let sized = |size: u32| json!({ "aws_eks_node_group.main": { "scaling_config": [{ "desired_size": size }] } });
        assert_eq!((audit(sized(251)).len(), audit(sized(252)).len()), (0, 1));
        let elsewhere = json!({
            "aws_subnet.other": { "id": "subnet-9", "vpc_id": "vpc-9" },
            "aws_eks_node_group.main": { "subnet_ids": ["subnet-9"] },
        });
        assert_eq!(audit(elsewhere), ["Error aws_eks_node_group.main"]);
        let fargate =
            |id| json!({ "aws_eks_fargate_profile.a": { "cluster_name": "demo", "subnet_ids": [id] } });
        assert_eq!((audit(fargate("subnet-1")).len(), audit(fargate("subnet-2")).len()), (0, 1));
    }
}
