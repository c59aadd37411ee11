//! An entry point's record.

use bake_interface::{Stage, WaveSize};

use super::plain_name;
use crate::read::bitcode::{Module, Node, Value};
use crate::read::error::{OrDamaged, Result};

/// The tags of an entry point's properties.
#[derive(Clone, Copy)]
pub enum Property {
    Flags = 0,
    Geometry = 1,
    Domain = 2,
    Hull = 3,
    Threads = 4,
    Mesh = 9,
    Amplification = 10,
    WaveSize = 11,
    WaveSizeRange = 23,
}

pub struct Entry<'a> {
    pub name: &'a str,
    pub stage: Stage,
    pub function: Value,
    /// The shader model is 6 and this.
    pub minor: u8,
    record: Node<'a>,
}

impl<'a> Entry<'a> {
    pub fn find(module: &'a Module, name: &'a str, stage: Stage) -> Result<Self> {
        // A library's first record stands for the library itself.
        let mut records = module.named("dx.entryPoints").items();
        let is_wanted = |it: &Node| it.at(1).text().map(plain_name) == name.rsplit("::").next();
        let record =
            records.clone().find(is_wanted).or(records.next()).or_damaged("the entry point")?;
        let function = record.at(0).value().or_damaged("the entry point's function")?;
        let minor = module.named("dx.shaderModel").at(0).at(2).number().unwrap_or(0);
        let minor = u8::try_from(minor).ok().or_damaged("the shader model")?;
        Ok(Self { name, stage, function, minor, record })
    }

    pub fn property(&self, property: Property) -> Node<'a> {
        self.record.at(4).tagged(property as u32)
    }

    pub fn number(&self, property: Property, index: usize) -> Result<u32> {
        self.property(property).at(index).number().or_damaged("a stage's properties")
    }

    pub fn threads(&self) -> Option<[u32; 3]> {
        let list = match self.stage {
            Stage::Mesh => self.property(Property::Mesh).at(0),
            Stage::Task => self.property(Property::Amplification).at(0),
            _ => self.property(Property::Threads),
        };
        Some([list.at(0).number()?, list.at(1).number()?, list.at(2).number()?])
    }

    pub fn counts_helper_lanes(&self, module: &Module) -> bool {
        module.attribute("waveops-include-helper-lanes").is_some()
    }

    pub fn patch_function(&self) -> Option<Value> {
        self.property(Property::Hull).at(0).value()
    }

    pub fn signatures(&self) -> Node<'a> {
        self.record.at(2)
    }

    pub fn wave_size(&self) -> Option<WaveSize> {
        let lists = [Property::WaveSize, Property::WaveSizeRange].map(|it| self.property(it));
        let list = lists.into_iter().find(|list| list.exists())?;
        Some(crate::read::wave_size([0, 1, 2].map(|index| list.at(index).number().unwrap_or(0))))
    }
}
