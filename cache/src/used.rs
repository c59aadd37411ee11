//! The log of the variants that a game asked for: one JSON object a line.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::index::{Axis, EntryPoint, VariantNumber, named_choices, variant_number};

/// One line of the log. It names no target, so a log from one platform serves them all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Use {
    /// The shader's name.
    pub name: String,
    /// The entry point's name in the source.
    pub entry: String,
    /// Each axis and its value.
    #[serde(default)]
    pub variant: BTreeMap<String, String>,
}

impl Use {
    pub(crate) fn new(name: &str, entry: &str, variant: Vec<(&str, &str)>) -> Self {
        let variant = variant.into_iter().map(|(axis, value)| (axis.into(), value.into()));
        Self { name: name.into(), entry: entry.into(), variant: variant.collect() }
    }

    /// The line for one of an entry point's variants.
    pub fn of<B>(entry: &EntryPoint<B>, variant: VariantNumber) -> Self {
        Self::new(&entry.name, &entry.entry, named_choices(&entry.axes, variant))
    }

    /// The variant that a request means, even if the axes have changed since: a new axis has its
    /// default, and one that is gone is ignored. `None` if one of its values is gone.
    pub fn number(&self, axes: &[Axis]) -> Option<VariantNumber> {
        let choice =
            |axis: &Axis| self.variant.get(&axis.name).map_or(Some(0), |it| axis.choice(it));
        let choices = axes.iter().map(choice).collect::<Option<Vec<_>>>()?;
        Some(variant_number(axes, choices.into_iter()))
    }

    /// Its JSON, with the line's end.
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("plain data serialises") + "\n"
    }
}

pub struct UseLog(Mutex<(Box<dyn Write + Send>, HashSet<Use>)>);

impl UseLog {
    pub fn new(output: Box<dyn Write + Send>) -> Self {
        Self(Mutex::new((output, HashSet::new())))
    }

    pub fn note(&self, used: Use) -> Result<(), Error> {
        let (output, written) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !written.contains(&used) {
            // One write, so that games that share a file do not mix their lines.
            let result = output.write_all(used.line().as_bytes()).and_then(|()| output.flush());
            result.map_err(Error::io("the log of used shaders".as_ref()))?;
            written.insert(used);
        }
        Ok(())
    }
}
