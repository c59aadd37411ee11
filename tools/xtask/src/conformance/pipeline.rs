//! A test's YAML: its buffers, where they are bound, and the results that it expects.

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::numbers::{Format, Written};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Pipeline {
    pub shaders: Vec<Shader>,
    pub buffers: Vec<Buffer>,
    pub descriptor_sets: Vec<DescriptorSet>,
    #[serde(default)]
    pub samplers: Vec<Sampler>,
    #[serde(default)]
    pub results: Vec<Expectation>,
    #[serde(default)]
    pub push_constants: Vec<PushConstants>,
    #[serde(default)]
    pub dispatch_parameters: Dispatch,
    #[serde(default)]
    pub runtime_settings: Settings,
    pub acceleration_structures: Option<IgnoredAny>,
}

impl Pipeline {
    pub fn new(yaml: &str) -> Result<Self> {
        // Tests put lines for lit after the document's end, and indent some comments with tabs.
        let yaml = yaml.split("\n...").next().unwrap_or(yaml).replace('\t', " ");
        // LLVM's parser lets a list have two commas in a row.
        serde_norway::from_str(&Regex::new(r",(\s*,)+")?.replace_all(&yaml, ","))
            .context("cannot read its pipeline")
    }
}

pub fn buffer<'a>(buffers: &'a [Buffer], name: &str) -> Result<&'a Buffer> {
    let found = buffers.iter().find(|buffer| buffer.name == name);
    found.with_context(|| format!("the test has no buffer `{name}`"))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Shader {
    #[serde(default)]
    pub specialization_constants: Vec<Constant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Constant {
    #[serde(rename = "ConstantID")]
    pub id: u32,
    pub value: bake_runner::Number,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "WrittenBuffer")]
pub struct Buffer {
    pub name: String,
    pub format: Format,
    pub channels: usize,
    pub stride: u32,
    pub image: Option<Image>,
    /// The bytes of each element of an array of resources, or of the one resource.
    pub elements: Vec<Vec<u8>>,
    /// Each element's counter, once the shader has run.
    pub counters: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct WrittenBuffer {
    name: String,
    format: Format,
    channels: Option<usize>,
    #[serde(default)]
    stride: u32,
    array_size: Option<usize>,
    data: Option<Written>,
    fill_size: Option<usize>,
    fill_value: Option<Written>,
    output_props: Option<Image>,
}

impl TryFrom<WrittenBuffer> for Buffer {
    type Error = anyhow::Error;

    fn try_from(written: WrittenBuffer) -> Result<Self> {
        let WrittenBuffer { name, format, stride, output_props: image, .. } = written;
        let count = written.array_size.unwrap_or(1);
        let elements = match (written.fill_size, written.data) {
            (Some(size @ 1..), _) => {
                let value = written.fill_value.map_or(Ok(vec![0]), |it| format.bytes(&it))?;
                vec![value.into_iter().cycle().take(size).collect(); count]
            }
            (_, Some(Written::List(all))) if count > 1 => {
                all.iter().map(|it| format.bytes(it)).collect::<Result<_>>()?
            }
            (_, data) => vec![format.bytes(&data.context("a buffer has no data")?)?],
        };
        ensure!(elements.len() == count, "`{name}` does not have {count} elements");
        let channels = written.channels.unwrap_or(1);
        Ok(Self { name, format, channels, stride, image, elements, counters: Vec::new() })
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub mip_levels: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Sampler {
    pub name: String,
    pub min_filter: Option<String>,
    pub mag_filter: Option<String>,
    pub address: Option<String>,
    pub comparison_op: Option<String>,
    #[serde(rename = "MinLOD", default)]
    pub min_lod: f32,
    #[serde(rename = "MaxLOD")]
    pub max_lod: Option<f32>,
    #[serde(rename = "MipLODBias", default)]
    pub lod_bias: f32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct DescriptorSet {
    pub resources: Vec<View>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct View {
    /// That of its buffer or sampler.
    pub name: String,
    pub kind: String,
    pub direct_x_binding: Option<DirectXBinding>,
    pub vulkan_binding: Option<VulkanBinding>,
    pub heap_index: Option<u32>,
    pub tiles_mapped: Option<u32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct DirectXBinding {
    pub register: u32,
    pub space: u32,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct VulkanBinding {
    pub binding: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Expectation {
    pub rule: Rule,
    pub actual: String,
    pub expected: String,
    #[serde(rename = "ULPT", default)]
    pub ulps: u64,
    #[serde(default)]
    pub epsilon: f64,
    #[serde(default)]
    pub zero_tolerance: f64,
    pub denorm_mode: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Rule {
    #[serde(rename = "BufferExact")]
    Exact,
    #[serde(rename = "BufferFloatULP")]
    Ulp,
    #[serde(rename = "BufferFloatEpsilon")]
    Epsilon,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PushConstants {
    pub values: Vec<PushedValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PushedValue {
    pub format: Format,
    pub offset: usize,
    pub data: Written,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Dispatch {
    pub dispatch_group_count: Option<[u32; 3]>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Settings {
    pub direct_x: DirectXSettings,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct DirectXSettings {
    pub root_parameters: Vec<RootParameter>,
}

/// Root constants have a name, a root descriptor has a view, and a table has neither.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RootParameter {
    pub name: Option<String>,
    pub resource: Option<View>,
}
