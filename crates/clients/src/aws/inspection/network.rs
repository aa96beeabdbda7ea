//! What EC2 says about a VPC.

use std::str::FromStr;

use serde_json::Value;
use terrakeel_core::diagnose::facts::{
    Acl, AclEntry, Endpoint, Fact, Nat, Network, Permission, Route, RouteTable, SecurityGroup, Subnet, Vpc,
};
use terrakeel_core::diagnostic::Result;

use crate::aws::AwsClient;
use crate::aws::failure::incomplete;
use crate::aws::query::{EC2, items, text};
use crate::fact;

const TARGETS: [&str; 7] = [
    "natGatewayId",
    "gatewayId",
    "transitGatewayId",
    "vpcPeeringConnectionId",
    "networkInterfaceId",
    "instanceId",
    "coreNetworkArn",
];

pub fn read(aws: &AwsClient, id: &str) -> Network {
    let all = |action, field| {
        fact(aws.query_all(&EC2, action, field, &[("Filter.1.Name", "vpc-id"), ("Filter.1.Value.1", id)]))
    };
    let available = |endpoints: Vec<Value>| endpoints.iter().filter_map(endpoint).collect();
    Network {
        vpc: fact(vpc(aws, id)),
        subnets: each(all("DescribeSubnets", "subnetSet"), subnet),
        route_tables: all("DescribeRouteTables", "routeTableSet")
            .map(|all| all.iter().map(route_table).collect()),
        nat_gateways: each(all("DescribeNatGateways", "natGatewaySet"), nat),
        endpoints: all("DescribeVpcEndpoints", "vpcEndpointSet").map(available),
        security_groups: each(all("DescribeSecurityGroups", "securityGroupInfo"), security_group),
        acls: each(all("DescribeNetworkAcls", "networkAclSet"), acl),
    }
}

/// One item that cannot be read leaves the whole list unknown, since a check would take it for absent.
fn each<T>(listed: Fact<Vec<Value>>, read: fn(&Value) -> Fact<T>) -> Fact<Vec<T>> {
    listed?.iter().map(read).collect()
}

/// One field of each item that has it.
fn column(list: &Value, field: &str) -> Vec<String> {
    items(list).iter().map(|item| text(&item[field])).filter(|value| !value.is_empty()).collect()
}

fn parsed<T: FromStr>(item: &Value, field: &str) -> Fact<T> {
    let value = text(&item[field]);
    value.parse().map_err(|_| format!("EC2 answered with `{value}` as a {field}, which cannot be read"))
}

fn optional<T: FromStr>(item: &Value, field: &str) -> Fact<Option<T>> {
    if text(&item[field]).is_empty() { Ok(None) } else { parsed(item, field).map(Some) }
}

fn parsed_column<T: FromStr>(list: &Value, field: &str) -> Fact<Vec<T>> {
    items(list).iter().filter_map(|item| optional(item, field).transpose()).collect()
}

fn vpc(aws: &AwsClient, id: &str) -> Result<Vpc> {
    let described =
        aws.query_all(&EC2, "DescribeVpcs", "vpcSet", &[("VpcId.1", id)])?.pop().unwrap_or_default();
    let attribute = |name| -> Result<bool> {
        let answer = aws.query(&EC2, "DescribeVpcAttribute", &[("VpcId", id), ("Attribute", name)])?;
        Ok(text(&answer[name]["value"]).parse().map_err(|_| incomplete("ec2:DescribeVpcAttribute", name))?)
    };
    let (options, mut own_dns_servers) = (text(&described["dhcpOptionsId"]), Vec::new());
    if options.starts_with("dopt-") {
        for set in
            aws.query_all(&EC2, "DescribeDhcpOptions", "dhcpOptionsSet", &[("DhcpOptionsId.1", &options)])?
        {
            let servers =
                items(&set["dhcpConfigurationSet"]).iter().filter(|it| it["key"] == "domain-name-servers");
            own_dns_servers.extend(
                servers
                    .flat_map(|it| column(&it["valueSet"], "value"))
                    .filter(|it| it != "AmazonProvidedDNS"),
            );
        }
    }
    Ok(Vpc {
        id: id.to_owned(),
        cidr: text(&described["cidrBlock"]).parse().map_err(|_| incomplete("ec2:DescribeVpcs", "a CIDR"))?,
        has_dns_support: attribute("enableDnsSupport")?,
        has_dns_hostnames: attribute("enableDnsHostnames")?,
        own_dns_servers,
    })
}

fn subnet(subnet: &Value) -> Fact<Subnet> {
    Ok(Subnet { id: text(&subnet["subnetId"]), free_addresses: parsed(subnet, "availableIpAddressCount")? })
}

fn route_table(table: &Value) -> RouteTable {
    let first = |route: &Value, fields: &[&str]| {
        fields.iter().map(|field| text(&route[field])).find(|it| !it.is_empty())
    };
    let route = |route: &Value| Route {
        destination: first(
            route,
            &["destinationCidrBlock", "destinationIpv6CidrBlock", "destinationPrefixListId"],
        )
        .unwrap_or_default(),
        target: first(route, &TARGETS).unwrap_or_else(|| "another kind of target".to_owned()),
        is_blackhole: route["state"] == "blackhole",
    };
    RouteTable {
        id: text(&table["routeTableId"]),
        is_main: items(&table["associationSet"]).iter().any(|it| it["main"] == "true"),
        subnets: column(&table["associationSet"], "subnetId"),
        routes: items(&table["routeSet"]).iter().map(route).collect(),
    }
}

fn nat(nat: &Value) -> Fact<Nat> {
    Ok(Nat {
        id: text(&nat["natGatewayId"]),
        state: text(&nat["state"]),
        subnet: Some(text(&nat["subnetId"])).filter(|id| !id.is_empty()),
        public_ips: parsed_column(&nat["natGatewayAddressSet"], "publicIp")?,
    })
}

fn endpoint(endpoint: &Value) -> Option<Endpoint> {
    text(&endpoint["state"]).eq_ignore_ascii_case("available").then(|| Endpoint {
        id: text(&endpoint["vpcEndpointId"]),
        service: text(&endpoint["serviceName"]),
        is_gateway: endpoint["vpcEndpointType"] != "Interface",
        route_tables: items(&endpoint["routeTableIdSet"]).iter().map(text).collect(),
        has_private_dns: endpoint["privateDnsEnabled"] == "true",
        security_groups: column(&endpoint["groupSet"], "groupId"),
    })
}

fn security_group(group: &Value) -> Fact<SecurityGroup> {
    let rules = |field: &str| items(&group[field]).iter().map(permission).collect::<Fact<_>>();
    let (ingress, egress) = (rules("ipPermissions")?, rules("ipPermissionsEgress")?);
    Ok(SecurityGroup { id: text(&group["groupId"]), ingress, egress })
}

fn permission(rule: &Value) -> Fact<Permission> {
    Ok(Permission {
        protocol: text(&rule["ipProtocol"]),
        ports: (optional(rule, "fromPort")?, optional(rule, "toPort")?),
        cidrs: parsed_column(&rule["ipRanges"], "cidrIp")?,
        groups: column(&rule["groups"], "groupId"),
        has_prefix_list: !items(&rule["prefixListIds"]).is_empty(),
    })
}

fn acl(acl: &Value) -> Fact<Acl> {
    Ok(Acl {
        id: text(&acl["networkAclId"]),
        subnets: column(&acl["associationSet"], "subnetId"),
        entries: items(&acl["entrySet"]).iter().map(acl_entry).collect::<Fact<_>>()?,
    })
}

fn acl_entry(entry: &Value) -> Fact<AclEntry> {
    Ok(AclEntry {
        number: parsed(entry, "ruleNumber")?,
        is_egress: entry["egress"] == "true",
        allows: entry["ruleAction"] == "allow",
        traffic: Permission {
            protocol: text(&entry["protocol"]),
            ports: (optional(&entry["portRange"], "from")?, optional(&entry["portRange"], "to")?),
            // An entry for IPv6 has none.
            cidrs: Vec::from_iter(optional(entry, "cidrBlock")?),
            ..Permission::default()
        },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_that_cannot_be_read_leaves_its_list_unknown() {
        let subnets = |count: &str| {
            let listed = ["5", count].map(|count| json!({"availableIpAddressCount": count}));
            each(Ok(listed.into()), subnet)
        };
        assert_eq!(subnets("0").unwrap().len(), 2);
        assert!(subnets("").unwrap_err().contains("availableIpAddressCount"));

        let entry = |field: &str, cidr: &str| acl_entry(&json!({"ruleNumber": "100", field: cidr}));
        assert_eq!(entry("cidrBlock", "10.0.0.0/8").unwrap().traffic.cidrs.len(), 1);
        assert!(entry("ipv6CidrBlock", "::/0").unwrap().traffic.cidrs.is_empty());
        assert!(entry("cidrBlock", "10.0.0/8").unwrap_err().contains("`10.0.0/8`"));
        assert!(permission(&json!({"fromPort": "https"})).is_err());
    }
}
