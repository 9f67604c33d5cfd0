//! Small tables and views on DuckDB, from the command to the end, beside dbt-duckdb.

use std::fs;

use crate::measure::{race, time};
use crate::sandbox::Sandbox;
use crate::{report, tools};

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
        project
            .write(format!("dataform/definitions/m{model}.sqlx"), format!("config {{ type: \"{kind}\" }}\n{sqlx}\n"));
        let sql = query(|other| format!("{{{{ ref('m{other}') }}}}"));
        project.write(format!("dbt/models/m{model}.sql"), format!("{{{{ config(materialized='{kind}') }}}}\n{sql}\n"));
    }
    project
}

pub fn run() {
    let dbt = tools::pip(tools::DBT).join("dbt");
    for (models, rounds) in [(10, 3), (200, 3), (1_000, 1)] {
        let project = project(models);
        // Both start from an empty warehouse. dbt keeps the cache of its parse.
        let [own, dbt] = race(
            rounds,
            [
                &mut || {
                    let _ = fs::remove_dir_all(project.path("dataform/.dagdeck"));
                    time(&mut tools::dagdeck(&project, &["-C", "dataform", "run", "--no-tui", "-j", "2"]))
                },
                &mut || {
                    let _ = fs::remove_file(project.path("dbt/dev.duckdb"));
                    time(project.program(&dbt).arg("run").current_dir(project.path("dbt")))
                },
            ],
        );
        let goal = (models == 200).then_some(20.0);
        report::against(&format!("{models} tables and views"), own.wall, ("dbt-duckdb", dbt.wall), goal);
    }
}
