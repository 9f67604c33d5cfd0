//! `init`, the importers and the exporter.

mod cloudbuild;
mod digdag;
mod export;
mod init;
mod interop;
mod manual;

use serde_json::Value;

use crate::sandbox::Sandbox;

const CLOUD_BUILD: &str = "tests/fixtures/migrate/cloudbuild";
const DIGDAG: &str = "tests/fixtures/migrate/digdag";

#[track_caller]
fn yaml(sandbox: &Sandbox, file: &str) -> Value {
    serde_yaml::from_str(&sandbox.read(file)).unwrap()
}

/// Imports into `dagdeck.yaml`, which must load, and gives it with the notes.
#[track_caller]
fn import(sandbox: &Sandbox, args: &[&str]) -> (Value, String) {
    let output = sandbox.run(&[&["import"], args, &["-o", "dagdeck.yaml", "--force"]].concat()).exits(0);
    assert!(!output.stderr.contains("needs mending"), "{}\n{}", output.stderr, sandbox.read("dagdeck.yaml"));
    (yaml(sandbox, "dagdeck.yaml"), output.stderr)
}

/// Asserts that each line of the file that is marked `# <- WORDS` has a note with those words.
#[track_caller]
fn notes_each_marked_line(sandbox: &Sandbox, file: &str, notes: &str) {
    for (line, number) in sandbox.read(file).lines().zip(1..) {
        let Some((_, words)) = line.split_once("# <- ") else { continue };
        let start = format!("note: {file}:{number}: ");
        assert!(notes.lines().any(|note| note.starts_with(&start) && note.contains(words)), "{line}\n{notes}");
    }
}
