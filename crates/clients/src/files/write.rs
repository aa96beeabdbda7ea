//! Atomic writes, and files that exist for only one run.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A file in a root module that is removed when this is dropped.
#[must_use]
pub struct Temporary(PathBuf);

impl Temporary {
    pub const OVERRIDE: &str = "terrakeel_override.tf";
    pub const IMPORTS: &str = "terrakeel_imports.tf";
    pub const ALL: [&str; 2] = [Self::OVERRIDE, Self::IMPORTS];

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn append(&self, text: &str) -> io::Result<()> {
        write!(fs_err::OpenOptions::new().append(true).open(&self.0)?, "\n{text}")
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs_err::remove_file(&self.0);
    }
}

/// For files with secrets, such as states and plans. The file has mode 0600 from the start.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_parent(path)?;
    replace(path, Permissions::from_mode(0o600), |mut file| {
        file.write_all(bytes)?;
        file.sync_all()
    })
}

/// An existing file keeps its permissions, and a new one gets those that the umask allows.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, Permissions::from_mode(0o666), |mut file| {
        if let Ok(existing) = path.metadata() {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)
    })
}

/// Renames a temporary file over `path`, so that a reader never sees a partly written file.
fn replace(path: &Path, mode: Permissions, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let temporary = tempfile::Builder::new().permissions(mode).tempfile_in(parent(path)?)?;
    fill(temporary.as_file())?;
    fs_err::rename(temporary.path(), path)
}

pub(crate) fn create_parent(path: &Path) -> io::Result<()> {
    fs_err::create_dir_all(parent(path)?)
}

fn parent(path: &Path) -> io::Result<PathBuf> {
    let mut directory = std::path::absolute(path)?;
    directory.pop();
    Ok(directory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_keeps_its_mode_unless_it_is_written_as_private() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("script.sh");
        let state = || (fs_err::read(&path).unwrap(), path.metadata().unwrap().permissions().mode() & 0o777);
        write_atomically(&path, b"one").unwrap();
        fs_err::set_permissions(&path, Permissions::from_mode(0o775)).unwrap();
        write_atomically(&path, b"two").unwrap();
        assert_eq!(state(), (b"two".to_vec(), 0o775));
        write_private(&path, b"three").unwrap();
        assert_eq!(state(), (b"three".to_vec(), 0o600));
        assert_eq!(fs_err::read_dir(directory.path()).unwrap().count(), 1);
    }
}
