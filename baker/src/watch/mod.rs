//! `bake watch`.
//!
//! An event is only a reason to look. A round runs when a file that the last round read, or looked
//! for, differs in content, or a glob matches other files. So it does not matter how an editor
//! saves, and neither bake's own writes nor anyone's reads start a round.

mod events;
mod folders;
mod trees;

use std::error::Error;
use std::thread;
use std::time::Duration;

use bake_cache::Library;
use bake_cache::write::{Lock, Store};

use self::events::{Events, Wake};
use crate::files::{Change, Snapshot};
use crate::job::Cancel;
use crate::plan::glob;
use crate::report::{Reporter, Status};
use crate::session::{Round, Session};

/// How long an editor may leave a file missing or empty in the middle of a save.
const MID_SAVE: Duration = Duration::from_millis(250);

/// How often the folders that a running round has come upon are added to the watch.
const COVER_INTERVAL: Duration = Duration::from_millis(250);

/// After so many cancelled rounds in a row, one runs to its end. Otherwise a file that is written
/// without pause would hold up every shader.
const MOST_CANCELLED: usize = 20;

/// How long to wait between tries at a cache that cannot be written, or at a missing DXC. No event
/// tells of a freed disk or of an install.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Returns after Ctrl-C, or if there is no project to watch, or the system will not watch it. With
/// `poll`, it looks that often and asks the system for no events.
pub fn watch(
    session: &mut Session,
    reporter: &Reporter,
    poll: Option<Duration>,
) -> Result<Status, Box<dyn Error>> {
    let mut events = Events::new(session.root.clone(), session.cache.clone(), poll)?;
    events.stop_on_ctrl_c(session.cancel.clone())?;
    let (mut is_first, mut cancelled, mut has_failed) = (true, 0, false);
    loop {
        let round = run_round(session, cancelled < MOST_CANCELLED, reporter, &mut events);
        if events.is_stopped() {
            return Ok(Status::Success);
        }
        if round.is_err() && session.cancel.is_set() {
            cancelled += 1;
            let_save_end(look_at_sources(session, &mut events)?, session, &mut events)?;
            continue;
        }
        cancelled = 0;
        if std::mem::take(&mut is_first) {
            if !session.config_path().is_file() {
                return Ok(Status::BadConfig);
            }
            reporter.note("watching for changes; press Ctrl-C to stop");
        }
        match &round {
            Ok(round) => reporter.summary(&round.summary),
            Err(Status::BadConfig) => tell_games(session, reporter),
            Err(_) => {}
        }
        if matches!(round, Err(Status::Failed)) {
            // The cache may have been deleted under a round, but a second failure has another cause.
            if std::mem::replace(&mut has_failed, true) {
                events.rest(RETRY_INTERVAL);
            }
            continue;
        }
        has_failed = false;

        let mut change = look_at_sources(session, &mut events)?;
        while change == Change::None
            && !(round.is_ok() && is_cache_lost(session))
            && !session.dxc.has_appeared()
        {
            let timeout = poll.or(session.dxc.is_missing().then_some(RETRY_INTERVAL));
            match events.wait(timeout, session.may_bake_first()) {
                Wake::Stop => return Ok(Status::Success),
                Wake::Time if poll.is_none() => continue,
                _ => {}
            }
            let least = bake_first(session, &mut events);
            change = look_at_sources(session, &mut events)?.max(least);
        }
        let_save_end(change, session, &mut events)?;
    }
}

/// Bakes, while another thread looks out for a save that outdates the work.
fn run_round(
    session: &mut Session,
    drops_outdated: bool,
    reporter: &Reporter,
    events: &mut Events,
) -> Result<Round, Status> {
    session.set_watching(drops_outdated);
    events.touched.clear();
    session.read.snapshot.clear();
    session.cancel.clear();
    if events.is_stopped() {
        return Err(Status::Failed);
    }
    if !drops_outdated {
        return session.bake(reporter);
    }
    looking_out(session, events, |session| session.bake(reporter))
}

/// Bakes the readers of a saved file, if they are few. A whole round must then follow even if the
/// save is undone, because games may have the new code, so this gives [`Change::Content`].
fn bake_first(session: &mut Session, events: &mut Events) -> Change {
    let Some(first) = session.first_shaders(&std::mem::take(&mut events.touched)) else {
        return Change::None;
    };
    session.read.snapshot = Snapshot::new(session.root.clone()).into();
    session.cancel.clear();
    looking_out(session, events, |session| session.bake_first(&first));
    session.read.snapshot = first.before;
    Change::Content
}

fn looking_out<T>(
    session: &mut Session,
    events: &mut Events,
    work: impl FnOnce(&mut Session) -> T,
) -> T {
    let (snapshot, cancel) = (session.read.snapshot.clone(), session.cancel.clone());
    let end = events.begin_round();
    thread::scope(|scope| {
        scope.spawn(|| look_out(&snapshot, &cancel, events));
        let _end = end;
        work(session)
    })
}

fn look_out(snapshot: &Snapshot, cancel: &Cancel, events: &mut Events) {
    let mut covered = 0;
    loop {
        let must_look = match events.wait(Some(events.poll.unwrap_or(COVER_INTERVAL)), false) {
            Wake::Stop | Wake::RoundOver => return,
            Wake::Files => true,
            Wake::Time => {
                let files = snapshot.paths();
                // A failure comes again after the round, and is reported then.
                let has_grown = std::mem::replace(&mut covered, files.len()) != files.len();
                events.poll.is_some()
                    || has_grown && events.cover(Vec::new(), files).unwrap_or(false)
            }
        };
        if must_look && !cancel.is_set() && snapshot.change() != Change::None {
            cancel.set();
        }
    }
}

/// Folders are watched before the files are compared, so a change is either seen now or sends an event.
fn look_at_sources(session: &Session, events: &mut Events) -> Result<Change, Box<dyn Error>> {
    loop {
        let (globber, globs) = (session.globber(), &session.read.globs);
        let now = Vec::from_iter(globs.iter().map(|(pattern, _)| globber.expand(pattern)));
        let is_same =
            now.iter().zip(globs).all(|(a, (_, b))| (&a.files, &a.error) == (&b.files, &b.error));
        let change = if is_same { Change::None } else { Change::Content };
        let wanted = glob::folders(&now).into_iter().chain([session.cache.clone()]).collect();
        if !events.cover(wanted, session.read.snapshot.paths())? {
            return Ok(change.max(session.threads.install(|| session.read.snapshot.change())));
        }
    }
}

/// A round that ran in the middle of a save would report false errors, and forget the last good
/// code of a file that has left its glob.
fn let_save_end(
    mut change: Change,
    session: &Session,
    events: &mut Events,
) -> Result<(), Box<dyn Error>> {
    let start = std::time::Instant::now();
    while change == Change::Vanished
        && let Some(left) = MID_SAVE.checked_sub(start.elapsed())
        && events.wait(Some(left), false) == Wake::Files
    {
        change = look_at_sources(session, events)?;
    }
    Ok(())
}

fn is_cache_lost(session: &Session) -> bool {
    use bake_cache::Error::{Damaged, NoCache};
    matches!(Library::open(&session.cache), Err(NoCache { .. } | Damaged { .. }))
}

/// Adds the mistake that stopped a round to the index, whose shaders stay as they are.
fn tell_games(session: &Session, reporter: &Reporter) {
    let folder = &session.cache;
    let Some(error) = reporter.last_error().filter(|_| folder.is_dir()) else { return };
    let told = Lock::take(folder, || {})
        .and_then(|lock| Store::replace_errors(&lock, vec![error.for_games()]));
    if let Err(error) = told {
        reporter.error(error.to_string());
    }
}
