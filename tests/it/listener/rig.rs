//! A project with a listener, and messages for it.

use dagdeck::journal::{Secrets, StateDir};
use dagdeck::model::Message;
use dagdeck::{bus, config};

use crate::background::Background;
use crate::sandbox::{Sandbox, eventually};

/// Each area that runs here adds its session date to a file of its own name.
pub const SHOP: &str = r#"
areas:
  account:
    steps: [{id: note, run: 'echo $session_date >> account'}]
  billing: {external: true}
  customer:
    after: account
    steps: [{id: note, run: 'echo $session_date >> customer'}]
  sales:
    after: [customer, billing]
    steps: [{id: note, run: 'echo $session_date >> sales'}]
"#;

#[track_caller]
pub fn listen(sandbox: &Sandbox, args: &[&str]) -> Background {
    Background::listening(sandbox.command(&["listen"]).args(args))
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// Puts a message on the embedded bus of `dev`.
pub fn publish(sandbox: &Sandbox, data: &str, attributes: &[(&str, &str)]) {
    let environment = config::Environment { name: "dev".into(), ..Default::default() };
    let bus = bus::open(&environment, &StateDir::at(sandbox.path(".dagdeck")).buses(), &Secrets::default());
    let attributes = attributes.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    let message = Message { topic: config::DEFAULT_TOPIC.into(), data: data.into(), attributes };
    block_on(bus.publish(&message)).unwrap();
}

pub fn announce(sandbox: &Sandbox, subject: &str, session: &str, id: &str) {
    publish(sandbox, "SUCCESS", &[("subjectArea", subject), ("sessionTime", session), ("announcementId", id)]);
}

pub fn lines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    sandbox.read(file).lines().map(str::to_owned).collect()
}

/// An area works through its starts in order, so once it has run for `last`, the lines are all that there will be.
#[track_caller]
pub fn lines_up_to(sandbox: &Sandbox, file: &str, last: &str) -> Vec<String> {
    eventually(&format!("{file} has {last}"), || sandbox.read(file).contains(&format!("{last}\n")));
    lines(sandbox, file)
}
