//! The log of the variants that a game asked for: one JSON object a line.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::Error;

/// One line of the log. It names no target, so a log from one platform serves them all.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Use {
    /// The shader's name.
    pub name: String,
    /// The entry point's name in the source.
    pub entry: String,
    /// Each axis and its value.
    #[serde(default)]
    pub variant: BTreeMap<String, String>,
}

pub struct UseLog(Mutex<(Box<dyn Write + Send>, HashSet<Use>)>);

impl UseLog {
    pub fn new(output: Box<dyn Write + Send>) -> Self {
        Self(Mutex::new((output, HashSet::new())))
    }

    pub fn note(&self, name: &str, entry: &str, variant: Vec<(&str, &str)>) -> Result<(), Error> {
        let variant = variant.into_iter().map(|(axis, value)| (axis.into(), value.into()));
        let used = Use { name: name.into(), entry: entry.into(), variant: variant.collect() };
        let (output, written) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !written.contains(&used) {
            // One write, so that games that share a file do not mix their lines.
            let line = serde_json::to_string(&used).expect("plain data serialises") + "\n";
            let result = output.write_all(line.as_bytes()).and_then(|()| output.flush());
            result.map_err(Error::io("the log of used shaders".as_ref()))?;
            written.insert(used);
        }
        Ok(())
    }
}
