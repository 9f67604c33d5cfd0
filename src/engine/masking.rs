//! Keeping secret values out of what is journalled.
//!
//! Text for people is masked for good. Values that a retry needs are stored with the secret's name in place of its
//! value, and filled in again from the environment.

use serde_json::Value;

use crate::config::Project;
use crate::journal::Secrets;
use crate::model::{Command, Details, Message, RunOptions, Vars};

/// Around a secret's name. No argument or environment variable can hold this character.
const QUOTE: char = '\0';

pub(super) fn conceal(project: &Project, values: &Vars) -> Vars {
    let known =
        project.secrets.iter().filter_map(|name| Some((std::env::var(name).ok()?, format!("{QUOTE}{name}{QUOTE}"))));
    let (secrets, names): (Vec<String>, Vec<String>) = known.filter(|(value, _)| !value.is_empty()).unzip();
    if secrets.is_empty() {
        return values.clone();
    }
    let finder =
        aho_corasick::AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostLongest).build(&secrets);
    let hide = |value: &str| finder.as_ref().map(|finder| finder.replace_all(value, &names)).unwrap_or_default();
    values.iter().map(|(name, value)| (name.clone(), hide(value))).collect()
}

pub(super) fn reveal(values: &Vars) -> Result<Vars, String> {
    let piece = |(position, text): (usize, &str)| match position % 2 {
        0 => Ok(text.to_owned()),
        _ => std::env::var(text).map_err(|_| format!("the run used the secret {text}, which is not set now")),
    };
    let fill = |value: &str| value.split(QUOTE).enumerate().map(piece).collect::<Result<String, String>>();
    values.iter().map(|(name, value)| Ok((name.clone(), fill(value)?))).collect()
}

pub(super) fn conceal_options(project: &Project, options: &RunOptions) -> RunOptions {
    RunOptions { vars: conceal(project, &options.vars), ..options.clone() }
}

pub(super) fn reveal_options(options: &RunOptions) -> Result<RunOptions, String> {
    Ok(RunOptions { vars: reveal(&options.vars)?, ..options.clone() })
}

pub(super) fn text(secrets: &Secrets, text: &str) -> String {
    secrets.mask(text).into_owned()
}

pub(super) fn command(secrets: &Secrets, command: Command) -> Command {
    match command {
        Command::Mark { node, reason } => Command::Mark { node, reason: text(secrets, &reason) },
        other => other,
    }
}

pub(super) fn message(secrets: &Secrets, message: &Message) -> Message {
    let attributes = message.attributes.iter().map(|(name, value)| (name.clone(), text(secrets, value))).collect();
    Message { topic: text(secrets, &message.topic), data: text(secrets, &message.data), attributes }
}

/// Masks the parts that can hold a user's data. Job ids stay whole, since a retry attaches by them.
pub(super) fn details(secrets: &Secrets, mut details: Details) -> Details {
    fn within(secrets: &Secrets, value: &mut Value) {
        match value {
            Value::String(string) => *string = text(secrets, string),
            Value::Array(items) => items.iter_mut().for_each(|item| within(secrets, item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| within(secrets, field)),
            _ => {}
        }
    }
    details.outputs.iter_mut().flat_map(|outputs| outputs.values_mut()).for_each(|value| within(secrets, value));
    let evidence = details.evidence.iter_mut().flat_map(|evidence| {
        evidence.rows.iter_mut().flatten().chain(&mut evidence.columns).chain([&mut evidence.title])
    });
    let wait = details.wait.iter_mut().flat_map(|wait| [&mut wait.target, &mut wait.missing]);
    evidence.chain(wait).chain(&mut details.dbt_target).for_each(|string| *string = text(secrets, string));
    details
}
