//! Taking over the terminal, and giving it back on every way out.

use std::io::{self, BufWriter, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::terminal::{
    BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode,
    enable_raw_mode,
};
use crossterm::{cursor, execute, queue, style};
use nix::sys::signal::{Signal, raise};
use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
use ratatui::backend::CrosstermBackend;
use tokio::sync::mpsc;

/// Clicks and the wheel. crossterm's own command also asks for every movement, which would wake an idle screen.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// Whether the terminal is taken. While the lock is held, it is not given back.
fn taken() -> MutexGuard<'static, bool> {
    static TAKEN: Mutex<bool> = Mutex::new(false);
    TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The terminal in raw mode on its alternate screen, until this is dropped or any thread panics.
pub struct Screen {
    /// Never dropped by itself, since ratatui would then print to a terminal that may have gone.
    terminal: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    mouse: bool,
}

impl Screen {
    pub fn take(mouse: bool) -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);
                wake_keyboard();
            }));
        });
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 18, io::stdout()));
        let mut screen = Self { terminal: std::mem::ManuallyDrop::new(ratatui::Terminal::new(backend)?), mouse };
        screen.take_again()?;
        Ok(screen)
    }

    pub fn take_again(&mut self) -> io::Result<()> {
        *taken() = true;
        enable_raw_mode()?;
        let mouse = style::Print(if self.mouse { MOUSE_ON } else { "" });
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, mouse)?;
        self.clear()
    }

    /// False after a panic, whose report must not be drawn over.
    pub fn is_taken(&self) -> bool {
        *taken()
    }

    /// Makes the next frame paint every cell. ratatui's own `clear` waits for the terminal to report its cursor.
    pub fn clear(&mut self) -> io::Result<()> {
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut ratatui::Frame<'_>)) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(paint)?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

pub fn give_back() {
    if std::mem::take(&mut *taken()) {
        // After a hang-up there is no terminal left to restore.
        let mouse = style::Print(MOUSE_OFF);
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            mouse,
            DisableBracketedPaste,
            style::ResetColor,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = disable_raw_mode();
    }
}

/// Without a key, only a resize ends crossterm's blocking read.
fn wake_keyboard() {
    let _ = raise(Signal::SIGWINCH);
}

/// crossterm is told of input only once, and forgets it if a resize comes at the same moment or a read leaves some
/// behind. Setting the terminal's modes to what they are makes the system tell it again.
fn recall_input() {
    let taken = taken();
    if *taken && let Ok(modes) = tcgetattr(io::stdin()) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &modes);
    }
}

/// A thread that sleeps until the terminal has an event.
pub(super) struct Keyboard {
    events: mpsc::UnboundedReceiver<Event>,
    stopped: Arc<AtomicBool>,
}

impl Keyboard {
    pub fn start() -> io::Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let stopped = Arc::new(AtomicBool::new(false));
        let flag = stopped.clone();
        // crossterm starts to listen for resizes with its first poll, and `stop` relies on that.
        event::poll(Duration::ZERO)?;
        std::thread::Builder::new().name("keyboard".into()).spawn(move || {
            while let Ok(event) = event::read() {
                if flag.load(Ordering::SeqCst) || sender.send(event).is_err() {
                    break;
                }
                recall_input();
            }
        })?;
        Ok(Self { events, stopped })
    }

    /// `None` once the terminal cannot be read.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    pub fn ready(&mut self) -> Option<Event> {
        self.events.try_recv().ok()
    }

    /// Ends the thread, so that it takes no keys from the program that comes next.
    pub async fn stop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        wake_keyboard();
        let ended = async { while self.events.recv().await.is_some() {} };
        let _ = tokio::time::timeout(Duration::from_millis(200), ended).await;
    }
}
