//! A diagnostic as text with its source line, and as JSON.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Severity, Span};

pub fn text(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let (message, help) = (printable(&diagnostic.message), printable(&diagnostic.help));
    let (title, detail) = message.split_once('\n').unwrap_or((&message, ""));
    let report = Group::with_title(level.primary_title(title).id(diagnostic.code.to_string()))
        .elements(diagnostic.span.as_ref().map(snippet))
        .elements((!detail.trim().is_empty()).then(|| Level::NOTE.message(detail.trim())))
        .element(Level::HELP.message(&help));
    Renderer::styled().render(&[report]) + "\n"
}

/// Messages quote files and remote machines, whose escape sequences a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The first line of the span, which is the one to look at.
fn snippet(span: &Span) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let text = span.source.text.as_str();
    let start = text.floor_char_boundary(span.range.start);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |newline| start + newline);
    let end = text.floor_char_boundary(span.range.end.clamp(start, line_end));
    Snippet::source(&text[line_start..line_end])
        .line_start(span.line())
        .path(span.source.path.to_string_lossy())
        .annotation(AnnotationKind::Primary.span(start - line_start..end - line_start))
}

pub fn json(diagnostic: &Diagnostic) -> Value {
    let span = diagnostic.span.as_ref();
    json!({
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "help": diagnostic.help,
        "file": span.map(|span| span.source.path.to_string_lossy()),
        "line": span.map(Span::line),
        "column": span.map(Span::column),
    })
}
