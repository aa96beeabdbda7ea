//! The pins that only AWS can fill: node AMIs and add-on versions.

mod amis;
mod fill;
mod intermediate;
mod offered;

pub use fill::{fill, fill_for_modules, follow_eks};
