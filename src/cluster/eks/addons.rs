//! Add-ons: those that the spec names, and those that every cluster or its pools need.

use super::check::{Check, Unique, is_dns_label, is_dns_name, is_word};
use super::pod_role::RoleFields;
use super::{Cluster, PodRole, Pool, Ports, control_plane, names};
use crate::catalog::addons::{self, Delivery, KNOWN, Kind, Known, OTHERS};
use crate::catalog::machines::Accelerator;
use crate::cluster::aws::arn::Shape;
use crate::cluster::helm;
use crate::diagnostic::Code;
use crate::spec::{self, Form, Identity, Located, Os, Reference, Settings, Spec};

#[derive(Debug, Clone)]
pub struct Addon {
    pub kind: Kind,
    pub name: String,
    /// Its name in Terraform.
    pub stem: String,
    /// The name of the EKS add-on or of the chart.
    pub package: String,
    pub delivery: Delivery,
    pub purpose: &'static str,
    /// The version that the spec asks for, which no pin overrides.
    pub version: Option<String>,
    pub values: Settings,
    /// The chart's repository, if the spec replaces the catalog's.
    pub repository: Option<String>,
    pub role: Option<PodRole>,
    /// Ports that the API server calls it on, if the spec says.
    pub ports: Option<Vec<Ports>>,
    pub hosted_zones: Vec<Reference>,
    pub retention_days: u32,
}

const OTHER: Known = Known {
    kind: Kind::Other,
    name: "",
    package: "",
    delivery: Delivery::AfterNodes,
    service_account: None,
    purpose: "Named in the spec",
};

impl Kind {
    /// Whether the add-on comes by itself on account of this pool.
    pub fn serves(self, pool: &Pool) -> bool {
        match self {
            // EKS drains a managed pool's spot nodes itself.
            Self::TerminationHandler => !pool.managed && pool.spot.is_some(),
            Self::NvidiaDevicePlugin => {
                pool.os == Os::Al2023 && pool.hardware.accelerator == Some(Accelerator::Nvidia)
            }
            _ => false,
        }
    }

    fn is_default(self) -> bool {
        matches!(self, Self::PodIdentityAgent | Self::VpcCni | Self::KubeProxy | Self::CoreDns)
    }
}

pub fn resolve(spec: &Spec, pools: &[Pool], check: &mut Check) -> Vec<Addon> {
    let mirror = helm::repository(&spec.helm.or_default().repository, check);
    let mut unmentioned: Vec<&Known> = KNOWN
        .iter()
        .filter(|known| known.kind.is_default() || pools.iter().any(|pool| known.kind.serves(pool)))
        .collect();
    let mut stems = Unique::default();
    let mut all = Vec::new();
    for (name, written) in spec.addons.items() {
        let known = addons::find(name).unwrap_or_else(|| other(name, check));
        let own_name = if known.kind == Kind::Other { name.as_str() } else { known.name };
        stems.claim(&names::identifier(own_name), own_name, &name.span, check);
        let comes_by_itself = unmentioned.iter().any(|implied| implied.kind == known.kind);
        unmentioned.retain(|implied| implied.kind != known.kind);
        if matches!(known.kind, Kind::TerminationHandler | Kind::NvidiaDevicePlugin) && !comes_by_itself {
            check.error(Code::IneffectiveField, &name.span, format!("no pool needs `{name}`"), "remove it");
        }
        match &written.value {
            Form::Short(false) if known.kind == Kind::VpcCni => {
                check.invalid(&written.span, "no node becomes Ready without vpc-cni", "remove this line");
            }
            Form::Short(false) => {}
            Form::Short(true) => all.push(addon(own_name, known, &spec::Addon::default(), spec, check)),
            Form::Long(settings) => all.push(addon(own_name, known, settings, spec, check)),
        }
    }
    all.extend(
        unmentioned.into_iter().map(|known| addon(known.name, known, &spec::Addon::default(), spec, check)),
    );
    for release in all.iter_mut().filter(|addon| addon.delivery == Delivery::Helm) {
        release.repository = release.repository.take().or_else(|| mirror.clone());
    }
    all.sort_by(|left, right| left.name.cmp(&right.name));
    all
}

fn other(name: &Located<String>, check: &mut Check) -> &'static Known {
    if OTHERS.contains(&name.as_str()) {
        return &OTHER;
    }
    let mut catalog = KNOWN.iter().flat_map(|known| [known.name, known.package]).chain(OTHERS);
    let is_near = |known: &&str| {
        strsim::damerau_levenshtein(&name.to_lowercase(), known) <= 2 && addons::find(known).is_some()
    };
    if let Some(meant) = catalog.find(is_near) {
        check.error(
            Code::UnknownField,
            &name.span,
            format!("unknown add-on `{name}`"),
            format!("did you mean `{meant}`?"),
        );
    } else if !is_word(name, "-_", 100) {
        check.invalid(
            &name.span,
            format!("`{name}` is not an add-on's name"),
            "use letters, digits, hyphens and underscores",
        );
    } else {
        let message = format!("this terrakeel does not know `{name}`, and takes it for an EKS add-on");
        check.warn(
            Code::NotInCatalog,
            &name.span,
            message,
            "`aws eks describe-addon-versions` lists those that exist",
        );
    }
    &OTHER
}

fn addon(name: &str, known: &Known, settings: &spec::Addon, spec: &Spec, check: &mut Check) -> Addon {
    let on_it = format!("on {name}");
    if known.delivery != Delivery::Helm {
        check.ineffective(&settings.repository, &format!("{on_it}, which EKS installs"), "");
    }
    if known.kind != Kind::ExternalDns {
        check.ineffective(&settings.hosted_zones, &on_it, "");
    }
    if known.kind != Kind::CloudWatch {
        check.ineffective(&settings.retention_days, &on_it, "");
    }
    check.not_empty(&settings.hosted_zones, "list some, or remove it to allow every zone");
    if let Some(version) = settings.version.get().filter(|version| !is_version(version, known.delivery)) {
        let example = if known.delivery == Delivery::Helm { "1.2.3" } else { "v1.2.3-eksbuild.1" };
        let help =
            format!("write it like `{example}`, or remove it and move to the newest with `up --update`");
        check.invalid(&version.span, format!("`{version}` is not an exact version"), help);
    }
    check.no_repeats(settings.ports.items());
    let stem = names::identifier(name);
    Addon {
        kind: known.kind,
        name: name.to_owned(),
        package: if known.kind == Kind::Other { name } else { known.package }.to_owned(),
        delivery: known.delivery,
        purpose: known.purpose,
        version: settings.version.value().cloned(),
        values: settings.values.or_default(),
        repository: helm::repository(&settings.repository, check),
        role: role(name, known, settings, spec, check),
        ports: settings
            .ports
            .value()
            .map(|ports| ports.iter().filter_map(|port| Ports::resolve(port, check)).collect()),
        hosted_zones: check.references(&settings.hosted_zones, Shape::HostedZone),
        retention_days: control_plane::retention_days(&settings.retention_days, check),
        stem,
    }
}

fn role(
    name: &str,
    known: &Known,
    settings: &spec::Addon,
    spec: &Spec,
    check: &mut Check,
) -> Option<PodRole> {
    let has_permissions = settings.role.is_written() || settings.policies.is_written();
    let mut account = known.service_account.and_then(|account| account.split_once('/'));
    if known.kind != Kind::Other {
        check.ineffective(
            &settings.service_account,
            &format!("on {name}, whose service account is fixed"),
            "",
        );
    } else if !has_permissions {
        check.ineffective(&settings.service_account, "without permissions", "add `policies` or `role`");
    } else if let Some(written) = settings.service_account.get() {
        account =
            written.split_once('/').filter(|(namespace, name)| is_dns_label(namespace) && is_dns_name(name));
        if account.is_none() {
            check.invalid(
                &written.span,
                format!("`{written}` is not a service account"),
                "write `NAMESPACE/NAME`",
            );
            return None;
        }
    }
    let Some(account) = account else {
        let (circumstance, alternative) = match known.kind {
            Kind::Other => ("without a service account".to_owned(), "add `serviceAccount: NAMESPACE/NAME`"),
            _ => (format!("on {name}, which does not call AWS"), ""),
        };
        check.ineffective(&settings.identity, &circumstance, alternative);
        check.ineffective(&settings.role, &circumstance, alternative);
        check.ineffective(&settings.policies, &circumstance, alternative);
        return None;
    };
    let fields =
        RoleFields { identity: &settings.identity, role: &settings.role, policies: &settings.policies };
    Some(fields.resolve(names::identifier(&format!("addon {name}")), account, spec, check))
}

fn is_version(text: &str, delivery: Delivery) -> bool {
    helm::is_exact_version(text) && (delivery == Delivery::Helm || text.starts_with('v'))
}

pub fn require_agent(spec: &Spec, cluster: &Cluster, check: &mut Check) {
    let is_agent = |name: &str| addons::find(name).is_some_and(|known| known.kind == Kind::PodIdentityAgent);
    if let Some(role) = cluster.pod_roles().find(|role| role.identity == Identity::PodIdentity)
        && let Some((name, _)) = spec.addons.items().iter().find(|(name, _)| is_agent(name))
        && !cluster.addons.iter().any(|addon| addon.kind == Kind::PodIdentityAgent)
    {
        let message =
            format!("`{}/{}` gets its role through this agent", role.namespace, role.service_account);
        check.error(
            Code::ConflictingFields,
            &name.span,
            message,
            "remove this line, or set `eks.identity: irsa`",
        );
    }
}
