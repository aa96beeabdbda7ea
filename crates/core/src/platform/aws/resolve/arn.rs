//! ARNs and ids, and the shape that each field expects.

use crate::catalog::regions;
use crate::cluster::{Check, consists_of};
use crate::spec::{Field, List, Located, Reference};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let fields: Vec<&str> = text.splitn(6, ':').collect();
        let ["arn", partition, service, region, account, resource] = fields[..] else { return None };
        Some(Self { partition, service, region, account, resource })
    }

    /// `None` for an expression, which only Terraform can evaluate.
    pub fn of(reference: &'a Reference) -> Option<Self> {
        Self::parse(reference.literal()?)
    }

    /// The `role` of `role/teams/support`.
    pub fn kind(&self) -> &'a str {
        self.resource.split('/').next().unwrap_or_default()
    }

    /// The `support` of `role/teams/support`, and of `assumed-role/support/SESSION`.
    pub fn name(&self) -> &'a str {
        let mut parts = self.resource.split('/');
        if self.kind() == "assumed-role" { parts.nth(1) } else { parts.next_back() }.unwrap_or_default()
    }

    /// The IAM identity behind this ARN, without a role's path or session. STS does not report the path.
    pub fn canonical(&self) -> String {
        let Self { partition, account, .. } = self;
        match self.kind() {
            "role" | "assumed-role" => format!("arn:{partition}:iam::{account}:role/{}", self.name()),
            _ => format!("arn:{partition}:{}::{account}:{}", self.service, self.resource),
        }
    }
}

/// Whether two ARNs are the same IAM identity. Either may be that of a session.
pub fn same_principal(left: &str, right: &str) -> bool {
    match (Arn::parse(left), Arn::parse(right)) {
        (Some(left), Some(right)) => left.canonical().eq_ignore_ascii_case(&right.canonical()),
        _ => false,
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// A prefix and hexadecimal digits.
    Id(&'static str),
    Arn {
        service: &'static str,
        kind: &'static str,
        regional: bool,
        own_account: bool,
    },
    HostedZone,
}

pub const VPC: Shape = Shape::Id("vpc");
pub const SUBNET: Shape = Shape::Id("subnet");
pub const SECURITY_GROUP: Shape = Shape::Id("sg");
pub const PREFIX_LIST: Shape = Shape::Id("pl");
pub const IMAGE: Shape = Shape::Id("ami");
pub const LAUNCH_TEMPLATE: Shape = Shape::Id("lt");
pub const ROLE: Shape = iam("role");
pub const POLICY: Shape = iam("policy");
pub const INSTANCE_PROFILE: Shape = iam("instance-profile");
pub const KEY: Shape = Shape::Arn { service: "kms", kind: "key", regional: true, own_account: false };
pub const TARGET_GROUP: Shape =
    Shape::Arn { service: "elasticloadbalancing", kind: "targetgroup", regional: true, own_account: true };

const fn iam(kind: &'static str) -> Shape {
    Shape::Arn { service: "iam", kind, regional: false, own_account: true }
}

impl Shape {
    /// The error is a message and a help text.
    pub fn verify(self, text: &str, region: &str, account: Option<&str>) -> Result<(), (String, String)> {
        let malformed = |what: &str, example: &str| {
            let help = format!("write it like `{example}`, or as `{{terraform: EXPRESSION}}`");
            Err((format!("`{text}` is not {what}"), help))
        };
        match self {
            Self::Id(prefix) => {
                let digits = text.strip_prefix(&format!("{prefix}-")).unwrap_or_default();
                if digits.is_empty() || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
                    let example = format!("{prefix}-0123456789abcdef0");
                    return malformed(
                        &format!("an id that starts with `{prefix}-` and goes on with hexadecimal digits"),
                        &example,
                    );
                }
            }
            Self::HostedZone if consists_of(text, "", 32) => {}
            Self::HostedZone => return malformed("a hosted zone's id", "Z0123456789ABCDEFGHIJ"),
            Self::Arn { service, kind, regional, own_account } => {
                let fits = |arn: &Arn| {
                    (arn.service, arn.kind()) == (service, kind)
                        && regional != arn.region.is_empty()
                        && is_well_formed(arn)
                };
                let Some(arn) = Arn::parse(text).filter(fits) else {
                    let (partition, region) =
                        (regions::partition(region), if regional { region } else { "" });
                    let example = format!("arn:{partition}:{service}:{region}:123456789012:{kind}/NAME");
                    return malformed(&format!("an ARN of type {kind}"), &example);
                };
                verify_partition(&arn, region)?;
                if regional && !region.is_empty() && arn.region != region {
                    let message = format!("this {kind} is in {}, and the cluster is in {region}", arn.region);
                    return Err((message, format!("name one in {region}")));
                }
                if let Some(account) =
                    account.filter(|own| own_account && ![*own, "aws"].contains(&arn.account))
                {
                    let message =
                        format!("this {kind} is in account {}, and the cluster is in {account}", arn.account);
                    return Err((message, format!("name one in account {account}")));
                }
            }
        }
        Ok(())
    }
}

impl Check<'_> {
    pub fn reference(&mut self, reference: &Located<Reference>, shape: Shape) -> Reference {
        if let Reference::Literal(text) = &reference.value
            && let Err((message, help)) = shape.verify(text, &self.region, self.account.as_deref())
        {
            self.invalid(&reference.span, message, help);
        }
        reference.value.clone()
    }

    pub fn optional(&mut self, field: &Field<Reference>, shape: Shape) -> Option<Reference> {
        field.get().map(|reference| self.reference(reference, shape))
    }

    /// Refuses duplicates, and sorts the result.
    pub fn references(&mut self, field: &Field<List<Reference>>, shape: Shape) -> Vec<Reference> {
        self.no_duplicates(field.items());
        let mut all: Vec<_> = field.items().iter().map(|item| self.reference(item, shape)).collect();
        all.sort();
        all
    }
}

pub fn is_account(text: &str) -> bool {
    text.len() == 12 && text.chars().all(|c| c.is_ascii_digit())
}

pub fn is_well_formed(arn: &Arn) -> bool {
    (is_account(arn.account) || (arn.account == "aws" && arn.kind() == "policy"))
        && arn.resource.contains('/')
        && consists_of(arn.resource, "/+=,.@_-", 1024)
        && !arn.name().is_empty()
}

pub fn verify_partition(arn: &Arn, region: &str) -> Result<(), (String, String)> {
    let partition = regions::partition(region);
    if region.is_empty() || arn.partition == partition {
        return Ok(());
    }
    let message = format!("this ARN is in partition `{}`, and {region} is in `{partition}`", arn.partition);
    Err((message, format!("start it with `arn:{partition}:`")))
}
