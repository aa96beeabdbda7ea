//! The `infra/` root module.

use std::rc::Rc;

use terrakeel_clients::files::Temporary;
use terrakeel_clients::terraform::{Action, Change, Plan, State};
use terrakeel_core::addons::Delivery;
use terrakeel_core::diagnostic::{Diagnostics, Result};
use terrakeel_core::platform::aws::same_principal;
use terrakeel_core::platform::eks::Addon;
use terrakeel_core::platform::eks::render::FOR_OTHER_ROOTS;
use terrakeel_core::platform::eks::render::access::entry_address;
use terrakeel_core::platform::eks::render::adopted::addon_address;
use terrakeel_core::render::Root;

use super::context::{Context, Eks, Outcome, Step};
use super::pools::{self, PoolChanges};
use super::upgrade::Upgrade;
use super::{addons, adoption, guards, interrupted, karpenter, log_groups};
use crate::adopt;
use crate::impact::Effect;
use crate::platform::aws::holders::{Clearance, Run};
use crate::platform::aws::renamed;
use crate::platform::aws::rules;
use crate::resources::{EksCluster, planned};
use crate::runner::{Guard, Question, StagePlan, TerraformPlan, Verdict, import_blocks};
use crate::stages::in_cluster::AWAITS_INFRA;

/// What the guards judge.
struct Proposal {
    terraform: Rc<TerraformPlan>,
    pools: Rc<PoolChanges>,
    upgrade: Option<Upgrade>,
    /// The descriptions of the steps.
    steps: Vec<String>,
}

const GUARDS: [Guard<Eks, Proposal>; 8] = [
    |cx, proposal| {
        if !adoption::is_pending(cx) {
            return Ok(Verdict::Pass);
        }
        Ok(adopt::guard::check(&proposal.terraform.plan, &proposal.steps).into())
    },
    |_, proposal| Ok(guards::network::check(&proposal.terraform.plan)?.into()),
    |cx, proposal| {
        Ok(if cx.platform.live.is_some() {
            renamed::check(&proposal.terraform.plan).into()
        } else {
            Verdict::Pass
        })
    },
    |_, proposal| Ok(guards::impossible::check(&proposal.terraform.plan)?.into()),
    |cx, proposal| Ok(guards::versions::check(&cx.platform, &proposal.terraform.plan)?.into()),
    |cx, proposal| guards::admin::check(&cx.platform, &proposal.terraform.plan),
    |cx, proposal| karpenter::check_removal(&cx.platform, &proposal.terraform.plan),
    |cx, proposal| match &proposal.upgrade {
        Some(upgrade) => upgrade.check(cx, &proposal.terraform.plan),
        None => Ok(Verdict::Pass),
    },
];

pub fn plan(cx: &mut Context) -> Result<Outcome> {
    let state = cx.state(Root::Infra)?;
    interrupted::warn_of_tainted_cluster(cx)?;
    addons::warn_of_tainted(cx, Root::Infra)?;
    let imports = Rc::new(import_existing(cx, &state)?);
    let explain = |errors: Diagnostics| {
        errors.into_iter().map(guards::impossible::explain_cycle).collect::<Diagnostics>()
    };
    let mut terraform = cx.plan(Root::Infra, Rc::clone(&state)).map_err(explain)?;
    let pools = Rc::new(PoolChanges::of(cx, &terraform.plan, &state)?);
    terraform.effects = pools::effects(&pools, &terraform.plan)?;
    for address in log_groups::harmless_imports(cx, &terraform.plan, &state)? {
        terraform.effects.insert(address, Effect::NONE);
    }
    let terraform = Rc::new(terraform);

    let upgrade = Upgrade::of(cx, &terraform.plan)?;
    let moved_rules = rules::keep(&terraform.plan)?;
    let mut steps = match &upgrade {
        Some(upgrade) => upgrade.steps(&terraform, &pools),
        // Adopting changes nothing that runs, so it repairs no add-on.
        None if adoption::is_pending(cx) => pools::steps(&terraform, &pools, false),
        None => {
            let first = enabling_entries(&terraform, &state, &imports)?;
            let is_outdated = first.is_some() || moved_rules.is_some();
            let rest = with_addon_repairs(&terraform, &pools, addons::failed(&cx.platform)?, is_outdated);
            first.into_iter().chain(rest).collect()
        }
    };
    steps.splice(..0, moved_rules);
    let clearance =
        Clearance::of(Rc::clone(&cx.platform.aws), cx.cluster.name(), Run::Up, &terraform.plan.changes)?;
    let holders = clearance.verdict();
    steps.splice(..0, clearance.early_step());
    let descriptions = steps.iter().flat_map(Step::description).map(|step| step.text.clone()).collect();
    let proposal = Proposal { terraform, pools, upgrade, steps: descriptions };
    let mut verdicts = cx.ask_guards(&GUARDS, &proposal)?;
    verdicts.push(holders);
    verdicts.extend(pools::lost_pods(cx, &proposal.pools)?);

    let defers_next =
        if changes_outputs_or_cluster(&proposal.terraform.plan, &state) { Some(AWAITS_INFRA) } else { None };
    let keep_alive = vec![Box::new(imports) as _];
    Ok(Outcome::Ready(StagePlan {
        verdicts,
        defers_next,
        question: Question::creating_if(cx.platform.live.is_none()),
        keep_alive,
        ..StagePlan::new(proposal.terraform, steps)
    }))
}

/// Only the outputs that `kubernetes/` reads count. An unknown one is null.
fn changes_outputs_or_cluster(plan: &Plan, state: &State) -> bool {
    let mut read = plan.outputs.iter().filter(|(name, _)| !FOR_OTHER_ROOTS.contains(&name.as_str()));
    (plan.outputs_change && read.any(|(name, value)| value.is_null() || value != state.output(name)))
        || plan.effective().any(|change| change.kind == "aws_eks_cluster" && change.action != Action::Update)
}

/// Each failed add-on is tried again after the changes that may repair it: the CNI before the nodes that need it,
/// and CoreDNS after them.
fn with_addon_repairs(
    terraform: &Rc<TerraformPlan>,
    pools: &Rc<PoolChanges>,
    failed: Vec<Addon>,
    is_outdated: bool,
) -> Vec<Step> {
    let (early, late): (Vec<Addon>, Vec<Addon>) =
        failed.into_iter().partition(|addon| addon.delivery == Delivery::BeforeNodes);
    let addresses: Vec<String> = early.iter().map(addon_address).collect();
    let is_early = move |change: &Change| addresses.contains(&change.address);
    let applies_early = terraform.plan.changes.iter().any(&is_early);
    let mut steps = Vec::new();
    if applies_early {
        let terraform = Rc::clone(terraform);
        steps.push(Step::unlisted(move |cx| {
            cx.apply_targeted(&terraform.plan.changes, Root::Infra, is_early)
        }));
    }
    steps.extend(early.into_iter().map(addons::retry_step));
    steps.extend(pools::steps(terraform, pools, is_outdated || applies_early));
    steps.extend(late.into_iter().map(addons::retry_step));
    steps
}

/// EKS creates the creator's access entry when a cluster first gets entries. So that change goes first, and the rest
/// of the plan imports the entry.
fn enabling_entries(
    terraform: &Rc<TerraformPlan>,
    state: &Rc<State>,
    imports: &Rc<Temporary>,
) -> Result<Option<Step>> {
    let has_entries = |cluster: &EksCluster| cluster.access_config.authentication_mode != "CONFIG_MAP";
    let clusters = planned::<EksCluster>(&terraform.plan)?;
    if !clusters
        .iter()
        .any(|it| it.action == Action::Update && !has_entries(&it.before) && has_entries(&it.after))
    {
        return Ok(None);
    }
    let (terraform, state, imports) = (Rc::clone(terraform), Rc::clone(state), Rc::clone(imports));
    Ok(Some(Step::unlisted(move |cx| {
        cx.apply_targeted(&terraform.plan.changes, Root::Infra, |change| change.kind == "aws_eks_cluster")?;
        Ok(imports.append(&import_blocks(&state, existing_entries(&cx.platform)?))?)
    })))
}

/// Has the plan import what exists already, and would otherwise fail to be created or be created twice.
fn import_existing(cx: &Context, state: &State) -> Result<Temporary> {
    let mut existing = Vec::new();
    if adoption::is_pending(cx) {
        return cx.import(Root::Infra, state, existing);
    }
    if cx.platform.is_serving() {
        existing.extend(existing_entries(&cx.platform)?);
        existing.extend(interrupted::unrecorded_groups(cx, state)?);
        existing.extend(addons::unrecorded(cx, Root::Infra, state)?);
    }
    let imports = cx.import(Root::Infra, state, existing)?;
    log_groups::import_existing(cx, state, &imports)?;
    Ok(imports)
}

/// EKS creates an access entry for the creator, and refuses a second when the spec later names that principal.
fn existing_entries(Eks { aws, cluster, .. }: &Eks) -> Result<Vec<(String, String)>> {
    let mut existing = Vec::new();
    if !cluster.control_plane.authentication.uses_entries() {
        return Ok(existing);
    }
    let entries = aws.access_entries(&cluster.name)?;
    for member in &cluster.members {
        if let Some(arn) = member.principal.literal()
            && let Some(entry) = entries.iter().find(|entry| same_principal(arn, entry))
        {
            existing.push((entry_address(member), format!("{}:{entry}", cluster.name)));
        }
    }
    Ok(existing)
}
