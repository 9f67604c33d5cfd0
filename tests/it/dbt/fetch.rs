//! Where the manifest comes from, and what is left when it cannot be had.

use std::fs;
use std::process::Stdio;

use super::{Echoing, MANIFEST, WRAPPER, assert_refused, beside, examples, publish, publish_manifest, shell};
use crate::sandbox::{DAGDECK, Output};

const COPY: &str = "target_prod/manifest.json";
const NEWER: &str = r#"{"metadata": {"dbt_version": "1.13.0"}}"#;

#[test]
fn fetch_files_prints_the_folder_and_copies_byte_for_byte() {
    let project = Echoing::new();
    let bytes = b"\xff\x00\r\n\n";
    publish(&project, "docs/v2", &[("a b/é.bin", bytes), ("manifest.json", MANIFEST.as_bytes())]);
    for program in [WRAPPER, DAGDECK] {
        let line = "-b origin/docs/v2 -f 'a b/é.bin' --files ./manifest.json -o 'my state' fetch-files";
        let output = Output::of(&mut project.start(program, line)).exits(0);
        assert_eq!(output.stdout, format!("{}\n", project.path("my state").display()));
        assert_eq!(fs::read(project.path("my state/é.bin")).unwrap(), bytes);
        assert_eq!(project.read("my state/manifest.json"), MANIFEST);
        fs::remove_dir_all(project.path("my state")).unwrap();
    }
    assert_eq!(shell(&project, "git status --porcelain"), "");
}

#[test]
fn every_kind_of_checkout_follows_a_force_push() {
    let checkouts = [
        "git clone -q ../remote.git ../other",
        "git clone -q --single-branch ../remote.git ../other",
        "git clone -q --depth 1 \"file://$PWD/../remote.git\" ../other",
        "git -C ../remote.git config uploadpack.allowFilter true
         git clone -q --filter=blob:none \"file://$PWD/../remote.git\" ../other",
        "git worktree add -q ../other",
    ];
    for checkout in checkouts {
        let project = Echoing::new();
        shell(&project, checkout);
        for manifest in [MANIFEST, NEWER] {
            publish_manifest(&project, manifest);
            Output::of(project.start(WRAPPER, "fetch-files").current_dir(beside(&project, "other"))).exits(0);
            assert_eq!(project.read("../other/target_prod/manifest.json"), manifest, "{checkout}");
        }
    }
}

#[test]
fn the_project_is_found_from_a_subfolder_and_by_project_dir() {
    let project = Echoing::new();
    project.write(".dbt-auto-defer.json", r#"{"out": "state"}"#);
    let mut below = project.start(WRAPPER, "dbt run --defer");
    assert_eq!(project.received(below.current_dir(project.path("models"))), "run --state ROOT/state --defer");
    let mut outside = project.start(WRAPPER, "dbt run --project-dir ../project --defer");
    let received = project.received(outside.current_dir(beside(&project, "bin")));
    assert_eq!(received, "run --project-dir ../project --state ROOT/state --defer");
    let mut moved = project.start(DAGDECK, "-C ../project dbt run --defer");
    assert_eq!(project.received(moved.current_dir(beside(&project, "bin"))), "run --state ROOT/state --defer");
}

#[test]
fn options_override_the_config_which_overrides_the_settings_file() {
    let project = Echoing::new();
    for branch in ["file", "config", "option"] {
        publish(&project, branch, &[("m.txt", branch.as_bytes())]);
    }
    let copied = |line| {
        project.wrapper(line).exits(0);
        project.read("state/m.txt")
    };
    let settings =
        "\u{feff}{\r\n\"branch\": \"origin/file\", \"files\": [\"m.txt\"], \"out\": \"state\", \"note\": 1\r\n}\r\n";
    project.write(".dbt-auto-defer.json", settings);
    assert_eq!(copied("fetch-files"), "file");
    project.write("dagdeck.yaml", "dbt: {manifest: {branch: origin/config}}\nareas: {a: {steps: [{id: s, dbt: run}]}}");
    assert_eq!(copied("fetch-files"), "config");
    assert_eq!(copied("--branch=origin/option fetch-files"), "option");
}

#[test]
fn the_settings_file_of_the_manual_works() {
    let project = Echoing::new();
    project.write(".dbt-auto-defer.json", &examples("docs/dbt.md", "json")[0]);
    project.wrapper("fetch-files").exits(0);
    assert_eq!(project.read(COPY), MANIFEST);
}

#[test]
fn a_settings_file_above_the_repository_is_not_obeyed() {
    let project = Echoing::new();
    project.write("../.dbt-auto-defer.json", r#"{"command": "touch ran; echo {}"}"#);
    project.wrapper("fetch-files").exits(0);
    assert_eq!(project.read(COPY), MANIFEST);
    assert!(!beside(&project, "ran").exists());
}

#[test]
fn no_fetch_uses_what_the_clone_has_and_mends_an_edited_copy() {
    let project = Echoing::new();
    project.wrapper("fetch-files").exits(0);
    publish_manifest(&project, NEWER);
    project.write(COPY, "edited");
    for (program, line) in [(WRAPPER, "--no-fetch dbt run --defer"), (DAGDECK, "fetch-files --no-fetch")] {
        Output::of(project.start(program, line).env("PATH", beside(&project, "bin"))).exits(0);
        assert_eq!(project.read(COPY), MANIFEST);
    }
    shell(&project, "git fetch -q origin; git branch -q local origin/gh-pages");
    project.wrapper("--no-fetch -b local fetch-files").exits(0);
    assert_eq!(project.read(COPY), NEWER);
}

#[test]
fn a_failed_fetch_stops_and_names_the_cause_the_age_and_the_way_round() {
    let project = Echoing::new();
    project.wrapper("fetch-files").exits(0);
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(3 * 3600 + 5);
    fs::File::open(project.path(COPY)).unwrap().set_modified(earlier).unwrap();
    fs::remove_dir_all(beside(&project, "remote.git")).unwrap();
    assert_refused(project.wrapper("dbt run --defer"), &["origin/gh-pages", "remote.git", "3h", "--no-fetch"]);
    project.wrapper("--no-fetch dbt run --defer").exits(0).says("--state");
    assert_eq!(project.read(COPY), MANIFEST);
}

#[test]
fn bad_input_gets_one_line_and_leaves_the_last_good_manifest() {
    let project = Echoing::new();
    project.wrapper("fetch-files").exits(0);
    publish(&project, "cut", &[("docs/manifest.json", &MANIFEST.as_bytes()[..20])]);
    let results = br#"{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/run-results/v6.json"}}"#;
    publish(&project, "other", &[("docs/manifest.json", results)]);
    publish(&project, "new", &[("docs/manifest.json", NEWER.as_bytes()), ("old/manifest.json", b"{}")]);
    let options = [
        ("-r ../bin", "not in a git repository"),
        ("-r nowhere", "nowhere"),
        ("-b upstream/gh-pages", "no remote called upstream"),
        ("-b gh-pages", "REMOTE/BRANCH"),
        ("-b origin/absent", "absent"),
        ("-b 'origin/a:refs/heads/main'", "not a valid branch name"),
        ("-b origin/cut", "not a valid manifest"),
        ("-b origin/other", "not a manifest"),
        ("-b origin/new -f docs/manifest.json -f docs/catalog.json", "no file docs/catalog.json"),
        ("-b origin/new -f docs/manifest.json -f old/manifest.json", "would both be copied"),
        ("-f docs", "no file docs"),
        ("-o dbt_project.yml", "cannot write"),
        ("-c absent.json", "absent.json"),
    ];
    for (options, cause) in options {
        assert_refused(project.wrapper(&format!("{options} dbt run --defer")), &[cause]);
    }
    let files = [
        ("{\n\"branch\": }", "line 2"),
        ("[]", "line 1"),
        (r#"{"branch": 3}"#, "`branch` must be a string"),
        (r#"{"brnach": "origin/x"}"#, "did you mean `branch`"),
        (r#"{"path": "a", "command": "b"}"#, "only one of"),
        (&"[".repeat(100_000), "line 1"),
    ];
    for (settings, cause) in files {
        project.write(".dbt-auto-defer.json", settings);
        assert_refused(project.wrapper("dbt run --defer"), &[".dbt-auto-defer.json", cause]);
    }
    assert_eq!(project.read(COPY), MANIFEST);
    assert_eq!(fs::read_dir(project.path("target_prod")).unwrap().count(), 1);
}

#[test]
fn the_manifest_can_come_from_a_path_or_a_command() {
    let project = Echoing::without_git();
    let with = |source: &str, line: &str| {
        project.write(
            "dagdeck.yaml",
            format!("dbt: {{manifest: {source}}}\nareas: {{a: {{steps: [{{id: s, dbt: run}}]}}}}"),
        );
        project.wrapper(line)
    };
    project.write("kept/manifest.json", MANIFEST).write("kept/newer one.json", NEWER);
    let sources = [
        ("{path: kept}", MANIFEST),
        ("{command: [cat, kept/newer one.json]}", NEWER),
        ("{command: 'echo noise >&2; cat kept/manifest.json'}", MANIFEST),
        ("{path: kept/newer one.json}", NEWER),
    ];
    for (source, manifest) in sources {
        with(source, "dbt run --defer").exits(0);
        assert_eq!(project.read(COPY), manifest, "{source}");
    }
    assert_refused(with("{path: absent.json}", "fetch-files"), &["absent.json"]);
    assert_refused(with("{command: echo '<html>'}", "fetch-files"), &["not a valid manifest"]);
    let denied = with("{command: 'TOKEN=hunter2 sh -c \"echo {}; echo denied >&2; exit 1\"'}", "--debug fetch-files");
    assert!(!denied.exits(2).says("denied").says("--no-fetch").stderr.contains("hunter2"));
    with("{command: 'false'}", "--no-fetch dbt run --defer").exits(0);
    assert_eq!(project.read(COPY), NEWER);
}

#[test]
fn calls_at_the_same_time_all_succeed() {
    let project = Echoing::new();
    let start =
        |_| project.start(WRAPPER, "fetch-files").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for child in (0..6).map(start).collect::<Vec<_>>() {
        Output::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(project.read(COPY), MANIFEST);
}
