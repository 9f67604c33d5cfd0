//! A state folder that is full, read-only, damaged or from a newer version, and who may read it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::phases;
use crate::engine::{chain, take_trace};
use crate::sandbox::{DAGDECK, Output, Sandbox};

const JOURNAL: &str = ".dagdeck/journal.sqlite";

fn after_one_run() -> Sandbox {
    let project = chain();
    project.run(&["run"]).exits(0);
    take_trace(&project);
    project
}

fn refuses_and_changes_nothing(project: &Sandbox, cause: &str) {
    let before = fs::read(project.path(JOURNAL)).unwrap();
    for args in [&["run"][..], &["retry"], &["runs"], &["logs", "load"]] {
        project.run(args).exits(1).says("journal.sqlite").says(cause);
    }
    assert!(take_trace(project).is_empty());
    assert!(fs::read(project.path(JOURNAL)).unwrap() == before);
}

#[test]
fn a_damaged_journal_is_named_and_left_as_it_is() {
    let project = after_one_run();
    let whole = fs::read(project.path(JOURNAL)).unwrap();
    let scrambled = [&whole[..4096], &vec![0xA5; whole.len() - 4096]].concat();
    for damaged in [&b"this is not a database, whatever its name says"[..], &whole[..whole.len() / 2], &scrambled] {
        refuses_and_changes_nothing(project.write(JOURNAL, damaged), "damaged");
    }
}

#[test]
fn a_journal_from_a_newer_version_is_named_and_left_as_it_is() {
    let project = after_one_run();
    rusqlite::Connection::open(project.path(JOURNAL)).unwrap().pragma_update(None, "user_version", 99).unwrap();
    refuses_and_changes_nothing(&project, "newer dagdeck");
}

#[test]
fn a_journal_restored_from_a_vacuumed_copy_goes_on() {
    let project = after_one_run();
    let copy = project.path("copy.sqlite");
    let journal = rusqlite::Connection::open(project.path(JOURNAL)).unwrap();
    journal.execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
    drop(journal);
    fs::rename(copy, project.path(JOURNAL)).unwrap();
    project.run(&["run"]).exits(0);
    assert_eq!(phases(&project), ["succeeded"; 2]);
}

/// A limit on the size of files makes writes fail part of the way through, as a full disk does.
#[test]
fn a_full_disk_stops_the_run_and_a_retry_goes_on_from_what_was_committed() {
    let steps: Vec<String> = (0..100).map(|step| format!("{{id: s{step}, run: echo {step} >>trace}}")).collect();
    let project = Sandbox::with_config(&format!("areas: {{a: {{steps: [{}]}}}}", steps.join(", ")));
    let mut limited = project.program("bash");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 400; exec "$0" run"#, DAGDECK]);
    Output::of(&mut limited).exits(1).says("The disk may be full");
    let before = take_trace(&project);
    assert!((2..99).contains(&before.len()), "{before:?}");
    assert_eq!(phases(&project), ["interrupted"]);
    project.run(&["retry"]).exits(0);
    // Only the step whose success could not be committed runs twice.
    let expected: Vec<String> = (before.len() - 1..100).map(|step| step.to_string()).collect();
    assert_eq!(take_trace(&project), expected);
}

#[test]
fn a_read_only_folder_is_named_and_nothing_runs() {
    for (project, folder) in [(chain(), "."), (after_one_run(), ".dagdeck")] {
        let mut command = project.program(DAGDECK);
        if project.root().metadata().unwrap().uid() == 0 {
            // Without this capability, permissions hold for root too.
            command = project.program("setpriv");
            command.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override", DAGDECK]);
        }
        project.write("trace", "");
        fs::set_permissions(project.path(folder), Permissions::from_mode(0o500)).unwrap();
        let run = Output::of(command.arg("run"));
        fs::set_permissions(project.path(folder), Permissions::from_mode(0o700)).unwrap();
        run.exits(1).says(".dagdeck").says("DAGDECK_STATE_DIR");
        assert!(take_trace(&project).is_empty());
    }
}

#[test]
fn state_files_are_their_owners_alone_whatever_the_umask() {
    let project = Sandbox::copy_of("sample-project");
    Output::of(project.program("bash").args(["-c", r#"umask 0; exec "$0" run"#, DAGDECK])).exits(0);
    for entry in walkdir::WalkDir::new(project.path(".dagdeck")).into_iter().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().mode() & 0o077, 0, "{}", entry.path().display());
    }
    assert_eq!(project.read(".dagdeck/.gitignore"), "*\n");
}

#[test]
fn a_state_folder_that_a_crash_left_unignored_is_ignored_again() {
    let project = chain();
    project.write(".dagdeck/.gitignore", "").run(&["run"]).exits(0);
    assert_eq!(project.read(".dagdeck/.gitignore"), "*\n");
}

#[test]
fn a_full_disk_leaves_a_file_that_was_to_be_overwritten_whole() {
    let project = Sandbox::with_config("# mine");
    project.write("job.dig", "+a: {echo>: a}");
    let import = r#"trap '' XFSZ; ulimit -f 0; exec "$0" import digdag job.dig -o dagdeck.yaml --force"#;
    Output::of(project.program("bash").args(["-c", import, DAGDECK])).exits(2).says("dagdeck.yaml: cannot write");
    assert_eq!(project.read("dagdeck.yaml"), "# mine");
}

#[test]
fn the_state_folder_can_be_moved() {
    let project = chain();
    Output::of(project.command(&["run"]).env("DAGDECK_STATE_DIR", project.path("../elsewhere"))).exits(0);
    assert!(project.path("../elsewhere/journal.sqlite").exists() && !project.path(".dagdeck").exists());
}
