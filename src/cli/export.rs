//! `dagdeck export`.

use std::io::Write;
use std::path::PathBuf;

use super::{Common, Error, Exit, Outcome};
use crate::config;
use crate::migrate::{export, files};

/// Write the files that run the project on another service
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    service: Service,
}

#[derive(clap::Subcommand)]
enum Service {
    /// A build file and a trigger file for each area, and a Dockerfile
    Cloudbuild {
        /// The folder to write to
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Overwrite files that are there
        #[arg(long)]
        force: bool,
        /// The branch that the triggers build [default: the environment's, else main]
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        /// The image that holds dagdeck [default: one in the project's Artifact Registry]
        #[arg(long)]
        image: Option<String>,
        /// The repository's URL or its Cloud Build resource name [default: the remote `origin`]
        #[arg(long, visible_alias = "repo", value_name = "URL")]
        repository: Option<String>,
        /// The account that the builds run as
        #[arg(long, value_name = "EMAIL")]
        service_account: Option<String>,
    },
}

pub fn run(args: Args, common: &Common) -> Outcome {
    let Service::Cloudbuild { output, force, branch, image, repository, service_account } = args.service;
    let options = export::Options {
        out: files::absolute(&common.dir().join(output)),
        environment: common.env.clone(),
        vars: common.vars(),
        schema_suffix: common.schema_suffix.clone(),
        branch,
        image,
        repository,
        service_account,
    };
    let exported = export::cloudbuild(&common.project()?, &options).map_err(Error::usage)?;
    files::write_all(&exported.files, force).map_err(Error::usage)?;
    let (mut stdout, mut stderr) = (std::io::stdout().lock(), std::io::stderr().lock());
    exported.files.iter().try_for_each(|(path, _)| writeln!(stdout, "{}", config::shown(path)))?;
    exported.notes.iter().try_for_each(|note| writeln!(stderr, "note: {note}"))?;
    Ok(Exit::OK)
}
