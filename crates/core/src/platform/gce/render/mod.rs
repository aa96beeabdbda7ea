//! The Terraform that creates a kubeadm cluster's machines on Compute Engine.

mod api;
mod firewall;
pub(crate) mod iam;
mod machine;
mod network;
mod outputs;
mod pool;
mod project;

use crate::hcl::Block;
use crate::render::{Module, Root};
pub use iam::ANSIBLE_ACCOUNT;
pub use network::NETWORK;
pub use outputs::{FROM_OUTPUTS, KEY_FILE, MACHINES_OUTPUT};
pub(crate) use project::Project;

pub(crate) fn state(module: &mut Module, project: Project) {
    let Some(bucket) = &project.cluster.state.bucket else { return };
    let block = Block::resource("google_storage_bucket", "state")
        .set("name", &bucket.name)
        .set("location", bucket.region.to_uppercase())
        .set("uniform_bucket_level_access", true)
        .set("public_access_prevention", "enforced")
        .nest(Block::new("versioning").set("enabled", true))
        .nest(Block::new("lifecycle").set("prevent_destroy", true));
    module.terraform("providers", project.providers(Root::State));
    module.terraform("bucket", [block]);
}

pub(crate) fn infra(module: &mut Module, project: Project) {
    module.terraform("providers", project.providers(Root::Infra));
    module.terraform("network", network::blocks(project));
    module.terraform("firewall", firewall::blocks(project));
    module.terraform("iam", iam::of_machines(project));
    module.terraform("ssh", iam::of_ansible(project).into_iter().chain(machine::jump_host(project)));
    module.terraform("api", api::blocks(project));
    module.terraform("control-plane", machine::control_planes(project));
    for fleet in &project.gce.pools {
        module.terraform(&format!("pool-{}", fleet.name), pool::blocks(project, fleet));
    }
    for fleet in project.gce.fleets() {
        module.text(&machine::cloud_init_file(fleet), fleet.cloud_init.clone().unwrap_or_default());
    }
    module.text(machine::STARTUP_SCRIPT_FILE, machine::STARTUP_SCRIPT.to_owned());
    module.terraform("outputs", outputs::blocks(project));
}
