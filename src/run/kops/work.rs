//! What kops has to do, and the order in which that is safe.

use serde_json::Value as Json;

use super::{Session, connect, controller, guards, health, mappings, steps};
use crate::diagnostic::Result;
use crate::engine::kops::{Action, Change, Handle, Manifests, Scope};
use crate::engine::kubernetes::Kubernetes;

pub struct Work {
    text: String,
    pub wanted: Manifests,
    /// Whether there are machines already.
    pub is_running: bool,
    /// Of kops's own preview.
    pub changes: Vec<Change>,
    /// The groups whose manifests differ from the stored ones.
    pub edited: Vec<String>,
    /// The groups whose machines have to be replaced.
    pub outdated: Vec<Json>,
    /// The stored groups that the spec no longer has.
    pub leaving: Vec<Json>,
    /// Identity mappings in the cluster that the spec no longer has, by ARN.
    pub revoked: Vec<String>,
    /// Whether kops-controller's list of the nodes' roles changes in the first update, and once pools have left.
    pub changes_roles: [bool; 2],
    pub has_stale_controller: bool,
}

impl Work {
    /// Writes nothing to the state store.
    pub fn of(session: &mut Session, text: &str) -> Result<Self> {
        let wanted = Manifests::parse(text)?;
        guards::manifests::verify(session.target.cluster, &wanted)?;
        session.target.stored.iter().try_for_each(|stored| guards::changes::verify(stored, &wanted))?;

        let draft = session.kops()?.draft()?;
        draft.replace(text)?;
        let changes = draft.preview()?;
        session.console.note(&format!("kops's own preview is in {}", session.log.display()));

        let stored = session.target.stored.clone().unwrap_or_default();
        let is_running = !session.target.aws.scaling_groups(&session.target.cluster.name)?.is_empty();
        let kubernetes = connect::if_serving(session)?;
        let unfinished = if kubernetes.is_some() { session.kops()?.outdated()? } else { Vec::new() };
        guards::changes::verify_last_roll(&stored, &wanted, &unfinished)?;
        if let Some(kubernetes) = &kubernetes {
            guards::changes::verify_kubelets(&kubernetes.nodes()?, &wanted)?;
        }
        let leaving: Vec<Json> = stored
            .groups
            .iter()
            .filter(|group| wanted.group(Manifests::name_of(group)).is_none())
            .cloned()
            .collect();
        let meanwhile = controller::node_profiles(wanted.groups.iter().chain(&leaving));
        let changes_roles = [&stored, &wanted]
            .map(|manifests| is_running && controller::node_profiles(&manifests.groups) != meanwhile);
        let is_outdated = |group: &&Json| {
            let gets_new_template = |change: &Change| {
                change.action == Action::Modify
                    && change.kind == "LaunchTemplate"
                    && change.name == wanted.aws_name(group)
            };
            changes.iter().any(gets_new_template)
                || unfinished.iter().any(|name| name == Manifests::name_of(group))
        };
        Ok(Self {
            text: text.to_owned(),
            is_running,
            edited: if stored.groups.is_empty() { Vec::new() } else { edited(&stored, &draft)? },
            outdated: wanted.groups.iter().filter(is_outdated).cloned().collect(),
            leaving,
            changes_roles,
            has_stale_controller: kubernetes
                .as_ref()
                .map(controller::stale_pods)
                .transpose()?
                .is_some_and(|pods| !pods.is_empty()),
            revoked: kubernetes
                .map(|kubernetes| mappings::revoked(&kubernetes, &wanted))
                .transpose()?
                .unwrap_or_default(),
            changes,
            wanted,
        })
    }

    pub fn steps(&self) -> Vec<String> {
        steps::describe(self)
    }

    pub fn carry_out(&self, session: &mut Session) -> Result<()> {
        let kops = session.kops()?;
        let serving = connect::if_serving(session)?;
        let first_settings = serving.as_ref().map(controller::settings).transpose()?;
        let _lease = match serving {
            Some(_) => Some(connect::admin(session).and_then(|admin| session.lease(&admin))?),
            None => None,
        };
        session.console.phase("Storing the manifests");
        kops.replace(&self.text)?;
        session.target.stored = Some(self.wanted.clone());

        // No node may be newer than the control plane, and one may start at any time.
        let is_staged = self.is_running && self.outdated.iter().any(Manifests::is_control_plane);
        if is_staged {
            update(session, &kops, Scope::ControlPlane, false)?;
            roll(session, &kops, Scope::ControlPlane)?;
        }
        update(session, &kops, Scope::All, false)?;
        // The load balancer may be new, or have been replaced.
        session.target.admin = None;
        let kubernetes = connect::wait_for_api(session)?;
        if self.is_running {
            let outdated = first_settings.filter(|_| self.changes_roles[0]);
            controller::refresh(session, &kubernetes, outdated.as_ref())?;
            roll(session, &kops, Scope::All)?;
        }
        self.remove_pools(session, &kops, &kubernetes)?;
        // The second part also takes the removed pools out of the add-ons' settings.
        if is_staged
            || !self.leaving.is_empty()
            || self.changes.iter().any(|change| change.action == Action::Prune)
        {
            let outdated = self.changes_roles[1].then(|| controller::settings(&kubernetes)).transpose()?;
            update(session, &kops, Scope::All, true)?;
            controller::refresh(session, &kubernetes, outdated.as_ref())?;
        }
        mappings::converge(session, &kubernetes, &self.wanted)?;
        health::wait_until_valid(session)
    }

    fn remove_pools(&self, session: &mut Session, kops: &Handle, kubernetes: &Kubernetes) -> Result<()> {
        if self.leaving.is_empty() {
            return Ok(());
        }
        health::wait_for_pools(session, kubernetes)?;
        let names: Vec<&str> = self.leaving.iter().map(Manifests::name_of).collect();
        session.console.phase(&format!("Removing {}", names.join(", ")));
        let in_aws: Vec<String> = self.leaving.iter().map(|group| self.wanted.aws_name(group)).collect();
        health::drainer(session, kubernetes).drain_groups(&in_aws)?;
        names.into_iter().try_for_each(|name| kops.delete_group(name))
    }
}

/// Both sides have been through kops, so they differ only where the manifests do.
fn edited(stored: &Manifests, draft: &Handle) -> Result<Vec<String>> {
    let mut groups = draft.groups()?;
    groups.retain(|group| {
        stored.group(Manifests::name_of(group)).is_none_or(|old| old["spec"] != group["spec"])
    });
    Ok(groups.iter().map(|group| Manifests::name_of(group).to_owned()).collect())
}

fn update(session: &mut Session, kops: &Handle, scope: Scope, prune: bool) -> Result<()> {
    session.console.phase(match (scope, prune) {
        (Scope::ControlPlane, _) => "Updating the control plane",
        (Scope::All, false) => "Updating the cluster",
        (Scope::All, true) => "Clearing up",
    });
    kops.update(scope, prune, &mut |line| session.console.doing(line))
}

fn roll(session: &mut Session, kops: &Handle, scope: Scope) -> Result<()> {
    connect::wait_for_api(session)?;
    session.console.phase(if scope == Scope::All {
        "Rolling what is outdated"
    } else {
        "Rolling the control plane"
    });
    kops.roll(scope, &mut |line| session.console.doing(line))
}
