//! Copies the user's own Terraform files into the root module in which expressions are evaluated.

use super::{Files, Root};
use crate::cluster::Common;
use crate::spec::Platform;

/// A file keeps its name unless terrakeel uses that.
pub(super) fn render(files: &mut Files, cluster: &Common) {
    let root = if cluster.platform == Platform::Hosts { Root::Kubernetes } else { Root::Infra };
    for file in &cluster.terraform_files {
        let is_taken = |name: &str| {
            let path = format!("{root}/{name}");
            name.starts_with("terrakeel_") || files.keys().any(|other| other.eq_ignore_ascii_case(&path))
        };
        let mut name = file.name.clone();
        while is_taken(&name) {
            name.insert_str(0, "user_");
        }
        files.insert(format!("{root}/{name}"), file.text.clone());
    }
}
