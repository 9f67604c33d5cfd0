//! A process that dagdeck started: waiting for its end, and reading its output.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{self, SignalKind};

use super::Spec;

/// What a pipe holds by default.
const CHUNK: usize = 64 * 1024;

/// The most that a pipe can be made to hold. Draining ends there, since a writer may still be filling it.
const LARGEST_PIPE: usize = 1024 * 1024;

/// The leader of a session and of a group, which both have its id.
pub struct Child {
    id: Pid,
    exits: unix::Signal,
    status: Option<ExitStatus>,
}

/// The one pipe behind both outputs, so that their order is the order of writing.
pub struct Output<S> {
    /// `None` once every writer has closed it.
    pipe: Option<pipe::Receiver>,
    buffer: Vec<u8>,
    sink: S,
    mid_line: bool,
}

pub fn start<S>(spec: &Spec, sink: S) -> io::Result<(Child, Output<S>)> {
    // Subscribing comes first, so that no exit goes unseen.
    let exits = unix::signal(SignalKind::child())?;
    let (reader, writer) = io::pipe()?;
    fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    let pipe = Some(pipe::Receiver::from_owned_fd_unchecked(reader.into())?);
    let id = super::spawn::spawn(spec, writer.as_fd())?;
    Ok((Child { id, exits, status: None }, Output { pipe, buffer: Vec::with_capacity(CHUNK), sink, mid_line: false }))
}

impl Child {
    pub fn id(&self) -> Pid {
        self.id
    }

    /// Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.status {
                return Ok(status);
            }
            self.exits.recv().await;
            self.status = match waitpid(self.id, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(_, code)) => Some(ExitStatus::from_raw(code << 8)),
                Ok(WaitStatus::Signaled(_, signal, _)) => Some(ExitStatus::from_raw(signal as i32)),
                Ok(_) => None,
                // nix has reaped the process but has no name for a real-time signal.
                Err(Errno::EINVAL) => Some(ExitStatus::from_raw(Signal::SIGKILL as i32)),
                Err(errno) => return Err(errno.into()),
            };
        }
    }

    /// Whether any process is left in the group. While one is, the system gives its id to no other.
    pub fn has_group(&self) -> bool {
        killpg(self.id, None) != Err(Errno::ESRCH)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.status.is_none() {
            let id = self.id;
            let _ = killpg(id, Signal::SIGKILL);
            let _ = std::thread::Builder::new().spawn(move || waitpid(id, None));
        }
    }
}

impl<S: FnMut(&[u8])> Output<S> {
    /// Safe to cancel.
    pub async fn copy_to_end(&mut self) {
        while let Some(pipe) = &mut self.pipe {
            self.buffer.clear();
            let count = pipe.read_buf(&mut self.buffer).await.unwrap_or(0);
            self.deliver(count);
        }
    }

    /// Copies output until `work` ends.
    pub async fn copy_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            result = &mut work => result,
            () = self.copy_to_end() => work.await,
        }
    }

    /// Copies what is in the pipe now, and says whether that was the end.
    pub fn drain(&mut self) -> bool {
        let mut copied = 0;
        while let Some(pipe) = self.pipe.as_ref().filter(|_| copied < LARGEST_PIPE) {
            // Read directly: the runtime may not have heard yet that the pipe is readable.
            self.buffer.resize(if copied == 0 { 512 } else { CHUNK }, 0);
            let Ok(count) = nix::unistd::read(pipe, &mut self.buffer) else { break };
            self.deliver(count);
            copied += count;
        }
        self.pipe.is_none()
    }

    /// Adds a line of dagdeck's own.
    pub fn note(&mut self, line: &str) {
        if self.mid_line {
            (self.sink)(b"\n");
        }
        (self.sink)(line.as_bytes());
    }

    fn deliver(&mut self, count: usize) {
        match &self.buffer[..count] {
            [] => self.pipe = None,
            bytes => {
                self.mid_line = !bytes.ends_with(b"\n");
                (self.sink)(bytes);
            }
        }
    }
}
