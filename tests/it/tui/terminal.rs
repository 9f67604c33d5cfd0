//! The real binary in a terminal, used as a person would.

use std::process::Command;

use base64::Engine;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::PtySize;

use super::pty::Pty;
use crate::sandbox::Sandbox;

pub const ESC: &str = "\x1b";

pub struct Terminal {
    pub pty: Pty,
}

impl Terminal {
    /// `dagdeck ARGS` in a window of 120×40, once it has drawn its first frame.
    #[track_caller]
    pub fn open(sandbox: &Sandbox, args: &[&str]) -> Self {
        Self::of(&sandbox.command(args))
    }

    #[track_caller]
    pub fn of(command: &Command) -> Self {
        let mut terminal = Self { pty: Pty::spawn(command, 120, 40) };
        terminal.sees(" quit");
        terminal
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.pty.write(keys);
        self
    }

    pub fn text(&self) -> String {
        self.pty.display().text()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, condition: impl Fn(&str) -> bool) -> &mut Self {
        self.pty.until(what, |display| condition(&display.text()));
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("`{text}`"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn no_longer_sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("`{text}` go away"), |screen| !screen.contains(text))
    }

    /// Waits until this node is selected and in this state.
    #[track_caller]
    pub fn shows(&mut self, node: &str, state: &str) -> &mut Self {
        self.sees(&format!(" {node}  {state}"))
    }

    /// Waits until the header gives the run's number and this outcome.
    #[track_caller]
    pub fn run_is(&mut self, run: u32, outcome: &str) -> &mut Self {
        let says = |header: &str| header.contains(&format!("run {run} ")) && header.contains(outcome);
        self.until(&format!("run {run} {outcome}"), |screen| screen.lines().next().is_some_and(says))
    }

    /// Selects a node by its full id, waiting until a compile has listed it. The graph must have the focus.
    #[track_caller]
    pub fn find(&mut self, node: &str) -> &mut Self {
        self.keys("/").sees("Find a node").keys(node).sees(&format!("› {node}"));
        let is_first = |line: &str| line.contains("│▌") && line.contains(&format!(" {node} "));
        self.until(&format!("{node} as the first match"), |screen| screen.lines().any(is_first));
        self.keys("\r").no_longer_sees("Find a node")
    }

    /// Clicks the first place that shows the text.
    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let (row, column) = self.place(text);
        self.keys(&format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 1, row + 1))
    }

    /// The first cell of the first place that shows the text.
    #[track_caller]
    pub fn cell(&mut self, text: &str) -> vt100::Cell {
        let (row, column) = self.place(text);
        self.pty.display().parser.screen().cell(row, column).unwrap().clone()
    }

    #[track_caller]
    fn place(&mut self, text: &str) -> (u16, u16) {
        let screen = self.sees(text).text();
        let place = |(line, row): (&str, u16)| Some((row, line[..line.find(text)?].chars().count() as u16));
        screen.lines().zip(0..).find_map(place).unwrap()
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.pty.display().parser.screen_mut().set_size(rows, cols);
        self.pty.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    /// Waits for the next text that is copied.
    #[track_caller]
    pub fn copied(&mut self) -> String {
        self.pty.until("a copy", |display| !display.parser.callbacks().clipboard.is_empty());
        let encoded = std::mem::take(&mut self.pty.display().parser.callbacks_mut().clipboard);
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).unwrap()).unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill(Pid::from_raw(self.pty.child.process_id().unwrap().cast_signed()), signal).unwrap();
        self
    }

    /// Waits for the end, and checks the status and that the terminal is as it was found.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        self.pty.until("the program end", |display| display.closed);
        assert_eq!(self.pty.child.wait().unwrap().exit_code(), code, "{}", self.text());
        let screen = self.pty.display().parser.screen().clone();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        let modes = format!("{:?}", self.pty.master.get_termios().unwrap().local_flags);
        assert!(modes.contains("ICANON") && modes.contains("ISIG"), "left in raw mode: {modes}");
        self
    }
}
