//! The words that every other module speaks: ids, states, events, the graph, selectors and session time.

mod command;
mod details;
pub mod duration;
mod event;
mod graph;
mod id;
mod message;
mod node;
mod options;
mod outline;
mod run;
mod schedule;
pub mod selector;
pub mod session;
mod state;
pub mod suggest;
mod table;
mod text_table;
mod variables;

pub use command::{Command, Hold, Marks};
pub use details::{Borrow, Details, Evidence, Job, ManifestState, Origin, WaitStatus};
pub use event::{Event, NodeEvent, Record};
pub use graph::{Graph, Ix, Node};
pub use id::{Level, NodeId, RunId};
pub use message::{Message, attribute};
pub use node::{NodeKind, NodeSpec, Policy};
pub use options::{Cause, Changed, RunOptions};
pub use outline::Outline;
pub use run::{RunState, Status};
pub use schedule::{Schedule, SessionRounding};
pub use state::{Phase, State};
pub use table::{TableName, WaitTarget};
pub use variables::{Placeholder, TemplateError, Variables, Vars, WAIT_OUTPUT, placeholders};
