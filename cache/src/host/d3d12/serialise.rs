//! A root signature as the bytes that `CreateRootSignature` takes.
//!
//! They are a container with one part, `RTS0`, in which offsets count from the part's start:
//!
//! ```text
//! header | a record for each parameter | each parameter's contents | the static samplers
//! ```

use bake_interface::{Address, Border, Compare, Filter, RegisterClass, container};

use super::{Parameter, ParameterKind, Range, RootSignature, Sampler};

const VERSION_1_1: u32 = 2;
const HEADER_SIZE: u32 = 24;
const PARAMETER_SIZE: u32 = 12;
const UNBOUNDED: u32 = u32::MAX;
/// The offset of a range that follows the one before it.
const APPENDED: u32 = u32::MAX;
const DESCRIPTORS_VOLATILE: u32 = 1;
const DATA_VOLATILE: u32 = 2;

impl RootSignature {
    /// What `D3D12SerializeVersionedRootSignature` would give, for `CreateRootSignature`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (count, samplers) = (self.parameters.len() as u32, self.static_samplers.len() as u32);
        let (mut records, mut contents) = (Vec::new(), Vec::new());
        let end =
            |contents: &[u32]| HEADER_SIZE + PARAMETER_SIZE * count + 4 * contents.len() as u32;
        for parameter in &self.parameters {
            let (ty, words) = parameter_words(parameter, end(&contents));
            records.extend([ty, parameter.visibility as u32, end(&contents)]);
            contents.extend(words);
        }
        let header = [VERSION_1_1, count, HEADER_SIZE, samplers, end(&contents), self.flags];
        let samplers = self.static_samplers.iter().flat_map(sampler_words);
        let words = header.into_iter().chain(records).chain(contents).chain(samplers);
        container::assemble(&[(*b"RTS0", &Vec::from_iter(words.flat_map(u32::to_le_bytes)))])
    }
}

/// Its `D3D12_ROOT_PARAMETER_TYPE`, and its contents, which start at `offset`.
fn parameter_words(parameter: &Parameter, offset: u32) -> (u32, Vec<u32>) {
    const TABLE: u32 = 0;
    const CONSTANTS: u32 = 1;
    const SRV: u32 = 3;
    let table = |ranges: &[Range], is_heap| {
        let words = ranges.iter().flat_map(|range| range_words(range, is_heap));
        (TABLE, [ranges.len() as u32, offset + 8].into_iter().chain(words).collect())
    };
    match &parameter.kind {
        ParameterKind::PushConstants { register, dwords }
        | ParameterKind::DrawParameters { register, dwords } => {
            (CONSTANTS, vec![register.index, register.space, *dwords])
        }
        ParameterKind::Table { register, .. } => (SRV, vec![register.index, register.space, 0]),
        ParameterKind::Descriptors { ranges, .. } => table(ranges, false),
        ParameterKind::Heap { ranges, .. } => table(ranges, true),
    }
}

fn range_words(Range { register, count, .. }: &Range, is_heap: bool) -> [u32; 6] {
    let ty = match register.class {
        RegisterClass::T => 0,
        RegisterClass::U => 1,
        RegisterClass::B => 2,
        RegisterClass::S => 3,
    };
    let flags = match count.fixed() {
        Some(_) => 0,
        None if is_heap && register.class != RegisterClass::S => {
            DESCRIPTORS_VOLATILE | DATA_VOLATILE
        }
        None => DESCRIPTORS_VOLATILE,
    };
    let offset = if is_heap { 0 } else { APPENDED };
    [ty, count.fixed().unwrap_or(UNBOUNDED), register.index, register.space, flags, offset]
}

/// What the sampler leaves open has the default of HLSL's `StaticSampler`.
fn sampler_words(Sampler { register, state, visibility }: &Sampler) -> Vec<u32> {
    const MIP_LINEAR: u32 = 0x1;
    const MIN_MAG_LINEAR: u32 = 0x14;
    const ANISOTROPIC: u32 = 0x55;
    const COMPARISON: u32 = 0x80;
    let bits = [
        (state.mip_filter == Filter::Linear, MIP_LINEAR),
        (state.filter == Filter::Linear, MIN_MAG_LINEAR),
        (state.anisotropy.is_some(), ANISOTROPIC),
        (state.compare.is_some(), COMPARISON),
    ];
    let filter = bits.into_iter().filter(|bit| bit.0).fold(0, |all, (_, bit)| all | bit);
    let [u, v, w] = state.address.map(|address| match address {
        Address::Mirror => 2,
        Address::Clamp => 3,
        Address::Border => 4,
        _ => 1,
    });
    let comparison = match state.compare.unwrap_or(Compare::LessEqual) {
        Compare::Never => 1,
        Compare::Less => 2,
        Compare::Equal => 3,
        Compare::LessEqual => 4,
        Compare::Greater => 5,
        Compare::NotEqual => 6,
        Compare::GreaterEqual => 7,
        _ => 8,
    };
    let border = match state.border {
        Border::OpaqueBlack => 1,
        Border::OpaqueWhite => 2,
        _ => 0,
    };
    let anisotropy = state.anisotropy.unwrap_or(16);
    let [bias, least_level, most_level] = [0.0, 0.0, f32::MAX].map(f32::to_bits);
    let mut words = vec![filter, u, v, w, bias, anisotropy, comparison, border];
    words.extend([least_level, most_level, register.index, register.space, *visibility as u32]);
    words
}
