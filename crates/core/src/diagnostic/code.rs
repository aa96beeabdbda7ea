//! Diagnostic codes, each with its cause and remedy. Scripts match on the codes, so none is ever renamed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::audit::registry::with_checks;

/// What `terrakeel explain CODE` prints, and what docs/reference/diagnostics.md is generated from.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Explanation {
    #[serde(skip)]
    pub topic: &'static str,
    pub code: Code,
    pub cause: &'static str,
    pub remedy: &'static str,
}

macro_rules! codes {
    (
        checks: [$($check:ident)*]
        $($topic:literal { $($name:ident { cause: $cause:literal, remedy: $remedy:literal, })+ })+
    ) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Code {
            $($($name,)+)+
            $($check,)*
        }

        impl Code {
            /// The codes of the audit checks.
            pub const WAIVABLE: [Self; [$(Self::$check),*].len()] = [$(Self::$check),*];
        }

        /// Every code except those of the audit checks, which are explained in their own files.
        pub(crate) const EXPLANATIONS: &[Explanation] =
            &[$($(Explanation { topic: $topic, code: Code::$name, cause: $cause, remedy: $remedy },)+)+];
    };
}

macro_rules! declare_codes { ($($module:ident => $check:ident,)*) => { codes! {
    checks: [$($check)*]

    "The command line" {
        Usage {
            cause: "The command-line arguments are invalid.",
            remedy: "Run the command with `--help`, which lists its flags and shows examples.",
        }
    }

    "Reading a spec" {
        Io {
            cause: "A file cannot be read or written.",
            remedy: "Check the path that the message names, its permissions and the free disk space. \
                `init`, `import` and `backup` do not overwrite a file, so name another. Remove any link \
                that leads out of the output directory.",
        }
        YamlSyntax {
            cause: "The file is not valid YAML, or uses a YAML feature that specs do not support.",
            remedy: "Correct the line that is shown, or the one above it. Indent with spaces, quote a \
                value that contains `: ` or starts with `*`, `!` or `{`, and keep one document in each \
                file.",
        }
        LimitExceeded {
            cause: "The input is too large, is nested too deeply, expands too much, or has too many errors \
                to show.",
            remedy: "Check that you named the right file. If there are too many errors, fix those that are \
                shown and run the command again. If the spec exceeds a limit, list less in it or split the \
                cluster.",
        }
        DuplicateKey {
            cause: "A key appears twice, so one of its values would be lost.",
            remedy: "Combine the two entries, or remove one. The message gives the line of the first.",
        }
        UnknownField {
            cause: "The spec has no such field.",
            remedy: "Use the name that the message suggests, and check the indentation, which decides the \
                section that a field is in. `terrakeel schema` lists every field.",
        }
        MissingField {
            cause: "A required field is missing, or an environment variable that `secretValues` reads is \
                not set.",
            remedy: "Add the field as the message shows it. `extends` does not inherit `name`. For an \
                environment variable, export it before you run the command.",
        }
        InvalidValue {
            cause: "A value has the wrong type, or is not one that the field accepts.",
            remedy: "Write the value in the form that the message gives. If the file is for eksctl or \
                kops, convert it with `terrakeel import`.",
        }
        AmbiguousValue {
            cause: "Helm and Kubernetes would misread an unquoted value, such as `no` or `0644`.",
            remedy: "Quote the value if you mean text. Otherwise write it in its plain form, such as \
                `false` for `no`, or `420` for `0644`.",
        }
        InvalidExtends {
            cause: "`extends` names a file that does not exist, or forms a cycle.",
            remedy: "Name one file, by its path relative to the spec that extends it, and remove any \
                `extends` that leads back to the same spec.",
        }
    }

    "Checking a spec" {
        IneffectiveField {
            cause: "A field or a flag would have no effect here.",
            remedy: "Remove the field or the flag. If you need its effect, change the setting that the \
                message names as the reason.",
        }
        ConflictingFields {
            cause: "Two fields contradict each other.",
            remedy: "Decide which of the two you mean, and change or remove the other. Either may come \
                from a file that the spec extends.",
        }
        Duplicate {
            cause: "An item is listed twice, or two names produce the same Terraform address.",
            remedy: "Remove one of the items, or rename it. Terraform addresses ignore case and \
                punctuation, so `web-a` and `web_a` count as the same name.",
        }
        NotInCatalog {
            cause: "A version, region, machine type or add-on is misspelt, or is newer than terrakeel's \
                catalog.",
            remedy: "Check the spelling. If the name is right and only newer than this terrakeel, you can \
                continue despite a warning, or update terrakeel. Install a Helm chart with \
                `helm.releases`, not `addons`.",
        }
        InvalidZone {
            cause: "The zone is in another region, or the cluster cannot use it.",
            remedy: "Use zones of the cluster's region, and at least two on EKS. A pool can use only the \
                zones in which the network has a subnet for it.",
        }
        InvalidRange {
            cause: "A CIDR is malformed, has host bits set, or is too large or too small.",
            remedy: "Write a network address and a prefix length, such as `10.0.0.0/16`, of a size that \
                the message allows. A single address is a `/32`. A subnet must lie inside the VPC.",
        }
        OverlappingRanges {
            cause: "Two CIDRs overlap.",
            remedy: "Give the VPC, the pods and the Services separate CIDRs, with `network.cidr`, \
                `network.podCidr` and `network.serviceCidr`, and give each subnet its own part of the VPC. \
                Choose them before you create the cluster.",
        }
        NoWayOut {
            cause: "Nodes would have no egress route to the API or to image registries.",
            remedy: "Give private subnets a NAT gateway with `network.nat`, or put the pool in public \
                subnets. For an EKS cluster with no internet access, set `network.isolated: true` and keep \
                the API's private endpoint on.",
        }
        NeedsExistingVpc {
            cause: "An existing security group or target group cannot be used with a new VPC.",
            remedy: "Use the resource's VPC, with `network.vpc` and `network.subnets`. Alternatively, \
                declare the resource in your own `.tf` file in `infra/`, and refer to it with `{terraform: \
                EXPRESSION}`.",
        }
        ReservedLabel {
            cause: "terrakeel, kops or Karpenter sets this label or tag itself, or the kubelet is not \
                allowed to set it, so the node would never register.",
            remedy: "Use a key of your own, such as `role` or `example.com/role`. terrakeel already labels \
                each node with its pool.",
        }
        MixedMachineTypes {
            cause: "A pool's machine types differ in architecture or accelerator, so no single AMI suits \
                them.",
            remedy: "Give each architecture and each kind of accelerator a pool of its own.",
        }
        InvalidSize {
            cause: "A pool's sizes do not satisfy min <= desired <= max or exceed a limit, or no node \
                could run CoreDNS and the add-ons.",
            remedy: "Correct the pool's `size`. Keep at least one node that CoreDNS can run on: its pool \
                must not start empty, and must have no taint except `CriticalAddonsOnly`.",
        }
        InheritedAttachment {
            cause: "`extends` or `import` carries over another cluster's target groups, hosts, API address \
                or other resources.",
            remedy: "Give the new cluster its own value for the field. After `import`, remove \
                `targetGroups` until your workloads run on the new cluster, because its nodes receive \
                traffic as soon as they join.",
        }
        InvalidPrincipal {
            cause: "The ARN is not an IAM principal that can authenticate to a cluster.",
            remedy: "Write the ARN of the IAM role or user itself, including its path, and not that of a \
                group or of an assumed-role session. Nodes need a role.",
        }
        CreatorIsAdmin {
            cause: "The spec names no admin, so whoever creates the cluster becomes its admin.",
            remedy: "Add an entry with `role: admin` under `access`. Alternatively, accept it with \
                `eks.creatorAdmin: true` or `kops.creatorAdmin: true`.",
        }
    }

    "Importing" {
        NotImportable {
            cause: "The files are not in a supported format, or describe a cluster that a spec cannot \
                express.",
            remedy: "Name an eksctl `ClusterConfig`, or the output of `kops get all -o yaml`. Run a \
                template through its template engine first. If too little can be converted, start from \
                `terrakeel init` and copy the settings.",
        }
        MissingVariable {
            cause: "A placeholder in the source has no value.",
            remedy: "Pass `--var NAME=VALUE` for each placeholder.",
        }
        FieldsDropped {
            cause: "Some fields of the source could not be converted.",
            remedy: "Read the note on each dropped field in the report, and add what you need to the spec \
                or to your own `.tf` file. With `--strict`, nothing was written; leave that flag out to \
                get the spec.",
        }
        LiveCluster {
            cause: "The spec has the same name as the source's cluster, so `up` refuses while that cluster \
                exists.",
            remedy: "Import again with `--name`, to describe a new cluster beside the old one. To take \
                over a running eksctl cluster, use `terrakeel adopt`.",
        }
    }

    "Pricing" {
        InvalidPrices {
            cause: "The file given to `--prices` is not a price table, or has no prices for this \
                cluster.",
            remedy: "Correct the line that is shown. A table needs a `source DATE NAME` line, a `regions` \
                line that includes the cluster's region, and an `ITEM PRICE` line for each item.",
        }
        PriceUnknown {
            cause: "An item has no price in the table, so the total is too low.",
            remedy: "Look up the price, write the lines that the message shows into a file, and pass it \
                with `--prices`.",
        }
    }

    "The output directory" {
        ForeignFolder {
            cause: "The output directory belongs to another cluster, region or spec.",
            remedy: "A cluster cannot be renamed or moved, so restore the spec's `name`, `platform` and \
                `region`. For a second cluster, use another name and directory. If the directory was never \
                applied, you can delete it.",
        }
        NewerFolder {
            cause: "The output directory was written by a newer terrakeel.",
            remedy: "Update terrakeel to at least the version that the message names. An older release \
                would undo the newer one's changes.",
        }
        InvalidLock {
            cause: "`terrakeel.lock` is missing or cannot be read.",
            remedy: "Restore the file from version control. If it has merge markers, keep the side that \
                was applied last. If the directory was never applied, delete the directory and render it \
                again.",
        }
        MergeConflict {
            cause: "A manual edit and the spec change the same lines, or a new file would overwrite one of \
                yours.",
            remedy: "Nothing was written. Run `terrakeel render --prefer edits` to keep your lines, or \
                `--prefer spec` to take the spec's. If terrakeel needs the name of one of your own files, \
                rename that file.",
        }
        InvalidHcl {
            cause: "A file in the output directory is not valid HCL.",
            remedy: "Correct the line that is shown, or restore the file from version control. Nothing was \
                written.",
        }
        Busy {
            cause: "Another run has locked the output directory or the Terraform state, or holds the \
                cluster's Lease.",
            remedy: "Wait until the other run has finished. The directory's lock ends with its process, \
                and a Lease expires by itself. Release a state lock with the `force-unlock` command in the \
                message only if you are certain that its run is dead.",
        }
    }

    "Tools and services" {
        EngineMissing {
            cause: "OpenTofu or Terraform is not installed, or is too old.",
            remedy: "Install OpenTofu or Terraform 1.10 or later and put it on PATH, or name it with \
                `--engine` or `TERRAKEEL_ENGINE`. `terrakeel doctor` says how to install it.",
        }
        ToolMissing {
            cause: "kops, Ansible, ssh, gcloud or kubectl is not on PATH, or its version does not suit the \
                cluster.",
            remedy: "Run `terrakeel doctor`, which lists the tools that the spec needs and says how to \
                install each. If kops differs from the version in `terrakeel.lock`, install that version, \
                or pass `--update` and accept that every machine is replaced.",
        }
        EngineFailed {
            cause: "OpenTofu or Terraform reported an error.",
            remedy: "Fix the cause that the message quotes, and run the same command again; finished work \
                is kept. The full output is in `logs/` in the output directory, and `--verbose` shows it \
                as it arrives.",
        }
        EngineWarning {
            cause: "OpenTofu or Terraform reported a warning.",
            remedy: "The run continues. If the warning is about one of your own files or edits, correct \
                that. If it is about generated code, a newer terrakeel may remove it.",
        }
        AnsibleFailed {
            cause: "A playbook failed.",
            remedy: "Fix the cause on the host that the message names, and run the same command again; \
                finished work is kept. The full output is in `logs/` in the output directory, and \
                `--verbose` shows it as it arrives.",
        }
        KubeletFailed {
            cause: "The kubelet on a host does not start. The message quotes the line with which it exits.",
            remedy: "Correct the setting that the line names, under `kubelet` in the spec or on the host, and run \
                the same command again; finished work is kept. `terrakeel diagnose` reads the journals of \
                every host.",
        }
        KopsFailed {
            cause: "kops reported an error, or its output cannot be parsed.",
            remedy: "Fix the cause that the message quotes, and run the same command again. If the output \
                cannot be parsed, use the kops of the cluster's Kubernetes version, or update terrakeel. \
                The full output is in `logs/` in the output directory.",
        }
        Credentials {
            cause: "The cloud credentials are missing or have expired.",
            remedy: "On AWS, set `AWS_PROFILE` or the access keys, renew the session with `aws sso login`, \
                and check this machine's clock. On Google Cloud, run `gcloud auth application-default \
                login`. `terrakeel doctor` tests the credentials.",
        }
        AwsFailed {
            cause: "A call to AWS failed.",
            remedy: "If the call was denied, allow the action that the message names; `terrakeel explain \
                deployer` prints the whole policy. Otherwise check the network, the region, `HTTPS_PROXY` \
                and `AWS_ENDPOINT_URL`, and run the command again.",
        }
        GoogleFailed {
            cause: "A call to Google Cloud failed.",
            remedy: "Check `gce.project`, that the API is enabled in that project, and that your account \
                has the roles that `terrakeel explain deployer` lists. Then run the command again.",
        }
        KubernetesFailed {
            cause: "The Kubernetes API is unreachable, or rejected a request.",
            remedy: "Check that `api.allow` has this machine's public address or, for a private API, that \
                there is a route into its network. Use the credentials of an admin. To repair a cluster \
                whose API is down, make sure that nobody else is changing it, and run `terrakeel up \
                --skip-lease`.",
        }
        TunnelFailed {
            cause: "No session of Session Manager could be opened through the cluster's jump host.",
            remedy: "Check that the jump host is running, and that it reaches Session Manager through NAT \
                or VPC endpoints. If it is gone, `terrakeel up --skip-lease` creates it again.",
        }
        CallerLockedOut {
            cause: "The caller cannot authenticate to the Kubernetes API, or could not after the change.",
            remedy: "Use the credentials of an admin, or add your own role under `access` with `role: \
                admin`. To remove your own access, have an admin who stays apply the change.",
        }
        InvalidKubeconfig {
            cause: "The existing kubeconfig cannot be parsed, so merging into it would lose its \
                contents.",
            remedy: "Your kubeconfig was not changed. Repair it, or point `KUBECONFIG` to another file. If \
                it is the one in the output directory, delete it, and terrakeel fetches it again.",
        }
        Interrupted {
            cause: "The run was interrupted.",
            remedy: "Run the same command again. It plans from what exists, so finished work is kept.",
        }
    }

    "Hosts" {
        HostUnreachable {
            cause: "SSH cannot connect or log in, or the host key has changed.",
            remedy: "Check that the host is running, and check its address, the user and the key; on \
                Compute Engine, also `ssh.allow`. If it was reinstalled, remove its old key from \
                `ansible/known_hosts`. `--skip-unreachable` continues without it where that is safe.",
        }
        NoSudo {
            cause: "The SSH user cannot run sudo without a password.",
            remedy: "Install sudo on the host, and put `USER ALL=(ALL) NOPASSWD:ALL` in a file in \
                `/etc/sudoers.d`.",
        }
        UnsupportedSystem {
            cause: "The playbooks do not support the host's operating system or architecture, or the host \
                lacks something that they need.",
            remedy: "Use Debian 12 or 13, Ubuntu 22.04 or later, or Raspberry Pi OS, on amd64 or arm64, \
                with systemd and Python 3.10 or later. Install any kernel module or package that the \
                message names.",
        }
        HostTooSmall {
            cause: "A control plane node has fewer than two CPUs, or too little memory.",
            remedy: "Use a larger machine, or make it a worker. On AWS, use at least `t3.medium`; on \
                Compute Engine, `e2-medium`.",
        }
        DuplicateHost {
            cause: "Two hosts are the same machine, or have the same address or host name.",
            remedy: "List each machine once, and give each its own address and host name.",
        }
        CgroupUnsupported {
            cause: "The memory cgroup is disabled, or the host has cgroup v1 and this kubelet requires \
                v2.",
            remedy: "Add the setting that the message names to the kernel's command line, and reboot: \
                `cgroup_enable=memory` for the memory cgroup, or `systemd.unified_cgroup_hierarchy=1` for \
                cgroup v2.",
        }
        InvalidNetwork {
            cause: "The hosts' addresses do not work with the virtual IP, the pod network or the cluster's \
                CIDRs.",
            remedy: "Choose an unused `api.virtualIP` in the subnet that all control plane nodes share, \
                and pod and Service CIDRs that overlap no host's subnet. `cni: bridge` needs all nodes in \
                one subnet. A `nodeAddress` must be one that the host has.",
        }
        ForeignHost {
            cause: "The host belongs to another cluster.",
            remedy: "Check the host's address. If the cluster is yours, restore `ansible/ca.crt` from \
                version control. Run `kubeadm reset` on the host only if its other cluster no longer needs \
                it.",
        }
        UnsafeInit {
            cause: "Running `kubeadm init` could create a second cluster beside the existing one.",
            remedy: "Check the addresses of the control plane hosts, and make all of them reachable. If \
                all control plane nodes are lost, restore a backup with `terrakeel restore`, or run \
                `terrakeel down` to start again.",
        }
        StrayNode {
            cause: "The cluster has a node, a node group or an etcd member that the spec does not list.",
            remedy: "terrakeel leaves it alone. Add it to the spec, or drain it and remove it with the \
                command in the message.",
        }
        RenamedHost {
            cause: "A host's name in the spec differs from that of its Node, which cannot be renamed.",
            remedy: "The host keeps working under its old name. To get a Node with the new name, remove \
                the host from the spec, run `terrakeel up`, and add it again.",
        }
        QuorumAtRisk {
            cause: "etcd has lost quorum, would lose it with this change, or cannot list its members.",
            remedy: "Repair the unhealthy control plane node first, and change one control plane node at a \
                time. If quorum is lost, bring a lost node back with its disk, or restore a backup with \
                `terrakeel restore`.",
        }
    }

    "Backups and certificates" {
        WrongPlatform {
            cause: "The command does not apply to this platform.",
            remedy: "`backup`, `restore` and `certs` are for `platform: hosts` and `platform: gce`. Check \
                that you named the right spec. EKS and kops manage etcd and the certificates themselves.",
        }
        InvalidBackup {
            cause: "The file is missing, is not a backup, or is corrupt or truncated.",
            remedy: "Name an archive that `terrakeel backup` wrote, or one on a control plane node as \
                `NODE:PATH`. If it is damaged, use another copy or another backup.",
        }
        NewerBackup {
            cause: "The backup was written by a newer terrakeel.",
            remedy: "Restore it with the version of terrakeel that wrote it, or a later one.",
        }
        ForeignBackup {
            cause: "The backup's cluster name or CA belongs to another cluster.",
            remedy: "Use a backup of this cluster, or the spec of the backup's cluster. To replace this \
                cluster with another of the same name, run `terrakeel down` first.",
        }
        BackupMismatch {
            cause: "The spec and the backup differ in the Kubernetes version, a CIDR or a file of the API \
                server.",
            remedy: "Set the spec to the backup's values, which the message gives, and restore. `terrakeel \
                up` can upgrade the cluster afterwards.",
        }
        UnsafeRestore {
            cause: "A control plane node that the restore cannot reset may still be running etcd, or its \
                data cannot be backed up first.",
            remedy: "List the node in the spec and make it reachable, so that it is reset. Otherwise run \
                `kubeadm reset` on it, or shut it down for good and remove it from the spec. If its data \
                cannot be backed up and you do not need it, pass `--discard-present-data`.",
        }
        BackupFailed {
            cause: "A control plane node could not write its last scheduled backup, or could not copy it off the host.",
            remedy: "Read `journalctl -u terrakeel-backup` on that node. `systemctl start terrakeel-backup` tries again.",
        }
        BackupOverdue {
            cause: "A control plane node has recorded no backup for longer than `backups.schedule` allows.",
            remedy: "Run `terrakeel up`, which repairs the timer, and read `journalctl -u terrakeel-backup` on that node.",
        }
        CertificateExpiring {
            cause: "A certificate expires within 30 days, or a CA within a year.",
            remedy: "With kubeadm, run `terrakeel certs --renew`. That does not renew a CA: for one, \
                follow the Kubernetes guide to rotating CA certificates.",
        }
        CertificateExpired {
            cause: "A certificate or the package signing key has expired, or cannot be read.",
            remedy: "With kubeadm, run `terrakeel certs --renew`. Copy a missing CA from another control plane \
                node, and replace an expired one by hand, as the Kubernetes guide to rotating CA certificates \
                describes. For the signing key, add the newest minor version's `Release.key` to your mirror.",
        }
    }

    "Adoption" {
        NotAdoptable {
            cause: "The cluster was not created by eksctl, is being updated, or cannot be expressed as a \
                spec.",
            remedy: "If a stack is being updated, wait and try again. Otherwise change what the message \
                names, or create a new cluster beside the old one with `terrakeel import --name`.",
        }
        NotAdopted {
            cause: "One of the cluster's resources will not be imported into Terraform, or is not in the \
                state yet.",
            remedy: "Run `terrakeel up` before you release the stacks. Import any remaining resource in \
                your own file in `infra/`, or pass `--leave STACK/ID` to keep it running with no owner.",
        }
        UnsafeAdoption {
            cause: "The plan that adopts a cluster would also delete, replace or update one of its \
                resources.",
            remedy: "Undo your edits to the spec and the output directory, run `terrakeel up` to adopt the \
                cluster as it is, and make the edits afterwards. Let a node group finish any update \
                first.",
        }
        StackFailed {
            cause: "One of eksctl's CloudFormation stacks cannot be updated or deleted.",
            remedy: "Run `aws cloudformation describe-stack-events` for the stack, and fix the cause. If \
                another stack imports one of its exports, give that stack the value itself. Then run \
                `terrakeel adopt --release-stacks` again.",
        }
    }

    "Guards" {
        WrongAccount {
            cause: "The credentials are for a different account than the cluster's.",
            remedy: "Set `AWS_PROFILE`, or the access keys, to the account that the message names. For a \
                new cluster in this account, use another spec with its own `name` and state.",
        }
        StateMismatch {
            cause: "The state is another cluster's, is not where the spec says, was not saved, or exists \
                twice.",
            remedy: "Restore `name`, `region` and `state` in the spec, or give a new cluster its own \
                `name` or `state.bucket`. If the state was not saved, keep `errored.tfstate`, fix the \
                cause, and run `terrakeel up` in the same checkout, which stores it.",
        }
        ModuleOutput {
            cause: "With `terraform.module`, your own root modules have the state, and terrakeel applies \
                nothing.",
            remedy: "Plan and apply in those root modules. To give them a running cluster, run \
                `terrakeel render --hand-over`, and use the `moved` blocks that it writes.",
        }
        UnmanagedCluster {
            cause: "A cluster with this name exists, but it is not the one in the Terraform state.",
            remedy: "For a new cluster, choose another `name`. If terrakeel created this one, restore its \
                state, or `state` in the spec. If eksctl did, take it over with `terrakeel adopt`.",
        }
        ClusterNotFound {
            cause: "No cluster with this name exists.",
            remedy: "Check the account and the region, or create the cluster with `terrakeel up`. If it \
                exists, get the committed output directory from whoever created it.",
        }
        ProtectedResource {
            cause: "The run would cause an outage, or delete something that the spec cannot bring back, \
                such as a volume or a pod with no controller.",
            remedy: "If you did not intend that, undo the change that causes it. If you did, pass \
                `--allow-destroy ADDRESS` for each, or type it at the prompt; `--yes` is not enough. To \
                delete something that has deletion protection, turn that off and run `terrakeel up` first.",
        }
        InvalidManifest {
            cause: "A kops manifest has a field that kops ignores, or lacks one that protects Terraform's \
                resources.",
            remedy: "Undo the edit in `kops/` or in `infra/kops.tf`. To set a field of kops that the spec \
                lacks, use `kops.cluster` or a pool's `kops`.",
        }
        ImpossibleChange {
            cause: "The change cannot be applied to a running cluster.",
            remedy: "Restore the old value, or take the intermediate steps that the message gives. For a \
                setting that is fixed at creation, create a new cluster and move the workloads to it.",
        }
        StalePlan {
            cause: "The saved plan no longer matches the spec, the output directory or the Terraform \
                state.",
            remedy: "Plan again and review the new plan. Apply a saved plan with the same spec, output \
                directory, account and versions of terrakeel and Terraform that made it.",
        }
        RootPending {
            cause: "A stage, such as the `kubernetes/` root module, cannot be planned until an earlier one \
                is applied.",
            remedy: "Run `terrakeel plan --save FILE` again now that the earlier stage is applied, review \
                the plan, and apply it. `terrakeel up` without `--plan` takes all stages in one run.",
        }
        NotConfirmed {
            cause: "The change was not confirmed.",
            remedy: "Run the command again and type the word that it asks for. Where there is no terminal, \
                as in CI, pass `--yes`.",
        }
        NotRolled {
            cause: "Running instances keep their old settings until they are replaced.",
            remedy: "On Compute Engine, rename the pool to replace its workers. On EKS, give a pool that \
                has its own `image` one for the new version. On kops, run `terrakeel up` again once the \
                control plane has applied the change.",
        }
        DrainBlocked {
            cause: "Pods were not evicted in time, or a pod disruption budget would prevent their \
                eviction.",
            remedy: "Add replicas, relax the pod disruption budget, or add capacity for the pods \
                elsewhere. Then run the command again, with a longer `--timeout` if the pods stop slowly. \
                After a timeout, the node stays cordoned.",
        }
        RemovedApi {
            cause: "A client still calls an API that the new Kubernetes version removes.",
            remedy: "Move the callers to a newer version of the API before you upgrade. The API server's \
                audit log names them, in events with the annotation `k8s.io/removed-release`.",
        }
        EksInsight {
            cause: "One of the checks that EKS runs for an upgrade or a rollback does not pass.",
            remedy: "Read it with `aws eks describe-insight`, repair the cause, and run `aws eks \
                start-insights-refresh`. A call to a removed API counts for 30 days.",
        }
        UpgradeUnchecked {
            cause: "The preflight checks of an upgrade could not read the cluster, and `--skip-lease` lets the \
                run continue without them.",
            remedy: "Restore access to the Kubernetes API, and run the command without `--skip-lease`. Otherwise \
                look for blocking disruption budgets and calls to removed APIs yourself.",
        }
        Drift {
            cause: "The running cluster or the output directory differs from the spec.",
            remedy: "`terrakeel plan` shows what `up` would change in the cluster, and `terrakeel render \
                --check` shows how the output directory differs. Put what should stay into the spec, run \
                `terrakeel up`, and commit the output directory.",
        }
        UnmanagedAdmin {
            cause: "Someone is an admin of the cluster through an access policy, a row of aws-auth, an identity \
                mapping or a binding to `cluster-admin` that Terraform does not manage.",
            remedy: "If that access is meant, list the principal under `access`, or declare it in a Terraform \
                file of your own. Otherwise remove it as the message says.",
        }
        UnmanagedPort {
            cause: "One of the cluster's security groups, or its VPC on Compute Engine, has an ingress rule \
                that Terraform does not manage. `plan` does not show such a rule, and `up` does not remove it.",
            remedy: "Remove the rule as the message says. If the port has to stay open, add it to `firewall` \
                and run `terrakeel up`.",
        }
        Unhealthy {
            cause: "The API, nodes, add-ons or Helm releases are not healthy.",
            remedy: "`terrakeel status` names what is unhealthy, and `terrakeel diagnose` \
                says why. Fix that and run `terrakeel up` again. If the cluster is only slow, pass a \
                longer `--timeout`.",
        }
        SmokeFailed {
            cause: "The pods of `status --smoke` did not start, or could not reach each other, a Service \
                or DNS.",
            remedy: "If the pods did not start, check that the nodes can pull BusyBox, or name a copy with \
                `--smoke-image`. If they could not connect, check the CNI plugin, kube-proxy, CoreDNS and \
                any firewall between the nodes.",
        }
        ResourceInUse {
            cause: "The run would delete a security group, a subnet, an internet gateway or a VPC that something \
                else still uses. AWS refuses that with `DependencyViolation`.",
            remedy: "Move or delete the network interface, instance, load balancer or rule that the message \
                names, and run the command again. terrakeel itself deletes only what the cluster created.",
        }
        LeftOver {
            cause: "A resource that the cluster created outside Terraform is orphaned.",
            remedy: "The resource may still be billed. Copy any data that you need, and delete it in the \
                cloud's console. If load balancers or instances hold up `down`, delete them and run \
                `terrakeel down --skip-kubernetes`.",
        }
        PolicyInexact {
            cause: "The deployer's policy has a wildcard for a value that is unknown offline, or misses a \
                resource.",
            remedy: "Narrow the wildcard by hand, or write the ID or ARN in the spec. Add the permissions \
                of any resource that the message says is left out.",
        }
    }

    "Running an audit" {
        InvalidPlan {
            cause: "The file is not the JSON of a Terraform plan or state.",
            remedy: "Pass the output of `tofu show -json` or `terraform show -json`, not the plan file or \
                the state file itself. If `plan` or `up` reports this, update terrakeel, or choose another \
                release of Terraform with `--engine`.",
        }
        NoCluster {
            cause: "The plan or state has no cluster that the audit recognises.",
            remedy: "Audit the root module that creates the cluster. If you pass `--spec`, pass the spec \
                of that cluster.",
        }
        UnusedWaiver {
            cause: "A waiver matches no finding.",
            remedy: "Remove the waiver if the finding is fixed. Otherwise correct its code or its \
                address.",
        }
    }
}}}

with_checks!(declare_codes);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_read_and_written_in_kebab_case() {
        for (code, text) in
            [(Code::NoWayOut, "no-way-out"), (Code::FlowBlocked, "flow-blocked"), (Code::Imdsv1, "imdsv1")]
        {
            assert_eq!(code.to_string(), text);
            assert_eq!(serde_json::from_value::<Code>(text.into()).unwrap(), code);
        }
        assert!(serde_json::from_value::<Code>("FlowBlocked".into()).is_err());
    }
}
