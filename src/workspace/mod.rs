//! Reading specs, and writing the output folder.

mod edits;
mod folder;
mod lock;
mod sources;
pub mod spec_file;
mod transaction;

pub use edits::Edit;
pub use folder::{Folder, Temporary, write_private};
pub use lock::{Applied, Endpoint};
pub use sources::Sources;
