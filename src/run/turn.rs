//! Taking turns with other checkouts. Terraform's lock covers one plan or apply, and the cluster's Lease a whole run.

use std::env;

use super::{Session, Target};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::kubeconfig::Kubeconfig;
use crate::engine::kubernetes::{Kubernetes, Lease};

impl<'a, T: Target<'a>> Session<'a, T> {
    /// Keeps other checkouts from changing the cluster.
    pub fn lease(&mut self, kubeconfig: &Kubeconfig) -> Result<Lease> {
        let kubeconfig = kubeconfig.clone();
        self.lease_through(move || Kubernetes::from_kubeconfig(kubeconfig.clone()))
    }

    /// The holder is the checkout, which only one terrakeel can work in.
    pub(super) fn lease_through(
        &mut self,
        connect: impl Fn() -> Result<Kubernetes> + Send + 'static,
    ) -> Result<Lease> {
        let user = env::var("USER").unwrap_or_else(|_| "someone".to_owned());
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let holder = format!("{user}@{machine} ({})", self.folder.checkout_id()?);
        let mut lease = Lease::take(connect, &holder, &mut |text| self.console.waiting(text))?;
        self.console.warn(lease.takeover.take().into_iter().collect());
        Ok(lease)
    }

    /// Keeps it for the rest of the run. An API that takes no write, as when etcd is full, must not keep `up`
    /// from repairing it.
    pub(super) fn keep_turn(&mut self, taken: Result<Lease>) -> Result<()> {
        match taken {
            Err(errors) if errors.iter().all(|error| error.code == Code::KubernetesFailed) => {
                self.warn_of_no_turn();
            }
            taken => self.turn = Some(taken?),
        }
        Ok(())
    }

    pub(super) fn lacks_turn(&self) -> bool {
        self.turn.is_none() && !self.is_preview()
    }

    /// Call it before each step that changes something.
    pub(super) fn verify_turn(&self) -> Result<()> {
        self.turn.iter().try_for_each(Lease::verify)
    }

    /// The change may be the very one that lets the caller in again, so it goes ahead.
    pub(super) fn warn_of_no_turn(&mut self) {
        let message = "the Kubernetes API gives this run no Lease, so nothing keeps other checkouts out";
        let help = "make sure that nobody else is changing this cluster";
        self.console.warn(Diagnostic::warning(Code::Busy, message, help).into());
    }
}
