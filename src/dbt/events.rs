//! dbt's JSON log, read line by line as it is printed.

use serde::Deserialize;
use serde_json::Value;

/// An event holds a whole statement or error, so this is far above what a log view keeps of a line. A longer line is
/// passed on in pieces, as text.
const MOST_LINE_BYTES: usize = 8 << 20;

#[derive(Debug, Default)]
pub struct Event {
    /// Such as `NodeFinished`; empty for a line that is not one of dbt's, such as a traceback.
    pub name: String,
    pub level: Level,
    pub message: String,
    /// The unique id of the node that it is about.
    pub node: Option<String>,
    pub outcome: Option<Outcome>,
    /// The target in use, which dbt states once.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Error,
    #[default]
    #[serde(other)]
    Info,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed(String),
    Skipped,
}

impl Event {
    pub fn parse(line: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Line {
            info: Info,
            #[serde(default)]
            data: Value,
        }
        #[derive(Deserialize)]
        struct Info {
            name: String,
            level: Level,
            msg: String,
        }
        let Ok(Line { info, data }) = serde_json::from_slice(line) else {
            return Self { message: String::from_utf8_lossy(line).trim_end().to_owned(), ..Self::default() };
        };
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Self {
            node: text(&data["node_info"]["unique_id"]),
            outcome: (info.name == "NodeFinished").then(|| outcome(&data)),
            target: text(&data["target_name"]),
            name: info.name,
            level: info.level,
            message: info.msg,
        }
    }
}

/// Only a status that is known to be good counts as success.
fn outcome(data: &Value) -> Outcome {
    let result = &data["run_result"];
    let status = result["status"].as_str().or(data["node_info"]["node_status"].as_str()).unwrap_or("no status");
    match status {
        "success" | "pass" | "warn" | "no-op" | "reused" => Outcome::Succeeded,
        "skipped" => Outcome::Skipped,
        _ => {
            let message = result["message"].as_str().map(str::trim).filter(|message| !message.is_empty());
            Outcome::Failed(message.unwrap_or(status).to_owned())
        }
    }
}

/// Turns chunks of output into events.
#[derive(Default)]
pub struct Reader {
    partial: Vec<u8>,
}

impl Reader {
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(Event)) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.partial.len() > MOST_LINE_BYTES {
                self.finish(&mut each);
            }
        }
    }

    /// Gives up the line that has no end yet.
    pub fn finish(&mut self, mut each: impl FnMut(Event)) {
        if !self.partial.is_empty() {
            each(Event::parse(&self.partial));
            self.partial.clear();
        }
    }
}
