//! The VPC and what is in it: subnets, gateways, routes, endpoints and security groups.

use super::{Actions, PolicyBuilder};
use crate::requirements::Grant;
use crate::requirements::deployer::Resource;
use crate::spec::Reference;

const ACTIONS: [Actions; 10] = [
    Actions {
        kinds: "aws_vpc_ipv4_cidr_block_association",
        what: "the CIDR of pods",
        reads: "DescribeVpcs",
        creation: None,
        changes: "AssociateVpcCidrBlock DisassociateVpcCidrBlock",
    },
    Actions {
        kinds: "aws_vpc",
        what: "the VPC",
        reads: "DescribeNetworkAcls DescribeRouteTables DescribeSecurityGroups DescribeVpcs",
        creation: Some(("CreateVpc", "vpc")),
        changes: "DeleteVpc ModifyVpcAttribute",
    },
    Actions {
        kinds: "aws_subnet",
        what: "subnets",
        // If a subnet is in use, the provider looks for an endpoint of GuardDuty's in it.
        reads: "DescribeSubnets DescribeVpcEndpoints",
        creation: Some(("CreateSubnet", "subnet")),
        changes: "CreateSubnet DeleteSubnet ModifySubnetAttribute",
    },
    Actions {
        kinds: "aws_internet_gateway",
        what: "the internet gateway",
        reads: "DescribeInternetGateways",
        creation: Some(("CreateInternetGateway", "internet-gateway")),
        changes: "AttachInternetGateway DeleteInternetGateway DetachInternetGateway",
    },
    Actions {
        kinds: "aws_egress_only_internet_gateway",
        what: "the gateway for IPv6",
        reads: "DescribeEgressOnlyInternetGateways",
        creation: Some(("CreateEgressOnlyInternetGateway", "egress-only-internet-gateway")),
        changes: "CreateEgressOnlyInternetGateway DeleteEgressOnlyInternetGateway",
    },
    Actions {
        kinds: "aws_route_table aws_route_table_association",
        what: "route tables",
        reads: "DescribeRouteTables",
        creation: Some(("CreateRouteTable", "route-table")),
        changes: "AssociateRouteTable CreateRouteTable DeleteRouteTable DisassociateRouteTable \
                  ReplaceRouteTableAssociation",
    },
    Actions {
        kinds: "aws_route",
        what: "routes",
        reads: "DescribeRouteTables",
        creation: None,
        changes: "CreateRoute DeleteRoute ReplaceRoute",
    },
    Actions {
        kinds: "aws_eip",
        what: "NAT's addresses",
        reads: "DescribeAddresses DescribeAddressesAttribute",
        creation: Some(("AllocateAddress", "elastic-ip")),
        changes: "ReleaseAddress",
    },
    Actions {
        kinds: "aws_nat_gateway",
        what: "NAT gateways",
        reads: "DescribeNatGateways",
        creation: Some(("CreateNatGateway", "natgateway")),
        changes: "CreateNatGateway DeleteNatGateway",
    },
    Actions {
        kinds: "aws_vpc_endpoint",
        what: "VPC endpoints",
        reads: "DescribePrefixLists DescribeVpcEndpoints",
        creation: Some(("CreateVpcEndpoint", "vpc-endpoint")),
        changes: "CreateVpcEndpoint DeleteVpcEndpoints ModifyVpcEndpoint",
    },
];

const LOOKUPS: [(&str, &str); 6] = [
    ("data.aws_availability_zone", "DescribeAvailabilityZones"),
    ("data.aws_route_table", "DescribeRouteTables"),
    ("data.aws_security_group", "DescribeSecurityGroups"),
    ("data.aws_subnet", "DescribeSubnets"),
    ("data.aws_vpc", "DescribeRouteTables DescribeVpcs"),
    ("data.aws_vpc_endpoint_service", "DescribeVpcEndpointServices"),
];

/// For resource types that EC2 identifies only by id. Returns whether the Terraform has such a resource.
pub fn allow(policy: &mut PolicyBuilder, actions: &Actions) -> bool {
    let Actions { kinds, what, reads, creation, changes } = *actions;
    let is_there = policy.stack.has(kinds);
    if is_there {
        policy.describe(&format!("Reads {what}"), "ec2", reads);
        if let Some((action, kind)) = creation {
            policy.create(&format!("Creates {what}"), action, kind);
        }
        policy.change_own(&format!("Manages {what}"), changes);
    }
    is_there
}

pub fn add(policy: &mut PolicyBuilder) {
    let stack = policy.stack;
    for actions in &ACTIONS {
        allow(policy, actions);
    }
    for (_, actions) in LOOKUPS.iter().filter(|(kind, _)| stack.has(kind)) {
        policy.describe("Checks what the spec refers to", "ec2", actions);
    }
    let vpc = existing_vpc(policy).unwrap_or_else(|| policy.arn("ec2", "vpc/*"));
    policy.read(Grant::new("Reads the VPC's DNS settings", "ec2", "DescribeVpcAttribute").on([vpc]));
    if stack.of_type("aws_vpc").iter().any(|vpc| vpc.sets("assign_generated_ipv6_cidr_block")) {
        let reason = "Gives the network IPv6 CIDRs";
        let cidrs = "AssociateSubnetCidrBlock AssociateVpcCidrBlock DisassociateSubnetCidrBlock DisassociateVpcCidrBlock";
        policy.change_own(reason, cidrs);
        policy.write(
            Grant::new(reason, "ec2", "AssociateVpcCidrBlock CreateVpc")
                .on([policy.shared_arn("ipv6pool-ec2/*")]),
        );
    }
    if stack.has("aws_eip") {
        let reason = "The provider removes an association that was deleted with its gateway, and has no tags";
        let grant = Grant::new(reason, "ec2", "DisassociateAddress").on([policy.arn("ec2", "*")]);
        policy.write(policy.unless_tagged_for_another(grant));
    }
    endpoints(policy);
    firewall(policy);
}

fn endpoints(policy: &mut PolicyBuilder) {
    let endpoints = policy.stack.of_type("aws_vpc_endpoint");
    if let Some(vpc) = existing_vpc(policy)
        && !endpoints.is_empty()
    {
        let grant = |actions| Grant::new("Puts VPC endpoints in the existing network", "ec2", actions);
        // No condition key names their VPC here, but EC2 requires it to be the endpoint's.
        let parts = ["route-table/*", "subnet/*"].map(|part| policy.shared_arn(part));
        policy.write(grant("CreateVpcEndpoint").on([vpc]));
        policy.write(grant("CreateVpcEndpoint ModifyVpcEndpoint").on(parts));
    }
    if endpoints.iter().any(|endpoint| endpoint.sets("private_dns_enabled")) {
        let zones = format!("arn:{}:route53:::hostedzone/*", policy.cluster.partition());
        let reason = "An endpoint's private DNS uses a zone that AWS owns";
        policy.write(Grant::new(reason, "route53", "AssociateVPCWithHostedZone").on([zones]));
    }
}

pub fn existing_vpc(policy: &PolicyBuilder) -> Option<String> {
    let lookup = *policy.stack.of_type("data.aws_vpc").first()?;
    Some(policy.shared_arn(&format!("vpc/{}", policy.stack.pattern(lookup, "id"))))
}

/// Allows `actions` on the subnets of an existing VPC, which lack the cluster's tag.
pub fn use_subnets(policy: &mut PolicyBuilder, reason: &str, actions: &str) {
    let Some(vpc) = existing_vpc(policy) else { return };
    let grant = Grant::new(reason, "ec2", actions).on([policy.shared_arn("subnet/*")]);
    policy.write(grant.when_matches("ArnLike", "ec2:Vpc", &[&vpc]));
}

const GROUPS: Actions = Actions {
    kinds: "aws_security_group",
    what: "security groups",
    // Before it deletes a group or a subnet, the provider looks for interfaces that linger in it.
    reads: "DescribeNetworkInterfaces DescribeSecurityGroups",
    creation: Some(("CreateSecurityGroup", "security-group")),
    // The provider revokes the default rules of a new group.
    changes: "CreateSecurityGroup DeleteSecurityGroup RevokeSecurityGroupEgress RevokeSecurityGroupIngress",
};

/// Each type of rule, and the actions that create and delete one.
const RULES: [(&str, &str, &str); 2] = [
    ("aws_vpc_security_group_ingress_rule", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"),
    ("aws_vpc_security_group_egress_rule", "AuthorizeSecurityGroupEgress", "RevokeSecurityGroupEgress"),
];

fn firewall(policy: &mut PolicyBuilder) {
    let stack = policy.stack;
    if allow(policy, &GROUPS) {
        let grant = Grant::new("Creates security groups in the existing VPC", "ec2", "CreateSecurityGroup");
        policy.write(grant.on(existing_vpc(policy)));
    }
    for (kind, authorize, revoke) in RULES {
        let actions = format!("{authorize} {revoke} ModifySecurityGroupRules");
        for rule in stack.of_type(kind) {
            policy.describe("Reads rules", "ec2", "DescribeSecurityGroupRules");
            policy.create("Creates rules", authorize, "security-group-rule");
            policy.change_own("Manages rules", "ModifySecurityGroupRules");
            let grant = Grant::new("Manages rules", "ec2", &actions);
            policy.write(on_group(policy, grant, rule, "security_group_id"));
            if rule.sets("prefix_list_id") {
                let lists = policy.shared_arn("prefix-list/*");
                policy.write(Grant::new("Manages rules", "ec2", "ModifySecurityGroupRules").on([lists]));
            }
        }
    }
    for tag in stack.of_type("aws_ec2_tag") {
        policy.describe("Reads the tag on the nodes' group", "ec2", "DescribeTags");
        let grant = Grant::new("Tags the nodes' group as the cluster's", "ec2", "CreateTags DeleteTags");
        let only =
            grant.when_matches("ForAllValues:StringEquals", "aws:TagKeys", &[&stack.pattern(tag, "key")]);
        // `DeleteTags` with no key would remove them all.
        let with_keys = only.when_matches("Null", "aws:TagKeys", &["false"]);
        policy.write(on_group(policy, with_keys, tag, "resource_id"));
    }
}

/// Limits `grant` to the security group that `attribute` names: terrakeel's, EKS's or the user's.
fn on_group(policy: &PolicyBuilder, grant: Grant, user: &Resource, attribute: &str) -> Grant {
    let owner = match user.value(attribute) {
        Some(Reference::Terraform(code)) => {
            policy.stack.referenced_by(&code).map(|resource| resource.kind.as_str())
        }
        _ => None,
    };
    match owner {
        Some("aws_security_group") => policy.if_tagged(grant.on([policy.arn("ec2", "*")])),
        Some("aws_eks_cluster") => policy.owned(grant.on([policy.arn("ec2", "security-group/*")])),
        _ => grant
            .on([policy.shared_arn(&format!("security-group/{}", policy.stack.pattern(user, attribute)))]),
    }
}
