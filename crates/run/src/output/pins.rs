//! The pins that a cluster reads from `terrakeel.lock`, and those that it adds without a network call.

use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::kubeadm::Machines;
use terrakeel_core::render::Root;

use super::OutputDirectory;

impl OutputDirectory {
    /// Adds the pins that need no network call, and returns the cluster completed from the lock file.
    pub(super) fn with_pins(&mut self, cluster: &Cluster) -> Result<Cluster> {
        let (mut cluster, is_applied) = (cluster.clone(), self.lock.applied.is_some());
        match &mut cluster {
            Cluster::Eks(cluster) => {
                if let Some(zone) = self.lock.pins.lost_control_plane_zone(cluster).filter(|_| is_applied) {
                    let message =
                        format!("the control plane is in zone {zone}, which the spec no longer has");
                    let help = "EKS cannot leave a zone: keep it under `network`, and move pools out of it with their own `zones`";
                    return Err(Diagnostic::error(Code::ImpossibleChange, message, help).into());
                }
                cluster.base.account = cluster.base.account.take().or(self.lock.account().map(str::to_owned));
                self.lock.pins.reconcile(cluster);
                cluster.apply_version_defaults(&self.lock.pins);
                // The add-on may have values only now.
                self.lock.pins.reconcile(cluster);
            }
            Cluster::Kops(cluster) => {
                cluster.base.account = cluster.base.account.take().or(self.lock.account().map(str::to_owned));
                if let Some((name, zone)) = cluster.lost_zone(&self.lock.pins).filter(|_| is_applied) {
                    let message = format!("{name} is in zone {zone}, which the spec no longer allows for it");
                    let help = "its etcd volumes cannot leave their zone: keep it under `network` and `controlPlane.zones`";
                    return Err(Diagnostic::error(Code::ImpossibleChange, message, help).into());
                }
                cluster.reconcile(&mut self.lock.pins);
            }
            Cluster::Kubeadm(cluster) => {
                cluster.pin_charts(&mut self.lock.pins);
                if let Machines::Gce(gce) = &mut cluster.machines {
                    if !self.may_have_resources(Root::Infra) {
                        self.lock.pins.machine_zones.clear();
                    }
                    gce.control_plane.keep_zones(&mut self.lock.pins.machine_zones);
                }
            }
        }
        self.name_workers(&mut cluster);
        if cluster.bucket().is_none() && !cluster.is_module() {
            let files = self.own_files_of_infra()?;
            cluster.state_mut().find_own_backend(&files);
        }
        Ok(cluster)
    }

    /// The unpinned versions of an applied cluster, which would silently be the newest. Call it after `compare`.
    pub fn missing_pins(&self, cluster: &Cluster) -> Vec<String> {
        match cluster {
            Cluster::Eks(cluster) if self.lock.applied.is_some() => self.lock.pins.missing(cluster),
            Cluster::Kops(cluster) if self.lock.applied.is_some() => cluster.missing_pins(&self.lock.pins),
            _ => Vec::new(),
        }
    }

    /// Worker names depend on the instances that this directory has created before.
    pub fn name_workers(&mut self, cluster: &mut Cluster) {
        if let Cluster::Kubeadm(cluster) = cluster {
            if !self.may_have_resources(Root::Infra) {
                self.lock.pins.first_shapes.clear();
            }
            cluster.name_workers(&mut self.lock.pins.first_shapes);
        }
    }
}
