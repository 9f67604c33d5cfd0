//! Finding the programs under test, and installing their peers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::sandbox::{DAGDECK, Sandbox};

pub const DBT: &[&str] = &["dbt-core==1.12.6", "dbt-duckdb==1.12.0"];

/// `dagdeck` or `dbt-auto-defer`: from the folder `BENCH_BINARIES`, else as cargo has just built it.
pub fn own(name: &str) -> PathBuf {
    match std::env::var_os("BENCH_BINARIES") {
        Some(folder) => Path::new(&folder).join(name),
        None => Path::new(DAGDECK).with_file_name(name),
    }
}

pub fn dagdeck(project: &Sandbox, args: &[&str]) -> Command {
    let mut command = project.program(own("dagdeck"));
    command.args(args);
    command
}

/// The `bin` folder of a virtual environment with these packages, installed on first use.
pub fn pip(packages: &[&str]) -> PathBuf {
    let folder = installed(packages, |folder| {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(folder));
        succeed(Command::new(folder.join("bin/pip")).args(["install", "--quiet", "uv"]));
        // This optional part of dbt downloads a program while it builds, and only uv can leave a dependency out.
        let overrides = folder.join("overrides.txt");
        fs::write(&overrides, "dbt-core-experimental-parser ; sys_platform == 'never'").unwrap();
        let mut uv = Command::new(folder.join("bin/uv"));
        uv.env("VIRTUAL_ENV", folder).args(["pip", "install", "--quiet", "--compile-bytecode", "--override"]);
        succeed(uv.arg(overrides).args(packages));
    });
    folder.join("bin")
}

/// The `node_modules` folder with these packages, installed on first use. Their programs are in its `.bin`.
pub fn npm(packages: &[&str]) -> PathBuf {
    let folder = installed(packages, |folder| {
        succeed(Command::new("npm").args(["install", "--silent", "--prefix"]).arg(folder).args(packages));
    });
    folder.join("node_modules")
}

/// Peers are kept in the folder `BENCH_PEERS`, else in cargo's target folder.
fn installed(packages: &[&str], install: impl FnOnce(&Path)) -> PathBuf {
    let peers =
        std::env::var_os("BENCH_PEERS").map_or(Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"), Into::into);
    let folder = peers.join(packages.join("+").replace(['/', '@', '='], "_"));
    if !folder.join("installed").exists() {
        eprintln!("installing {}", packages.join(" "));
        fs::create_dir_all(&folder).unwrap();
        install(&folder);
        fs::write(folder.join("installed"), "").unwrap();
    }
    folder
}

fn succeed(command: &mut Command) {
    let status = command.stdout(Stdio::from(std::io::stderr())).status();
    assert!(status.as_ref().is_ok_and(|status| status.success()), "{command:?}: {status:?}");
}
