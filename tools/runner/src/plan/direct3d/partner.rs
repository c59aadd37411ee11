//! Writes the HLSL of a vertex shader that feeds a later stage.
//!
//! Direct3D links stages by row and column, and DXC puts each output in the first place where it
//! fits. So the outputs are declared in the order of their places, and padding fills every gap.

use crate::number::{Encoding, Kind};
use crate::spirv::partners::Feed;

fn scalar(encoding: Encoding) -> &'static str {
    match encoding.kind {
        Kind::Float => "float",
        Kind::Signed => "int",
        _ => "uint",
    }
}

pub fn vertex_shader(mut feeds: Vec<Feed>) -> String {
    let place = |(slot, _): &Feed| 4 * slot.location + slot.component;
    feeds.sort_by_key(place);
    let (mut members, mut body) = (String::new(), String::new());
    let (mut next, mut last_scalar) = (0, "float");
    for feed @ (slot, values) in &feeds {
        let (at, scalar) = (place(feed), scalar(slot.encoding));
        for gap in next..at {
            // Vulkan, beneath vkd3d, allows one type of number in a row.
            let ty = if gap / 4 == slot.location { scalar } else { last_scalar };
            members += &format!("nointerpolation {ty} gap{gap} : BAKE_GAP{gap};\n");
        }
        (next, last_scalar) = (at + slot.width, scalar);

        let ty = format!("{scalar}{}", slot.width);
        let mode = if slot.builtin.is_some() { "" } else { "nointerpolation " };
        members += &format!("{mode}{ty} at{at} : {};\n", slot.name);
        let bits = values.iter().flatten().map(|&it| format!("{}u", slot.encoding.bits(it) as u32));
        let (bits, width, count) = (Vec::from_iter(bits).join(", "), slot.width, values.len());
        body += &format!("const uint{width} bits{at}[{count}] = {{ {bits} }};\n");
        body += &format!("outputs.at{at} = as{scalar}(bits{at}[vertex]);\n");
    }
    format!(
        "struct Outputs {{\n{members}}};\nOutputs main(uint vertex : SV_VertexID) {{\n\
         Outputs outputs = (Outputs)0;\n{body}return outputs;\n}}\n"
    )
}
