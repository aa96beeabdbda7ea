//! A cluster on any platform. This is the only place that chooses between the platforms.

use std::ops::Deref;

use super::check::Check;
use super::{Bucket, HelmRelease, Pins, State, Waiver};
use crate::platform::{PlatformCluster, eks, kops, kubeadm};
use crate::render::Root;
use crate::spec::{Located, Platform, Spec};

/// It dereferences to `PlatformCluster`, which has the operations that each platform implements.
#[derive(Debug, Clone)]
pub enum Cluster {
    Eks(Box<eks::Cluster>),
    Kops(Box<kops::Cluster>),
    Kubeadm(Box<kubeadm::Cluster>),
}

impl Deref for Cluster {
    type Target = dyn PlatformCluster;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Eks(cluster) => cluster.as_ref(),
            Self::Kops(cluster) => cluster.as_ref(),
            Self::Kubeadm(cluster) => cluster.as_ref(),
        }
    }
}

impl Cluster {
    pub(super) fn resolve(spec: &Located<Spec>, check: &mut Check) -> Self {
        match check.platform {
            Platform::Eks => Self::Eks(Box::new(eks::resolve(spec, check))),
            Platform::Kops => Self::Kops(Box::new(kops::resolve(spec, check))),
            Platform::Hosts | Platform::Gce => Self::Kubeadm(Box::new(kubeadm::resolve(spec, check))),
        }
    }

    pub fn name(&self) -> &str {
        &self.common().name
    }

    pub fn platform(&self) -> Platform {
        self.common().platform
    }

    pub fn state(&self) -> &State {
        &self.common().state
    }

    pub fn is_module(&self) -> bool {
        self.on_aws().is_some_and(|base| base.is_module)
    }

    pub fn state_mut(&mut self) -> &mut State {
        match self {
            Self::Eks(cluster) => &mut cluster.base.common.state,
            Self::Kops(cluster) => &mut cluster.base.common.state,
            Self::Kubeadm(cluster) => &mut cluster.common.state,
        }
    }

    /// `None` if the state is local, or in a backend of the user's own.
    pub fn bucket(&self) -> Option<&Bucket> {
        self.state().bucket.as_ref()
    }

    pub fn waivers(&self) -> &[Waiver] {
        &self.common().waivers
    }

    pub fn releases(&self) -> &[HelmRelease] {
        &self.common().releases
    }

    pub fn uses_terraform(&self, pins: &Pins) -> bool {
        self.roots(pins).into_iter().any(Root::is_terraform)
    }
}
