//! A root signature in HLSL's notation. It holds numbers and keywords only, never a user's name.

use bake_interface::{
    Address, Border, Compare, Filter, HeapKind, Register, RegisterClass, StaticSampler,
};

use super::{
    INPUT_LAYOUT, Parameter, ParameterKind, RESOURCE_HEAP, Range, RootSignature, SAMPLER_HEAP,
    Sampler, Visibility,
};

impl RootSignature {
    /// The string that HLSL's `[RootSignature(…)]` takes, with a line for each part.
    pub fn to_hlsl(&self) -> String {
        let names = [
            (INPUT_LAYOUT, "ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT"),
            (RESOURCE_HEAP, "CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED"),
            (SAMPLER_HEAP, "SAMPLER_HEAP_DIRECTLY_INDEXED"),
        ];
        let set = names.iter().filter(|(flag, _)| self.flags & flag != 0);
        let flags = Vec::from_iter(set.map(|(_, name)| *name)).join(" | ");
        let mut parts = vec![format!("RootFlags({})", if flags.is_empty() { "0" } else { &flags })];
        parts.extend(self.parameters.iter().map(parameter));
        parts.extend(self.static_samplers.iter().map(sampler));
        parts.join(",\n")
    }
}

fn register(register: Register) -> String {
    register.to_string().replace("space", "space = ")
}

fn visibility(visibility: Visibility) -> String {
    format!("visibility = SHADER_VISIBILITY_{}", format!("{visibility:?}").to_uppercase())
}

fn parameter(parameter: &Parameter) -> String {
    let visibility = visibility(parameter.visibility);
    match &parameter.kind {
        ParameterKind::PushConstants { register: at, dwords }
        | ParameterKind::DrawParameters { register: at, dwords } => {
            format!("RootConstants(num32BitConstants = {dwords}, {}, {visibility})", register(*at))
        }
        ParameterKind::Table { register: at, .. } => {
            format!("SRV({}, {visibility})", register(*at))
        }
        ParameterKind::Descriptors { ranges, .. } => {
            let ranges: String = ranges.iter().map(|each| range(each, "") + ", ").collect();
            format!("DescriptorTable({ranges}{visibility})")
        }
        ParameterKind::Heap { kind, ranges } => {
            let data = if *kind == HeapKind::Samplers { "" } else { " | DATA_VOLATILE" };
            let rest = format!("{data}, offset = 0");
            let ranges: String = ranges.iter().map(|each| range(each, &rest) + ", ").collect();
            format!("DescriptorTable({ranges}{visibility})")
        }
    }
}

/// `rest` follows the flags of an unbounded range.
fn range(range: &Range, rest: &str) -> String {
    let kind = match range.register.class {
        RegisterClass::B => "CBV",
        RegisterClass::T => "SRV",
        RegisterClass::U => "UAV",
        RegisterClass::S => "Sampler",
    };
    let count = match range.count.fixed() {
        Some(1) => String::new(),
        Some(count) => format!(", numDescriptors = {count}"),
        None => ", numDescriptors = unbounded, flags = DESCRIPTORS_VOLATILE".into(),
    };
    format!("{kind}({}{count}{rest})", register(range.register))
}

fn sampler(sampler: &Sampler) -> String {
    let state = &sampler.state;
    let mut parts = vec![register(sampler.register), format!("filter = {}", filter(state))];
    for (axis, address) in ["U", "V", "W"].into_iter().zip(state.address) {
        let mode = match address {
            Address::Mirror => "MIRROR",
            Address::Clamp => "CLAMP",
            Address::Border => "BORDER",
            _ => "WRAP",
        };
        parts.push(format!("address{axis} = TEXTURE_ADDRESS_{mode}"));
    }
    parts.extend(state.anisotropy.map(|most| format!("maxAnisotropy = {most}")));
    parts.extend(state.compare.map(|how| format!("comparisonFunc = COMPARISON_{}", compare(how))));
    let border = match state.border {
        Border::OpaqueBlack => "OPAQUE_BLACK",
        Border::OpaqueWhite => "OPAQUE_WHITE",
        _ => "TRANSPARENT_BLACK",
    };
    parts.push(format!("borderColor = STATIC_BORDER_COLOR_{border}"));
    format!("StaticSampler({}, {})", parts.join(", "), visibility(sampler.visibility))
}

fn filter(state: &StaticSampler) -> String {
    let blend = match (state.filter == Filter::Linear, state.mip_filter == Filter::Linear) {
        _ if state.anisotropy.is_some() => "ANISOTROPIC",
        (true, true) => "MIN_MAG_MIP_LINEAR",
        (true, false) => "MIN_MAG_LINEAR_MIP_POINT",
        (false, true) => "MIN_MAG_POINT_MIP_LINEAR",
        (false, false) => "MIN_MAG_MIP_POINT",
    };
    format!("FILTER_{}{blend}", if state.compare.is_some() { "COMPARISON_" } else { "" })
}

fn compare(compare: Compare) -> &'static str {
    match compare {
        Compare::Never => "NEVER",
        Compare::Less => "LESS",
        Compare::Equal => "EQUAL",
        Compare::LessEqual => "LESS_EQUAL",
        Compare::Greater => "GREATER",
        Compare::NotEqual => "NOT_EQUAL",
        Compare::GreaterEqual => "GREATER_EQUAL",
        _ => "ALWAYS",
    }
}
