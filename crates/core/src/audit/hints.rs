//! The words in a document, which suggest what runs on its machines.

use std::collections::HashSet;

use serde_json::Value;

use super::{Document, Resource, value};
use crate::cluster::Peer;

const KUBERNETES: [&str; 17] = [
    "kube",
    "kubeadm",
    "kubeconfig",
    "kubelet",
    "kubeone",
    "kubernetes",
    "kubespray",
    "controlplane",
    "k0s",
    "k3s",
    "k8s",
    "kops",
    "microk8s",
    "nodeconfig",
    "rke",
    "rke2",
    "talos",
];

#[derive(Default)]
pub struct Hints {
    words: HashSet<String>,
}

impl Hints {
    pub fn of_document(document: &Document) -> Self {
        let mut hints = Self::of(&document.resources);
        hints.add(&document.configuration);
        hints.add(&document.variables);
        hints
    }

    pub fn of<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        let mut hints = Self::default();
        for resource in resources {
            hints.add_text(&resource.address);
            hints.add(&resource.values);
            for raw in ["user_data", "user_data_base64"].iter().filter_map(|path| resource.text(path)) {
                hints.add_text(&value::decoded(raw));
            }
        }
        hints
    }

    pub fn of_text(text: &str) -> Self {
        let mut hints = Self::default();
        hints.add_text(text);
        hints
    }

    /// A long word also counts as part of another, as `calico` does in `projectcalico`.
    pub fn has(&self, word: &str) -> bool {
        self.words.contains(word) || (word.len() > 5 && self.words.iter().any(|own| own.contains(word)))
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    pub fn show_kubernetes(&self) -> bool {
        self.has_any(&KUBERNETES)
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Number(number) => self.add_text(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(entries) => {
                // The description of a variable lists every choice, and not the one that was made.
                for (key, item) in entries.iter().filter(|(key, _)| *key != "description") {
                    self.add_text(key);
                    self.add(item);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        let text = text
            .to_lowercase()
            .replace("control_plane", "controlplane")
            .replace("control-plane", "controlplane");
        self.words.extend(text.split(|c: char| !c.is_alphanumeric()).map(str::to_owned));
    }
}

pub fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase).collect()
}

/// What a word in the name of a machine, a security group or an instance profile says that it is for.
pub fn role(word: &str) -> Option<Peer> {
    match word {
        "master" | "masters" | "control" | "controller" | "controllers" | "controlplane"
        | "controlplanes" | "cp" => Some(Peer::ControlPlane),
        "worker" | "workers" | "node" | "nodes" | "pool" | "minion" | "minions" => Some(Peer::Nodes),
        "bastion" | "bastions" | "jump" | "jumpbox" | "jumphost" => Some(Peer::JumpHost),
        _ => None,
    }
}

/// The role that the first telling name gives. `node` counts last, since a `master_node` is no worker.
pub fn role_by_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Peer> {
    let words: Vec<String> = names.into_iter().flat_map(words).collect();
    let mut specific = words.iter().filter(|word| *word != "node");
    specific.find_map(|word| role(word)).or_else(|| words.iter().find_map(|word| role(word)))
}
