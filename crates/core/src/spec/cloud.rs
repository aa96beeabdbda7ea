//! `aws`, `gce` and `state`.

use super::Reference;
use super::read::choice;
use super::section::section;

section! {
    Aws {
        /// The 12-digit account ID. Credentials for any other account are refused. Default: that of `assumeRole`, or else of the first `up`.
        account: String,
        /// The ARN of a role that terrakeel, Terraform's providers, kops and the kubeconfig assume. Default: none, so they act as your credentials.
        assume_role: String,
        /// The path of every role and instance profile that terrakeel creates, such as `/platform/`. Default: `/`.
        iam_path: String,
        /// What the name of every role, policy and instance profile that terrakeel creates starts with. It is not repeated in a name that already has it.
        name_prefix: String,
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
        /// The S3 or Cloud Storage bucket. Keys have the cluster's name, so clusters can share it.
        bucket: String,
        /// What the keys start with, before the cluster's name, such as `prod/eks`. Default: nothing.
        prefix: String,
        /// The ARN of a role to assume for the state and its locks. Default: none, or with `create`, `aws.assumeRole`.
        #[on(Eks, Kops)]
        role: String,
        /// The KMS key that encrypts the state: its ARN, or on Google Cloud its resource name. Default: a key of the storage service.
        kms_key: String,
        /// The bucket's region. Default: the cluster's.
        region: String,
        /// Whether to create the bucket and, on AWS, its access log bucket and the lock table. `down` does not delete them. Default: false.
        create: bool,
        /// A DynamoDB table for state locking. Default: S3's native locking.
        #[on(Eks, Kops)]
        lock_table: String,
    }
}
