//! The attributes of Terraform resources that guards read, with their types.
//!
//! An attribute that is null, or known only after the apply, has its default value. One of another type is an error.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use terrakeel_clients::terraform::{Change, Plan, State};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::render::objects::MANIFEST_CHART;

pub trait Resource: DeserializeOwned + Default {
    const TYPES: &[&str];
}

/// Declares a struct for each resource or nested block, and for a resource the Terraform types that it stands for.
macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident $([$($kind:literal),+])? { $($field:ident: $type:ty),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Default, PartialEq, Deserialize)]
        #[serde(default)]
        #[allow(clippy::struct_field_names, reason = "the provider names the fields")]
        pub struct $name { $(pub $field: $type),+ }
        $(impl Resource for $name { const TYPES: &[&str] = &[$($kind),+]; })?
    )+};
}

attributes! {
    EksCluster ["aws_eks_cluster"] {
        id: String, name: String, endpoint: String, version: String,
        access_config: Block<AccessConfig>, vpc_config: Block<VpcConfig>, compute_config: Block<ComputeConfig>,
        encryption_config: Block<EncryptionConfig>,
    }
    EncryptionConfig { provider: Block<EncryptionKey> }
    EncryptionKey { key_arn: String }
    AccessConfig { authentication_mode: String, bootstrap_cluster_creator_admin_permissions: bool }
    VpcConfig {
        vpc_id: String, subnet_ids: Vec<String>, security_group_ids: Vec<String>,
        endpoint_public_access: Option<bool>, endpoint_private_access: Option<bool>,
    }
    ComputeConfig { enabled: Option<bool>, node_pools: Vec<String> }
    Access ["aws_eks_access_entry", "aws_eks_access_policy_association"] {
        principal_arn: Option<String>, r#type: String, policy_arn: String, access_scope: Block<AccessScope>,
    }
    AccessScope { r#type: String }
    EksAddon ["aws_eks_addon"] {
        addon_name: String, addon_version: String, preserve: bool, service_account_role_arn: String,
    }
    PodIdentity ["aws_eks_pod_identity_association"] {
        cluster_name: String, association_id: String, target_role_arn: String,
    }
    Capability ["aws_eks_capability"] {
        cluster_name: String, capability_name: String, configuration: Block<CapabilityConfig>,
    }
    CapabilityConfig { argo_cd: Block<ArgoCd> }
    ArgoCd { network_access: Block<NetworkAccess> }
    NetworkAccess { vpce_ids: Vec<String> }
    FargateProfile ["aws_eks_fargate_profile"] { fargate_profile_name: String }

    ManagedGroup ["aws_eks_node_group"] {
        node_group_name: Option<String>, version: String, release_version: String, ami_type: String,
        labels: BTreeMap<String, String>, taint: Vec<Taint>, scaling_config: Block<ScalingConfig>,
        launch_template: Block<TemplateVersion>, resources: Block<GroupResources>,
        update_config: Block<UpdateConfig>, force_update_version: bool,
    }
    UpdateConfig { max_unavailable: u32, max_unavailable_percentage: u32 }
    Taint { key: String, value: String, effect: String }
    ScalingConfig { min_size: Option<u32>, desired_size: Option<u32>, max_size: Option<u32> }
    TemplateVersion { id: String, version: String }
    GroupResources { autoscaling_groups: Block<Named> }
    Named { name: String }
    SelfManagedGroup ["aws_autoscaling_group"] {
        name: String, min_size: Option<u32>, desired_capacity: Option<u32>, max_size: Option<u32>,
        launch_template: Value, mixed_instances_policy: Value, vpc_zone_identifier: Value,
    }
    LaunchTemplate ["aws_launch_template"] { image_id: String }

    Network ["aws_vpc", "aws_subnet", "aws_security_group"] {
        id: String, vpc_id: String, ipv6_cidr_block: String, assign_generated_ipv6_cidr_block: bool,
    }
    /// What runs in subnets and security groups. Each type has only some of these attributes.
    NetworkUser [
        "aws_eks_cluster", "aws_eks_node_group", "aws_eks_fargate_profile", "aws_autoscaling_group",
        "aws_launch_template", "aws_nat_gateway"
    ] {
        vpc_config: Block<VpcConfig>, subnet_id: String, subnet_ids: Vec<String>, vpc_zone_identifier: Vec<String>,
        vpc_security_group_ids: Vec<String>, network_interfaces: Block<NetworkInterface>,
    }
    NetworkInterface { security_groups: Vec<String> }
    AwsRule ["aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule"] {
        security_group_id: Option<String>, ip_protocol: String, from_port: i64, to_port: i64, cidr_ipv4: Option<String>,
        cidr_ipv6: Option<String>, prefix_list_id: Option<String>, referenced_security_group_id: Option<String>,
    }
    /// Routes and what they lead to. Each type has only some of these attributes.
    Routing [
        "aws_route", "aws_route_table", "aws_route_table_association", "aws_nat_gateway", "aws_internet_gateway",
        "aws_egress_only_internet_gateway"
    ] {
        id: String, subnet_id: String, route_table_id: String, gateway_id: String, nat_gateway_id: String,
        egress_only_gateway_id: String,
    }
    LogGroup ["aws_cloudwatch_log_group"] { name: String, retention_in_days: u32, skip_destroy: bool }

    GoogleAddress ["google_compute_address", "google_compute_global_address"] { address_type: String }
    GoogleFirewall ["google_compute_firewall"] {
        direction: String, disabled: bool, allow: Vec<Allowed>, source_ranges: Vec<String>,
        destination_ranges: Vec<String>, source_service_accounts: Vec<String>, source_tags: Vec<String>,
        target_service_accounts: Vec<String>, target_tags: Vec<String>,
    }
    Allowed { protocol: String, ports: Vec<String> }
    GoogleMachine ["google_compute_instance", "google_compute_per_instance_config"] {
        name: Option<String>, zone: Option<String>, machine_type: String, allow_stopping_for_update: bool,
        shielded_instance_config: Block<ShieldedConfig>,
    }
    ShieldedConfig { enable_secure_boot: bool }

    ConfigMap [
        "kubernetes_config_map", "kubernetes_config_map_v1", "kubernetes_config_map_v1_data"
    ] { metadata: Block<Named>, data: BTreeMap<String, String> }
    Manifest ["kubernetes_manifest", "kubectl_manifest"] { kind: Option<String>, manifest: Value }
    RoleBinding ["kubernetes_role_binding_v1", "kubernetes_cluster_role_binding_v1"] { subject: Vec<Subject> }
    Subject { kind: String, name: String }
    HelmRelease ["helm_release"] { namespace: String, repository: String, chart: String, values: Vec<String>, status: String, metadata: Value }
}

impl HelmRelease {
    /// Whether it installs the chart of this name that terrakeel writes into the root module.
    pub fn is_of_local_chart(&self, name: &str) -> bool {
        self.chart.strip_suffix(name).is_some_and(|directory| directory.ends_with('/'))
            && self.repository.is_empty()
            && !self.chart.contains("://")
    }

    /// What each of its documents of values has under this top-level key.
    pub fn layers(&self, key: &str) -> impl Iterator<Item = Value> {
        self.values
            .iter()
            .filter_map(move |text| serde_saphyr::from_str::<Value>(text).ok()?.get(key).cloned())
    }

    /// The object from the user's manifests that it holds. `None` also if that is not known for certain.
    pub fn manifest(&self) -> Option<Value> {
        if self.is_of_local_chart(MANIFEST_CHART) && self.values.len() == 1 {
            self.layers("object").next()
        } else {
            None
        }
    }
}

impl Access {
    pub fn is_for_nodes(&self) -> bool {
        !["", "STANDARD"].contains(&self.r#type.as_str())
    }
}

impl NetworkUser {
    pub fn security_groups(&self) -> Vec<String> {
        let of_interface = &self.network_interfaces.security_groups;
        [&self.vpc_config.security_group_ids[..], &self.vpc_security_group_ids, of_interface].concat()
    }
}

impl Routing {
    pub fn leads_to(&self, gateway: &String) -> bool {
        [&self.gateway_id, &self.nat_gateway_id, &self.egress_only_gateway_id].contains(&gateway)
    }
}

impl SelfManagedGroup {
    pub fn has_template_of(&self, other: &Self) -> bool {
        self.launch_template == other.launch_template
            && self.mixed_instances_policy == other.mixed_instances_policy
    }
}

/// A nested block that occurs at most once. Terraform lists it all the same.
#[derive(Default, PartialEq, Deserialize)]
#[serde(from = "Vec<T>", bound = "T: Deserialize<'de> + Default")]
pub struct Block<T>(T);

impl<T: Default> From<Vec<T>> for Block<T> {
    fn from(blocks: Vec<T>) -> Self {
        Self(blocks.into_iter().next().unwrap_or_default())
    }
}

impl<T> Deref for Block<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A change whose `before` and `after` are typed. It derefs to its address, type and action.
pub struct Typed<'a, T> {
    change: &'a Change,
    pub before: T,
    pub after: T,
}

impl<'a, T: Resource> Typed<'a, T> {
    /// `None` for a resource of another type.
    pub fn of(change: &'a Change) -> Result<Option<Self>> {
        if !T::TYPES.contains(&change.kind.as_str()) {
            return Ok(None);
        }
        typed(change).map(Some)
    }
}

/// For a change whose type the caller has checked.
pub fn typed<T: Resource>(change: &Change) -> Result<Typed<'_, T>> {
    let (before, after) = (read(&change.address, &change.before)?, read(&change.address, &change.after)?);
    Ok(Typed { change, before, after })
}

impl<T> Deref for Typed<'_, T> {
    type Target = Change;

    fn deref(&self) -> &Change {
        self.change
    }
}

/// Every resource of that type in the plan, also those that stay as they are.
pub fn planned<T: Resource>(plan: &Plan) -> Result<Vec<Typed<'_, T>>> {
    plan.changes.iter().filter_map(|change| Typed::of(change).transpose()).collect()
}

pub fn stored<T: Resource>(state: &State) -> Result<Vec<T>> {
    let of_type = state.resources().filter(|resource| T::TYPES.contains(&resource.kind.as_str()));
    of_type.map(|resource| read(&resource.address, &resource.attributes)).collect()
}

pub fn read<T: Resource>(address: &str, attributes: &Value) -> Result<T> {
    if attributes.is_null() {
        return Ok(T::default());
    }
    // The parser's error would quote the value, which may be a secret.
    serde_json::from_value(without_nulls(attributes)).map_err(|_| {
        let message = format!("an attribute of {address} has a type that terrakeel does not expect");
        Diagnostic::error(Code::InvalidPlan, message, "a newer provider may need a newer terrakeel").into()
    })
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(without_nulls).collect(),
        Value::Object(entries) => {
            let known = entries.iter().filter(|(_, value)| !value.is_null());
            Value::Object(known.map(|(key, value)| (key.clone(), without_nulls(value))).collect())
        }
        scalar => scalar.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unknown_values_are_empty_and_a_value_of_another_type_is_an_error() {
        let cluster = |attributes| read::<EksCluster>("aws_eks_cluster.main", &attributes);
        let known = cluster(json!({"version": null, "vpc_config": [{"subnet_ids": ["a", null]}]})).unwrap();
        assert_eq!((known.version.as_str(), &known.vpc_config.subnet_ids[..]), ("", &["a".to_owned()][..]));
        assert!(cluster(json!({"vpc_config": {"subnet_ids": ["a"]}})).is_err());
    }
}
