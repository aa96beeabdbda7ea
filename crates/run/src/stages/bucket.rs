//! The `state/` root module. If it creates the state bucket, it keeps its own state there too.

use std::rc::Rc;

use terrakeel_clients::files::Temporary;
use terrakeel_clients::terraform::{Action, Change, State};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::hcl;
use terrakeel_core::render::Root;

use super::migrate;
use crate::adopt::guard::is_adopting;
use crate::output::Sources;
use crate::runner::{Context, Locked, Outcome, Platform, Question, StagePlan};

pub fn is_created_here<P>(cx: &Context<P>) -> bool {
    cx.cluster.state().create
}

/// `verify_ownership` is asked about an empty state if the output directory has no state anywhere.
pub fn plan<P: Platform>(
    cx: &mut Context<P>,
    verify_ownership: fn(&Context<P>, &State) -> Result<()>,
) -> Result<Outcome<P>> {
    migrate::restore_local_state(cx, Root::State)?;
    if !migrate::has_local_state(cx, Root::State)?
        && let Some(state) = cx.state_if_any(Root::State)?
    {
        if let Some(bucket) = cx.cluster.bucket()
            && state.is_empty()
        {
            let message = format!("{bucket} exists, and this output directory did not create it");
            let help = "remove `state.create`: clusters can share a bucket, but only one output directory can own it";
            return Err(Diagnostic::error(Code::StateMismatch, message, help).into());
        }
        let (removals, planned) = (forget_buckets(cx, &state)?, cx.plan(Root::State, state)?);
        let creates_table =
            |change: &Change| change.kind == "aws_dynamodb_table" && change.action == Action::Create;
        let defers_next = if planned.plan.effective().any(creates_table) { Some(NO_BACKEND) } else { None };
        let keep_alive = vec![Box::new(removals) as _];
        return Ok(Outcome::Ready(StagePlan { defers_next, keep_alive, ..StagePlan::applying(planned) }));
    }

    // Until the bucket exists, the state of state/ is a local file.
    let has_state = migrate::is_due(cx)?;
    if !has_state {
        verify_ownership(cx, &State::default())?;
    }
    let local_backend = migrate::override_backend(cx, Root::State, None)?;
    let state = cx.terraform(Root::State)?.open()?.ok_or_else(|| cx.missing_bucket())?;
    let mut plan = StagePlan::applying(cx.plan(Root::State, Rc::new(state))?);
    plan.keep_alive.push(Box::new(local_backend));
    plan.question = Question::creating_if(!has_state && !is_adopting(cx.cluster, &cx.output));
    // With nothing to apply, `move_own_state` finishes what an interrupted run began.
    if cx.is_preview() {
        plan.defers_next = Some(NO_BACKEND);
    }
    Ok(Outcome::Ready(plan))
}

const NO_BACKEND: &str = "its backend is created by state/";

pub fn move_own_state<P: Platform>(cx: &mut Locked<P>) -> Result<()> {
    if migrate::has_local_state(cx, Root::State)? {
        migrate::move_state(cx, Root::State, None)?;
    }
    Ok(())
}

/// For a `state/` that creates only kops's state store, and so keeps its own state as the other root modules do.
pub fn plan_store<P: Platform>(cx: &mut Context<P>) -> Result<Outcome<P>> {
    let state = cx.state(Root::State)?;
    let (removals, planned) = (forget_buckets(cx, &state)?, cx.plan(Root::State, state)?);
    // A new store means a new cluster, unless infra/ has resources already.
    let is_new = planned.plan.changes.iter().all(|change| change.action == Action::Create)
        && cx.state_if_any(Root::Infra)?.is_none_or(|state| state.is_empty());
    let (question, keep_alive) = (Question::creating_if(is_new), vec![Box::new(removals) as _]);
    Ok(Outcome::Ready(StagePlan { question, keep_alive, ..StagePlan::applying(planned) }))
}

/// On kops, `state/` may have two buckets, and so outlives one that the spec no longer creates. Until the result is
/// dropped, plans remove such a bucket from the state and leave it in place, with its settings and its lock table.
fn forget_buckets<P>(cx: &Context<P>, state: &State) -> Result<Temporary> {
    let declared = Sources::read(&cx.output.root(Root::State))?;
    let mut blocks = Vec::new();
    for resource in state.resources() {
        let bucket = match resource.address.as_str() {
            "aws_dynamodb_table.lock" => "state",
            address if address.starts_with("aws_s3_bucket") => &resource.name,
            _ => continue,
        };
        let is_gone = |address: &str| declared.place(address).is_none();
        if ["kops", "logs", "state"].contains(&bucket)
            && is_gone(&format!("aws_s3_bucket.{bucket}"))
            && is_gone(&resource.address)
        {
            blocks.push(super::removed_block(&resource.address));
        }
    }
    Ok(cx.output.temporary(Root::State, Temporary::IMPORTS, &hcl::file(blocks))?)
}
