//! Tests against real dbt-core with dbt-duckdb, which `.ci/setup/dbt.sh` installs.

mod deferral;
mod naming;
mod step;
mod tui;

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{GIT_ENVIRONMENT, add_remote, examples, path_with, publish_manifest};
use crate::sandbox::{DAGDECK, Output, Sandbox};

const ENVIRONMENTS: &str = "environments:
  dev: {dbt_target: dev, defer_to: prod}
  prod: {dbt_target: prod}
dbt: {manifest: {branch: origin/gh-pages}}";

const PROFILES: &str = "shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: shop.duckdb, schema: dev}
    prod: {type: duckdb, path: shop.duckdb, schema: prod}";

fn tool(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("DBT_BIN").expect("source .ci/setup/dbt.sh")).join(name)
}

/// A model whose one row tells in which target it, and each model before it, was built.
fn after(parent: &str) -> String {
    format!("select trail || '>{{{{ target.name }}}}' as trail from {{{{ ref('{parent}') }}}}\n")
}

const FIRST: &str = "select '{{ target.name }}' as trail\n";
/// Makes the model that ends with it run until it is stopped, where `SLOW` is set.
const MAYBE_SLOW: &str =
    "where (select sum(hash(range)) from range({{ '1e13::bigint' if env_var('SLOW', '') else 1 }})) >= 0";

struct Shop(Sandbox);

impl std::ops::Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Shop {
    fn empty() -> Self {
        let shop = Self(Sandbox::empty());
        shop.write("dbt_project.yml", "name: shop\nprofile: shop\nmodels: {+materialized: table}\n");
        shop.write("profiles.yml", PROFILES);
        shop
    }

    /// The models a → b → c, in one step, `s/dbt`.
    fn chain() -> Self {
        let shop = Self::empty();
        shop.write("models/a.sql", FIRST)
            .write("models/b.sql", after("a") + MAYBE_SLOW)
            .write("models/c.sql", after("b"));
        shop.set_steps("{id: dbt, dbt: build}");
        shop
    }

    fn set_steps(&self, steps: &str) {
        self.write("dagdeck.yaml", format!("{ENVIRONMENTS}\nareas: {{s: {{steps: [{steps}]}}}}"));
    }

    /// Built in prod by dbt alone, with the manifest on the remote's `gh-pages`.
    fn deployed(self) -> Self {
        add_remote(&self);
        Output::of(&mut self.start(tool("dbt"), "build -t prod")).exits(0);
        publish_manifest(&self, &self.read("target/manifest.json"));
        self
    }

    fn start(&self, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
        let mut command = self.program(program);
        let path = path_with(&[Path::new(DAGDECK).parent().unwrap(), &tool("")]);
        command.envs(GIT_ENVIRONMENT).env("PATH", path).args(shell_words::split(line).unwrap());
        command
    }

    fn dagdeck(&self, line: &str) -> Output {
        Output::of(&mut self.start(DAGDECK, line))
    }

    /// The first column of a query, read by DuckDB's own client.
    fn column(&self, sql: &str) -> Vec<String> {
        let script =
            "import duckdb, sys\nfor row in duckdb.connect('shop.duckdb').sql(sys.argv[1]).fetchall(): print(row[0])";
        let output = Output::of(self.program(tool("python")).args(["-c", script, sql])).exits(0);
        output.stdout.lines().map(Into::into).collect()
    }

    fn tables(&self, schema: &str) -> Vec<String> {
        self.column(&format!(
            "select table_name from information_schema.tables where table_schema = '{schema}' order by 1"
        ))
    }

    fn trail(&self, table: &str) -> String {
        self.column(&format!("select trail from {table}")).concat()
    }
}

/// The names of the actions that entered a state, sorted.
fn actions(output: &Output, state: &str) -> Vec<String> {
    let nodes = output.nodes(state);
    let mut names: Vec<String> = nodes.iter().filter_map(|node| node.splitn(3, '/').nth(2)).map(Into::into).collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs dbt"]
fn the_walk_through_the_sample_works() {
    let shop = Shop(Sandbox::copy_of("sample-project/dbt"));
    let blocks = examples("sample-project/dbt/README.md", "sh");
    let follow = |block: &String| Output::of(shop.start("bash", "-eo pipefail -c").arg(block)).exits(0);
    blocks[..3].iter().for_each(|block| drop(follow(block)));
    assert_eq!(shop.tables("dev"), ["fct_users"]);
    assert_eq!(shop.column("select sum(users) from dev.fct_users"), ["4"]);

    follow(&blocks[3]).says("dbt manifest: origin/gh-pages, commit ").says("reads shop.prod.stg_users from prod");
    assert_eq!(shop.tables("dev"), ["dim_users", "fct_users"]);
    assert_eq!(shop.column("select sum(users) from dev.fct_users"), ["3"]);
    assert_eq!(shop.column("select sum(users) from prod.fct_users"), ["4"]);
}
