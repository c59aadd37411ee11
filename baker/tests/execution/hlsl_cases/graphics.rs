//! Interpolating and sampling in pixel shaders.

use bake_interface::Target;

use super::case::Case;
use super::outputs::assert_has;
use crate::harness::{Exported, read, runner, values, wrong};

/// One pixel, across which `uv` goes from 0 to 1.
const ONE_PIXEL: &str = "size = [1, 1]
    inputs.Position = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]
    inputs.0 = [[0, 0], [2, 0], [0, 2]]\n";

#[test]
fn an_input_is_evaluated_at_a_sample_and_at_a_snapped_offset() {
    let case = Case::new("evaluate-attribute/main_ps.hlsl", "fragment");
    for (_, source) in case.sources() {
        // The runner's pictures have no sample 1, so only the offset has a defined result.
        source.check_with(ONE_PIXEL, |_, outcome| {
            let colour = values(outcome, "location 0");
            let is_right = matches!(colour[..], [_, _, u, v] if (u - 0.25).hypot(v - 0.75) < 1e-5);
            Vec::from_iter((!is_right).then(|| format!("the colour is {colour:?}")))
        });
    }
    let Some(outputs) = case.with("dxil.route = 'spirv'").outputs() else { return };
    let has_line = |text: String, name: &str, ends: &[&str]| {
        let mut calls = text.lines().filter(|line| line.contains(name));
        assert!(calls.any(|line| ends.iter().any(|end| line.contains(end))), "{text}");
    };
    has_line(outputs.spirv(), "InterpolateAtSample", &[" %int_1", " %uint_1"]);
    has_line(outputs.dxil(), "@dx.op.evalSampleIndex", &["i32 1)"]);
    assert_has(&outputs.msl(), "interpolate_at_sample(1");
    assert_has(&outputs.msl(), "interpolate_at_offset(");
}

/// DXC itself refuses this shader when it does not optimise, so only optimised bakes are run.
#[test]
fn a_loop_counter_serves_as_a_sample_offset() {
    const PATH: &str = "sample-offset-in-loop/main.hlsl";
    const BINDLESS: &str = "layout = 'tables'\n[layout.tables.set.0]\nbindless = true
        bindings = [{ name = 'picture', slot = 0 }, { name = 'nearest', slot = 1 }]";
    let (Some(mut runner), Some(outputs)) = (runner(), Case::new(PATH, "fragment").outputs())
    else {
        return;
    };
    outputs.msl();
    let row = "resources.nearest.filter = 'nearest'
        resources.picture = { size = [5, 1, 1], levels = 1, format = 'r32f', values = [1, 2, 4, 8, 16] }";
    let data = format!("{ONE_PIXEL}{row}").parse().unwrap();
    for setting in ["dxil.route = 'dxc'", "dxil.route = 'spirv'", BINDLESS] {
        let config = format!("[[shader]]\nname = 'a'\npath = 'a_ps.hlsl'\n{setting}");
        let exported = Exported::new(&[("a_ps.hlsl", read(&format!("cases/{PATH}")))], &config);
        for target in [Target::Spirv, Target::Dxil] {
            let outcome = runner.run(&exported.shader("a.main", target), &data).unwrap();
            let faults = Vec::from_iter(wrong(&outcome, &[("location 0", &[14., 0., 0., 3.])]));
            assert!(faults.is_empty(), "{target} with {setting}: {faults:?}");
        }
    }
}
