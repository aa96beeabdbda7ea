//! A state that the engine could not store, as when credentials expired during an apply.
//!
//! The engine leaves it in a file, and would plan from the older one as if nothing had happened.

use jiff::Timestamp;

use super::{Session, Target};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::render::Root;
use crate::workspace::write_private;

const FILE: &str = "errored.tfstate";

pub fn store<'a>(session: &mut Session<'a, impl Target<'a>>) -> Result<()> {
    let mut roots = session.folder.lock.roots.clone();
    roots.retain(|root| root.is_terraform() && session.folder.root(*root).join(FILE).exists());
    roots.into_iter().try_for_each(|root| store_one(session, root))
}

fn store_one<'a>(session: &mut Session<'a, impl Target<'a>>, root: Root) -> Result<()> {
    let file = session.folder.root(root).join(FILE);
    let unsaved = |help: &str| {
        let message =
            format!("an earlier run could not store the state of {root}/, and left it in {}", file.display());
        Diagnostic::error(Code::StateMismatch, message, help)
    };
    if session.is_preview() {
        return Err(unsaved("run `terrakeel up`, which first stores it").into());
    }
    session.console.phase(&format!("Storing the state that an earlier run left in {root}/{FILE}"));
    let (terraform, _) = session.open(root)?;
    terraform.push_state(&file).map_err(|mut errors| {
        if errors.iter().all(|error| error.code == Code::EngineFailed) {
            errors.push(unsaved(
                "if the stored state has moved on since, import what only that file has, and delete the file",
            ));
        }
        errors
    })?;
    let backup = format!("backups/{root}-errored-{}.tfstate", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    write_private(&session.folder.path.join(backup), &fs_err::read(&file)?)?;
    Ok(fs_err::remove_file(file)?)
}
