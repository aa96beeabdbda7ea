//! The resources that an attribute points to, by ID or by a reference to an ID that is not known yet.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;

use super::{Answer, Resource};

/// What an attribute is expected to point to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TargetKind {
    pub types: &'static [&'static str],
    pub id_prefix: &'static str,
}

/// An EKS cluster counts as a security group: it represents the cluster security group that EKS creates.
/// Likewise, a link to a VPC may stand for its default security group or its default route table.
pub const SECURITY_GROUP: TargetKind =
    kind(&["aws_security_group", "aws_default_security_group", "aws_eks_cluster"], "sg-");
pub const SUBNET: TargetKind = kind(&["aws_subnet", "aws_default_subnet"], "subnet-");
pub const VPC: TargetKind = kind(&["aws_vpc"], "vpc-");
pub const ROUTE_TABLE: TargetKind = kind(&["aws_route_table", "aws_default_route_table"], "rtb-");
pub const NAT: TargetKind = kind(&["aws_nat_gateway"], "nat-");
pub const GATEWAY: TargetKind = kind(&["aws_internet_gateway", "aws_nat_gateway", "aws_vpn_gateway"], "igw-");
pub const ADDRESS: TargetKind = kind(&["aws_eip", "aws_nat_gateway"], "eipalloc-");
pub const ACL: TargetKind = kind(&["aws_network_acl", "aws_default_network_acl"], "acl-");
pub const DHCP: TargetKind = kind(&["aws_vpc_dhcp_options"], "dopt-");
pub const ENDPOINT: TargetKind = kind(&["aws_vpc_endpoint"], "vpce-");
pub const INSTANCE: TargetKind = kind(&["aws_instance"], "i-");
pub const INTERFACE: TargetKind = kind(&["aws_network_interface"], "eni-");
pub const KEY: TargetKind = kind(&["aws_kms_key"], "arn:");
pub const CLUSTER: TargetKind = kind(&["aws_eks_cluster"], "");
pub const TEMPLATE: TargetKind = kind(&["aws_launch_template", "aws_launch_configuration"], "lt-");
pub const PROFILE: TargetKind = kind(&["aws_iam_instance_profile"], "arn:");
pub const ROLE: TargetKind = kind(&["aws_iam_role"], "arn:");
pub const POLICY: TargetKind = kind(&["aws_iam_policy"], "arn:");
pub const NETWORK: TargetKind = kind(&["google_compute_network"], "projects/");
pub const SUBNETWORK: TargetKind = kind(&["google_compute_subnetwork"], "projects/");
pub const SERVICE_ACCOUNT: TargetKind = kind(&["google_service_account"], "");

const fn kind(types: &'static [&'static str], id_prefix: &'static str) -> TargetKind {
    TargetKind { types, id_prefix }
}

#[derive(Clone)]
pub enum Target<'d> {
    Resource(&'d Resource),
    /// The ID of something that is not in the document.
    External(String),
}

#[derive(Clone, Default, Eq)]
pub struct Link<'d> {
    /// Each with `Yes` if it is certain and `Unknown` if it is only possible.
    pub targets: IndexMap<Target<'d>, Answer>,
    /// Whether there may be more targets, which could not be traced.
    pub has_untraced: bool,
}

impl<'d> Target<'d> {
    pub fn resource(&self) -> Option<&'d Resource> {
        if let Self::Resource(resource) = self { Some(resource) } else { None }
    }

    /// `None` for a data source too, because its rules and policies are not in the document.
    pub fn managed(&self) -> Option<&'d Resource> {
        self.resource().filter(|resource| !resource.is_data)
    }

    /// The address, or the external ID.
    pub fn name(&self) -> &str {
        match self {
            Self::Resource(resource) => &resource.address,
            Self::External(id) => id,
        }
    }

    /// The value of an identifying attribute such as `arn`, or the external ID.
    pub fn identifier(&self, attribute: &str) -> Option<&str> {
        match self {
            Self::Resource(resource) => resource.text(attribute),
            Self::External(id) => Some(id),
        }
    }

    /// The module in which to put a fix. For an external target that is the root module.
    pub fn module(&self) -> &'d str {
        self.resource().map_or("", |resource| &resource.module)
    }
}

impl PartialEq for Target<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Target<'_> {}

impl Hash for Target<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl<'d> Link<'d> {
    pub fn to(target: Target<'d>) -> Self {
        Self { targets: [(target, Answer::Yes)].into(), has_untraced: false }
    }

    pub fn to_resource(resource: &'d Resource) -> Self {
        Self::to(Target::Resource(resource))
    }

    /// Points to some of the resources, and nothing shows which.
    pub fn to_some_of(resources: impl Iterator<Item = &'d Resource>) -> Self {
        let targets = resources.map(|resource| (Target::Resource(resource), Answer::Unknown)).collect();
        Self { targets, has_untraced: false }
    }

    pub fn untraced() -> Self {
        Self { has_untraced: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && !self.has_untraced
    }

    pub fn contains(&self, target: &Target) -> Answer {
        self.targets.get(target).copied().unwrap_or(Answer::No).or_unknown_if(self.has_untraced)
    }

    pub fn intersects(&self, other: &Self) -> Answer {
        let in_both = self.targets.iter().map(|(target, answer)| other.contains(target).and(*answer));
        Answer::any(in_both).or_unknown_if(self.has_untraced && !other.is_empty())
    }

    /// The targets, and then `None` if there may be more.
    pub fn candidates(&self) -> impl Iterator<Item = (Option<&Target<'d>>, Answer)> {
        let traced = self.targets.iter().map(|(target, answer)| (Some(target), *answer));
        traced.chain(self.has_untraced.then_some((None, Answer::Unknown)))
    }

    pub fn possible(&self) -> impl Iterator<Item = &Target<'d>> {
        self.targets.keys()
    }

    pub fn certain(&self) -> impl Iterator<Item = &Target<'d>> {
        self.targets.iter().filter(|(_, answer)| **answer == Answer::Yes).map(|(target, _)| target)
    }

    pub fn first_certain(&self) -> Option<&Target<'d>> {
        self.certain().next()
    }

    /// The resources of the document that are certainly targets, without data sources.
    pub fn managed(&self) -> impl Iterator<Item = &'d Resource> {
        self.certain().filter_map(Target::managed)
    }

    /// The value of each possible target. `None` if there are no targets, or if one has no value.
    pub fn values<T>(&self, value: impl Fn(&'d Resource) -> Option<T>) -> Option<Vec<T>> {
        let values: Option<Vec<T>> =
            self.candidates().map(|(target, _)| value(target?.resource()?)).collect();
        values.filter(|values| !values.is_empty())
    }

    /// Makes every target merely possible, if the condition holds.
    pub fn uncertain_if(mut self, condition: bool) -> Self {
        if condition {
            self.targets.values_mut().for_each(|answer| *answer = Answer::Unknown);
        }
        self
    }

    pub fn add(&mut self, other: Self) {
        self.has_untraced |= other.has_untraced;
        // Skips hashing every target in the usual case.
        if self.targets.is_empty() {
            self.targets = other.targets;
            return;
        }
        for (target, answer) in other.targets {
            self.targets.entry(target).and_modify(|own| *own = own.or(answer)).or_insert(answer);
        }
    }

    /// Follows a further link from each target.
    pub fn flat_map(&self, next: impl Fn(&'d Resource) -> Self) -> Self {
        let follow = |(target, answer): (Option<&Target<'d>>, Answer)| {
            target
                .and_then(Target::resource)
                .map_or_else(Self::untraced, &next)
                .uncertain_if(answer != Answer::Yes)
        };
        self.candidates().map(follow).collect()
    }

    /// Whether the property holds for every target.
    pub fn all(&self, holds: impl Fn(&Target<'d>) -> Answer) -> Answer {
        let candidates =
            self.candidates().map(|(target, answer)| (answer, target.map_or(Answer::Unknown, &holds)));
        Answer::for_every(&candidates.collect::<Vec<_>>())
    }
}

impl FromIterator<Self> for Link<'_> {
    fn from_iter<T: IntoIterator<Item = Self>>(links: T) -> Self {
        let mut union = Self::default();
        links.into_iter().for_each(|link| union.add(link));
        union
    }
}

/// The order counts, since fixes name the first target.
impl PartialEq for Link<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.candidates().eq(other.candidates())
    }
}

impl Hash for Link<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.targets.as_slice().hash(state);
    }
}
