//! Finds where a Terraform address is declared in a root module's files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrakeel_clients::files::text::normalized;
use terrakeel_core::diagnostic::{Result, Source, Span};

use super::edits::OUTPUT_FILE;

#[derive(Default)]
pub struct Sources(HashMap<String, Span>);

impl Sources {
    /// For deciding what is declared, so a file that cannot be read is an error.
    pub fn read(directory: &Path) -> Result<Self> {
        let mut sources = Self::default();
        for path in terraform_files(directory)? {
            sources.add(&OUTPUT_FILE.source(&path)?);
        }
        Ok(sources)
    }

    /// For positions that only decorate diagnostics, so unreadable files are skipped. Reads nothing unless there
    /// is an address to look for.
    pub fn of<'a>(directory: &Path, mut wanted: impl Iterator<Item = &'a str>) -> Self {
        let mut sources = Self::default();
        if wanted.next().is_none() {
            return sources;
        }
        for path in terraform_files(directory).into_iter().flatten() {
            if let Ok(source) = OUTPUT_FILE.source(&path) {
                sources.add(&source);
            }
        }
        sources
    }

    fn add(&mut self, source: &Arc<Source>) {
        let mut start = 0;
        for line in source.text.split_inclusive('\n') {
            let header = line.split('{').next().unwrap_or_default().trim_end();
            let words: Vec<&str> = header.split_whitespace().map(|word| word.trim_matches('"')).collect();
            let span = Span::new(source, start..start + header.len());
            start += line.len();
            match words[..] {
                ["resource", kind, name] => self.0.insert(format!("{kind}.{name}"), span),
                ["module", _] | ["data", _, _] => self.0.insert(words.join("."), span),
                _ => continue,
            };
        }
    }

    /// The addresses of the `resource` and `module` blocks, sorted.
    pub(super) fn managed(&self) -> BTreeSet<&str> {
        self.0.keys().map(String::as_str).filter(|address| !address.starts_with("data.")).collect()
    }

    /// For a resource inside a module, this is the `module` block.
    pub fn place(&self, address: &str) -> Option<Span> {
        let parts = if address.starts_with("data.") { 3 } else { 2 };
        let block: Vec<&str> = address.split('[').next()?.split('.').take(parts).collect();
        self.0.get(&block.join(".")).cloned()
    }
}

/// The text of each `.tf` file, by name.
pub fn texts(directory: &Path) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for path in terraform_files(directory)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        texts.insert(name, normalized(OUTPUT_FILE.read(&path)?));
    }
    Ok(texts)
}

fn terraform_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(Path::new(".").join(directory))? {
        let path = directory.join(entry?.file_name());
        if path.extension().is_some_and(|extension| extension == "tf") && path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unreadable_file_is_skipped_only_for_positions() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path();
        fs_err::write(path.join("a.tf"), "resource \"aws_s3_bucket\" \"kops\" {}\n").unwrap();
        assert!(Sources::read(path).unwrap().place("aws_s3_bucket.kops").is_some());

        fs_err::write(path.join("b.tf"), b"# caf\xe9\n").unwrap();
        assert!(Sources::read(path).is_err());
        assert!(Sources::of(path, ["a.b"].into_iter()).place("aws_s3_bucket.kops").is_some());
    }
}
