//! Guards that hold on every platform. They judge the plan and not the spec, so they also hold for hand edits.

mod audit;
pub mod bare_pods;
pub mod capacity;
pub mod drain;
pub mod protected;
pub mod upgrade;

use crate::runner::{Guard, Platform, TerraformPlan};

/// The runner asks these about every Terraform plan of `plan` and `up`.
pub fn for_every_plan<P: Platform>() -> [Guard<P, TerraformPlan>; 2] {
    [audit::findings, protected::addons_that_lose_their_role]
}
