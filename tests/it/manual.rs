//! The README, the command reference and the guarantees, and the links between all pages.

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;
use regex::Regex;

use crate::config::manual::{blocks, paste};
use crate::sandbox::{Sandbox, repository};

fn page(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// The repository's files with this ending, and their texts.
fn files(ending: &str) -> Vec<(PathBuf, String)> {
    let paths =
        ignore::WalkBuilder::new(repository("")).require_git(false).build().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|found| found == ending));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn the_readmes_commands_work_and_its_config_loads() {
    let readme = page("README.md");
    let [(_, first), (_, install), (_, config)] = blocks(&readme)[..] else { panic!("the README has other blocks") };
    let checkout = Sandbox::copy_of("sample-project");
    std::os::unix::fs::symlink(".", checkout.path("sample-project")).unwrap();
    let run = first.lines().next().unwrap().replace("cargo run --release --", "dagdeck");
    paste(&checkout, &run).exits(0).says("sales succeeded");
    paste(&Sandbox::empty(), install.split_once('\n').unwrap().1).exits(0).says("sales succeeded");
    Sandbox::with_config(config).run(&["runs"]).exits(0);
}

#[test]
fn the_examples_of_the_command_reference_work_in_the_sample() {
    let (project, page) = (Sandbox::copy_of("sample-project"), page("docs/commands.md"));
    let lines: Vec<&str> = blocks(&page).into_iter().flat_map(|(_, block)| block.lines()).collect();
    assert!(lines.len() > 5);
    for line in lines {
        paste(&project, line).exits(line.ends_with("# exits 1").into());
    }
}

#[test]
fn every_command_and_option_is_in_the_manual() {
    let manual: String = files("md").into_iter().map(|(_, text)| text).collect();
    let (reference, mut commands) = (page("docs/commands.md"), vec![dagdeck::cli::Cli::command()]);
    for command in commands[0].get_subcommands() {
        assert!(reference.contains(&format!("`{}", command.get_name())), "{}", command.get_name());
    }
    while let Some(command) = commands.pop() {
        for option in command.get_arguments().filter(|option| !option.is_hide_set()).filter_map(clap::Arg::get_long) {
            assert!(manual.contains(&format!("--{option}")), "{} --{option}", command.get_name());
        }
        commands.extend(command.get_subcommands().cloned());
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let letters = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        letters.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for (path, text) in files("md") {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", path.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let there = fs::read_to_string(target).unwrap();
                let has_it = there.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str());
                assert!(has_it, "{}: {}", path.display(), &found[0]);
            }
        }
    }
}

#[test]
fn every_guarantee_names_tests_that_exist() {
    let (page, name) = (page("docs/guarantees.md"), Regex::new(r"`(\w+)`").unwrap());
    let tests: String = files("rs").into_iter().map(|(_, text)| text).collect();
    let rows =
        page.lines().filter(|line| line.starts_with("| ") && !line.ends_with("| test |") && !line.starts_with("| ---"));
    for row in rows {
        let cell = row.trim_end_matches('|').rsplit('|').next().unwrap();
        assert!(name.is_match(cell), "no test backs {row}");
        for found in name.captures_iter(cell) {
            assert!(tests.contains(&format!("fn {}(", &found[1])), "there is no test {}", &found[1]);
        }
    }
}
