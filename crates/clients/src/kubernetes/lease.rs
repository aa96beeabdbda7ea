//! A Lease in the cluster, so that two checkouts cannot change it at once.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1 as coordination;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use super::client::{KubernetesClient, failure, status_code};

const NAMESPACE: &str = "kube-system";
const NAME: &str = "terrakeel";
const RENEWAL: Duration = Duration::from_secs(5);
/// Long enough for an API server to restart.
const SECONDS: i32 = 60;
/// What a control plane node asks for while it renews its certificates, and restarts the API server that it uses.
const MAX_SECONDS: i32 = 300;

pub trait Leases {
    /// A Lease that `holder` has already is taken at once, so no two running programs may have one name. Another
    /// holder's is watched until it is renewed or expires, which needs no clocks to agree. Also returns a warning if
    /// the last holder ended without releasing it.
    fn take_lease(
        &self,
        holder: &str,
        on_wait: &mut dyn FnMut(&str),
    ) -> Result<(Box<dyn Lease>, Option<Diagnostic>)>;
}

/// Renewed until it is dropped, which releases it.
pub trait Lease {
    /// Renews it now. A run that was suspended, or cut off from the API, may have lost it meanwhile, so only a
    /// renewal that succeeds within `timeout` counts.
    fn verify(&self, timeout: Duration) -> Result<()>;
    /// Stops renewing it without releasing it, which for a cluster that is gone would only time out.
    fn abandon(self: Box<Self>);
}

struct HeldLease {
    orders: Sender<Order>,
    renewer: Option<JoinHandle<()>>,
}

enum Order {
    /// Renew it now, and answer whether this run still holds it.
    Renew(Sender<Result<bool>>),
    Release,
    Abandon,
}

impl Leases for KubernetesClient {
    fn take_lease(
        &self,
        holder: &str,
        on_wait: &mut dyn FnMut(&str),
    ) -> Result<(Box<dyn Lease>, Option<Diagnostic>)> {
        let (mut lease, watched) = (self.lease()?, Instant::now());
        let other =
            |lease: &coordination::Lease| described(lease).filter(|_| holder_of(lease) != Some(holder));
        while let Some(first) = other(&lease).filter(|_| watched.elapsed() < duration_of(&lease)) {
            on_wait(&format!("to see whether {first} is still there"));
            sleep(Duration::from_secs(1));
            // The holder may be restarting the API server.
            let now = self.lease().map_err(|_| busy(&first))?;
            let before = std::mem::replace(&mut lease, now);
            if let Some(active) = other(&lease).filter(|_| lease != before) {
                return Err(busy(&active));
            }
        }
        let takeover = other(&lease).map(|other| {
            let message = format!("Lease {NAMESPACE}/{NAME} of {other} expired, and was taken over");
            Diagnostic::warning(
                Code::Busy,
                message,
                "that run was interrupted; this one plans from what it left",
            )
        });
        lease.spec = None;
        self.write_lease(lease, Some(holder))?;

        let ((orders, inbox), holder) = (mpsc::channel(), holder.to_owned());
        let configure = self.configure.clone();
        let renewer = thread::spawn(move || {
            // If this fails, `verify` reports that nothing renews the Lease.
            if let Ok(kubernetes) = KubernetesClient::new(configure) {
                renew(&kubernetes, &holder, &inbox);
            }
        });
        Ok((Box::new(HeldLease { orders, renewer: Some(renewer) }), takeover))
    }
}

impl Lease for HeldLease {
    fn verify(&self, timeout: Duration) -> Result<()> {
        let started = Instant::now();
        loop {
            let (reply, answer) = mpsc::channel();
            let _ = self.orders.send(Order::Renew(reply));
            match answer.recv() {
                Ok(Ok(true)) => return Ok(()),
                Ok(Ok(false)) => {
                    let message = format!("another run has taken Lease {NAMESPACE}/{NAME} from this one");
                    let help = "wait until that run has ended, and run the command again";
                    return Err(Diagnostic::error(Code::Busy, message, help).into());
                }
                Ok(Err(errors)) if started.elapsed() >= timeout => return Err(errors),
                Ok(Err(_)) => sleep(Duration::from_secs(1)),
                Err(_) => {
                    let message = format!("Lease {NAMESPACE}/{NAME} is no longer being renewed");
                    return Err(
                        Diagnostic::error(Code::KubernetesFailed, message, "run the command again").into()
                    );
                }
            }
        }
    }

    fn abandon(mut self: Box<Self>) {
        self.renewer = None;
        let _ = self.orders.send(Order::Abandon);
    }
}

fn renew(kubernetes: &KubernetesClient, holder: &str, orders: &Receiver<Order>) {
    // Returns whether `holder` still had it.
    let set_holder = |next: Option<&str>| {
        let lease = kubernetes.lease()?;
        if holder_of(&lease) != Some(holder) {
            return Ok(false);
        }
        kubernetes.write_lease(lease, next).map(|()| true)
    };
    loop {
        match orders.recv_timeout(RENEWAL) {
            // The API is unavailable while a control plane node restarts. `verify` decides what a failure means.
            Err(RecvTimeoutError::Timeout) => _ = set_holder(Some(holder)),
            Ok(Order::Renew(reply)) => _ = reply.send(set_holder(Some(holder))),
            Ok(Order::Release) => {
                _ = set_holder(None);
                break;
            }
            Ok(Order::Abandon) | Err(RecvTimeoutError::Disconnected) => break,
        }
    }
}

impl Drop for HeldLease {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Release);
        self.renewer.take().map(JoinHandle::join);
    }
}

impl KubernetesClient {
    /// An empty one if there is none.
    fn lease(&self) -> Result<coordination::Lease> {
        let get = async |client| Api::namespaced(client, NAMESPACE).get(NAME).await;
        Ok(self.find(&format!("read Lease {NAMESPACE}/{NAME}"), get)?.unwrap_or_default())
    }

    fn write_lease(&self, mut lease: coordination::Lease, holder: Option<&str>) -> Result<()> {
        lease.metadata.name = Some(NAME.to_owned());
        let now = MicroTime(Timestamp::now());
        let since = lease.spec.take().and_then(|spec| spec.acquire_time).unwrap_or_else(|| now.clone());
        lease.spec = Some(coordination::LeaseSpec {
            acquire_time: holder.map(|_| since),
            holder_identity: holder.map(str::to_owned),
            lease_duration_seconds: Some(SECONDS),
            renew_time: Some(now),
            ..Default::default()
        });
        let (started, is_new) = (Instant::now(), lease.metadata.resource_version.is_none());
        loop {
            let Err(error) = self.put(NAMESPACE, &lease)? else { return Ok(()) };
            match status_code(&error) {
                // A new API server answers before it has created its namespaces.
                Some(404) if is_new && started.elapsed() < duration_of(&lease) => {
                    sleep(Duration::from_secs(1));
                }
                Some(409) => return Err(busy("someone else")),
                _ => return Err(failure(&format!("write Lease {NAMESPACE}/{NAME}"), &error)),
            }
        }
    }
}

fn holder_of(lease: &coordination::Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// Its holder, and since when.
fn described(lease: &coordination::Lease) -> Option<String> {
    let since =
        lease.spec.as_ref()?.acquire_time.as_ref().map(|time| format!(", running since {:.0},", time.0));
    Some(holder_of(lease)?.to_owned() + &since.unwrap_or_default())
}

fn duration_of(lease: &coordination::Lease) -> Duration {
    let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds).unwrap_or(SECONDS);
    Duration::from_secs(seconds.clamp(1, MAX_SECONDS).unsigned_abs().into())
}

fn busy(holder: &str) -> Diagnostics {
    let help =
        format!("wait until that run has ended; if it is killed, Lease {NAMESPACE}/{NAME} expires by itself");
    Diagnostic::error(Code::Busy, format!("{holder} is changing this cluster"), help).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kubernetes::testing::FakeApi;

    const PATH: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/terrakeel";

    fn take(api: &FakeApi) -> Box<dyn Lease> {
        api.client().take_lease("me", &mut |_| {}).unwrap().0
    }

    fn refusal(lease: &dyn Lease) -> Option<Code> {
        Some(lease.verify(Duration::ZERO).err()?.iter().next()?.code)
    }

    #[test]
    fn a_lease_that_cannot_be_read_or_renewed_is_not_held() {
        let api = FakeApi::start();
        let lease = take(&api);
        assert_eq!(refusal(&*lease), None);
        for method in ["GET", "PUT"] {
            api.refuse(Some(method));
            assert_eq!(refusal(&*lease), Some(Code::KubernetesFailed), "{method}");
        }
        api.refuse(None);
        assert_eq!(refusal(&*lease), None);
    }

    #[test]
    fn a_lease_that_has_another_holder_is_lost() {
        let api = FakeApi::start();
        let lease = take(&api);
        api.put(PATH, json!({"metadata": {"name": NAME}, "spec": {"holderIdentity": "another"}}));
        assert_eq!(refusal(&*lease), Some(Code::Busy));
    }
}
