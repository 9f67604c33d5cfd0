//! Following a batch: dbt's events become each member's state and log.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::DbtStep;
use super::deferral::Deferral;
use crate::dbt::Resource;
use crate::dbt::events::{Event, Level, Outcome};
use crate::model::{Borrow, Details};
use crate::steps::{Attempt, Failure, Member, Report};

pub struct Watch<'a> {
    step: &'a DbtStep,
    pub attempt: &'a Attempt,
    /// The members, in dependency order.
    order: Vec<usize>,
    members: HashMap<usize, Progress<'a>>,
    dependents: HashMap<usize, Vec<usize>>,
    /// The nodes downstream of a member that did not succeed, each with that member.
    blocked: HashMap<usize, usize>,
    pub failures: usize,
    /// How many members have not ended, and how many of those are safe to run twice.
    open: usize,
    open_repeatable: usize,
    has_hooks: bool,
    /// dbt runs the project's hooks only around some node. So one that has succeeded is not reported until they have
    /// too: if they fail or are cut off, a retry has a node to run, and does not pass without them.
    withheld: Option<usize>,
}

struct Progress<'a> {
    member: &'a Member,
    /// Each batch of a microbatch model starts and finishes again under the model's id.
    depth: usize,
    has_ended: bool,
    is_running: bool,
    /// The parents whose production table its SQL has not named so far.
    unseen_parents: Vec<usize>,
    borrows: Vec<Borrow>,
}

impl<'a> Watch<'a> {
    pub fn new(step: &'a DbtStep, attempt: &'a Attempt) -> Result<Self, Failure> {
        let mut dependents: HashMap<usize, Vec<usize>> = HashMap::new();
        for (&at, needs) in &step.needs {
            needs.iter().for_each(|&need| dependents.entry(need).or_default().push(at));
        }
        let (members, blocked) = Default::default();
        let mut watch = Self {
            step,
            attempt,
            order: vec![],
            members,
            dependents,
            blocked,
            failures: 0,
            open: attempt.members.len(),
            open_repeatable: 0,
            has_hooks: step.manifest.nodes.iter().any(|node| node.resource_type == Resource::Operation),
            withheld: None,
        };
        for member in &attempt.members {
            let at =
                step.place(&member.node).ok_or_else(|| Failure::last(format!("dbt has no node {}", member.node)))?;
            let unseen_parents = step.manifest.reads(at);
            let progress =
                Progress { member, depth: 0, has_ended: false, is_running: false, unseen_parents, borrows: vec![] };
            watch.open_repeatable += usize::from(step.kind(at).is_repeatable());
            watch.order.push(at);
            watch.members.insert(at, progress);
        }
        Ok(watch)
    }

    pub fn is_pending(&self, at: usize) -> bool {
        self.members.get(&at).is_some_and(|progress| !progress.has_ended)
    }

    pub fn pending(&self) -> Vec<usize> {
        self.order.iter().copied().filter(|&at| self.is_pending(at)).collect()
    }

    /// Fails the members for which `fault` has a reason, and skips those that come after one that did not succeed.
    pub fn refuse(&mut self, fault: impl Fn(usize) -> Option<String>) {
        for at in self.pending() {
            if let Some(reason) = fault(at) {
                self.members.get(&at).inspect(|progress| progress.member.log.line(&reason));
                self.end(at, Report::Failed(reason));
            } else if let Some(reason) = self.blocker(at) {
                self.skip(at, reason);
            }
        }
    }

    fn blocker(&self, at: usize) -> Option<String> {
        self.blocked.get(&at).map(|&cause| format!("{} did not succeed", self.step.id(cause)))
    }

    pub fn skip(&mut self, at: usize, reason: String) {
        self.end(at, Report::Skipped(reason));
    }

    fn end(&mut self, at: usize, report: Report) {
        let Some(progress) = self.members.get_mut(&at).filter(|progress| !progress.has_ended) else { return };
        progress.has_ended = true;
        self.failures += usize::from(matches!(report, Report::Failed(_)));
        let mut spreading = if matches!(report, Report::Succeeded) { vec![] } else { vec![at] };
        while let Some(next) = spreading.pop() {
            for &dependent in self.dependents.get(&next).into_iter().flatten() {
                if let Entry::Vacant(entry) = self.blocked.entry(dependent) {
                    entry.insert(at);
                    spreading.push(dependent);
                }
            }
        }
        let is_repeatable = self.step.kind(at).is_repeatable();
        self.open -= 1;
        self.open_repeatable -= usize::from(is_repeatable);
        let is_last_chance = self.open == 0 || (is_repeatable && self.open_repeatable == 0);
        let report = match report {
            Report::Succeeded if self.has_hooks && is_last_chance && self.withheld.is_none() => {
                self.withheld = Some(at);
                Report::Waiting("done, but for the project's hooks".to_owned())
            }
            report => report,
        };
        self.attempt.progress.report(&progress.member.node, report);
    }

    /// When dbt has ended: reports the withheld success, unless nothing else would make a retry run the hooks.
    pub fn release(&mut self, all_is_well: bool) {
        if let Some(at) = self.withheld.take_if(|_| all_is_well || self.open > 0 || self.failures > 0) {
            self.attempt.progress.report(&self.step.id(at), Report::Succeeded);
        }
    }

    pub fn see(&mut self, event: Event, deferral: &Deferral) {
        let call = &self.step.call;
        if event.name == "ConcurrencyLine" && event.target.is_some() && event.target != call.target {
            self.attempt.report(Report::Details(Details { dbt_target: event.target.clone(), ..Details::default() }));
        }
        let is_shown = (event.level != Level::Debug || call.verbose) && !event.message.is_empty();
        let at = event.node.as_deref().and_then(|id| self.step.manifest.find(id));
        let Some(at) = at.filter(|at| self.members.contains_key(at)) else {
            if is_shown {
                self.attempt.log.line(&event.message);
            }
            return;
        };
        // dbt's closing summary repeats what each member's log already has.
        if !self.is_pending(at) {
            return;
        }
        // dbt also starts a node only to skip it.
        let blocker = self.blocker(at);
        let Some(progress) = self.members.get_mut(&at) else { return };
        let member = progress.member;
        if is_shown && event.name != "SkippingDetails" {
            member.log.line(&event.message);
        }
        match (event.name.as_str(), event.outcome) {
            ("NodeStart", _) => progress.depth += 1,
            ("SQLQuery", _) => progress.note_borrows(&event.message, self.step, deferral, self.attempt),
            (_, Some(_)) if progress.depth > 1 => progress.depth -= 1,
            (_, Some(Outcome::Succeeded)) => return self.end(at, Report::Succeeded),
            // The query was cancelled on our behalf, which says nothing about the node.
            (_, Some(_)) if self.attempt.stop.requested.is_cancelled() => return,
            (_, Some(Outcome::Skipped)) => {
                return self.skip(at, blocker.unwrap_or_else(|| "dbt skipped it".to_owned()));
            }
            (_, Some(Outcome::Failed(reason))) => {
                member.log.line(&reason);
                return self.end(at, Report::Failed(reason));
            }
            _ => {}
        }
        let has_begun = event.name == "NodeExecuting" || (event.name == "NodeStart" && blocker.is_none());
        if has_begun && !std::mem::replace(&mut progress.is_running, true) {
            self.attempt.progress.report(&member.node, Report::Running);
        }
    }
}

impl Progress<'_> {
    /// dbt decides for itself whether a parent is missing here, and only the SQL that it sends shows what it chose.
    fn note_borrows(&mut self, sql: &str, step: &DbtStep, deferral: &Deferral, attempt: &Attempt) {
        let known = self.borrows.len();
        self.unseen_parents.retain(|&parent| {
            let Some(remote) = deferral.remotes.get(&parent) else { return false };
            let is_read =
                sql.contains(&remote.relation) && step.node(parent).relation_name.as_ref() != Some(&remote.relation);
            if is_read {
                self.member.log.line(&remote.borrow.describe(jiff::Timestamp::now()));
                self.borrows.push(remote.borrow.clone());
            }
            !is_read
        });
        if self.borrows.len() > known {
            let details = Details { borrows: self.borrows.clone(), ..Details::default() };
            attempt.progress.report(&self.member.node, Report::Details(details));
        }
    }
}
