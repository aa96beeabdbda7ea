//! Add-ons: those that the spec names, and those that every cluster or its pools need.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::compute::Compute;
use super::control_plane::is_adopted;
use super::{Addon, Pool, addon, pool};
use crate::addons::{
    self, CRITICAL_TAINT, Definition, Delivery, Install, generic, karpenter, map_at, set_default,
};
use crate::cluster::{Check, Unique, helm, is_word, names};
use crate::diagnostic::Code;
use crate::spec::{self, Effect, Located, Spec, expression_of};

pub fn resolve(spec: &Spec, compute: &Compute, check: &mut Check) -> Vec<Addon> {
    let summary = summarize(spec, compute);
    let is_implied = |definition: &Definition| match definition.install {
        Install::OnRequest => false,
        Install::When(is_needed) => is_needed(&summary),
        Install::OnPools(matches) => {
            compute.pools.iter().chain(&compute.karpenter_pools).any(|pool| matches(pool.traits()))
        }
    };
    let mut unnamed: Vec<_> =
        addons::ALL.iter().copied().filter(|definition| is_implied(definition)).collect();
    let (mut resource_names, mut packages) = (Unique::default(), HashMap::new());
    let (defaults, mut all) = (spec::Addon::default(), Vec::new());
    for (key, written) in spec.addons.items() {
        let (name, definition) = if let Some(definition) = addons::find(key) {
            (definition.name, definition)
        } else {
            verify_generic_name(key, check);
            (key.as_str(), &generic::ADDON)
        };
        resource_names.insert(&names::identifier(name), name, &key.span, check);
        unnamed.retain(|implied| implied.name != name);
        if matches!(definition.install, Install::OnPools(_)) && !is_implied(definition) {
            check.error(Code::IneffectiveField, &key.span, format!("no pool needs `{key}`"), "remove it");
        }
        let Some(settings) = written.enabled() else {
            if let Some(reason) = (definition.required_because)(&summary) {
                check.invalid(&written.span, reason, "remove this line");
            }
            continue;
        };
        let addon = addon::resolve(name, definition, &settings, spec, &compute.fargate, check);
        if let Some(other) = packages.insert(addon.package.clone(), name).filter(|other| *other != name) {
            let message = format!("`{name}` and `{other}` both install {}", addon.package);
            check.error(Code::Duplicate, &key.span, message, "keep one of them");
        }
        all.push(addon);
    }
    for definition in unnamed {
        all.push(addon::resolve(definition.name, definition, &defaults, spec, &compute.fargate, check));
    }
    all.sort_by(|left, right| left.name.cmp(&right.name));
    leave_out_unschedulable(&mut all, spec, compute, check);

    let mirror = helm::repository(&spec.helm.or_default().repository, check);
    // An adopted cluster may have nodes that the spec does not describe.
    let needs_toleration = starts_with_only_critical_nodes(compute) && !summary.is_adopted;
    for addon in &mut all {
        if addon.delivery == Delivery::Helm && addon.repository.is_none() {
            addon.repository.clone_from(&mirror);
        }
        (addon.definition.default_values)(&mut addon.values, &summary);
        // Adoption changes nothing in a running add-on.
        if !summary.is_adopted || addon.delivery == Delivery::Helm {
            pass_tags(addon, spec, check);
        }
        if needs_toleration {
            tolerate(addon, spec, check);
        }
    }
    all
}

fn pass_tags(addon: &mut Addon, spec: &Spec, check: &mut Check) {
    let Some(tagging) = &addon.definition.tagging else { return };
    let mut tags: Vec<_> = spec.tags.items().iter().collect();
    tags.sort_by_key(|(key, _)| &key.value);
    for (key, value) in tags {
        // Both controllers split `KEY=VALUE` at the first `=`.
        if key.contains('=') || !(tagging.accepts)(key, value, &addon.values) {
            let message =
                format!("{} cannot take the tag `{key}`, so what it creates will lack it", addon.name);
            check.warn(
                Code::IneffectiveField,
                &key.span,
                message,
                "change the tag if those resources need it",
            );
            continue;
        }
        let values =
            if addon.delivery == Delivery::Helm { &mut addon.chart_defaults } else { &mut addon.values };
        if let Some(tags) = map_at(values, tagging.path) {
            tags.entry(key.as_str()).or_insert(value.as_str().into());
        }
    }
}

fn summarize(spec: &Spec, compute: &Compute) -> addons::Compute {
    let has_karpenter_pools = !compute.karpenter_pools.is_empty();
    let has_pools =
        !compute.pools.is_empty() || has_karpenter_pools || pool::enables_addon(spec, &karpenter::ADDON);
    let has_auto_mode = compute.auto_mode.is_some();
    addons::Compute {
        has_pools,
        has_karpenter_pools,
        has_only_fargate_or_auto_mode: !has_pools && (has_auto_mode || !compute.fargate.is_empty()),
        has_auto_mode,
        runs_dns_on_fargate: compute.runs_dns_on_fargate(),
        is_adopted: is_adopted(spec),
    }
}

/// Terraform would time out waiting for an add-on that has no node to run on.
fn leave_out_unschedulable(all: &mut Vec<Addon>, spec: &Spec, compute: &Compute, check: &mut Check) {
    if !compute.pools.is_empty() || compute.auto_mode.is_some() || is_adopted(spec) {
        return;
    }
    let can_run = |addon: &Addon| {
        let namespace = addon.role.as_ref().map_or("kube-system", |role| &role.namespace);
        addon.delivery == Delivery::BeforeNodes
            || matches!(addon.definition.install, Install::OnPools(_))
            // Karpenter has a check of its own.
            || addon.is(&karpenter::ADDON)
            || compute.fargate.iter().any(|profile| profile.selects(namespace, addon.definition.pod_labels))
    };
    let left_out: Vec<String> = all.extract_if(.., |addon| !can_run(addon)).map(|addon| addon.name).collect();
    if !left_out.is_empty() && !check.has_errors() {
        let at = spec.fargate.span_or(spec.pools.span_or(&check.top)).clone();
        let message = format!("there is nowhere to run {}, so that is left out", left_out.join(", "));
        let help = "add a pool that is not Karpenter's, or a Fargate profile for all of kube-system";
        check.warn(Code::InvalidSize, &at, message, help);
    }
}

/// For a name that no definition has.
fn verify_generic_name(name: &Located<String>, check: &mut Check) {
    if generic::names().any(|existing| existing == name.value) {
        return;
    }
    let is_similar = |known: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), known) <= 2;
    let mut known_names = addons::ALL.iter().flat_map(|addon| [addon.name].into_iter().chain(addon.alias));
    if let Some(meant) = known_names.find(is_similar) {
        let help = format!("did you mean `{meant}`?");
        check.error(Code::UnknownField, &name.span, format!("unknown add-on `{name}`"), help);
    } else if !is_word(name, "-_", 100) {
        let help = "use letters, digits, hyphens and underscores";
        check.invalid(&name.span, format!("`{name}` is not an add-on's name"), help);
    } else {
        let message = format!("this terrakeel does not know `{name}`, and treats it as an EKS add-on");
        let help = match generic::names().find(is_similar) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "a Helm chart belongs in `helm.releases`; `aws eks describe-addon-versions` lists the EKS add-ons".to_owned(),
        };
        check.warn(Code::NotInCatalog, &name.span, message, help);
    }
}

/// Karpenter's nodes do not count: EKS's add-ons and the load balancer controller come before Karpenter.
fn starts_with_only_critical_nodes(compute: &Compute) -> bool {
    let is_tainted = |pool: &&Pool| pool.taints.iter().any(|taint| taint.effect != Effect::PreferNoSchedule);
    let usable: Vec<&Pool> = compute.pools.iter().filter(|pool| pool.can_run_addons()).collect();
    compute.auto_mode.is_none() && !usable.is_empty() && usable.iter().all(is_tainted)
}

fn tolerate(addon: &mut Addon, spec: &Spec, check: &mut Check) {
    let paths = if addon.definition.is_generic() {
        generic::toleration_paths(&addon.package)
    } else {
        Some(addon.definition.toleration_paths)
    };
    let is_tolerant = if let Some(paths) = paths {
        let toleration = json!([{ "key": CRITICAL_TAINT, "operator": "Exists" }]);
        // A chart's defaults are a document of their own, so `values` stays what the user wrote.
        let mut values = addon.values.clone();
        for path in paths {
            set_default(&mut values, path, toleration.clone());
            if addon.delivery == Delivery::Helm {
                set_default(&mut addon.chart_defaults, path, toleration.clone());
            }
        }
        let all = Json::from(values.clone());
        if addon.delivery != Delivery::Helm {
            addon.values = values;
        }
        paths.iter().all(|path| all.pointer(&format!("/{}", path.replace('.', "/"))).is_some_and(tolerates))
    } else {
        Json::from(addon.values.clone()).to_string().contains("\"tolerations\"")
    };
    if !is_tolerant {
        let named =
            spec.addons.items().iter().find(|(name, _)| [&addon.name, &addon.package].contains(&&name.value));
        let at = named.map_or(&check.top, |(name, _)| &name.span).clone();
        let message =
            format!("{} may stay Pending: every initial node has the taint `{CRITICAL_TAINT}`", addon.name);
        let help = "tolerate that taint in its `values`, or keep a node in a pool with no taint";
        check.warn(Code::ConflictingFields, &at, message, help);
    }
}

fn tolerates(tolerations: &Json) -> bool {
    let matches = |toleration: &Json| {
        toleration["key"] == CRITICAL_TAINT
            || (toleration["key"].is_null() && toleration["operator"] == "Exists")
    };
    expression_of(tolerations).is_some() || tolerations.as_array().is_some_and(|all| all.iter().any(matches))
}
