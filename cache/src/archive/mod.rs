//! An open archive, with the patches that are mounted on it. Nothing in their files is trusted.

mod blobs;
mod layer;
mod pages;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use bake_interface::{Reflection, Target};

use self::blobs::Dictionary;
pub use self::layer::Layer;
use crate::format::archive::{BundleLine, Record, Row};
use crate::format::index::{Axis, VariantNumber, choices};
use crate::lookup::Query;
use crate::{Error, Output, Shader};

pub struct Archive {
    /// The whole archive, and then each patch over the one before it.
    pub layers: Vec<Layer>,
    dictionaries: Vec<OnceLock<Option<Dictionary>>>,
    /// Recently parsed reflections. Most variants of a shader share one, so it is parsed only once.
    reflections: Mutex<HashMap<BundleLine, Arc<Reflection>>>,
}

/// An entry point's records, from the latest patch down to the last that is inherited. Never empty.
pub struct RecordStack<'a>(Vec<(&'a Layer, Record<'a>)>);

impl Archive {
    pub fn new(first: Layer) -> Result<Self, Error> {
        if first.tables.base.is_some() {
            return Err(first.base_error());
        }
        let dictionaries = first.tables.dictionaries.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { layers: vec![first], dictionaries, reflections: Mutex::default() })
    }

    pub fn mount(&mut self, patch: Layer) -> Result<(), Error> {
        let base = self.layers.iter().position(|layer| Some(layer.pages.id) == patch.tables.base);
        let base = base.ok_or_else(|| patch.base_error())?;
        if patch.pages.format != self.layers[base].pages.format {
            return Err(patch.pages.damaged());
        }
        self.layers.truncate(base + 1);
        self.layers.push(patch);
        // This patch may reuse the addresses of one that it replaces.
        self.reflections = Mutex::default();
        Ok(())
    }

    pub fn top(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    pub fn verify(&self) -> Result<(), Error> {
        self.layers.iter().try_for_each(|Layer { pages, .. }| {
            pages.read(pages.body()).map(drop).ok_or_else(|| pages.damaged())
        })
    }

    pub fn find(&self, query: &Query) -> Result<Shader, Error> {
        let Some(stack) = self.stack((query.name, query.entry))? else {
            let is_there = |&names: &(&str, &str)| matches!(self.stack(names), Ok(Some(_)));
            return Err(
                query.no_entry("archive", self.names().into_iter().filter(is_there).collect())
            );
        };
        let number = query.number(stack.axes())?;
        if !stack.targets().any(|target| target == query.target.name()) {
            return Err(query.no_target(stack.targets()));
        }
        let described = || query.described(stack.axes(), number);
        match stack.row(query.target.name(), number)? {
            Row::Baked { code, reflection } => {
                Ok(Shader::new(&self.code(code)?, None, self.reflection(reflection)?))
            }
            Row::Skipped => Err(query.skipped(described())),
            Row::Removed => Err(Error::NotFound {
                message: described() + " is excluded in bake.toml, or was left out by `--used`",
            }),
        }
    }

    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let stacks = self.names().into_iter().filter_map(|names| self.stack(names).ok()?);
        stacks.flat_map(|stack| {
            let known = stack.targets().filter_map(|target| target.parse::<Target>().ok());
            let rows = BTreeSet::from_iter(known).into_iter().flat_map(|target| {
                let rows = stack.rows(target.name()).unwrap_or_default().into_iter();
                let baked = rows.filter(|(_, row)| matches!(row, Row::Baked { .. }));
                baked.map(move |(variant, _)| (target, variant))
            });
            Vec::from_iter(rows)
                .into_iter()
                .map(move |(target, variant)| stack.output(target, variant))
        })
    }

    /// Every shader and entry point that a layer mentions, up to its first damaged record.
    pub fn names(&self) -> BTreeSet<(&str, &str)> {
        let layers = self.layers.iter();
        layers.flat_map(|layer| layer.record_numbers().map_while(|at| layer.names(at))).collect()
    }

    pub fn stack(&self, names: (&str, &str)) -> Result<Option<RecordStack<'_>>, Error> {
        let mut records = Vec::new();
        for layer in self.layers.iter().rev() {
            if let Some(record) = layer.record(names).ok_or_else(|| layer.pages.damaged())? {
                let inherits = record.inherits;
                records.push((layer, record));
                if !inherits {
                    break;
                }
            }
        }
        let is_there = records.first().is_some_and(|(_, record)| !record.targets.is_empty());
        Ok(is_there.then_some(RecordStack(records)))
    }
}

impl<'a> RecordStack<'a> {
    pub fn axes(&self) -> &[Axis<&'a str>] {
        &self.0[0].1.axes
    }

    pub fn targets(&self) -> impl Iterator<Item = &'a str> {
        self.0[0].1.targets.iter().map(|&(target, _)| target)
    }

    /// Each layer's row numbers for `target`, down to the first layer that does not list it.
    fn ranges(&self, target: &str) -> impl Iterator<Item = (&'a Layer, Range<u64>)> {
        self.0.iter().map_while(move |(layer, record)| {
            let place = record.targets.iter().position(|&(name, _)| name == target)?;
            let count = |&(_, count): &(&str, u32)| u64::from(count);
            let start = record.first_row + record.targets[..place].iter().map(count).sum::<u64>();
            Some((*layer, start..start + count(&record.targets[place])))
        })
    }

    fn row(&self, target: &str, variant: VariantNumber) -> Result<Row, Error> {
        for (layer, rows) in self.ranges(target) {
            if let Some(row) = layer.row_of(rows, variant).ok_or_else(|| layer.pages.damaged())? {
                return Ok(row);
            }
        }
        Ok(Row::Removed)
    }

    /// The rows of `target` by variant, where a later patch's row hides an earlier one.
    pub fn rows(&self, target: &str) -> Result<BTreeMap<VariantNumber, Row>, Error> {
        let mut rows = BTreeMap::new();
        for (layer, numbers) in self.ranges(target) {
            for number in numbers {
                let (variant, row) = layer.row(number).ok_or_else(|| layer.pages.damaged())?;
                rows.entry(variant).or_insert(row);
            }
        }
        rows.retain(|_, row| *row != Row::Removed);
        Ok(rows)
    }

    pub fn output(&self, target: Target, variant: VariantNumber) -> Output<'a> {
        let Record { name, entry, ref axes, .. } = self.0[0].1;
        let chosen = axes.iter().zip(choices(axes, variant));
        let variant = chosen.map(|(axis, choice)| (axis.name, axis.values[choice])).collect();
        Output { name, entry, variant, target }
    }
}
