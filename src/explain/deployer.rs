//! `terrakeel explain deployer`.

use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::aws;
use terrakeel_core::render;
use terrakeel_core::requirements::Grant;
use terrakeel_core::requirements::deployer::{Binding, Holder, Place, Stack, Task};
use terrakeel_core::spec::Platform;
use terrakeel_run::Console;
use terrakeel_run::output::OutputDirectory;

use crate::arguments::{Project, load_without_warnings, reject_flag_if, reject_flag_outside_aws};
use crate::terminal::{Format, Table, Terminal, count};

const ON_HOSTS: &str = "No cloud API is called, so there is no policy. `plan`, `up` and `down` each need SSH to every \
                        host, as root or as a user with sudo.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    /// Only what `plan` and `status` need, as for pull requests
    #[arg(long)]
    plan_only: bool,
    /// Also cover the change from this earlier spec, such as a pool that was removed; repeat it for each
    #[arg(long, value_name = "SPEC")]
    previous: Vec<PathBuf>,
    /// Whose policies to print: those of `aws.assumeRole`, of `state.role`, or of whoever assumes them [default: deployer]
    #[arg(long = "for", value_name = "IDENTITY")]
    identity: Option<Identity>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Identity {
    Deployer,
    State,
    Credentials,
}

impl Identity {
    fn holder(self, cluster: &Cluster) -> Holder {
        match self {
            Self::Deployer => cluster.on_aws()?.assume_role.clone(),
            Self::State => cluster.bucket()?.role.clone(),
            Self::Credentials => None,
        }
    }
}

#[derive(Default)]
struct Requirements {
    grants: IndexMap<Holder, Vec<Grant>>,
    bindings: Vec<Binding>,
    warnings: Diagnostics,
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    let (cluster, output) = args.project.open_without_warnings()?;
    let platform = cluster.platform();
    reject_flag_if(platform, "--previous", platform == Platform::Hosts && !args.previous.is_empty())?;
    reject_flag_outside_aws(&cluster, "--for", args.identity.is_some())?;
    let holder = args.identity.unwrap_or(Identity::Deployer).holder(&cluster);
    let mut clusters = vec![cluster];
    for path in &args.previous {
        let earlier = load_without_warnings(path)?;
        if (earlier.platform(), earlier.name()) != (platform, clusters[0].name()) {
            let (path, name, platform) = (path.display(), earlier.name(), earlier.platform());
            let message = format!("{path} is about {name} on {platform}, which is another cluster");
            let help = "name an earlier version of the same spec";
            return Err(Diagnostic::error(Code::ConflictingFields, message, help).into());
        }
        clusters.push(earlier);
    }

    let task = if args.plan_only { Task::Plan } else { Task::Apply };
    let mut requirements = Requirements::default();
    for cluster in clusters {
        requirements.add(cluster, &output, task);
    }
    terminal.report(requirements.warnings);
    match platform {
        Platform::Eks | Platform::Kops => policies(&requirements.grants, &holder, task, terminal),
        Platform::Gce => roles(&requirements.bindings, terminal),
        Platform::Hosts => terminal.result(ON_HOSTS, json!({ "note": ON_HOSTS })),
    }
    Ok(())
}

impl Requirements {
    /// The lock may know the account, and the names of adopted resources.
    fn add(&mut self, mut cluster: Cluster, output: &OutputDirectory, task: Task) {
        let (mut pins, account) = (output.lock.pins.clone(), output.lock.account());
        match &mut cluster {
            Cluster::Eks(cluster) => {
                cluster.base.account = cluster.base.account.take().or(account.map(str::to_owned));
                pins.reconcile(cluster);
                // Rendered in `infra/`, these add-ons refer to their roles directly.
                pins.late_addons_in_kubernetes_root = false;
            }
            Cluster::Kops(cluster) => {
                cluster.base.account = cluster.base.account.take().or(account.map(str::to_owned));
                cluster.reconcile(&mut pins);
            }
            Cluster::Kubeadm(_) => {}
        }
        let stack = Stack::read(&render::render(&cluster, &pins, &cluster.roots(&pins)));
        let deployer = cluster.deployer(&stack, task);
        for (holder, grant) in deployer.grants {
            self.grants.entry(holder).or_default().push(grant);
        }
        for binding in deployer.bindings {
            if !self.bindings.contains(&binding) {
                self.bindings.push(binding);
            }
        }
        self.warnings.append(stack.into_warnings());
    }
}

/// Standard output holds only the documents, so that it can go through `jq`.
fn policies(all: &IndexMap<Holder, Vec<Grant>>, holder: &Holder, task: Task, terminal: &mut Terminal) {
    let grants = all.get(holder).map_or(&[][..], Vec::as_slice);
    let documents = aws::deployer::documents(grants);
    let statements = aws::deployer::table(grants);
    let text = if terminal.format == Format::Markdown {
        let row = |entry: &aws::deployer::Statement| {
            let lines = |items: &IndexSet<String>| items.iter().cloned().collect::<Vec<_>>().join("\n");
            let condition =
                if entry.condition.is_null() { String::new() } else { entry.condition.to_string() };
            [lines(&entry.actions), lines(&entry.resources), condition, entry.reason.clone()]
        };
        Table::new(["Permission", "On", "If", "Why"], statements.iter().map(row)).text(terminal.format)
    } else {
        documents.iter().map(|document| format!("{document:#}")).collect::<Vec<_>>().join("\n\n")
    };
    let identity = |(role, grants): (&Holder, &Vec<Grant>)| json!({ "role": role, "policies": aws::deployer::documents(grants) });
    let identities: Vec<_> = all.iter().map(identity).collect();
    terminal
        .result(&text, json!({ "policies": documents, "statements": statements, "identities": identities }));
    if documents.len() > aws::deployer::MAX_POLICIES {
        let (number, max) = (documents.len(), aws::deployer::MAX_POLICIES);
        let message = format!("the deployer needs {number} policies, but a role can have only {max}");
        let help = "raise the quota of managed policies for a role";
        terminal.report(Diagnostic::warning(Code::LimitExceeded, message, help).into());
    }
    if terminal.format != Format::Text {
        return;
    }
    let documents = count(documents.len(), "document");
    if all.len() > 1 {
        let holder = holder.as_deref().unwrap_or("the user or role that runs terrakeel");
        terminal.note(&format!(
            "Attach {documents} to {holder}. `--for deployer`, `--for state` and `--for credentials` each print \
             the policies of one identity, and each role must trust the credentials."
        ));
        return;
    }
    let caveat = match task {
        Task::Plan => "Its holder can read the state, and any secret in it",
        Task::Apply => {
            "Unless `aws.permissionsBoundary` is set, its holder can create a role with any permission"
        }
    };
    terminal.note(&format!("Attach {documents} as managed policies. {caveat}."));
}

fn roles(bindings: &[Binding], terminal: &mut Terminal) {
    let command = |binding: &Binding| {
        let (group, target) = match &binding.on {
            Place::Project(project) => ("projects", project.clone()),
            Place::Bucket(bucket) => ("storage buckets", format!("gs://{bucket}")),
            Place::Secret { project, name } => ("secrets", format!("{name} --project={project}")),
        };
        let condition = binding
            .condition
            .map_or("None".to_owned(), |test| format!("'title=state-lock,expression={test}'"));
        format!(
            "# {}.\ngcloud {group} add-iam-policy-binding {target} --member=\"$MEMBER\" \\\n  --role={} --condition={condition}",
            binding.reason, binding.role
        )
    };
    let start = "# Set MEMBER to user:ADDRESS or serviceAccount:ADDRESS first.".to_owned();
    let commands: Vec<String> = [start].into_iter().chain(bindings.iter().map(command)).collect();
    let script = commands.join("\n\n");
    let text = if terminal.format == Format::Markdown { format!("```sh\n{script}\n```") } else { script };
    terminal.result(&text, json!({ "roles": bindings }));
}
