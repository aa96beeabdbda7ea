//! A node that may take a pod, and the scheduler's filters.

use k8s_openapi::api::core::v1::{Node, NodeSelector, NodeSelectorRequirement, Pod, PodAffinityTerm, Taint};
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use terrakeel_core::cluster::{self, Tags};
use terrakeel_core::diagnostic::Result;

use super::pod::{Amounts, allocatable, anti_affinities, requests, spec};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

/// The domains of the labels that a node gets from its kubelet, its cloud or its drivers.
const ASSIGNED_LABELS: [&str; 7] =
    ["kubernetes.io", "k8s.io", "amazonaws.com", "aws.com", "k8s.aws", "karpenter.sh", "nvidia.com"];

/// Nodes that do not exist yet.
#[derive(Debug, Clone, Default)]
pub struct NewNodes {
    pub count: u32,
    /// `None` if they get whichever labels a pod asks for.
    pub labels: Option<Tags>,
    /// Whether `labels` also has those that the kubelet and the cloud assign, except for the host's name and zone.
    pub has_assigned_labels: bool,
    pub taints: Vec<cluster::Taint>,
    /// Empty if the size is unknown, or is chosen to fit.
    pub machine_types: Vec<String>,
    /// Names or ids. Empty if unknown.
    pub zones: Vec<String>,
}

/// A node that may take pods.
pub struct Target<'a> {
    pub name: String,
    pub labels: Tags,
    /// For a new node, what is known of it.
    pub new: Option<&'a NewNodes>,
    /// For a new node, the names of the zones that it may be in. Empty if unknown.
    pub zones: Vec<String>,
    pub taints: Vec<Taint>,
    /// A new node has any amount of a resource that is not listed.
    pub free: Amounts,
    pub pods: Vec<&'a Pod>,
}

/// The index of the first target that takes the pod, or else what keeps it from the one that comes closest.
pub fn choose(
    targets: &[Target],
    pod: &Pod,
    needs: &Amounts,
    volumes: &[&NodeSelector],
) -> std::result::Result<usize, &'static str> {
    const REASONS: [&str; 6] = [
        "no other node is Ready",
        "no node matches the node selector or affinity",
        "the other nodes have taints that are not tolerated",
        "no node can reach the volume",
        "no node has room for the requests",
        "anti-affinity rules out the other nodes",
    ];
    let mut furthest = 0;
    for (index, target) in targets.iter().enumerate() {
        let failed_filter = if !target.is_selected_by(pod) {
            1
        } else if !target.taints.iter().all(|taint| tolerates(pod, taint)) {
            2
        } else if !volumes.iter().all(|affinity| target.matches(affinity)) {
            3
        } else if !target.has_room_for(needs) {
            4
        } else if anti_affinities(pod).iter().any(|term| target.is_near(term, pod, targets)) {
            5
        } else {
            return Ok(index);
        };
        furthest = furthest.max(failed_filter);
    }
    Err(REASONS[furthest])
}

impl<'a> Target<'a> {
    pub fn existing(node: &Node, pods: Vec<&'a Pod>) -> Result<Self> {
        let mut target = Self { free: allocatable(node)?, ..Self::without_room(node) };
        for pod in pods {
            target.add(pod, &requests(pod)?);
        }
        Ok(target)
    }

    /// With the node's labels and taints, which is enough to match a selector.
    pub fn without_room(node: &Node) -> Self {
        let spec = node.spec.clone().unwrap_or_default();
        let mut taints = spec.taints.unwrap_or_default();
        if spec.unschedulable == Some(true) {
            let (key, effect) = (CORDON_TAINT.to_owned(), "NoSchedule".to_owned());
            taints.push(Taint { key, effect, ..Taint::default() });
        }
        let (name, labels) = (node.name_any(), node.labels().clone());
        Self { name, labels, new: None, zones: Vec::new(), taints, free: Amounts::new(), pods: Vec::new() }
    }

    pub fn add(&mut self, pod: &'a Pod, needs: &Amounts) {
        for (name, free) in &mut self.free {
            *free -= needs.get(name).unwrap_or(&0.0);
        }
        self.pods.push(pod);
    }

    fn has_room_for(&self, needs: &Amounts) -> bool {
        // Sums of thousandths are not exact.
        const ROUNDING: f64 = 1e-6;
        needs.iter().all(|(name, amount)| match self.free.get(name) {
            Some(free) => *amount == 0.0 || *amount <= free + ROUNDING,
            None => *amount == 0.0 || self.new.is_some(),
        })
    }

    fn is_selected_by(&self, pod: &Pod) -> bool {
        let Some(spec) = spec(pod) else { return true };
        let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
        let required =
            affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
        let has_label = |(key, value): (&String, &String)| {
            self.possible_values(key).is_none_or(|values| values.contains(&value))
        };
        spec.node_selector.iter().flatten().all(has_label)
            && required.is_none_or(|selector| self.matches(selector))
    }

    /// The values that the label may have: none if it is absent, and `None` if it may have any.
    fn possible_values(&self, key: &str) -> Option<Vec<&String>> {
        let Some(new) = self.new.filter(|_| !self.labels.contains_key(key)) else {
            return Some(self.labels.get(key).into_iter().collect());
        };
        if key.ends_with("/zone") {
            return Some(self.zones.iter().collect()).filter(|_| !self.zones.is_empty());
        }
        if key.ends_with("kubernetes.io/instance-type") && !new.machine_types.is_empty() {
            return Some(new.machine_types.iter().collect());
        }
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_assigned = ASSIGNED_LABELS.iter().any(|known| domain.ends_with(known))
            && domain != "node-role.kubernetes.io"
            && key != "karpenter.sh/nodepool";
        if new.labels.is_none() || (is_assigned && !new.has_assigned_labels) {
            None
        } else {
            Some(Vec::new())
        }
    }

    pub fn matches(&self, selector: &NodeSelector) -> bool {
        selector.node_selector_terms.iter().any(|term| {
            let labels = term.match_expressions.iter().flatten();
            let mut fields = term.match_fields.iter().flatten();
            labels.into_iter().all(|rule| self.possible_values(&rule.key).is_none_or(|values| satisfies(rule, &values)))
                // The only field that a selector can name is `metadata.name`.
                && fields.all(|rule| satisfies(rule, &[&self.name]))
        })
    }

    /// Whether a pod that `term` selects runs in this node's topology domain.
    fn is_near(&self, term: &PodAffinityTerm, pod: &Pod, targets: &[Target]) -> bool {
        let (Some(domain), Some(Ok(selector))) =
            (self.labels.get(&term.topology_key), term.label_selector.clone().map(Selector::try_from))
        else {
            return false;
        };
        let is_selected = |other: &&Pod| {
            let is_in_namespace = match &term.namespaces {
                Some(names) if !names.is_empty() => {
                    other.namespace().is_some_and(|name| names.contains(&name))
                }
                _ => term.namespace_selector.is_some() || other.metadata.namespace == pod.metadata.namespace,
            };
            is_in_namespace && selector.matches(other.labels())
        };
        let mut neighbours =
            targets.iter().filter(|target| target.labels.get(&term.topology_key) == Some(domain));
        neighbours.any(|target| target.pods.iter().any(is_selected))
    }
}

/// Whether any of the label's possible values satisfies the rule.
fn satisfies(rule: &NodeSelectorRequirement, values: &[&String]) -> bool {
    let listed = rule.values.as_deref().unwrap_or_default();
    let number = |text: &String| text.parse::<i64>().ok();
    let mut compared = values.iter().filter_map(|value| number(value).zip(listed.first().and_then(number)));
    match rule.operator.as_str() {
        "In" => values.iter().any(|value| listed.contains(value)),
        "NotIn" => values.is_empty() || values.iter().any(|value| !listed.contains(value)),
        "Exists" => !values.is_empty(),
        "DoesNotExist" => values.is_empty(),
        "Gt" => compared.any(|(own, limit)| own > limit),
        "Lt" => compared.any(|(own, limit)| own < limit),
        _ => false,
    }
}

fn tolerates(pod: &Pod, taint: &Taint) -> bool {
    let mut tolerations = spec(pod).into_iter().flat_map(|spec| spec.tolerations.iter().flatten());
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    taint.effect == "PreferNoSchedule"
        || tolerations.any(|toleration| {
            let (key, effect) = (text(&toleration.key), text(&toleration.effect));
            let has_value =
                text(&toleration.operator) == "Exists" || text(&toleration.value) == text(&taint.value);
            (key.is_empty() || key == taint.key) && (effect.is_empty() || effect == taint.effect) && has_value
        })
}
