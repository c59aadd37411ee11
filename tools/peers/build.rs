//! Has the linker wrap a function of glslang's, for `bake_translator::hook_glslang`.

const GLSLANG_HOOK: &str = "_ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap={GLSLANG_HOOK}");
    }
}
