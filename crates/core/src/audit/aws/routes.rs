//! Whether instances in a subnet have a route to the internet.

use std::collections::HashMap;

use crate::audit::rules::Cidrs;
use crate::audit::{Answer, GATEWAY, Link, NAT, ROUTE_TABLE, Resource, SUBNET, Target, Tracer, VPC};

/// The target of a default route.
#[derive(Clone)]
pub enum NextHop<'d> {
    InternetGateway,
    /// With the subnets that the gateways may be in.
    Nat {
        gateways: Link<'d>,
        subnets: Link<'d>,
    },
    /// Such as a transit gateway or a firewall, beyond which nothing is known.
    Other,
}

#[derive(Default)]
pub struct Routes<'d> {
    tables_by_subnet: HashMap<Target<'d>, Link<'d>>,
    /// For the subnets that no association names.
    main_tables: HashMap<Target<'d>, Link<'d>>,
    /// The default routes of each route table, each with whether it is really in that table.
    next_hops: HashMap<Target<'d>, Vec<(NextHop<'d>, Answer)>>,
    has_untraced_route: bool,
}

/// Why a subnet has no egress.
pub enum NoEgress<'d> {
    NoRouteTable,
    NoDefaultRoute(&'d Resource),
    NoPublicIp,
    /// The NAT gateway is in this subnet, which has no route to an internet gateway.
    NatInPrivateSubnet(&'d Resource),
}

impl<'d> Routes<'d> {
    pub fn read(tracer: &Tracer<'d>) -> Self {
        let mut routes = Self::default();
        routes.read_associations(tracer);
        routes.read_default_routes(tracer);
        routes
    }

    fn read_associations(&mut self, tracer: &Tracer<'d>) {
        let mut has_untraced = false;
        for association in tracer.document.all("aws_route_table_association") {
            let subnets = tracer.follow(association, "subnet_id", SUBNET);
            has_untraced |= subnets.has_untraced;
            for (subnet, answer) in subnets.targets {
                let mut tables = tables_of(tracer, association).uncertain_if(answer != Answer::Yes);
                tables.has_untraced |= answer != Answer::Yes;
                self.tables_by_subnet.entry(subnet).or_default().add(tables);
            }
        }
        for subnet in tracer.document.all("aws_subnet") {
            let mut tables = tracer.follow(subnet, "vpc_id", VPC).flat_map(|vpc| main_table(tracer, vpc));
            tables.has_untraced |= has_untraced;
            self.main_tables.insert(Target::Resource(subnet), tables.uncertain_if(has_untraced));
        }
    }

    fn read_default_routes(&mut self, tracer: &Tracer<'d>) {
        let document = tracer.document;
        let hop_of = |route| default_hop(tracer, route, "", "destination_cidr_block");
        for route in document.all("aws_route") {
            let Some(hop) = hop_of(route) else { continue };
            let tables = tables_of(tracer, route);
            self.has_untraced_route |=
                tables.has_untraced || tables.possible().any(|table| table.managed().is_none());
            for (table, answer) in tables.targets {
                self.next_hops.entry(table).or_default().push((hop.clone(), answer));
            }
        }
        // A table lists the routes that it had at the last refresh, even those that the plan removes.
        let removed =
            document.before.iter().filter(|route| route.kind == "aws_route" && hop_of(route).is_some());
        let outdated: Link = removed.map(|route| tables_of(tracer, route)).collect();
        for table in document.all_of(ROUTE_TABLE.types) {
            let target = Target::Resource(table);
            if outdated.contains(&target) != Answer::Yes
                && let Some(hop) = inline_default_route(tracer, table)
            {
                self.next_hops.entry(target).or_insert_with(|| vec![(hop, Answer::Yes)]);
            }
        }
    }

    /// Empty for a subnet that is in no VPC.
    pub fn tables(&self, subnet: &Target<'d>) -> Link<'d> {
        let tables = self.tables_by_subnet.get(subnet).or_else(|| self.main_tables.get(subnet));
        tables.cloned().unwrap_or_else(Link::untraced)
    }

    /// `has_public_ip` is what the instances ask for. With `None`, the subnet decides.
    pub fn has_egress(&self, subnet: &Target<'d>, has_public_ip: Option<Answer>) -> Answer {
        const AUTO_ASSIGN: &str = "map_public_ip_on_launch";
        let has_public_ip = has_public_ip.unwrap_or_else(|| match subnet.resource() {
            Some(subnet) if !subnet.is_unknown(AUTO_ASSIGN) => (*subnet.get(AUTO_ASSIGN) == true).into(),
            _ => Answer::Unknown,
        });
        self.has_default_route(subnet, &|hop| match hop {
            NextHop::InternetGateway => has_public_ip,
            NextHop::Nat { subnets, .. } => subnets.all(|subnet| self.is_public(subnet)),
            NextHop::Other => Answer::Unknown,
        })
    }

    pub fn why_no_egress(&self, subnet: &Target<'d>) -> NoEgress<'d> {
        let first = |link: &Link<'d>| link.possible().next()?.resource();
        let Some(table) = first(&self.tables(subnet)) else { return NoEgress::NoRouteTable };
        match self.next_hops.get(&Target::Resource(table)).and_then(|routes| routes.first()) {
            Some((NextHop::InternetGateway, _)) => NoEgress::NoPublicIp,
            Some((NextHop::Nat { subnets, .. }, _)) if let Some(subnet) = first(subnets) => {
                NoEgress::NatInPrivateSubnet(subnet)
            }
            _ if self.tables_by_subnet.contains_key(subnet) => NoEgress::NoDefaultRoute(table),
            _ => NoEgress::NoRouteTable,
        }
    }

    /// The subnets of the NAT gateways that traffic from this subnet passes.
    pub fn nat_subnets(&self, subnet: &Target<'d>) -> Link<'d> {
        let mut all = Link::default();
        for (table, is_its_table) in &self.tables(subnet).targets {
            for (hop, is_in_table) in self.next_hops.get(table).into_iter().flatten() {
                if let NextHop::Nat { subnets, .. } = hop {
                    all.add(subnets.clone().uncertain_if(is_its_table.and(*is_in_table) != Answer::Yes));
                }
            }
        }
        all
    }

    pub fn is_public(&self, subnet: &Target<'d>) -> Answer {
        self.has_default_route(subnet, &|hop| match hop {
            NextHop::InternetGateway => Answer::Yes,
            NextHop::Nat { .. } => Answer::No,
            NextHop::Other => Answer::Unknown,
        })
    }

    pub fn has_default_route(&self, subnet: &Target<'d>, works: &dyn Fn(&NextHop<'d>) -> Answer) -> Answer {
        let tables = self.tables(subnet);
        if tables.is_empty() {
            return Answer::No;
        }
        tables.all(|table| {
            let routes = self.next_hops.get(table).map_or(&[][..], Vec::as_slice);
            let may_have_more = table.managed().is_none() || (routes.is_empty() && self.has_untraced_route);
            let answers = routes.iter().map(|(hop, is_in_table)| works(hop).and(*is_in_table));
            Answer::any(answers).or_unknown_if(may_have_more)
        })
    }
}

fn tables_of<'d>(tracer: &Tracer<'d>, resource: &'d Resource) -> Link<'d> {
    tracer.follow(resource, "route_table_id", ROUTE_TABLE)
}

fn main_table<'d>(tracer: &Tracer<'d>, vpc: &'d Resource) -> Link<'d> {
    for association in tracer.document.all("aws_main_route_table_association") {
        match tracer.follow(association, "vpc_id", VPC).contains(&Target::Resource(vpc)) {
            Answer::Yes => return tables_of(tracer, association),
            Answer::Unknown => return Link::untraced(),
            Answer::No => {}
        }
    }
    match vpc.text("main_route_table_id") {
        Some(id) => Link::to(tracer.look_up(id, ROUTE_TABLE)),
        None => Link::to_resource(tracer.default_of(vpc, ROUTE_TABLE)),
    }
}

fn inline_default_route<'d>(tracer: &Tracer<'d>, table: &'d Resource) -> Option<NextHop<'d>> {
    let paths = table.item_paths("route");
    if paths.is_empty() && tracer.is_configured_unknown(table, "route") {
        return Some(NextHop::Other);
    }
    let hops = paths.iter().filter_map(|path| default_hop(tracer, table, &format!("{path}."), "cidr_block"));
    hops.min_by_key(|hop| matches!(hop, NextHop::Other))
}

/// `None` if the route does not lead to the internet. `prefix` is the path of an inline route.
fn default_hop<'d>(
    tracer: &Tracer<'d>,
    route: &'d Resource,
    prefix: &str,
    destination: &str,
) -> Option<NextHop<'d>> {
    let destinations = Cidrs::read(route, &[format!("{prefix}{destination}")]);
    match destinations.has_anywhere() {
        Answer::Yes => Some(next_hop(tracer, route, prefix)),
        // Two halves, or a prefix list, can do the work of a default route.
        Answer::No
            if destinations.known.iter().all(|cidr| cidr.prefix_len() > 1)
                && !route.is_set(&format!("{prefix}destination_prefix_list_id")) =>
        {
            None
        }
        _ => Some(NextHop::Other),
    }
}

fn next_hop<'d>(tracer: &Tracer<'d>, route: &'d Resource, prefix: &str) -> NextHop<'d> {
    let [gateway_id, nat_gateway_id] = ["gateway_id", "nat_gateway_id"].map(|name| format!("{prefix}{name}"));
    let nat_at = |path| {
        let gateways = tracer.follow(route, path, NAT);
        let subnets = gateways.flat_map(|nat| match nat.text("connectivity_type") {
            // A private gateway leads to another network, which may lead to the internet.
            Some("private") => Link::untraced(),
            _ => tracer.follow(nat, "subnet_id", SUBNET),
        });
        NextHop::Nat { gateways, subnets }
    };
    if route.is_set(&nat_gateway_id) {
        return nat_at(&nat_gateway_id);
    }
    match tracer.follow(route, &gateway_id, GATEWAY).first_certain() {
        // Tutorials pass a NAT gateway as `gateway_id`, and EC2 accepts that.
        Some(Target::Resource(gateway)) if gateway.kind == "aws_nat_gateway" => nat_at(&gateway_id),
        Some(Target::Resource(gateway)) if gateway.kind == "aws_internet_gateway" => NextHop::InternetGateway,
        Some(Target::External(id)) if id.starts_with("igw-") => NextHop::InternetGateway,
        _ => NextHop::Other,
    }
}
