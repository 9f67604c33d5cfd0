//! What each action does.

use super::action::Action;
use super::app::{App, Effect, Mode, Pane};
use super::dialog::{Asking, Dialog, Question};
use super::picker::{Picker, Topic};
use crate::engine::session::Intent;
use crate::model::{Command, Hold, Ix, NodeKind};

impl App {
    pub(super) fn act(&mut self, action: Action) {
        let Some(node) = self.selected() else {
            return if action == Action::Quit {
                self.quit()
            } else {
                self.refuse("the project has no areas", self.now)
            };
        };
        self.log.show(&self.seen, node);
        if let Err(why) = self.check(action, node) {
            return self.refuse(why, self.now);
        }
        let id = self.seen.graph.id(node).clone();
        match action {
            Action::Trigger => self.trigger(Intent::Steer(Command::Trigger { nodes: vec![id] })),
            Action::TriggerDownstream => self.trigger(Intent::TriggerDownstream(id)),
            Action::TriggerAll => {
                let areas = self.seen.graph.children(None).iter().map(|&area| &self.seen.graph[area].spec);
                let nodes = areas.filter(|area| area.kind != NodeKind::External).map(|area| area.id.clone()).collect();
                self.trigger(Intent::Steer(Command::Trigger { nodes }));
            }
            Action::Retry => self.steer(Command::Retry { nodes: vec![id] }),
            Action::RetryAll => self.steer(Command::Retry { nodes: Vec::new() }),
            Action::Defer => match self.seen.look(node, self.now).deferred_by {
                Some(_) => self.steer(Command::Undefer { node: id }),
                None => self.steer(Command::Defer { node: id }),
            },
            Action::Hold => match self.seen.look(node, self.now).held_by {
                Some(_) => self.steer(Command::Release { node: id }),
                None => self.steer(Command::Hold { node: id, hold: Hold::default() }),
            },
            Action::HoldFor => self.ask(Asking::HoldFor(id)),
            Action::Cancel => self.steer(Command::Cancel { node: id }),
            Action::Stop => self.dialog = Some(Dialog::Confirm(Question::Stop)),
            Action::Mark => self.ask(Asking::Reason(id)),
            Action::Poll => {
                self.steer(Command::PollNow);
                self.say("polling now");
            }

            Action::Left | Action::Down | Action::Up | Action::Right => self.move_in(self.focus, action),
            Action::PageUp | Action::PageDown | Action::Top | Action::Bottom => self.move_in(self.focus, action),
            Action::Enter => self.enter(node),
            Action::Back => self.back(node),
            Action::NextPane => self.focus_on(Pane::ALL[(self.focus as usize + 1) % Pane::ALL.len()]),
            Action::PreviousPane => self.focus_on(Pane::ALL[(self.focus as usize + 4) % Pane::ALL.len()]),
            Action::Find if self.focus == Pane::Log => self.ask(Asking::Search),
            Action::Find => self.pick(Topic::Node),
            Action::NextFailure => self.next_failure(node),
            Action::FollowRun => {
                self.follow.resume();
                self.say("the selection follows the run");
            }

            Action::Follow => self.toggle_follow(),
            Action::Wrap => (self.log.clips, self.log.shift) = (!self.log.clips, 0),
            Action::NextMatch => self.search_again(false),
            Action::PreviousMatch => self.search_again(true),
            Action::FirstError => self.first_error(),
            Action::EarlierAttempt => self.log.set_attempt(self.log.attempt.unwrap_or(self.log.attempts) - 1),
            Action::LaterAttempt => self.log.set_attempt(self.log.attempt.unwrap_or(self.log.attempts) + 1),
            Action::Copy => self.copy(node),
            Action::Pager => self.effects.push(Effect::Page(self.log.document(&self.seen))),

            Action::ShowLog => self.focus_on(Pane::Log),
            Action::ShowDetails => self.focus_on(Pane::Details),
            Action::ShowCode => self.focus_on(Pane::Code),
            Action::ShowRows => self.focus_on(Pane::Rows),
            Action::Edit => self.edit(node),
            Action::Tree => {
                self.timeline = false;
                self.chosen_mode = Some(if self.mode(node) == Mode::Graph { Mode::Tree } else { Mode::Graph });
            }
            Action::Timeline => (self.timeline, self.focus) = (!self.timeline, Pane::Nodes),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::History => {
                self.send(Intent::ListRuns);
                self.seen.runs = None;
                self.pick(Topic::Run);
            }
            Action::Messages => self.dialog = Some(Dialog::Messages { scroll: 0 }),

            Action::Environment => self.pick(Topic::Environment),
            Action::Manifest => {
                self.refreshing = true;
                self.send(Intent::RefreshManifest);
            }
            Action::Reload => {
                self.send(Intent::Reload);
                self.say("reading the project again");
            }
            Action::Theme => self.pick(Topic::Theme),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Palette => self.pick(Topic::Action),
            Action::Help => self.dialog = Some(Dialog::Help { scroll: 0 }),
            Action::Quit if self.has_work() && !self.quitting => self.dialog = Some(Dialog::Confirm(Question::Quit)),
            Action::Quit => self.quit(),
        }
    }

    pub(super) fn steer(&mut self, command: Command) {
        self.send(Intent::Steer(command));
    }

    fn trigger(&mut self, intent: Intent) {
        self.follow.keep_to_areas();
        self.log.follow();
        self.send(intent);
    }

    fn pick(&mut self, topic: Topic) {
        self.dialog = Some(Dialog::Pick(Picker::new(topic)));
    }

    pub(super) fn focus_on(&mut self, pane: Pane) {
        self.focus = pane;
        if pane != Pane::Nodes {
            self.tab = pane;
        }
        // Rows are read only when asked for, never as the selection passes by.
        let spec = self.selected().map(|node| &self.seen.graph[node].spec);
        if let Some(id) = spec.filter(|spec| pane == Pane::Rows && spec.target.is_some()).map(|spec| spec.id.clone()) {
            (self.previewing, self.seen.rows) = (Some(id.clone()), None);
            self.send(Intent::PreviewRows(id));
        }
    }

    fn back(&mut self, node: Ix) {
        match self.seen.graph[node].parent {
            _ if self.focus == Pane::Log && self.log.query.is_some() => {
                (self.log.query, self.log.found, self.log.searching) = (None, None, None);
            }
            _ if self.zoomed => self.zoomed = false,
            _ if self.focus != Pane::Nodes => self.focus = Pane::Nodes,
            _ if self.timeline => self.timeline = false,
            Some(parent) => self.select(parent),
            None if self.seen.is_history() => self.show_run(None),
            None => {}
        }
    }

    pub(super) fn show_run(&mut self, run: Option<crate::model::RunId>) {
        self.seen.pin(run);
        self.send(Intent::Show(run));
    }

    /// Where files cannot be watched, this is how an edit shows up.
    pub(super) fn edited(&mut self) {
        if !self.seen.is_protected() {
            self.send(Intent::Reload);
        }
    }

    fn edit(&mut self, node: Ix) {
        let project = &self.seen.project;
        // While the config is broken, it is the file that needs the edit.
        let config = project.file.clone();
        let source = self.seen.graph[node].spec.source.as_ref().map(|source| project.root.join(source));
        match config.clone().filter(|_| self.seen.config_error.is_some()).or(source).or(config) {
            Some(path) => self.effects.push(Effect::Edit(path)),
            None => self.refuse(format!("{} has no source file", self.seen.graph.id(node)), self.now),
        }
    }
}
