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

/// Each is a few hundred kilobytes at most, and would take gigabytes or hours to write out.
#[test]
fn an_import_that_multiplies_its_text_is_refused() {
    let (long, many) = ("x".repeat(100_000), |text: &str| text.repeat(5000));
    let each = |line: fn(usize) -> String| (0..5000).map(line).collect::<String>();
    let (echo, tasks) = ("- {name: ubuntu, args: [echo, $_A]}\n", each(|n| format!("+t{n}: {{sh>: 'true'}}\n")));
    let builds = [
        format!("substitutions: {{_A: {}}}\nsteps:\n{echo}", many("$_A")),
        format!("substitutions: {{_A: {long}}}\nsteps:\n{}", many(echo)),
        format!("options: {{env: [A={long}]}}\nsteps:\n{}", many(echo)),
        format!("steps:\n- {{name: ubuntu, env: [A={long}], script: 'dbt run -s {}'}}", many("$A")),
        format!("substitutions: {{_A: {long}}}\nsteps:\n- {{name: dataform, args: [run], dir: {}}}", many("$_A")),
        "steps:\n- {name: ubuntu, args: [bash, first.sh]}".to_owned(),
    ];
    let workflows = [
        format!("_export: {{a: '${{session_date}}{long}'}}\n{tasks}"),
        format!("_export: {{a: {long}}}\n+a: {{bq>: '{}'}}", many("${a}")),
        each(|n| format!("+t{n}: {{call>: long}}\n")),
    ];
    let sandbox = Sandbox::empty();
    sandbox.write("first.sh", many("./second.sh\n")).write("second.sh", many("dataform run\n"));
    sandbox.write("long.dig", format!("# {long}\n+a: {{echo>: a}}"));
    for (tool, file, texts) in [("cloudbuild", "job.yaml", &builds[..]), ("digdag", "job.dig", &workflows)] {
        for text in texts {
            let output = sandbox.write(file, text).run(&["import", tool, file]);
            assert!(
                output.stderr.contains("the import is past the limit of 64 MiB"),
                "{text:.80}: {:.200}",
                output.stderr
            );
            output.exits(2).says(&format!("{file}:"));
        }
    }
}

#[test]
fn a_step_that_multiplies_a_variable_fails_by_the_limit() {
    let long = "x".repeat(100_000);
    let env: String = (0..5000).map(|number| format!("V{number}: '${{a}}', ")).collect();
    let (one, words) = ("${a}".repeat(5000), "'${a}', ".repeat(5000));
    for step in
        [format!("run: [echo, '{one}']"), format!("run: [echo, {words}]"), format!("run: 'true', env: {{{env}}}")]
    {
        let sandbox = Sandbox::with_config(&format!("vars: {{a: {long}}}\nareas: {{a: {{steps: [{{{step}}}]}}}}"));
        sandbox.run(&["run"]).exits(1).says("past the limit of 16 MiB");
    }
}

#[test]
fn jinja_too_tangled_to_follow_counts_as_writing_to_every_parent() {
    let code = format!("delete from {{{{ {}", "ref(".repeat(100_000)).repeat(3);
    let nodes = serde_json::json!({"a": {"name": "a"}, "b": {"raw_code": code, "depends_on": {"nodes": ["a"]}}});
    let manifest = dagdeck::dbt::Manifest::parse(serde_json::json!({"nodes": nodes}).to_string().as_bytes()).unwrap();
    assert_eq!(dagdeck::dbt::Writes::new(&manifest).of(&manifest.nodes[1]), ["a"].into());
}
