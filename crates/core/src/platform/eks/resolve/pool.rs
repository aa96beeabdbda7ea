//! Pools of nodes.

use std::collections::{BTreeMap, BTreeSet};

use super::launch_template::{self, ExistingTemplate};
use super::{GroupSettings, Karpenter, Launch, control_plane, group, karpenter, launch, system};
use crate::addons::{CRITICAL_TAINT, Definition, PoolTraits, cluster_autoscaler};
use crate::catalog::machines::{Accelerator, Architecture};
use crate::catalog::versions::Minor;
use crate::cluster::{Check, Tags, Taint, Unique, is_word, labels, names};
use crate::diagnostic::Code;
use crate::platform::aws::{Instances, Network, NodeIdentity, SshKey, instances, machines, placement};
use crate::spec::{self, Effect, Form, Located, Os, Permission, Reference, Settings, Spec, Tokens};

#[derive(Debug, Clone)]
pub struct Pool {
    pub name: String,
    /// Its name in Terraform. It differs between managed and self-managed pools, because EKS maps a managed pool's
    /// role itself: a pool that switches must get a new role.
    pub resource_name: String,
    pub managed: bool,
    pub karpenter: Option<Karpenter>,
    pub group: GroupSettings,
    pub instances: Instances,
    pub launch: Launch,
    pub os: Os,
    /// The AMI release that the spec asks for, which no pin overrides.
    pub release: Option<String>,
    pub disk_key: Option<Reference>,
    pub labels: Tags,
    pub permissions: BTreeSet<Permission>,
    pub ssh_key: Option<SshKey>,
    pub ssh_key_file: Option<String>,
    pub os_config: Settings,
    pub kubelet: Settings,
    pub startup: Vec<String>,
    pub template: Option<ExistingTemplate>,
    pub metadata_tokens: Tokens,
}

deref_to!(Pool, instances: Instances);

impl Pool {
    /// The Terraform name of its access entry. For an existing role, it follows from the role and outlives the pool.
    pub fn access_entry_name(&self) -> String {
        match &self.identity {
            NodeIdentity::New { .. } => self.resource_name.clone(),
            NodeIdentity::Role(arn) | NodeIdentity::InstanceProfile(arn) => {
                let text = arn.to_string();
                names::identifier(&format!("nodes {}", text.rsplit(':').next().unwrap_or_default()))
            }
        }
    }

    /// The settings of its Auto Scaling group that only new nodes get.
    pub(crate) fn describe_nodes(&self) -> String {
        let tier = self.tier;
        match &self.spot {
            None => format!("On-demand nodes in {tier} subnets"),
            Some(spot) => format!(
                "Spot nodes in {tier} subnets, with {} and {}% of the rest on demand",
                spot.on_demand_base, spot.on_demand_percent
            ),
        }
    }

    pub(crate) fn traits(&self) -> PoolTraits {
        PoolTraits {
            is_self_managed: !self.managed && self.karpenter.is_none(),
            is_spot: self.spot.is_some(),
            os: self.os,
            accelerator: self.hardware.accelerator,
            has_efa: self.launch.adapters.is_some(),
        }
    }

    /// Whether CoreDNS, which tolerates only `CriticalAddonsOnly`, could run here from the start.
    pub(super) fn can_run_addons(&self) -> bool {
        self.size.desired > 0 && self.tolerates_addons()
    }

    pub(super) fn tolerates_addons(&self) -> bool {
        let tolerated =
            |taint: &Taint| taint.effect == Effect::PreferNoSchedule || taint.key == CRITICAL_TAINT;
        self.taints.iter().all(tolerated)
    }

    pub fn has_custom_ami(&self) -> bool {
        self.image.is_some() || self.template.as_ref().is_some_and(|template| template.has_image)
    }

    /// The public SSM parameter that holds the newest AMI for this pool: its id for a self-managed pool, its release
    /// for a managed one. `None` if the spec names the AMI.
    pub fn ami_parameter(&self, kubernetes: Minor) -> Option<String> {
        let (before, after) = self.ami_parameter_around_version()?;
        Some(format!("{before}{kubernetes}{after}"))
    }

    pub fn ami_parameter_around_version(&self) -> Option<(&'static str, String)> {
        if self.has_custom_ami() || self.release.is_some() {
            return None;
        }
        let architecture = match self.hardware.architecture {
            Architecture::X86 => "x86_64",
            Architecture::Arm => "arm64",
        };
        Some(match self.os {
            Os::Al2023 => {
                let variant = match self.hardware.accelerator {
                    Some(Accelerator::Nvidia) => "nvidia",
                    Some(Accelerator::Neuron) => "neuron",
                    None => "standard",
                };
                let leaf = if self.managed { "release_version" } else { "image_id" };
                (
                    "/aws/service/eks/optimized-ami/",
                    format!("/amazon-linux-2023/{architecture}/{variant}/recommended/{leaf}"),
                )
            }
            Os::Bottlerocket => {
                let variant = if self.hardware.accelerator.is_some() { "-nvidia" } else { "" };
                let leaf = if self.managed { "image_version" } else { "image_id" };
                ("/aws/service/bottlerocket/aws-k8s-", format!("{variant}/{architecture}/latest/{leaf}"))
            }
        })
    }

    /// The `ami_type` of a managed pool.
    pub fn ami_type(&self) -> String {
        let architecture = match self.hardware.architecture {
            Architecture::X86 => "x86_64",
            Architecture::Arm => "ARM_64",
        };
        match (self.os, self.hardware.accelerator) {
            (Os::Al2023, None) => format!("AL2023_{architecture}_STANDARD"),
            (Os::Al2023, Some(Accelerator::Nvidia)) => format!("AL2023_{architecture}_NVIDIA"),
            (Os::Al2023, Some(Accelerator::Neuron)) => format!("AL2023_{architecture}_NEURON"),
            (Os::Bottlerocket, None) => format!("BOTTLEROCKET_{architecture}"),
            (Os::Bottlerocket, Some(_)) => format!("BOTTLEROCKET_{architecture}_NVIDIA"),
        }
    }
}

/// Whether the spec names the add-on, and does not turn it off.
pub fn enables_addon(spec: &Spec, definition: &Definition) -> bool {
    let mut named = spec.addons.items().iter();
    named.any(|(name, addon)| name.value == definition.name && !matches!(addon.value, Form::Short(false)))
}

pub fn is_autoscaled(spec: &Spec) -> bool {
    let of_pools = spec.pools.items().iter().flat_map(|(_, pool)| pool.permissions.items());
    let of_accounts = spec.service_accounts.items().iter().flat_map(|account| account.permissions.items());
    enables_addon(spec, &cluster_autoscaler::ADDON)
        || of_pools.chain(of_accounts).any(|permission| permission.value == Permission::ClusterAutoscaler)
}

pub fn resolve_all(spec: &Spec, network: &Network, wants_default: bool, check: &mut Check) -> Vec<Pool> {
    let default = Vec::from_iter(wants_default.then(|| check.default_pool()));
    let written = spec.pools.value().unwrap_or(&default);

    let (mut resource_names, mut group_names) = (Unique::default(), Unique::default());
    let mut role_users: BTreeMap<&Reference, bool> = BTreeMap::new();
    let uses_entries = control_plane::authentication(&spec.eks.or_default()).uses_entries();
    let (mut entries, mut with_entry) = (Unique::default(), BTreeSet::new());
    let mut pools = Vec::new();
    for (name, pool_spec) in written {
        resource_names.insert(&names::identifier(name), name, &name.span, check);
        let pool = resolve(name, pool_spec, spec, network, check);
        if let Some(role) = pool_spec.role.get()
            && *role_users.entry(&role.value).or_insert(pool.managed) != pool.managed
        {
            let message =
                "a managed and a self-managed pool share this role, and EKS unmaps it with the managed one";
            check.error(Code::ConflictingFields, &role.span, message, "give each kind of pool its own role");
        }
        // Pools that share a role share its access entry. Two roles must not get the same Terraform name.
        if let Some(identity) = pool_spec.role.get().or(pool_spec.instance_profile.get())
            && uses_entries
            && !pool.managed
            && pool.karpenter.is_none()
            && with_entry.insert(&identity.value)
        {
            entries.insert(&pool.access_entry_name(), &identity.to_string(), &identity.span, check);
        }
        if let Some(written) = pool_spec.scaling_group.value().and_then(|group| group.name.get()) {
            group_names.insert_text(written, &written.span, check);
        }
        refuse_shared_group(spec, pool_spec, check);
        placement::verify_attachments(spec, pool_spec, network, check);
        pools.push(pool);
    }
    pools.sort_by(|left, right| left.name.cmp(&right.name));
    pools
}

fn resolve(
    name: &Located<String>,
    spec: &spec::Pool,
    whole: &Spec,
    network: &Network,
    check: &mut Check,
) -> Pool {
    let help =
        "use up to 63 letters, digits, hyphens and underscores that start and end with a letter or digit";
    check.verify([name], |name| is_word(name, "-_", 63), "`{}` cannot be a pool's name", help);
    let karpenter = karpenter::of_pool(name, spec, check);
    let managed = karpenter.is_none() && spec.managed.or(true);
    let os = spec.os.or(Os::Al2023);
    let size = machines::size(spec, managed, is_autoscaled(whole), check);
    if network.has_ipv6_pods() {
        system::require_nitro(spec, check);
    }
    let instances = instances::resolve(spec, network, managed, size, system::min_disk_gib(spec, os), check);
    system::verify_os(spec, os, instances.hardware, check);
    Pool {
        name: name.value.clone(),
        resource_name: names::identifier(&format!("{} {name}", if managed { "managed" } else { "pool" })),
        managed,
        template: launch_template::resolve(spec, managed, check),
        karpenter,
        group: group::resolve(spec, managed, check),
        launch: launch::resolve(spec, &instances, os, check),
        kubelet: system::kubelet(spec, os, &instances.machine_types, check),
        instances,
        os,
        release: system::release(spec, managed, &whole.kubernetes.or_default(), check),
        disk_key: system::disk_key(&spec.disk.or_default().key, check),
        labels: node_labels(name, spec, managed, check),
        ssh_key: spec.ssh_key.get().map(|key| machines::ssh_key(key, check)),
        ssh_key_file: system::ssh_key_file(spec, check),
        permissions: check.distinct(&spec.permissions).into_iter().collect(),
        os_config: system::os_config(spec, os, check),
        metadata_tokens: spec.metadata_tokens.or(Tokens::Required),
        startup: system::startup(spec, os, check),
    }
}

fn node_labels(name: &str, spec: &spec::Pool, managed: bool, check: &mut Check) -> Tags {
    labels::refuse_reserved(&spec.labels, check);
    let values = spec.labels.items().iter().map(|(_, value)| value);
    let message = "EKS refuses an empty label on a managed pool";
    check.verify(values, |value| !managed || !value.is_empty(), message, "write a value, such as \"true\"");
    if managed {
        let taints = spec.taints.items().iter().filter_map(|taint| taint.key.get());
        let keys = spec.labels.items().iter().map(|(key, _)| key).chain(taints);
        let message = "EKS takes up to 63 characters in a managed pool's key, its prefix included";
        check.verify(keys, |key| key.len() <= 63, message, "shorten it");
        check.at_most(&spec.taints, 50);
    }
    labels::of_pool(name, spec, check)
}

fn refuse_shared_group(spec: &Spec, pool: &spec::Pool, check: &mut Check) {
    let shared = spec.eks.value().and_then(|eks| eks.node_security_group.value());
    for group in pool.security_groups.items().iter().filter(|group| Some(&group.value) == shared) {
        let message = "every node is already in this group, through `eks.nodeSecurityGroup`";
        check.error(Code::Duplicate, &group.span, message, "remove it here");
    }
}
