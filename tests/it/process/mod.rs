//! Processes, their logs and the masking of secrets.

pub mod floods;
mod group;
mod log_files;
mod logs_command;
mod run_step;
mod secrets;
mod signals;

use std::process::Command;

/// A zombie counts as gone: in a container nothing may ever reap it.
pub fn is_alive(pid: &str) -> bool {
    let pid: u32 = pid.trim().parse().unwrap();
    let linux = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    match linux {
        Ok(stat) => !stat.rsplit(") ").next().unwrap().starts_with(['Z', 'X']),
        Err(_) if cfg!(target_os = "linux") => false,
        Err(_) => {
            let listed = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
            listed.trim_ascii().first().is_some_and(|state| *state != b'Z')
        }
    }
}
