//! Which process listens for which area, among those that share a state folder.
//!
//! Each area is one locked byte of one file: any number of areas take one handle, the system frees a dead process's,
//! and it says who has one.

use std::fs::File;
use std::io;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use crate::journal::{StateDir, digest, file_name};

pub struct Posts(File);

impl Posts {
    pub fn open(state: &StateDir, environment: &str) -> io::Result<Self> {
        crate::private::append(&state.locks().join(format!("listen-{}.lock", file_name(environment)))).map(Self)
    }

    /// Takes the area for as long as `self` lives, or gives the id of the process that has it.
    pub fn take(&self, area: &str) -> io::Result<Option<i32>> {
        let mut lock = libc::flock {
            l_type: libc::F_WRLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: (digest(area) >> 2).cast_signed(),
            l_len: 1,
            l_pid: 0,
        };
        match fcntl(&self.0, FcntlArg::F_SETLK(&lock)) {
            Ok(_) => Ok(None),
            Err(Errno::EAGAIN | Errno::EACCES) => {
                fcntl(&self.0, FcntlArg::F_GETLK(&mut lock))?;
                Ok(Some(lock.l_pid))
            }
            Err(errno) => Err(errno.into()),
        }
    }
}
