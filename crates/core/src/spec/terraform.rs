//! `terraform`.

use super::section::section;
use super::{File, List};

section! {
    Terraform {
        /// Your own `.tf` files, relative to the spec that names them. They are copied into `infra/`, or on hosts into `kubernetes/`.
        files: List<File>,
        /// Whether `infra/` and `kubernetes/` are modules with no backend and no provider blocks, for your own root modules to call. terrakeel then applies nothing. Default: false.
        #[on(Eks)]
        module: bool,
    }
}
