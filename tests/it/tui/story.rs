//! A run made up event by event, so that its frames are the same every time.

use std::sync::Arc;

use crossterm::event::{Event as Input, KeyCode};
use dagdeck::engine::session::{Owner, Update};
use dagdeck::journal::{StateDir, logs};
use dagdeck::model::{
    Details, Event, Evidence, Job, ManifestState, NodeEvent, NodeId, NodeKind, NodeSpec, Origin, Record, RunId,
    RunOptions, State, WaitStatus,
};
use dagdeck::tui::theme::Depth;
use dagdeck::tui::{App, Effect, Settings};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use unicode_width::UnicodeWidthStr;

use crate::sandbox::Sandbox;

const CONFIG: &str = r#"
name: shop
environments: {dev: {defer_to: prod}, prod: {protected: true}}
areas:
  account:
    schedule: "0 6 * * *"
    steps: [{id: fetch, run: ./fetch.sh}, {id: build, dataform: {tags: account}}]
  billing: {external: true}
  customer:
    after: [account, billing]
    steps: [{id: build, dataform: {tags: customer}}]
  orders:
    after: account
    steps: [{id: landed, bq_wait: raw.orders$20270103, timeout: 30m}, {id: tidy, sql: SELECT 1}]
  sales:
    after: [customer, orders]
    steps: [{id: report, run: ./report.sh}]
"#;

const RUN: RunId = RunId(12);
const CHECK: &str = "customer/build/shop.emails_are_valid";

/// Seconds after the run's start.
pub fn at(seconds: i64) -> Timestamp {
    "2027-01-04T09:30:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds)
}

pub struct Story {
    pub app: App,
    pub now: Timestamp,
    state: StateDir,
    _sandbox: Sandbox,
}

fn action(step: &str, name: &str, kind: NodeKind, needs: &[&str]) -> NodeSpec {
    let id = |name: &str| NodeId::new(step).child(&format!("shop.{name}"));
    let code = format!("-- {name}\nSELECT id, LOWER(email) AS email\nFROM `shop.raw`\nWHERE id > 0 AND email != ''");
    NodeSpec {
        needs: needs.iter().map(|need| id(need)).collect(),
        source: Some(format!("definitions/{name}.sqlx").into()),
        code: Some(code.into()),
        ..NodeSpec::new(id(name), kind)
    }
}

impl Story {
    /// Account has succeeded, an assertion has failed in customer, and orders waits for a partition.
    pub fn new(theme: &str) -> Self {
        let sandbox = Sandbox::with_config(CONFIG);
        let project = Arc::new(dagdeck::config::load(&sandbox.root(), &Default::default()).unwrap());
        let (state, outline) = (StateDir::at(sandbox.path("state")), project.outline());
        let session_time = at(-12_600).to_zoned_datetime(TimeZone::UTC);
        let (environment, next_session_time) = ("dev".to_owned(), session_time.clone());
        let first = Update::Project { project, environment, state: state.clone(), next_session_time };
        let app = App::start(first, Settings::load(None, Some(theme), Depth::True)).unwrap();
        let mut story = Self { app, now: at(95), state, _sandbox: sandbox };
        story.update(Update::Showing { run: Some(RUN), owner: Owner::ThisSession });
        story.update(Update::Working(true));
        story.record(0, Event::Started(Box::new(RunOptions { session_time, ..RunOptions::default() })));
        story.record(0, Event::Outline(outline.into()));
        story.record(0, Event::Selected(["account", "customer", "orders", "sales"].map(NodeId::new).into()));
        story.account();
        story.customer();
        story.orders();
        story.update(Update::Manifest(Ok(Some(ManifestState {
            source: "origin/gh-pages".into(),
            commit: Some("3f2a9c1d5e".into()),
            generated_at: Some(at(-7200)),
            fetched_at: None,
            dbt_version: None,
        }))));
        story
    }

    fn account(&mut self) {
        self.change(0, "account", State::Running, None);
        self.work("account/fetch", 0, 12, "fetching accounts\n 10%\r 60%\r\x1b[32m100%\x1b[0m 4,210 rows\n");
        let step = "account/build";
        self.expand(12, step, vec![action(step, "dim_accounts", NodeKind::Table, &[])]);
        self.work("account/build/shop.dim_accounts", 12, 30, "built shop.dim_accounts\n");
        self.change(30, step, State::Succeeded, None);
        self.change(30, "account", State::Succeeded, None);
    }

    fn customer(&mut self) {
        let step = "customer/build";
        let id = |name: &str| format!("{step}/shop.{name}");
        self.change(30, "customer", State::Running, None);
        let actions = vec![
            action(step, "stg_people", NodeKind::View, &[]),
            action(step, "stg_visits", NodeKind::View, &[]),
            action(step, "emails_are_valid", NodeKind::Assertion, &["stg_people"]),
            action(step, "dim_customers", NodeKind::Table, &["emails_are_valid", "stg_visits"]),
        ];
        self.expand(30, step, actions);
        self.work(&id("stg_people"), 30, 34, "built shop.stg_people\n");
        self.work(&id("stg_visits"), 30, 41, "built shop.stg_visits\n");
        self.change(34, CHECK, State::Running, None);
        self.log(CHECK, "the assertion found 2 rows\n");
        let rows = [["17", "nobody"], ["23", "山田@"]].map(|row| row.map(str::to_owned).into()).into();
        let evidence = Evidence { title: "failing rows".into(), columns: vec!["id".into(), "email".into()], rows };
        let job = Job {
            id: "dagdeck_12_7".into(),
            project: "acme".into(),
            location: None,
            digest: String::new(),
            bytes_billed: Some(52_000_000),
            link: "https://console.cloud.google.com/bigquery?j=dagdeck_12_7".into(),
        };
        self.details(CHECK, Details { evidence: Some(evidence), jobs: vec![job], ..Details::default() });
        self.change(39, CHECK, State::Failed, Some("2 rows fail the assertion"));
        self.change(39, &id("dim_customers"), State::Skipped, Some("shop.emails_are_valid failed"));
        [step, "customer"].iter().for_each(|node| self.change(41, node, State::Failed, Some("1 action failed")));
        ["sales", "sales/report"]
            .iter()
            .for_each(|node| self.change(41, node, State::Skipped, Some("customer failed")));
        let origins =
            [("stg_people", Origin::Modified), ("stg_visits", Origin::BuiltHere), ("dim_customers", Origin::Borrowed)];
        self.update(Update::Origins(origins.map(|(name, origin)| (NodeId::new(&id(name)), origin)).into()));
    }

    fn orders(&mut self) {
        self.change(30, "orders", State::Waiting, None);
        let waiting = NodeEvent::new(NodeId::new("orders/landed"), State::Waiting, 1);
        self.record(30, Event::Node(NodeEvent { until: Some(at(330)), ..waiting }));
        let wait = WaitStatus {
            target: "raw.orders$20270103".into(),
            missing: "the partition is stale".into(),
            newer_than: Some(at(-16_200)),
            last_seen: Some(at(-20_000)),
            polled_at: at(30),
            interval_ms: 30_000,
        };
        self.details("orders/landed", Details { wait: Some(wait), ..Details::default() });
    }

    pub fn update(&mut self, update: Update) {
        self.app.update(update, self.now);
    }

    fn record(&mut self, seconds: i64, event: Event) {
        self.update(Update::Records(vec![Record { time: at(seconds), run: RUN, event }]));
    }

    fn change(&mut self, seconds: i64, node: &str, state: State, reason: Option<&str>) {
        let change = NodeEvent::new(NodeId::new(node), state, u32::from(state != State::Skipped));
        self.record(seconds, Event::Node(NodeEvent { reason: reason.map(str::to_owned), ..change }));
    }

    fn details(&mut self, node: &str, details: Details) {
        self.record(39, Event::Details { node: NodeId::new(node), details: Box::new(details) });
    }

    fn expand(&mut self, seconds: i64, step: &str, actions: Vec<NodeSpec>) {
        self.change(seconds, step, State::Running, None);
        self.record(seconds, Event::Expanded { step: NodeId::new(step), actions });
    }

    fn work(&mut self, node: &str, start: i64, end: i64, log: &str) {
        self.change(start, node, State::Running, None);
        self.log(node, log);
        self.change(end, node, State::Succeeded, None);
    }

    fn log(&self, node: &str, text: &str) {
        std::fs::create_dir_all(logs::run_dir(&self.state, RUN)).unwrap();
        std::fs::write(logs::path(&self.state, RUN, &NodeId::new(node), 1), text).unwrap();
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\r' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                key => KeyCode::Char(key),
            };
            self.input(&Input::Key(code.into()));
        }
        self
    }

    pub fn input(&mut self, input: &Input) {
        self.app.handle(input, self.now);
        while let Some(effect) = self.app.next_effect() {
            if let Effect::Job(job) = effect {
                self.app.finish(job(), self.now);
            }
        }
    }

    pub fn frame(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.app.draw(frame, self.now)).unwrap();
        let buffer = terminal.backend().buffer();
        let row = |y| {
            // A wide character hides the cell after it.
            let is_shown = |&x: &u16| x == 0 || buffer[(x - 1, y)].symbol().width() < 2;
            (0..width).filter(is_shown).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned()
        };
        (0..height).map(row).collect::<Vec<_>>().join("\n")
    }
}
