//! Colour, closed pipes, and control characters.

use std::fs::File;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::inputs::{self, EKSCTL, PRICES, state};
use crate::support::{ANY_SPEC, Project, Run, assert_has, assert_lacks};

/// Each with its exit status. Those that need a cloud or a tool end in an error, for lack of it.
const COMMANDS: [(&str, i32); 27] = [
    ("--help", 0),
    ("frobnicate", 2),
    ("init new.yaml --platform eks --name new", 0),
    ("import eksctl.yaml --out imported.yaml", 0),
    ("check", 0),
    ("check eksctl.yaml", 1),
    ("render --check", 3),
    ("render", 0),
    ("explain network", 0),
    ("explain iam", 0),
    ("explain deployer", 0),
    ("audit state.json", 1),
    ("cost --compare --prices prices.txt", 0),
    ("schema", 0),
    ("completions bash", 0),
    ("plan hosts.yaml", 1),
    ("up hosts.yaml", 1),
    ("status hosts.yaml", 1),
    ("down hosts.yaml", 1),
    ("doctor hosts.yaml", 1),
    ("kubeconfig hosts.yaml", 1),
    ("backup hosts.yaml", 1),
    ("restore prices.txt hosts.yaml", 1),
    ("certs hosts.yaml", 1),
    ("token --cluster shop --region eu-west-1", 1),
    ("adopt --cluster shop --region eu-west-1 adopted.yaml", 1),
    ("man", 0),
];

/// Returns all that each command printed.
fn run_each(prepare: impl Fn(&mut Command) -> &mut Command) -> Vec<String> {
    let project = inputs::project();
    let printed = |(line, status): (&str, i32)| {
        let run = Run::of(prepare(&mut project.command(&line.split(' ').collect::<Vec<_>>())));
        assert_eq!(run.status, Some(status), "{line}: {}", run.stderr);
        run.stdout + &run.stderr
    };
    COMMANDS.map(printed).into()
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn a_pipe_gets_no_colour_unless_it_is_forced_and_no_color_is_unset() {
    assert_lacks(&run_each(|command| command).concat(), &["\x1b", "\r"]);
    assert_has(&run_each(|command| command.env("CLICOLOR_FORCE", "1")).concat(), &["\x1b[1m", "\x1b[32m"]);
    let refused = run_each(|command| command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1"));
    assert_lacks(&refused.concat(), &["\x1b"]);
}

#[test]
#[ignore = "starts python3, for a terminal"]
fn a_terminal_gets_colour_unless_no_color_is_set_or_it_is_dumb() {
    let project = inputs::project();
    for (term, no_color, has_colour) in [("xterm", "", true), ("xterm", "1", false), ("dumb", "", false)] {
        let mut python = Command::new("python3");
        python.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_terrakeel")]);
        python.args(["audit", "state.json"]).current_dir(project.path(""));
        for variable in ["CI", "CLICOLOR", "CLICOLOR_FORCE"] {
            python.env_remove(variable);
        }
        let printed = Run::of(python.env("TERM", term).env("NO_COLOR", no_color)).exits(0).stdout;
        assert_has(&printed, &["open-to-world"]);
        assert_eq!(printed.contains('\x1b'), has_colour, "{term} {no_color}");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    assert_lacks(&run_each(|command| command.stdout(closed_pipe())).concat(), &["pipe", "panicked"]);
    run_each(|command| command.stderr(closed_pipe()));
    run_each(|command| command.stdout(closed_pipe()).stderr(closed_pipe()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure() {
    let run = Run::of(Project::empty().command(&["schema"]).stdout(File::create("/dev/full").unwrap()));
    assert_has(&run.exits(1).stderr, &["cannot write"]);
}

#[test]
fn control_characters_in_a_file_do_not_reach_the_terminal() {
    const CONTROLS: [&str; 6] = ["\x1b]0;", "\x07", "\x1b[2J", "\u{9b}", "\u{202e}", "\x7f"];
    let raw = format!("MARK{}", CONTROLS.concat());
    let quoted = json!(raw);
    let statement = format!("{{description: {quoted}, actions: ['s3:*'], resources: ['*']}}");
    let project = Project::with(&format!("{ANY_SPEC}pools: {{a: {{startup: [a]}}}}"));
    project.run(&["render"]).exits(0);
    project.write(
        "cluster.yaml",
        format!("{ANY_SPEC}pools: {{a: {{startup: [{quoted}], statements: [{statement}]}}}}"),
    );
    project.write("key.yaml", format!("{ANY_SPEC}{quoted}: 1 # {raw}\n"));
    project.write(&raw, ANY_SPEC);
    project.write(&format!("{raw}.yaml"), "colour: red");
    project.write("eksctl.yaml", format!("{EKSCTL}{quoted}: 1\n"));
    project.write("state.json", state(&raw, &json!(22)).to_string());
    project.write("prices.txt", PRICES.replace("Zoë", &raw));
    let commands: [&[&str]; 10] = [
        &["check", "key.yaml"],
        &["check", &raw],
        &["check", &format!("{raw}.yaml")],
        &["render", "--check"],
        &["explain", "iam"],
        &["explain", "iam", "--format", "markdown"],
        &["import", "eksctl.yaml", "--force", "--out", "new.yaml"],
        &["audit", "state.json"],
        &["audit", "state.json", "--format", "sarif"],
        &["cost", "--prices", "prices.txt"],
    ];
    for arguments in commands {
        let run = Run::of(project.command(arguments).env("CLICOLOR_FORCE", "1"));
        let printed = run.stdout + &run.stderr;
        assert_has(&printed, &["MARK"]);
        assert_lacks(&printed, &CONTROLS);
    }
    let run = project.run_json(&["audit", "state.json"]);
    assert_lacks(&run.stdout, &CONTROLS);
    assert_eq!(run.json()["clusters"][0]["name"], Value::from(raw));
}
