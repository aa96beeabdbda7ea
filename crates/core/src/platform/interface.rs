//! What each platform implements.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::aws::Base;
use crate::cluster::{Common, Flow, Pins};
use crate::cost::Usage;
use crate::render::{Files, Root};
use crate::requirements::deployer::{Deployer, Stack, Task};
use crate::spec::{Settings, expression_of};

pub trait PlatformCluster {
    fn common(&self) -> &Common;

    fn on_aws(&self) -> Option<&Base> {
        None
    }

    fn region(&self) -> Option<&str> {
        Some(&self.on_aws()?.region)
    }

    /// The AWS account or Google Cloud project, if the spec names it.
    fn account(&self) -> Option<&str> {
        self.on_aws()?.account.as_deref()
    }

    fn pool_names(&self) -> Vec<&str>;

    /// Each name by which a spec can call one of the add-ons that the cluster gets.
    fn addon_names(&self) -> Vec<&str>;

    /// The namespaces that are Terraform resources, because access or a service account needs them.
    fn managed_namespaces(&self) -> BTreeSet<&str>;

    /// The user's values for the add-ons that Terraform installs.
    fn addon_values(&self) -> Vec<&Settings> {
        Vec::new()
    }

    /// The expressions in the values that terrakeel gives to add-ons.
    fn addon_expressions(&self) -> BTreeSet<&str> {
        BTreeSet::new()
    }

    /// The directories that the spec needs, in the order in which they are applied.
    fn roots(&self, pins: &Pins) -> Vec<Root>;

    /// Adds the platform's own files. `render::render` gives the whole output.
    fn add_files(&self, files: &mut Files, pins: &Pins, roots: &[Root]);

    /// All required traffic, followed by the user's own rules.
    fn flows(&self) -> Vec<Flow>;

    fn usage(&self) -> Usage;

    fn deployer(&self, stack: &Stack, task: Task) -> Deployer;

    /// Each `{terraform: ...}` in the values of releases and add-ons.
    fn helm_expressions(&self) -> BTreeSet<&str> {
        let of_releases = self.common().releases.iter().map(|release| &release.values);
        let mut pending: Vec<&Json> =
            of_releases.chain(self.addon_values()).flat_map(Settings::values).collect();
        let mut expressions = self.addon_expressions();
        while let Some(value) = pending.pop() {
            match (expression_of(value), value) {
                (Some(expression), _) => drop(expressions.insert(expression)),
                (None, Json::Array(items)) => pending.extend(items),
                (None, Json::Object(entries)) => pending.extend(entries.values()),
                (None, _) => {}
            }
        }
        expressions
    }
}
