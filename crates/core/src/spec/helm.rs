//! `helm`.

use super::section::section;
use super::{ChartValues, List, Named, ValuesFile};

section! {
    Helm {
        /// A mirror, `https://` or `oci://`, for every chart that does not set its own repository.
        repository: String,
        /// Your own releases, by name.
        releases: Named<Release>,
    }
}

section! {
    Release {
        /// The chart's name. Default: the release's.
        chart: String,
        /// The chart's exact version. Required.
        version: String,
        /// The Helm repository, `https://` or `oci://`. Required unless `helm.repository` is given.
        repository: String,
        /// It is created if it does not exist, and is kept when the release is removed. Default: the release's name.
        namespace: String,
        /// How many seconds its pods may take to become ready before the release is rolled back. Default: 600.
        timeout_seconds: u32,
        /// The releases and add-ons that must be ready before this one is installed.
        depends_on: List<String>,
        /// TCP ports of its pods that the API server calls, as for a webhook. 443 and 10250 are always open.
        #[on(Eks)]
        ports: List<String>,
        /// Files of values, relative to the spec that names them. Each overrides those before it, and `values` overrides all.
        values_files: List<ValuesFile>,
        /// The chart's values. Any of them may be `{terraform: EXPRESSION}`.
        values: ChartValues,
        /// Values that stay out of the spec and the output directory, by their `helm --set` path. The Terraform state contains them.
        secret_values: Named<SecretValue>,
    }
}

section! {
    SecretValue {
        /// The environment variable to read whenever `plan` or `up` runs.
        env: String,
        /// The name or ARN of a secret in AWS Secrets Manager. Its current version is read.
        #[on(Eks, Kops)]
        aws_secret: String,
        /// The name or ARN of a parameter in AWS Systems Manager Parameter Store.
        #[on(Eks, Kops)]
        ssm_parameter: String,
        /// A secret in Google Secret Manager, as `NAME` or `projects/PROJECT/secrets/NAME`. Its latest version is read.
        #[on(Gce)]
        google_secret: String,
        /// The key to read, if the secret is a JSON object. Default: the whole secret.
        key: String,
    }
}
