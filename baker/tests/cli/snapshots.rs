//! Small shaders with their text for each target checked in, so that a diff shows what a change does.
//!
//! They show that an output has changed, and not that it is right. `cargo xtask snapshots` rewrites
//! them.

use std::fs;
use std::path::Path;

use bake_cache::Target;

use crate::project::{Project, files_in};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots");
const DXC_VERSION: &str = "dxc-version.txt";

#[test]
fn each_output_is_as_its_snapshot() {
    let Some(_) = bake_judges::dxc() else { return };
    let (shaders, expected) =
        (Path::new(FOLDER).join("shaders"), Path::new(FOLDER).join("expected"));
    let project = Project::empty();
    let mut names = files_in(&shaders);
    names.iter().for_each(|name| _ = project.write(name, fs::read(shaders.join(name)).unwrap()));
    names.retain(|name| name != "bake.toml");
    project.run(&[]).exits(0);

    let library = project.library();
    let dxc = project.spirv("linked_ps.hlsl", &[]).reflection().compiler.clone() + "\n";
    let mut texts = vec![(DXC_VERSION.to_owned(), dxc.clone())];
    for name in &names {
        let targets = Target::ALL.iter().filter(|&&it| library.find(name, "main", &[], it).is_ok());
        for target in targets {
            let run = project.run(&["show", name, "--code", "--target", target.name()]);
            texts.push((format!("{name}.{target}.txt"), run.exits(0).stdout.clone()));
        }
    }
    if std::env::var_os("BAKE_UPDATE_SNAPSHOTS").is_some() {
        fs::remove_dir_all(&expected).and_then(|()| fs::create_dir(&expected)).unwrap();
        texts.iter().for_each(|(file, text)| fs::write(expected.join(file), text).unwrap());
    }

    let read = |file: &str| fs::read_to_string(expected.join(file)).ok();
    let mut stale = files_in(&expected);
    stale.retain(|file| !texts.iter().any(|(made, _)| made == file));
    // Another DXC compiles HLSL and prints DXIL in other ways.
    if read(DXC_VERSION) != Some(dxc) {
        assert!(!bake_judges::in_ci(), "the snapshots were made with another DXC");
        texts.retain(|(file, _)| !file.contains("hlsl") && !file.contains("dx"));
    }
    stale.extend(
        texts.into_iter().filter(|(file, text)| read(file).as_ref() != Some(text)).map(|it| it.0),
    );
    assert!(stale.is_empty(), "run `cargo xtask snapshots` and read the diff of {stale:#?}");
}
