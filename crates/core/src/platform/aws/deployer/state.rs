//! The backend, and the buckets and lock table of `state/`. terrakeel never deletes those, so no grant allows it.

use super::PolicyBuilder;
use crate::platform::aws::Arn;
use crate::platform::aws::render::state;
use crate::requirements::Grant;
use crate::requirements::deployer::OWN_ACCOUNT;

/// The provider reads all of these with the bucket, set or not.
const BUCKET_READS: &str = "GetAccelerateConfiguration GetBucketAcl GetBucketCORS GetBucketLogging \
    GetBucketObjectLockConfiguration GetBucketPolicy GetBucketRequestPayment GetBucketTagging GetBucketVersioning \
    GetBucketWebsite GetEncryptionConfiguration GetLifecycleConfiguration GetReplicationConfiguration ListBucket \
    ListTagsForResource";

/// Each type, and the action that writes it.
const SETTINGS: [(&str, &str); 6] = [
    ("aws_s3_bucket_versioning", "PutBucketVersioning"),
    ("aws_s3_bucket_server_side_encryption_configuration", "PutEncryptionConfiguration"),
    ("aws_s3_bucket_public_access_block", "PutBucketPublicAccessBlock"),
    ("aws_s3_bucket_lifecycle_configuration", "PutLifecycleConfiguration"),
    ("aws_s3_bucket_logging", "PutBucketLogging"),
    ("aws_s3_bucket_policy", "PutBucketPolicy"),
];

pub fn s3_arn(policy: &PolicyBuilder, path: &str) -> String {
    let account = policy.cluster.account.as_deref().unwrap_or(OWN_ACCOUNT);
    format!("arn:{}:s3:::{}", policy.cluster.partition(), path.replace(OWN_ACCOUNT, account))
}

pub fn backend(policy: &mut PolicyBuilder) {
    let cluster = policy.cluster;
    let Some(bucket) = &cluster.state.bucket else { return };
    let states = format!("{}/{}/*.tfstate", bucket.name, bucket.directory(&cluster.name));
    let [whole, objects, locks] =
        [&bucket.name, &states, &format!("{states}.tflock")].map(|path| s3_arn(policy, path));
    policy.read(
        Grant::new("Distinguishes a missing state from a forbidden one", "s3", "ListBucket").on([whole]),
    );
    policy.read(Grant::new("Reads the state", "s3", "GetObject").on([objects.clone()]));
    policy.write(Grant::new("Writes the state", "s3", "PutObject").on([objects]));
    if bucket.lock_table.is_none() || policy.cluster.state.create {
        policy.read(Grant::new("Locks the state", "s3", "GetObject PutObject DeleteObject").on([locks]));
    }
    if let Some(key) = &bucket.kms_key {
        let grant =
            Grant::new("Decrypts and encrypts the state and its lock", "kms", "Decrypt GenerateDataKey");
        // In China the name ends in `.cn`.
        let through = format!("s3.{}.amazonaws.com*", bucket.region);
        policy.read(grant.on([key.clone()]).when_matches("StringLike", "kms:ViaService", &[&through]));
    }
    let Some(table) = &bucket.lock_table else { return };
    // The backend looks for the table in the account of its own identity.
    let account = match (bucket.role.as_deref().and_then(Arn::parse), &cluster.assume_role) {
        (Some(role), _) => role.account,
        (None, Some(_)) => "*",
        (None, None) => cluster.account.as_deref().unwrap_or("*"),
    };
    let table = format!("arn:{}:dynamodb:{}:{account}:table/{table}", cluster.partition(), bucket.region);
    let on_table = |reason, actions| Grant::new(reason, "dynamodb", actions).on([table.clone()]);
    let on_item = |reason, actions, key: &str| {
        on_table(reason, actions).when_matches("ForAllValues:StringLike", "dynamodb:LeadingKeys", &[key])
    };
    let checksums = format!("{states}-md5");
    policy.read(on_item("Locks the state", "GetItem PutItem DeleteItem", &states));
    policy.read(on_item("Reads the state's checksum", "GetItem", &checksums));
    policy.write(on_item("Writes the state's checksum", "PutItem", &checksums));
}

/// What `state/` creates.
pub fn buckets(policy: &mut PolicyBuilder) {
    let stack = policy.stack;
    for table in stack.of_type("aws_dynamodb_table") {
        let resource = format!("table/{}", stack.pattern(table, "name"));
        let arn = policy.arn_in(state::region(policy.cluster), "dynamodb", &resource);
        let on_table = |reason, actions| Grant::new(reason, "dynamodb", actions).on([arn.clone()]);
        let reads = "DescribeContinuousBackups DescribeTable DescribeTimeToLive ListTagsOfResource";
        policy.read(on_table("Reads the lock table", reads));
        policy.write(on_table("Creates the lock table", "CreateTable TagResource UntagResource"));
    }
    for bucket in stack.of_type("aws_s3_bucket") {
        let arn = s3_arn(policy, &stack.pattern(bucket, "bucket"));
        let on_bucket = |reason, actions| Grant::new(reason, "s3", actions).on([arn.clone()]);
        policy.read(on_bucket("Reads a bucket's settings", BUCKET_READS));
        policy
            .write(on_bucket("Creates a bucket", "CreateBucket PutBucketTagging TagResource UntagResource"));
        let id = format!("{}.id", bucket.address);
        for (kind, action) in SETTINGS {
            if stack.of_type(kind).iter().any(|setting| setting.has_value("bucket", &id)) {
                policy.write(on_bucket("Creates a bucket", action));
                if kind.ends_with("access_block") {
                    policy.read(on_bucket("Reads a bucket's settings", "GetBucketPublicAccessBlock"));
                }
            }
        }
    }
}
