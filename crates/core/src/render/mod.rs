//! Renders a `Cluster` into the files of the output directory.
//!
//! Everything is decided here, so the output has no `dynamic`, no `try()` and no on/off `count`. Resource addresses
//! are stable: a release that changes one must render a `moved` block.

mod files;
pub(crate) mod helm;
pub mod in_cluster;
pub mod objects;
pub mod rbac;
pub(crate) mod readme;
pub mod secret_values;
pub mod terraform;
mod terraform_files;

use crate::cluster::{Cluster, Pins};
pub(crate) use files::Module;
pub use files::{Files, Root};
pub(crate) use terraform::{
    AWS, HELM, KUBERNETES, Provider, ignore_changes, output, postcondition, string_variable,
};

const GITIGNORE: &str = "\
# These may hold secrets. Everything else here belongs in version control.
*.tfstate
*.tfstate.*
*.tfplan
*.kubeconfig
/backups/
/kubeconfig
/logs/

# What Terraform downloads, and what exists only while terrakeel runs.
.terraform/
terrakeel_*.tf
";

/// `roots` may include a root module that the spec no longer needs. It is rendered with no resources, so that
/// applying it destroys them.
pub fn render(cluster: &Cluster, pins: &Pins, roots: &[Root]) -> Files {
    let mut files = Files::from([(".gitignore".to_owned(), GITIGNORE.to_owned())]);
    cluster.add_files(&mut files, pins, roots);
    helm::render_expressions(&mut files, &**cluster);
    secret_values::render(&mut files, &**cluster, pins);
    terraform_files::render(&mut files, cluster.common());
    files
}
