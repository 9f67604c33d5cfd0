//! Trivial processes in areas of ten steps, two at a time, beside Task and make.

use std::fmt::Write;
use std::fs;

use crate::measure::{race, time};
use crate::sandbox::Sandbox;
use crate::{report, tools};

const STEPS: usize = 10;

/// The areas form a binary tree, each after its parent.
fn upstream(area: usize) -> Option<usize> {
    area.checked_sub(1).map(|before| before / 2)
}

pub fn config(areas: usize) -> String {
    let mut yaml = String::from("areas:\n");
    for area in 0..areas {
        let after = upstream(area).map(|up| format!("a{up}")).unwrap_or_default();
        writeln!(yaml, "  a{area}:\n    after: [{after}]\n    steps:").unwrap();
        (0..STEPS).for_each(|step| writeln!(yaml, "      - {{id: s{step}, run: [/usr/bin/true]}}").unwrap());
    }
    yaml
}

fn project(areas: usize) -> Sandbox {
    let names: Vec<String> = (0..areas).map(|area| format!("a{area}")).collect();
    let mut taskfile = format!("version: '3'\nrun: once\ntasks:\n  default:\n    deps: [{}]\n", names.join(", "));
    let mut makefile = format!(".PHONY: all {0}\nall: {0}\n", names.join(" "));
    for (area, name) in names.iter().enumerate() {
        let after = upstream(area).map_or("", |up| &names[up]);
        let commands = ["/usr/bin/true"; STEPS];
        writeln!(taskfile, "  {name}:\n    deps: [{after}]\n    cmds: [{}]", commands.join(", ")).unwrap();
        writeln!(makefile, "{name}: {after}\n\t{}", commands.join("\n\t")).unwrap();
    }
    let project = Sandbox::with_config(&config(areas));
    project.write("Taskfile.yml", taskfile).write("Makefile", makefile);
    project
}

pub fn run() {
    let task = tools::pip(&["go-task-bin==3.55.0"]).join("task");
    for (areas, rounds) in [(3, 21), (100, 9)] {
        let project = project(areas);
        let [own, task, make] = race(
            rounds,
            [
                &mut || time(&mut tools::dagdeck(&project, &["run", "--no-tui", "-j", "2"])),
                &mut || time(project.program(&task).args(["--concurrency", "2"])),
                &mut || time(project.program("make").arg("-j2")),
            ],
        );
        let (job, has_goal) = (format!("{} processes in {areas} areas", areas * STEPS), areas == 100);
        report::against(&job, own.wall, ("Task", task.wall), has_goal.then_some(2.0));
        report::against(&job, own.wall, ("make", make.wall), has_goal.then_some(1.0 / 1.5));
    }
    for areas in [200, 2_000] {
        let project = Sandbox::with_config(&config(areas));
        let [own] = race(
            1,
            [&mut || {
                let _ = fs::remove_dir_all(project.path(".dagdeck"));
                time(&mut tools::dagdeck(&project, &["run", "--no-tui", "-j", "2"]))
            }],
        );
        report::alone(&format!("{} processes, time", areas * STEPS), own.wall, None);
        report::alone(&format!("{} processes, memory", areas * STEPS), own.memory, None);
    }
}
