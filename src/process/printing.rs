//! Printing while work is under way, so that a reader who has stopped reading cannot keep a signal from stopping it.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::stat::fstat;

use super::signals;

/// How long a reader may stall before the signals are looked at.
const PATIENCE_MS: u16 = 500;

/// Waits for a slow reader, which holds back whoever floods it. After a signal, one who stalls gets nothing more.
/// A reader who has gone away, as after `| head`, is no error.
///
/// `output` is locked, so that what one call prints stays together.
pub fn print(mut output: impl Write + AsFd, mut text: &[u8]) {
    let _ = output.flush();
    let fd = output.as_fd();
    let is_file = || fstat(fd).is_ok_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFREG);
    // A pipe that has any room takes this much without blocking.
    let piece = if text.len() > libc::PIPE_BUF && is_file() { text.len() } else { libc::PIPE_BUF };
    while !text.is_empty() {
        match poll(&mut [PollFd::new(fd, PollFlags::POLLOUT)], PATIENCE_MS) {
            Ok(0) if signals::any_arrived() => return discard_from_now_on(fd),
            Ok(0) | Err(Errno::EINTR) => {}
            _ => match nix::unistd::write(fd, &text[..piece.min(text.len())]) {
                Ok(written @ 1..) => text = &text[written..],
                Err(Errno::EINTR | Errno::EAGAIN) => {}
                _ => return,
            },
        }
    }
}

fn discard_from_now_on(output: BorrowedFd) {
    if let Ok(nowhere) = File::options().write(true).open("/dev/null") {
        // SAFETY: both are open, and the output stays open under its number.
        unsafe { libc::dup2(nowhere.as_raw_fd(), output.as_raw_fd()) };
    }
}
