//! A list that typing narrows: nodes, actions, environments, runs or themes.

use std::cmp::Reverse;

use crossterm::event::{KeyCode, KeyEvent};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use tui_input::Input;

use super::Settings;
use super::action::{ACTIONS, Action};
use super::theme::Theme;
use crate::model::Ix;
use crate::projection::Projection;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Node,
    Action,
    Environment,
    Run,
    Theme,
}

#[derive(Clone, Debug)]
pub(super) enum Choice {
    Node(Ix),
    Action(Action),
    Environment(String),
    /// A place in the projection's `runs`.
    Run(usize),
    Theme(String),
}

pub(super) struct Picker {
    pub topic: Topic,
    pub input: Input,
    pub cursor: usize,
    pub top: usize,
    /// Places in `items`, best first.
    pub matches: Vec<usize>,
    /// Each with the text that is searched.
    pub items: Vec<(Choice, String)>,
    /// What `items` and `matches` were made from.
    listed: Option<u64>,
    matched: Option<String>,
    matcher: Matcher,
}

impl Picker {
    pub fn new(topic: Topic) -> Self {
        let (input, matcher) = (Input::default(), Matcher::new(Config::DEFAULT.match_paths()));
        Self { topic, input, cursor: 0, top: 0, matches: vec![], items: vec![], listed: None, matched: None, matcher }
    }

    /// In a short, fixed list, keys such as `j` and `k` still move until something is typed.
    pub fn is_a_menu(&self) -> bool {
        !matches!(self.topic, Topic::Node | Topic::Action) && self.input.value().is_empty()
    }

    pub fn would_match(&self, key: KeyEvent) -> bool {
        let KeyCode::Char(c) = key.code else { return true };
        !"jkq".contains(c) || self.items.iter().any(|(_, text)| text.starts_with(c))
    }

    pub fn choice(&self, index: usize) -> Option<&Choice> {
        Some(&self.items.get(*self.matches.get(index)?)?.0)
    }

    pub fn refresh(&mut self, seen: &Projection, settings: &Settings) {
        let source = match self.topic {
            Topic::Node => seen.shape,
            Topic::Run | Topic::Environment => seen.version,
            Topic::Action | Topic::Theme => 0,
        };
        let retyped = self.matched.as_deref() != Some(self.input.value());
        if self.listed.replace(source) != Some(source) {
            self.items = items(self.topic, seen, settings);
        } else if !retyped {
            return;
        }
        self.rank();
        self.cursor = if retyped { 0 } else { self.cursor.min(self.matches.len().saturating_sub(1)) };
        self.matched = Some(self.input.value().to_owned());
    }

    fn pattern(&self) -> Pattern {
        Pattern::new(self.input.value(), CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy)
    }

    fn rank(&mut self) {
        let (pattern, typed) = (self.pattern(), self.input.value().trim());
        if typed.is_empty() {
            return self.matches = (0..self.items.len()).collect();
        }
        let mut buffer = Vec::new();
        let rank = |(index, (_, text)): (usize, &(Choice, String))| {
            let score = pattern.score(Utf32Str::new(text, &mut buffer), &mut self.matcher)?;
            Some((exactness(self.topic, text, typed), Reverse(score), text.len(), index))
        };
        let mut ranked: Vec<_> = self.items.iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        self.matches = ranked.into_iter().map(|(.., index)| index).collect();
    }

    /// The places of the characters that the typed text matches.
    pub fn matched_chars(&mut self, text: &str) -> Vec<u32> {
        let mut places = Vec::new();
        self.pattern().indices(Utf32Str::new(text, &mut Vec::new()), &mut self.matcher, &mut places);
        places
    }
}

/// Lower is better: the whole id, then the node's own name, then a table's name without its dataset.
fn exactness(topic: Topic, text: &str, typed: &str) -> u8 {
    let name = if topic == Topic::Node { text } else { text.split(' ').next().unwrap_or(text) };
    let split = name.len().checked_sub(typed.len()).and_then(|at| name.split_at_checked(at));
    let Some((before, end)) = split.filter(|(_, end)| end.eq_ignore_ascii_case(typed)) else { return 6 };
    let by_place = match before.chars().next_back() {
        None => 0,
        Some('/') => 2,
        Some('.') => 4,
        Some(_) => return 6,
    };
    by_place + u8::from(end != typed)
}

fn items(topic: Topic, seen: &Projection, settings: &Settings) -> Vec<(Choice, String)> {
    match topic {
        Topic::Node => {
            seen.graph.walk().into_iter().map(|ix| (Choice::Node(ix), seen.graph.id(ix).to_string())).collect()
        }
        Topic::Action => {
            let text = |name, help| format!("{name:<20}{help}");
            ACTIONS.iter().map(|about| (Choice::Action(about.action), text(about.name, about.help))).collect()
        }
        Topic::Environment => {
            seen.project.environments.keys().map(|name| (Choice::Environment(name.clone()), name.clone())).collect()
        }
        Topic::Run => {
            let text = |run: &crate::engine::RunSummary| {
                let selection = Some(run.options.selectors.join(" ")).filter(|typed| !typed.is_empty());
                let session = run.options.session_time.strftime("%Y-%m-%d %H:%M");
                format!(
                    "{:<5}{:<12}{session}  {}",
                    run.id.0,
                    super::text::phase(run.phase),
                    selection.as_deref().unwrap_or("all")
                )
            };
            seen.runs.iter().flatten().enumerate().map(|(index, run)| (Choice::Run(index), text(run))).collect()
        }
        Topic::Theme => {
            let names = Theme::names(settings.themes.as_deref());
            names.into_iter().map(|name| (Choice::Theme(name.clone()), name)).collect()
        }
    }
}
