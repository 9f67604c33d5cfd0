//! What dbt receives from `dbt-auto-defer dbt` and `dagdeck dbt`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::{Echoing, MANIFEST, WRAPPER, assert_refused, beside, publish, shell};
use crate::sandbox::{DAGDECK, Output, repository};

#[test]
fn a_call_that_needs_no_manifest_is_passed_on_without_git() {
    let project = Echoing::without_git();
    project.write(".dbt-auto-defer.json", "broken").write("dagdeck.yaml", "broken");
    let lines = [
        "",
        "ls",
        "run -s my_model",
        "bad_command --not-an-option",
        "--debug --version",
        "--help",
        "run --defer --help",
        "run -C x -e prod --json --no-fetch -b main",
        "run --state mine --defer",
        "run --state=mine -s state:modified+",
        "run --favor-state --state mine",
        "run --defer --no-defer",
        "run --favor-state --no-favor-state",
        "run --defer --defer-state mine",
        "retry --state last",
        "retry --defer",
        "run --vars --defer",
        "run -s --defer",
        "show --inline 'select state:x --defer'",
        "run -s my_state:x tag:state",
        "run -- --defer",
        "-- run",
        "run '' 'two words' '$HOME'",
    ];
    for program in [WRAPPER, DAGDECK] {
        for line in lines {
            let received = project.received(&mut project.start(program, &format!("dbt {line}")));
            assert_eq!(shell_words::split(&received), shell_words::split(line));
        }
    }
    assert!(!project.path("target_prod").exists());
}

#[test]
fn a_call_that_needs_the_manifest_gets_it_at_the_end() {
    let project = Echoing::new();
    let cases = [
        ("run --state", "run --state OUT"),
        ("run --state -s a", "run -s a --state OUT"),
        ("--state run", "run --state OUT"),
        ("run --defer", "run --state OUT --defer"),
        ("--defer run -s a b", "run -s a b --state OUT --defer"),
        ("run --no-defer --defer", "run --state OUT --defer"),
        ("run --favor-state", "run --state OUT --favor-state --defer"),
        ("run --favor-state --state", "run --state OUT --favor-state --defer"),
        ("run --defer --favor-state -s a", "run -s a --state OUT --favor-state --defer"),
        ("--favor-state", "--state OUT --favor-state --defer"),
        ("build -s state:modified+", "build -s state:modified+ --state OUT"),
        ("ls -s a 1+state:new", "ls -s a 1+state:new --state OUT"),
        ("ls --select=tag:x,@state:new", "ls --select=tag:x,@state:new --state OUT"),
        ("ls -xsstate:new", "ls -xsstate:new --state OUT"),
        ("ls --exclude 'a state:old'", "ls --exclude 'a state:old' --state OUT"),
        ("ls -s state:new --no-defer", "ls -s state:new --no-defer --state OUT"),
        ("run -s state:new --defer --defer-state x", "run -s state:new --defer-state x --state OUT --defer"),
        ("clone", "clone --state OUT"),
    ];
    for program in [WRAPPER, DAGDECK] {
        for (typed, expected) in cases {
            let received = project.received(&mut project.start(program, &format!("dbt {typed}")));
            assert_eq!(shell_words::split(&received), shell_words::split(expected), "{typed}");
        }
    }
    assert_eq!(project.read("target_prod/manifest.json"), MANIFEST);
}

#[test]
fn the_table_of_the_manual_holds() {
    let project = Echoing::new();
    let page = std::fs::read_to_string(repository("docs/dbt.md")).unwrap();
    let rows: Vec<Vec<&str>> =
        page.lines().filter(|row| row.starts_with("| `dbt ")).map(|row| row.split('`').collect()).collect();
    assert!(rows.len() > 5);
    for row in rows {
        let expected = if row[2].contains("the same") { row[1] } else { row[3] };
        let received = format!("dbt {}", project.received(&mut project.start(WRAPPER, row[1])));
        assert_eq!(shell_words::split(&received), shell_words::split(expected));
    }
}

#[test]
fn dbts_environment_variables_count_as_its_options_do() {
    let project = Echoing::new();
    let cases = [
        ("DBT_STATE", "mine", "run --defer", "run --defer"),
        ("DBT_ENGINE_STATE", "mine", "run -s state:new", "run -s state:new"),
        ("DBT_STATE", "mine", "run --state", "run"),
        ("DBT_STATE", "", "run --defer", "run --state OUT --defer"),
        ("DBT_DEFER", "true", "run", "run --state OUT"),
        ("DBT_ENGINE_DEFER", "1", "run", "run --state OUT"),
        ("DBT_DEFER", "false", "run", "run"),
        ("DBT_DEFER", "true", "run --no-defer", "run --no-defer"),
        ("DBT_DEFER", "true", "deps", "deps"),
        ("DBT_DEFER_STATE", "mine", "run --defer", "run --defer"),
    ];
    for (name, value, typed, expected) in cases {
        let mut command = project.start(WRAPPER, &format!("dbt {typed}"));
        project.write(".env", format!("\u{feff}# settings\r\nnot a setting\r\nexport {name}=\"{value}\"\r\n"));
        assert_eq!(project.received(&mut command), expected, "{name}={value} in .env");
        project.write(".env", "");
        assert_eq!(project.received(command.env(name, value)), expected, "{name}={value}");
    }
}

#[test]
fn a_named_selector_that_uses_state_gets_the_manifest() {
    let project = Echoing::new();
    let selectors = "selectors:
  - {name: daily, definition: 'tag:daily'}
  - {name: slim, definition: {union: [{method: state, value: modified}]}}
  - {name: outer, definition: {method: selector, value: slim}}
  - {name: circle, definition: {method: selector, value: circle}}";
    project.write("selectors.yml", selectors);
    for (name, added) in [("daily", ""), ("slim", " --state OUT"), ("outer", " --state OUT"), ("circle", "")] {
        let received = project.received(&mut project.start(WRAPPER, &format!("dbt ls --selector {name}")));
        assert_eq!(received, format!("ls --selector {name}{added}"));
    }
}

#[test]
fn the_process_its_input_its_status_and_its_signals_are_dbts() {
    let project = Echoing::new();
    for program in [WRAPPER, DAGDECK] {
        project.set_dbt("echo $$; cat; exit 7");
        let input = std::fs::File::open(project.path("models/a.sql")).unwrap();
        let child = project.start(program, "dbt run --defer").stdin(input).stdout(Stdio::piped()).spawn().unwrap();
        let id = child.id();
        assert_eq!(Output::from(child.wait_with_output().unwrap()).exits(7).stdout, format!("{id}\nselect 1"));

        project.set_dbt("kill -PIPE $$");
        assert_eq!(project.start(program, "dbt run").status().unwrap().signal(), Some(13));
    }
}

#[test]
fn an_argument_that_is_not_utf8_arrives_whole() {
    let project = Echoing::new();
    let output = project.start(WRAPPER, "dbt run --defer -s").arg(OsStr::from_bytes(b"caf\xe9")).output().unwrap();
    assert!(output.stdout.starts_with(b"run\n-s\ncaf\xe9\n--state\n"), "{output:?}");
}

#[test]
fn a_missing_dbt_or_git_is_named() {
    let project = Echoing::new();
    assert_refused(Output::of(project.start(WRAPPER, "dbt run").env("PATH", "/nowhere")), &["dbt was not found"]);
    let only_dbt = beside(&project, "bin");
    assert_refused(Output::of(project.start(WRAPPER, "dbt run --defer").env("PATH", only_dbt)), &["git was not found"]);
}

#[test]
fn version_and_help_are_the_wrappers_own() {
    let project = Echoing::without_git();
    let version = format!("dbt-auto-defer, version {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(project.wrapper("--version").exits(0).stdout, version);
    project.wrapper("--help").exits(0).says("fetch-files").says("--no-fetch");
}

#[test]
fn a_settings_file_of_the_original_works_in_a_repository_with_no_commit() {
    let cases = [
        ("dbt run --state", true, 0),
        ("dbt --favor-state", true, 0),
        ("dbt", false, 0),
        ("fetch-files", true, 0),
        ("--no-fetch fetch-files", false, 2),
        ("--no-fetch dbt", false, 0),
        ("--no-fetch --fetch fetch-files", true, 0),
        ("--fetch --no-fetch fetch-files", false, 2),
    ];
    for (line, fetches, code) in cases {
        let project = Echoing::without_git();
        shell(&project, "git init -q; git init -q --bare ../remote.git; git remote add origin ../remote.git");
        publish(&project, "kept", &[("one", b"first"), ("two", b"second")]);
        let settings = serde_json::json!({"branch": "origin/kept", "files": {"one": 1, "two": 2}, "out": "copies", "repo": project.root()});
        project.write("settings.json", settings.to_string());

        let output = project.wrapper(&format!("--config settings.json {line}")).exits(code);
        assert_eq!(shell(&project, "git branch -r").contains("origin/kept"), fetches, "{line}");
        assert_eq!(project.read("copies/one") + &project.read("copies/two") == "firstsecond", fetches, "{line}");
        assert_eq!(output.stdout.contains(project.path("copies").to_str().unwrap()), fetches, "{line}");
    }
}

#[test]
fn debug_says_what_is_done_on_standard_error() {
    let project = Echoing::new();
    let output = project.wrapper("--debug dbt run --defer").exits(0);
    assert!(output.stderr.contains("running git ") && output.stderr.contains("running dbt run --state"), "{output:?}");
    assert_eq!(project.wrapper("dbt run --defer").stderr, "");
}

#[test]
fn an_environment_gives_its_target_and_its_protection() {
    let project = Echoing::new();
    let environments = "environments: {dev: {dbt_target: mine}, prod: {dbt_target: live, protected: true}}";
    project.write("dagdeck.yaml", format!("{environments}\nareas: {{a: {{steps: [{{id: s, dbt: build}}]}}}}"));
    let dagdeck = |line| project.start(DAGDECK, line);
    assert_eq!(project.received(&mut dagdeck("dbt run")), "run");
    assert_eq!(project.received(&mut dagdeck("-e dev dbt run --defer")), "run --target mine --state OUT --defer");
    assert_eq!(project.received(&mut dagdeck("-e prod --yes dbt run")), "run --target live");
    assert_refused(Output::of(&mut dagdeck("-e prod dbt run")), &["protected"]);
    assert_refused(Output::of(&mut dagdeck("-e dev dbt run -t live")), &["live", "environment dev"]);
    assert_refused(Output::of(&mut dagdeck("--var a=1 dbt run")), &["--vars"]);
    Output::of(&mut dagdeck("-b origin/main check")).exits(2).says("--branch goes only with");
}

#[test]
fn a_step_cannot_name_another_environments_target_or_be_a_retry() {
    let project = Echoing::without_git();
    for (line, reason) in [("build -t live", "environment dev has mine"), ("retry", "`dagdeck retry`")] {
        let areas = format!("areas: {{a: {{steps: [{{id: s, dbt: {line}}}]}}}}");
        project.write("dagdeck.yaml", format!("environments: {{dev: {{dbt_target: mine}}}}\n{areas}"));
        Output::of(&mut project.start(DAGDECK, "run")).exits(1).says(reason);
    }
}

#[test]
fn a_step_says_so_when_dbt_is_missing_or_crashes() {
    let project = Echoing::without_git();
    Output::of(project.start(DAGDECK, "run").env("PATH", "/nowhere")).exits(1).says("cannot run `dbt`");
    project.set_dbt("echo Traceback; echo 'ImportError: no adapter'; exit 1");
    Output::of(&mut project.start(DAGDECK, "run")).exits(1).says("dbt: ImportError: no adapter");
}
