//! A company's rules for the names in IAM.

use crate::cluster::{Check, consists_of, names};
use crate::spec::Aws;

/// This leaves a shortened name enough of its own characters to be recognised.
pub const MAX_NAME_PREFIX: usize = 24;

#[derive(Debug, Clone)]
pub struct IamNaming {
    /// `None` is `/`.
    pub path: Option<String>,
    prefix: String,
}

impl IamNaming {
    pub(super) fn resolve(aws: &Aws, check: &mut Check) -> Self {
        let is_path = |path: &str| {
            consists_of(path, "/+=,.@_-", 512)
                && path.starts_with('/')
                && path.ends_with('/')
                && !path.contains("//")
        };
        let help = "write it like `/platform/`, with a slash at each end: letters, digits and + = , . @ _ -";
        check.verify(aws.iam_path.get(), is_path, "`{}` is not a path in IAM", help);
        let is_free =
            |path: &str| !["/aws-service-role/", "/aws-reserved/"].iter().any(|it| path.starts_with(it));
        check.verify(
            aws.iam_path.get(),
            is_free,
            "`{}` is reserved for AWS's own roles",
            "choose another path",
        );

        let is_prefix = |prefix: &str| consists_of(prefix, "+=,.@_-", MAX_NAME_PREFIX);
        let help = format!("use up to {MAX_NAME_PREFIX} letters, digits and + = , . @ _ -");
        check.verify(aws.name_prefix.get(), is_prefix, "`{}` cannot start a name in IAM", &help);
        Self {
            path: aws.iam_path.value().filter(|path| *path != "/").cloned(),
            prefix: aws.name_prefix.or_default(),
        }
    }

    /// `name` with the prefix, in at most `limit` characters.
    pub fn name(&self, name: &str, limit: usize) -> String {
        let prefix = if name.starts_with(&self.prefix) { "" } else { &self.prefix };
        names::shorten(&format!("{prefix}{name}"), limit)
    }
}
