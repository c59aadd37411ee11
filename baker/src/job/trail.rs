//! What each job was last baked from, for `bake explain`.
//!
//! A job's inputs are its [settings](super::settings), and the manifest that step 1 checks.

use bake_cache::Error;
use bake_cache::write::Hash;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::records::{Records, encode};
use super::settings::{self, PARTNERS};
use super::{Job, JobResult};
use crate::files::{FileState, Manifest, spelling};

/// A shader's name, an entry point, a variant's values and the job's first target.
pub type JobName<'a> = (&'a str, &'a str, Vec<(&'a str, &'a str)>, &'a str);

#[derive(Serialize, Deserialize)]
struct Trail {
    /// Tells whether `now` still holds, without reading it.
    digest: Hash,
    now: Inputs,
    before: Option<Inputs>,
    /// Whether going from `before` to `now` ran a compiler.
    compiled: bool,
}

/// Two blobs of JSON, which any build of bake can compare.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Inputs {
    settings: Hash,
    files: Hash,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    WouldCompile,
    WouldFail,
    /// Its inputs have changed, and the cache has the result.
    WouldReuse,
    WasCompiled,
    WasReused,
}

pub struct Trails<'a>(pub(super) &'a Records<'a>);

impl Trails<'_> {
    /// Notes what a finished job was made from, and gives the key of its manifest.
    pub fn note(
        &self,
        name: &JobName,
        job: &Job,
        result: &JobResult,
    ) -> Result<Option<Hash>, Error> {
        let Self(records) = self;
        let (key, store) = (key(name), records.store);
        let old = records.get::<Trail>(&key);
        let manifest = job.manifest_key(records);
        // A failure leaves the trail at the last good bake, which is what one wants to compare with.
        let Some(manifest) = manifest.filter(|_| result.stored().next().is_some()) else {
            return Ok(manifest);
        };
        let Job { source, entry, front, optimise, emits } = job;
        let digest =
            records.key("trail", (source, entry, front.keyed(), optimise, emits, manifest));
        if old.as_ref().is_some_and(|old| old.digest == digest) {
            return Ok(Some(manifest));
        }
        let files = records.get::<Manifest>(&manifest).unwrap_or_default();
        let now = Inputs {
            settings: store.put_blob(settings::of(job).to_string().as_bytes())?,
            files: store.put_blob(json!(files).to_string().as_bytes())?,
        };
        let before = old.map(|old| old.now);
        let blobs = before.iter().chain([&now]).flat_map(|inputs| [inputs.settings, inputs.files]);
        let compiled = result.has_compiled();
        records.put(key, &Trail { digest, now, before, compiled }, &Vec::from_iter(blobs))?;
        Ok(Some(manifest))
    }

    /// `result` is of a run in which no compiler was let past step 1.
    pub fn explain(&self, name: &JobName, job: &Job, result: &JobResult) -> (Verdict, Vec<String>) {
        let Self(records) = self;
        let trail = records.get::<Trail>(&key(name));
        let last = trail.as_ref().and_then(|trail| self.load(trail.now));
        let mut reasons = match &last {
            Some(last) => self.changes_since(last, job),
            None => vec!["no earlier bake of it is on record".into()],
        };
        if result.has_compiled() {
            if reasons.is_empty() {
                reasons.push("its result is not in the cache: it was damaged or collected, or a compiler crashed".into());
            }
            // Linking is not known until every stage has been compiled.
            if reasons.iter().any(|reason| reason != PARTNERS) {
                reasons.retain(|reason| reason != PARTNERS);
            }
            return (Verdict::WouldCompile, reasons);
        }
        if result.outputs.iter().all(|output| output.stored.is_none()) {
            return (Verdict::WouldFail, reasons);
        }
        let Some((trail, last)) = trail.zip(last).filter(|_| reasons.is_empty()) else {
            return (Verdict::WouldReuse, reasons);
        };
        let reasons = match trail.before.and_then(|before| self.load(before)) {
            Some(before) => differences(&before, &last),
            None => vec!["it was new".into()],
        };
        (if trail.compiled { Verdict::WasCompiled } else { Verdict::WasReused }, reasons)
    }

    /// The job's inputs as JSON, for another machine to compare with its own.
    pub fn portable_inputs(&self, job: &Job, dxc: Hash) -> String {
        let Self(records) = self;
        let manifest = job.manifest_key(records);
        let files = manifest.and_then(|key| records.get::<Manifest>(&key)).unwrap_or_default();
        serde_json::to_string(&(settings::of(&job.portable(dxc)), files))
            .expect("plain data serialises")
    }

    /// How the job differs from what [`portable_inputs`](Self::portable_inputs) gave elsewhere.
    pub fn differences_from(&self, inputs: &str, job: &Job, dxc: Hash) -> Option<Vec<String>> {
        let theirs = serde_json::from_str(inputs).ok()?;
        Some(self.changes_since(&theirs, &job.portable(dxc)))
    }

    fn changes_since(&self, old: &(Value, Manifest), job: &Job) -> Vec<String> {
        let state = |(path, _): &(String, _)| (path.clone(), self.0.snapshot.state(path));
        differences(old, &(settings::of(job), old.1.iter().map(state).collect()))
    }

    fn load(&self, inputs: Inputs) -> Option<(Value, Manifest)> {
        let store = self.0.store;
        let settings = serde_json::from_slice(&store.blob(&inputs.settings)?).ok()?;
        Some((settings, serde_json::from_slice(&store.blob(&inputs.files)?).ok()?))
    }
}

/// A trail's key lacks bake's identity, so that a new build finds the trail and can name itself as
/// the cause.
fn key(name: &JobName) -> Hash {
    blake3::derive_key("bake trail 2", &encode(name))
}

fn differences(old: &(Value, Manifest), new: &(Value, Manifest)) -> Vec<String> {
    let mut reasons = Vec::new();
    for (path, was) in &old.1 {
        let Ok(at) = new.1.binary_search_by(|(other, _)| other.cmp(path)) else { continue };
        reasons.push(match (was, new.1[at].1) {
            (was, now) if *was == now => continue,
            _ if path.starts_with(spelling::LINK_MARK) => format!("{} leads elsewhere", &path[2..]),
            _ if path.starts_with(spelling::MARK) => format!("{} is another file", &path[1..]),
            (FileState::Missing, _) => {
                format!("{path} appeared, where an include had looked in vain")
            }
            (_, FileState::Missing) => format!("{path} was removed"),
            _ => format!("{path} changed"),
        });
    }
    reasons.extend(settings::differences(&old.0, &new.0));
    // A file that is no longer reached has no state to compare; the one that replaced it has.
    if reasons.is_empty() {
        let is_new =
            |file: &&(String, _)| matches!(file.1, FileState::Bytes(_)) && !old.1.contains(file);
        let read = new.1.iter().filter(|(path, _)| !path.starts_with(spelling::MARK));
        reasons.extend(read.filter(is_new).map(|(path, _)| format!("{path} is now read")));
    }
    reasons.dedup();
    reasons
}
