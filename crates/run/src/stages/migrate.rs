//! Moving the state to the backend that the spec now names.
//!
//! Terraform's own migration overwrites whatever is at the destination, so this looks there first.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use terrakeel_clients::files::{Temporary, write_private};
use terrakeel_clients::terraform::{Init, State, Terraform};
use terrakeel_core::cluster::{Bucket, Storage};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::render::Root;
use terrakeel_core::render::terraform::{backend_override, key_setting, state_location, state_role};

use crate::impact::{Description, Impact};
use crate::runner::{Context, Locked, Outcome, Platform, Question, StagePlan, Step, fingerprint};

pub fn plan<P: Platform>(cx: &mut Context<P>) -> Result<Outcome<P>> {
    if !is_due(cx)? {
        return Ok(Outcome::Done);
    }
    let (from, to) = (old_bucket(cx), cx.cluster.bucket());
    let stays = from.is_some() && place(from.as_ref()) == place(to);
    let text = match from.as_ref().zip(to) {
        Some((old, new)) if stays => describe_access(old, new),
        _ => format!("Move the state from {} to {}", describe(from.as_ref()), destination(to)),
    };
    let mut roots = movable_roots(cx);
    roots.retain(|root| cx.has_root(*root));
    let step = Step::new([Description::new(Impact::None, &text)], move |cx| {
        match &from {
            Some(old) if stays => roots.iter().try_for_each(|root| change_access(cx, *root, old))?,
            _ => move_all(cx, &roots, from.as_ref())?,
        }
        record_backend(cx)
    });
    Ok(Outcome::Ready(StagePlan {
        question: Question::Custom { text: format!("{text}?"), answer: "yes".to_owned() },
        defers_next: Some("its state has to move first, which `terrakeel up` without `--plan` does"),
        ..StagePlan::of_steps(vec![step])
    }))
}

fn move_all<P: Platform>(cx: &Locked<P>, roots: &[Root], from: Option<&Bucket>) -> Result<()> {
    let mut left_behind = Vec::new();
    for &root in roots {
        left_behind.extend(move_state(cx, root, from)?);
    }
    if let Some(old) = from.filter(|_| !left_behind.is_empty()) {
        let message =
            format!("the old copy of the state is still in {old}, as {}", left_behind.join(" and "));
        let help = "commit the output directory, so that nobody uses that copy, and then delete it";
        cx.console.warn(Diagnostic::warning(Code::LeftOver, message, help));
    }
    Ok(())
}

/// For a state that stays where it is, and gets another role or key.
fn change_access<P: Platform>(cx: &Locked<P>, root: Root, old: &Bucket) -> Result<()> {
    let terraform = cx.terraform(root)?;
    let state = open_destination(cx, &*terraform, root, Some(old))?;
    if state.is_empty() || cx.cluster.bucket().is_none_or(|new| new.kms_key == old.kms_key) {
        return Ok(());
    }
    cx.console.phase(&format!("Encrypting the state of {root}/ again"));
    terraform.push_state(&cx.write_access()?, &back_up(cx, root, &state.next_text())?)
}

/// Records in the lock file where the state is.
pub fn record_backend<P: Platform>(cx: &mut Locked<P>) -> Result<()> {
    let bucket = cx.cluster.bucket().cloned();
    let Some(applied) = &mut cx.output.lock.applied else { return Ok(()) };
    applied.bucket = bucket;
    cx.render()
}

pub fn refuse_if_due<P: Platform>(cx: &mut Context<P>) -> Result<()> {
    if is_due(cx)? {
        let help = "restore `state` in the spec, or let `terrakeel up` move the state first";
        return Err(
            Diagnostic::error(Code::StateMismatch, "the state is not where the spec says", help).into()
        );
    }
    Ok(())
}

/// Whether the state is anywhere but where the spec says, or has another role or key.
pub fn is_due<P: Platform>(cx: &Context<P>) -> Result<bool> {
    let wanted = cx.cluster.bucket();
    let mut is_due = cx.output.lock.applied.as_ref().is_some_and(|it| differs(it.bucket.as_ref(), wanted));
    for root in movable_roots(cx) {
        // Until its bucket exists, a `state/` that creates it has a local state.
        let may_be_local = wanted.is_none() || (root == Root::State && cx.cluster.state().create);
        is_due |= moved_aside(cx, root).exists() || (!may_be_local && has_local_state(cx, root)?);
    }
    Ok(is_due)
}

/// Whether the state of a `state/` that creates the bucket has to move too, within that bucket. That comes first.
pub fn includes_own_state<P>(cx: &Context<P>) -> bool {
    let state = cx.cluster.state();
    state.create && old_bucket(cx).zip(state.bucket.as_ref()).is_some_and(|(old, new)| old.name == new.name)
}

/// The state of a `state/` that creates the state bucket stays in that bucket.
fn movable_roots<P: Platform>(cx: &Context<P>) -> Vec<Root> {
    if cx.has_root(Root::State) && (!cx.cluster.state().create || includes_own_state(cx)) {
        vec![Root::State, Root::Infra, Root::Kubernetes]
    } else {
        vec![Root::Infra, Root::Kubernetes]
    }
}

/// The backend that the state is leaving; `None` for local files.
fn old_bucket<P>(cx: &Context<P>) -> Option<Bucket> {
    let recorded = cx.output.lock.applied.as_ref()?.bucket.as_ref();
    if differs(recorded, cx.cluster.bucket()) { recorded.cloned() } else { None }
}

/// Returns the key of the copy that stays in `from`, if there is one.
pub fn move_state<P: Platform>(cx: &Locked<P>, root: Root, from: Option<&Bucket>) -> Result<Option<String>> {
    restore_local_state(cx, root)?;
    let (local, aside) = (cx.output.local_state(root), moved_aside(cx, root));
    let (state, old_key) = match from {
        Some(bucket) => state_in(cx, root, bucket)?,
        None => (local_state(cx, root)?, None),
    };
    let backup = if state.is_empty() { None } else { Some(back_up(cx, root, state.text())?) };
    // If it saw a local state, `init` would offer its own migration.
    if from.is_none() && local.exists() {
        fs_err::rename(&local, &aside)?;
    }
    let pushed = push(cx, root, from, &state, backup.as_deref());
    match pushed {
        // Terraform's own backup would be an out-of-date copy, with its secrets.
        Ok(()) => drop([aside, local.with_added_extension("backup")].map(Temporary::at)),
        Err(_) => restore_local_state(cx, root)?,
    }
    pushed?;
    let Some((old, key)) = from.zip(old_key).filter(|_| !state.is_empty()) else { return Ok(None) };
    // A backend of the user's own may name the very place that the spec did.
    let now = &cx.terraform(root)?.backend()?["config"];
    let is_in_use = now["bucket"] == old.name && (now["key"] == key || now["prefix"] == key);
    Ok((!is_in_use).then_some(key))
}

fn back_up<P>(cx: &Context<P>, root: Root, text: &str) -> io::Result<PathBuf> {
    let name = format!("backups/{root}-{}.tfstate", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    let path = cx.output.path.join(name);
    write_private(&path, text.as_bytes())?;
    Ok(path)
}

/// Stores `state`, unless the destination has another. `file` is a copy of it, unless it is empty.
fn push<P: Platform>(
    cx: &Locked<P>,
    root: Root,
    from: Option<&Bucket>,
    state: &State,
    file: Option<&Path>,
) -> Result<()> {
    let (terraform, to) = (cx.terraform(root)?, destination(cx.cluster.bucket()));
    let existing = open_destination(cx, &*terraform, root, from)?;
    if root == Root::Infra && state.is_empty() && existing.is_empty() {
        let help = "run this where the state is, or move it yourself with `init -migrate-state` and run this again; if \
                    nothing was ever created, restore `state` in the spec and run `terrakeel down` first";
        let problem = format!("infra/ has been applied, but there is no state of it in {}", describe(from));
        return Err(refusal(&problem, help));
    }
    let Some(file) = file.filter(|_| fingerprint(&existing) != fingerprint(state)) else {
        if !existing.is_empty() {
            cx.console.note(&format!("The state of {root}/ is already in {to}"));
        }
        return Ok(());
    };
    if !existing.is_empty() && (existing.lineage != state.lineage || existing.serial > state.serial) {
        let help =
            "if that is another cluster's, use another bucket or prefix; if it is out of date, delete it";
        return Err(refusal(&format!("{to} already holds another state of {root}/"), help));
    }
    cx.console.phase(&format!("Moving the state of {root}/ to {to}"));
    terraform.push_state(&cx.write_access()?, file)
}

/// The state in the backend that the spec names. A hand edit or an override file must not undo what the spec changes.
fn open_destination<P: Platform>(
    cx: &Context<P>,
    terraform: &dyn Terraform,
    root: Root,
    from: Option<&Bucket>,
) -> Result<State> {
    let state = terraform.open()?.ok_or_else(|| cx.missing_bucket())?;
    let (backend, to) = (terraform.backend()?, cx.cluster.bucket());
    let mut expected = Vec::new();
    // With no bucket in the spec, any backend of the user's own will do.
    if let Some(new) = to {
        expected.push(("bucket", Some(new.name.clone())));
        let plain = Bucket { prefix: None, role: None, kms_key: None, ..new.clone() };
        let old = from.unwrap_or(&plain);
        if old.prefix != new.prefix {
            let (setting, location) = state_location(new, cx.cluster.name(), root);
            expected.push((setting, Some(location)));
        }
        if old.role != new.role {
            expected.push(("assume_role", new.role.clone()));
        }
        if old.kms_key != new.kms_key {
            expected.push((key_setting(new), new.kms_key.clone()));
        }
    }
    for (setting, wanted) in expected {
        let value = &backend["config"][setting];
        if value.as_str().or(value["role_arn"].as_str()) != wanted.as_deref() {
            let problem = format!(
                "a backend block in {root}/ has another `{setting}` than `state` in the spec asks for"
            );
            return Err(refusal(&problem, "make that block agree with the spec, or remove it"));
        }
    }
    Ok(state)
}

fn refusal(problem: &str, help: &str) -> Diagnostics {
    Diagnostic::error(Code::StateMismatch, format!("{problem}, so that state was not moved"), help).into()
}

/// A root module's state in the bucket that it is leaving, and its key there. It is empty if that bucket is gone.
fn state_in<P: Platform>(cx: &Context<P>, root: Root, old: &Bucket) -> Result<(State, Option<String>)> {
    let terraform = cx.terraform(root)?;
    let (setting, location) = state_location(old, cx.cluster.name(), root);
    let with_key = |state| Ok((state, terraform.backend()?["config"][setting].as_str().map(str::to_owned)));
    let Some(new) = cx.cluster.bucket() else {
        let _old_backend = override_backend(cx, root, Some(old))?;
        return with_key(terraform.open()?.unwrap_or_default());
    };
    // Only these differ, so a key or a role that the user has put in the backend block still counts.
    let mut settings = vec![("bucket", old.name.as_str())];
    if old.storage == Storage::S3 {
        settings.push(("region", &old.region));
        settings.push(("dynamodb_table", old.lock_table.as_deref().unwrap_or_default()));
    }
    if old.prefix != new.prefix {
        settings.push((setting, &location));
    }
    let role = state_role(old).map_or("null".to_owned(), |role| role.to_string());
    if old.role != new.role {
        settings.push(("assume_role", &role));
    }
    let state = match terraform.init(&settings) {
        Ok(Init::Ready) => terraform.state().and_then(with_key),
        Ok(Init::NoBucket) => Ok((State::default(), None)),
        Err(errors) => Err(errors),
    };
    terraform.forget_backend()?;
    state
}

/// Puts back a local state that a failed or killed move had moved aside.
pub fn restore_local_state<P>(cx: &Context<P>, root: Root) -> Result<()> {
    let aside = moved_aside(cx, root);
    if aside.exists() && !has_local_state(cx, root)? {
        fs_err::rename(aside, cx.output.local_state(root))?;
    }
    Ok(())
}

/// Points a root module at another backend until the result is dropped.
pub fn override_backend<P>(cx: &Context<P>, root: Root, bucket: Option<&Bucket>) -> Result<Temporary> {
    Ok(cx.output.temporary(root, Temporary::OVERRIDE, &backend_override(bucket, cx.cluster.name(), root))?)
}

pub fn has_local_state<P>(cx: &Context<P>, root: Root) -> Result<bool> {
    Ok(!local_state(cx, root)?.is_empty())
}

fn local_state<P>(cx: &Context<P>, root: Root) -> Result<State> {
    let path = cx.output.local_state(root);
    if path.exists() { State::parse(&fs_err::read_to_string(path)?) } else { Ok(State::default()) }
}

fn moved_aside<P>(cx: &Context<P>, root: Root) -> PathBuf {
    cx.output.root(root).join("moving.tfstate")
}

fn place(bucket: Option<&Bucket>) -> Option<(&str, Option<&str>)> {
    bucket.map(|bucket| (bucket.name.as_str(), bucket.prefix.as_deref()))
}

fn differs(old: Option<&Bucket>, new: Option<&Bucket>) -> bool {
    place(old) != place(new)
        || old.zip(new).is_some_and(|(old, new)| old.role != new.role || old.kms_key != new.kms_key)
}

fn describe(bucket: Option<&Bucket>) -> String {
    match bucket {
        Some(bucket @ Bucket { prefix: Some(prefix), .. }) => format!("{bucket}/{prefix}"),
        Some(bucket) => bucket.to_string(),
        None => "local files".to_owned(),
    }
}

fn destination(bucket: Option<&Bucket>) -> String {
    if bucket.is_some() { describe(bucket) } else { "local files, or your own backend".to_owned() }
}

fn describe_access(old: &Bucket, new: &Bucket) -> String {
    let place = describe(Some(new));
    let key = new.kms_key.as_deref().unwrap_or("the storage service's own key");
    let role = new.role.as_deref().unwrap_or("your own identity");
    match (old.kms_key == new.kms_key, old.role == new.role) {
        (true, _) => format!("Use the state in {place} as {role}"),
        (false, true) => format!("Encrypt the state in {place} with {key}"),
        (false, false) => format!("Use the state in {place} as {role}, and encrypt it with {key}"),
    }
}
