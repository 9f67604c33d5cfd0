//! The TUI: the real binary in a pseudo-terminal, and frames drawn from a fixed story at a fixed time.

mod frames;
mod layout;
mod leaving;
mod logs;
mod looking;
pub mod pty;
mod sample;
mod settings;
mod steering;
mod story;
pub mod terminal;

use crate::sandbox::Sandbox;

/// Each step adds its name to `ran`. `customer/load` fails while `broken` exists, and waits while `slow` does.
const CHAIN: &str = r#"
environments:
  dev: {defer_to: prod}
  prod: {protected: true}
areas:
  account:
    steps:
      - {id: build, run: "echo account >> ran; echo built the accounts"}
  customer:
    after: account
    steps:
      - id: load
        run: |
          echo $$ > pid
          echo reading the customers
          while [ -e slow ]; do sleep 0.05; done
          if [ -e broken ]; then echo "column $(cat broken) is missing"; exit 7; fi
          echo customer >> ran
  sales:
    after: customer
    steps:
      - {id: report, run: "echo sales >> ran"}
"#;

fn chain() -> Sandbox {
    Sandbox::with_config(CHAIN)
}

/// A project whose only step, `job/work`, runs this script.
fn script(text: &str) -> Sandbox {
    let sandbox = Sandbox::with_config("areas:\n  job:\n    steps:\n      - {id: work, run: bash work.sh}\n");
    sandbox.write("work.sh", text);
    sandbox
}

fn ran(sandbox: &Sandbox) -> String {
    sandbox.read("ran").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn remove(sandbox: &Sandbox, file: &str) {
    std::fs::remove_file(sandbox.path(file)).unwrap();
}
