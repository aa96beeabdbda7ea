//! Reads and updates a running EKS cluster.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use aws_sdk_eks::Client;
use aws_sdk_eks::operation::describe_update::builders::DescribeUpdateFluentBuilder;
use aws_sdk_eks::types::{
    AccessScopeType, Addon, AddonHealth, AddonInfo, AmiTypes, Cluster, Nodegroup, NodegroupHealth,
    NodegroupScalingConfig, Update, UpdateStatus,
};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

use super::concurrent::describe_each;
use super::{AwsClient, Size};
use crate::WriteAccess;
use crate::kubernetes::Endpoint;

pub(super) const NOT_FOUND: &str = "ResourceNotFoundException";
const UPDATE_TIMEOUT: Duration = Duration::from_mins(30);

/// The endpoint and the certificate authority are empty until the cluster has been created.
#[derive(Debug, Clone, Default)]
pub struct LiveCluster {
    pub arn: String,
    pub status: String,
    pub version: String,
    pub endpoint: String,
    /// PEM, in base64.
    pub certificate_authority: String,
    pub deletion_protection: bool,
    pub public_access: bool,
    pub public_cidrs: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct LiveAddon {
    pub name: String,
    pub version: String,
    pub status: String,
    pub issues: Vec<String>,
}

/// The versions of an add-on that fit one version of Kubernetes.
pub struct AddonVersions {
    pub default: String,
    pub versions: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct NodeGroup {
    pub name: String,
    /// The version of Kubernetes. `None` with a custom AMI.
    pub version: Option<String>,
    /// The release of its AMI.
    pub release: Option<String>,
    pub status: String,
    pub role_arn: String,
    pub labels: BTreeMap<String, String>,
    pub scaling_group: Option<String>,
    pub issues: Vec<String>,
}

impl LiveCluster {
    pub fn api(&self) -> Endpoint {
        let (server, certificate_authority) = (self.endpoint.clone(), self.certificate_authority.clone());
        Endpoint { server, server_name: None, certificate_authority, proxy: None }
    }

    /// EKS serves the API throughout an update.
    pub fn is_serving(&self) -> bool {
        ["ACTIVE", "UPDATING"].contains(&self.status.as_str())
    }
}

pub trait Eks {
    fn cluster(&self, name: &str) -> Result<Option<LiveCluster>>;
    fn addons(&self, cluster: &str) -> Result<Vec<LiveAddon>>;
    /// `None` if EKS does not have the add-on for that version of Kubernetes.
    fn addon_versions(&self, addon: &str, kubernetes: &str) -> Result<Option<AddonVersions>>;
    /// Every AMI that the public SSM parameter has named. Each release is published beside `recommended` or `latest`.
    fn published_amis(&self, parameter: &str) -> Result<Vec<String>>;
    /// The principals' ARNs; none for a cluster that uses aws-auth alone.
    fn access_entries(&self, cluster: &str) -> Result<Vec<String>>;
    /// The principals whose access entry makes them admins of the whole cluster.
    fn cluster_admins(&self, cluster: &str) -> Result<Vec<String>>;
    fn node_groups(&self, cluster: &str) -> Result<Vec<NodeGroup>>;
    fn fargate_status(&self, cluster: &str, profile: &str) -> Result<Option<String>>;
    /// Returns once EKS has finished the update, since it takes no other until then.
    fn resize_node_group(&self, access: &WriteAccess, cluster: &str, name: &str, size: Size) -> Result<()>;
    /// Has EKS apply an add-on again as it is, and returns once it has. `on_conflict` is in EKS's spelling.
    fn reinstall_addon(
        &self,
        access: &WriteAccess,
        cluster: &str,
        name: &str,
        on_conflict: &str,
    ) -> Result<()>;
}

impl Eks for AwsClient {
    fn cluster(&self, name: &str) -> Result<Option<LiveCluster>> {
        let request = self.client(Client::new)?.describe_cluster().name(name);
        let found = self.find("eks:DescribeCluster", NOT_FOUND, request.send())?;
        Ok(found.and_then(|found| found.cluster).map(LiveCluster::from))
    }

    fn addons(&self, cluster: &str) -> Result<Vec<LiveAddon>> {
        Ok(self.describe_addons(cluster)?.into_iter().map(LiveAddon::from).collect())
    }

    fn addon_versions(&self, addon: &str, kubernetes: &str) -> Result<Option<AddonVersions>> {
        let request = self.client(Client::new)?.describe_addon_versions().addon_name(addon);
        let addons = request.kubernetes_version(kubernetes).into_paginator().items();
        let addons = self.call("eks:DescribeAddonVersions", addons.send().try_collect())?;
        let all = || addons.iter().flat_map(AddonInfo::addon_versions);
        let default = all().find(|version| {
            let mut fits = version.compatibilities().iter();
            fits.any(|fit| fit.default_version && fit.cluster_version() == Some(kubernetes))
        });
        let versions = all().map(|version| text(version.addon_version())).collect();
        Ok(default.map(|default| AddonVersions { default: text(default.addon_version()), versions }))
    }

    fn published_amis(&self, parameter: &str) -> Result<Vec<String>> {
        let family = parameter.rsplitn(3, '/').last().unwrap_or(parameter);
        let request = self.client(aws_sdk_ssm::Client::new)?.get_parameters_by_path().path(family);
        let pages = request.recursive(true).into_paginator().send().try_collect();
        let mut images = Vec::new();
        for page in self.call("ssm:GetParametersByPath", pages)? {
            let ids =
                page.parameters().iter().filter(|it| it.name().is_some_and(|it| it.ends_with("/image_id")));
            images.extend(ids.filter_map(|it| it.value.clone()));
        }
        Ok(images)
    }

    fn access_entries(&self, cluster: &str) -> Result<Vec<String>> {
        let entries =
            self.client(Client::new)?.list_access_entries().cluster_name(cluster).into_paginator().items();
        let found =
            self.find("eks:ListAccessEntries", "InvalidRequestException", entries.send().try_collect())?;
        Ok(found.unwrap_or_default())
    }

    fn cluster_admins(&self, cluster: &str) -> Result<Vec<String>> {
        let eks = self.client(Client::new)?;
        describe_each(&self.access_entries(cluster)?, |principal| {
            let request =
                eks.list_associated_access_policies().cluster_name(cluster).principal_arn(principal);
            let policies = request.into_paginator().items().send().try_collect();
            let policies = self.find("eks:ListAssociatedAccessPolicies", NOT_FOUND, policies)?;
            let is_admin = policies.iter().flatten().any(|policy| {
                policy.policy_arn().is_some_and(|arn| arn.ends_with("/AmazonEKSClusterAdminPolicy"))
                    && policy.access_scope().and_then(|scope| scope.r#type())
                        == Some(&AccessScopeType::Cluster)
            });
            Ok(is_admin.then(|| principal.to_owned()))
        })
    }

    fn node_groups(&self, cluster: &str) -> Result<Vec<NodeGroup>> {
        let eks = self.client(Client::new)?;
        let names = eks.list_nodegroups().cluster_name(cluster).into_paginator().items();
        describe_each(&self.call("eks:ListNodegroups", names.send().try_collect())?, |name| {
            let request = eks.describe_nodegroup().cluster_name(cluster).nodegroup_name(name);
            let found = self.find("eks:DescribeNodegroup", NOT_FOUND, request.send())?;
            Ok(found.and_then(|found| found.nodegroup).map(NodeGroup::from))
        })
    }

    fn fargate_status(&self, cluster: &str, profile: &str) -> Result<Option<String>> {
        let request = self.client(Client::new)?.describe_fargate_profile().cluster_name(cluster);
        let found =
            self.find("eks:DescribeFargateProfile", NOT_FOUND, request.fargate_profile_name(profile).send())?;
        Ok(found.and_then(|found| found.fargate_profile?.status).map(|status| status.as_str().to_owned()))
    }

    fn resize_node_group(&self, _: &WriteAccess, cluster: &str, name: &str, size: Size) -> Result<()> {
        let [min, desired, max] = size.to_api();
        let scaling =
            NodegroupScalingConfig::builder().min_size(min).desired_size(desired).max_size(max).build();
        let request =
            self.client(Client::new)?.update_nodegroup_config().cluster_name(cluster).nodegroup_name(name);
        let update = self.call("eks:UpdateNodegroupConfig", request.scaling_config(scaling).send())?.update;
        let describe = |eks: Client| eks.describe_update().name(cluster).nodegroup_name(name);
        let Some(cause) = self.failure_of(update, describe)? else { return Ok(()) };
        let help = "look at the group's health and updates in the EKS console, and run the command again";
        Err(Diagnostic::error(Code::AwsFailed, format!("cannot resize node group {name}: {cause}"), help)
            .into())
    }

    fn reinstall_addon(&self, _: &WriteAccess, cluster: &str, name: &str, on_conflict: &str) -> Result<()> {
        let eks = self.client(Client::new)?;
        let request = eks.describe_addon().cluster_name(cluster).addon_name(name);
        let addon = self.call("eks:DescribeAddon", request.send())?.addon;
        // An update that names no role takes the add-on's away.
        let role = addon.and_then(|addon| addon.service_account_role_arn).filter(|arn| !arn.is_empty());
        let request = eks.update_addon().cluster_name(cluster).addon_name(name);
        let request = request.resolve_conflicts(on_conflict.into()).set_service_account_role_arn(role);
        let describe = |eks: Client| eks.describe_update().name(cluster).addon_name(name);
        let help = format!(
            "fix the cause and run the command again; if EKS does not take an update, `aws eks delete-addon \
             --cluster-name {cluster} --addon-name {name} --preserve` leaves its pods running, and `up` creates it again"
        );
        let update = match self.call("eks:UpdateAddon", request.send()) {
            Ok(answer) => answer.update,
            Err(errors) => {
                let advised = |error: &Diagnostic| Diagnostic::error(error.code, &error.message, &help);
                return Err(errors.iter().map(advised).collect());
            }
        };
        let Some(cause) = self.failure_of(update, describe)? else { return Ok(()) };
        Err(Diagnostic::error(Code::Unhealthy, format!("add-on {name} failed again: {cause}"), help).into())
    }
}

impl AwsClient {
    pub(super) fn describe_addons(&self, cluster: &str) -> Result<Vec<Addon>> {
        let eks = self.client(Client::new)?;
        let names = eks.list_addons().cluster_name(cluster).into_paginator().items();
        describe_each(&self.call("eks:ListAddons", names.send().try_collect())?, |name| {
            let request = eks.describe_addon().cluster_name(cluster).addon_name(name);
            Ok(self.find("eks:DescribeAddon", NOT_FOUND, request.send())?.and_then(|found| found.addon))
        })
    }

    /// Waits until an update has ended, and returns why it failed if it did.
    fn failure_of(
        &self,
        mut update: Option<Update>,
        describe: impl Fn(Client) -> DescribeUpdateFluentBuilder,
    ) -> Result<Option<String>> {
        let started = Instant::now();
        while let Some(running) = update.take_if(|update| update.status == Some(UpdateStatus::InProgress)) {
            if started.elapsed() > UPDATE_TIMEOUT {
                return Ok(Some("the update has not finished in time".to_owned()));
            }
            sleep(Duration::from_secs(2));
            let request = describe(self.client(Client::new)?).set_update_id(running.id);
            update = self.call("eks:DescribeUpdate", request.send())?.update;
        }
        let Some(failed) = update.filter(|update| update.status != Some(UpdateStatus::Successful)) else {
            return Ok(None);
        };
        let cause = failed.errors().iter().find_map(|error| error.error_message());
        Ok(Some(cause.unwrap_or("the update was cancelled").to_owned()))
    }
}

pub(super) fn text(value: Option<impl AsRef<str>>) -> String {
    value.map(|value| value.as_ref().to_owned()).unwrap_or_default()
}

pub(super) fn issue(code: Option<impl AsRef<str>>, message: Option<&str>) -> String {
    format!("{}: {}", text(code), text(message))
}

impl From<Cluster> for LiveCluster {
    fn from(cluster: Cluster) -> Self {
        let network = cluster.resources_vpc_config();
        Self {
            arn: text(cluster.arn()),
            status: text(cluster.status()),
            version: text(cluster.version()),
            endpoint: text(cluster.endpoint()),
            certificate_authority: text(
                cluster.certificate_authority().and_then(|authority| authority.data()),
            ),
            deletion_protection: cluster.deletion_protection.unwrap_or_default(),
            public_access: network.is_some_and(|network| network.endpoint_public_access),
            public_cidrs: network.map(|network| network.public_access_cidrs().to_vec()).unwrap_or_default(),
        }
    }
}

impl From<Addon> for LiveAddon {
    fn from(addon: Addon) -> Self {
        let issues = addon.health().map_or(&[][..], AddonHealth::issues);
        Self {
            name: text(addon.addon_name()),
            version: text(addon.addon_version()),
            status: text(addon.status()),
            issues: issues.iter().map(|found| issue(found.code(), found.message())).collect(),
        }
    }
}

impl From<Nodegroup> for NodeGroup {
    fn from(group: Nodegroup) -> Self {
        let issues = group.health().map_or(&[][..], NodegroupHealth::issues);
        Self {
            name: text(group.nodegroup_name()),
            version: group.version.clone().filter(|_| group.ami_type != Some(AmiTypes::Custom)),
            release: group.release_version.clone(),
            status: text(group.status()),
            role_arn: text(group.node_role()),
            scaling_group: group.resources().and_then(|own| own.auto_scaling_groups().first()?.name.clone()),
            issues: issues.iter().map(|found| issue(found.code(), found.message())).collect(),
            labels: group.labels.into_iter().flatten().collect(),
        }
    }
}
