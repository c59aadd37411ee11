//! Mends the faults in SPIRV-Cross's text that no change to its input avoids.

use super::fences::FENCE_FUNCTION;

/// SPIRV-Cross writes no fence outside a threadgroup, so an empty function stands in for it.
pub fn fill_fence_function(text: &str) -> String {
    let start = format!("void {FENCE_FUNCTION}()\n{{\n");
    let flags = "mem_flags::mem_device | mem_flags::mem_texture";
    let fence = format!("atomic_thread_fence({flags}, memory_order_seq_cst, thread_scope_device)");
    text.replacen(&start, &format!("{start}    {fence};\n"), 1)
}

/// Mends SPIRV-Cross's own functions, in which no name is the user's.
pub fn mend_helpers(text: &str) -> String {
    let mends = [
        // The identity of a clustered maximum. For floats, `min` is the least positive one.
        ("return numeric_limits<T>::min();", "return numeric_limits<T>::lowest();"),
        // A precise product, to which adding 0 would cost the sign of -0.
        ("return fma(l, r, T(0));", "return fma(l, r, T(-0.0));"),
    ];
    mends.into_iter().fold(text.into(), |text, (wrong, right)| text.replace(wrong, right))
}

/// Aliases share one `void*` argument, which takes the qualifiers of whichever comes first. Each
/// alias states its own, and a heap's would not convert.
pub fn plain_alias_pointers(text: String) -> String {
    let qualified = ["volatile device", "coherent device", "volatile const device"];
    qualified.into_iter().fold(text, |text, space| {
        let plain = space.split_once(' ').map_or(space, |(_, rest)| rest);
        text.replace(&format!("{space} void* spvBuffer"), &format!("{plain} void* spvBuffer"))
    })
}

/// SPIRV-Cross puts the draw index in buffer 19, which bake keeps for vertex buffers.
pub fn move_draw_index(text: &str, index: u32) -> String {
    text.replace("spvDrawIndex [[buffer(19)]]", &format!("spvDrawIndex [[buffer({index})]]"))
}

/// For clip distances outside a block, as HLSL's are, SPIRV-Cross declares every vertex's in each
/// vertex, gives the members one name, and never copies them to the `[[clip_distance]]` member.
pub fn mend_mesh_clip_distances(text: &str) -> String {
    let mend = |line: &str| {
        let (indent, code) = line.split_at(line.len() - line.trim_start().len());
        if let Some(lengths) = code.strip_prefix("float gl_ClipDistance [[clip_distance]] [") {
            let length = lengths.split_once("][")?.1;
            Some(format!("{indent}float gl_ClipDistance [[clip_distance]] [{length}"))
        } else if let Some(rest) = code.strip_prefix("float gl_ClipDistance [[user(clip") {
            let index = rest.strip_suffix(")]];")?;
            Some(format!("{indent}float gl_ClipDistance_{index} [[user(clip{rest}"))
        } else {
            let rest = code.strip_prefix("spvV.gl_ClipDistance_")?;
            let index = rest.strip_suffix(" = gl_ClipDistance[spvVI];")?;
            let members = format!("spvV.gl_ClipDistance[{index}] = spvV.gl_ClipDistance_{index}");
            Some(format!("{indent}{members} = gl_ClipDistance[spvVI][{index}];"))
        }
    };
    text.lines().map(|line| mend(line).unwrap_or_else(|| line.into()) + "\n").collect()
}

/// A mesh's array or matrix output becomes one member for each element, and each is then assigned
/// the whole.
///
/// ```text
/// spvV.m_0 = m[spvVI];  ->  spvV.m_0 = m[spvVI][0];
/// spvV.m_1 = m[spvVI];      spvV.m_1 = m[spvVI][1];
/// ```
pub fn index_mesh_outputs(text: &str) -> String {
    fn source(line: &str) -> Option<&str> {
        let (member, source) = line.trim_start().split_once(" = ")?;
        let is_copy = member.starts_with("spvV.") || member.starts_with("spvP.");
        (is_copy && !member.starts_with("spvV.gl_")).then_some(source)
    }
    let lines: Vec<&str> = text.lines().collect();
    let mut mended = String::with_capacity(text.len());
    for run in lines.chunk_by(|one, next| source(one).is_some() && source(one) == source(next)) {
        for (index, line) in run.iter().enumerate() {
            match run.len() {
                1 => mended += line,
                _ => mended += &format!("{}[{index}];", line.trim_end_matches(';')),
            }
            mended.push('\n');
        }
    }
    mended
}
