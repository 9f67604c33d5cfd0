//! Each parser with its seeds, its vocabulary, and what must hold for any input.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use dagdeck::config;
use dagdeck::dataform::compiler::script;
use dagdeck::dataform::{self, Sources};
use dagdeck::dbt::auto_defer::{Wishes, add_state};
use dagdeck::dbt::{Arguments, Manifest, Writes, merge_vars};
use dagdeck::migrate::{self, Imported, MigrateError, Settings};
use dagdeck::model::selector::{Selection, needs_actions};
use dagdeck::model::{Graph, NodeId, NodeKind, NodeSpec, TableName, Variables, Vars, WaitTarget, placeholders};
use dagdeck::warehouse::syntax;
use serde_json::json;

pub struct Target {
    pub seeds: &'static [&'static str],
    pub words: &'static [&'static str],
    /// The worker runs in a copy of this folder.
    pub folder: Option<&'static str>,
    /// How many inputs the default run tries.
    pub quick: usize,
    /// Panics on a fault, and else describes the outcome.
    pub check: fn(&str) -> String,
}

macro_rules! fixture {
    ($path:literal) => {
        include_str!(concat!("../../fixtures/", $path))
    };
}

const EVERYTHING: &str = fixture!("config/everything.yaml");

fn outcome<T>(result: Result<T, impl ToString>) -> String {
    result.err().map(|error| error.to_string()).unwrap_or_default()
}

#[rustfmt::skip]
pub const SQLX: Target = Target {
    seeds: &[
        fixture!("fuzz/action.sqlx"),
        fixture!("migrate/cloudbuild/definitions/parcels_add_up.sqlx"),
        "config{type:'operations',hasOutput:true}\r\nCREATE TABLE ${self()} (a INT64)\r\n---\r\nSELECT '''${1}''' --\r\n",
    ],
    words: &[
        "config {", "js {", "input \"a\", \"b\" {", "pre_operations {", "post_operations{", "incremental_where {", "}",
        "${", "${`", "/*", "*/", "--", "\n---\n", "//", "'''", "\"\"\"", "\\", "/[/]/", "ref(", "self()", "=>", "null",
    ],
    folder: None,
    quick: 2000,
    check: |input| {
        let faults = [true, false].map(|may_be_plain| script::translate("input", input, may_be_plain).err());
        assert!(faults.iter().flatten().all(|(line, _)| (1..=input.split('\n').count()).contains(line)));
        faults.into_iter().flatten().map(|(_, message)| message).collect()
    },
};

pub const COMPILED_ACTIONS: Target = Target {
    quick: 150,
    check: |input| {
        let others = "declare({name: 'source'}); publish('parcels').query(c => `SELECT * FROM ${c.ref('items')}`);\n\
            declare({name: 'items'});";
        let files = [
            ("workflow_settings.yaml", fixture!("migrate/cloudbuild/workflow_settings.yaml")),
            ("definitions/others.js", others),
            ("definitions/input.sqlx", input),
        ];
        let files = files.map(|(path, text)| (PathBuf::from(path), text.as_bytes().to_vec())).into();
        outcome(dataform::compile(&Sources::Files { dir: ".".into(), files }, &Default::default()))
    },
    ..SQLX
};

static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
    let mut graph = Graph::default();
    graph.set_outline(&config::parse(EVERYTHING, Path::new("/dagdeck.yaml"), None).unwrap().outline());
    for (step, actions) in [("stock/build", ["d.items", "d.bins", "e.bins"]), ("shipping/models", ["a b", "注文", "x"])]
    {
        let specs = actions.map(|name| NodeSpec {
            tags: vec!["daily".to_owned(), name.to_owned()],
            inputs: if name == "d.items" { Vec::new() } else { vec!["d.items".to_owned()] },
            ..NodeSpec::new(NodeId::new(step).child(name), NodeKind::Table)
        });
        graph.set_children(graph.find(step), &specs);
    }
    graph
});

pub const SELECTORS: Target = Target {
    seeds: &["stock+", "+shipping/models/x\ntag:daily,stock/*", "d.items+ bins", "+tag:d.b?ns+,*/build/{d,e}.[a-z]*"],
    words: &["tag:", "+", "*", "**", "/", ",", "[!", "]", "{", "}", "stock", "carriers", "on_failure", "注文", "build"],
    folder: None,
    quick: 1500,
    check: |input| {
        let selectors: Vec<String> = input.split('\n').map(str::to_owned).collect();
        needs_actions(&GRAPH, &selectors);
        outcome(Selection::resolve(&GRAPH, &selectors).map(|selection| {
            let ids: Vec<String> = selection.ids(&GRAPH).iter().map(NodeId::to_string).collect();
            assert_eq!(Selection::resolve(&GRAPH, &ids).unwrap().ids(&GRAPH), selection.ids(&GRAPH));
        }))
    },
};

pub const TABLE_NAMES: Target = Target {
    seeds: &["raw.orders$20270104", "`example.com:p-1.d.t 1`", "p:d.`注文`$__NULL__", " d.t$-5 "],
    words: &[".", ":", "$", "`", "__UNPARTITIONED__", "2027", "example.com:"],
    folder: None,
    quick: 5000,
    check: |input| {
        if let Some(name) = TableName::split(input) {
            let inside = name.quoted().replace("\\\\", "").replace("\\`", "");
            assert_eq!(inside.matches('`').count(), 2, "the name leaves its quotes");
        }
        outcome(WaitTarget::parse(input).map(|target| assert_eq!(WaitTarget::parse(&target.to_string()), Ok(target))))
    },
};

pub const TEMPLATES: Target = Target {
    seeds: &["t$${day} ${ loop }$", "${bq_wait.last_object.table}{é}${day}"],
    words: &["${", "}", "$", "${day}", "${loop}", "${sql}"],
    folder: None,
    quick: 5000,
    check: |input| {
        let vars = [("day", "1"), ("loop", "${loop}"), ("sql", "a'--"), ("bq_wait.last_object.table", "é")];
        let variables = Variables(vars.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        let filled = variables.fill(input);
        if placeholders(input).inspect(|found| assert!(input[found.range.clone()].starts_with("${"))).count() == 0 {
            assert_eq!(filled.as_deref().ok(), Some(input));
        }
        let as_sql = variables.fill_identifiers(input);
        assert!(as_sql.iter().all(|sql| sql.matches('\'').count() == input.matches('\'').count()));
        outcome(filled) + &outcome(as_sql)
    },
};

#[rustfmt::skip]
pub const DBT_ARGUMENTS: Target = Target {
    seeds: &[
        "--log-format json build -s tag:a+ state:modified,b --exclude=c --defer --state",
        "run -mx -t prod --vars {day:\t1,\tall:\t[&a\tb,\t*a]} --favor-state --no-defer -- --state p",
        "docs generate -qd --selector nightly --defer-state=x --project-dir .",
    ],
    words: &[
        " ", " --", " -", "=", " --state", " --defer", " --select", " --vars", " --help", " --no-favor-state", " -f",
        " retry", " clone", " source freshness", "result:error", "selector:", "@", "2+", "<<:\t", "!!",
    ],
    folder: None,
    quick: 2000,
    check: |input| {
        // A tab stands for a space inside an argument.
        let words: Vec<String> = input.split(' ').map(|word| word.replace('\t', " ")).collect();
        let mut arguments = Arguments::parse(&words);
        assert_eq!(arguments.words(), words.iter().map(String::as_str).collect::<Vec<_>>());
        let wishes = Wishes::of(&arguments, &|_| None, Path::new("."));
        let vars = merge_vars(&Vars::from([("a".to_owned(), "1".to_owned())]), arguments.value("--vars"), &Vars::new());
        if wishes.need_manifest() {
            add_state(&mut arguments, Path::new("/out"));
            assert_eq!(arguments.value("--state"), Some("/out"));
        }
        arguments.remove(&["--select", "--exclude"]).set_command("ls").words();
        format!("{} {:?} {}{}", wishes.compares, wishes.defer, wishes.need_manifest(), outcome(vars))
    },
};

#[rustfmt::skip]
pub const DBT_WRITES: Target = Target {
    seeds: &[
        "{% macro m(t, n='a\\'') %}{% for x in [t, ref(n)] %}drop {{ x.type }} {{ x }}{% endfor %}{{ m(n=k(), t=t) }}",
        "{% set q %}{{ ref('é' ~ v) }}{% endset %}{% do l.append(q) %}{% do run_query('update %s' % l) %}{{ m(q, 1) }}",
    ],
    words: &["{{", "}}", "{% set ", "%}", "delete from ", "ref(", "m(", "k(", "' ~ ", ".format(", "t", "n", " in "],
    folder: None,
    quick: 300,
    check: |input| {
        let macros = ["m", "default__k"].map(|name| (name.to_owned(), json!({"name": name, "macro_sql": input})));
        let manifest = json!({"nodes": {"a": {"raw_code": input}}, "macros": serde_json::Map::from_iter(macros)});
        let manifest = Manifest::parse(manifest.to_string().as_bytes()).unwrap();
        "x".repeat(Writes::new(&manifest).of(&manifest.nodes[0]).len())
    },
};

fn import(file: &str, input: &str, importer: fn(&[PathBuf], &Settings) -> Result<Imported, MigrateError>) -> String {
    let root = std::env::current_dir().unwrap();
    std::fs::write(file, input).unwrap();
    match importer(&[root.join(file)], &Settings { root: root.clone(), ..Settings::default() }) {
        Err(error) => error.to_string(),
        Ok(Imported { yaml, notes }) => {
            let written = config::yaml::parse(&yaml).unwrap_or_else(|fault| panic!("{fault:?} in\n{yaml}"));
            assert!(
                written.faults.is_empty() && written.root.get("areas").is_some(),
                "{:?} in\n{yaml}",
                written.faults
            );
            assert!(!notes.concat().contains(|c: char| c.is_control() && c != '\n'), "{notes:?}");
            notes.iter().map(|note| note.rsplit(' ').next().unwrap_or_default()).collect()
        }
    }
}

#[rustfmt::skip]
pub const CLOUD_BUILD: Target = Target {
    seeds: &[
        fixture!("fuzz/cloudbuild.yaml"),
        fixture!("migrate/cloudbuild/cloudbuild_stock.yaml"),
        concat!(
            fixture!("migrate/cloudbuild/cloudbuild_shipping.yaml"), "---\n",
            fixture!("migrate/cloudbuild/triggers/shipping.yaml"),
        ),
    ],
    words: &[
        "$_TAG", "${_DAY}", "$$", "$PROJECT_ID", "$(", "dataform", "dbt", "gcloud", "bash", "npx", " -c ", " && ",
        "cd ", "ci/dataform.sh", "--tags", "--vars", "--run-tests", "--schema-suffix=", "subjectArea=", "script",
        "waitFor", "entrypoint", "build", "disabled", "[]", "{}", "~", "&a ", "*a", "if ", "\\x01", "\\n",
    ],
    folder: Some("tests/fixtures/migrate/cloudbuild"),
    quick: 200,
    check: |input| import("cloudbuild_shipping.yaml", input, migrate::cloudbuild::import),
};

#[rustfmt::skip]
pub const DIGDAG: Target = Target {
    seeds: &[
        fixture!("fuzz/workflow.dig"),
        fixture!("migrate/digdag/stock.dig"),
        "schedule:\n  weekly>: Sun,09:00:30\n+a:\n  bq>: input.sql\n  dataset: d\n+b:\n  _type: sh\n  _command: x\n\
         #SQL WITH w AS (SELECT DATE '${session_time}', \"${a}\" FROM `é` JOIN t_${session_date_compact} USING (x))\n\
         SELECT * FROM w, UNNEST([1]) WHERE x IN (SELECT 1 FROM d.u);",
    ],
    words: &[
        "${a}", "${zone}", "${", "$$", "${session_time}", "sh>", "bq>", "bq_wait>", "call>", "require>", "echo>", "+x",
        "_export", "_parallel", "_retry", "_error", "!include ", "input", "hourly>", "monthly>", "minutes_interval>",
        "queries/load.sql", "dataset", "location", "[]", "{}", "~", "*shared", "<<", "\\x01", "\\n",
    ],
    folder: Some("tests/fixtures/migrate/digdag"),
    quick: 200,
    check: |input| {
        let (workflow, sql) = input.split_once("#SQL").unwrap_or((input, ""));
        std::fs::write("input.sql", sql).unwrap();
        import("input.dig", workflow, migrate::digdag::import)
    },
};

#[rustfmt::skip]
pub const CONFIG: Target = Target {
    seeds: &[
        EVERYTHING,
        "x-a: &a {retries: 1}\nareas:\n  a: {schedule: '*/5 1-3 L * 5#2', session: hour, steps: [{<<: *a, sql: '@x'}]}\n",
    ],
    words: &[
        "${", "${zone}", "@", "&a ", "*a", "<<: ", "!x ", "|\n", "? ", "- ", "---\n", "[", "{", "[]", "{}", "~", "needs",
        "after", "sql_file", "on_failure", "stock", "live", "P999999Y", "W", "L", "@daily", "/0",
    ],
    folder: None,
    quick: 300,
    check: |input| {
        let file = std::env::current_dir().unwrap().join("dagdeck.yaml");
        let error = outcome(config::parse(input, &file, Some(&Vars::new())).map(|project| project.outline()));
        assert!(error.is_empty() || (error.contains("dagdeck.yaml:") && !error.contains("dagdeck.yaml:0:")), "{error}");
        error.lines().next().unwrap_or_default().to_owned()
    },
};

#[rustfmt::skip]
pub const SQL_SCRIPTS: Target = Target {
    seeds: &[
        "DECLARE d DATE DEFAULT @day; BEGIN TRANSACTION; DELETE `p.d.t` WHERE x = r'\\d'; -- é\nIF d > '1' THEN \
         MERGE d.t T USING (SELECT 1 a) S ON FALSE WHEN NOT MATCHED THEN INSERT ROW; END IF; COMMIT; /* end */",
        "CREATE OR REPLACE TABLE p-1.d.t PARTITION BY DATE(at) OPTIONS(description='''a;b''') AS \
         SELECT * EXCEPT (a), STRUCT<x ARRAY<INT64>>([1]).x[OFFSET(0)] FROM d.e_* # é\n; EXECUTE IMMEDIATE 'SELECT 1'",
        "CREATE TEMP FUNCTION f(x ANY TYPE) AS (CASE WHEN x THEN 1 END); l: LOOP CALL d.p(f(1)); LEAVE l; END LOOP;",
    ],
    words: &[
        "BEGIN ", " END", "; ", "IF ", "(", "SELECT ", "CREATE ", "ALTER TABLE ", "DROP SCHEMA ", "INSERT ", "UPDATE ",
        "EXCEPTION WHEN ERROR THEN ", "FOR x IN ", "WHILE ", "SET @@a = ", "'''", "/*", "--", "b'", "\\x", " OR ",
    ],
    folder: None,
    quick: 300,
    check: |input| {
        let (sql, large_stack) = (input.to_owned(), std::thread::Builder::new().stack_size(512 << 20));
        large_stack.spawn(move || outcome(syntax::parse(&sql))).unwrap().join().unwrap()
    },
};
