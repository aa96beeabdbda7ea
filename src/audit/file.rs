//! Reads a plan or a state, and says what the file is if it is neither.

use std::io::Read;
use std::path::Path;

use serde::de::IgnoredAny;
use terrakeel_clients::files::text::FileKind;
use terrakeel_core::audit::Document;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

const PLAN: FileKind = FileKind {
    name: "the JSON of a plan or a state",
    max_mib: 1024,
    help: "create it with `terraform plan -out FILE` and `terraform show -json FILE`, or for the state with `terraform show -json`",
};

/// The document, and its text.
pub fn read(path: &Path) -> Result<(Document, String)> {
    let invalid = |why: &str| {
        let message = format!("{} is not {}: {why}", path.display(), PLAN.name);
        Diagnostic::error(Code::InvalidPlan, message, PLAN.help)
    };
    let text = if path == Path::new("-") { PLAN.read_standard_input() } else { PLAN.read(path) };
    let text = text.map_err(|error| if is_archive(path) { invalid(ARCHIVE) } else { error })?;
    let document = Document::parse(&text).map_err(|why| invalid(mistaken_for(&text).unwrap_or(&why)))?;
    Ok((document, text))
}

const ARCHIVE: &str = "it is a binary plan file";

fn is_archive(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && fs_err::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PK"
}

fn mistaken_for(text: &str) -> Option<&'static str> {
    let text = text.trim_start();
    let starts = [
        ("PK", ARCHIVE),
        ("```", "it is inside a Markdown code fence"),
        ("//", "it has a comment, which JSON does not allow"),
        ("#", "it has a comment, which JSON does not allow: is it a spec, or a .tf file?"),
        ("{\"@level\"", "it is the log that `plan -json` prints"),
        ("[command]", "it has the lines that the setup action's wrapper adds; turn the wrapper off"),
    ];
    if let Some((_, cause)) = starts.into_iter().find(|(start, _)| text.starts_with(start)) {
        Some(cause)
    } else if text.is_empty() {
        Some("it is empty; perhaps the command that wrote it failed")
    } else if !text.starts_with(['{', '[']) {
        Some("it is plain text, such as what `show` prints without `-json`")
    } else if fails_at_curly_quote(text) {
        Some("it has curly quotes")
    } else if !text.trim_end().ends_with(['}', ']']) {
        Some("it is truncated, or other text follows it")
    } else {
        None
    }
}

/// Curly quotes elsewhere are inside a string, where they are valid.
fn fails_at_curly_quote(text: &str) -> bool {
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else { return false };
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    line.get(error.column().saturating_sub(1)..).is_some_and(|rest| rest.starts_with(['“', '”']))
}
