//! Reads the `.tf` files that a plan was made from.

use std::path::{Path, PathBuf};

use terrakeel_clients::files::text::FileKind;
use terrakeel_core::audit::Document;

const SOURCE: FileKind =
    FileKind { name: "a Terraform file", max_mib: 16, help: "name the root module that was planned" };

/// A file that cannot be read is skipped, which only leaves more flows unknown.
pub fn read(document: &mut Document, root: &Path) {
    document.read_sources(&|module| {
        let entries = fs_err::read_dir(root.join(module)).into_iter().flatten().flatten();
        let is_source =
            |path: &PathBuf| path.extension().is_some_and(|extension| extension == "tf") && path.is_file();
        entries
            .map(|entry| entry.path())
            .filter(is_source)
            .filter_map(|path| SOURCE.read(&path).ok())
            .collect()
    });
}
