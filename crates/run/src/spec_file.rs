//! Loads a spec file, and the files that it extends, as a cluster.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrakeel_clients::files::text::FileKind;
use terrakeel_core::cluster::{self, Cluster};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, Source, Span, shell_word};
use terrakeel_core::spec::yaml::{self, Budget, Value};
use terrakeel_core::spec::{Node, extends};

const SPEC: FileKind =
    FileKind { name: "a spec", max_mib: 4, help: "name a spec, or write one with `terrakeel init`" };
const RELATIVE_PATH: &str = "write the path relative to this file's directory";
const MAX_EXTENDS: usize = 16;

/// The cluster, unless the spec has errors, and all diagnostics.
pub fn load(path: &Path) -> (Option<Cluster>, Diagnostics) {
    match SPEC.source(path) {
        Ok(source) => check(&source),
        Err(error) => (None, error.into()),
    }
}

/// For commands that apply nothing, and so accept ambiguous values.
pub fn load_as_it_runs(path: &Path) -> Result<Cluster> {
    let mut found = Diagnostics::default();
    let document = document(&SPEC.source(path)?, &mut Vec::new(), &mut Budget::default(), &mut found);
    cluster::of_document_as_it_runs(document.as_ref(), named_file, &mut found).ok_or(found)
}

/// The spec, merged over the files that it extends. `None` if it cannot be read, or only once, as a pipe.
pub(crate) fn read_again(path: &Path) -> Option<Node> {
    let source = SPEC.require_file(path).and_then(|()| SPEC.source(path)).ok()?;
    document(&source, &mut Vec::new(), &mut Budget::default(), &mut Diagnostics::default())
}

pub fn check(source: &Arc<Source>) -> (Option<Cluster>, Diagnostics) {
    let mut found = Diagnostics::default();
    let document = document(source, &mut Vec::new(), &mut Budget::default(), &mut found);
    let cluster = cluster::of_document(document.as_ref(), named_file, &mut found);
    (cluster, found)
}

/// For the Terraform files, manifests and values that a spec names.
fn named_file(path: &Path) -> std::result::Result<Arc<Source>, Diagnostic> {
    let file = FileKind { name: "a file that a spec can name", help: RELATIVE_PATH, ..SPEC };
    file.require_file(path).and_then(|()| file.source(path))
}

/// `chain` holds the files that extend this one.
fn document(
    source: &Arc<Source>,
    chain: &mut Vec<PathBuf>,
    budget: &mut Budget,
    found: &mut Diagnostics,
) -> Option<Node> {
    if let Some((tool, at)) = other_tool(source) {
        let help = format!("`terrakeel import {}` writes a spec from it", shell_word(&source.path));
        found.error(Code::InvalidValue, &at, format!("this is a file for {tool}, not a spec"), help);
        return None;
    }
    let own = yaml::parse_within(budget, source, found)?;
    if own.is_nothing() {
        let help = "`terrakeel init` writes one to start from";
        found.error(Code::MissingField, &own.span, "this spec is empty", help);
        return None;
    }
    if !matches!(own.value, Value::Map(_)) {
        found.error(Code::InvalidValue, &own.span, "expected a map of fields", "write `key: value` lines");
        return None;
    }
    let Some(base) = extends::base_of(&own).map_err(|error| found.push(error)).ok()? else {
        return Some(own);
    };
    let path = source.path.parent().unwrap_or(Path::new("")).join(&base.value);
    chain.push(canonical(&source.path));
    let (message, help) = if chain.contains(&canonical(&path)) {
        (format!("`{base}` leads back to this file"), "remove one `extends` from the cycle".to_owned())
    } else if chain.len() > MAX_EXTENDS {
        (format!("`extends` goes more than {MAX_EXTENDS} files deep"), "combine some of the files".to_owned())
    } else {
        let file = FileKind { help: RELATIVE_PATH, ..SPEC };
        match file.require_file(&path).and_then(|()| file.source(&path)) {
            Ok(source) => return Some(extends::merge(document(&source, chain, budget, found)?, own, found)),
            Err(error) => (error.message, error.help),
        }
    };
    found.error(Code::InvalidExtends, &base.span, message, help);
    None
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Such a file would otherwise get an error for every field.
fn other_tool(source: &Arc<Source>) -> Option<(&'static str, Span)> {
    const KEY: &str = "apiVersion:";
    let start = if source.text.starts_with(KEY) { 0 } else { source.text.find(&format!("\n{KEY}"))? + 1 };
    let line = source.text[start..].lines().next()?;
    let group = line[KEY.len()..].trim_start_matches([' ', '"', '\'']);
    let tool = ["eksctl", "kops"].into_iter().find(|tool| group.starts_with(tool))?;
    Some((tool, Span::new(source, start..start + line.len())))
}
