//! The one dialog that can be open, and what keys do in it.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::action::Action;
use super::app::{App, Pane};
use super::navigate::step;
use super::picker::{Choice, Picker};
use super::theme::Theme;
use crate::engine::session::Intent;
use crate::model::{Command, Hold, NodeId, duration};

const LONGEST_PASTE: usize = 500;

pub(super) enum Dialog {
    Help { scroll: usize },
    Messages { scroll: usize },
    Pick(Picker),
    Ask { asking: Asking, input: Input, fault: Option<String> },
    Confirm(Question),
}

pub(super) enum Asking {
    Search,
    HoldFor(NodeId),
    Reason(NodeId),
}

pub(super) enum Question {
    Protected(String),
    Stop,
    Quit,
}

impl App {
    pub(super) fn ask(&mut self, asking: Asking) {
        self.dialog = Some(Dialog::Ask { asking, input: Input::default(), fault: None });
    }

    pub(super) fn answer(&mut self, key: KeyEvent) {
        let control = |c| key.code == KeyCode::Char(c) && key.modifiers == KeyModifiers::CONTROL;
        let bound = self.bound(key);
        let yes = matches!(key.code, KeyCode::Char('y' | 'Y'));
        match &mut self.dialog {
            Some(Dialog::Confirm(Question::Quit))
                if yes || key.code == KeyCode::Enter || bound == Some(Action::Quit) =>
            {
                self.quit();
            }
            _ if key.code == KeyCode::Esc || control('c') => self.dismiss(),
            // Only `y` agrees, so that a habitual Enter cannot write to production.
            Some(Dialog::Confirm(question)) if yes => {
                let is_stop = matches!(question, Question::Stop);
                self.dialog = None;
                self.send(if is_stop { Intent::Steer(Command::Stop) } else { Intent::Confirm(true) });
            }
            Some(Dialog::Confirm(_)) if matches!(key.code, KeyCode::Char('n' | 'N')) || bound == Some(Action::Quit) => {
                self.dismiss();
            }
            Some(Dialog::Help { .. } | Dialog::Messages { .. }) => match bound {
                Some(Action::Help | Action::Messages | Action::Quit | Action::Enter | Action::Back) => self.dismiss(),
                Some(action) => self.move_in_dialog(action),
                None => {}
            },
            Some(Dialog::Pick(picker)) => match key.code {
                KeyCode::Enter => self.choose(None),
                KeyCode::Up | KeyCode::BackTab => self.move_in_dialog(Action::Up),
                KeyCode::Down | KeyCode::Tab => self.move_in_dialog(Action::Down),
                KeyCode::PageUp => self.move_in_dialog(Action::PageUp),
                KeyCode::PageDown => self.move_in_dialog(Action::PageDown),
                _ if control('p') => self.move_in_dialog(Action::Up),
                _ if control('n') => self.move_in_dialog(Action::Down),
                KeyCode::Char(_) if picker.is_a_menu() && !picker.would_match(key) => match bound {
                    Some(Action::Quit) => self.dismiss(),
                    Some(action) => self.move_in_dialog(action),
                    None => {}
                },
                _ => _ = picker.input.handle_event(&Event::Key(key)),
            },
            Some(Dialog::Ask { .. }) if key.code == KeyCode::Enter => self.submit(),
            Some(Dialog::Ask { input, fault, .. }) => {
                *fault = None;
                input.handle_event(&Event::Key(key));
            }
            Some(Dialog::Confirm(_)) | None => {}
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some(Dialog::Ask { input, .. } | Dialog::Pick(Picker { input, .. })) = &mut self.dialog {
            let chars = text.chars().filter(|c| !c.is_control()).take(LONGEST_PASTE);
            chars.for_each(|c| _ = input.handle(InputRequest::InsertChar(c)));
        }
    }

    pub(super) fn dismiss(&mut self) {
        if let Some(Dialog::Confirm(Question::Protected(_))) = self.dialog.take() {
            self.send(Intent::Confirm(false));
        }
    }

    pub(super) fn move_in_dialog(&mut self, action: Action) {
        let page = usize::from(self.window.height / 2);
        match &mut self.dialog {
            // Drawing knows the length, and brings the scroll back within it.
            Some(Dialog::Help { scroll } | Dialog::Messages { scroll }) => {
                *scroll = step(action, *scroll, 1 << 30, page)
            }
            Some(Dialog::Pick(picker)) => {
                picker.refresh(&self.seen, &self.settings);
                picker.cursor = step(action, picker.cursor, picker.matches.len(), page);
            }
            _ => {}
        }
    }

    fn submit(&mut self) {
        let Some(Dialog::Ask { asking, input, .. }) = self.dialog.take() else { return };
        let typed = input.value();
        match asking {
            Asking::Search if typed.is_empty() => self.search_again(false),
            Asking::Search => self.search_for(typed),
            Asking::HoldFor(node) => match duration::parse(typed) {
                Ok(span) => {
                    self.steer(Command::Hold { node, hold: Hold { until: Some(duration::after(self.now, span)) } })
                }
                Err(why) => self.dialog = Some(Dialog::Ask { asking: Asking::HoldFor(node), input, fault: Some(why) }),
            },
            Asking::Reason(node) => {
                let reason = Some(typed.trim()).filter(|reason| !reason.is_empty()).unwrap_or("mended by hand");
                self.steer(Command::Mark { node, reason: reason.to_owned() });
            }
        }
    }

    /// Takes a picker's match: the one that was clicked, else the one under its cursor.
    pub(super) fn choose(&mut self, clicked: Option<usize>) {
        let Some(Dialog::Pick(mut picker)) = self.dialog.take() else { return };
        picker.refresh(&self.seen, &self.settings);
        match picker.choice(clicked.unwrap_or(picker.cursor)).cloned() {
            Some(Choice::Node(node)) => {
                self.select(node);
                self.focus = Pane::Nodes;
            }
            Some(Choice::Action(action)) => self.act(action),
            Some(Choice::Environment(name)) if name == self.seen.environment => {}
            Some(Choice::Environment(name)) => self.send(Intent::SwitchEnvironment(name)),
            Some(Choice::Run(index)) => {
                let run = self.seen.runs.iter().flatten().nth(index).map(|run| run.id);
                self.show_run(run.filter(|_| index > 0));
            }
            Some(Choice::Theme(name)) => match Theme::load(&name, self.settings.themes.as_deref()) {
                Ok(theme) => self.settings.theme = theme,
                Err(why) => self.refuse(why, self.now),
            },
            // It stays open, so that keys typed ahead cannot act on the wrong node.
            None => self.dialog = Some(Dialog::Pick(picker)),
        }
    }
}
