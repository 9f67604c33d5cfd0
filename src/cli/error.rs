//! How a command ends.

use std::fmt::Display;

use crate::config::ConfigError;
use crate::engine::EngineError;

/// The process's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const OK: Self = Self(0);
    pub const FAILED: Self = Self(1);
    pub const USAGE: Self = Self(2);

    pub fn signal(number: i32) -> Self {
        Self(128u8.saturating_add(u8::try_from(number).unwrap_or(0)))
    }
}

/// Printed on standard error.
#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
}

pub type Outcome = Result<Exit, Error>;

impl Error {
    /// Wrong usage or config, with nothing run.
    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::USAGE, message: message.to_string() }
    }

    pub fn failed(message: impl Display) -> Self {
        Self { exit: Exit::FAILED, message: message.to_string() }
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::usage(error)
    }
}

impl From<crate::journal::JournalError> for Error {
    fn from(error: crate::journal::JournalError) -> Self {
        Self::failed(error)
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Refused(_) => Self::usage(error),
            EngineError::Broken(_) => Self::failed(error),
        }
    }
}

/// For writes to standard output: a closed pipe ends the command quietly.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self { exit: Exit::OK, message: String::new() },
            _ => Self::failed(error),
        }
    }
}
