//! `dagdeck backfill`.

mod progress;

use futures::FutureExt;
use jiff::ZonedDateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;

use super::{Common, Error, Exit, Outcome, consent, selection, watch};
use crate::engine::Request;
use crate::listener::Backfill;
use crate::model::session;
use crate::process::Signals;
use crate::report;
use progress::Progress;

/// Run once for each schedule slot in a range, oldest first; the same command goes on where it stopped
#[derive(clap::Args)]
pub struct Args {
    /// The start of the range: a date, or a date and time
    #[arg(long, value_name = "TIME")]
    from: String,
    /// The end of the range, itself included; a date means all of that day
    #[arg(long, value_name = "TIME")]
    to: String,
    /// Announce each area's success, so that listeners start what is downstream
    #[arg(long, conflicts_with = "no_announce")]
    announce: bool,
    /// Also run the slots that this backfill has finished before
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    selection: selection::Args,
}

impl Args {
    fn range(&self, zone: &TimeZone) -> Result<(ZonedDateTime, ZonedDateTime), Error> {
        let parse = |flag, text| session::parse(text, zone).map_err(|error| Error::usage(format!("{flag}: {error}")));
        let (from, mut to) = (parse("--from", &self.from)?, parse("--to", &self.to)?);
        if Pieces::parse(self.to.trim()).is_ok_and(|pieces| pieces.time().is_none()) {
            to = to.end_of_day().map_err(Error::usage)?;
        }
        if from > to {
            return Err(Error::usage(format!("--from {} is after --to {}", self.from, self.to)));
        }
        Ok((from, to))
    }
}

fn slots(count: usize) -> String {
    format!("{count} slot{}", if count == 1 { "" } else { "s" })
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    if common.session.is_some() {
        return Err(Error::usage("a backfill takes its session times from --from and --to, not from --session"));
    }
    let engine = common.engine()?.with_jobs(common.jobs.map(usize::from));
    let (from, to) = args.range(&engine.project().timezone)?;
    let request = args.selection.request(common, engine.project())?;
    let request = Request { no_announce: !args.announce, session_time: Some(from.clone()), ..request };
    let plan = engine.plan(&request).await?;
    let progress = Progress::new(common, report::observer(&engine, common.json));
    if plan.selection.is_empty() {
        progress.say("nothing has changed, so nothing is run");
        return Ok(Exit::OK);
    }
    let backfill = Backfill::new(engine.clone(), request, &plan, &from, &to)?;
    let total = backfill.sessions.len();
    let done = if args.restart { 0 } else { backfill.done()? };
    let (Some(first), Some(last)) = (backfill.sessions.get(done), backfill.sessions.last()) else {
        progress.say(&format!("this backfill has finished its {} before; --restart runs it again", slots(total)));
        return Ok(Exit::OK);
    };
    let (environment, first, last) = (engine.environment(), session::format(first), session::format(last));
    let earlier = if done > 0 { format!(" ({done} of {total} finished before)") } else { String::new() };
    progress.say(&format!("backfill of {} in {environment}, from {first} to {last}{earlier}", slots(total - done)));
    engine.check_branch()?;
    consent::require(common, &engine, &format!("Run {}", slots(total - done)))?;
    if args.restart {
        backfill.forget()?;
    }

    let mut signals = Signals::new()?;
    for (place, time) in backfill.sessions.iter().enumerate().skip(done) {
        let ended = match signals.next().now_or_never() {
            Some(signal) => Ok(Exit::signal(signal)),
            None => {
                progress.show(place, total, time);
                match backfill.start(time, progress.observer()).await {
                    Ok(Some(run)) => watch::headless(&run, &mut signals).await,
                    Ok(None) => Ok(Exit::OK),
                    // Status 2 would say that nothing has run.
                    Err(error) if place > done => Err(Error::failed(error)),
                    Err(error) => Err(error.into()),
                }
            }
        };
        if !matches!(ended, Ok(Exit::OK)) {
            progress.finish(&format!(
                "backfill stopped at {}, with {place} of {} done; the same command goes on from there",
                session::format(time),
                slots(total)
            ));
            return ended;
        }
    }
    progress.finish(&format!("backfill finished: {total} of {} done", slots(total)));
    Ok(Exit::OK)
}
