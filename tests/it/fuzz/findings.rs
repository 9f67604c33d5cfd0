//! What the fuzzer has found, each with the right outcome.

use crate::sandbox::Sandbox;

#[test]
fn an_imported_script_keeps_characters_that_end_a_line_only_in_older_yaml() {
    for odd in ['\u{85}', '\u{2028}', '\u{2029}'] {
        let sandbox = Sandbox::empty();
        sandbox.write("job.yaml", format!("steps:\n- script: |\n    echo 'a\n    {odd}b' > out\n"));
        sandbox.run(&["import", "cloudbuild", "job.yaml", "-o", "dagdeck.yaml"]).exits(0);
        sandbox.run(&["run"]).exits(0);
        assert_eq!(sandbox.read("out"), format!("a\n{odd}b\n"));
    }
}
