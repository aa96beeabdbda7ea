//! VPC endpoints, through which nodes without a route to the internet call AWS.

use super::routes::Routes;
use super::topology::FlowEnd;
use crate::audit::{
    Answer, ENDPOINT, Link, ROUTE_TABLE, Resource, SECURITY_GROUP, SUBNET, Target, TargetKind, Tracer, VPC,
};

/// Images come from ECR, which stores their layers in S3.
pub const FOR_IMAGES: [&str; 3] = ["ecr.api", "ecr.dkr", "s3"];
/// With one of these, a service's name may lead to an endpoint that has no private DNS, or is in another VPC.
const OWN_DNS: [&str; 4] = [
    "aws_route53_zone",
    "aws_route53_zone_association",
    "aws_route53_resolver_rule_association",
    "aws_route53profiles_association",
];

pub struct Endpoints<'d> {
    pub all: Vec<Endpoint<'d>>,
    may_have_more: bool,
}

pub struct Endpoint<'d> {
    pub resource: &'d Resource,
    /// Such as `ecr.api`. `None` if it is known only after apply.
    pub service: Option<&'d str>,
    /// The route tables of a gateway endpoint. `None` for an interface endpoint.
    pub tables: Option<Link<'d>>,
    pub has_private_dns: Answer,
}

impl<'d> Endpoints<'d> {
    pub fn read(tracer: &Tracer<'d>, vpcs: &Link<'d>) -> Self {
        let document = tracer.document;
        let is_here = |endpoint: &&'d Resource| {
            let own = tracer.follow(endpoint, "vpc_id", VPC);
            own.is_empty() || vpcs.is_empty() || own.intersects(vpcs) != Answer::No
        };
        let all = document.all("aws_vpc_endpoint").filter(is_here).map(|one| Endpoint::read(tracer, one));
        let has_own_dns = document.all_of(&OWN_DNS).any(|dns| {
            dns.kind != "aws_route53_zone" || dns.text("name").is_none_or(|name| name.contains("amazonaws"))
        });
        Self { all: all.collect(), may_have_more: has_own_dns || vpcs.managed().next().is_none() }
    }

    /// Whether they are meant to take the place of a route to the internet.
    pub fn serve_nodes(&self) -> bool {
        let is_for_nodes = |service: &str| service == "ec2" || service.starts_with("ecr.");
        self.all.iter().any(|endpoint| endpoint.service.is_none_or(is_for_nodes))
    }

    pub fn of(&self, service: &str) -> impl Iterator<Item = &Endpoint<'d>> {
        self.all.iter().filter(move |endpoint| endpoint.service == Some(service))
    }

    /// Whether calls from the subnet find an endpoint of the service. `reaches_gateways` is whether the caller's
    /// security groups let it call public addresses, which is what a gateway endpoint has.
    pub fn lead_to(
        &self,
        service: &str,
        routes: &Routes<'d>,
        subnet: &Target<'d>,
        reaches_gateways: Answer,
    ) -> Answer {
        let works = |endpoint: &Endpoint<'d>| match &endpoint.tables {
            Some(tables) => routes.tables(subnet).all(|table| tables.contains(table)).and(reaches_gateways),
            None => endpoint.has_private_dns,
        };
        let has_unnamed = self.all.iter().any(|endpoint| endpoint.service.is_none());
        Answer::any(self.of(service).map(works)).or_unknown_if(self.may_have_more || has_unnamed)
    }
}

impl<'d> Endpoint<'d> {
    fn read(tracer: &Tracer<'d>, resource: &'d Resource) -> Self {
        // The name is `com.amazonaws.REGION.SERVICE`.
        let name = resource.text("service_name");
        let service = name.map(|name| name.split("amazonaws.").last().and_then(|rest| rest.split_once('.')));
        let mut tables = None;
        if resource.text("vpc_endpoint_type").is_none_or(|kind| kind == "Gateway") {
            tables = Some(attached(tracer, resource, "route_table", ROUTE_TABLE));
        }
        let has_private_dns = tracer
            .flag(resource, "private_dns_enabled", false)
            .or_unknown_if(tracer.document.has("aws_vpc_endpoint_private_dns"));
        Self { resource, service: service.map(|parts| parts.unwrap_or_default().1), tables, has_private_dns }
    }

    /// The network interfaces of an interface endpoint.
    pub fn end(&self, tracer: &Tracer<'d>) -> FlowEnd<'d> {
        let mut groups = attached(tracer, self.resource, "security_group", SECURITY_GROUP);
        if groups.is_empty() {
            let vpcs = tracer.follow(self.resource, "vpc_id", VPC);
            groups = vpcs.flat_map(|vpc| Link::to_resource(tracer.default_of(vpc, SECURITY_GROUP)));
        }
        FlowEnd::new("VPC endpoints", groups, &attached(tracer, self.resource, "subnet", SUBNET))
    }
}

/// What the endpoint's own list, such as `subnet_ids`, and its association resources give it.
fn attached<'d>(tracer: &Tracer<'d>, endpoint: &'d Resource, what: &str, kind: TargetKind) -> Link<'d> {
    let mut link = tracer.follow_set(endpoint, &[&format!("{what}_ids")], kind);
    for association in tracer.document.all(&format!("aws_vpc_endpoint_{what}_association")) {
        let is_its =
            tracer.follow(association, "vpc_endpoint_id", ENDPOINT).contains(&Target::Resource(endpoint));
        if is_its != Answer::No {
            link.add(
                tracer.follow(association, &format!("{what}_id"), kind).uncertain_if(is_its != Answer::Yes),
            );
        }
    }
    link
}
