//! A program in a pseudo-terminal, and the screen that it has drawn. The benchmarks use this too.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

/// Only keeps a broken program from hanging its caller.
const PATIENCE: Duration = Duration::from_secs(60);

/// What the program has asked of the terminal, beside drawing.
#[derive(Default)]
pub struct Requests {
    /// In base64.
    pub clipboard: Vec<u8>,
    pub title: Vec<u8>,
    /// A frame is half drawn, so a terminal would still show the one before.
    mid_frame: bool,
}

impl vt100::Callbacks for Requests {
    fn copy_to_clipboard(&mut self, _: &mut vt100::Screen, _: &[u8], data: &[u8]) {
        self.clipboard = data.to_vec();
    }

    fn unhandled_csi(&mut self, _: &mut vt100::Screen, _: Option<u8>, _: Option<u8>, params: &[&[u16]], end: char) {
        const SYNCHRONISED_OUTPUT: u16 = 2026;
        if params == [[SYNCHRONISED_OUTPUT]] {
            self.mid_frame = end == 'h';
        }
    }

    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = title.to_vec();
    }
}

pub struct Display {
    pub parser: vt100::Parser<Requests>,
    /// Every process has let go of the terminal.
    pub closed: bool,
}

impl Display {
    pub fn text(&self) -> String {
        let screen = self.parser.screen();
        screen.rows(0, screen.size().1).collect::<Vec<_>>().join("\n")
    }
}

pub struct Pty {
    pub master: Box<dyn MasterPty + Send>,
    pub child: Box<dyn Child + Send + Sync>,
    input: Box<dyn Write + Send>,
    display: Arc<(Mutex<Display>, Condvar)>,
}

impl Pty {
    pub fn spawn(command: &Command, cols: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env("TERM", "xterm-256color");
        ["NO_COLOR", "COLORTERM", "DAGDECK_THEME"].iter().for_each(|name| builder.env_remove(name));
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => builder.env(name, value),
                None => builder.env_remove(name),
            }
        }
        command.get_current_dir().into_iter().for_each(|dir| builder.cwd(dir));
        let pair = portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        let parser = vt100::Parser::new_with_callbacks(rows, cols, 0, Requests::default());
        let display = Arc::new((Mutex::new(Display { parser, closed: false }), Condvar::new()));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), display.clone());
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            loop {
                let count = output.read(&mut bytes).unwrap_or(0);
                let Ok(mut display) = shared.0.lock() else { return };
                display.parser.process(&bytes[..count]);
                display.closed = count == 0;
                shared.1.notify_all();
                if display.closed {
                    return;
                }
            }
        });
        Self { input: pair.master.take_writer().unwrap(), master: pair.master, child, display }
    }

    pub fn write(&mut self, keys: &str) {
        self.input.write_all(keys.as_bytes()).unwrap();
    }

    pub fn display(&self) -> MutexGuard<'_, Display> {
        self.display.0.lock().unwrap()
    }

    /// Whether the condition comes to hold of a whole frame within the time.
    pub fn within(&self, time: Duration, condition: impl Fn(&Display) -> bool) -> bool {
        let mut held = false;
        let waiting = |display: &mut Display| {
            held = !display.parser.callbacks().mid_frame && condition(display);
            !held && !display.closed
        };
        drop(self.display.1.wait_timeout_while(self.display(), time, waiting).unwrap());
        held
    }

    #[track_caller]
    pub fn until(&self, what: &str, condition: impl Fn(&Display) -> bool) {
        if !self.within(PATIENCE, condition) {
            let screen = self.display().text();
            panic!("never saw {what}; the screen is\n{screen}");
        }
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        // A hang-up first, so that the program stops what it has started.
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}
