//! Who may use an EKS cluster.

use super::check::Check;
use super::{Pool, control_plane};
use crate::cluster::aws::access::{self, Mapper};
use crate::cluster::aws::{Member, NodeIdentity, arn};
use crate::diagnostic::Code;
use crate::spec::{Located, Reference, Spec};

pub fn resolve(spec: &Spec, pools: &[Pool], check: &mut Check) -> Vec<Member> {
    let uses_entries = control_plane::authentication(&spec.eks.or_default()).uses_entries();
    let members = access::resolve(
        &spec.access,
        if uses_entries { Mapper::Entries } else { Mapper::Authenticator },
        check,
    );
    for principal in spec.access.items().iter().filter_map(|entry| entry.principal.get()) {
        refuse_node_role(principal, pools, check);
    }
    members
}

fn refuse_node_role(principal: &Located<Reference>, pools: &[Pool], check: &mut Check) {
    let is_principal = |role: &Reference| match role.literal().zip(principal.literal()) {
        Some((role, principal)) => arn::same_principal(role, principal),
        None => *role == principal.value,
    };
    let runs_as = |pool: &&Pool| matches!(&pool.identity, NodeIdentity::Role(role) if is_principal(role));
    if let Some(pool) = pools.iter().find(runs_as) {
        let message =
            format!("this is the role of pool `{}`, and a principal can be mapped only once", pool.name);
        check.error(
            Code::Duplicate,
            &principal.span,
            message,
            "remove this entry; nodes are mapped without one",
        );
    }
}
