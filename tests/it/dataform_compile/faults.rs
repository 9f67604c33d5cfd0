//! Each fault is reported once, at the user's own file and line.

use super::{fails, faults, project};

const TABLE: (&str, &str) = ("orders.sqlx", "config { type: 'table' }\nSELECT 1 AS id");

/// Each case is a file's text, and the line and cause of its fault.
#[track_caller]
fn each_fails(file: &str, cases: &[(&str, usize, &str)]) {
    for (text, line, cause) in cases {
        fails(&project(&[TABLE, (file, text)]), &format!("definitions/{file}:{line}: "), cause);
    }
}

#[test]
fn broken_sqlx() {
    each_fails(
        "a.sqlx",
        &[
            ("\nconfig {\n  type: 'view'\nSELECT 1", 2, "`config {` has no closing"),
            ("config { type: 'view' }\n\nSELECT ${ref('orders')\n", 3, "`${` has no closing"),
            (
                "config { type: 'table' }\nSELECT 1\npost_operations {\nSELECT 2",
                3,
                "`post_operations {` has no closing",
            ),
            ("SELECT 'open\nconfig { type: 'view' }", 1, "quote is not closed"),
            ("config {\n  type: 'view'\n  tags: ['a']\n}\nSELECT 1", 3, "SyntaxError"),
            ("config { type: 'view' }\njs {\n  const a = 1;\n  const = 2;\n}\nSELECT 1", 4, "SyntaxError"),
            ("config { type: 'view' }\nSELECT\n  ${1 +}", 3, "SyntaxError"),
            ("config { type: 'view' }\nSELECT 1\n---\nSELECT 2", 3, "only an operation"),
            ("config { type: 'view' }\nSELECT 1\nFROM x;\n", 3, "semicolon"),
            ("config { type: 'assertion' }\nSELECT 1\npre_operations { SELECT 2 }", 3, "`pre_operations`"),
        ],
    );
}

#[test]
fn javascript_that_throws_in_sqlx() {
    each_fails(
        "a.sqlx",
        &[
            ("config { type: 'view' }\n\nSELECT\n  1,\n  ${missing.column}", 5, "missing is not defined"),
            ("SELECT 1\n\nconfig {\n  type: 'view',\n  description: absent\n}", 5, "absent is not defined"),
            (
                "config { type: 'view' }\nSELECT ${f()}\njs {\n  function f() {\n    throw new Error('no');\n  }\n}",
                5,
                "no",
            ),
            ("config { type: 'incremental' }\npre_operations {\n  ${oops()}\n}\nSELECT 1", 3, "oops is not defined"),
        ],
    );
}

#[test]
fn a_wrong_config() {
    each_fails(
        "a.sqlx",
        &[
            ("config {\n  type: 'table',\n  tagz: ['a']\n}\nSELECT 1", 3, "did you mean `tags`?"),
            ("config {\n  type: 'tabel'\n}\nSELECT 1", 2, "`tabel` is not a type"),
            ("config {\n  type: 'table',\n  bigquery: {\n    partitonBy: 'a'\n  }\n}\nSELECT 1", 4, "`partitionBy`"),
            ("config {\n  type: 'table',\n  assertions: {\n    notNull: ['a']\n  }\n}\nSELECT 1", 4, "`nonNull`"),
            ("config {\n  type: 'table',\n  description: ['a']\n}\nSELECT 1", 3, "takes text, not a list"),
            ("config {\n  type: 'incremental',\n  onSchemaChange: 'GROW'\n}\nSELECT 1", 3, "EXTEND"),
            ("config {\n  type: 'table',\n  materialized: true\n}\nSELECT 1", 3, "only a view"),
            ("config {\n  type: 'table',\n  name: 'a.b'\n}\nSELECT 1", 3, "cannot have a `.`"),
            ("config {\n  type: 'table',\n  name: 'a`; DROP TABLE b'\n}\nSELECT 1", 3, "backtick"),
            ("config {\n  type: 'table',\n  dependencies: ['odrers']\n}\nSELECT 1", 3, "did you mean `orders`?"),
        ],
    );
}

#[test]
fn a_name_that_resolves_to_nothing() {
    each_fails(
        "a.sqlx",
        &[
            ("config { type: 'view' }\nSELECT *\nFROM ${ref('odrers')}", 3, "did you mean `orders`?"),
            ("config { type: 'incremental' }\nSELECT *\nFROM ${ref('e', 'orders')}", 3, "did you mean `p.d.orders`?"),
            ("config { type: 'view' }\nSELECT *\nFROM ${ref()}", 3, "an action is named by"),
            ("config { type: 'operations' }\nCREATE TABLE ${self()} (a INT64)", 2, "hasOutput"),
            ("config {\n  type: 'test',\n  dataset: 'nothing'\n}\nSELECT 1", 3, "could not resolve `nothing`"),
        ],
    );
}

#[test]
fn faults_in_a_javascript_definition() {
    each_fails(
        "a.js",
        &[
            ("publish('a', 'SELECT 1');\n\nlet let = ;", 3, "SyntaxError"),
            ("publish('a')\n  .query((ctx) =>\n    `SELECT * FROM ${ctx.ref('b')}`);", 3, "could not resolve `b`"),
            ("\npublish('a', {\n  type: 'table',\n  colums: {}\n}).query('SELECT 1');", 4, "`columns`"),
            ("\nthrow new RangeError('too far');", 2, "RangeError: too far"),
            ("\nrequire('./absent');", 2, "no such file in the project"),
            ("\nconst config = {};\nconfig.columns = config;\npublish('a', config);", 4, "holds itself"),
        ],
    );
}

#[test]
fn a_fault_in_an_include_names_the_definition_that_led_there() {
    let include = ("includes/sql.js", "exports.pick = (row) =>\n  row.name;");
    let project = project(&[include, ("a.sqlx", "config { type: 'view' }\nSELECT\n  ${sql.pick()}")]);
    fails(&project, "includes/sql.js:2: ", "(reached from definitions/a.sqlx:3)");
}

#[test]
fn a_broken_file_is_not_blamed_on_the_files_that_use_it() {
    let user = ("b.sqlx", "config { type: 'view' } SELECT ${sql.x} FROM ${ref('a')}");
    fails(&project(&[("includes/sql.js", "\n}{"), ("a.sqlx", "SELECT 1"), user]), "includes/sql.js:2: ", "Syntax");
    fails(&project(&[("includes/sql.js", ""), ("a.sqlx", "config { , }"), user]), "definitions/a.sqlx:1: ", "Syntax");
}

#[test]
fn one_compile_reports_every_fault() {
    let project = project(&[("a.sqlx", "${ref('x')}\n${ref('y')}"), ("b.sqlx", "config { nope: 1 }")]);
    let places: Vec<_> = faults(&project).iter().map(|fault| fault.split(": ").next().unwrap().to_owned()).collect();
    assert_eq!(places, ["definitions/a.sqlx:1", "definitions/a.sqlx:2", "definitions/b.sqlx:1"]);
}

#[test]
fn a_cycle_is_shown_with_its_path() {
    let reads = |name: &str| format!("config {{ type: 'view' }}\nSELECT * FROM ${{ref('{name}')}}");
    let project = project(&[("a.sqlx", &reads("b")), ("b.sqlx", &reads("c")), ("c.sqlx", &reads("a"))]);
    fails(&project, "definitions/a.sqlx:2: ", "circular dependency: d.a -> d.b -> d.c -> d.a");
}

#[test]
fn a_duplicate_names_both_files() {
    fails(&project(&[TABLE, ("z.js", "\npublish('orders', 'SELECT 1');")]), "definitions/z.js:2: ", "orders.sqlx:1");
}

#[test]
fn an_ambiguous_name_lists_what_it_can_be() {
    let other = ("z.js", "declare({schema: 'raw', name: 'orders'});");
    fails(
        &project(&[TABLE, other, ("a.sqlx", "\n${ref('orders')}")]),
        "definitions/a.sqlx:2: ",
        "p.d.orders or p.raw.orders",
    );
}

#[test]
fn a_unit_test_needs_every_input() {
    let view = ("v.sqlx", "config { type: 'view' } SELECT * FROM ${ref('orders')}");
    let test = ("t.sqlx", "config { type: 'test', dataset: 'v' } SELECT 1");
    fails(&project(&[TABLE, view, test]), "definitions/t.sqlx:1: ", "no input for \"orders\"");
}

#[test]
fn faults_in_the_settings() {
    for (text, line, cause) in [
        ("defaultDataset: d\ndefaultProjet: p", 2, "did you mean `defaultProject`?"),
        ("defaultDataset: d\nvars: [a]", 2, "takes an object"),
        ("defaultDataset: d\n\ndefaultDataset: e", 3, "defaultDataset"),
    ] {
        fails(&project(&[("workflow_settings.yaml", text)]), &format!("workflow_settings.yaml:{line}: "), cause);
    }
    for (text, cause) in [("{\n\"a\": }", "invalid JSON"), ("{\n\"warehouse\": \"redshift\"}", "only `bigquery`")] {
        let project = project(&[("dataform.json", text)]);
        fails(&project, "dataform.json: ", "since there is a workflow_settings.yaml");
        std::fs::remove_file(project.path("workflow_settings.yaml")).unwrap();
        fails(&project, "dataform.json:2: ", cause);
    }
}

#[test]
fn faults_in_a_list_of_actions() {
    for (text, line, cause) in [
        ("actions:\n- tabel:\n    filename: a.sql", 2, "did you mean `table`?"),
        ("actions:\n- table:\n    name: a\n    filename: absent.sql", 4, "definitions/absent.sql"),
        ("actions:\n- table:\n    filename: a.sql\n    tagz: [a]", 4, "`tags`"),
    ] {
        let project = project(&[("definitions/actions.yaml", text), ("a.sql", "SELECT 1")]);
        fails(&project, &format!("definitions/actions.yaml:{line}: "), cause);
    }
}

#[test]
fn a_missing_package_is_named_with_the_command_that_installs_it() {
    let project = project(&[("a.js", "\nrequire('@shop/helpers/dates');")]);
    fails(&project, "definitions/a.js:2: ", "`@shop/helpers` is not installed; run `npm install @shop/helpers`");
    project.write("package.json", r#"{"dependencies": {"@shop/helpers": "1.0.0"}}"#);
    fails(&project, "definitions/a.js:2: ", "`@shop/helpers` is not installed; run `npm install` in");
}

#[test]
fn an_internal_that_dagdeck_lacks_names_the_official_compiler_even_if_it_is_caught() {
    for code in [
        "publish('a', 'SELECT 1').proto.target.name = 'b'",
        "publish('a', 'SELECT 1').proto.disabled = true",
        "publish('a', 'SELECT 1').proto.dependencyTargets.push({name: 'orders'})",
        "delete publish('a', 'SELECT 1').proto.tags",
        "Object.assign(publish('a', 'SELECT 1').proto, {type: 'table'})",
        "publish('a', 'SELECT 1').proto = {}",
        "publish('a', 'SELECT 1').jitCode(() => '')",
        "publish('a', 'SELECT 1').compile()",
        "publish('a', 'SELECT 1').verifyConfig({})",
        "dataform.indexedActions.find({})",
        "dataform.compile = () => {}",
        "dataform.finalizeSchema = () => 'elsewhere'",
        "dataform.resolve = () => 'elsewhere'",
        "require('@dataform/core').compiler('', '')",
        "new Intl.NumberFormat()",
        "new Date().toLocaleDateString()",
        "publish('a', 'SELECT 1').getTarget = () => ({name: 'b'})",
    ] {
        let project = project(&[("a.js", &format!("try {{\n  {code};\n}} catch {{}}"))]);
        fails(&project, "definitions/a.js", "compiler: cli");
    }
}
