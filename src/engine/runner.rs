//! The loop of one run: gather inputs, let the scheduler decide, commit, and only then act.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior};

use super::claims::{Held, InTransaction};
use super::handle::{Input, Reply};
use super::outbox::Outbox;
use super::work::Workshop;
use super::{EngineError, Observer, RunHandle, announce, masking, start};
use crate::journal::{Journal, Lease};
use crate::model::{Command, Event, NodeSpec, Phase, Record, RunOptions, RunState, State};
use crate::scheduler::{Effect, News, Outcome, Scheduler};
use crate::steps::{Ledger, Provenance, Report, Services};

/// How often the loop looks for other processes' commands and freed claims, and has its commits written to the disk.
const POLL: Duration = Duration::from_millis(100);
/// How long a run that was stopped waits for the bus.
const SEND_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Runner {
    lease: Lease,
    scheduler: Scheduler,
    workshop: Workshop,
    claims: Held,
    inputs: mpsc::UnboundedReceiver<Input>,
    /// Answers that are due after the next commit, to this process and to others.
    replies: Vec<(Reply, Result<(), String>)>,
    posted_replies: Vec<(i64, Result<(), String>)>,
    outbox: Outbox,
    stopped_at: Option<Instant>,
    /// Some commit is not yet on its way to the disk.
    unflushed: bool,
}

impl Runner {
    pub fn spawn(
        services: Arc<Services>,
        journal: Journal,
        lease: Lease,
        scheduler: Scheduler,
        options: RunOptions,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<RunHandle, EngineError> {
        let run = lease.run;
        let outbox = Outbox::new(journal.unsent(&options.environment, Some(run))?);
        let (sender, inputs) = mpsc::unbounded_channel();
        let mut workshop = Workshop {
            services,
            journal,
            options: Arc::new(options),
            run,
            ledger: Ledger::default(),
            observer,
            inputs: sender.clone(),
            actions: Default::default(),
            flights: Default::default(),
            with_outputs: Vec::new(),
            variables: Default::default(),
            strays: Default::default(),
        };
        let state = scheduler.run();
        workshop.ledger.set_marks(&state.marks);
        let mut ended: Vec<_> =
            state.graph.walk().into_iter().filter(|&ix| state.status(ix).state.ended_well()).collect();
        ended.sort_by_key(|&ix| state.status(ix).ended);
        for ix in ended {
            workshop.ledger.record(state.graph.id(ix), provenance(state.status(ix).state));
            workshop.with_outputs.extend(state.status(ix).details.outputs.as_ref().map(|_| state.graph.id(ix).clone()));
        }
        let runner = Self {
            lease,
            scheduler,
            workshop,
            claims: Held::new(run),
            inputs,
            replies: Vec::new(),
            posted_replies: Vec::new(),
            outbox,
            stopped_at: None,
            unflushed: true,
        };
        let (finish, ending) = watch::channel(None);
        tokio::spawn(async move { finish.send_replace(Some(runner.run().await.map(Arc::new))) });
        Ok(RunHandle { id: run, inputs: sender, ending })
    }

    async fn run(mut self) -> Result<RunState, EngineError> {
        match self.drive().await {
            Ok(()) => {
                drop(self.lease);
                self.workshop.journal.flush().await?;
                Ok(self.scheduler.into_run())
            }
            Err(error) => {
                self.abandon().await;
                Err(error)
            }
        }
    }

    async fn drive(&mut self) -> Result<(), EngineError> {
        let mut poll = tokio::time::interval_at(Instant::now() + POLL, POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.turn()?;
            if let Some(ending) = self.ending().filter(|_| self.inputs.is_empty()) {
                self.inputs.close();
                self.scheduler.record(ending, Timestamp::now());
                return self.turn();
            }
            self.outbox.send_next(&self.workshop);
            while !self.wait(&mut poll).await? {}
            while let Ok(input) = self.inputs.try_recv() {
                self.take(input);
            }
        }
    }

    /// Waits for something to happen, and says whether a turn is due.
    async fn wait(&mut self, poll: &mut tokio::time::Interval) -> Result<bool, EngineError> {
        // Deadlines are on the wall clock, which can jump, so a long one is worked out again after each poll.
        let left =
            self.scheduler.next_deadline().map(|due| Duration::try_from(due - Timestamp::now()).unwrap_or_default());
        let soon = left.filter(|left| *left <= POLL);
        tokio::select! {
            Some(input) = self.inputs.recv() => self.take(input),
            () = async { tokio::time::sleep(soon.unwrap_or_default()).await }, if soon.is_some() => {}
            _ = poll.tick() => return self.look_around().await,
        }
        Ok(true)
    }

    async fn look_around(&mut self) -> Result<bool, EngineError> {
        if std::mem::take(&mut self.unflushed) {
            let (journal, inputs) = (self.workshop.journal.clone(), self.workshop.inputs.clone());
            tokio::spawn(async move { inputs.send(Input::Note(journal.flush().await.err()?.to_string())).ok() });
        }
        for (id, command) in self.workshop.journal.posted(self.lease.run)? {
            let reply = self.command(command);
            self.posted_replies.push((id, reply));
        }
        if self.scheduler.is_contended() {
            self.workshop.journal.recover()?;
            if let Some(note) = start::stop_orphans(&self.workshop.journal, &self.workshop.options.environment).await? {
                self.scheduler.record(Event::Note(note), Timestamp::now());
            }
        }
        Ok(!self.posted_replies.is_empty() || self.scheduler.is_contended() || !self.outbox.queue.is_empty())
    }

    fn command(&mut self, command: Command) -> Result<(), String> {
        if command == Command::Stop {
            self.stopped_at.get_or_insert_with(Instant::now);
        }
        self.scheduler.command(&masking::command(&self.workshop.services.secrets, command), Timestamp::now())
    }

    fn take(&mut self, input: Input) {
        let now = Timestamp::now();
        let secrets = &self.workshop.services.secrets;
        let masked = |text: String| masking::text(secrets, &text);
        match input {
            Input::Command(command, reply) => {
                let answer = self.command(command);
                self.replies.push((reply, answer));
            }
            Input::Barrier(reply) => self.replies.push((reply, Ok(()))),
            Input::Note(note) => self.scheduler.record(Event::Note(masked(note)), now),
            Input::Report(attempt, node, report) => {
                let news = match report {
                    Report::Published(message) => {
                        return self.scheduler.record(Event::Message(masking::message(secrets, &message)), now);
                    }
                    Report::Details(details) => News::Details(masking::details(secrets, details)),
                    Report::Running => News::Running,
                    Report::Waiting(reason) => News::Waiting(masked(reason)),
                    Report::Succeeded => News::Succeeded,
                    Report::Failed(reason) => News::Failed(masked(reason)),
                    Report::Skipped(reason) => News::Skipped(masked(reason)),
                };
                self.scheduler.report(attempt, &node, news, now);
            }
            Input::Finished(attempt, result) => {
                let Some((node, _)) = self.workshop.flights.remove(&attempt) else { return };
                let outcome = match result {
                    Ok(None) => Outcome::Succeeded,
                    Ok(Some(actions)) => {
                        let specs = actions.specs().into_iter().map(|spec| NodeSpec { code: None, ..spec }).collect();
                        self.workshop.actions.insert(node, actions);
                        Outcome::Expanded(specs)
                    }
                    Err(failure) => Outcome::Failed { reason: masked(failure.reason), retryable: failure.retryable },
                };
                self.scheduler.finish(attempt, outcome, now);
            }
            Input::Sent(sent) => {
                self.outbox.confirm(sent).into_iter().for_each(|event| self.scheduler.record(event, now))
            }
            Input::Reconfigure(services) => self.reconfigure(services, now),
        }
    }

    /// Later attempts use an edited config, as long as the graph has kept its shape.
    fn reconfigure(&mut self, services: Arc<Services>, now: Timestamp) {
        let shape = |specs: &[NodeSpec]| {
            specs.iter().map(|spec| (spec.id.clone(), spec.kind, spec.needs.clone())).collect::<Vec<_>>()
        };
        let outline = services.outline().clone();
        if shape(&outline) == shape(self.workshop.services.outline()) {
            self.workshop.services = services;
            self.workshop.variables.clear();
            self.scheduler.record(Event::Outline(outline), now);
        } else {
            let note =
                "the config's steps or their order have changed; this run keeps the old config until it is reopened";
            self.scheduler.record(Event::Note(note.to_owned()), now);
        }
    }

    /// Commits what the scheduler has decided, with its claims and announcements, and then carries it out.
    fn turn(&mut self) -> Result<(), EngineError> {
        let now = Timestamp::now();
        let Self { scheduler, workshop, claims, outbox, posted_replies, .. } = self;
        let turn = workshop.journal.commit(&self.lease, |writer| {
            let mut claims = InTransaction { held: claims, writer, result: Ok(()) };
            let turn = scheduler.advance(now, &mut claims);
            claims.result?;
            writer.append(now, &turn.events)?;
            for effect in &turn.effects {
                if let Effect::Announce { area, covers } = effect
                    && let Some(message) =
                        announce::announcement(&workshop.services, &workshop.options, Some(workshop.run), area, covers)
                {
                    outbox.queue.push_back(writer.enqueue(announce::for_outbox(&workshop.services, message))?);
                }
            }
            outbox.sent.drain(..).try_for_each(|id| writer.dequeue(id))?;
            posted_replies.drain(..).try_for_each(|(id, reply)| writer.reply(id, &reply))?;
            let billed = turn
                .events
                .iter()
                .any(|event| matches!(event, Event::Details { details, .. } if !details.jobs.is_empty()));
            if let Some(bytes) = scheduler.run().bytes_billed.filter(|_| billed) {
                writer.set_bytes_billed(bytes)?;
            }
            Ok(turn)
        })?;
        self.unflushed |= !turn.events.is_empty();
        turn.events.iter().for_each(|event| self.keep_books(event));
        if let Some(observer) = self.workshop.observer.as_ref().filter(|_| !turn.events.is_empty()) {
            let records: Vec<_> =
                turn.events.into_iter().map(|event| Record { time: now, run: self.lease.run, event }).collect();
            observer.events(&records, self.scheduler.run());
        }
        turn.effects.into_iter().for_each(|effect| self.carry_out(effect));
        for (reply, answer) in self.replies.drain(..) {
            let _ = reply.send(answer);
        }
        Ok(())
    }

    fn keep_books(&mut self, event: &Event) {
        match event {
            Event::Node(change) => self.workshop.ledger.record(&change.node, provenance(change.state)),
            Event::Marks(marks) => self.workshop.ledger.set_marks(marks),
            Event::Details { node, details } if details.outputs.is_some() => {
                self.workshop.with_outputs.push(node.clone())
            }
            _ => {}
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Start { attempt, node, work } => {
                self.workshop.start(self.scheduler.run(), attempt, self.claims.token(attempt), node, work);
            }
            Effect::Stop(attempt) => {
                self.workshop.flights.get(&attempt).iter().for_each(|(_, stop)| stop.requested.cancel())
            }
            Effect::Kill => self.workshop.flights.values().for_each(|(_, stop)| stop.forced.cancel()),
            Effect::PollNow => self.workshop.services.waits.poll_now(),
            Effect::Announce { .. } => {}
        }
    }

    /// The run's last event, once its nodes have ended and the bus has had its chance.
    fn ending(&self) -> Option<Event> {
        let phase = self.scheduler.verdict()?;
        let gave_up = self.outbox.is_resting() || self.stopped_at.is_some_and(|since| since.elapsed() > SEND_GRACE);
        if !self.outbox.queue.is_empty() && !gave_up {
            return None;
        }
        if !self.outbox.queue.iter().any(|unsent| unsent.run == self.lease.run) {
            return Some(Event::Ended { phase, reason: None });
        }
        let fault = self.outbox.fault().unwrap_or("the run was stopped");
        let reason = format!("could not announce: {fault}. The message is kept, and a retry sends it");
        Some(Event::Ended {
            phase: if phase == Phase::Succeeded { Phase::Failed } else { phase },
            reason: Some(reason),
        })
    }

    /// With a journal that cannot be written, nothing more may happen: stops all work and waits for it to end.
    async fn abandon(&mut self) {
        self.replies.clear();
        self.workshop.flights.values().for_each(|(_, stop)| stop.requested.cancel());
        while !self.workshop.flights.is_empty() {
            match self.inputs.recv().await {
                Some(Input::Finished(attempt, _)) => _ = self.workshop.flights.remove(&attempt),
                Some(Input::Command(Command::Stop, _)) => self.carry_out(Effect::Kill),
                Some(_) => {}
                None => return,
            }
        }
    }
}

fn provenance(state: State) -> Provenance {
    match state {
        State::Succeeded => Provenance::Built,
        State::Deferred => Provenance::Deferred,
        _ => Provenance::Unbuilt,
    }
}
