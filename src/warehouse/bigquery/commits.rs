//! What a failed script had already committed, read from its child jobs.

use std::collections::HashSet;
use std::time::Duration;

use super::api::{Api, ApiResult, Call};
use super::reply::{self, JobList};
use crate::model::Job;
use crate::warehouse::Script;

const MAX_SHOWN: usize = 10;
const MAX_STATEMENT_CHARS: usize = 100;
/// The failure is known already, so its report does not wait long for the details.
const PATIENCE: Duration = Duration::from_secs(10);

/// `None` only if nothing took effect.
pub async fn describe(api: &Api, job: &Job, script: &Script, error: &str) -> Option<String> {
    if !script.fails_in_parts {
        return None;
    }
    let children = tokio::time::timeout(PATIENCE, children(api, job)).await.ok().and_then(Result::ok);
    let Some(children) = children.filter(|children| !children.is_empty()) else {
        let unknown = "Part of the script may have committed, so it is not run again by itself";
        // A script that BigQuery cannot parse never starts.
        return (!error.starts_with("Syntax error")).then(|| format!("{unknown}; see {}", job.link));
    };
    let committed = committed(&children);
    let mut lines: Vec<String> = committed.iter().take(MAX_SHOWN).map(|child| line(child)).collect();
    if committed.len() > MAX_SHOWN {
        lines.push(format!("  and {} more", committed.len() - MAX_SHOWN));
    }
    let heading = "These statements of the script had committed, so it is not run again by itself:";
    (!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n")))
}

/// Oldest first.
async fn children(api: &Api, job: &Job) -> ApiResult<Vec<reply::Job>> {
    let (mut children, mut token) = (Vec::new(), None::<String>);
    loop {
        let call =
            Call::get(&[&job.project, "jobs"]).with("parentJobId", Some(&job.id)).with("projection", Some("full"));
        let page: JobList = api.send(&call.with("maxResults", Some(1000)).with("pageToken", token)).await?;
        children.extend(page.jobs.into_iter().flatten());
        token = page.next_page_token.filter(|token| !token.is_empty());
        if token.is_none() {
            children.reverse();
            return Ok(children);
        }
    }
}

fn committed(children: &[reply::Job]) -> Vec<&reply::Job> {
    fn transaction(child: &reply::Job) -> Option<&str> {
        child.text("/transactionInfo/transactionId")
    }
    let succeeded = children.iter().filter(|child| child.error().is_none());
    let commits = succeeded.clone().filter(|child| kind(child) == "COMMIT_TRANSACTION");
    let commits: HashSet<_> = commits.filter_map(transaction).collect();
    let lasting = succeeded.filter(|child| transaction(child).is_none_or(|id| commits.contains(id)));
    lasting.filter(|child| writes(child)).collect()
}

fn kind(child: &reply::Job) -> &str {
    child.text("/query/statementType").unwrap_or("a statement")
}

fn text(child: &reply::Job) -> Option<&str> {
    child.text("/scriptStatistics/stackFrames/0/text")
}

fn writes(child: &reply::Job) -> bool {
    let reads = matches!(kind(child), "SELECT" | "ASSERT") || kind(child).ends_with("_TRANSACTION");
    // The text tells a temporary table from a lasting one.
    !reads && text(child).is_none_or(|sql| Script::read(sql).writes())
}

fn line(child: &reply::Job) -> String {
    let words: Vec<&str> = text(child).unwrap_or(kind(child)).split_whitespace().take(MAX_STATEMENT_CHARS).collect();
    let statement: String = words.join(" ").chars().take(MAX_STATEMENT_CHARS).collect();
    let place = child.count("/scriptStatistics/stackFrames/0/startLine").map(|line| format!("line {line}: "));
    let rows = child.count("/query/numDmlAffectedRows").map(|rows| format!(" ({rows} rows)"));
    format!("  {}{statement}{}", place.unwrap_or_default(), rows.unwrap_or_default())
}
