//! The user's own Terraform files.

use std::path::PathBuf;
use std::sync::Arc;

use hcl_edit::Span as _;

use super::check::{Check, consists_of};
use crate::diagnostic::{Code, Source, Span};
use crate::spec::{File, Located, Spec};

/// The HCL parser recurses.
const MAX_DEPTH: usize = 64;

#[derive(Debug, Clone)]
pub struct TerraformFile {
    pub name: String,
    pub text: String,
    /// Where it was read from, and where the spec names it.
    pub path: Located<PathBuf>,
}

/// Sorted by name.
pub fn resolve(spec: &Spec, check: &mut Check) -> Vec<TerraformFile> {
    let mut files: Vec<TerraformFile> = Vec::new();
    for Located { value: File(source), span } in spec.terraform.or_default().files.items() {
        let name = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Terraform skips a name that starts with a dot.
        if !name.strip_suffix(".tf").is_some_and(|stem| consists_of(stem, "-_.", 200))
            || name.starts_with('.')
        {
            let help = "list files whose names have letters, digits and - _ . and end in `.tf`";
            check.invalid(span, format!("`{name}` is not the name of a Terraform file"), help);
            continue;
        }
        // Some file systems ignore case.
        if let Some(other) = files.iter().find(|other| other.name.eq_ignore_ascii_case(&name)) {
            let help = format!("rename or remove either this or the one at {}", other.path.span);
            check.error(Code::Duplicate, span, format!("two files are called `{name}`"), help);
            continue;
        }
        verify_syntax(source, check);
        let path = Located::new(source.path.clone(), span.clone());
        files.push(TerraformFile { name, text: source.text.clone(), path });
    }
    files.sort_by(|left, right| left.name.cmp(&right.name));
    files
}

/// The offset of the first bracket that is nested too deep to be parsed.
pub(super) fn too_deep(text: &str) -> Option<usize> {
    let mut depth: usize = 0;
    for (offset, bracket) in text.match_indices(['(', '[', '{', ')', ']', '}']) {
        depth = if "([{".contains(bracket) { depth + 1 } else { depth.saturating_sub(1) };
        if depth > MAX_DEPTH {
            return Some(offset);
        }
    }
    None
}

fn verify_syntax(source: &Arc<Source>, check: &mut Check) {
    let at = |offset: usize| Span::new(source, offset..offset);
    if let Some(offset) = too_deep(&source.text) {
        let message = format!("brackets are nested more than {MAX_DEPTH} deep");
        return check.error(Code::LimitExceeded, &at(offset), message, "flatten them");
    }
    let body = match hcl_edit::parser::parse_body(&source.text) {
        Ok(body) => body,
        Err(error) => {
            let message = format!("this is not valid HCL: {}", error.message());
            let help = "check the brackets and quotes here and on the line above";
            return check.error(Code::InvalidHcl, &at(error.location().offset()), message, help);
        }
    };
    let settings = body.get_blocks("terraform").flat_map(|block| block.body.blocks());
    for backend in settings.filter(|block| block.has_ident("backend") || block.has_ident("cloud")) {
        let message = "this backend would hold only one root module, and every spec that extends this one would share it";
        let help = "put a `backend.tf` in each root module of the output directory instead";
        check.invalid(&at(backend.span().map_or(0, |range| range.start)), message, help);
    }
}
