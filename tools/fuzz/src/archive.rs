//! An input is an archive or a patch whose checksums are mended first, or else a reflection.
//! It is also taken as code to transform, and as what each transform gave.

use bake_cache::write::archive::{Transform, seal};
use bake_cache::{Library, Reflection, Target, d3d12, vulkan};

/// One for each format.
const BASES: [&[u8]; 2] = [
    include_bytes!("../../../cache/tests/fixtures/archive-1/base.shaders"),
    include_bytes!("../../../cache/tests/fixtures/archive-2/base.shaders"),
];
const BODY_START: usize = 56;

pub fn run(input: &[u8]) -> bool {
    transform(input);
    if let Ok(reflection) = serde_json::from_slice(input) {
        use_reflection(&reflection);
        return true;
    }
    let _ = Library::from_bytes(input.to_vec());
    let version = if input.get(8) == Some(&1) { 1 } else { 2 };
    let mended = seal(input.get(BODY_START..).unwrap_or_default(), version);
    let library = Library::from_bytes(mended.clone()).or_else(|_| {
        let mut base = Library::from_bytes(BASES[usize::from(version) - 1])?;
        base.mount_bytes(mended).map(|()| base)
    });
    let Ok(library) = library else { return false };
    library.verify().expect("the checksums were mended");
    let _ = library.find("s7", "main", &[("FOG", "true")], Target::Msl);
    let _ = library.find("none", "main", &[], Target::Spirv);
    for it in library.outputs().take(24) {
        if let Ok(shader) = library.find(it.name, it.entry, &it.variant, it.target) {
            use_reflection(shader.reflection());
        }
    }
    true
}

fn transform(input: &[u8]) {
    std::hint::black_box(Transform::apply(input));
    for transform in [Transform::Spirv, Transform::Dxil, Transform::Text, Transform::Json] {
        std::hint::black_box(transform.restore(input, 4 * input.len()));
    }
}

fn use_reflection(reflection: &Reflection) {
    let blocks = reflection.resources.iter().filter_map(|resource| resource.block.as_ref());
    std::hint::black_box(blocks.flat_map(|block| &block.members).map(|it| it.ty.size()).max());
    let _ = vulkan::PipelineLayout::new([reflection]);
    let _ = vulkan::Requirements::new([reflection]);
    let _ = d3d12::RootSignature::new([reflection]).map(|signature| signature.to_hlsl());
}
