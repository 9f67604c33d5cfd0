//! The dbt wrapper beside the original dbt-auto-defer, and `check` beside dbt-bouncer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::measure::{exiting, race, time};
use crate::sandbox::Sandbox;
use crate::{report, tools};

const MODELS: usize = 2_000;

pub fn run() {
    let dbt = tools::pip(tools::DBT).join("dbt");
    let project = project();
    check(&project, &dbt);
    wrapper(&project);
}

/// Chains of models in two folders, of which one model in a hundred is misnamed.
fn project() -> Sandbox {
    let project =
        Sandbox::with_config("naming: {staging: stg_, marts: fct_}\nareas: {a: {steps: [{id: s, dbt: run}]}}");
    let rules = "dbt_artifacts_dir: target
manifest_checks:
  - {name: check_model_names, include: ^models/staging, model_name_pattern: ^stg_}
  - {name: check_model_names, include: ^models/marts, model_name_pattern: ^fct_}";
    project.write("dbt_project.yml", "name: shop\nprofile: shop").write("dbt-bouncer.yml", rules);
    project.write("profiles.yml", "shop: {target: dev, outputs: {dev: {type: duckdb}}}");
    for pair in 0..MODELS / 2 {
        let (group, prefix) = (pair / 50, if pair % 50 == 0 { "" } else { "fct_" });
        project.write(format!("models/staging/g{group}/stg_m{pair}.sql"), "select 1 as id");
        let code = format!("select id from {{{{ ref('stg_m{pair}') }}}}");
        project.write(format!("models/marts/g{group}/{prefix}m{pair}.sql"), code);
    }
    project
}

fn check(project: &Sandbox, dbt: &Path) {
    let bouncer = tools::pip(&["dbt-bouncer==4.3.0"]).join("dbt-bouncer");
    let [own, parse, bouncer] = race(
        7,
        [
            &mut || exiting(1, &mut tools::dagdeck(project, &["check"])),
            &mut || time(project.program(dbt).arg("parse")),
            &mut || exiting(1, project.program(&bouncer).arg("run")),
        ],
    );
    let job = format!("`check` of {MODELS} dbt models");
    report::against(&job, own.wall, ("dbt-bouncer", bouncer.wall), Some(10.0));
    report::against(&job, own.wall, ("`dbt parse` and dbt-bouncer", parse.wall + bouncer.wall), Some(100.0));
}

/// The original is a Python script that no registry has, so it is measured where someone has put it on PATH.
fn original() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let mut programs = std::env::split_paths(&path).map(|folder| folder.join("dbt-auto-defer"));
    programs.find(|program| std::fs::read(program).is_ok_and(|bytes| bytes.starts_with(b"#!")))
}

/// With `true` in dbt's place, whose own time is taken off. The manifest is the one that `check` left.
fn wrapper(project: &Sandbox) {
    let script = "mkdir docs ../bin; cp target/manifest.json docs; ln -s /usr/bin/true ../bin/dbt
        git init -q; git add docs; git -c user.name=bench -c user.email=bench@example.com commit -qm manifest
        git remote add origin .; git update-ref refs/remotes/origin/gh-pages HEAD";
    time(project.program("bash").args(["-ec", script]));
    let path = format!("{}:{}", project.path("../bin").display(), std::env::var("PATH").unwrap());
    let original = original();
    if original.is_none() {
        eprintln!("kingalban/dbt-auto-defer is not on PATH, so the wrapper is timed alone");
    }
    for (how, line) in [("passing through", "dbt run -s m"), ("with `--no-fetch`", "--no-fetch dbt run -s m --defer")] {
        let call = |program: &Path, out: &str| {
            time(project.program(program).env("PATH", &path).args(["--out", out]).args(line.split(' ')))
        };
        let bare = project.path("../bin/dbt");
        let [bare, small, whole, theirs] = race(
            41,
            [
                &mut || call(&bare, ""),
                &mut || call(&tools::own("dbt-auto-defer"), "small"),
                &mut || call(&tools::own("dagdeck"), "whole"),
                &mut || call(original.as_ref().unwrap_or(&bare), "theirs"),
            ],
        );
        let added = |wall: Duration| wall.saturating_sub(bare.wall);
        for (name, own) in [("dbt-auto-defer", small), ("dagdeck dbt", whole)] {
            let job = format!("time added by `{name}`, {how}");
            match original {
                Some(_) => report::against(&job, added(own.wall), ("the original", added(theirs.wall)), Some(20.0)),
                None => report::alone(&job, added(own.wall), None),
            }
        }
    }
}
