//! `dxil-readback IN.dxil OUT.spv [--dual-source]` turns DXIL back into SPIR-V.
//!
//! It knows nothing of bake, so it reads DXC's containers too. Standard output is a JSON object
//! that gives the entry point's name and the Vulkan binding of each register: see [`bindings`].
//! A varying keeps its signature's row and column as its location and component, and is named
//! `SEMANTIC` or `SEMANTIC_INDEX`.

mod bindings;

use std::error::Error;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use dxil_spirv::options::ConverterOption;
use dxil_spirv::{Converter, ParsedBlob};

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let (input, output, dual_source) = match arguments.as_slice() {
        [input, output] => (input, output, false),
        [input, output, flag] if flag == "--dual-source" => (input, output, true),
        _ => {
            eprintln!("usage: dxil-readback IN.dxil OUT.spv [--dual-source]");
            return ExitCode::from(2);
        }
    };
    match read_back(input.as_ref(), output.as_ref(), dual_source) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", input.display());
            ExitCode::FAILURE
        }
    }
}

fn read_back(input: &Path, output: &Path, dual_source: bool) -> Result<(), Box<dyn Error>> {
    let blob = ParsedBlob::parse(&fs::read(input)?)?;
    let mut converter = Converter::new(&blob)?;
    for option in [
        ConverterOption::ShaderDemoteToHelper { supported: true },
        ConverterOption::DualSourceBlending { enabled: dual_source },
        // Any stricter alignment makes the code read a further buffer of offsets.
        ConverterOption::SsboAlignment { alignment: 1 },
        ConverterOption::TypedUavReadWithoutFormat { supported: true },
        ConverterOption::StorageInputOutput16Bit { supported: true },
        ConverterOption::ScalarBlockLayout {
            supported: true,
            supports_per_component_robustness: false,
        },
        ConverterOption::BarycentricKhr { supported: true },
        ConverterOption::ComputeShaderDerivatives { supports_nv: false, supports_khr: true },
    ] {
        converter.add_option(&option)?;
    }
    let registers = bindings::install(&mut converter);
    converter.run()?;

    let words = converter.compiled_spirv()?;
    fs::write(output, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())?;
    let entry_point = converter.compiled_entry_point()?;
    let report = serde_json::json!({ "entry_point": entry_point, "registers": *registers.list() });
    println!("{report}");
    Ok(())
}
