//! The `budget` tables: the project's, and those of shaders.

use bake_translator::keys::{Kind, key};
use bytesize::ByteSize;

use super::documents::Documents;
use super::mistake::{Result, Span};
use super::value::{Table, Value};

const COUNT: Kind = Kind::Number(1, u32::MAX);

#[rustfmt::skip]
pub(super) const OF_PROJECT: Kind = Kind::Table(&[&[
    key("size", Kind::Text, "The largest that the archive may be"),
    key("variants", COUNT, "The most variants that the archive may hold, of all entry points"),
    key("registers", COUNT, "The most registers for a variant whose shader has no such budget"),
    key("gpu", Kind::Text, "A part of the name of the Vulkan device that counts the registers"),
]]);

#[rustfmt::skip]
pub(super) const OF_SHADER: Kind = Kind::Table(&[&[
    key("size", Kind::Text, "The most that each shader may take of the archive"),
    key("variants", COUNT, "The most variants that each shader may ship, of all its entry points"),
    key("registers", COUNT, "The most registers for any of its variants"),
]]);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Limit {
    pub most: u64,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Budget {
    pub size: Option<Limit>,
    pub variants: Option<Limit>,
    pub registers: Option<Limit>,
}

pub struct ProjectBudget {
    pub limits: Budget,
    /// Empty if any device will do.
    pub gpu: String,
    /// Budgets are checked after the bake, and must then point into the texts as they were read.
    pub documents: Documents,
}

impl Budget {
    /// Reads the `budget` of a block, or of the project.
    pub(super) fn read(owner: &Table) -> Result<Self> {
        let table = owner.table("budget")?;
        let limit = |value: &Value, most| Limit { most, span: value.span() };
        let size = |value: &Value| super::size(value).map(|ByteSize(bytes)| limit(value, bytes));
        let count = |value: &Value| Ok(limit(value, value.number()?.into()));
        Ok(Self {
            size: table.read("size", size)?,
            variants: table.read("variants", count)?,
            registers: table.read("registers", count)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.size.is_none() && self.variants.is_none() && self.registers.is_none()
    }

    /// Key by key, with `later` winning.
    pub(super) fn then(self, later: &Self) -> Self {
        Self {
            size: later.size.clone().or(self.size),
            variants: later.variants.clone().or(self.variants),
            registers: later.registers.clone().or(self.registers),
        }
    }
}

impl ProjectBudget {
    pub(super) fn read(project: &Table, documents: &Documents) -> Result<Self> {
        let gpu = project.table("budget")?.read("gpu", Value::text)?.unwrap_or_default().into();
        Ok(Self { limits: Budget::read(project)?, gpu, documents: documents.clone() })
    }
}
