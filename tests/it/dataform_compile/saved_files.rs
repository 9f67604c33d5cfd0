//! Files as people really save them.

use serde_json::json;

use super::{FIXTURES, action, fails, fixture, graph, project, words};

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    for name in FIXTURES {
        let project = fixture(name);
        let clean = graph(&project);
        for file in walkdir::WalkDir::new(project.root()).into_iter().flatten().filter(|file| file.path().is_file()) {
            project.write(file.path(), format!("\u{feff}{}", project.read(file.path()).replace('\n', "\r\n")));
        }
        assert_eq!(graph(&project), clean, "{name}");
    }
}

#[test]
fn the_projects_own_path_changes_nothing() {
    let project = fixture("javascript");
    let clean = graph(&project);
    let moved = project.root().with_file_name("Meine Fähren (2) #1?/definitions");
    std::fs::create_dir(moved.parent().unwrap()).unwrap();
    std::fs::rename(project.root(), &moved).unwrap();
    std::fs::create_dir(project.root()).unwrap();
    assert_eq!(project.run(&["compile", "--json", "-C", moved.to_str().unwrap()]).exits(0).json(), clean);
}

#[test]
fn spaces_and_other_alphabets_work_in_paths_and_names() {
    let project = project(&[
        ("includes/mehr Maße (neu) #2/größen.js", "exports.größe = 42;"),
        (
            "definitions/売上 (old)/größe.sqlx",
            "config { type: 'table' } SELECT ${require('../../includes/mehr Maße (neu) #2/größen').größe}",
        ),
        ("definitions/a \"b\": c/it's.js", "publish('liest', (ctx) => ctx.ref('größe'));"),
    ]);
    let graph = graph(&project);
    assert_eq!(words(&action(&graph, "größe")["query"]), "SELECT 42");
    assert_eq!(action(&graph, "liest")["query"], "`p.d.größe`");
    assert_eq!(action(&graph, "liest")["fileName"], "definitions/a \"b\": c/it's.js");

    project.write("definitions/売上 (old)/größe.sqlx", "config { type: 'table' }\r\n\r\n'図書館' ${nope}");
    fails(&project, "definitions/売上 (old)/größe.sqlx:3: ", "nope");
}

#[test]
fn numbers_dates_and_anchors_in_the_settings_keep_their_spelling() {
    let settings = "defaultProject: &p 007\ndefaultDataset: d\nvars:\n  <<: {day: 2024-01-05}\n  rate: 1.50\n  flag: True\n  project: *p\n";
    let graph = graph(&project(&[("workflow_settings.yaml", settings)]));
    assert_eq!(
        graph["projectConfig"]["vars"],
        json!({"day": "2024-01-05", "rate": "1.50", "flag": "True", "project": "007"})
    );
}

#[test]
fn a_file_in_another_encoding_is_named_with_its_line() {
    let project = project(&[]);
    project.write("definitions/a.sqlx", b"SELECT\n'gr\xf6\xdfe'");
    fails(&project, "definitions/a.sqlx:2: ", "save the file as UTF-8");
    project.write("definitions/a.sqlx", b"S\0E\0L\0E\0C\0T\0");
    fails(&project, "definitions/a.sqlx:1: ", "save the file as UTF-8");
}

#[test]
fn an_editors_hidden_files_are_left_alone() {
    let project = project(&[("a.sqlx", "SELECT 1"), ("._a.sqlx", "${"), ("a.sqlx~", "${")]);
    std::os::unix::fs::symlink("someone@somewhere.123", project.path("definitions/.#a.sqlx")).unwrap();
    assert_eq!(graph(&project)["operations"].as_array().unwrap().len(), 1);
}
