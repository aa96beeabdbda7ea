//! The files in `infra/` in which the user may have declared a backend.

use std::collections::BTreeMap;

use terrakeel_clients::files::Temporary;
use terrakeel_core::diagnostic::Result;
use terrakeel_core::render::Root;

use super::{OutputDirectory, last_rendered, texts};

impl OutputDirectory {
    /// Text by name. A generated file counts too, unless it was rendered with a backend.
    pub(super) fn own_files_of_infra(&self) -> Result<BTreeMap<String, String>> {
        let directory = self.root(Root::Infra);
        let mut files = if directory.is_dir() { texts(&directory)? } else { BTreeMap::new() };
        files.retain(|name, text| {
            text.contains("backend")
                && !Temporary::ALL.contains(&name.as_str())
                && !last_rendered(&self.path, &directory.join(name))
                    .is_some_and(|it| it.contains("backend \""))
        });
        Ok(files)
    }
}
