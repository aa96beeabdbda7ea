//! The output directory: rendering into it, merging hand edits, and its lock file.

mod directory;
mod edits;
mod fingerprint;
mod gitignore;
mod hand_over;
mod lock;
mod own_files;
mod paths;
mod pins;
mod sources;
mod transaction;

pub use directory::OutputDirectory;
pub use edits::{Edit, last_rendered};
pub use gitignore::keep_out_of_git;
pub use lock::Applied;
pub use sources::Sources;
pub(crate) use sources::texts;
