//! When a watcher bakes, and what goes first.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use bake_cache::Library;
use bake_cache::write::{Lock, Store};

use super::events::{Events, Wake};
use super::inbox::Inbox;
use super::look_out::LookOut;
use crate::files::{Change, Snapshot};
use crate::plan::glob;
use crate::report::{Reporter, Status};
use crate::session::{Answer, FirstShaders, Round, Session};

/// How long an editor may leave a file missing or empty in the middle of a save.
const MID_SAVE: Duration = Duration::from_millis(250);

/// After so many cancelled rounds in a row, one runs to its end. Otherwise a file that is written
/// without pause would hold up every shader.
const MOST_CANCELLED: usize = 20;

/// On demand, saves that are this far apart are a person's, who may cancel any number of rounds.
const UNHURRIED: Duration = Duration::from_secs(2);

/// How long to wait between tries at a cache that cannot be written, or at a missing DXC. No event
/// tells of a freed disk or of an install.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Requests come in runs, so the whole round that follows them waits for a pause of this length.
const PAUSE: Duration = Duration::from_millis(100);

/// It waits no longer than this, since only that round learns which files the new variants read.
const LONGEST_DELAY: Duration = Duration::from_secs(2);

type Watched<T> = Result<T, Box<dyn Error>>;

pub struct Rounds<'a> {
    session: &'a mut Session,
    reporter: &'a Reporter,
    events: Events,
    /// `None` unless the watcher bakes on demand.
    inbox: Option<Inbox>,
    /// On demand, the files as they were when the variants in use were last baked. A whole round's own
    /// snapshot would miss a save that comes before it reads the file.
    served: Snapshot,
    /// Whether games wait for something that could not go first, such as an error.
    is_behind: bool,
}

/// What became of the requests that were waiting.
#[derive(PartialEq, Eq)]
enum Answered {
    /// There were none, or none that was new.
    Nothing,
    Published,
    NeedsWholeRound,
}

/// What cancels a round, beside a change to the files that it has read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum GivesWay {
    Never,
    /// To a change in any file that a variant in use reads.
    ToSaves,
    ToSavesAndRequests,
}

impl<'a> Rounds<'a> {
    pub fn new(
        session: &'a mut Session,
        reporter: &'a Reporter,
        events: Events,
        inbox: Option<Inbox>,
    ) -> Self {
        let served = Snapshot::new(session.root.clone());
        Self { session, reporter, events, inbox, served, is_behind: false }
    }

    pub fn run(mut self) -> Watched<Status> {
        let (mut is_first, mut cancelled, mut has_failed) = (true, 0, false);
        let is_on_demand = self.inbox.is_some();
        loop {
            let started = Instant::now();
            // Until there is an index, a request has nothing to be added to.
            let round = self.whole_round(cancelled < MOST_CANCELLED, is_on_demand && !is_first);
            if self.events.is_stopped() {
                return Ok(Status::Success);
            }
            if round.is_err() && self.session.cancel.is_set() {
                let change = self.look_at_sources()?.max(self.served.change());
                cancelled = match (is_on_demand, change) {
                    (true, Change::None) if self.events.has_requests => cancelled,
                    (true, _) if started.elapsed() > UNHURRIED => 0,
                    _ => cancelled + 1,
                };
                if change != Change::None {
                    self.prepare_for(change, is_first)?;
                } else if !is_first && is_on_demand {
                    self.wait_for_work(false, Some(Instant::now()))?;
                }
                continue;
            }
            (cancelled, self.is_behind) = (0, false);
            if is_on_demand {
                self.served.renew(&self.session.read.snapshot, |_| true);
            }
            if std::mem::take(&mut is_first) {
                if !self.session.config_path().is_file() {
                    return Ok(Status::BadConfig);
                }
                self.reporter.note("watching for changes; press Ctrl-C to stop");
            }
            self.session.log_requests(self.reporter);
            match &round {
                Ok(round) => self.reporter.summary(&round.summary),
                Err(Status::BadConfig) => self.tell_games(),
                Err(_) => {}
            }
            if matches!(round, Err(Status::Failed)) {
                // The cache may have been deleted under a round, but a second failure has another cause.
                if std::mem::replace(&mut has_failed, true) {
                    self.events.rest(RETRY_INTERVAL);
                }
                self.session.ask_games_again();
                continue;
            }
            has_failed = false;
            self.wait_for_work(round.is_ok(), None)?;
        }
    }

    /// Answers requests until a whole round is due, which is soon if one is `owed` since some time.
    fn wait_for_work(&mut self, has_cache: bool, mut owed: Option<Instant>) -> Watched<()> {
        let (mut change, mut may_be_lost) = (self.look_at_sources()?, has_cache);
        let mut last_request = Instant::now();
        while change == Change::None && !self.session.dxc.has_appeared() {
            if may_be_lost && self.is_cache_lost() {
                self.session.ask_games_again();
                return Ok(());
            }
            match self.answer_requests() {
                Answered::Nothing => {}
                Answered::Published => {
                    last_request = Instant::now();
                    owed.get_or_insert(last_request);
                }
                Answered::NeedsWholeRound => return Ok(()),
            }
            let due = owed.map(|since| (since + LONGEST_DELAY).min(last_request + PAUSE));
            let left = due.map(|due| due.saturating_duration_since(Instant::now()));
            if self.events.is_stopped() || left == Some(Duration::ZERO) {
                return Ok(());
            }
            let retry = self.session.dxc.is_missing().then_some(RETRY_INTERVAL);
            let timeout = [left, self.events.poll.or(retry)].into_iter().flatten().min();
            // A save or a request may have come while others were answered.
            let wake = match self.events {
                Events { must_look: true, .. } => Wake::Files,
                Events { has_requests: true, .. } => Wake::Requests,
                _ => self.events.wait(timeout, self.session.may_bake_first()),
            };
            may_be_lost = has_cache && wake != Wake::Requests;
            match wake {
                Wake::Stop => return Ok(()),
                Wake::Requests => continue,
                Wake::Time if self.events.poll.is_none() => continue,
                _ => {}
            }
            let touched = std::mem::take(&mut self.events.touched);
            if let Some(saved) = self.session.saved_shaders(&touched) {
                // A whole round must follow even if the save is undone, since games may have the new code.
                self.bake_first(&saved);
                let change = self.look_at_sources()?;
                return self.let_save_end(change);
            }
            change = self.look_at_sources()?;
        }
        self.prepare_for(change, false)
    }

    /// Comes between a change that went no shorter way and its whole round.
    fn prepare_for(&mut self, change: Change, is_first: bool) -> Watched<()> {
        self.let_save_end(change)?;
        self.take_requests();
        self.served.clear();
        if !is_first {
            self.bake_in_use();
        }
        Ok(())
    }

    /// Whether they were published.
    fn bake_in_use(&mut self) -> bool {
        let Some(in_use) = self.session.shaders_in_use() else { return false };
        self.is_behind = false;
        self.bake_first(&in_use)
    }

    fn take_requests(&mut self) -> Option<Answer> {
        self.events.has_requests = false;
        self.session.take_requests(self.inbox.as_ref()?.take(), self.reporter)
    }

    fn answer_requests(&mut self) -> Answered {
        let Some(answer) = self.take_requests() else { return Answered::Nothing };
        let is_published = self.bake_first(&answer.shaders);
        // New variants are not added to published ones that a save has outdated, but may replace them.
        let answered = match (is_published, answer.is_news) {
            (true, true) => Answered::Published,
            (true, false) => Answered::Nothing,
            (false, _) if self.bake_in_use() => Answered::Published,
            (false, _) => Answered::NeedsWholeRound,
        };
        self.session.log_requests(self.reporter);
        answered
    }

    fn whole_round(&mut self, drops_outdated: bool, serves_games: bool) -> Result<Round, Status> {
        self.session.set_watching(drops_outdated);
        match serves_games {
            true => _ = self.answer_requests(),
            false => _ = self.take_requests(),
        }
        let gives_way = match (serves_games, self.is_behind) {
            (true, false) => GivesWay::ToSavesAndRequests,
            // A stream of requests must not keep an error untold.
            (true, true) => GivesWay::ToSaves,
            (false, _) => GivesWay::Never,
        };
        self.events.touched.clear();
        self.session.read.snapshot.clear();
        self.session.cancel.clear();
        if self.events.is_stopped() {
            return Err(Status::Failed);
        }
        let reporter = self.reporter;
        match drops_outdated {
            true => self.looking_out(gives_way, |session| session.bake(reporter)),
            false => self.session.bake(reporter),
        }
    }

    /// Whether they were published.
    fn bake_first(&mut self, first: &FirstShaders) -> bool {
        let fresh = Snapshot::new(self.session.root.clone()).into();
        let before = std::mem::replace(&mut self.session.read.snapshot, fresh);
        self.session.cancel.clear();
        let is_published = !self.events.is_stopped()
            && self.looking_out(GivesWay::Never, |session| session.bake_first(first));
        let read = std::mem::replace(&mut self.session.read.snapshot, before);
        if self.inbox.is_some() {
            self.served.renew(&read, |path| first.are_all_readers_of(path));
            self.is_behind |= !is_published;
        }
        is_published
    }

    /// Bakes, while another thread looks out for a save that outdates the work.
    fn looking_out<T>(&mut self, gives_way: GivesWay, work: impl FnOnce(&mut Session) -> T) -> T {
        let Self { session, events, served, inbox, .. } = self;
        let look_out = LookOut {
            read: &session.read.snapshot.clone(),
            served: (gives_way >= GivesWay::ToSaves).then_some(served),
            inbox: inbox.as_ref().filter(|_| gives_way == GivesWay::ToSavesAndRequests),
            cancel: &session.cancel.clone(),
        };
        let end = events.begin_round();
        thread::scope(|scope| {
            scope.spawn(|| look_out.keep(events));
            let _end = end;
            work(session)
        })
    }

    /// Folders are watched before the files are compared, so a change is either seen now or sends an event.
    fn look_at_sources(&mut self) -> Watched<Change> {
        let session = &*self.session;
        self.events.must_look = false;
        loop {
            let (globber, globs) = (session.globber(), &session.read.globs);
            let now = Vec::from_iter(globs.iter().map(|(pattern, _)| globber.expand(pattern)));
            let is_same = now
                .iter()
                .zip(globs)
                .all(|(a, (_, b))| (&a.files, &a.error) == (&b.files, &b.error));
            let change = if is_same { Change::None } else { Change::Content };
            let wanted = glob::folders(&now).into_iter().chain([session.cache.clone()]).collect();
            if !self.events.cover(wanted, session.read.snapshot.paths())? {
                return Ok(change.max(session.threads.install(|| session.read.snapshot.change())));
            }
        }
    }

    /// A round that ran in the middle of a save would report false errors, and forget the last good
    /// code of a file that has left its glob.
    fn let_save_end(&mut self, mut change: Change) -> Watched<()> {
        let start = Instant::now();
        while change == Change::Vanished
            && let Some(left) = MID_SAVE.checked_sub(start.elapsed())
            && matches!(self.events.wait(Some(left), false), Wake::Files | Wake::Requests)
        {
            change = self.look_at_sources()?;
        }
        Ok(())
    }

    fn is_cache_lost(&self) -> bool {
        use bake_cache::Error::{Damaged, NoCache};
        matches!(Library::open(&self.session.cache), Err(NoCache { .. } | Damaged { .. }))
    }

    /// Adds the mistake that stopped a round to the index, whose shaders stay as they are.
    fn tell_games(&self) {
        let folder = &self.session.cache;
        let Some(error) = self.reporter.last_error().filter(|_| folder.is_dir()) else { return };
        let told = Lock::take(folder, || {})
            .and_then(|lock| Store::replace_errors(&lock, vec![error.for_games()]));
        match told {
            Ok(()) => self.session.bell.ring(),
            Err(error) => self.reporter.error(error.to_string()),
        }
    }
}
