//! Asking once, before a command that will start many runs in a protected environment.

use std::io::{self, Write};

use super::{Common, Error};
use crate::engine::Engine;

/// On a terminal it asks; headless it takes `--yes`. `deed` begins the question.
pub fn require(common: &Common, engine: &Engine, deed: &str) -> Result<(), Error> {
    let refusal = common.allow_write(engine);
    if refusal.is_ok() || !common.wants_tui() {
        return refusal;
    }
    let mut output = io::stdout();
    write!(output, "{deed} in the protected environment {}? [y/N] ", engine.environment())?;
    output.flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let agreed = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if agreed { Ok(()) } else { Err(Error::usage("not confirmed, so nothing was run")) }
}
