//! From a path to a cluster, through any files that the spec extends.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cluster::{self, Cluster};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::spec::yaml::{self, Value};
use crate::spec::{self, Node, extends};

const MAX_BYTES: u64 = 4 << 20;
const MAX_EXTENDS: usize = 16;

/// The cluster, unless there are errors, and everything there is to say about the spec.
pub fn load(path: &Path) -> (Option<Cluster>, Diagnostics) {
    match read(path, "name a spec, or write one with `terrakeel init`") {
        Ok(source) => check(&source),
        Err(error) => (None, error.into()),
    }
}

pub fn check(source: &Arc<Source>) -> (Option<Cluster>, Diagnostics) {
    let mut found = Diagnostics::default();
    let cluster = document(source, &mut Vec::new(), &mut found)
        .and_then(|document| spec::read(&document, &mut found))
        .and_then(|spec| cluster::resolve(&spec, &mut found));
    found.sort();
    found.abridge();
    (cluster, found)
}

/// `chain` holds the files that extend this one.
fn document(source: &Arc<Source>, chain: &mut Vec<PathBuf>, found: &mut Diagnostics) -> Option<Node> {
    let own = yaml::parse(source, found)?;
    if own.is_nothing() {
        found.error(
            Code::MissingField,
            &own.span,
            "this spec is empty",
            "`terrakeel init` writes one to start from",
        );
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
    chain.push(identity(&source.path));
    let refuse = |found: &mut Diagnostics, at: &Span, message: String, help: &str| {
        found.error(Code::InvalidExtends, at, message, help);
        None
    };
    if chain.contains(&identity(&path)) {
        return refuse(
            found,
            &base.span,
            format!("`{base}` leads back to this file"),
            "remove one `extends` from the circle",
        );
    }
    if chain.len() > MAX_EXTENDS {
        return refuse(
            found,
            &base.span,
            format!("`extends` goes more than {MAX_EXTENDS} files deep"),
            "join some of the files",
        );
    }
    match read(&path, "") {
        Ok(source) => document(&source, chain, found).map(|base| extends::merge(base, own, found)),
        Err(error) => refuse(found, &base.span, error.message, "write the path from this file's folder"),
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// `help` is for a file that cannot be opened.
pub fn read(path: &Path, help: &str) -> Result<Arc<Source>, Diagnostic> {
    let unreadable = |error: std::io::Error| Diagnostic::error(Code::Io, error.to_string(), help);
    let mut bytes = Vec::new();
    let file = fs_err::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if file.map_err(unreadable)? as u64 > MAX_BYTES {
        let message =
            format!("{} is larger than the {} MiB that a spec may be", path.display(), MAX_BYTES >> 20);
        return Err(Diagnostic::error(Code::LimitExceeded, message, "check that this is the spec"));
    }
    let text = decode(bytes).map_err(|line| {
        let message = format!("{}:{line} is not UTF-8 or UTF-16 text", path.display());
        Diagnostic::error(Code::Io, message, "save it as UTF-8")
    })?;
    Ok(Source::new(path, text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")))
}

/// PowerShell's `>` writes UTF-16. On failure, gives the line of the first byte that is not text.
pub fn decode(bytes: Vec<u8>) -> Result<String, usize> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes).map_err(|error| {
                error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count()
            });
        }
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| 1)
}
