//! Finding and stopping all that descends from a process, whichever group it has moved to.

use std::collections::HashSet;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgid, getsid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio_util::sync::CancellationToken;

use super::{INTERRUPT_VARIABLE, TOKEN_VARIABLE};

/// The time between the request to stop and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// A process that outlasts SIGKILL this long is stuck in the kernel or belongs to another user.
const KILL_LIMIT: Duration = Duration::from_secs(5);

/// How long a process may take to become another program.
const EXEC_LIMIT: Duration = Duration::from_secs(2);

/// Arguments and variables are read one after the other, so a listing can miss an `exec` that begins between them.
const CLEAR_LISTINGS: usize = 3;

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The processes of some sessions. A session joins when one of its processes carries a token, so a child that has
/// cleared its environment is found through its relatives.
#[derive(Default)]
pub struct Family {
    sessions: HashSet<Pid>,
    /// Those of the sessions that get SIGINT in place of SIGTERM.
    interrupted: HashSet<Pid>,
    /// As `NAME=token`.
    marks: HashSet<OsString>,
    /// The last listing had a process with neither arguments nor variables, as one has during `exec`.
    saw_blank: bool,
}

impl Family {
    pub fn of_session(leader: Pid) -> Self {
        Self { sessions: HashSet::from([leader]), ..Self::default() }
    }

    pub fn add_tokens<'a>(&mut self, tokens: impl IntoIterator<Item = &'a String>) {
        self.marks.extend(tokens.into_iter().map(|token| format!("{TOKEN_VARIABLE}={token}").into()));
    }

    /// Looks until no process can have hidden its token by being between two programs. Blocks.
    pub fn search(&mut self) {
        let mut clear = 0;
        poll(Instant::now() + EXEC_LIMIT, || {
            self.living();
            clear += usize::from(!self.saw_blank);
            clear == CLEAR_LISTINGS
        });
    }

    /// Zombies are left out: in a container with no init, nothing ever reaps them.
    fn living(&mut self) -> Vec<Pid> {
        self.saw_blank = false;
        let environ = if self.marks.is_empty() { UpdateKind::Never } else { UpdateKind::Always };
        let Ok(mut system) = System::new() else {
            // With no process table, what is known is the groups that lead the sessions.
            return self.sessions.iter().copied().filter(|&leader| killpg(leader, None).is_ok()).collect();
        };
        let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(environ).with_environ(environ);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let own_session = getsid(None).ok();
        let interrupt = OsString::from(format!("{}={}", INTERRUPT_VARIABLE.0, INTERRUPT_VARIABLE.1));
        let mut candidates = Vec::new();
        for (id, process) in system.processes() {
            let id = Pid::from_raw(id.as_u32().cast_signed());
            let Ok(session) = getsid(Some(id)) else { continue };
            let dead = matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead);
            if dead || Some(session) == own_session || session.as_raw() <= 1 {
                continue;
            }
            // Elsewhere, every process of another user looks so.
            self.saw_blank |= cfg!(target_os = "linux") && process.cmd().is_empty() && process.environ().is_empty();
            if process.environ().iter().any(|entry| self.marks.contains(entry)) {
                self.sessions.insert(session);
                self.interrupted.extend(process.environ().contains(&interrupt).then_some(session));
            }
            candidates.push((id, session));
        }
        candidates.into_iter().filter(|(_, session)| self.sessions.contains(session)).map(|(id, _)| id).collect()
    }

    /// Sends the signals once to each group, and gives the number of processes.
    fn signal(&mut self, signals: &[Signal]) -> usize {
        let living = self.living();
        let groups: HashSet<(Pid, Pid)> =
            living.iter().filter_map(|&id| getpgid(Some(id)).ok().zip(getsid(Some(id)).ok())).collect();
        for (group, session) in groups.into_iter().filter(|(group, _)| group.as_raw() > 1) {
            for &signal in signals {
                let interrupts = signal == Signal::SIGTERM && self.interrupted.contains(&session);
                let _ = killpg(group, if interrupts { Signal::SIGINT } else { signal });
            }
        }
        living.len()
    }

    /// Blocks until all have ended, the deadline has passed or `enough` is set.
    pub fn wait(&mut self, deadline: Instant, enough: &CancellationToken) {
        poll(deadline, || enough.is_cancelled() || self.living().is_empty());
    }

    /// Asks with `signal`, and kills after the grace or once `forced` is set. Blocks, and gives how many there were.
    pub fn stop(&mut self, signal: Signal, forced: &CancellationToken) -> usize {
        // A suspended process acts on a signal only when it continues.
        let count = self.signal(&[signal, Signal::SIGCONT]);
        if count > 0 {
            self.wait(Instant::now() + GRACE, forced);
        }
        // Also when none were seen: a listing can miss a process that forks and exits while it is taken.
        poll(Instant::now() + KILL_LIMIT, || self.signal(&[Signal::SIGKILL]) == 0);
        count
    }
}

fn poll(deadline: Instant, mut done: impl FnMut() -> bool) {
    let mut pause = Duration::from_millis(2);
    while Instant::now() < deadline && !done() {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
