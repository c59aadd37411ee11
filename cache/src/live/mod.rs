//! A library that follows a project from bake to bake, and asks a watcher for what it lacks.

mod bake;
mod changes;
mod wants;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use bake_interface::Target;

use self::bake::Found;
pub use self::bake::{Bake, Blobs};
use self::changes::Hold;
use self::wants::Wants;
use crate::lookup::Query;
use crate::used::Use;
use crate::{Diagnostic, Error, Event, Shader};

/// How often `wait` looks for a new bake.
const WAIT_INTERVAL: Duration = Duration::from_micros(500);

/// How long a watcher has to publish again, after another bake has left out variants that are in use.
const WATCHERS_TURN: Duration = Duration::from_secs(3);

/// Where later bakes come from, and where requests go. Neither call may wait for the other side.
pub trait Feed: Send + Sync {
    /// The latest bake, unless that was given before. An error is shown to the game as the bake's.
    fn next(&mut self) -> Option<Result<Bake, Error>>;
    fn ask(&self, uses: &[Use]) -> Result<(), Error>;
}

pub struct Live {
    feed: Box<dyn Feed>,
    /// What look-ups see.
    pub bake: Arc<Bake>,
    /// What the last `poll` left the game with. `wait` may have moved on since.
    polled: Arc<Bake>,
    /// A watcher's latest bake, if the library stays behind because that one lost an output to an error.
    failed: Option<Bake>,
    /// The latest bake, if it is no watcher's and lacks variants that are in use, and when it came.
    deferred: Option<(Bake, Instant)>,
    /// The watcher and the errors of the latest bake, whether or not the library moved to it.
    watcher: Option<u64>,
    errors: Vec<Diagnostic>,
    reported: Vec<Diagnostic>,
    /// The failures that the next `poll` gives.
    refusals: Vec<Event>,
    wants: Mutex<Wants>,
}

impl Live {
    pub fn new(bake: Bake, feed: Box<dyn Feed>) -> Self {
        let (bake, mut wants) = (Arc::new(bake), Wants::default());
        wants.has_listener = bake.watcher().is_some();
        Self {
            feed,
            polled: bake.clone(),
            failed: None,
            deferred: None,
            watcher: bake.watcher(),
            errors: bake.index.notes.errors.clone(),
            reported: Vec::new(),
            refusals: Vec::new(),
            wants: Mutex::new(wants),
            bake,
        }
    }

    pub fn find(&self, query: &Query) -> Result<Shader, Error> {
        let (entry, variant) = self.bake.resolve(query)?;
        self.wants().add(Use::of(entry, variant));
        self.bake.shader(query, entry, variant)
    }

    pub fn request(&self, query: &Query) -> Result<Option<Shader>, Error> {
        let (entry, variant) = match self.bake.resolve(query) {
            // A plain `bake` may have refused the shader for its size, beside a watcher that has it.
            Err(Error::NotBaked { .. }) => {
                self.wants()
                    .ask(Use::new(query.name, query.entry, query.variant.into()), &*self.feed)?;
                return Err(failure(query.name, self.bake.errors_of(query.name, "", 0)));
            }
            resolved => resolved?,
        };
        let (used, found) =
            (Use::of(entry, variant), self.bake.found(entry, variant, query.target));
        let mut wants = self.wants();
        wants.add(used.clone());
        let failed = match found {
            Found::Unbaked => {
                wants.ask(used.clone(), &*self.feed)?;
                let Some(failed) = &self.failed else {
                    wants.pending.insert((used, query.target));
                    return Ok(None);
                };
                failed
            }
            Found::Failed => &*self.bake,
            _ => {
                // The shader is here, so a watcher that cannot be told is no fault.
                let _ = wants.tell(&*self.feed);
                drop(wants);
                return self.bake.shader(query, entry, variant).map(Some);
            }
        };
        let output = format!("{} for {}", query.described(&entry.axes, variant), query.target);
        let own = failed.nearest(&Use::of(entry, variant));
        Err(match own.map(|(entry, variant)| failed.found(entry, variant, query.target)) {
            Some(Found::Baked(_) | Found::Unbaked) => not_baked(
                &format!("{output} cannot be loaded until other shaders compile"),
                &self.errors,
            ),
            _ => failure(&output, failed.errors_of(query.name, query.entry, variant)),
        })
    }

    pub fn wait(&mut self, query: &Query, timeout: Duration) -> Result<Shader, Error> {
        let started = Instant::now();
        // The library may have failed on it, or lacked its axis, before the latest bake.
        if let Ok(Some(shader)) = self.request(query) {
            return Ok(shader);
        }
        self.advance();
        loop {
            if let Some(shader) = self.request(query)? {
                return Ok(shader);
            }
            while !self.advance() {
                if started.elapsed() >= timeout {
                    let (entry, variant) = self.bake.resolve(query)?;
                    let output = query.described(&entry.axes, variant);
                    return Err(timed_out(&output, timeout, &self.errors));
                }
                thread::sleep(WAIT_INTERVAL);
            }
        }
    }

    pub fn poll(&mut self) -> Vec<Event> {
        self.advance();
        let mut events = Vec::new();
        if !Arc::ptr_eq(&self.polled, &self.bake) {
            let changes = changes::between(&self.polled, &self.bake);
            events.extend((!changes.is_empty()).then_some(Event::Changed { changes }));
            self.polled = self.bake.clone();
        }
        events.append(&mut self.refusals);
        if self.errors != self.reported {
            self.reported.clone_from(&self.errors);
            events.push(match self.errors.is_empty() {
                true => Event::Recovered,
                false => Event::Failed { diagnostics: self.errors.clone() },
            });
        }
        events
    }

    /// Takes the latest bake, and says whether there was one.
    fn advance(&mut self) -> bool {
        let next = self.feed.next();
        let overdue = self.deferred.take_if(|(_, since)| since.elapsed() >= WATCHERS_TURN);
        let is_new = next.is_some() || overdue.is_some();
        match next {
            Some(Ok(latest)) => self.take(latest),
            Some(Err(error)) => {
                let (message, rendered) = (error.to_string(), format!("error: {error}"));
                self.errors = vec![Diagnostic { message, rendered, ..Diagnostic::default() }];
            }
            // No watcher has answered, so it has ended.
            None => overdue.into_iter().for_each(|(bake, _)| self.bake = Arc::new(bake)),
        }
        // After a fault they stay untold, and `request` reports it.
        let _ = self.wants().tell(&*self.feed);
        is_new
    }

    fn take(&mut self, latest: Bake) {
        let wants = self.wants.get_mut().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut self.watcher, latest.watcher()) != self.watcher {
            wants.has_listener = true;
            wants.forget_telling();
        }
        self.errors.clone_from(&latest.index.notes.errors);
        (self.failed, self.deferred) = (None, None);
        match changes::hold(&self.bake, &latest, |used| wants.contains(used)) {
            Some(Hold::Unanswered) => {
                self.deferred = latest.watcher().is_none().then(|| (latest, Instant::now()));
                return;
            }
            // A watcher that is running answers the requests with a bake of its own.
            Some(Hold::Failure) if latest.watcher().is_none() => return,
            Some(Hold::Failure) => self.failed = Some(latest),
            None => self.bake = Arc::new(latest),
        }
        let mut pending = Vec::from_iter(std::mem::take(&mut wants.pending));
        pending.sort();
        for (used, target) in pending {
            let variant = used.variant.iter().map(|(axis, value)| (&**axis, &**value));
            match self.answer(&used, target) {
                Ok(true) => {}
                Ok(false) => drop(self.wants().pending.insert((used, target))),
                Err(error) => self.refusals.push(Event::RequestFailed {
                    variant: variant.map(|(axis, value)| (axis.into(), value.into())).collect(),
                    name: used.name,
                    entry: used.entry,
                    target,
                    reason: error.to_string(),
                }),
            }
        }
    }

    /// Whether the library has the output now. An error says why it will not come.
    fn answer(&self, used: &Use, target: Target) -> Result<bool, Error> {
        let nearest = self.bake.nearest(used).filter(|_| self.failed.is_none());
        match nearest.map(|(entry, variant)| self.bake.found(entry, variant, target)) {
            Some(Found::Baked(_)) => Ok(true),
            Some(Found::Unbaked) => Ok(false),
            _ => {
                let pairs = used.variant.iter().map(|(axis, value)| (&**axis, &**value));
                let (Use { name, entry, .. }, variant) = (used, &Vec::from_iter(pairs));
                let query = Query { name, entry, variant, target, log: None };
                self.request(&query).map(|shader| shader.is_some())
            }
        }
    }

    fn wants(&self) -> MutexGuard<'_, Wants> {
        self.wants.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Live {
    /// A tool that finds its shaders and ends has used them too.
    fn drop(&mut self) {
        let _ = self.wants().tell(&*self.feed);
    }
}

fn failure(output: &str, errors: Vec<Diagnostic>) -> Error {
    not_baked(&format!("{output} failed to bake"), &errors)
}

fn not_baked(summary: &str, errors: &[Diagnostic]) -> Error {
    let errors = String::from_iter(errors.iter().map(|error| format!("\n{error}")));
    Error::NotBaked { message: format!("{summary}:{errors}") }
}

fn timed_out(output: &str, timeout: Duration, errors: &[Diagnostic]) -> Error {
    let cause = match errors.first() {
        Some(error) => format!("the last error was:\n{error}"),
        None => "is `bake watch --on-demand` running?".into(),
    };
    Error::TimedOut { message: format!("{output} was not baked within {timeout:?}; {cause}") }
}
