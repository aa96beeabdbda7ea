//! Reading specs, and writing the output folder.

mod edits;
mod fingerprint;
mod folder;
mod links;
mod lock;
mod private;
mod settle;
mod sources;
pub mod spec_file;
pub mod text;
mod transaction;

pub use edits::Edit;
pub use folder::Folder;
pub use lock::{Applied, Endpoint};
pub use private::{Temporary, write_private};
pub use sources::Sources;
