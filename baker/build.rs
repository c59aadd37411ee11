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
    println!("cargo::rustc-env=BAKE_SOURCES_HASH={}", hasher.finalize());
    Ok(())
}
