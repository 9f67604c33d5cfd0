//! Locks on single bytes of a file. They belong to a process, end with it, and never pass to its children.

use std::fs::File;
use std::io;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

fn byte(offset: i64) -> libc::flock {
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: offset, l_len: 1, l_pid: 0 }
}

/// Says whether this process now has the byte. It keeps it until it closes any handle to the file.
pub fn take(file: &File, offset: i64) -> io::Result<bool> {
    match fcntl(file, FcntlArg::F_SETLK(&byte(offset))) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(errno) => Err(errno.into()),
    }
}

/// The id of the other process that has the byte.
pub fn holder(file: &File, offset: i64) -> io::Result<Option<i32>> {
    let mut lock = byte(offset);
    fcntl(file, FcntlArg::F_GETLK(&mut lock))?;
    Ok((lock.l_type != libc::F_UNLCK as libc::c_short).then_some(lock.l_pid))
}
