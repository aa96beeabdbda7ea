//! Switching between root modules that terrakeel applies, and modules that something else does.

use std::path::Path;

use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::hcl::{self, Block, code};
use terrakeel_core::render::Root;
use terrakeel_core::render::terraform::state_location;

use super::{Edit, OutputDirectory, Sources, paths, texts};

impl OutputDirectory {
    /// Records whether the spec asks for modules. Returns the files with which a caller takes the resources over.
    pub(super) fn follow_module_setting(&mut self, cluster: &Cluster) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        if self.lock.module && !cluster.is_module() {
            // Nothing here knows where the caller kept the state, so `up` has to find the cluster in its own.
            self.lock.applied = None;
        } else if !self.lock.module && cluster.is_module() && self.may_be_applied()? {
            if !self.may_hand_over {
                return Err(refusal(&self.path).into());
            }
            for root in
                [Root::Infra, Root::Kubernetes].into_iter().filter(|root| self.lock.roots.contains(root))
            {
                let path = format!("hand-over/{root}.tf");
                paths::confine(&self.path, path.as_ref())?;
                edits.extend(Edit::of(&self.path, &path, Some(self.moves(cluster.name(), root)?))?);
            }
        }
        self.lock.module = cluster.is_module();
        Ok(edits)
    }

    /// A pipeline may have applied a root module that has a backend, and have left no trace here.
    fn may_be_applied(&self) -> Result<bool> {
        let infra = self.root(Root::Infra);
        let has_backend = |text: &String| {
            text.lines()
                .map(str::trim_start)
                .any(|line| line.starts_with("backend \"") || line.starts_with("cloud {"))
        };
        Ok(self.may_have_resources(Root::Infra) || infra.is_dir() && texts(&infra)?.values().any(has_backend))
    }

    fn moves(&self, cluster: &str, root: Root) -> Result<String> {
        refuse_unread_files(&self.root(root))?;
        let state = match self.lock.applied.as_ref().and_then(|applied| applied.bucket.as_ref()) {
            Some(bucket) => format!("{bucket}/{}", state_location(bucket, cluster, root).1),
            None => format!("{root}/terraform.tfstate, or in your own backend"),
        };
        let moved = |address: &str| {
            Block::new("moved").set("from", code(address)).set("to", code(format!("module.{root}.{address}")))
        };
        let header = hcl::comment(&format!(
            "The state is in {state}. Use it in the root module that calls {root}/ as `module \"{root}\"`, and move this \
             file there. Without these blocks, Terraform would delete every resource and create it again."
        ));
        Ok(format!(
            "{header}\n\n{}",
            hcl::file(Sources::read(&self.root(root))?.managed().into_iter().map(moved))
        ))
    }
}

/// Their resources would get no `moved` block.
fn refuse_unread_files(directory: &Path) -> Result<()> {
    for entry in fs_err::read_dir(directory)? {
        let path = entry?.path();
        if [".tf.json", ".tofu", ".tofu.json"].iter().any(|end| path.to_string_lossy().ends_with(end)) {
            let message = format!(
                "terrakeel reads only .tf files, and cannot hand over what {} declares",
                path.display()
            );
            let help =
                "move it away for this command, and add a `moved` block for each of its resources yourself";
            return Err(Diagnostic::error(Code::ModuleOutput, message, help).into());
        }
    }
    Ok(())
}

fn refusal(directory: &Path) -> Diagnostic {
    let message = format!(
        "{} may have running resources, and as modules it would no longer have their state",
        directory.display()
    );
    let help = "run `terrakeel render --hand-over`, which says where the state is and writes the `moved` blocks that \
                your root modules need; or remove `terraform.module`";
    Diagnostic::error(Code::ModuleOutput, message, help)
}
