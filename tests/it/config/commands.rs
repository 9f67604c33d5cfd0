//! The config as the commands show it, and the commands that describe dagdeck to shells and editors.

use std::os::unix::process::CommandExt;

use nix::sys::resource::{Resource, setrlimit};

use crate::sandbox::{Output, Sandbox};

#[test]
fn a_faulty_config_exits_2_with_nothing_run() {
    let sandbox = Sandbox::with_config("areas:\n  a: {steps: {run: touch ran}}\n  b: {aftr: a, steps: {run: x}}\n");
    for command in ["run", "plan", "check"] {
        sandbox.run(&[command]).exits(2).says("dagdeck.yaml:3:7: unknown key `aftr` in an area; did you mean `after`?");
    }
    assert!(!sandbox.path("ran").exists() && !sandbox.path(".dagdeck").exists());
}

#[test]
fn a_config_past_a_limit_is_refused_under_a_cap_on_memory_and_time() {
    let aliases: String = (1..30).map(|at| format!("x-{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1)).collect();
    let steps = format!("x-s: &s [{}]\nareas: {{a: {{steps: *s}}, b: {{steps: *s}}}}", "{run: x},".repeat(50_000));
    for yaml in ["#".repeat(17 << 20), format!("x-0: &a0 x\n{aliases}"), "[".repeat(1 << 20), steps] {
        let sandbox = Sandbox::with_config(&yaml);
        let mut command = sandbox.command(&["run"]);
        let cap = || {
            Ok(setrlimit(Resource::RLIMIT_DATA, 512 << 20, 512 << 20).and(setrlimit(Resource::RLIMIT_CPU, 20, 20))?)
        };
        // SAFETY: `setrlimit` is a bare system call, which is allowed between fork and exec.
        Output::of(unsafe { command.pre_exec(cap) }).exits(2).says("limit of");
    }
}

#[test]
fn each_spelling_of_a_session_reaches_the_run() {
    let sandbox = Sandbox::with_config("timezone: Asia/Kolkata\nareas: {a: {steps: {run: ['true']}}}");
    for (typed, expected) in [
        ("2027-01-31", "2027-01-31T00:00:00+05:30"),
        ("2027-01-31T06:00", "2027-01-31T06:00:00+05:30"),
        ("2027-01-31 06:00:30", "2027-01-31T06:00:30+05:30"),
        ("2027-01-31T20:00:00Z", "2027-02-01T01:30:00+05:30"),
        ("2027-01-31 20:00:00-05:00", "2027-02-01T06:30:00+05:30"),
    ] {
        let output = sandbox.run(&["run", "--json", "--session", typed]).exits(0);
        assert_eq!(output.events("run")[0]["session_time"], expected);
    }
    sandbox.run(&["run", "--session", "01/02/2027"]).exits(2).says("is not a time; write 2027-01-04");
}

#[test]
fn names_and_paths_may_hold_spaces_and_any_script() {
    let sandbox = Sandbox::empty();
    let yaml = "\u{feff}vars: {größe: 1.10}\r\nareas:\r\n  注文 jour:\r\n    steps:\r\n      - dir: a b\r\n        \
        env: {SIZE: '${größe}'}\r\n        run: |\r\n          echo \"$SIZE\" > out\r\n          echo two >> out\r\n";
    sandbox.write("my projé/dagdeck.yaml", yaml).write("my projé/a b/.keep", "");
    assert_eq!(sandbox.run(&["-C", "my projé", "run", "注文 jour", "--json"]).exits(0).announced(), ["注文 JOUR"]);
    assert_eq!(sandbox.read("my projé/a b/out"), "1.10\ntwo\n");
}

#[test]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::empty();
    sandbox.write("completions", sandbox.run(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let script = format!(
            ". ./completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _dagdeck dagdeck \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD-1]}}\"; echo \"${{COMPREPLY[*]}}\""
        );
        Output::of(sandbox.program("bash").args(["-c", &script])).exits(0).stdout
    };
    assert_eq!(complete("dagdeck imp"), "import\n");
    assert_eq!(complete("dagdeck run --fail"), "--fail-fast\n");
    for shell in ["zsh", "fish"] {
        sandbox.run(&["completions", shell]).exits(0).says("fail-fast");
    }
}

#[test]
fn there_is_a_man_page_for_each_command() {
    let sandbox = Sandbox::empty();
    sandbox.run(&["man"]).exits(0).says(".TH dagdeck 1").says("dagdeck\\-run(1)").says("EXIT STATUS");
    sandbox.run(&["man", "-o", "man1"]).exits(0);
    assert!(sandbox.read("man1/dagdeck-run.1").contains("fail\\-fast"));
    assert!(sandbox.read("man1/dagdeck-import-digdag.1").contains("chain"));
}

mod interop {
    use super::*;
    use crate::sandbox::repository;

    #[test]
    #[ignore = "needs check-jsonschema"]
    fn the_schema_accepts_right_configs_and_refuses_wrong_ones() {
        let sandbox = Sandbox::empty();
        sandbox.write("schema.json", sandbox.run(&["schema"]).exits(0).stdout);
        let tool = std::env::var("CLOUD_BUILD_SCHEMAS").unwrap() + "/bin/check-jsonschema";
        Output::of(sandbox.program(&tool).args(["--check-metaschema", "schema.json"])).exits(0);
        let check = |configs: &[String]| {
            let files = configs.iter().zip(0..).map(|(yaml, index)| {
                sandbox.write(format!("{index}.yaml"), yaml);
                format!("{index}.yaml")
            });
            Output::of(sandbox.program(&tool).args(["--schemafile", "schema.json"]).args(files))
        };
        let read = |path| std::fs::read_to_string(repository(path)).unwrap();
        let mut right = vec![read("sample-project/dagdeck.yaml"), read("tests/fixtures/config/everything.yaml")];
        let manual = read("docs/configuration.md") + &read("docs/cloud-build.md");
        let examples = crate::config::manual::blocks(&manual).into_iter().filter(|(language, _)| *language == "yaml");
        right.extend(examples.map(|(_, text)| text.to_owned()));
        check(&right).exits(0);
        let wrong = ["name: a", "areas: {a: {aftr: b}}", "areas: {a: {steps: [{run: x, retries: many}]}}"];
        check(&wrong.map(str::to_owned)).exits(1).says("0.yaml::").says("1.yaml::").says("2.yaml::");
    }
}
