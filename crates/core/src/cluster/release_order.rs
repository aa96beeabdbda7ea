//! Checks the releases' `dependsOn`.

use std::collections::{BTreeMap, BTreeSet};

use super::check::Check;
use crate::diagnostic::{Code, did_you_mean};
use crate::spec::{Located, Spec};

type Dependencies<'a> = BTreeMap<&'a str, &'a [Located<String>]>;

/// `addons` are the names of the add-ons that the cluster gets.
pub fn verify(spec: &Spec, addons: &[&str], check: &mut Check) {
    let Some(helm) = spec.helm.value() else { return };
    let releases = helm.releases.items().iter();
    let all: Dependencies = releases.map(|(name, own)| (name.as_str(), own.depends_on.items())).collect();
    let is_known = |name: &str| all.contains_key(name) || addons.contains(&name);
    for (index, name) in all.values().copied().flatten().filter(|name| !is_known(name)).enumerate() {
        // A suggestion takes time in proportion to the number of releases.
        let candidates = all.keys().chain(addons).copied().filter(|_| index < 20);
        let advice = did_you_mean(name, candidates)
            .unwrap_or_else(|| "name one from `helm.releases` or `addons`, or add it there".to_owned());
        check.invalid(&name.span, format!("this cluster has no release or add-on `{name}`"), advice);
    }
    if let Some(cycle @ [.., last]) = find_cycle(&all).as_deref() {
        let names: Vec<&str> = [last].into_iter().chain(cycle).map(|name| name.as_str()).collect();
        let message = format!("these releases wait for each other: {}", names.join(" -> "));
        check.error(Code::ConflictingFields, &last.span, message, "remove one of them from `dependsOn`");
    }
}

/// The entries of `dependsOn` that lead from a release back to it. It keeps its own stack, since a chain may be long.
fn find_cycle<'a>(all: &Dependencies<'a>) -> Option<Vec<&'a Located<String>>> {
    let mut finished = BTreeSet::new();
    for start in all.values().copied().flatten() {
        let mut path = vec![start];
        while let Some(&current) = path.last() {
            let mut open = all.get(current.as_str()).copied().into_iter().flatten();
            let Some(next) = open.find(|next| !finished.contains(next.as_str())) else {
                finished.insert(current.as_str());
                path.pop();
                continue;
            };
            let repeated = path.iter().position(|earlier| earlier.value == next.value);
            path.push(next);
            if let Some(position) = repeated {
                return Some(path.split_off(position + 1));
            }
        }
    }
    None
}
