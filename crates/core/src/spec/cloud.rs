//! `aws`, `gce` and `state`.

use super::Reference;
use super::read::choice;
use super::section::section;

section! {
    Aws {
        /// The 12-digit account ID. Credentials for any other account are refused. Default: the account of the first `up`.
        account: String,
        /// The ARN of the permissions boundary for every role that terrakeel creates.
        permissions_boundary: Reference,
    }
}

section! {
    Gce {
        /// The project ID. Required.
        project: String,
        /// How Ansible reaches the instances: through a jump host (the default), Identity-Aware Proxy, or a public address on each.
        ssh: SshRoute,
    }
}

choice!(SshRoute { Bastion = "bastion", Iap = "iap", Direct = "direct" });

section! {
    State {
        /// The S3 or Cloud Storage bucket. Keys start with the cluster's name, so clusters can share it.
        bucket: String,
        /// The bucket's region. Default: the cluster's.
        region: String,
        /// Whether to create the bucket and, on AWS, its access log bucket and the lock table. `down` does not delete them. Default: false.
        create: bool,
        /// A DynamoDB table for state locking. Default: S3's native locking.
        #[on(Eks, Kops)]
        lock_table: String,
    }
}
