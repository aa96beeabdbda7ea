//! The `kubernetes/` root.

use super::{Session, aws_auth, guards, health};
use crate::diagnostic::Result;
use crate::engine::kubernetes::Kubernetes;
use crate::render::Root;
use crate::render::eks::kubernetes::AWS_AUTH;
use crate::render::rbac::namespace_address;
use crate::run::inside;

pub fn converge(session: &mut Session) -> Result<()> {
    session.console.phase("Planning kubernetes/");
    let kubernetes = health::wait_for_api(session)?;
    let (terraform, state) = session.open(Root::Kubernetes)?;
    let _imports = session.claim(Root::Kubernetes, &state, existing_objects(session, &kubernetes)?)?;
    let planned = session.plan(Root::Kubernetes, terraform, &state)?;
    let objections = guards::aws_auth::objections(session, &planned.plan)?;
    if session.review(&planned, Vec::new(), objections)? {
        session.apply(&planned)?;
    }
    inside::drop_if_emptied(session, &planned)
}

/// EKS makes aws-auth with the first managed pool, and a team may have made its namespace long ago.
fn existing_objects(session: &Session, kubernetes: &Kubernetes) -> Result<Vec<(String, String)>> {
    let mut existing = Vec::new();
    if session.target.cluster.writes_aws_auth()
        && kubernetes.config_map(aws_auth::NAMESPACE, aws_auth::NAME)?.is_some()
    {
        existing.push((AWS_AUTH.to_owned(), format!("{}/{}", aws_auth::NAMESPACE, aws_auth::NAME)));
    }
    for name in session.target.cluster.namespaces() {
        if kubernetes.has_namespace(name)? {
            existing.push((namespace_address(name), name.to_owned()));
        }
    }
    Ok(existing)
}
