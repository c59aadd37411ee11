//! Hashes this crate's sources, so that another build of bake never trusts this one's records.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = blake3::Hasher::new();
    for file in walkdir::WalkDir::new("src").sort_by_file_name() {
        let file = file?;
        if file.path().extension().is_some_and(|extension| extension == "rs") {
            hasher.update(std::fs::read_to_string(file.path())?.replace("\r\n", "\n").as_bytes());
        }
    }
    // The compilers' build scripts see the same variable.
    println!("cargo::rerun-if-env-changed=CXXFLAGS");
    if !std::env::var("CXXFLAGS").is_ok_and(|flags| flags.contains("-USPIRV_CHECK_CONTEXT")) {
        println!("cargo::rustc-env=BAKE_HAS_SLOW_CHECKS=1");
    }
    println!("cargo::rustc-env=BAKE_SOURCES_HASH={}", hasher.finalize());
    Ok(())
}
