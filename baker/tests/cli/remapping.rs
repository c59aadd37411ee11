//! A layout's keys: where they put things on Metal, which cannot run here, and their mistakes.

use bake_cache::{MetalClass, Place, Shader, Target};

use crate::project::Project;

const SHADER: &str = "#version 460
    #extension GL_EXT_nonuniform_qualifier : require
    layout(set = 0, binding = 0) uniform View { vec4 tint; };
    layout(set = 0, binding = 1) uniform sampler2D unused[3];
    layout(set = 0, binding = 2) uniform sampler2D albedo;
    layout(set = 1, binding = 0) readonly buffer Lights { vec4 lights[]; };
    layout(set = 1, binding = 2) uniform Bones { vec4 bone; };
    layout(set = 1, binding = 3) uniform sampler2DShadow shadow;
    layout(set = 1, binding = 4) uniform texture2D pages[];
    layout(set = 2, binding = 0) uniform sampler smoothing;
    layout(push_constant) uniform Push { vec2 uv; };
    layout(location = 0) out vec4 colour;
    void main() {
        colour = tint * texture(albedo, uv) + lights[lights.length() - 1] + bone + texture(shadow, vec3(uv, 0))
            + texture(sampler2D(pages[int(uv.x)], smoothing), uv);
    }";

fn project(layout: &str) -> Project {
    let project = Project::new(&format!(
        "[[shader]]\npath = \"a.frag\"\nlayout = \"l\"\n[layout.l]\nheap_set = 5\n{layout}"
    ));
    project.write("a.frag", SHADER);
    project
}

/// Bakes, has each target's judge accept the code, and gives Metal's with its text.
#[track_caller]
fn metal(layout: &str) -> (Shader, String) {
    let project = project(layout);
    project.run(&[]).exits(0);
    let find = |target| project.library().find("a.frag", "main", &[], target).unwrap();
    let (shader, text) =
        (find(Target::Msl), String::from_utf8(find(Target::Msl).code().into()).unwrap());
    bake_judges::spirv_tools().inspect(|judge| judge.validate(find(Target::Spirv).code()).unwrap());
    bake_judges::dxil_validator()
        .inspect(|judge| judge.validate(find(Target::Dxil).code()).unwrap());
    bake_judges::msl_checker().inspect(|judge| judge.validate(shader.code()).expect(&text));
    (shader, text)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

const SIZED: &str = "{ name = \"Lights\", sized = true }";

#[test]
fn metal_reads_each_kind_of_entry_at_its_slot() {
    let (shader, text) = metal(
        r#"[layout.l.set.1]
        bindless = true
        bindings = [
          { name = "Lights", slot = 5, sized = true },
          { name = "Bones", slot = 3, dynamic = true },
          { name = "shadow", slot = 2, sampler = { compare = "greater", address = ["clamp", "border", "mirror"], border = "opaque_white" } },
          { name = "pages", heap = true },
        ]
        [layout.l.set.2]
        bindless = true
        start = { push_constant = 8 }
        bindings = [{ name = "smoothing", slot = 9 }]"#,
    );
    assert_has(
        &text,
        &[
            "bake_table1 [[buffer(0)]]",
            "bake_table2 [[buffer(1)]]",
            "bake_dynamic_table [[buffer(2)]]",
        ],
    );
    assert_has(
        &text,
        &[
            "[bake_table1.at[5u].x]",
            "bake_table1.at[5u].y",
            "bake_table1.at[6u].x",
            "[bake_table1.at[2u].x]",
        ],
    );
    assert_has(
        &text,
        &[
            "[bake_dynamic_table.at[3u].x]",
            "bake_dynamic_table.at[3u].y",
            ".uv.x)].sample(",
            ".bake_table2_start + 9u]",
        ],
    );
    assert_has(
        &text,
        &[
            "constexpr sampler shadow_sampler(",
            "compare_func::greater",
            "t_address::clamp_to_border",
            "border_color::opaque_white",
        ],
    );
    let reflection = shader.reflection();
    let tables = reflection.tables.iter().map(|table| {
        let entries =
            table.entries.iter().map(|entry| (entry.name.as_str(), entry.slot, entry.sized));
        (table.set, table.dynamic, table.start, Vec::from_iter(entries))
    });
    assert_eq!(
        Vec::from_iter(tables),
        [
            (1, false, None, vec![("shadow", 2, false), ("Lights", 5, true)]),
            (2, false, Some(8), vec![("smoothing", 9, false)]),
            (1, true, None, vec![("Bones", 3, false)]),
        ]
    );
    assert_eq!(reflection.push_constants.as_ref().unwrap().block.size, 16);
    assert_eq!(reflection.resource("shadow").unwrap().sampler_place, Some(Place::Native));
    assert_eq!(reflection.resource("pages").unwrap().place, Place::Heap);
}

#[test]
fn pinned_indices_are_left_out_of_the_ranking() {
    let (_, text) = metal(
        r#"places = { push_constants.msl = 1, buffer_sizes.msl = 2, vertex_buffers = { msl = 4, count = 2 } }
        set.0.bindings = [{ name = "View", msl = 30 }, { name = "albedo", msl = 1, sampler_place.msl = 15 }]
        set.2.bindings = [{ name = "smoothing", sampler = { anisotropy = 4 } }]"#,
    );
    assert_has(
        &text,
        &[
            "[[buffer(1)]]",
            "spvBufferSizeConstants [[buffer(2)]]",
            "[[buffer(30)]]",
            "albedo [[texture(1)]]",
            "albedoSmplr [[sampler(15)]]",
        ],
    );
    // `unused` takes textures 2 to 4; buffers 0, 3 and 6 are free.
    assert_has(
        &text,
        &[
            "shadow [[texture(5)]]",
            "[[buffer(0)]]",
            "[[buffer(3)]]",
            "[[buffer(6)]]",
            "max_anisotropy(4)",
        ],
    );
}

#[test]
fn an_argument_buffer_has_eight_bytes_for_each_declared_id() {
    let (shader, text) = metal("set.0 = { argument_buffer = true, place.msl = 9 }");
    assert_has(
        &text,
        &[
            "spvDescriptorSet0 [[buffer(9)]]",
            "[[id(0)]]",
            "array<texture2d<float>, 6> bake_unused0_1 [[id(1)]]",
            "albedo [[id(7)]]",
            "albedoSmplr [[id(8)]]",
        ],
    );
    let albedo = shader.reflection().resource("albedo").unwrap();
    assert_eq!(
        (albedo.place, albedo.sampler_place),
        (
            Place::ArgumentBufferMember { index: 9, id: 7 },
            Some(Place::ArgumentBufferMember { index: 9, id: 8 })
        )
    );
    assert_eq!(
        shader.reflection().resource("shadow").unwrap().place,
        Place::Argument { class: MetalClass::Texture, index: 0 }
    );
}

#[test]
fn a_moved_resource_takes_the_defaults_and_rules_of_its_new_set() {
    let project = project(&format!(
        "set.0.bindings = [{{ name = \"View\", to_set = 3 }}, {{ name = \"albedo\", to_set = 1 }}]\n\
         set.1 = {{ bindless = true, bindings = [{SIZED}, {{ name = \"albedo\", slot = 30 }}, {{ name = \"pages\", count = 8 }}, {{ name = \"Bones\", bound = true }}] }}"
    ));
    project.run(&[]).exits(0);
    let place = |target, name| {
        project
            .library()
            .find("a.frag", "main", &[], target)
            .unwrap()
            .reflection()
            .resource(name)
            .unwrap()
            .place
    };
    assert_eq!(place(Target::Spirv, "View"), Place::Descriptor { set: 3, binding: 0 });
    assert_eq!(place(Target::Spirv, "Bones"), Place::Descriptor { set: 1, binding: 4 });
    assert!(
        matches!(place(Target::Dxil, "View"), Place::Register(register) if register.to_string() == "b0, space3")
    );
    assert_eq!(place(Target::Msl, "albedo"), Place::Table { set: 1, slot: 30 });
}

#[test]
fn each_mistake_points_at_its_line_and_names_the_declaration() {
    let bindless =
        |rule: &str| format!("[layout.l.set.1]\nbindless = true\nbindings = [{SIZED},\n{rule}]");
    let bound = |rule: &str| format!("[layout.l.set.0]\n\nbindings = [\n{rule}]");
    let mistakes = [
        (bindless("{ name = \"Bones\", slot = 1 }"), 1, "`Lights` and `Bones` both take slot 1"),
        (bindless("{ name = \"shadow\", sized = true }"), 1, "`shadow` is no buffer"),
        (bindless("{ name = \"Bones\", heap = true }"), 1, "`Bones` is no array"),
        (bindless("{ name = \"Bones\", msl = 3 }"), 1, "`Bones` is not bound"),
        (bindless("{ name = \"shadow\", sampler = {} }"), 1, "`shadow` compares depths"),
        (bindless("{ name = \"Bones\", sampler = {} }"), 1, "`Bones` has no sampler"),
        (bindless("{ name = \"Bones\", bound = true, slot = 2 }"), 2, "both `bound` and `slot`"),
        (bindless("{ name = \"Bone\", slot = 2 }"), 2, "matches no resource"),
        (bindless("{ name = \"shadow\", sampler.address = \"wrap\" }"), 2, "cannot be \"wrap\""),
        (bound("{ name = \"View\", slot = 2 }"), 2, "only a bindless set has slots"),
        (bound("{ name = \"View\", dxil = \"t0\" }"), 1, "`View` cannot be at t0, space0"),
        (bound("{ name = \"View\", dxil = \"b2, space1\" }"), 1, "are both at b2, space1"),
        (
            bound("{ name = \"View\", spirv.binding = 2 }"),
            1,
            "`View` and `albedo` are both at set 0, binding 2",
        ),
        (
            bound("{ name = \"View\", msl = 30 }"),
            1,
            "`push_constants` and `View` are both at Metal's buffer 30",
        ),
        (bound("{ name = \"albedo\", msl = 16 }"), 1, "past Metal's 16 sampler slots"),
    ];
    for (layout, status, message) in mistakes {
        project(&layout).run(&[]).exits(status).says(message).says("bake.toml:9");
    }
    let offered = "{ name = \"Lights\", slot = 0, sized = true },\n";
    project("set.1.bindless = true").run(&[]).says(offered).says("{ name = \"Bones\", slot = 2 },");
    let at_the_set = [
        ("set.1.bindless = true".to_owned(), "the length of `Lights`, which is not `sized`"),
        (
            format!(
                "set.1 = {{ bindless = true, bindings = [{SIZED}] }}\n[msl]\nversion = \"2.4\""
            ),
            "needs MSL 3.0",
        ),
    ];
    for (layout, message) in at_the_set {
        project(&layout).run(&[]).exits(1).says(message).says("bake.toml:6");
    }
}
