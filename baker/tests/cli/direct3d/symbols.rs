//! `--symbols` keeps the source out of what ships, and in PDBs that DXC's own reader opens.

use bake_cache::{Library, Target};
use memchr::memmem;

use crate::project::{Project, Run, files_in, fragment};

const SECRET: &str = "a trade secret";

fn project() -> Project {
    let project = Project::new(
        "[[shader]]\npath = 'a.frag'\n[[shader]]\npath = 'b_ps.hlsl'
        [[shader]]\npath = 'c_ps.hlsl'\nlayout = 'tables'
        [layout.tables.set.0]\nbindless = true\nbindings = [{ name = 'map', slot = 0 }]",
    );
    project.write("shared.h", format!("float halved(float x) {{ return x * 0.5; }} // {SECRET}\n"));
    project.write("a.frag", fragment("#include \"shared.h\"", "halved(gl_FragCoord.x)"));
    let hlsl = "#include \"shared.h\"\nTexture2D map : register(t0);
        float4 main(float4 p : SV_Position) : SV_Target { return halved(map[p.xy].x); }";
    project.write("b_ps.hlsl", hlsl).write("c_ps.hlsl", hlsl);
    project
}

fn holds(bytes: &[u8], text: &str) -> bool {
    memmem::find(bytes, text.as_bytes()).is_some()
}

#[test]
fn each_packed_shader_names_a_pdb_that_has_its_hash_and_source() {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    let project = project();
    project.run(&["pack", "-o", "game.shaders", "--symbols", "symbols"]).exits(0);
    let (archive, names) =
        (Library::open(project.path("game.shaders")).unwrap(), files_in(&project.path("symbols")));
    assert_eq!(names.len(), 3, "{names:?}");
    for file in ["a.frag", "b_ps.hlsl", "c_ps.hlsl"] {
        for &target in Target::ALL {
            let shader = archive.find(file, "main", &[], target).unwrap();
            let leaks =
                [SECRET, file, "shared.h", "halved", "ILDB"].map(|it| holds(shader.code(), it));
            assert_eq!(leaks, [false; 5], "{file} as {target}");
        }
        let shader = archive.find(file, "main", &[], Target::Dxil).unwrap();
        validator.validate(shader.code()).unwrap();
        let listing = validator.disassemble(shader.code());
        assert!(
            !listing.contains("!dbg") && !listing.contains("halved") && !listing.contains("%map"),
            "{listing}"
        );
        let field =
            |label| listing.lines().find_map(|line| line.strip_prefix(label)).expect(label).trim();
        let (name, hash) = (field("; shader debug name:"), field("; shader hash:"));
        assert_eq!(name, format!("{hash}.pdb"));

        let path = format!("symbols/{name}");
        let read = validator.read_pdb(&project.path(&path)).unwrap();
        assert!(read.starts_with(hash) && read.contains(SECRET), "{read}");
        assert!(validator.disassemble(&project.read(&path)).contains("; line:1 "));
    }
}

#[test]
fn an_export_s_other_targets_are_as_without_symbols_and_old_pdbs_stay() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project();
    project.run(&["export", "plain"]).exits(0);
    let export = ["export", "out", "--symbols", "symbols"];
    assert_eq!(project.json(&export).counts(), [3, 6, 0, 0]);
    for file in files_in(&project.path("out")) {
        let bytes = project.read(&format!("out/{file}"));
        assert!(!holds(&bytes, SECRET), "{file}");
        assert!(
            file.contains(".dxil") || bytes == project.read(&format!("plain/{file}")),
            "{file}"
        );
    }

    std::fs::remove_dir_all(project.path("symbols")).unwrap();
    assert_eq!(project.json(&export).counts(), [0, 9, 0, 0]);
    project.write("a.frag", fragment("", "3")).run(&export).exits(0);
    let names = files_in(&project.path("symbols"));
    assert_eq!(names.len(), 4, "{names:?}");

    names.iter().for_each(|name| _ = project.write(&format!("symbols/{name}"), "mine"));
    project.run(&export).exits(1).says("it is not a PDB that bake wrote");
}

#[test]
fn a_bake_with_symbols_is_verified_with_the_same_flag() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project();
    project.run(&["export", "out", "--symbols", "symbols"]).exits(0);
    project.run(&["verify", "--rebuild", "--symbols", "elsewhere"]).exits(0);
    assert!(!project.path("elsewhere").exists());
}

#[test]
fn glsl_is_packed_although_dxc_is_broken() {
    let project = Project::new("[[shader]]\npath = 'a.frag'");
    project.write("a.frag", fragment("", "1")).write("broken.dll", "no library");
    let pack =
        |dxc| Run::of(project.command(&["pack", "-o", "a"]).env("BAKE_DXC", project.path(dxc)));
    pack("broken.dll").exits(0).says("was not validated");
    pack("missing.dll").exits(0);
}
