//! Starting a program as the leader of a new session, which has no terminal to prompt on.
//!
//! `std::process::Command` can start a session only through a hook that makes it fork, and copying dagdeck's page
//! tables costs more than all else in a short step. So this calls `posix_spawn`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::libc;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::SigSet;
use nix::sys::stat::Mode;
use nix::unistd::{AccessFlags, Pid, access};

use super::{INTERRUPT_VARIABLE, Spec, TOKEN_VARIABLE};

/// `POSIX_SPAWN_SETSID`, which nix has no name for.
const NEW_SESSION: PosixSpawnFlags =
    PosixSpawnFlags::from_bits_retain(if cfg!(target_vendor = "apple") { 0x400 } else { 0x80 });

/// Each of dagdeck's own variables, by name and as `NAME=value`. dagdeck never changes them.
static INHERITED: LazyLock<Vec<(OsString, CString)>> = LazyLock::new(|| {
    let entries = std::env::vars_os().map(|(name, value)| Some((name.clone(), assignment(&name, &value).ok()?)));
    entries.flatten().collect()
});

/// Both outputs of the process go to `output`.
pub fn spawn(spec: &Spec, output: BorrowedFd) -> io::Result<Pid> {
    let mut actions = PosixSpawnFileActions::init()?;
    actions.add_dup2(output.as_raw_fd(), libc::STDOUT_FILENO)?;
    actions.add_dup2(output.as_raw_fd(), libc::STDERR_FILENO)?;
    actions.add_open(libc::STDIN_FILENO, "/dev/null", OFlag::O_RDONLY, Mode::empty())?;
    if !spec.dir.as_os_str().is_empty() {
        add_chdir(&mut actions, &c_string(spec.dir.as_os_str().as_bytes(), "its folder")?)?;
    }

    let mut attributes = PosixSpawnAttr::init()?;
    // A signal that dagdeck ignores or blocks would stay so in the child.
    // Naming them all also saves the C library a system call for each.
    attributes.set_sigdefault(&SigSet::all())?;
    attributes.set_sigmask(&SigSet::empty())?;
    attributes
        .set_flags(NEW_SESSION | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK)?;

    let words = std::iter::once(&spec.program).chain(&spec.args);
    let args = words.map(|word| c_string(word.as_bytes(), "an argument")).collect::<io::Result<Vec<_>>>()?;
    let program = locate(spec)?;
    posix_spawn(&program, &actions, &attributes, &args, &environment(spec)?)
        .map_err(|errno| explain(errno, spec, &program))
}

fn add_chdir(actions: &mut PosixSpawnFileActions, dir: &CStr) -> io::Result<()> {
    // SAFETY: nix's type is a transparent wrapper of the initialised C one, and the call copies the path.
    match unsafe { libc::posix_spawn_file_actions_addchdir_np(std::ptr::from_mut(actions).cast(), dir.as_ptr()) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

fn c_string(bytes: impl Into<Vec<u8>>, what: &str) -> io::Result<CString> {
    CString::new(bytes).map_err(|_| io::Error::other(format!("{what} holds a NUL character")))
}

fn assignment(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    if name.is_empty() || name.as_bytes().contains(&b'=') {
        return Err(io::Error::other(format!("`{}` cannot be the name of an environment variable", name.display())));
    }
    let mut entry = Vec::with_capacity(name.len() + value.len() + 2);
    entry.extend_from_slice(name.as_bytes());
    entry.push(b'=');
    entry.extend_from_slice(value.as_bytes());
    c_string(entry, "an environment variable")
}

fn environment(spec: &Spec) -> io::Result<Vec<Cow<'static, CStr>>> {
    let mut own = BTreeMap::new();
    if spec.dir.is_absolute() {
        own.insert(OsStr::new("PWD"), spec.dir.as_os_str());
    }
    own.extend(spec.env.iter().map(|(name, value)| (OsStr::new(name), OsStr::new(value))));
    own.extend(spec.token.iter().map(|token| (OsStr::new(TOKEN_VARIABLE), OsStr::new(token))));
    own.extend(spec.interrupt.then_some(INTERRUPT_VARIABLE).map(|(name, value)| (OsStr::new(name), OsStr::new(value))));
    let inherited = INHERITED.iter().filter(|(name, _)| !own.contains_key(name.as_os_str()));
    let inherited = inherited.map(|(_, entry)| Ok(Cow::Borrowed(entry.as_c_str())));
    inherited.chain(own.iter().map(|(name, value)| assignment(name, value).map(Cow::Owned))).collect()
}

/// The program's file as the child will name it, from its own folder and on its own `PATH`.
fn locate(spec: &Spec) -> io::Result<PathBuf> {
    if spec.program.as_bytes().contains(&b'/') {
        return Ok(PathBuf::from(&spec.program));
    }
    let own = spec.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.into());
    let path = own.or_else(|| std::env::var_os("PATH")).unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let runnable = |file: &Path| access(file, AccessFlags::X_OK).is_ok() && file.is_file();
    std::env::split_paths(&path)
        .map(|folder| folder.join(&spec.program))
        .find(|file| runnable(&spec.dir.join(file)))
        .ok_or_else(|| io::Error::new(ErrorKind::NotFound, "it is not on PATH"))
}

/// The system gives one error number for several causes.
fn explain(errno: Errno, spec: &Spec, program: &Path) -> io::Error {
    let file = spec.dir.join(program);
    io::Error::other(match errno {
        _ if !spec.dir.join(".").is_dir() => format!("there is no folder {}", spec.dir.display()),
        Errno::ENOENT if file.exists() => {
            "the interpreter in its #! line does not exist (or that line ends in CRLF)".to_owned()
        }
        Errno::ENOENT => format!("there is no file {}", file.components().collect::<PathBuf>().display()),
        Errno::EACCES if file.is_file() => "it is not executable; `chmod +x` makes it so".to_owned(),
        Errno::ENOEXEC => "it is not a program for this machine, and has no #! line".to_owned(),
        Errno::E2BIG => "its arguments and variables are larger than the system allows".to_owned(),
        _ => return errno.into(),
    })
}
