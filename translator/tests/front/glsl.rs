use bake_interface::Stage::{self, Fragment, Vertex};
use bake_translator::VULKAN;
use bake_translator::{FoundEntry, Version};
use rspirv::spirv::{Decoration, Op};

use crate::project::{Project, assert_says, place};

fn project(body: &str) -> Project {
    Project::new(&[("a.glsl", format!("#version 460\n{body}"))])
}

#[test]
fn every_stage_compiles() {
    for &stage in Stage::ALL.iter().filter(|&&stage| stage != Stage::Library) {
        let head = match stage {
            Stage::Geometry => "layout(points) in; layout(points, max_vertices = 1) out;",
            Stage::TessControl => "layout(vertices = 3) out;",
            Stage::TessEval => "layout(triangles) in;",
            Stage::Mesh => "layout(triangles, max_vertices = 3, max_primitives = 1) out;",
            _ => "",
        };
        let (extension, body) = match stage {
            Stage::Task => ("mesh_shader", "EmitMeshTasksEXT(1, 1, 1);"),
            Stage::Mesh => ("mesh_shader", ""),
            _ => ("ray_tracing", ""),
        };
        let source =
            format!("#extension GL_EXT_{extension} : require\n{head}\nvoid main() {{ {body} }}");
        assert_eq!(project(&source).compile("a.glsl", stage).all(Op::EntryPoint).count(), 1);
    }
}

#[test]
fn discard_leaves_the_shader_on_every_vulkan() {
    for (minor, spirv) in [(0, 0), (1, 3), (2, 5), (3, 6), (4, 6)] {
        let mut project = project("void main() { if (gl_FragCoord.x < 1.0) discard; }");
        project.options.values.set(VULKAN, [Version(1, minor)]);
        let module = project.compile("a.glsl", Fragment);
        assert_eq!(module.words[1], 0x1_0000 | spirv << 8);
        assert!(module.has(Op::Kill) || module.has(Op::TerminateInvocation));
    }
}

#[test]
fn invariant_all_is_kept() {
    let mut project =
        project("#pragma STDGL invariant(all)\nvoid main() { gl_Position = vec4(1); }");
    assert!(project.compile("a.glsl", Vertex).mentions(Decoration::Invariant));
}

#[test]
fn an_integer_from_a_macro_can_be_swizzled() {
    let mut project = project("#define N 3\nvoid main() { gl_Position = vec4(N.xxx, 1.5.x); }");
    assert!(project.compile("a.glsl", Vertex).has_float(3.0));
}

#[test]
fn any_void_function_can_be_the_entry_point() {
    let source =
        "void other() { gl_Position = vec4(2.5); }\nvoid main() { gl_Position = vec4(3.5); }";
    let mut project = project(source);
    project.entry = "other";
    let module = project.compile("a.glsl", Vertex);
    assert!(module.has_float(2.5) && !module.has_float(3.5));
    assert_eq!(module.all(Op::EntryPoint).next().unwrap().operands[2], "other".into());

    project.entry = "absent";
    assert_says(&project.error("a.glsl", Vertex), "`main`, `other`");
}

#[test]
fn pragma_shader_stage_gives_the_stage() {
    let main = |stage| Some(vec![FoundEntry { name: "main".into(), stage }]);
    assert_eq!(project("void main() {}").entries("a.glsl").value, main(None));

    let mut project = project(
        "#if 0\n#pragma shader_stage(vertex)\n#else\n#pragma shader_stage(fragment)\n#endif\nvoid main() {}",
    );
    assert_eq!(project.entries("a.glsl").value, main(Some(Fragment)));
    project.compile("a.glsl", Fragment);
    assert_eq!(place(&project.error("a.glsl", Vertex)), "a.glsl:5:22");
}

#[test]
fn a_header_is_not_a_shader() {
    assert_says(&Project::new(&[("a.glsl", "float f();")]).error("a.glsl", Vertex), "#version");
    assert_says(&project("float f();").error("a.glsl", Vertex), "header");
}
