//! Which actions apply now: why one cannot, and which the footer offers. The engine has the last word on steering.

use super::action::Action;
use super::app::{App, Pane};
use crate::model::{Ix, NodeId, NodeKind, State, Status};

fn can_be_retried(status: &Status) -> bool {
    status.state.ended_badly() || status.backoff
}

impl App {
    pub(super) fn check(&self, action: Action, node: Ix) -> Result<(), String> {
        let seen = &self.seen;
        let id = seen.graph.id(node);
        let look = || seen.look(node, self.now);
        let outer = |marked: Option<NodeId>| marked.filter(|marked| marked != id);
        let why = match action {
            Action::Retry if seen.status(node).is_none() && look().earlier.is_some() => {
                let (history, trigger) = (self.hint(Action::History), self.hint(Action::Trigger));
                format!("{id} is not in this run: {trigger} triggers it, and {history} opens an earlier run to retry")
            }
            Action::Retry if !seen.has(Some(node), can_be_retried) => {
                match look().state.filter(|state| state.ended_badly()) {
                    Some(_) => return Ok(()),
                    None => format!("nothing to retry: {id} is {}", look().word()),
                }
            }
            Action::RetryAll if !seen.has(None, can_be_retried) => "nothing to retry in this run".to_owned(),
            Action::Cancel if !seen.is_live() || look().state.is_none_or(State::has_ended) => {
                format!("nothing to cancel: {id} is not under way")
            }
            Action::Stop if !seen.is_live() => "no run is under way".to_owned(),
            Action::Mark if seen.run_id.is_none() => "nothing to mark: nothing has run here yet".to_owned(),
            Action::Poll if !self.has_wait() => "nothing is waiting for a table".to_owned(),
            Action::Defer if let Some(by) = outer(look().deferred_by) => {
                format!("{id} is deferred as part of {by}; undefer that")
            }
            Action::Hold if let Some(by) = outer(look().held_by.map(|(by, _)| by)) => {
                format!("{id} is held as part of {by}; release that")
            }
            Action::NextFailure if !seen.has(None, |status| status.state == State::Failed) => {
                "no failure in this run".into()
            }
            Action::NextMatch | Action::PreviousMatch if self.log.query.is_none() => {
                format!("no search yet: go to the log and press {}", self.hint(Action::Find))
            }
            Action::EarlierAttempt if self.log.attempt.unwrap_or(self.log.attempts) < 2 => {
                format!("{id} has no earlier attempt with a log of its own")
            }
            Action::LaterAttempt if self.log.attempt.is_none() => "this is the latest attempt".to_owned(),
            Action::FirstError | Action::Pager if self.log.parts.is_empty() => format!("{id} has no log"),
            Action::Timeline if seen.run_id.is_none() && !self.timeline => {
                "no timeline: nothing has run here yet".to_owned()
            }
            Action::Environment if seen.project.environments.len() < 2 => {
                format!("{} is the project's only environment", seen.environment)
            }
            _ => return Ok(()),
        };
        Err(why)
    }

    fn has_wait(&self) -> bool {
        self.seen.work(|state| state == State::Waiting).any(|(ix, _)| self.seen.graph[ix].spec.kind == NodeKind::Wait)
    }

    pub(super) fn hint(&self, action: Action) -> String {
        self.settings.keymap.hint(action)
    }

    /// The footer's actions with their labels, the most useful first.
    pub(super) fn offers(&self, node: Ix) -> Vec<(Action, &'static str)> {
        let (graph, look) = (&self.seen.graph, self.seen.look(node, self.now));
        let runs_here = graph[node].spec.kind != NodeKind::External;
        let can_defer = self.seen.settings().is_some_and(|environment| environment.defer_to.is_some());
        let is_bad = look.status.is_some_and(|status| status.state.ended_badly());
        let offers = match self.focus {
            Pane::Nodes => vec![
                (Action::Retry, "retry", true),
                (Action::Poll, "poll now", true),
                (Action::Trigger, "trigger", runs_here && look.deferred_by.is_none()),
                (Action::Cancel, "cancel", true),
                (Action::Hold, "release", look.held_by.is_some()),
                (Action::Defer, "undefer", look.deferred_by.is_some()),
                (Action::Enter, "open", !graph[node].children.is_empty()),
                (Action::Back, "back", graph[node].parent.is_some()),
                (Action::Find, "find", true),
                (Action::Defer, "defer", runs_here && can_defer && look.deferred_by.is_none()),
                (Action::Hold, "hold", runs_here && look.held_by.is_none()),
                (Action::NextPane, "log", true),
                (Action::TriggerDownstream, "with downstream", true),
                (Action::RetryAll, "retry all", true),
                (Action::Mark, "mark", is_bad),
                (Action::Edit, "edit", true),
                (Action::Timeline, "timeline", true),
                (Action::History, "history", self.seen.run_id.is_some()),
                (Action::Environment, "environment", true),
                (Action::Palette, "commands", true),
            ],
            Pane::Log => vec![
                (Action::Find, "search", true),
                (Action::NextMatch, "next", true),
                (Action::PreviousMatch, "previous", true),
                (Action::Follow, if self.log.follows() { "pause" } else { "follow" }, true),
                (Action::Copy, "copy", true),
                (Action::EarlierAttempt, "earlier", true),
                (Action::LaterAttempt, "later", true),
                (Action::FirstError, "first error", true),
                (Action::Back, "back", true),
                (Action::Wrap, if self.log.clips { "wrap" } else { "unwrap" }, true),
                (Action::Pager, "pager", true),
                (Action::Zoom, "zoom", true),
                (Action::NextPane, "details", true),
            ],
            _ => vec![
                (Action::NextPane, "next pane", true),
                (Action::Back, "back", true),
                (Action::Retry, "retry", true),
                (Action::Edit, "edit", true),
                (Action::Copy, "copy", true),
                (Action::Zoom, "zoom", true),
            ],
        };
        let applies = |&(action, _, wanted): &(Action, &str, bool)| wanted && self.check(action, node).is_ok();
        offers.into_iter().filter(applies).map(|(action, label, _)| (action, label)).collect()
    }
}
