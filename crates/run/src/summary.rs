//! A plan in the terms of a cluster: what each change is for, and what it does to workloads.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::cluster::{Cluster, names};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::render::Root;

use crate::diff::{self, Difference};
use crate::impact::{self, Description, Effect, Impact, Loss, PoolNodes};
use crate::secrets;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub root: Root,
    pub status: Status,
    /// Why it is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub changes: Vec<Line>,
    /// What terrakeel does besides applying the plan.
    pub steps: Vec<String>,
    /// One for each step.
    pub step_impacts: Vec<Impact>,
    /// The nodes that the steps drain.
    pub nodes: Vec<PoolNodes>,
    /// What must be named: changes, steps, and what the guards have found.
    pub losses: Vec<Loss>,
    /// With `--diff`, the values that the steps change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<Difference>,
    /// Whether no cluster exists yet.
    #[serde(skip)]
    pub creates_cluster: bool,
    /// The steps that restart something other than `nodes`.
    #[serde(skip)]
    pub restarts: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Unchanged,
    Planned,
    Applied,
    /// Some of it may have been applied.
    Failed,
    Pending,
}

#[derive(Serialize)]
pub struct Line {
    pub action: Action,
    pub purpose: String,
    pub address: String,
    /// What changes or, for a replacement, what forces it.
    pub attributes: Vec<String>,
    pub impact: Impact,
    /// Why it has that impact, as in "which restarts its pods".
    #[serde(skip_serializing_if = "str::is_empty")]
    pub effect: &'static str,
    /// Only with `--diff`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<Difference>,
}

impl Line {
    pub fn new(action: Action, purpose: &str, address: &str) -> Self {
        let (purpose, address) = (purpose.to_owned(), address.to_owned());
        Self {
            action,
            purpose,
            address,
            attributes: Vec::new(),
            impact: Impact::None,
            effect: "",
            diff: Vec::new(),
        }
    }

    /// Such as "the plan replaces `ADDRESS` because of `name`, which loses its logs".
    pub fn sentence(&self) -> String {
        let verb = match self.action {
            Action::Create => "creates",
            Action::Delete => "deletes",
            Action::Replace => "replaces",
            _ => "changes",
        };
        let cause = if self.action == Action::Replace && !self.attributes.is_empty() {
            format!(" because of {}", self.attributes.join(", "))
        } else {
            String::new()
        };
        format!("the plan {verb} {}{cause}, which {}", self.address, self.effect)
    }

    pub(crate) fn loss(&self) -> Option<Loss> {
        self.impact.must_be_named().then(|| Loss {
            address: self.address.clone(),
            impact: self.impact,
            message: self.sentence(),
            alternative: "undo the change that causes it",
        })
    }
}

impl Summary {
    pub fn new(root: Root, status: Status) -> Self {
        Self {
            root,
            status,
            reason: None,
            changes: Vec::new(),
            steps: Vec::new(),
            step_impacts: Vec::new(),
            nodes: Vec::new(),
            losses: Vec::new(),
            diff: Vec::new(),
            creates_cluster: false,
            restarts: Vec::new(),
        }
    }

    pub(crate) fn pending(root: Root, reason: &str) -> Self {
        Self { reason: Some(reason.to_owned()), ..Self::new(root, Status::Pending) }
    }

    /// The worst of all that it holds.
    pub fn impact(&self) -> Impact {
        let of_changes = self.changes.iter().map(|line| line.impact);
        let of_losses = self.losses.iter().map(|loss| loss.impact);
        of_changes.chain(of_losses).chain(self.step_impacts.iter().copied()).max().unwrap_or_default()
    }

    /// What `up` needs as `--allow-destroy`.
    pub fn names_to_allow(&self) -> Vec<String> {
        self.losses.iter().map(|loss| loss.address.clone()).collect()
    }

    /// `effects` replace what the table says of these addresses.
    pub(crate) fn add_changes(
        &mut self,
        plan: &Plan,
        effects: &BTreeMap<String, Effect>,
        cluster: &Cluster,
        shows_diff: bool,
    ) -> Result<()> {
        let secrets = if shows_diff {
            [secrets::in_plan(plan), diff::marked_secrets(plan)].concat()
        } else {
            Vec::new()
        };
        for change in plan.effective() {
            let effect = match effects.get(&change.address) {
                Some(effect) => *effect,
                None => impact::effect_of(change, plan)?,
            };
            // Only a tainted resource is replaced with no attribute to force it, and no node has used it yet.
            let is_retry =
                self.creates_cluster && change.action == Action::Replace && change.replace_paths.is_empty();
            let effect = if is_retry && effect.impact == Impact::Outage { Effect::NONE } else { effect };
            self.changes.push(Line {
                attributes: attributes(change, plan)?,
                impact: effect.impact,
                effect: effect.reason,
                diff: if shows_diff { diff::of_change(change, &secrets) } else { Vec::new() },
                ..Line::new(change.action, &purpose(self.root, change, cluster), &change.address)
            });
        }
        let risk = |action| {
            [Action::Replace, Action::Delete, Action::Forget, Action::Update, Action::Import, Action::Move]
                .iter()
                .position(|known| *known == action)
        };
        self.changes.sort_by_key(|line| {
            (risk(line.action).unwrap_or(usize::MAX), line.purpose.clone(), Reverse(line.impact))
        });
        Ok(())
    }

    /// Call it once `losses` is complete, since a drain whose pods fit nowhere is an outage.
    pub(crate) fn add_steps(&mut self, steps: Vec<Description>) {
        for step in steps {
            let is_drained = |loss: &&Loss| {
                step.nodes.iter().any(|nodes| impact::pool_address(&nodes.pool) == loss.address)
            };
            let found = self.losses.iter().filter(is_drained).map(|loss| loss.impact);
            self.step_impacts.push(found.fold(step.impact, Impact::max));
            if step.impact == Impact::Restart && step.nodes.is_empty() {
                self.restarts.push(step.text.clone());
            }
            self.steps.push(step.text);
            self.nodes.extend(step.nodes.into_iter().filter(|nodes| nodes.count > 0));
        }
    }
}

/// An attribute that merely becomes unknown is mostly a consequence, so it is named only if workloads may notice.
fn attributes(change: &Change, plan: &Plan) -> Result<Vec<String>> {
    match change.action {
        Action::Replace => Ok(change.replace_paths.clone()),
        Action::Update => {
            let mut names = change.changed_attributes();
            for name in change.unknown_attributes() {
                if !names.contains(&name)
                    && impact::effect_of_attribute(change, &name, plan)?.impact > Impact::None
                {
                    names.push(name);
                }
            }
            names.sort();
            Ok(names)
        }
        _ => Ok(Vec::new()),
    }
}

/// By words in the resource's type, in order, so that the user's own resources find their place too.
const PURPOSES: [(&str, &[&str]); 8] = [
    ("Add-ons", &["eks_addon", "eks_capability", "helm_release"]),
    ("Fargate", &["fargate_profile"]),
    ("Access", &["eks_access", "identity_provider", "kubernetes_"]),
    ("IAM", &["_iam", "pod_identity", "google_service_account", "secret_manager"]),
    ("Firewall", &["security_group", "ec2_tag", "firewall"]),
    ("Network", &["vpc", "subnet", "route", "gateway", "eip", "compute_network"]),
    ("Logs", &["log_group"]),
    ("Control plane", &["eks_cluster", "kms_key", "key_pair"]),
];

fn stem_of_pool(change: &Change) -> Option<&str> {
    ["pool_", "managed_"].iter().find_map(|prefix| change.name.strip_prefix(prefix))
}

/// The name of the pool that a generated resource is part of.
pub(crate) fn pool_of(change: &Change, cluster: &Cluster) -> String {
    let stem = stem_of_pool(change).unwrap_or(&change.name);
    // On gce, a zone and a number may follow the pool's name.
    let leads = |name: &&str| {
        format!("{stem}_").starts_with(&format!("{}_", names::identifier(name).trim_start_matches('_')))
    };
    if let Some(pool) = cluster.pool_names().into_iter().filter(leads).max_by_key(|name| name.len()) {
        return pool.to_owned();
    }
    // The spec no longer has the pool.
    let parts: Vec<&str> = stem.split('_').collect();
    let suffixes = match change.kind.as_str() {
        "google_compute_per_instance_config" | "google_compute_address" => 2,
        "google_compute_instance_group_manager" => 1,
        _ => 0,
    };
    parts[..parts.len().saturating_sub(suffixes).max(1)].join("-")
}

fn purpose(root: Root, change: &Change, cluster: &Cluster) -> String {
    if root == Root::State {
        return "State".to_owned();
    }
    if stem_of_pool(change).is_some() {
        return format!("Pool {}", pool_of(change, cluster));
    }
    if change.name.starts_with("release_") {
        return "Releases".to_owned();
    }
    if change.kind == "helm_release" && change.name.starts_with("manifest_") {
        return "Manifests".to_owned();
    }
    if ["helm_release", "kubernetes_labels"].contains(&change.kind.as_str())
        && change.name.starts_with("namespace_")
    {
        return "Namespaces".to_owned();
    }
    if change.name.starts_with("karpenter") {
        return "Karpenter".to_owned();
    }
    if change.name.starts_with("addon_") {
        return "Add-ons".to_owned();
    }
    let known = PURPOSES.iter().find(|(_, words)| words.iter().any(|word| change.kind.contains(word)));
    let by_name = [
        ("Control plane", "control_plane"),
        ("Control plane", "api"),
        ("Control plane", "owner"),
        ("Jump host", "bastion"),
        ("Jump host", "jump_host"),
    ];
    let named =
        by_name.iter().find(|(_, prefix)| change.name.starts_with(prefix)).map(|(purpose, _)| purpose);
    (*known.map(|(purpose, _)| purpose).or(named).unwrap_or(&"Other")).to_owned()
}
