//! Runs of plain commands through the real binary.

mod environments;
mod output;
mod planning;
mod retrying;
mod running;

use crate::sandbox::Sandbox;

/// account, then customer, then sales, beside an independent area. A step fails while `break-NAME` exists.
pub fn chain() -> Sandbox {
    let step =
        |name: &str| format!(r#"{{id: {name}, run: "echo {name} >>trace; echo at {name}; test ! -e break-{name}"}}"#);
    Sandbox::with_config(&format!(
        "areas:
  account: {{steps: [{}, {}]}}
  customer: {{after: account, steps: [{}]}}
  sales: {{after: customer, steps: [{}]}}
  stock: {{steps: [{}]}}
",
        step("load"),
        step("clean"),
        step("join"),
        step("report"),
        step("count")
    ))
}

/// The lines that steps have added to `trace` since the last call.
pub fn take_trace(project: &Sandbox) -> Vec<String> {
    let lines = project.read("trace").lines().map(str::to_owned).collect();
    project.write("trace", "");
    lines
}

pub fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}
