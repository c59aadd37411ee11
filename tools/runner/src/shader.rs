//! A baked shader, and its code as Vulkan will see it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use bake_interface::{Heap, Place, Reflection, Register, Target, Varying};
use serde::Deserialize;

use crate::Options;
use crate::error::{Error, Result, unsupported};

/// One output of bake.
#[derive(Clone, Debug)]
pub struct Shader {
    /// A SPIR-V module, a DXIL container or MSL.
    pub code: Vec<u8>,
    /// Its reflection.
    pub reflection: Reflection,
}

impl Shader {
    /// Reads a file that `bake export` wrote, and the `.json` beside it.
    pub fn load(path: &Path) -> Result<Self> {
        let code = fs::read(path).map_err(|error| Error::Input(at(path, error)))?;
        let path = PathBuf::from(path).with_added_extension("json");
        let json = fs::read(&path).map_err(|error| Error::Input(at(&path, error)))?;
        let reflection = serde_json::from_slice(&json).map_err(|e| Error::Input(at(&path, e)))?;
        Ok(Self { code, reflection })
    }

    /// Whether the reflection shows that the code follows buffer addresses. That of bindless DXIL
    /// never does, since its tables need the same heap: see [`crate::Data::addresses`].
    pub fn shows_addresses(&self) -> bool {
        shows_addresses(&self.reflection)
    }

    /// Describes DXC's own DXIL in the terms of `model`, a bake of the same HLSL through SPIR-V,
    /// so that both get the same data and name their outputs alike. Places stay as they are.
    ///
    /// DXC ignores the `vk::` attributes: it numbers bindings and locations otherwise, and takes a
    /// shader record for a constant buffer.
    pub fn imitate(&mut self, model: &Reflection) {
        let own = &mut self.reflection;
        for resource in &mut own.resources {
            let Some(other) = model.resource(&resource.name) else { continue };
            (resource.set, resource.binding) = (other.set, other.binding);
            (resource.register, resource.comparison) = (other.register, other.comparison);
            if let Some((image, other)) = resource.image.as_mut().zip(other.image.as_ref()) {
                image.format.clone_from(&other.format);
            }
        }
        for (varyings, others) in
            [(&mut own.inputs, &model.inputs), (&mut own.outputs, &model.outputs)]
        {
            let key = |it: &Varying| (it.semantic.as_deref().map(str::to_uppercase), it.patch);
            for varying in varyings.iter_mut().filter(|it| it.semantic.is_some()) {
                if let Some(other) = others.iter().find(|other| key(other) == key(varying)) {
                    *varying = other.clone();
                }
            }
        }

        if let Some(record) = &model.shader_record
            && let Some(index) = own.resources.iter().position(|it| it.name == record.name)
        {
            let (resource, mut record) = (own.resources.remove(index), record.clone());
            (record.place, record.block) = (resource.place, resource.block.unwrap_or_default());
            own.shader_record = Some(record);
        }
    }
}

pub(crate) fn shows_addresses(Reflection { host, heaps, tables, .. }: &Reflection) -> bool {
    let is_direct3d = |heap: &Heap| matches!(heap.place, Place::Native | Place::Register(_));
    host.features.iter().any(|name| name == "PhysicalStorageBufferAddresses")
        || (tables.is_empty() && heaps.iter().any(is_direct3d))
}

fn at(path: &Path, error: impl std::fmt::Display) -> String {
    format!("{}: {error}", path.display())
}

/// SPIR-V to run, and for DXIL the bindings that its registers became. Direct3D and Metal need neither.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Program {
    #[serde(skip)]
    pub spirv: Vec<u8>,
    #[serde(skip)]
    pub entry_point: String,
    pub registers: Vec<RegisterRange>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct RegisterRange {
    pub first: Register,
    /// `u32::MAX` if it is unsized.
    pub count: u32,
    /// Whether the binding holds the counters of these registers' buffers.
    pub counter: bool,
    pub binding: u32,
}

impl Program {
    pub fn new(shader: &Shader, options: &Options) -> Result<Self> {
        match (shader.reflection.target, &options.readback) {
            (Target::Spirv, _) => Ok(Self {
                spirv: shader.code.clone(),
                entry_point: shader.reflection.entry_point.clone(),
                registers: Vec::new(),
            }),
            // dxil-spirv can loop for ever, and would outlive a worker that was killed first.
            (Target::Dxil, Some(tool)) => read_back(shader, tool, options.timeout / 6),
            (Target::Dxil, None) => Err(Error::Readback(
                "dxil-readback was not found; build tools/dxil-readback and set BAKE_DXIL_READBACK"
                    .into(),
            )),
            (target, _) => unsupported(format!("{target} on Vulkan")),
        }
    }
}

fn read_back(shader: &Shader, tool: &Path, limit: Duration) -> Result<Program> {
    let failed = |error| Error::Readback(at(tool, error));
    let folder = tempfile::tempdir().map_err(failed)?;
    let (input, output) = (folder.path().join("in.dxil"), folder.path().join("out.spv"));
    fs::write(&input, &shader.code).map_err(failed)?;
    let mut command = Command::new(tool);
    command.arg(&input).arg(&output);
    if shader.reflection.outputs.iter().any(|output| output.blend_index > 0) {
        command.arg("--dual-source");
    }
    let (report, errors) = (folder.path().join("report"), folder.path().join("errors"));
    command.stdout(File::create(&report).map_err(failed)?);
    command.stderr(File::create(&errors).map_err(failed)?);
    let status = wait(command.spawn().map_err(failed)?, limit).map_err(failed)?;
    let status =
        status.ok_or_else(|| Error::Readback("dxil-spirv did not finish in time".into()))?;
    if !status.success() {
        let said = fs::read(errors).map_err(failed)?;
        return Err(Error::Readback(format!(
            "{} ({status})",
            String::from_utf8_lossy(&said).trim()
        )));
    }
    let program: Program = serde_json::from_slice(&fs::read(report).map_err(failed)?)
        .map_err(|error| Error::Readback(at(tool, error)))?;
    // dxil-spirv gives every entry point this name.
    let entry_point = "main".into();
    Ok(Program { spirv: fs::read(output).map_err(failed)?, entry_point, ..program })
}

/// `None` if the child had to be killed.
fn wait(mut child: Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(Duration::from_millis(2));
    }
    child.kill()?;
    child.wait().map(|_| None)
}
