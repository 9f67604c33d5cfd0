//! Output of any size and kind takes no memory.
#![cfg(target_os = "linux")]

use std::io::Read;
use std::process::Stdio;

use crate::sandbox::Sandbox;

/// The peak resident size in a process's `status` file.
pub fn kilobytes(status: &str) -> u64 {
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// `source` writes without end. All of `size` is kept, and neither `run` nor `logs` grows by 16 MB on it.
fn stays_flat(source: &str, size: u64, format: &str) {
    let sandbox = Sandbox::with_config(&format!(
        r#"
secrets: [TOKEN]
areas:
  one:
    steps:
      - {{id: before, run: 'cat /proc/$PPID/status > before'}}
      - {{id: flood, run: 'head -c {size} <({source})'}}
      - {{id: after, run: 'cat /proc/$PPID/status > after'}}
"#
    ));
    let run = sandbox.command(&["run", format]).env("TOKEN", "tok-93ab41").stdout(Stdio::null()).status();
    assert!(run.unwrap().success());
    let before = kilobytes(&sandbox.read("before"));
    assert!(kilobytes(&sandbox.read("after")) < before + 16_000, "{source}");

    let mut logs = sandbox.command(&["logs", "flood"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = logs.stdout.take().unwrap();
    let most = std::io::copy(&mut output.by_ref().take(size - 1_000_000), &mut std::io::sink()).unwrap();
    assert!(kilobytes(&std::fs::read_to_string(format!("/proc/{}/status", logs.id())).unwrap()) < before + 16_000);
    assert_eq!(most + std::io::copy(&mut output, &mut std::io::sink()).unwrap(), size);
    assert!(logs.wait().unwrap().success());
}

#[test]
fn one_line_of_100_mb_keeps_memory_flat() {
    stays_flat(r#"tr "\0" x < /dev/zero"#, 100_000_000, "--no-tui");
}

#[test]
fn binary_output_keeps_memory_flat() {
    stays_flat("cat /dev/urandom", 30_000_000, "--json");
}

mod interop {
    #[test]
    #[ignore = "writes 2 GB"]
    fn gigabytes_of_lines_keep_memory_flat() {
        super::stays_flat(&format!("yes {}", "x".repeat(99)), 2_000_000_000, "--no-tui");
    }
}
