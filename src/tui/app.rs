//! The interface's state, and what updates and input do to it. What it wants done, it leaves as effects.

use std::path::PathBuf;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use jiff::Timestamp;
use ratatui::layout::{Position as Point, Rect};

use super::Settings;
use super::action::{Action, Group};
use super::dialog::{Dialog, Question};
use super::log::{Document, Position, Viewer};
use super::navigate::Follow;
use super::scene::Scenes;
use super::view::Sheet;
use crate::engine::session::{Intent, Owner, Update};
use crate::listener::Status;
use crate::model::{Event as RunEvent, Ix, NodeId, State, duration};
use crate::projection::{LogPart, Projection};

const NOTICE_STAYS: Duration = Duration::from_secs(6);
/// A schedule that is nearer than this counts down in seconds.
pub(super) const SCHEDULE_IS_NEAR: i64 = 600;

pub enum Effect {
    Send(Intent),
    /// Work that may be slow. Its result goes to `App::finish`.
    Job(Box<dyn FnOnce() -> Done + Send>),
    Copy(String),
    Page(Document),
    Edit(PathBuf),
    Redraw,
}

pub enum Done {
    Searched { token: std::sync::Weak<()>, wanted: String, found: Option<(LogPart, Position)> },
    Copied { text: String, whole: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pane {
    Nodes,
    Log,
    Details,
    Code,
    Rows,
}

impl Pane {
    pub const ALL: [Self; 5] = [Self::Nodes, Self::Log, Self::Details, Self::Code, Self::Rows];
}

/// How the nodes are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Graph,
    Tree,
    Timeline,
}

/// What lies under the mouse.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Pane(Pane),
    Node(Ix),
    Action(Action),
    Choice(usize),
    Dialog,
}

pub(super) struct Notice {
    pub text: String,
    pub is_refusal: bool,
    pub until: Timestamp,
}

pub struct App {
    pub(super) seen: Projection,
    pub(super) settings: Settings,
    pub(super) listener: Option<Status>,
    /// The time of the event or frame in hand.
    pub(super) now: Timestamp,
    /// It may have left the graph for a moment; see `selected`.
    pub(super) wanted: Ix,
    pub(super) follow: Follow,
    pub(super) focus: Pane,
    /// The pane below the nodes that was last chosen.
    pub(super) tab: Pane,
    /// `None` chooses by the size of the window and of the graph.
    pub(super) chosen_mode: Option<Mode>,
    /// The timeline stands in for that mode.
    pub(super) timeline: bool,
    pub(super) zoomed: bool,
    pub(super) scenes: Scenes,
    pub(super) log: Viewer,
    pub(super) sheet: Sheet,
    pub(super) dialog: Option<Dialog>,
    pub(super) notice: Option<Notice>,
    /// The node whose rows were last asked for.
    pub(super) previewing: Option<NodeId>,
    pub(super) refreshing: bool,
    /// The session owns a run that has not ended.
    working: bool,
    pub(super) quitting: bool,
    /// As of the last frame, topmost last.
    pub(super) targets: Vec<(Rect, Target)>,
    pub(super) window: Rect,
    pub(super) effects: Vec<Effect>,
}

impl App {
    /// `first` is a session's first update.
    pub fn start(first: Update, settings: Settings) -> Option<Self> {
        Some(Self {
            seen: Projection::start(first)?,
            settings,
            listener: None,
            now: Timestamp::UNIX_EPOCH,
            wanted: 0,
            follow: Follow::default(),
            focus: Pane::Nodes,
            tab: Pane::Log,
            chosen_mode: None,
            timeline: false,
            zoomed: false,
            scenes: Scenes::default(),
            log: Viewer::default(),
            sheet: Sheet::default(),
            dialog: None,
            notice: None,
            previewing: None,
            refreshing: false,
            working: false,
            quitting: false,
            targets: Vec::new(),
            window: Rect::new(0, 0, 80, 24),
            effects: Vec::new(),
        })
    }

    pub fn update(&mut self, update: Update, now: Timestamp) {
        self.now = now;
        match &update {
            Update::Confirm(question) => self.dialog = Some(Dialog::Confirm(Question::Protected(question.clone()))),
            Update::Refused(why) => self.refuse(why.clone(), now),
            // An earlier run that is retried is the present again.
            Update::Owner(Owner::ThisSession) if self.seen.is_history() => self.show_run(None),
            Update::Showing { .. } => _ = self.notice.take_if(|notice| !notice.is_refusal),
            Update::Working(working) => self.working = *working,
            Update::Manifest(manifest) if std::mem::take(&mut self.refreshing) => match manifest {
                Ok(Some(_)) => self.say("the manifest is up to date"),
                Ok(None) => self.refuse("this project has no dbt manifest to refresh", now),
                Err(error) => self.refuse(error.clone(), now),
            },
            Update::Records(records) => {
                let recent = records.iter().filter(|record| duration::after(record.time, NOTICE_STAYS) > now);
                for record in recent {
                    if let RunEvent::Note(note) = &record.event {
                        self.say(note.clone());
                    }
                }
            }
            _ => {}
        }
        self.seen.apply(update);
        // The work that the question was about has ended.
        if matches!(self.dialog, Some(Dialog::Confirm(Question::Quit))) && !self.has_work() {
            self.quit();
        }
    }

    pub fn listen(&mut self, status: Status) {
        self.listener = Some(status);
    }

    pub fn handle(&mut self, event: &Event, now: Timestamp) {
        self.now = now;
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(*key),
            // Pasted text is never taken for keys.
            Event::Paste(text) => self.paste(text),
            Event::Mouse(mouse) => self.point(*mouse),
            _ => {}
        }
    }

    fn press(&mut self, mut key: KeyEvent) {
        self.notice = None;
        // An Enter that is typed before the terminal is in raw mode arrives as a line feed.
        if key.code == KeyCode::Char('j') && key.modifiers == KeyModifiers::CONTROL && self.bound(key).is_none() {
            key = KeyCode::Enter.into();
        }
        let bare = KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT);
        match (self.bound(key), self.bound(bare)) {
            _ if self.dialog.is_some() => self.answer(key),
            (Some(action), _) => self.act(action),
            // Over a slow link, Esc and the key after it arrive together and look like Alt. Nothing is run on a guess.
            (None, Some(action)) if action.about().group != Group::Steer => {
                self.press(KeyCode::Esc.into());
                self.act(action);
            }
            (None, _) => {}
        }
    }

    pub(super) fn bound(&self, key: KeyEvent) -> Option<Action> {
        self.settings.keymap.action(key.into())
    }

    fn point(&mut self, mouse: MouseEvent) {
        let point = Point::new(mouse.column, mouse.row);
        let under = || self.targets.iter().rev().filter(|(area, _)| area.contains(point)).map(|(_, target)| *target);
        let pane = under().find_map(|target| if let Target::Pane(pane) = target { Some(pane) } else { None });
        let target = under().next();
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => Action::Up,
            MouseEventKind::ScrollDown => Action::Down,
            MouseEventKind::ScrollLeft => Action::Left,
            MouseEventKind::ScrollRight => Action::Right,
            MouseEventKind::Down(MouseButton::Left) => return self.click(target, pane),
            _ => return,
        };
        match pane {
            _ if self.dialog.is_some() => self.move_in_dialog(wheel),
            Some(Pane::Nodes) => self.move_in(Pane::Nodes, wheel),
            Some(pane) => (0..3).for_each(|_| self.move_in(pane, wheel)),
            None => {}
        }
    }

    fn click(&mut self, target: Option<Target>, pane: Option<Pane>) {
        match target {
            Some(Target::Choice(index)) => self.choose(Some(index)),
            Some(Target::Dialog) => {}
            _ if self.dialog.is_some() => self.dismiss(),
            Some(Target::Node(node)) if self.selected() == Some(node) && self.focus == Pane::Nodes => {
                self.act(Action::Enter);
            }
            Some(Target::Node(node)) => {
                self.select(node);
                self.focus = pane.unwrap_or(Pane::Nodes);
            }
            Some(Target::Pane(pane)) => self.focus_on(pane),
            Some(Target::Action(action)) => self.act(action),
            None => {}
        }
    }

    /// Whether quitting now would stop a run.
    pub(super) fn has_work(&self) -> bool {
        self.working || self.listener.as_ref().is_some_and(|listener| listener.running > 0)
    }

    /// Stops this session's work. A second call skips the grace.
    pub fn quit(&mut self) {
        (self.quitting, self.dialog) = (true, None);
        self.send(Intent::Quit);
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        (!self.effects.is_empty()).then(|| self.effects.remove(0))
    }

    /// How long the frame drawn at `now` stays right if nothing happens.
    pub fn next_change(&self, now: Timestamp) -> Duration {
        let counts = self.seen.is_live()
            || self.notice.is_some()
            || self.seen.timers(now).iter().any(|timer| timer.until.is_some())
            || self.seen.slots().first().is_some_and(|(_, slot)| slot.as_second() - now.as_second() < SCHEDULE_IS_NEAR);
        let millis = match self.seen.is_live() && self.seen.work(|state| state == State::Running).next().is_some() {
            true => 75,
            false if counts => 500,
            false => 20_000,
        };
        Duration::from_millis(millis)
    }

    pub(super) fn send(&mut self, intent: Intent) {
        self.effects.push(Effect::Send(intent));
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        self.notice =
            Some(Notice { text: text.into(), is_refusal: false, until: duration::after(self.now, NOTICE_STAYS) });
    }

    /// Says why something did not happen.
    pub fn refuse(&mut self, why: impl Into<String>, now: Timestamp) {
        self.notice =
            Some(Notice { text: why.into(), is_refusal: true, until: duration::after(now, 2 * NOTICE_STAYS) });
    }
}
