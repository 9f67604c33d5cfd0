//! Where a command goes: to the open run, to a run that is reopened for it, or into a new run.

use super::{Keeper, Update};
use crate::engine::resume::send_to_owner;
use crate::engine::{EngineError, Plan, RunHandle, masking};
use crate::model::selector::{self, Selection};
use crate::model::{Command, Marks, NodeId, NodeKind, RunId};

/// Something that may write, and so may need a confirmation.
pub(super) enum Order {
    Start(Box<Plan>),
    Reopen(RunId, Command),
    Steer(Command),
}

fn listed(nodes: &[NodeId]) -> String {
    match nodes {
        [] => "all that failed".to_owned(),
        nodes if nodes.len() <= 3 => nodes.iter().map(NodeId::as_str).collect::<Vec<_>>().join(", "),
        [first, rest @ ..] => format!("{first} and {} more", rest.len()),
    }
}

impl Order {
    /// What a protected environment asks about; `None` for what can only hold work back.
    fn deed(&self) -> Option<String> {
        let command = match self {
            Self::Start(plan) => return Some(format!("Run {}", listed(&plan.selection))),
            Self::Reopen(_, command) | Self::Steer(command) => command,
        };
        match command {
            Command::Trigger { nodes } => Some(format!("Run {}", listed(nodes))),
            Command::Retry { nodes } => Some(format!("Retry {}", listed(nodes))),
            Command::Defer { node } => Some(format!("Defer {node}")),
            Command::Undefer { node } => Some(format!("Stop deferring {node}")),
            Command::Release { node } => Some(format!("Release {node}")),
            Command::Cancel { node } => Some(format!("Cancel {node}")),
            Command::Mark { node, .. } => Some(format!("Mark {node} as succeeded")),
            Command::Hold { .. } | Command::PollNow | Command::Stop => None,
        }
    }
}

impl Keeper {
    pub(super) fn with_downstream(&self, node: NodeId) -> Order {
        let nodes = match self.graph.find(node.as_str()) {
            Some(ix) => Selection::of(&self.graph, selector::extend(&self.graph, &[ix], true)).ids(&self.graph),
            None => vec![node],
        };
        Order::Steer(Command::Trigger { nodes })
    }

    pub(super) async fn order(&mut self, order: Order) -> Result<(), EngineError> {
        if self.quitting {
            return Err(EngineError::Refused("dagdeck is quitting".to_owned()));
        }
        if let Order::Steer(command) = &order {
            self.check(command).map_err(EngineError::Refused)?;
        }
        match order.deed().filter(|_| self.engine.services.environment.protected && !self.confirmed) {
            Some(deed) => {
                self.tell(Update::Confirm(format!(
                    "{deed} in the protected environment {}?",
                    self.engine.environment()
                )));
                self.unconfirmed = Some(order);
                Ok(())
            }
            None => self.carry_out(order).await,
        }
    }

    /// What can be refused without asking a run.
    fn check(&self, command: &Command) -> Result<(), String> {
        let marks = || -> Result<Marks, String> {
            self.engine.marks_for(&self.engine.options(&self.defaults)).map_err(|error| error.to_string())
        };
        let external = |node: &NodeId| {
            self.graph.find(node.as_str()).is_some_and(|ix| self.graph[ix].spec.kind == NodeKind::External)
        };
        match command {
            Command::Trigger { nodes } => match nodes.as_slice() {
                [] => Err("there is nothing here to run".to_owned()),
                [node] if external(node) => Err(format!("{node} runs elsewhere")),
                [node] => {
                    marks()?.deferred_by(node).map_or(Ok(()), |by| Err(format!("{by} is deferred; undefer it first")))
                }
                _ => Ok(()),
            },
            Command::Defer { node } | Command::Hold { node, .. } if external(node) => {
                Err(format!("{node} runs elsewhere"))
            }
            Command::Defer { .. } => self.engine.require_defer_to(),
            _ => Ok(()),
        }
    }

    pub(super) async fn carry_out(&mut self, order: Order) -> Result<(), EngineError> {
        let command = match order {
            Order::Start(plan) => return self.start(*plan).await,
            Order::Reopen(run, command) => return self.reopen(run, command).await,
            Order::Steer(command) => masking::command(&self.engine.services.secrets, command),
        };
        if Marks::default().apply(&command) {
            return self.set_mark(command).await;
        }
        let runs_work = matches!(command, Command::Trigger { .. } | Command::Retry { .. } | Command::Mark { .. });
        if runs_work {
            // An edit that was saved a moment ago counts, whether or not the watcher has told of it yet.
            if !self.engine.services.environment.protected && self.reload_config() {
                self.look_at_files();
            }
            self.engine.check_branch()?;
        }
        self.follow(false)?;
        if let Some(run) = self.follower.open_run() {
            let reply = self.send(run, command.clone()).await?;
            self.follow(false)?;
            if reply.is_ok() || self.follower.open_run() == Some(run) {
                return reply.map_err(EngineError::Refused);
            }
        }
        match (command, self.follower.shown) {
            (Command::Trigger { nodes }, _) => {
                let mut plan = self.engine.plan_nodes(&self.defaults, &self.graph, nodes);
                plan.options.selectors = vec![listed(&plan.selection)];
                self.start(plan).await
            }
            (command, Some(run)) if runs_work => self.reopen(run, command).await,
            _ if runs_work => Err(EngineError::Refused("nothing has run here yet".to_owned())),
            _ => Err(EngineError::Refused("nothing is running".to_owned())),
        }
    }

    async fn send(&self, run: RunId, command: Command) -> Result<Result<(), String>, EngineError> {
        match self.owned.open(run) {
            Some(handle) => Ok(handle.send(command).await),
            None => send_to_owner(&self.engine.journal()?, run, &command).await,
        }
    }

    /// Keeps a mark for later runs, and tells every run that is open in the environment.
    async fn set_mark(&mut self, command: Command) -> Result<(), EngineError> {
        let journal = self.engine.journal()?;
        journal.change_marks(self.engine.environment(), &command)?;
        self.follow(false)?;
        for run in journal.open_runs(self.engine.environment())? {
            // A run that has just ended or is stopping has no use for it.
            let _ = self.send(run, command.clone()).await?;
        }
        Ok(journal.flush().await?)
    }

    async fn start(&mut self, plan: Plan) -> Result<(), EngineError> {
        let handle = self.engine.start(plan, Some(self.committed.clone())).await?;
        self.adopt(handle)
    }

    async fn reopen(&mut self, run: RunId, command: Command) -> Result<(), EngineError> {
        let handle = self.engine.reopen(run, command, Some(self.committed.clone())).await?;
        self.adopt(handle)
    }

    fn adopt(&mut self, handle: RunHandle) -> Result<(), EngineError> {
        let run = handle.id;
        self.owned.add(handle);
        self.turn_to(run)
    }
}
