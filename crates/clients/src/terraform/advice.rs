//! What to do about the common causes of Terraform's failure.

use terrakeel_core::diagnostic::Code;

/// Phrases that give a cause away, and the next step. The first match wins. `PROGRAM` stands for the command
/// that runs Terraform in the root module.
const CAUSES: &[(&[&str], &str)] = &[
    (
        &["no space left on device", "disk quota exceeded"],
        "free some disk space, and run the command again here",
    ),
    (
        &["errored.tfstate", "Failed to persist state", "Failed to save state"],
        "the state could not be saved: keep errored.tfstate, restore access, and run the command again here, \
         which checks that file and then stores it",
    ),
    (
        &[
            "ExpiredToken",
            "RequestExpired",
            "InvalidClientTokenId",
            "InvalidAccessKeyId",
            "UnrecognizedClient",
            "No valid credential sources",
            "failed to refresh cached credentials",
        ],
        "renew your AWS credentials, for example with `aws sso login`, and run the command again",
    ),
    (
        &["AccessDenied", "UnauthorizedOperation", "not authorized to perform"],
        "allow the call for your identity in IAM, and check its permissions boundary and service control policies",
    ),
    (
        &["googleapi: Error 401", "invalid_grant", "could not find default credentials"],
        "renew your Google credentials with `gcloud auth application-default login`, and run the command again",
    ),
    (
        &["SERVICE_DISABLED", "accessNotConfigured"],
        "enable that API with `gcloud services enable`, wait a minute, and run the command again",
    ),
    (
        &["QUOTA_EXCEEDED", "quotaExceeded"],
        "free some of that resource or raise its quota, and run the command again",
    ),
    (
        &["ZONE_RESOURCE_POOL_EXHAUSTED"],
        "the zone has no such machine free: try later, or another zone or type",
    ),
    (&["googleapi: Error 403"], "grant your account a role with that permission on the project"),
    (
        &["RequestLimitExceeded", "Throttling"],
        "AWS is throttling the account: wait a minute and run the command again; finished work is kept",
    ),
    (
        &["LimitExceeded", "QuotaExceeded"],
        "free some of that resource or raise its limit in Service Quotas, and run the command again",
    ),
    (
        &["failed calling webhook"],
        "the API server cannot reach that webhook: on EKS, add the port that its pods listen on (its Service's \
         `targetPort`) to `ports` of its release or add-on; if they were not ready yet, name it in `dependsOn`",
    ),
    (
        &["ensure CRDs are installed first"],
        "check the object's `apiVersion` and `kind`; if another release has its CRD, name that in `dependsOn`",
    ),
    (
        &["cannot be imported into the current release"],
        "that object exists, and Helm takes over nothing unasked: leave it out of the spec, delete it, or give it \
         the label and the annotations that the error names",
    ),
    (
        &["AlreadyExists", "already exists", "BucketAlreadyOwnedByYou", ".Duplicate"],
        "something of that name exists outside this state: delete it, choose another name, or take it over \
         with `PROGRAM import`",
    ),
    (
        &["DependencyViolation", "resourceInUseByAnotherResource"],
        "something outside the state still uses it, often a load balancer or a network interface: delete that \
         and run the command again",
    ),
    (
        &["does not match configured version constraint", "Inconsistent dependency lock file"],
        "the providers in .terraform.lock.hcl no longer fit: run `PROGRAM init -upgrade`",
    ),
    (
        &["Failed to query available provider", "Failed to install provider", "Failed to resolve provider"],
        "check the network and HTTPS_PROXY, or name a provider mirror in the file that TF_CLI_CONFIG_FILE points to",
    ),
    (
        &["Saved plan is stale", "Saved plan does not match"],
        "the state has changed since the plan: plan again",
    ),
    (
        &["precondition failed", "postcondition failed"],
        "change the spec, or what it refers to, so that the condition holds",
    ),
    (
        &["locating chart", "locate chart", "download chart", "not a valid chart repository"],
        "check that the chart's repository can be reached from here, or name a mirror as its `repository`",
    ),
    (
        &["cluster unreachable", "/api/v1/", "/apis/"],
        "check that this machine can reach the Kubernetes API (its allow-list, or a route into the VPC) and \
         that you are one of the cluster's admins",
    ),
];

pub fn next_step(cause: &str, program: &str) -> (Code, String) {
    if let Some((id, holder)) = field(cause, "ID:").zip(field(cause, "Who:")) {
        // Such as `2026-12-25 14:46:26.123456 +0000 UTC`.
        let since = field(cause, "Created:").and_then(|time| time.get(..19));
        let since = since.map(|time| format!(", who took the lock at {time} UTC,")).unwrap_or_default();
        let step = format!(
            "wait for {holder}{since} to finish; only if that run is certainly dead, release its lock with \
             `{program} force-unlock {id}`"
        );
        return (Code::Busy, step);
    }
    let denied =
        cause.split_once("not authorized to perform: ").and_then(|(_, rest)| rest.split_whitespace().next());
    let known = CAUSES.iter().find(|(phrases, _)| phrases.iter().any(|phrase| cause.contains(phrase)));
    let step =
        known.map_or("fix the cause and run the command again; finished work is kept", |(_, step)| step);
    let step = denied.map_or(step.to_owned(), |action| step.replace("the call", &format!("`{action}`")));
    (Code::EngineFailed, step.replace("PROGRAM", program))
}

/// A line of the description that Terraform gives of a lock that someone holds.
fn field<'a>(cause: &'a str, label: &str) -> Option<&'a str> {
    let (_, lock) = cause.split_once("Lock Info:")?;
    lock.lines().find_map(|line| line.trim().strip_prefix(label)).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_lock_names_its_holder() {
        let cause = "Error acquiring the state lock\nLock Info:\n  ID:   4f2a\n  Path: a/b\n  Who:  ana@laptop\n  \
             Created:  2026-12-25 14:46:26.1234 +0000 UTC";
        let (code, step) = next_step(cause, "tofu -chdir=infra");
        assert_eq!(code, Code::Busy);
        assert!(
            step.contains("ana@laptop, who took the lock at 2026-12-25 14:46:26 UTC")
                && step.contains("`tofu -chdir=infra force-unlock 4f2a`"),
            "{step}"
        );
    }

    #[test]
    fn each_cause_gets_its_own_step() {
        for (cause, expected) in [
            (
                "AccessDenied: User: ana is not authorized to perform: iam:CreateRole on",
                "allow `iam:CreateRole`",
            ),
            ("Error acquiring the state lock\nAccessDenied: Access Denied", "allow the call"),
            ("ExpiredToken: The security token included in the request is expired", "aws sso login"),
            ("RequestLimitExceeded: Request limit exceeded.", "throttling"),
            ("EntityAlreadyExists: Role with name a already exists.", "`tofu import`"),
            ("Get \"https://a/api/v1/namespaces/b\": dial tcp: i/o timeout", "Kubernetes API"),
            (
                "failed calling webhook \"a.b\": Post \"https://a.b.svc:443/apis/\": context deadline exceeded",
                "`ports`",
            ),
            ("something new", "finished work is kept"),
        ] {
            let (code, step) = next_step(cause, "tofu");
            assert!(code == Code::EngineFailed && step.contains(expected), "{cause}: {step}");
        }
    }
}
