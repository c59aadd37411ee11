//! Reads the root signature in DXC's container, which says where a test's root parameters go.

use bake_interface::Compare;
use bake_runner::{Address, Contents, Filter};

use super::pipeline::DirectXBinding;

const TABLE: u32 = 0;
const WORDS_IN_PARAMETER: usize = 3;
const WORDS_IN_SAMPLER: usize = 13;

/// In the order of `D3D12_TEXTURE_ADDRESS_MODE` and `D3D12_COMPARISON_FUNC`, which start at 1.
const ADDRESSES: [Address; 5] =
    [Address::Repeat, Address::Mirror, Address::Clamp, Address::Border, Address::MirrorOnce];
const COMPARISONS: [Compare; 8] = [
    Compare::Never,
    Compare::Less,
    Compare::Equal,
    Compare::LessEqual,
    Compare::Greater,
    Compare::NotEqual,
    Compare::GreaterEqual,
    Compare::Always,
];

#[derive(Default)]
pub struct Signature {
    /// The register of each parameter that is not a table.
    pub parameters: Vec<Option<DirectXBinding>>,
    pub samplers: Vec<(DirectXBinding, Contents)>,
}

pub fn read(container: &[u8]) -> Option<Signature> {
    let words = Vec::from_iter(container.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let (&count, offsets) = words.get(7..)?.split_first()?;
    let mut parts = offsets.get(..count as usize)?.iter().filter_map(|&it| after(&words, it));
    let part = parts.find(|part| part.starts_with(&[u32::from_le_bytes(*b"RTS0")]))?.get(2..)?;
    let &[_, parameter_count, parameters, sampler_count, samplers] = part.first_chunk()?;

    let parameter = |&[kind, _, offset]: &[u32; WORDS_IN_PARAMETER]| {
        let &[register, space] = after(part, offset)?.first_chunk()?;
        (kind != TABLE).then_some(DirectXBinding { register, space })
    };
    let parameters = after(part, parameters)?.as_chunks().0.iter().take(parameter_count as usize);
    let samplers = after(part, samplers)?.as_chunks().0.iter().take(sampler_count as usize);
    Some(Signature {
        parameters: parameters.map(parameter).collect(),
        samplers: samplers.map(sampler).collect(),
    })
}

fn after(words: &[u32], offset: u32) -> Option<&[u32]> {
    words.get(offset as usize / 4..)
}

fn sampler(words: &[u32; WORDS_IN_SAMPLER]) -> (DirectXBinding, Contents) {
    let &[filters, u, v, _, bias, _, compare, _, least, most, register, space, _] = words;
    let filter = |bit: u32| Some([Filter::Nearest, Filter::Linear][(filters >> bit & 1) as usize]);
    let mut state = Contents::default();
    (state.mip_filter, state.filter, state.min_filter) = (filter(0), filter(2), filter(4));
    let address = |mode: u32| ADDRESSES.get(mode.wrapping_sub(1) as usize).copied();
    (state.address, state.address_v) = (address(u), address(v));
    state.compare = COMPARISONS.get(compare.wrapping_sub(1) as usize).copied();
    (state.lod, state.lod_bias) = (Some([least, most].map(f32::from_bits)), f32::from_bits(bias));
    (DirectXBinding { register, space }, state)
}
