//! Makes a draft pass `check`, by removing the values that it rejects and reporting them as dropped.

use std::collections::BTreeSet;
use std::path::Path;

use super::draft::{Draft, Value};
use super::field::{Field, Record};
use super::input::{Input, joined};
use crate::cluster;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity, Source, Span};
use crate::spec::{Node, yaml};

/// Each round removes every rejected value, which can make others ineffective or incomplete.
const MAX_ROUNDS: usize = 64;

/// The child indexes that lead from the top of the draft to a value.
pub type IndexPath = Vec<usize>;

fn no_files(path: &Path) -> std::result::Result<std::sync::Arc<Source>, Diagnostic> {
    let message = format!("an imported spec cannot name the file {}", path.display());
    Err(Diagnostic::error(crate::diagnostic::Code::Io, message, "add it to the spec afterwards"))
}

pub fn until_valid(draft: &mut Draft, out: &Path, input: &Input) -> Result<()> {
    draft.sort();
    for _ in 0..MAX_ROUNDS {
        let source = Source::new(out, draft.to_uncommented_yaml());
        let mut found = Diagnostics::default();
        let tree = yaml::parse(&source, &mut found);
        if cluster::of_document(tree.as_ref(), no_files, &mut found).is_some() {
            mark_carried(draft, "", input);
            return Ok(());
        }
        let mut errors_by_path: Vec<(IndexPath, &Diagnostic)> = (found.iter())
            .filter(|error| error.severity == Severity::Error)
            .filter_map(|error| Some((rejected_value(tree.as_ref(), error.span.as_ref()?, error), error)))
            .collect();
        let removals: Vec<_> = (errors_by_path.iter())
            .map(|(indexes, error)| (removable(draft, indexes), *error))
            .filter(|(indexes, _)| !indexes.is_empty())
            .collect();
        if removals.is_empty() {
            errors_by_path.dedup_by(|left, right| left.0 == right.0);
            let located = errors_by_path.iter().map(|(at, error)| in_source(draft, at, error, input));
            let mut errors: Diagnostics = located.collect();
            errors.sort();
            return Err(errors);
        }
        for (indexes, error) in next_removals(draft, removals) {
            if matches!(error.code, Code::InvalidRange | Code::OverlappingRanges) {
                let error = in_source(draft, &indexes, error, input);
                input.warnings.borrow_mut().push(Diagnostic { severity: Severity::Warning, ..error });
            }
            for origin in remove(draft, &indexes).iter().flat_map(origins) {
                let help = format!("fix it and import again ({})", error.help);
                Field::new(input, origin).dropped(&error.message, &help);
            }
        }
    }
    let help = "run `terrakeel init`, and copy the settings over";
    let message = "too little of the source can be converted to a valid spec";
    Err(Diagnostic::error(Code::NotImportable, message, help).into())
}

/// This round's removals, last first so that indexes stay valid. A removal waits if another may make it
/// unnecessary. So does that of a list's only remaining item, which would remove the list too.
fn next_removals<'a>(
    draft: &Draft,
    mut removals: Vec<(IndexPath, &'a Diagnostic)>,
) -> Vec<(IndexPath, &'a Diagnostic)> {
    if removals.iter().any(|(_, error)| error.code != Code::IneffectiveField) {
        removals.retain(|(_, error)| error.code != Code::IneffectiveField);
    }
    removals.sort_by(|left, right| right.0.cmp(&left.0));
    removals.dedup_by(|left, right| left.0 == right.0);
    let index_paths: BTreeSet<IndexPath> = removals.iter().map(|(indexes, _)| indexes.clone()).collect();
    removals.retain(|(indexes, _)| {
        let contains_another = index_paths.iter().any(|other| other != indexes && other.starts_with(indexes));
        let [list @ .., 0] = &indexes[..] else { return !contains_another };
        let length = along(draft, list).last().map_or(0, |parent| parent.items().len());
        let is_last = length > 1 && (1..length).all(|index| index_paths.contains(&[list, &[index]].concat()));
        !contains_another && !is_last
    });
    removals
}

/// The value that an error is about. An error in free-form settings points at their map, and quotes the key.
fn rejected_value(tree: Option<&Node>, at: &Span, error: &Diagnostic) -> IndexPath {
    let Some((mut indexes, node)) = tree.and_then(|tree| find(tree, at)) else { return IndexPath::new() };
    if let yaml::Value::Map(entries) = &node.value {
        let is_quoted = |(key, _): &yaml::Entry| error.message.contains(&format!("`{key}`"));
        indexes.extend(entries.iter().position(is_quoted));
    }
    indexes
}

fn find<'a>(node: &'a Node, at: &Span) -> Option<(IndexPath, &'a Node)> {
    node.children().into_iter().enumerate().find_map(|(index, (key, child))| {
        let is_it = key == at || child.span == *at;
        let (mut indexes, found) = if is_it { (IndexPath::new(), child) } else { find(child, at)? };
        indexes.insert(0, index);
        Some((indexes, found))
    })
}

/// The draft and each value on the path.
fn along<'a>(draft: &'a Draft, indexes: &[usize]) -> Vec<&'a Draft> {
    indexes.iter().fold(vec![draft], |mut chain, &index| {
        chain.extend(chain.last().and_then(|last| last.children().nth(index)));
        chain
    })
}

/// The smallest subtree that can be removed with the value at `indexes`. Empty if that is the whole spec.
pub fn removable(draft: &Draft, indexes: &[usize]) -> IndexPath {
    let chain = along(draft, indexes);
    let mut depth = chain.len() - 1;
    let is_only_item = |parent: &Draft| parent.items().len() == 1;
    let is_basic = |depth: usize| depth == 1 && chain[depth].text().is_some();
    while depth > 0 && (chain[depth].is_essential || is_only_item(chain[depth - 1]) || is_basic(depth)) {
        depth -= 1;
    }
    indexes[..depth].to_vec()
}

/// Also removes a parent that becomes empty, unless its presence means something.
pub fn remove(draft: &mut Draft, indexes: &[usize]) -> Option<Draft> {
    match (&mut draft.value, indexes) {
        (Value::List(items), &[index]) if index < items.len() => Some(items.remove(index)),
        (Value::Map(entries), &[index]) => Some(entries.shift_remove_index(index)?.1),
        (Value::List(items), [index, rest @ ..]) => remove(items.get_mut(*index)?, rest),
        (Value::Map(entries), [index, rest @ ..]) => {
            let parent = entries.get_index_mut(*index)?.1;
            let removed = remove(parent, rest);
            if parent.is_leaf() && parent.origins.is_empty() && !parent.is_essential {
                entries.shift_remove_index(*index);
            }
            removed
        }
        _ => None,
    }
}

pub fn origins(draft: &Draft) -> Vec<usize> {
    draft.origins.iter().copied().chain(draft.children().flat_map(origins)).collect()
}

/// The error, moved to the position in the source that the value came from.
fn in_source(draft: &Draft, indexes: &[usize], error: &Diagnostic, input: &Input) -> Diagnostic {
    let origin =
        along(draft, indexes).into_iter().skip(1).rev().find_map(|value| origins(value).first().copied());
    Diagnostic { span: origin.map(|origin| input.nodes[origin].span.clone()), ..error.clone() }
}

fn mark_carried(draft: &Draft, path: &str, input: &Input) {
    for &origin in draft.origins.iter().filter(|origin| input.nodes[**origin].children.is_empty()) {
        Field::new(input, origin).carried(format!("as `{path}`"));
    }
    for (index, item) in draft.items().iter().enumerate() {
        let path = if item.text().is_some() { path } else { &format!("{path}[{index}]") };
        mark_carried(item, path, input);
    }
    draft.entries().for_each(|(key, value)| mark_carried(value, &joined(path, key), input));
}
