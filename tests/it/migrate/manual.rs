//! The walks of `docs/cloud-build.md`, as far as they need no cloud.

use super::{CLOUD_BUILD, DIGDAG, yaml};
use crate::config::manual::{blocks, paste};
use crate::sandbox::{Sandbox, repository};

pub fn section(heading: &str) -> String {
    let page = std::fs::read_to_string(repository("docs/cloud-build.md")).unwrap();
    page.split("\n## ").find(|section| section.starts_with(heading)).unwrap().to_owned()
}

/// Saves the section's config and pastes its commands. The interop tests have the servers for the others.
pub fn follow(heading: &str, folder: &str) -> (Sandbox, String) {
    let (sandbox, mut printed) = (Sandbox::copy_of(folder), String::new());
    for (language, text) in blocks(&section(heading)) {
        if language == "yaml" {
            sandbox.write("dagdeck.yaml", text);
            continue;
        }
        for line in text.lines().filter(|line| !line.contains("doctor") && !line.contains("listen")) {
            match line.strip_prefix("gcloud ") {
                Some(line) => assert!(sandbox.path(line.rsplit(' ').next().unwrap()).is_file(), "{line}"),
                None => printed += &paste(&sandbox, line).exits(0).stdout,
            }
        }
    }
    (sandbox, printed)
}

#[test]
fn importing_builds() {
    let (_, printed) = follow("Importing builds", CLOUD_BUILD);
    assert!(printed.rsplit_once("units").unwrap().1.contains("10"), "{printed}");
}

#[test]
fn moving_one_area_exports_that_area_alone() {
    let (sandbox, _) = follow("Moving one area", CLOUD_BUILD);
    assert!(!sandbox.path("cloudbuild/trigger_stock.yaml").exists());
}

#[test]
fn three_branches_get_triggers_of_their_own() {
    let (sandbox, _) = follow("Dev, stage and prod", CLOUD_BUILD);
    for (name, project, branch) in [("dev", "dev", "dev"), ("stage", "stage", "stage"), ("prod", "live", "main")] {
        let trigger = yaml(&sandbox, &format!("cloudbuild/{name}/trigger_shipping.yaml"));
        assert_eq!(trigger["pubsubConfig"]["topic"], format!("projects/depot-{project}/topics/builds"));
        assert_eq!(trigger["sourceToBuild"]["ref"], format!("refs/heads/{branch}"));
    }
}

#[test]
fn importing_digdag() {
    assert_eq!(follow("Importing Digdag", DIGDAG).0.read("label.txt"), "north-2027-01-04 north\n");
}
