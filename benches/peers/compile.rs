//! A cold compile of a Dataform project, beside the official CLI.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::measure::{race, time};
use crate::sandbox::Sandbox;
use crate::{report, tools};

const INCLUDE: &str = r#"
const bands = { small: 10, medium: 100, large: 1000 };
exports.band = (column) =>
  `CASE ${Object.entries(bands).map(([name, top]) => `WHEN ${column} < ${top} THEN '${name}'`).join(" ")} END`;
"#;

const MODEL: &str = r#"config {
  type: "KIND",
  tags: ["area_AREA"],
  description: "Amounts by day and band",
  columns: { id: "The key", day: "When it happened", amount: "In cents" }
}

js {
  const measures = ["amount", "tax", "discount"];
}

-- Two earlier models, added up.
SELECT
  a.id,
  a.day,
  ${measures.map((measure) => `a.${measure} + b.${measure} AS ${measure}`).join(",\n  ")},
  ${sql.band("a.amount")} AS band
FROM ${ref("LEFT")} AS a
JOIN ${ref("RIGHT")} AS b USING (id)
WHERE a.region = '${dataform.projectConfig.vars.region}'
${when(incremental(), `AND a.day > (SELECT MAX(day) FROM ${self()})`)}
"#;

/// One file for each action: a source, then tables, views and incremental tables that each read two earlier ones.
fn project(actions: usize) -> Sandbox {
    let project = Sandbox::empty();
    let settings = "defaultProject: bench\ndefaultLocation: US\ndefaultDataset: shop\nvars: {region: emea}\n";
    project.write("workflow_settings.yaml", settings).write("package.json", "{}").write("includes/sql.js", INCLUDE);
    project.write("definitions/m0.sqlx", "config { type: \"declaration\" }\n");
    for model in 1..actions {
        let area = (model / 100).to_string();
        let text = MODEL.replace("KIND", ["table", "view", "incremental"][model % 3]).replace("AREA", &area);
        let text = text.replace("LEFT", &format!("m{}", model / 2)).replace("RIGHT", &format!("m{}", model / 3));
        project.write(format!("definitions/area_{area}/m{model}.sqlx"), text);
    }
    project
}

/// The most that a command and its children are seen to hold at once. The CLI compiles in a child that it never
/// waits for, so the kernel's figure for it leaves out most of the memory.
fn memory_with_children(command: &mut Command) -> u64 {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let (own, mut system, mut most) = (Pid::from_u32(child.id()), System::new().unwrap(), 0);
    let memory_only = ProcessRefreshKind::nothing().without_tasks().with_memory();
    while child.try_wait().unwrap().is_none() {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory_only);
        let family =
            system.processes().values().filter(|process| process.pid() == own || process.parent() == Some(own));
        most = most.max(family.map(|process| process.memory()).sum());
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(child.wait().unwrap().success());
    most
}

pub fn run() {
    let packages = tools::npm(&["@dataform/cli@3.0.52", "@dataform/core@3.0.52"]);
    let own = |project: &Sandbox| time(&mut tools::dagdeck(project, &["compile", "--json"]));
    for (actions, rounds) in [(10, 5), (200, 5), (2_000, 3)] {
        let project = project(actions);
        // With the core already in the project, the CLI's time has no `npm install` in it.
        for file in ["@dataform/core/package.json", "@dataform/core/bundle.js"] {
            project.write(format!("node_modules/{file}"), fs::read(packages.join(file)).unwrap());
        }
        let cli = packages.join(".bin/dataform");
        let official = || {
            let mut command = project.program(&cli);
            command.args(["compile", "--json", "--timeout=5m"]);
            command
        };
        let memory = memory_with_children(&mut official());
        let [own, official] = race(rounds, [&mut || own(&project), &mut || time(&mut official())]);
        let job = format!("compile {actions} actions");
        report::against(&job, own.wall, ("dataform", official.wall), Some(20.0));
        report::against(&format!("{job}: memory"), own.memory, ("dataform", memory), Some(3.0));
    }

    // Ten times the actions should take ten times as much, give or take a fifth.
    let (small, large) = (project(2_000), project(20_000));
    let [small, large] = race(3, [&mut || own(&small), &mut || own(&large)]);
    report::alone("compile 20000 actions", large.wall, Some(small.wall * 12));
    report::alone("compile 20000 actions: memory", large.memory, Some(small.memory * 12));
}
