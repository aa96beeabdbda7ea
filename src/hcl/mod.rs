//! Writing, formatting and merging HCL.

mod block;
mod expression;
mod format;
mod merge;
mod overlay;

pub use block::{Block, comment, file};
pub use expression::{Expr, Object, call, code, heredoc, list};
pub use format::format;
pub use merge::{Conflict, Side, merge};
pub use overlay::Setting;
