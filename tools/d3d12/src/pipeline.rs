//! Completes each shader to a pipeline, with stages from the same folder that link to it.

use std::cmp::Reverse;

use bake_interface::Stage;

use crate::Shader;
use crate::linking::{check, stages_before};

/// Why a shader is in no pipeline.
#[derive(Debug, PartialEq, Eq)]
pub enum Unlinked {
    /// The folder has nothing that was meant for it.
    Alone(&'static str),
    /// Direct3D 12 would refuse it beside the stage that shares its name.
    Refused(String),
}

/// The stages of a pipeline that holds `shader`, in order.
pub fn around<'a>(shader: &'a Shader, all: &'a [Shader]) -> Result<Vec<&'a Shader>, Unlinked> {
    let stage = shader.reflection.stage;
    if stage == Stage::Library {
        return Err(Unlinked::Alone("a whole library needs the host's own state object"));
    }
    let mut stages = ending_in(shader, all)?;
    if matches!(stage, Stage::Task | Stage::TessControl) {
        let follows = |next: &&Shader| stages_before(next.reflection.stage) == [stage];
        let named = Vec::from_iter(namesakes(shader, all).filter(follows));
        let links = |next: &Shader| check(shader, next).map_err(|it| refused(shader, next, &it));
        stages.push(partner(shader, &named, all, |next| links(next).map(|()| next))?);
    }
    Ok(stages)
}

fn ending_in<'a>(last: &'a Shader, all: &'a [Shader]) -> Result<Vec<&'a Shader>, Unlinked> {
    let before = stages_before(last.reflection.stage);
    let of_stage = |stage| namesakes(last, all).filter(move |it| it.reflection.stage == stage);
    let named = before.iter().map(|&stage| Vec::from_iter(of_stage(stage)));
    let named = { named }.find(|found| !found.is_empty()).unwrap_or_default();
    // A mesh shader that uses no payload may start a pipeline.
    let may_start = last.reflection.stage == Stage::Mesh && last.interface.payload <= 4;
    let mut stages = match before.is_empty() || may_start && named.is_empty() {
        true => Vec::new(),
        false => partner(last, &named, all, |earlier| {
            check(earlier, last).map_err(|fault| refused(earlier, last, &fault))?;
            ending_in(earlier, all)
        })?,
    };
    stages.push(last);
    Ok(stages)
}

/// What `join` makes of the first partner that it takes. If `named` has any, one of those must do.
fn partner<'a, T>(
    shader: &Shader,
    named: &[&'a Shader],
    all: &'a [Shader],
    join: impl Fn(&'a Shader) -> Result<T, Unlinked>,
) -> Result<T, Unlinked> {
    if let Some(first) = named.first() {
        return join(first).or_else(|why| named.iter().find_map(|it| join(it).ok()).ok_or(why));
    }
    // Those whose names start most like this one's were probably written for it.
    let mut others = Vec::from_iter(all);
    others.sort_by_cached_key(|other| {
        Reverse(other.name.bytes().zip(shader.name.bytes()).take_while(|(a, b)| a == b).count())
    });
    let joined = others.into_iter().find_map(|other| join(other).ok());
    joined.ok_or(Unlinked::Alone("no stage here has its name or links to it"))
}

fn refused(earlier: &Shader, later: &Shader, fault: &str) -> Unlinked {
    Unlinked::Refused(format!("from {} to {}, {fault}", earlier.name, later.name))
}

/// The shaders whose file names agree with this one's up to the first dot.
fn namesakes<'a>(shader: &'a Shader, all: &'a [Shader]) -> impl Iterator<Item = &'a Shader> {
    fn stem(shader: &Shader) -> (&str, Option<&str>) {
        let (folder, file) = shader.name.rsplit_once('/').unwrap_or(("", &shader.name));
        (folder, file.split('.').next())
    }
    all.iter().filter(move |other| stem(other) == stem(shader))
}
