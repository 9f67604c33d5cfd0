//! The list of runs.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::journal::RunSummary;
use crate::model::{Evidence, Phase, duration, session};

fn word(phase: Phase) -> &'static str {
    if phase == Phase::Started { "running" } else { phase.word() }
}

pub fn table(runs: &[RunSummary], zone: &TimeZone) -> Vec<String> {
    let row = |run: &RunSummary| {
        let options = &run.options;
        vec![
            run.id.to_string(),
            options.environment.clone(),
            word(run.phase).to_owned(),
            session::format(&options.session_time),
            run.started.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M:%S").to_string(),
            run.ended.map(|ended| duration::between(run.started, ended)).unwrap_or_default(),
            options.cause.word().to_owned(),
            options.commit.as_deref().map(|commit| commit.chars().take(8).collect()).unwrap_or_default(),
            run.bytes_billed.map(|bytes| bytesize::ByteSize(bytes).display().iec().to_string()).unwrap_or_default(),
            if options.selectors.is_empty() { "everything".to_owned() } else { options.selectors.join(" ") },
        ]
    };
    let columns = ["run", "environment", "state", "session", "started", "took", "by", "commit", "billed", "selection"];
    Evidence { title: String::new(), columns: columns.map(str::to_owned).into(), rows: runs.iter().map(row).collect() }
        .lines()
}

pub fn json(runs: &[RunSummary]) -> Value {
    let object = |run: &RunSummary| {
        json!({
            "run": run.id,
            "environment": run.options.environment,
            "state": word(run.phase),
            "session_time": session::format(&run.options.session_time),
            "started": run.started,
            "ended": run.ended,
            "cause": run.options.cause,
            "commit": run.options.commit,
            "bytes_billed": run.bytes_billed,
            "selectors": run.options.selectors,
        })
    };
    runs.iter().map(object).collect()
}
