//! `dagdeck check`.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::{Common, Error, Exit, Outcome};
use crate::git;
use crate::steps::check::{self, Finding};
use crate::steps::dataform;

/// Check the config, the Dataform project and the naming rules, with no warehouse and no dbt
#[derive(clap::Args)]
pub struct Args {
    /// How to print findings [default: github where GITHUB_ACTIONS is true, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    /// Annotations for GitHub Actions
    Github,
    Json,
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let on_github = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    let format = match args.format {
        _ if common.json => Format::Json,
        None if on_github => Format::Github,
        chosen => chosen.unwrap_or(Format::Text),
    };
    let engine = match common.engine() {
        Ok(engine) => engine,
        Err(error) if format != Format::Text => {
            let finding = Finding { warning: false, file: None, line: None, message: error.message.clone() };
            print(format, &[finding], 0, Path::new(""))?;
            return Err(error);
        }
        Err(error) => return Err(error),
    };
    let services = engine.services.clone();
    let options = engine.options(&common.request(&services.project)?);
    let vars = services.project.user_vars(&options);
    let survey = tokio::task::spawn_blocking(move || check::naming(&services, &vars, Default::default()));
    let mut findings = dataform::check(&engine.services, &options).await;
    let survey = survey.await.map_err(Error::failed)?;
    // Both halves compile the Dataform project, and both report its errors.
    let known: HashSet<String> = findings.iter().map(Finding::located).collect();
    findings.extend(survey.findings.into_iter().filter(|finding| !known.contains(&finding.located())));

    // GitHub places an annotation by its path from the top of the repository.
    let prefix = (format == Format::Github).then(|| git::prefix(&engine.services.project.root)).flatten();
    let exit = if findings.iter().all(|finding| finding.warning) { Exit::OK } else { Exit::FAILED };
    match print(format, &findings, survey.checked, &prefix.unwrap_or_default()) {
        // A reader that has seen enough must not turn a failed check into a pass.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(exit),
    }
}

fn print(format: Format, findings: &[Finding], checked: usize, prefix: &Path) -> std::io::Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let warnings = findings.iter().filter(|finding| finding.warning).count();
    let errors = findings.len() - warnings;
    if format == Format::Json {
        let findings = findings.iter().map(|finding| {
            let file = finding.file.as_ref().map(|file| file.to_string_lossy());
            serde_json::json!({"level": finding.level(), "file": file, "line": finding.line, "message": finding.message})
        });
        let findings: Vec<_> = findings.collect();
        let report = serde_json::json!({"errors": errors, "warnings": warnings, "findings": findings});
        writeln!(out, "{report}")?;
        return out.flush();
    }
    for finding in findings {
        match format {
            Format::Github => writeln!(out, "{}", annotation(finding, prefix))?,
            _ => writeln!(out, "{}", printable(&finding.to_string()))?,
        }
    }
    let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let names = if checked == 0 { String::new() } else { format!(" ({} checked)", count(checked, "name")) };
    match findings.is_empty() {
        true => writeln!(out, "no problems found{names}")?,
        false => writeln!(out, "{}, {}{names}", count(errors, "error"), count(warnings, "warning"))?,
    }
    out.flush()
}

/// A file's name must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n' && letter != '\t', "\u{fffd}")
}

fn annotation(finding: &Finding, prefix: &Path) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |path: PathBuf| escape(&path.to_string_lossy()).replace(':', "%3A").replace(',', "%2C");
    let file = finding.file.as_ref().map(|file| format!(" file={}", property(prefix.join(file)))).unwrap_or_default();
    let line = finding.line.filter(|_| finding.file.is_some()).map(|line| format!(",line={line}")).unwrap_or_default();
    format!("::{}{file}{line}::{}", finding.level(), escape(&finding.message))
}
