//! An input is an archive or a patch whose checksums are mended first, or else a reflection.

#![no_main]

use bake_cache::write::archive::seal;
use bake_cache::{Library, Reflection, Target, d3d12, vulkan};

const BASE: &[u8] = include_bytes!("../../tests/fixtures/archive-1/base.shaders");
const BODY_START: usize = 56;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(reflection) = serde_json::from_slice(input) {
        return use_reflection(&reflection);
    }
    let _ = Library::from_bytes(input.to_vec());
    let mended = seal(input.get(BODY_START..).unwrap_or_default());
    let library = Library::from_bytes(mended.clone()).or_else(|_| {
        let mut base = Library::from_bytes(BASE)?;
        base.mount_bytes(mended).map(|()| base)
    });
    let Ok(library) = library else { return };
    library.verify().expect("the checksums were mended");
    let _ = library.find("s7", "main", &[("FOG", "true")], Target::Msl);
    let _ = library.find("none", "main", &[], Target::Spirv);
    for it in library.outputs().take(24) {
        if let Ok(shader) = library.find(it.name, it.entry, &it.variant, it.target) {
            use_reflection(shader.reflection());
        }
    }
});

fn use_reflection(reflection: &Reflection) {
    let blocks = reflection.resources.iter().filter_map(|resource| resource.block.as_ref());
    std::hint::black_box(blocks.flat_map(|block| &block.members).map(|it| it.ty.size()).max());
    let _ = vulkan::PipelineLayout::new([reflection]);
    let _ = vulkan::Requirements::new([reflection]);
    let _ = d3d12::RootSignature::new([reflection]).map(|signature| signature.to_hlsl());
}
