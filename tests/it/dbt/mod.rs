//! Tests of dbt: the wrapper, the manifest's sources, naming rules and the `dbt` step.

mod arguments;
mod fetch;
mod interop;
mod naming;
mod wrapper;
mod writes;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::{Output, Sandbox, repository};

const WRAPPER: &str = env!("CARGO_BIN_EXE_dbt-auto-defer");
const MANIFEST: &str = "{\"metadata\": {\"dbt_version\": \"1.12.6\"}, \"nodes\": {}}\r\n\n";

/// Keeps git away from the user's own settings.
const GIT_ENVIRONMENT: [(&str, &str); 6] = [
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_AUTHOR_NAME", "test"),
    ("GIT_AUTHOR_EMAIL", "test@example.com"),
    ("GIT_COMMITTER_NAME", "test"),
    ("GIT_COMMITTER_EMAIL", "test@example.com"),
];

/// A path beside the project's folder.
fn beside(sandbox: &Sandbox, name: &str) -> PathBuf {
    sandbox.root().with_file_name(name)
}

fn path_with(folders: &[&Path]) -> OsString {
    let rest = std::env::var_os("PATH").unwrap();
    std::env::join_paths(folders.iter().map(PathBuf::from).chain(std::env::split_paths(&rest))).unwrap()
}

/// Runs a script in the project's folder, which must succeed.
#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) -> String {
    Output::of(sandbox.program("bash").envs(GIT_ENVIRONMENT).args(["-ec", script])).exits(0).stdout
}

/// Makes the project a repository whose remote, `origin`, has its `main`.
fn add_remote(sandbox: &Sandbox) {
    shell(
        sandbox,
        "git init -q -b main; git add .; git commit -q --allow-empty -m start
         git init -q --bare -b main ../remote.git; git remote add origin \"$(cd ../remote.git; pwd)\"; git push -q origin main",
    );
}

/// Replaces a branch of the remote, history and all, with one commit of these files.
fn publish(sandbox: &Sandbox, branch: &str, files: &[(&str, &[u8])]) {
    let _ = fs::remove_dir_all(beside(sandbox, "pages"));
    for (path, contents) in files {
        sandbox.write(Path::new("../pages").join(path), contents);
    }
    let push = format!("git push -qf ../remote.git HEAD:refs/heads/{branch}");
    shell(sandbox, &format!("cd ../pages; git init -q; git add .; git commit -qm publish; {push}"));
}

fn publish_manifest(sandbox: &Sandbox, manifest: &str) {
    publish(sandbox, "gh-pages", &[("docs/manifest.json", manifest.as_bytes())]);
}

/// The code blocks of one language in a page of this repository.
fn examples(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(repository(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}

/// A dbt project whose remote has a manifest, with a `dbt` on PATH that prints its arguments, one a line.
struct Echoing(Sandbox);

impl std::ops::Deref for Echoing {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Echoing {
    fn without_git() -> Self {
        let project = Self(Sandbox::empty());
        project.write("dbt_project.yml", "name: shop\n").write("models/a.sql", "select 1");
        project.set_dbt("for word; do printf '%s\\n' \"$word\"; done");
        project
    }

    fn new() -> Self {
        let project = Self::without_git();
        add_remote(&project);
        publish_manifest(&project, MANIFEST);
        project
    }

    /// A child writes the script: were it open for writing here, another test's fork could make it "text file busy".
    fn set_dbt(&self, script: &str) {
        self.write("../bin/script", format!("#!/bin/sh\n{script}\n"));
        shell(self, "cp ../bin/script ../bin/dbt");
        fs::set_permissions(beside(self, "bin/dbt"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn start(&self, program: &str, line: &str) -> Command {
        let mut command = self.program(program);
        command.envs(GIT_ENVIRONMENT).env("PATH", path_with(&[&beside(self, "bin")]));
        command.args(shell_words::split(line).unwrap());
        command
    }

    fn wrapper(&self, line: &str) -> Output {
        Output::of(&mut self.start(WRAPPER, line))
    }

    /// What dbt received, with the default folder as `OUT` and the project's as `ROOT`.
    #[track_caller]
    fn received(&self, command: &mut Command) -> String {
        let printed = Output::of(command).exits(0).stdout;
        let printed = printed.replace(self.root().to_str().unwrap(), "ROOT").replace("ROOT/target_prod", "OUT");
        shell_words::join(printed.lines())
    }
}

/// Asserts that a command was refused with one line that has each of these texts, before dbt started.
#[track_caller]
fn assert_refused(output: Output, texts: &[&str]) {
    let output = texts.iter().fold(output.exits(2), |output, text| output.says(text));
    assert_eq!((output.stdout.as_str(), output.stderr.lines().count()), ("", 1), "{}", output.stderr);
}
