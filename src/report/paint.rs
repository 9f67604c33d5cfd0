//! Colour, where the output is a terminal.

use std::fmt::Display;
use std::io::IsTerminal;

use crossterm::style::{Color, Stylize};

use crate::journal::logs;
use crate::model::{Phase, State};

#[derive(Clone, Copy, Debug, Default)]
pub struct Paint {
    enabled: bool,
}

impl Paint {
    pub fn of(output: &impl IsTerminal) -> Self {
        Self { enabled: output.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    fn colour(self, text: impl Display, colour: Option<Color>) -> String {
        match colour.filter(|_| self.enabled) {
            Some(colour) => text.to_string().with(colour).to_string(),
            None => text.to_string(),
        }
    }

    pub fn state(self, state: State) -> String {
        let colour = match state {
            State::Succeeded => Some(Color::DarkGreen),
            State::Failed => Some(Color::DarkRed),
            State::Running => Some(Color::DarkBlue),
            State::Held | State::Waiting | State::Cancelled | State::Skipped => Some(Color::DarkYellow),
            State::Deferred => Some(Color::DarkMagenta),
            State::Pending => None,
        };
        self.colour(state, colour)
    }

    pub fn phase(self, phase: Phase) -> String {
        let colour = match phase {
            Phase::Started => Color::DarkBlue,
            Phase::Succeeded => Color::DarkGreen,
            Phase::Failed => Color::DarkRed,
            Phase::Cancelled | Phase::Interrupted => Color::DarkYellow,
        };
        self.colour(phase, Some(colour))
    }

    /// A node's id, which as a user's text cannot touch the terminal.
    pub fn node(self, node: &impl AsRef<str>) -> String {
        self.colour(one_line(node.as_ref()), Some(Color::DarkCyan))
    }
}

/// Any text as one harmless line.
pub fn one_line(text: &str) -> String {
    logs::plain(text.as_bytes()).replace('\n', " ")
}
