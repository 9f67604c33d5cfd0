//! The loop between the terminal, the session and the app. It sleeps until something happens or a clock must move.

use std::io::{self, BufWriter, Write};
use std::panic::AssertUnwindSafe;
use std::process::{Command, Stdio};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use futures::FutureExt;
use jiff::Timestamp;
use nix::sys::signal::{Signal, kill};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::log::{Document, Position};
use super::terminal::{self, Keyboard, Screen};
use super::{App, Done, Effect, Settings};
use crate::engine::session::{Intent, Session, Update};
use crate::listener::Status;
use crate::process::Signals;

/// Updates are drawn at most this often. A key is always drawn at once.
const FRAME: Duration = Duration::from_millis(25);
/// How long updates are folded before keys get their turn.
const FOLD: Duration = Duration::from_millis(3);

/// How the TUI was left.
pub struct Left {
    /// The signal that ended it, if one did.
    pub signal: Option<i32>,
}

/// Shows the session until the user quits or a signal arrives; the terminal is restored on every way out.
/// It returns after `Update::Closed`. The caller then prints the summary.
pub async fn run(
    session: &Session,
    updates: mpsc::UnboundedReceiver<Update>,
    listener: Option<watch::Receiver<Status>>,
) -> io::Result<Left> {
    let mut driver = Driver { session, updates, listener, signals: Signals::new()?, signal: None, closed: false };
    // Steps must not outlive a terminal that has broken, or a panic.
    let shown = AssertUnwindSafe(driver.show()).catch_unwind().await;
    driver.close().await;
    match shown {
        Err(panic) => std::panic::resume_unwind(panic),
        Ok(Err(error)) if driver.signal.is_none() => Err(error),
        Ok(_) => Ok(Left { signal: driver.signal }),
    }
}

struct Driver<'a> {
    session: &'a Session,
    updates: mpsc::UnboundedReceiver<Update>,
    listener: Option<watch::Receiver<Status>>,
    signals: Signals,
    signal: Option<i32>,
    closed: bool,
}

impl Driver<'_> {
    async fn show(&mut self) -> io::Result<()> {
        let settings = Settings::from_environment();
        let mut screen = Screen::take(settings.mouse)?;
        let Some(mut app) = self.updates.recv().await.and_then(|first| App::start(first, settings)) else {
            return Ok(());
        };
        let mut keyboard = Keyboard::start()?;
        let shown = self.pump(&mut app, &mut screen, &mut keyboard).await;
        keyboard.stop().await;
        shown
    }

    async fn pump(&mut self, app: &mut App, screen: &mut Screen, keyboard: &mut Keyboard) -> io::Result<()> {
        let (finished, mut jobs) = mpsc::unbounded_channel::<Done>();
        let (mut drawn, mut due) = (Instant::now(), Instant::now());
        if let Some(listener) = &mut self.listener {
            listener.mark_changed();
        }
        self.fold_ready(app);
        while !self.closed {
            if !screen.is_taken() {
                return Err(io::Error::other("dagdeck stopped after an internal error"));
            }
            if Instant::now() >= due {
                let now = Timestamp::now();
                screen.draw(|frame| app.draw(frame, now))?;
                drawn = Instant::now();
                due = drawn + app.next_change(now);
            }
            let soon = due.min(drawn + FRAME);
            due = tokio::select! {
                biased;
                signal = self.signals.next() => {
                    self.signal.get_or_insert(signal);
                    app.quit();
                    soon
                }
                event = keyboard.next() => {
                    let first = event.ok_or_else(|| io::Error::other("the terminal cannot be read"))?;
                    let events = std::iter::once(first).chain(std::iter::from_fn(|| keyboard.ready()));
                    events.for_each(|event| app.handle(&event, Timestamp::now()));
                    drawn
                }
                Some(done) = jobs.recv() => {
                    app.finish(done, Timestamp::now());
                    drawn
                }
                update = self.updates.recv() => {
                    self.fold(app, update);
                    self.fold_ready(app);
                    soon
                }
                Some(status) = next_status(&mut self.listener) => {
                    app.listen(status);
                    soon
                }
                () = sleep_until(due) => due,
            };
            while let Some(effect) = app.next_effect() {
                match effect {
                    Effect::Send(intent) => self.session.send(intent),
                    Effect::Job(job) => {
                        let finished = finished.clone();
                        tokio::task::spawn_blocking(move || finished.send(job()).is_ok());
                    }
                    Effect::Copy(text) => crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?,
                    Effect::Redraw => screen.clear()?,
                    Effect::Page(log) => {
                        self.lend(app, screen, keyboard, users_program(&["PAGER"], "less"), Some(log)).await?;
                    }
                    Effect::Edit(path) => {
                        let (name, mut command) = users_program(&["EDITOR", "VISUAL"], "vi");
                        command.arg(path);
                        self.lend(app, screen, keyboard, (name, command), None).await?;
                        app.edited();
                    }
                }
            }
        }
        Ok(())
    }

    fn fold(&mut self, app: &mut App, update: Option<Update>) {
        match update {
            None | Some(Update::Closed) => self.closed = true,
            Some(update) => app.update(update, Timestamp::now()),
        }
    }

    fn fold_ready(&mut self, app: &mut App) {
        let limit = Instant::now() + FOLD;
        while Instant::now() < limit
            && let Ok(update) = self.updates.try_recv()
        {
            self.fold(app, Some(update));
        }
    }

    /// Hands the terminal to a pager or an editor. The run goes on meanwhile.
    async fn lend(
        &mut self,
        app: &mut App,
        screen: &mut Screen,
        keyboard: &mut Keyboard,
        (name, mut command): (String, Command),
        log: Option<Document>,
    ) -> io::Result<()> {
        keyboard.stop().await;
        terminal::give_back();
        if log.is_some() {
            command.stdin(Stdio::piped());
        }
        let ended = match command.spawn() {
            Ok(child) => self.wait_for(app, child, log).await,
            Err(error) => Err(error),
        };
        match ended {
            Ok(status) if status.code().is_none_or(|code| code == 0) => {}
            Ok(status) => app.refuse(format!("`{name}` ended with {status}"), Timestamp::now()),
            Err(error) => app.refuse(format!("cannot start `{name}`: {error}"), Timestamp::now()),
        }
        screen.take_again()?;
        *keyboard = Keyboard::start()?;
        Ok(())
    }

    async fn wait_for(
        &mut self,
        app: &mut App,
        mut child: std::process::Child,
        log: Option<Document>,
    ) -> io::Result<std::process::ExitStatus> {
        let pid = nix::unistd::Pid::from_raw(child.id().cast_signed());
        if let Some((input, mut log)) = child.stdin.take().zip(log) {
            // A pager may be left before it has read everything.
            tokio::task::spawn_blocking(move || {
                let mut input = BufWriter::new(input);
                log.write_plain(Position::START, u64::MAX, &mut input).and_then(|_| input.flush()).is_ok()
            });
        }
        let mut ended = tokio::task::spawn_blocking(move || child.wait());
        loop {
            tokio::select! {
                status = &mut ended => return status?,
                // Ctrl-C is meant for the other program.
                signal = self.signals.next() => if signal != Signal::SIGINT as i32 {
                    let _ = kill(pid, if self.signal.is_none() { Signal::SIGTERM } else { Signal::SIGKILL });
                    self.signal.get_or_insert(signal);
                    self.session.send(Intent::Quit);
                },
                update = self.updates.recv(), if !self.closed => self.fold(app, update),
            }
        }
    }

    async fn close(&mut self) {
        if !self.closed && self.signal.is_none() {
            self.session.send(Intent::Quit);
        }
        while !self.closed {
            tokio::select! {
                biased;
                // The first signal may only be the hang-up that broke the terminal.
                signal = self.signals.next() => if *self.signal.get_or_insert(signal) != Signal::SIGHUP as i32 {
                    self.session.send(Intent::Quit);
                },
                update = self.updates.recv() => self.closed = matches!(update, None | Some(Update::Closed)),
            }
        }
    }
}

async fn next_status(listener: &mut Option<watch::Receiver<Status>>) -> Option<Status> {
    let listener = listener.as_mut()?;
    listener.changed().await.ok()?;
    Some(listener.borrow_and_update().clone())
}

/// The first of these variables that is set, as git reads it: a shell command, to which arguments are added as they are.
fn users_program(variables: &[&str], default: &str) -> (String, Command) {
    let set = variables.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.trim().is_empty());
    let name = set.unwrap_or_else(|| default.to_owned());
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{name} \"$@\"")).arg("sh");
    (name, command)
}
