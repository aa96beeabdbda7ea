//! A pod with no controller is lost with its node.

use terrakeel_clients::kubernetes::BarePod;
use terrakeel_core::diagnostic::{Code, Diagnostics};

use crate::impact::{Impact, Loss};
use crate::runner::Verdict;

pub fn loss(pod: BarePod) -> Loss {
    let message = pod.refusal().message;
    Loss { address: pod.address, impact: Impact::DataLoss, message, alternative: "move or delete the pod" }
}

pub fn unknown(errors: Diagnostics) -> Verdict {
    Verdict::Unknown { subject: "pods with no controller", warning: Code::ProtectedResource, errors }
}
