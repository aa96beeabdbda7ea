//! The manual's specs, commands and links, and the man page. CONTRIBUTING.md describes the kinds of YAML block.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use terrakeel_core::addons;
use terrakeel_core::catalog::{kubeadm, versions};

use crate::support::{ANY_SPEC, Project, Run, assert_has, assert_lacks, repository};

/// These need no tool, credentials or network.
const OFFLINE: [&str; 10] =
    ["init", "import", "check", "render", "explain", "audit", "cost", "schema", "completions", "man"];
/// The pages that a reader follows from top to bottom.
const TUTORIALS: [&str; 4] = [
    "README.md",
    "docs/getting-started/try-it.md",
    "docs/getting-started/first-eks-cluster.md",
    "docs/getting-started/first-kubeadm-cluster.md",
];

fn pages() -> Vec<PathBuf> {
    let mut pages =
        Vec::from(["README.md", "CONTRIBUTING.md", "SECURITY.md", "CHANGELOG.md"].map(repository));
    let mut directories = vec![repository("docs")];
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                directories.push(path);
            } else if path.extension().is_some_and(|it| it == "md") {
                pages.push(path);
            }
        }
    }
    pages.sort();
    pages
}

struct Page {
    prose: String,
    blocks: Vec<Block>,
}

/// A fenced code block, without the indentation of its fence.
struct Block {
    language: String,
    line: usize,
    text: String,
}

fn read(path: &Path) -> Page {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut page = Page { prose: String::new(), blocks: Vec::new() };
    let mut lines = text.lines().enumerate();
    while let Some((index, line)) = lines.next() {
        let Some(language) = line.trim_start().strip_prefix("```") else {
            page.prose.extend([line, "\n"]);
            continue;
        };
        let indentation = line.len() - line.trim_start().len();
        let mut block = Block { language: language.to_owned(), line: index + 1, text: String::new() };
        for (_, inner) in lines.by_ref().take_while(|(_, inner)| inner.trim() != "```") {
            block.text.extend([inner.get(indentation..).unwrap_or(""), "\n"]);
        }
        page.blocks.push(block);
    }
    page
}

enum Yaml<'a> {
    /// A whole spec, with the name of its file.
    Spec(&'a str),
    Fragment,
    NotASpec,
}

impl Block {
    /// The path in the first line of a file that a spec may name.
    fn file(&self) -> Option<&str> {
        self.text.lines().next()?.strip_prefix("# ").filter(|path| path.contains('/') && !path.contains(' '))
    }

    fn yaml(&self) -> Option<Yaml<'_>> {
        if self.language != "yaml" && self.language != "yml" {
            return None;
        }
        let first_line = self.text.lines().next().unwrap_or("");
        let comment = first_line.strip_prefix("# ").unwrap_or("");
        if comment == "Add to cluster.yaml" {
            Some(Yaml::Fragment)
        } else if comment.starts_with("Not a spec: ") || self.file().is_some() {
            Some(Yaml::NotASpec)
        } else if !comment.contains(' ') && Path::new(comment).extension().is_some_and(|it| it == "yaml") {
            Some(Yaml::Spec(comment))
        } else {
            Some(Yaml::Spec("cluster.yaml"))
        }
    }

    /// The lines of a shell block that run terrakeel.
    fn commands(&self) -> Vec<String> {
        if self.language != "sh" {
            return Vec::new();
        }
        let script = self.text.replace("\\\n", " ");
        script
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("terrakeel "))
            .map(str::to_owned)
            .collect()
    }
}

/// Maps are merged key by key. Any other value of the fragment replaces the spec's.
fn merge(spec: &mut Value, fragment: Value) {
    match (spec, fragment) {
        (Value::Object(fields), Value::Object(additions)) => {
            for (key, value) in additions {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (old, new) => *old = new,
    }
}

fn parse(yaml: &str) -> Result<Value, String> {
    serde_saphyr::from_str(yaml).map_err(|error| error.to_string())
}

/// The spec as JSON, which is also YAML.
fn with_fragment(spec: &str, fragment: &str) -> Result<String, String> {
    let mut merged = parse(spec)?;
    merge(&mut merged, parse(fragment)?);
    Ok(format!("{merged:#}"))
}

/// Fails on an error, and on a warning whose code the page does not mention.
fn check_spec(project: &Project, file: &str, page: &Page) -> Result<(), String> {
    let mut unexpected = Vec::new();
    for diagnostic in project.run_json(&["check", file]).diagnostics() {
        let code = diagnostic["code"].as_str().unwrap();
        if diagnostic["severity"] != "warning" || !page.prose.contains(&format!("`{code}`")) {
            unexpected.push(format!("{code}: {}", diagnostic["message"]));
        }
    }
    if unexpected.is_empty() { Ok(()) } else { Err(unexpected.join("; ")) }
}

/// Each wrong YAML block of a page, as `LINE: PROBLEM`.
fn wrong_yaml_blocks(page: &Page) -> Vec<String> {
    let project = Project::empty();
    for block in &page.blocks {
        block.file().inspect(|path| project.write(path.trim_start_matches('/'), &block.text));
    }
    let mut last_spec: Option<&str> = None;
    let mut problems = Vec::new();
    for block in &page.blocks {
        let outcome = match (block.yaml(), last_spec) {
            (None, _) => Ok(()),
            (Some(Yaml::NotASpec), _) => block.text.split("\n---\n").try_for_each(|it| parse(it).map(drop)),
            (Some(Yaml::Spec(file)), _) => {
                last_spec = Some(block.text.as_str());
                project.write(file, &block.text);
                check_spec(&project, file, page)
            }
            (Some(Yaml::Fragment), Some(spec)) => with_fragment(spec, &block.text).and_then(|merged| {
                project.write("merged.yaml", merged);
                check_spec(&project, "merged.yaml", page)
            }),
            (Some(Yaml::Fragment), None) => Err("no whole spec comes before this fragment".to_owned()),
        };
        if let Err(problem) = outcome {
            problems.push(format!("{}: {problem}", block.line));
        }
    }
    problems
}

#[test]
fn every_yaml_block_passes_check() {
    let (mut problems, mut count) = (Vec::new(), 0);
    for path in pages() {
        let page = read(&path);
        count += page.blocks.iter().filter_map(Block::yaml).count();
        for problem in wrong_yaml_blocks(&page) {
            problems.push(format!("{}:{problem}", path.display()));
        }
    }
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
    assert!(count > 30, "only {count} YAML blocks were found");
}

#[test]
fn a_mistake_in_any_kind_of_yaml_block_is_found() {
    let project = Project::empty();
    let problems = |prose: &str, blocks: &[&str]| {
        let mut text = format!("{prose}\n");
        for block in blocks {
            text.extend(["```yaml\n", *block, "\n```\n"]);
        }
        project.write("page.md", text);
        wrong_yaml_blocks(&read(&project.path("page.md"))).join("\n")
    };
    let fragment = "# Add to cluster.yaml\npools: {web: {size: 2}}";
    let base = format!("# base.yaml\n{ANY_SPEC}");
    let right = [ANY_SPEC, fragment, &base, "extends: base.yaml\nname: other", "# Not a spec: a list\n[1]"];
    assert_eq!(problems("", &right), "");

    assert_has(&problems("", &["name: demo"]), &["2: missing-field"]);
    assert_has(&problems("", &[fragment]), &["no whole spec"]);
    assert_has(&problems("", &[ANY_SPEC, "# Add to cluster.yaml\ncolour: red"]), &["unknown-field"]);
    assert_has(&problems("", &["# Not a spec: a list\n[1"]), &["2: "]);

    let warns = ANY_SPEC.split("access:").next().unwrap();
    assert_has(&problems("", &[warns]), &["creator-is-admin"]);
    assert_eq!(problems("This warns with `creator-is-admin`.", &[warns]), "");
}

/// Those after `terrakeel`, up to a comment, a pipe or a redirection.
fn arguments(line: &str) -> Vec<&str> {
    line.split_whitespace().skip(1).take_while(|word| !word.starts_with(['#', '|', '>', '&'])).collect()
}

#[test]
fn the_offline_commands_of_the_tutorials_work_in_order() {
    let programs = Path::new(env!("CARGO_BIN_EXE_terrakeel")).parent().unwrap();
    let mut ran = BTreeSet::new();
    for tutorial in TUTORIALS {
        let project = Project::empty();
        for block in read(&repository(tutorial)).blocks {
            match block.yaml() {
                Some(Yaml::Spec(file)) => project.write(file, &block.text),
                Some(Yaml::Fragment) => {
                    let merged = with_fragment(&project.read("cluster.yaml"), &block.text).unwrap();
                    project.write("cluster.yaml", merged);
                }
                Some(Yaml::NotASpec) | None => {}
            }
            for line in block.commands().iter().filter(|line| OFFLINE.contains(&arguments(line)[0])) {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", line.split(" | ").next().unwrap()]).current_dir(project.path(""));
                let run = Run::of(shell.env_clear().env("PATH", programs));
                assert_eq!(run.status, Some(0), "{tutorial}: $ {line}\n{}{}", run.stdout, run.stderr);
                ran.insert(arguments(line)[0].to_owned());
            }
        }
    }
    assert!(ran.contains("init") && ran.contains("render"), "only {ran:?} were found");
}

#[test]
fn every_command_on_any_page_exists_with_its_flags() {
    let project = Project::empty();
    let mut lines: BTreeSet<String> = BTreeSet::new();
    for page in pages() {
        lines.extend(read(&page).blocks.iter().flat_map(Block::commands));
    }
    assert!(lines.len() > 20, "only {} commands were found", lines.len());
    for line in lines {
        let words = arguments(&line);
        let mut command: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
        command.truncate(if command.first() == Some(&"explain") { 2 } else { 1 });
        command.push("--help");
        let help = project.run(&command);
        let known: Vec<_> = help.stdout.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        let flags = words.iter().filter(|it| it.starts_with("--")).map(|it| it.split('=').next().unwrap());
        let unknown: Vec<_> = flags.filter(|flag| !known.contains(flag)).collect();
        assert!(help.status == Some(0) && unknown.is_empty(), "{line}: {unknown:?}\n{}", help.stderr);
    }
}

/// The anchor that GitHub generates for a heading.
fn anchor(heading: &str) -> String {
    let kept =
        heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}

fn broken_links(page: &Path) -> Vec<String> {
    let is_broken = |link: &&str| {
        let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
        let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
        let has_heading =
            || read(&target).prose.lines().any(|it| it.starts_with('#') && anchor(it) == fragment);
        !(target.exists() && (fragment.is_empty() || has_heading()))
    };
    let prose = read(page).prose;
    let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    links.filter(|link| !link.contains("://")).filter(is_broken).map(str::to_owned).collect()
}

#[test]
fn a_missing_file_or_heading_is_a_broken_link() {
    let project = Project::empty();
    project.write("b.md", "# The API's `address`\n```sh\n# comment\n```\n");
    project.write("a.md", "# A\n[1](#a) [2](b.md#the-apis-address) [3](c.md) [4](b.md#comment) [5](#b)\n");
    assert_eq!(broken_links(&project.path("a.md")), ["c.md", "b.md#comment", "#b"]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let of_page =
        |page: PathBuf| broken_links(&page).into_iter().map(move |it| format!("{}: {it}", page.display()));
    assert_eq!(pages().into_iter().flat_map(of_page).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_page_of_supported_versions_follows_the_catalog() {
    let page = read(&repository("docs/reference/versions.md")).prose;
    let [oldest, .., newest] = kubeadm::SUPPORTED.map(|release| release.minor);
    let current = format!("| {} to {} | {oldest} to {newest} |", versions::OLDEST_STANDARD, versions::NEWEST);
    assert_has(&page, &[&current, &format!("`init` writes {},", versions::RECOMMENDED)]);
    for addon in addons::ALL {
        if let Some(chart) = &addon.chart {
            assert_has(&page, &[&format!("| `{}` | {} |", addon.name, chart.version)]);
        }
    }
}

#[test]
fn the_man_page_has_every_command_with_its_flags() {
    let project = Project::empty();
    let page = project.run(&["man"]).exits(0).stdout.replace("\\-", "-");
    assert_has(&page, &[".TH terrakeel 1", ".SH EXIT STATUS", "3 differences found", "\n.SS explain iam\n"]);
    assert_lacks(&page, &[".SS help"]);
    let help = project.run(&["--help"]).stdout;
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let commands = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .map(|it| it.split_whitespace().next().unwrap());
    for command in commands.filter(|command| *command != "help") {
        let section = page.split("\n.SS ").find(|it| it.split_whitespace().next() == Some(command)).unwrap();
        let help = project.run(&[command, "--help"]).stdout;
        let flags =
            help.split_whitespace().filter(|it| it.starts_with("--") && !["--format", "--help"].contains(it));
        assert_has(section, &flags.collect::<Vec<_>>());
    }
}
