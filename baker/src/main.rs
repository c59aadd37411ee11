#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

bake_translator::hook_glslang!();

fn main() -> std::process::ExitCode {
    bake_cli::main()
}

/// Takes the place of the check that SPIRV-Tools makes after each pass, which builds every analysis
/// again. Only `CXXFLAGS` can compile that out, and `cargo install --git` takes none from this
/// repository. So `build.rs` has the linker send its calls here.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
// SAFETY: only the linker's `--wrap` makes this name, and the call passes only an object's address.
#[unsafe(export_name = concat!("__wrap_", env!("BAKE_SLOW_CHECK")))]
extern "C" fn is_consistent(_context: *const std::ffi::c_void) -> bool {
    true
}
