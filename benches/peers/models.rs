//! Small tables and views on DuckDB, from the command to the end, beside dbt-duckdb.

use std::fs;
use std::time::Duration;

use crate::measure::{Sample, race, time};
use crate::sandbox::Sandbox;
use crate::{report, tools};

const MODELS_IN_AREA: usize = 250;

/// The same models for Dataform and for dbt. Every other one is a view, and all but the first ten read two others.
fn project(models: usize) -> Sandbox {
    let project = Sandbox::empty();
    project
        .write("dataform/workflow_settings.yaml", "defaultProject: bench\ndefaultLocation: US\ndefaultDataset: shop\n");
    project.write("dbt/dbt_project.yml", "name: bench\nprofile: bench\n");
    let profile = "bench:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: dev.duckdb, threads: 2}\n";
    project.write("dbt/profiles.yml", profile);
    for model in 0..models {
        let kind = if model % 2 == 0 { "table" } else { "view" };
        let query = |reference: fn(usize) -> String| match model {
            0..10 => format!("SELECT 1 AS id, {model} AS amount UNION ALL SELECT 2, 5 UNION ALL SELECT 3, 7"),
            _ => format!(
                "SELECT a.id, a.amount + b.amount AS amount FROM {} AS a JOIN {} AS b ON a.id = b.id",
                reference(model / 2),
                reference(model / 6 * 2)
            ),
        };
        let sqlx = query(|other| format!("${{ref(\"m{other}\")}}"));
        let config = format!("config {{ type: \"{kind}\", tags: [\"a{}\"] }}", model / MODELS_IN_AREA);
        project.write(format!("dataform/definitions/m{model}.sqlx"), format!("{config}\n{sqlx}\n"));
        let sql = query(|other| format!("{{{{ ref('m{other}') }}}}"));
        project.write(format!("dbt/models/m{model}.sql"), format!("{{{{ config(materialized='{kind}') }}}}\n{sql}\n"));
    }
    project
}

fn build(project: &Sandbox) -> Sample {
    let _ = fs::remove_dir_all(project.path("dataform/.dagdeck"));
    time(&mut tools::dagdeck(project, &["-C", "dataform", "run", "--no-tui", "-j", "2"]))
}

/// Sizes that the peer would take minutes for, in a chain of areas.
fn large() {
    for models in [2_000, 5_000] {
        let project = project(models);
        let area = |n: usize| {
            let after = n.checked_sub(1).map(|before| format!("a{before}")).unwrap_or_default();
            format!("  a{n}: {{after: [{after}], steps: [{{id: build, dataform: {{tags: a{n}}}}}]}}\n")
        };
        let areas: String = (0..models / MODELS_IN_AREA).map(area).collect();
        project.write("dataform/dagdeck.yaml", format!("areas:\n{areas}"));
        report::alone(&format!("{models} tables and views"), build(&project).wall, None);
        let [plan] = race(5, [&mut || time(&mut tools::dagdeck(&project, &["-C", "dataform", "plan"]))]);
        report::alone(&format!("`plan`, {models} Dataform actions"), plan.wall, Some(Duration::from_millis(200)));
    }
}

pub fn run() {
    let dbt = tools::pip(tools::DBT).join("dbt");
    for (models, rounds) in [(10, 3), (200, 3)] {
        let project = project(models);
        // Both start from an empty warehouse. dbt keeps the cache of its parse.
        let [own, dbt] = race(
            rounds,
            [&mut || build(&project), &mut || {
                let _ = fs::remove_file(project.path("dbt/dev.duckdb"));
                time(project.program(&dbt).arg("run").current_dir(project.path("dbt")))
            }],
        );
        let goal = (models == 200).then_some(20.0);
        report::against(&format!("{models} tables and views"), own.wall, ("dbt-duckdb", dbt.wall), goal);
    }
    large();
}
