//! What a project's JavaScript cannot reach, and how much it may use.

use super::{action, fails, graph, project, words};
use crate::sandbox::Output;

#[test]
fn javascript_reads_nothing_outside_the_project() {
    let project = project(&[]);
    project.write("../outside/secret.json", "{\"key\": \"hunter2\"}").write("../node_modules/above/index.js", "");
    let outside = project.root().with_file_name("outside");
    std::os::unix::fs::symlink(&outside, project.path("link")).unwrap();
    let absolute = outside.join("secret.json").display().to_string();
    for name in
        ["../../outside/secret.json", "../outside/secret", &absolute, "link/secret.json", "../link/secret", "above"]
    {
        project.write("definitions/a.js", format!("operate('a', JSON.stringify(require('{name}')));"));
        fails(&project, "definitions/a.js:1: ", &format!("`{name}`"));
    }
    project.write("../outside/notes.md", "hunter2").write("definitions/a.js", "getContents('../../outside/notes.md')");
    fails(&project, "definitions/a.js:1: ", "outside the project");

    project.write("definitions/a.js", "").write("../outside/a.sql", "hunter2");
    project.write("definitions/actions.yaml", "actions:\n- view: {filename: ../../outside/a.sql}");
    fails(&project, "definitions/actions.yaml:2: ", "outside the project");

    std::os::unix::fs::symlink(outside.join("a.sql"), project.path("definitions/linked.sqlx")).unwrap();
    fails(&project, "definitions/linked.sqlx: ", "outside the project");
}

#[test]
fn javascript_has_no_files_processes_network_or_environment() {
    for module in ["fs", "node:child_process", "net", "https"] {
        fails(&project(&[("a.js", &format!("require('{module}')"))]), "definitions/a.js:1: ", "reaches no network");
    }
    let probe = "${[typeof fetch, typeof XMLHttpRequest, typeof std, typeof os, JSON.stringify(process.env)]}";
    let graph = graph(&project(&[("a.sqlx", probe)]));
    assert_eq!(words(&action(&graph, "a")["queries"][0]), "undefined,undefined,undefined,undefined,{}");
}

#[test]
fn endless_javascript_is_stopped_even_if_it_catches_the_error() {
    for code in [
        "for (;;) try { for (;;); } catch {}",
        "/(a+)+$/.test('a'.repeat(80) + '!')",
        "'a'.repeat(1e7).indexOf('a'.repeat(1e6) + 'b')",
    ] {
        let project = project(&[("a.js", code)]);
        let output = Output::of(project.command(&["compile"]).env("DAGDECK_COMPILE_TIMEOUT", "1s"));
        output.exits(1).says("time limit of 1s").says("DAGDECK_COMPILE_TIMEOUT");
    }
}

#[test]
fn javascript_past_the_memory_limit_is_stopped() {
    for code in [
        "const all = []; for (;;) all.push(new ArrayBuffer(1 << 26));",
        "try { new ArrayBuffer(1 << 30); } catch {}",
        "const all = []; for (;;) try { all.push('x'.repeat(1 << 16) + all.length); all.at(-1).indexOf('y'); } catch {}",
        "const big = 'x'.repeat(1 << 26); for (let n = 0; ; n++) declare({ name: `a${n}`, description: big });",
    ] {
        let project = project(&[("a.js", code)]);
        project.run(&["compile"]).exits(1).says("definitions/a.js").says("memory limit of 512 MiB");
    }
}

#[test]
fn deep_recursion_and_nesting_are_faults_and_not_crashes() {
    let nested = |open: &str, close: &str| format!("{}{}", open.repeat(200_000), close.repeat(200_000));
    for (file, text) in [
        ("a.js", "(function again() { again(); })();".to_owned()),
        ("a.js", format!("x = {}", nested("[", "]"))),
        ("a.js", format!("JSON.parse('{}')", nested("[", "]"))),
        ("a.js", "let a = {}; for (let n = 0; n < 100; n++) a = { a }; publish('a', { columns: a });".to_owned()),
        ("a.sqlx", nested("${`", "`}")),
    ] {
        project(&[(file, &text)]).run(&["compile"]).exits(1).says(&format!("definitions/{file}"));
    }
}

#[test]
fn a_name_past_the_limit_is_refused() {
    for code in ["declare({ name: 'é'.repeat(1025) })", "dataform.projectConfig.schemaSuffix = 's'.repeat(1e7)"] {
        let faults = super::faults(&project(&[("a.js", code)]));
        assert!(faults[0].starts_with("definitions/a.js:1: ") && faults[0].contains("limit of 1024"), "{faults:?}");
    }
    graph(&project(&[("a.js", "declare({ name: 'é'.repeat(1024) })")]));
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let project = project(&[("a.sqlx", "")]);
    std::fs::File::create(project.path("definitions/a.sqlx")).unwrap().set_len(1 << 40).unwrap();
    fails(&project, "definitions/a.sqlx: ", "limit of 32 MiB");
}

#[test]
fn a_project_past_the_limit_of_actions_is_refused() {
    let project = project(&[("a.js", "for (let n = 0; ; n++) declare({ name: `a${n}` });")]);
    let output = Output::of(project.command(&["compile"]).env("DAGDECK_COMPILE_TIMEOUT", "10m"));
    output.exits(1).says("limit of 100000 actions");
}

#[test]
fn yaml_that_expands_without_end_is_refused() {
    let levels = (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(10)));
    let bomb = format!("k0: &k0 x\n{}", levels.collect::<String>());
    fails(&project(&[("workflow_settings.yaml", &bomb)]), "workflow_settings.yaml:", "limit");
}

#[test]
fn a_long_chain_of_actions_compiles() {
    let code = "declare({ name: 'a0' });
                for (let n = 1; n < 20000; n++) publish(`a${n}`, (ctx) => `SELECT * FROM ${ctx.ref(`a${n - 1}`)}`);";
    let project = project(&[("a.js", code)]);
    let output = Output::of(project.command(&["compile"]).env("DAGDECK_COMPILE_TIMEOUT", "10m"));
    output.exits(0).says("Compiled 20000 actions");
}
