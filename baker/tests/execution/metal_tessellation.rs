//! Whole tessellation pipelines, on Vulkan and as Metal's three functions.

use bake_interface::Target;
use bake_runner::{Data, DomainPoint, Outcome, Runner, Shader, Tolerance};

use crate::harness::{Exported, read, runner, values};

const GLSL: [&str; 3] = ["patch.vert", "patch.tesc", "patch.tese"];

/// Each stage's SPIR-V, and its MSL.
struct Pipeline([[Shader; 3]; 2]);

impl Pipeline {
    fn of(exported: &Exported, names: [String; 3]) -> Self {
        Self(
            [Target::Spirv, Target::Msl]
                .map(|it| names.each_ref().map(|name| exported.shader(name, it))),
        )
    }

    fn glsl(texts: [String; 3], settings: &str) -> Self {
        let files = Vec::from_iter(GLSL.into_iter().zip(texts));
        let config = format!(
            "{settings}\n[[shader]]\npath = 'patch.*'\ntargets = ['spirv', 'msl']\n\
             [[pipeline]]\nshaders = {GLSL:?}"
        );
        Self::of(&Exported::new(&files, &config), GLSL.map(|file| format!("{file}.main")))
    }

    /// The two outcomes, which must agree. Each has the points.
    #[track_caller]
    fn run(&self, runner: &mut Runner, data: &str) -> [Outcome; 2] {
        let mut data: Data = data.parse().unwrap();
        let vulkan = runner.run_tessellation(self.0[0].each_ref(), &data).unwrap();
        data.points.clone_from(&vulkan.points);
        let mut metal = runner.run_tessellation(self.0[1].each_ref(), &data).unwrap();
        assert_eq!(vulkan.differences(&metal, Tolerance::default()), []);
        metal.points = data.points;
        [vulkan, metal]
    }
}

#[track_caller]
fn assert_at_each_point(outcome: &Outcome, name: &str, wanted: impl Fn(DomainPoint) -> [f64; 4]) {
    let found = values(outcome, name);
    assert!(!found.is_empty() && found.len() == 4 * outcome.points.len(), "{name}");
    for (found, &point) in found.chunks(4).zip(&outcome.points) {
        let wanted = wanted(point);
        let is_near = found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-4);
        assert!(is_near, "`{name}` is {found:?} at {point:?}, not {wanted:?}");
    }
}

/// The x of vertex `n` is `n`.
fn places(name: &str, count: u32) -> String {
    format!(
        "inputs.{name} = {:?}",
        Vec::from_iter((0..count).map(|it| [f64::from(it), 0., 0., 1.]))
    )
}

#[test]
fn every_kind_of_varying_passes_through_every_kind_of_draw() {
    let Some(mut runner) = runner() else { return };
    let texts = GLSL.map(|file| read(&format!("cases/tessellation-varyings/{file}")));
    // Nine patches are more than one threadgroup holds. The last index fills no patch.
    let shuffled = [4, 2, 0, 1, 3, 5, 8, 7, 6, 2];
    let in_order = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
    for optimize in [true, false] {
        let settings = format!("spirv.defines.WIDE = 1\nprofile.dev.optimize = {optimize}");
        let pipeline = Pipeline::glsl(texts.clone(), &settings);
        for (draw, indices) in [
            ("primitives = 3".into(), in_order),
            (format!("indices = {shuffled:?}"), shuffled),
            (format!("indices = {shuffled:?}\nshort_indices = true"), shuffled),
        ] {
            let data = format!(
                "{draw}\npatch_vertices = 3\nfirst_vertex = 10\ninstances = 3\nfirst_instance = 7\n{}",
                places("place", 9)
            );
            let corner =
                |at: DomainPoint, corner| f64::from(indices[at.patch as usize % 3 * 3 + corner]);
            let second = |at| 10. + corner(at, 1);
            let primitive = |at: DomainPoint| f64::from(at.patch % 3);
            for outcome in pipeline.run(&mut runner, &data) {
                assert_eq!(values(&outcome, "segments"), [1., 2., 3., 4., 3., 2.].repeat(9));
                assert_at_each_point(&outcome, "Position", |at| {
                    let ([u, v, _], [a, b, c]) =
                        (at.coordinates.map(f64::from), [0, 1, 2].map(|it| corner(at, it)));
                    [a + u * ((1. - v) * b + v * c - a), 0., 0., 1.]
                });
                assert_at_each_point(&outcome, "location 0", |at| {
                    [second(at), f64::from(7 + at.patch / 3), 10., 7.]
                });
                assert_at_each_point(&outcome, "location 1", |at| {
                    [primitive(at), 3., primitive(at), 4.]
                });
                assert_at_each_point(&outcome, "location 2", |at| {
                    [0., 0.25, 1., 2.].map(|it| it + second(at))
                });
                assert_at_each_point(&outcome, "location 3", |at| {
                    let index = second(at);
                    [index, -2. * index, index + 0.5, -index * index]
                });
                assert_at_each_point(&outcome, "location 4", |at| {
                    [4., 2.0001, second(at) + 0.25, corner(at, 0) + 10.25]
                });
            }
        }
    }
}

#[test]
fn hlsl_keeps_its_indices_and_its_largest_factor_bound_and_bindless() {
    let (Some(mut runner), Some(_)) = (runner(), bake_judges::dxc()) else { return };
    let files = [("patch.hlsl", read("cases/tessellation-hlsl/patch.hlsl"))];
    let bindless = "layout = 'tables'\n[layout.tables.set.0]\nbindless = true\n\
                    bindings = [{ name = 'Levels', slot = 2 }]";
    let data = format!(
        "first_vertex = 10\nfirst_instance = 7\nresources.Levels.values = [2.5, 9, 1, 3.25]\n{}",
        places("0", 6)
    );
    for layout in ["", bindless] {
        let config =
            format!("[[shader]]\npath = 'patch.hlsl'\ntargets = ['spirv', 'msl']\n{layout}");
        let names = ["vs", "hs", "ds"].map(|entry| format!("patch.hlsl.{entry}"));
        let first = |at: DomainPoint| f64::from(at.patch % 2 * 3);
        for outcome in Pipeline::of(&Exported::new(&files, &config), names).run(&mut runner, &data)
        {
            assert_eq!(values(&outcome, "factors"), [2.5, 5., 1., 3.25].repeat(4));
            assert_at_each_point(&outcome, "Position", |at| {
                let [_, v, w] = at.coordinates.map(f64::from);
                [first(at) + v + 2. * w, 0., 0., 1.]
            });
            assert_at_each_point(&outcome, "location 0", |at| {
                [
                    first(at) + 2.,
                    f64::from(at.patch / 2),
                    3. * first(at) + 3.,
                    f64::from(at.patch % 2),
                ]
            });
            assert_at_each_point(&outcome, "location 1", |at| [first(at) + 3., 2.5, 1., 3.25]);
        }
    }
}

/// A patch is one vertex, whose x is its first outer level and whose y is its inner one.
fn levels_from_vertices() -> Pipeline {
    let texts = [
        "layout(location = 0) in vec4 levels; layout(location = 0) out int index;
        void main() { gl_Position = levels; index = gl_VertexIndex; }",
        "layout(vertices = 1) out; layout(location = 0) in int index[]; layout(location = 0) patch out int own;
        layout(binding = 0) buffer Count { uint runs; };
        void main() {
            gl_TessLevelOuter = float[](gl_in[0].gl_Position.x, 1, 1, -1);
            gl_TessLevelInner = float[](gl_in[0].gl_Position.y, -1);
            own = index[0];
            atomicAdd(runs, 1);
        }",
        "layout(triangles) in; layout(location = 0) patch in int own;
        void main() { gl_Position = vec4(gl_TessCoord, own); }",
    ];
    Pipeline::glsl(texts.map(|text| format!("#version 460\n{text}")), "")
}

#[test]
fn a_level_discards_and_divides_as_on_vulkan_and_spare_threads_do_nothing() {
    let Some(mut runner) = runner() else { return };
    let data = "instances = 1\nprimitives = 7\nwhole_groups = true\nresources.Count.values = [0]
        inputs.levels = [[0.0, 1.0], [1e-20, -3.0], [-2.0, 1.0], [nan, 1.0], [1e9, 1.0], [3.00001, 2.0], [inf, 0.0]]";
    for outcome in levels_from_vertices().run(&mut runner, data) {
        assert_eq!(values(&outcome, "patches drawn"), [1., 4., 5., 6.]);
        let segments = [[1., 1., 1., 1.], [64., 1., 1., 1.], [4., 1., 1., 2.], [64., 1., 1., 1.]];
        assert_eq!(values(&outcome, "segments"), segments.as_flattened());
        let written = Vec::from_iter(outcome.outputs.keys().filter(|it| it.starts_with("hull")));
        assert_eq!(written.len(), 1, "{written:?}");
        assert_eq!(values(&outcome, written[0]), [7.]);
    }
}

#[test]
fn an_index_may_need_all_its_bits() {
    let Some(mut runner) = runner() else { return };
    let pipeline = levels_from_vertices();
    for (index, is_short) in [(70_000, false), (40_000, true)] {
        let data = format!(
            "instances = 1\nindices = [3, {index}, 1]\nshort_indices = {is_short}\ninputs.levels = [[1.0, 1.0]]"
        );
        for outcome in pipeline.run(&mut runner, &data) {
            assert_at_each_point(&outcome, "Position", |at| {
                let [u, v, w] = at.coordinates.map(f64::from);
                [u, v, w, [3., f64::from(index), 1.][at.patch as usize]]
            });
        }
    }
}
