//! The offline commands, through the built binary. What holds for one platform only is in its folder.
#![expect(clippy::unwrap_used, clippy::panic, reason = "the support code fails a test by panicking")]

mod any_input;
mod architecture;
mod audit;
mod backup;
mod commands;
mod compat;
mod cost;
mod deployer;
mod diagnostics;
mod eks;
mod examples;
mod explain;
mod extends;
mod generated;
mod hand_edits;
mod import;
mod kops;
mod kubeadm;
mod manual;
mod output_folder;
mod reading;
mod schema;
mod support;
