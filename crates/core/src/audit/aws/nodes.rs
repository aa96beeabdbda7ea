//! Reads groups of nodes, with their security groups, subnets and IAM roles.

use serde_json::Value;

use super::topology::{CLUSTER_TAG_PREFIX, FlowEnd, cluster_tag};
use crate::audit::trace::eks_module;
use crate::audit::{
    Answer, INSTANCE, INTERFACE, Link, PROFILE, ROLE, Resource, SECURITY_GROUP, SUBNET, TEMPLATE, Target,
    Tracer, value,
};

pub const MACHINE_TYPES: [&str; 3] = ["aws_autoscaling_group", "aws_instance", "aws_spot_instance_request"];
const USER_DATA: [&str; 2] = ["user_data", "user_data_base64"];
const LAUNCH_TEMPLATE: [&str; 2] = ["launch_template.0.id", "launch_template.0.name"];

pub struct NodeGroup<'d> {
    /// A managed node group, a Fargate profile, an Auto Scaling group or an instance. For the
    /// built-in pools of Auto Mode, it is the cluster.
    pub resource: &'d Resource,
    /// The launch template or launch configuration. For an instance, it is the instance itself.
    pub template: Link<'d>,
    pub security_groups: Link<'d>,
    pub subnets: Link<'d>,
    pub role: Link<'d>,
    has_elastic_ip: Answer,
}

impl<'d> NodeGroup<'d> {
    pub fn managed(tracer: &Tracer<'d>, resource: &'d Resource, cluster: &'d Resource) -> Self {
        let mut template = Link::default();
        if resource.has_block("launch_template") {
            template = tracer.follow_first(resource, &LAUNCH_TEMPLATE, TEMPLATE);
        }
        // EKS attaches the cluster security group unless the launch template has groups.
        let security_groups =
            security_groups(tracer, &template).unwrap_or_else(|| Link::to_resource(cluster));
        let subnets = tracer.follow(resource, "subnet_ids", SUBNET);
        let role = tracer.follow_first(resource, &["node_role_arn", "pod_execution_role_arn"], ROLE);
        Self { resource, template, security_groups, subnets, role, has_elastic_ip: Answer::No }
    }

    /// The built-in pools use the cluster's own subnets and security group.
    pub fn auto_mode(tracer: &Tracer<'d>, cluster: &'d Resource, subnets: &Link<'d>) -> Self {
        Self {
            resource: cluster,
            template: Link::default(),
            security_groups: Link::to_resource(cluster),
            subnets: subnets.clone(),
            role: tracer.follow(cluster, "compute_config.0.node_role_arn", ROLE),
            has_elastic_ip: Answer::No,
        }
    }

    pub fn self_managed(tracer: &Tracer<'d>, resource: &'d Resource) -> Self {
        const MIXED: &str =
            "mixed_instances_policy.0.launch_template.0.launch_template_specification.0.launch_template";
        let template = if resource.has_block("launch_template") {
            tracer.follow_first(resource, &LAUNCH_TEMPLATE, TEMPLATE)
        } else if resource.kind != "aws_autoscaling_group" {
            Link::to_resource(resource)
        } else if resource.has_block("mixed_instances_policy") {
            tracer.follow_first(resource, &[&format!("{MIXED}_id"), &format!("{MIXED}_name")], TEMPLATE)
        } else {
            tracer.follow(resource, "launch_configuration", TEMPLATE)
        };
        let has_own_profile = tracer.is_set(resource, "iam_instance_profile");
        let owner = if has_own_profile { Link::to_resource(resource) } else { template.clone() };
        let profile = owner.flat_map(|template| {
            if template.has_block("iam_instance_profile") {
                let paths = ["iam_instance_profile.0.arn", "iam_instance_profile.0.name"];
                tracer.follow_first(template, &paths, PROFILE)
            } else {
                tracer.follow_set(template, &["iam_instance_profile"], PROFILE)
            }
        });
        let role = profile.flat_map(|profile| tracer.follow_first(profile, &["role_arn", "role"], ROLE));

        // An instance's own arguments come first, then its network interface, and then its template.
        let paths =
            ["primary_network_interface.0.network_interface_id", "network_interface.0.network_interface_id"];
        let interface = tracer.follow_set(resource, &paths, INTERFACE);
        let sources = [Link::to_resource(resource), interface, template.clone()];
        let groups = sources.iter().find_map(|source| security_groups(tracer, source));
        let paths = ["vpc_zone_identifier", "subnet_id", "network_interfaces.0.subnet_id"];
        let mut subnets =
            sources.iter().map(|source| source.flat_map(|one| tracer.follow_set(one, &paths, SUBNET)));
        Self {
            resource,
            template,
            security_groups: groups.unwrap_or_else(Link::untraced),
            subnets: subnets.find(|subnets| !subnets.is_empty()).unwrap_or_else(Link::untraced),
            role,
            has_elastic_ip: has_elastic_ip(tracer, resource, &sources[1]),
        }
    }

    /// The end of a flow that is made of these groups. They have the same security groups.
    pub fn end(tracer: &Tracer, label: &str, groups: &[&Self]) -> FlowEnd<'d> {
        let subnets: Link = groups.iter().map(|group| group.subnets.clone()).collect();
        let security_groups = groups.first().map(|group| group.security_groups.clone()).unwrap_or_default();
        let sets_proxy = |text: String| {
            ["https_proxy", "https-proxy"].iter().any(|name| text.to_lowercase().contains(name))
        };
        FlowEnd {
            needs_route: true,
            has_public_ip: groups.first().and_then(|group| group.has_public_ip()),
            has_instances: groups.iter().any(|group| group.resource.kind == "aws_instance"),
            has_proxy: groups.iter().filter_map(|group| group.user_data(tracer)).any(sets_proxy),
            ..FlowEnd::new(label, security_groups, &subnets)
        }
    }

    pub fn is_managed(&self) -> bool {
        self.resource.kind == "aws_eks_node_group"
    }

    pub fn is_auto_mode(&self) -> bool {
        self.resource.kind == "aws_eks_cluster"
    }

    /// How many machines it starts with. `None` if that is not known.
    pub fn size(&self) -> Option<u64> {
        match self.resource.kind.as_str() {
            "aws_instance" | "aws_spot_instance_request" => Some(1),
            _ => ["scaling_config.0.desired_size", "desired_capacity", "min_size"]
                .iter()
                .find_map(|path| value::integer(self.resource.get(path))),
        }
    }

    /// Empty if there is none, and `None` if the document does not show it.
    pub fn user_data(&self, tracer: &Tracer) -> Option<String> {
        let has_own = USER_DATA.iter().any(|path| tracer.is_set(self.resource, path));
        let template = if has_own { self.resource } else { self.template.first_certain()?.managed()? };
        match USER_DATA.iter().find_map(|path| template.text(path)) {
            Some(raw) => Some(value::decoded(raw)),
            None if USER_DATA.iter().any(|path| tracer.is_configured_unknown(template, path)) => None,
            None => Some(String::new()),
        }
    }

    /// The group's own resource, and its template.
    pub fn resources(&self) -> impl Iterator<Item = &'d Resource> {
        [self.resource].into_iter().chain(self.template.certain().filter_map(Target::resource))
    }

    /// The cluster that its tags name.
    pub fn tagged_cluster(&self) -> Option<&'d str> {
        self.resources().flat_map(tags).find_map(|(key, _)| key.strip_prefix(CLUSTER_TAG_PREFIX))
    }

    pub fn has_tag(&self, key: &str) -> bool {
        self.resources().flat_map(tags).any(|(own, _)| own == key)
    }

    pub fn is_self_managed(&self) -> bool {
        !self.resource.kind.starts_with("aws_eks_")
    }

    pub fn is_fargate(&self) -> bool {
        self.resource.kind == "aws_eks_fargate_profile"
    }

    /// `None` if the subnet decides.
    pub fn has_public_ip(&self) -> Option<Answer> {
        if self.is_fargate() {
            return Some(Answer::No);
        }
        if self.has_elastic_ip != Answer::No {
            return Some(self.has_elastic_ip);
        }
        if let Some(setting) = self.resource.get("associate_public_ip_address").as_bool() {
            return Some(setting.into());
        }
        let Some(template) = self.template.first_certain().and_then(Target::resource) else {
            return if self.template.is_empty() { None } else { Some(Answer::Unknown) };
        };
        let setting = ["network_interfaces.0.associate_public_ip_address", "associate_public_ip_address"]
            .iter()
            .find_map(|path| template.get(path).as_bool().or_else(|| template.text(path)?.parse().ok()))?;
        // A launch configuration also has `false` when the argument is left out.
        if !setting && template.kind == "aws_launch_configuration" { None } else { Some(setting.into()) }
    }

    /// Self-managed nodes belong to a cluster by its tag, by their user data, or by being in its module.
    pub fn belongs_to(&self, tracer: &Tracer<'d>, cluster: &Resource) -> bool {
        let tag = cluster_tag(cluster.text("name").unwrap_or_default());
        let is_in_its_module = eks_module::is_main(&tracer.config, &cluster.module)
            && self.resource.module.starts_with(&format!("{}.", cluster.module));
        let mut templates = self.template.certain().filter_map(Target::resource);
        self.has_tag(&tag)
            || is_in_its_module
            || templates.any(|template| user_data_joins(tracer, template, cluster))
    }
}

/// `None` if the template has none.
fn security_groups<'d>(tracer: &Tracer<'d>, template: &Link<'d>) -> Option<Link<'d>> {
    let paths = ["vpc_security_group_ids", "network_interfaces.0.security_groups", "security_groups"];
    let groups = template.flat_map(|template| {
        // A launch template computes none of these, but a plan does not show its `dynamic` blocks.
        if template.kind == "aws_launch_template" {
            tracer.follow_first(template, &paths, SECURITY_GROUP)
        } else {
            tracer.follow_set(template, &paths, SECURITY_GROUP)
        }
    });
    if groups.is_empty() { None } else { Some(groups) }
}

fn has_elastic_ip<'d>(tracer: &Tracer<'d>, instance: &'d Resource, interface: &Link<'d>) -> Answer {
    if instance.kind != "aws_instance" {
        return Answer::No;
    }
    let attaches = |address: &'d Resource| {
        let instances = tracer.follow_set(address, &["instance", "instance_id"], INSTANCE);
        let interfaces =
            tracer.follow_set(address, &["network_interface", "network_interface_id"], INTERFACE);
        instances.contains(&Target::Resource(instance)).or(interfaces.intersects(interface))
    };
    Answer::any(tracer.document.all_of(&["aws_eip", "aws_eip_association"]).map(attaches))
}

/// The keys and values of a resource's tags, and of those that it gives its instances.
pub fn tags(resource: &Resource) -> Vec<(&str, &str)> {
    let blocks = |name| value::items(resource.get(name)).iter();
    let of_instances = blocks("tag_specifications").map(|specification| &specification["tags"]);
    let maps = [resource.get("tags"), resource.get("tags_all")].into_iter().chain(of_instances);
    let entries = maps.filter_map(Value::as_object).flatten().map(|(key, value)| (key.as_str(), value));
    let listed =
        blocks("tag").chain(blocks("tags")).filter_map(|tag| Some((tag["key"].as_str()?, &tag["value"])));
    entries.chain(listed).map(|(key, value)| (key, value.as_str().unwrap_or_default())).collect()
}

fn user_data_joins(tracer: &Tracer, template: &Resource, cluster: &Resource) -> bool {
    let name = cluster.text("name").unwrap_or_default();
    USER_DATA.into_iter().any(|path| {
        let Some(raw) = template.text(path) else {
            return template.is_unknown(path) && tracer.config.refers_to(template, path, cluster);
        };
        let text = value::decoded(raw);
        let mut words = text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        ["/etc/eks/bootstrap.sh", "NodeConfig", "cluster-name"].iter().any(|marker| text.contains(marker))
            && words.any(|word| word == name)
    })
}
