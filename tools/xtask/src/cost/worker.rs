//! The process that holds the driver, so that a crash in its compiler costs one shader.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::Result;
use bake_gpu::{Driver, Shader};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub module: PathBuf,
    /// Whether to write the compiler's listings beside the module.
    pub listings: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Cost {
    pub driver: String,
    pub statistics: BTreeMap<String, u64>,
}

/// Answers each [`Request`] with a [`Cost`], as lines of JSON. It ends at the first error.
pub fn serve() -> Result<()> {
    let driver = Driver::open("")?;
    for line in io::stdin().lines() {
        let Request { module, listings } = serde_json::from_str(&line?)?;
        let compiled = driver.compile(&Shader::read(&fs::read(&module)?)?, listings)?;
        for (name, text) in compiled.listings {
            let kind = name.split(' ').next().unwrap_or_default().to_lowercase();
            fs::write(module.with_extension(kind), text)?;
        }
        let cost = Cost { driver: driver.name.clone(), statistics: compiled.statistics };
        println!("{}", serde_json::to_string(&cost)?);
    }
    Ok(())
}
