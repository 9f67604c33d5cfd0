//! `compiler: cli`: the graph as the official CLI compiles it.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use walkdir::WalkDir;

use super::compiler::PACKAGES;
use super::{Graph, Options, Sources};

pub fn compile(sources: &Sources, options: &Options) -> Result<Graph, String> {
    match sources {
        Sources::Folder(dir) => run(dir, dir, options),
        Sources::Files { dir, files } => {
            let copy = write_out(dir, files).map_err(|error| format!("cannot copy the project: {error}"))?;
            run(dir, copy.path(), options)
        }
    }
}

/// The packages are copied, because the CLI follows no link out of the project.
fn write_out(dir: &Path, files: &[(std::path::PathBuf, Vec<u8>)]) -> io::Result<tempfile::TempDir> {
    let copy = tempfile::tempdir()?;
    let place = |path: &Path| {
        let path = copy.path().join(path);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map(|()| path)
    };
    for (path, contents) in files {
        std::fs::write(place(path)?, contents)?;
    }
    for entry in WalkDir::new(dir.join(PACKAGES)).follow_links(true).into_iter().flatten() {
        if let (true, Ok(path)) = (entry.file_type().is_file(), entry.path().strip_prefix(dir)) {
            std::fs::copy(entry.path(), place(path)?)?;
        }
    }
    Ok(copy)
}

/// Compiles `dir` with the CLI that `home` has installed, or else the one on the path.
fn run(home: &Path, dir: &Path, options: &Options) -> Result<Graph, String> {
    let own = std::path::absolute(home.join(PACKAGES).join(".bin/dataform")).ok().filter(|path| path.is_file());
    let mut command = Command::new(own.unwrap_or_else(|| "dataform".into()));
    command.args(["compile", "--json", "--timeout=5m"]).current_dir(dir).stdin(Stdio::null());
    let has_separator = |text: &String| text.contains([',', '=']);
    if let Some((name, _)) = options.vars.iter().find(|(name, value)| has_separator(name) || has_separator(value)) {
        return Err(format!("the official CLI cannot take the variable `{name}`, because it has a `,` or an `=`"));
    }
    let vars: Vec<_> = options.vars.iter().map(|(name, value)| format!("{name}={value}")).collect();
    for (flag, value) in [
        ("vars", &Some(vars.join(","))),
        ("schema-suffix", &options.schema_suffix),
        ("default-database", &options.default_project),
        ("default-location", &options.default_location),
    ] {
        command.args(value.iter().filter(|value| !value.is_empty()).map(|value| format!("--{flag}={value}")));
    }
    // Node drops the end of a long output to a pipe when it exits, but writes to a file whole.
    let output = tempfile::NamedTempFile::new().and_then(|file| {
        let output = command.stdout(file.reopen()?).output()?;
        Ok((output, std::fs::read(file.path())?))
    });
    let (output, stdout) = output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            "`compiler: cli` needs the `dataform` command; install it with `npm install -g @dataform/cli`".to_owned()
        }
        _ => format!("cannot run the `dataform` command: {error}"),
    })?;

    // Log lines, the project's own or the CLI's, may come before the graph.
    let stdout = String::from_utf8_lossy(&stdout);
    let start = stdout.rfind("\n{\n").or(stdout.starts_with('{').then_some(0));
    let graph = start.map(|start| serde_json::Deserializer::from_str(&stdout[start..]).into_iter::<Graph>().next());
    match graph.flatten() {
        Some(Ok(graph)) if output.status.success() || !graph.graph_errors.compilation_errors.is_empty() => Ok(graph),
        Some(Err(error)) if output.status.success() => Err(format!("cannot read the official CLI's graph: {error}")),
        _ => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let said = if stderr.trim().is_empty() { stdout.trim() } else { stderr.trim() };
            let cause: Vec<_> = said.lines().filter(|line| !line.trim_start().starts_with("at ")).take(20).collect();
            Err(format!("`dataform compile` failed: {}", cause.join("\n")))
        }
    }
}
