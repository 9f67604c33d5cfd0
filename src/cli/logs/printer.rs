//! Printing the log files of a node and of all inside it, from where the last call left off.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, IsTerminal, Seek, SeekFrom, StdoutLock, Write};

use jiff::Timestamp;

use crate::journal::StateDir;
use crate::journal::logs::{self, Lines, plain};
use crate::model::{Ix, NodeId, RunId, RunState};

const CHUNK: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The bytes as they were written.
    Exact,
    /// For a terminal, which the bytes could steer.
    Plain,
    Prefixed,
    Json,
}

pub struct Printer {
    state: StateDir,
    run: RunId,
    node: NodeId,
    /// `None` means each node's latest, and those that follow it.
    attempt: Option<u32>,
    json: bool,
    cursors: HashMap<Ix, Cursor>,
    out: BufWriter<StdoutLock<'static>>,
    printed: bool,
}

struct Cursor {
    attempt: u32,
    offset: u64,
    lines: Lines,
}

/// What is said of each line.
struct Source<'a> {
    form: Form,
    run: RunId,
    node: &'a NodeId,
    attempt: u32,
    time: Option<Timestamp>,
}

impl Cursor {
    fn at(attempt: u32) -> Self {
        Self { attempt, offset: 0, lines: Lines::default() }
    }
}

impl Printer {
    pub fn new(state: StateDir, run: RunId, node: NodeId, attempt: Option<u32>, json: bool) -> Self {
        let out = BufWriter::with_capacity(CHUNK, io::stdout().lock());
        Self { state, run, node, attempt, json, cursors: HashMap::new(), out, printed: false }
    }

    pub fn has_printed(&self) -> bool {
        self.printed
    }

    /// With `last`, a line that has no end yet is printed too.
    pub fn print(&mut self, state: &RunState, last: bool) -> io::Result<()> {
        let Some(root) = state.graph.find(self.node.as_str()) else { return Ok(()) };
        let form = match &state.graph[root] {
            _ if self.json => Form::Json,
            node if node.parent.is_none() || node.spec.kind.expands() => Form::Prefixed,
            _ if self.out.get_ref().is_terminal() => Form::Plain,
            _ => Form::Exact,
        };
        let mut nodes = state.graph.subtree(root);
        nodes.retain(|&ix| state.status(ix).attempt > 0);
        nodes.sort_by_key(|&ix| state.status(ix).started);
        for ix in nodes {
            let status = state.status(ix);
            let newest = self.attempt.unwrap_or(status.attempt);
            let mut cursor = self.cursors.remove(&ix).unwrap_or_else(|| Cursor::at(newest));
            while cursor.attempt <= newest {
                let (node, attempt) = (state.graph.id(ix), cursor.attempt);
                let source = Source { form, run: self.run, node, attempt, time: status.started };
                self.copy(&source, &mut cursor)?;
                let is_whole = attempt < status.attempt || (attempt == status.attempt && status.state.has_ended());
                if !(is_whole || last) {
                    break;
                }
                let mut written = Ok(());
                cursor.lines.finish(|line| written = source.write(line, &mut self.out));
                written?;
                cursor = Cursor::at(attempt.saturating_add(1));
                if attempt == newest {
                    break;
                }
            }
            self.cursors.insert(ix, cursor);
        }
        self.out.flush()
    }

    fn copy(&mut self, source: &Source, cursor: &mut Cursor) -> io::Result<()> {
        let path = logs::path(&self.state, self.run, source.node, source.attempt);
        let named = |error: io::Error| io::Error::other(format!("cannot read {}: {error}", path.display()));
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened.map_err(named)?,
        };
        // Only as far as it reaches now, or a node that floods its log would keep the others from ever being shown.
        let fresh = file.metadata().map_err(named)?.len().saturating_sub(cursor.offset);
        file.seek(SeekFrom::Start(cursor.offset)).map_err(named)?;
        let mut reader = BufReader::with_capacity(CHUNK, io::Read::take(file, fresh));
        while let bytes @ [_, ..] = reader.fill_buf().map_err(named)? {
            let (count, mut written) = (bytes.len(), Ok(()));
            match source.form {
                Form::Exact => written = self.out.write_all(bytes),
                _ => cursor.lines.push(bytes, |line| {
                    if written.is_ok() {
                        written = source.write(line, &mut self.out);
                    }
                }),
            }
            written?;
            reader.consume(count);
            cursor.offset += count as u64;
            self.printed = true;
        }
        Ok(())
    }
}

impl Source<'_> {
    fn write(&self, line: &[u8], out: &mut impl Write) -> io::Result<()> {
        let Self { run, node, attempt, time, .. } = *self;
        let line = plain(line);
        match self.form {
            Form::Exact | Form::Plain => writeln!(out, "{line}"),
            Form::Prefixed => writeln!(out, "{} | {line}", plain(node.as_str().as_bytes())),
            Form::Json => {
                let event = serde_json::json!({
                    "time": time, "run": run, "event": "log", "node": node, "attempt": attempt, "line": line
                });
                writeln!(out, "{event}")
            }
        }
    }
}
