//! The pins of an EKS cluster.

use std::collections::BTreeSet;

use super::{Addon, Cluster, Pool};
use crate::addons::{Delivery, cluster_autoscaler};
use crate::cluster::{Pins, Previous, names};
use crate::platform::aws::{Member, NodeIdentity, Zone};
use crate::spec::Capacity;

/// A setting that the provider keeps when it is left out.
#[derive(Clone, Copy)]
pub enum Sticky<'a> {
    AutoMode,
    ZonalShift,
    Tier,
    MaxUnavailable(&'a Pool),
    Repair(&'a Pool),
    Username(&'a Member),
}

impl Sticky<'_> {
    fn key(self) -> String {
        match self {
            Self::AutoMode => "eks.autoMode".to_owned(),
            Self::ZonalShift => "eks.zonalShift".to_owned(),
            Self::Tier => "eks.tier".to_owned(),
            Self::MaxUnavailable(pool) => format!("pools.{}.maxUnavailable", pool.name),
            Self::Repair(pool) => format!("pools.{}.repair", pool.name),
            Self::Username(member) => format!("access.{}.username", member.resource_name),
        }
    }
}

impl Pins {
    /// Resolves the pins that need no API call, and drops those that the cluster no longer uses.
    pub fn reconcile(&mut self, cluster: &Cluster) {
        self.change_version(cluster);
        let keys_of = |pool: &Pool| [pool.ami_parameter(cluster.kubernetes), pool_key(pool, cluster)];
        let keys: BTreeSet<String> = cluster.all_pools().flat_map(keys_of).flatten().collect();
        self.amis.retain(|key, _| keys.contains(key));
        let is_used = |package: &String| cluster.addons.iter().any(|addon| addon.package == *package);
        self.addons.retain(|package, _| is_used(package));
        self.charts.retain(|package, _| is_used(package));
        self.configured_addons.retain(is_used);
        for addon in &cluster.addons {
            if addon.delivery != Delivery::Helm && !addon.values.is_empty() {
                self.configured_addons.insert(addon.package.clone());
            }
            let pins = if addon.delivery == Delivery::Helm { &mut self.charts } else { &mut self.addons };
            if let Some(version) = &addon.version {
                // Recorded, so that taking it out of the spec later does not roll the add-on back.
                pins.insert(addon.package.clone(), version.clone());
            } else if let Some(chart) = &addon.definition.chart {
                pins.entry(addon.package.clone()).or_insert_with(|| chart.version.to_owned());
            }
        }
        let image = self.autoscaler_image.take().unwrap_or(cluster_autoscaler::image_tag(cluster.kubernetes));
        self.autoscaler_image = cluster.addon(&cluster_autoscaler::ADDON).map(|_| image);
        self.late_addons_in_kubernetes_root |=
            !cluster.control_plane.authentication.uses_entries() && !cluster.is_adopted;
        self.forget_removed(cluster);
        self.reconcile_zones(cluster);
        self.reconcile_sticky(cluster);
        for pool in cluster.pools.iter().filter(|pool| !pool.managed) {
            self.first_descriptions.entry(pool.name.clone()).or_insert_with(|| description_digest(pool));
        }
    }

    /// Whether a self-managed pool's role, subnets or Spot settings differ from its first ones. Only then does its
    /// launch template say more, so a pool that has not changed is never rolled for that.
    pub(crate) fn has_new_description(&self, pool: &Pool) -> bool {
        !pool.managed
            && self.first_descriptions.get(&pool.name).is_some_and(|first| *first != description_digest(pool))
    }

    /// Saves the pins of the old Kubernetes version, so that reverting the spec restores them.
    fn change_version(&mut self, cluster: &Cluster) {
        let version = cluster.kubernetes.to_string();
        if self.kubernetes == version {
            return;
        }
        let was_pinned = |addon: &Addon| addon.version.is_none() && self.addons.contains_key(&addon.package);
        if !self.kubernetes.is_empty() && (!self.amis.is_empty() || cluster.addons.iter().any(was_pinned)) {
            let Self { amis, addons, charts, autoscaler_image, .. } = self.clone();
            self.previous
                .insert(self.kubernetes.clone(), Previous { amis, addons, charts, autoscaler_image });
        }
        let restored = self.previous.remove(&version);
        self.set_kubernetes(version);
        if let Some(Previous { amis, addons, charts, autoscaler_image }) = restored {
            *self = Self { amis, addons, charts, autoscaler_image, ..std::mem::take(self) };
        }
    }

    /// The missing pins that only a run against AWS can resolve, such as "add-on coredns".
    pub fn missing(&self, cluster: &Cluster) -> Vec<String> {
        let mut missing = Vec::new();
        for pool in cluster.all_pools() {
            if pool.ami_parameter(cluster.kubernetes).is_some() && self.ami(pool, cluster).is_none() {
                missing.push(format!("the AMI of pool {}", pool.name));
            }
        }
        for addon in &cluster.addons {
            if addon.delivery != Delivery::Helm && addon.version.is_none() && self.version(addon).is_none() {
                missing.push(format!("add-on {}", addon.name));
            }
        }
        missing
    }

    /// Drops the adopted settings of removed pools and add-ons, so that a new one of the same name does not get
    /// them.
    fn forget_removed(&mut self, cluster: &Cluster) {
        self.adopted.retain(|address, _| match address.split_once('.') {
            Some(("aws_eks_node_group" | "aws_autoscaling_group", name)) => {
                cluster.pools.iter().any(|pool| pool.resource_name == name && pool.template.is_some())
            }
            Some(("aws_eks_addon", name)) => cluster.addons.iter().any(|addon| addon.resource_name == name),
            _ => cluster.is_adopted,
        });
    }

    fn reconcile_sticky(&mut self, cluster: &Cluster) {
        let own = &cluster.control_plane;
        let mut settings = vec![
            (Sticky::AutoMode, cluster.auto_mode.is_some()),
            (Sticky::ZonalShift, own.zonal_shift),
            (Sticky::Tier, own.capacity != Capacity::Standard),
        ];
        for pool in &cluster.pools {
            settings.push((Sticky::MaxUnavailable(pool), pool.group.max_unavailable.is_some()));
            settings.push((Sticky::Repair(pool), pool.group.repair.is_some()));
        }
        for member in &cluster.members {
            settings.push((Sticky::Username(member), member.username.is_some()));
        }
        settings.retain(|(setting, is_set)| *is_set || self.was_set(*setting));
        self.once_set = settings.into_iter().map(|(setting, _)| setting.key()).collect();
    }

    pub fn was_set(&self, setting: Sticky) -> bool {
        self.once_set.contains(&setting.key())
    }

    fn reconcile_zones(&mut self, cluster: &Cluster) {
        let zones = cluster.network.zones();
        if self.control_plane_zones.is_empty() || self.lost_control_plane_zone(cluster).is_some() {
            self.control_plane_zones = zones.into_iter().filter(|zone| !zone.is_local()).cloned().collect();
        }
        self.reconcile_slots(&cluster.network);
    }

    pub fn lost_control_plane_zone(&self, cluster: &Cluster) -> Option<&Zone> {
        // A subnet whose zone the spec does not give may be in any.
        if cluster.network.subnets.iter().any(|subnet| !subnet.zone.is_known()) {
            return None;
        }
        let zones = cluster.network.zones();
        self.control_plane_zones.iter().find(|zone| !zones.contains(zone))
    }

    pub fn ami(&self, pool: &Pool, cluster: &Cluster) -> Option<&str> {
        let shared = self.amis.get(&pool.ami_parameter(cluster.kubernetes)?);
        self.amis.get(&pool_key(pool, cluster)?).or(shared).map(String::as_str)
    }

    /// Pins an AMI for one pool, without affecting the pools that share its SSM parameter.
    pub fn pin_pool_ami(&mut self, pool: &Pool, cluster: &Cluster, ami: &str) {
        self.amis.extend(pool_key(pool, cluster).map(|key| (key, ami.to_owned())));
    }

    pub fn pin_chart(&mut self, addon: &Addon, version: &str) {
        self.charts.insert(addon.package.clone(), version.to_owned());
    }

    pub fn version(&self, addon: &Addon) -> Option<&str> {
        let pins = if addon.delivery == Delivery::Helm { &self.charts } else { &self.addons };
        pins.get(&addon.package).map(String::as_str)
    }
}

fn description_digest(pool: &Pool) -> String {
    let role = if let NodeIdentity::Role(arn) = &pool.identity { arn.to_string() } else { String::new() };
    names::digest(format!("{} {role}", pool.describe_nodes()).as_bytes())[..16].to_owned()
}

fn pool_key(pool: &Pool, cluster: &Cluster) -> Option<String> {
    Some(format!("{} for pool {}", pool.ami_parameter(cluster.kubernetes)?, pool.name))
}
