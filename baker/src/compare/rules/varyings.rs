//! Vertex inputs, render targets, and the varyings between stages.

use std::collections::HashMap;

use bake_interface::contract::{Capture, EntryPoint, Varying};
use bake_interface::{Scalar, Stage};

use super::leaves::vector_name;
use super::{Difference, Fix, Kind, Sides};

pub fn compare(sides: Sides, old: &EntryPoint, new: &EntryPoint) -> Vec<Difference> {
    let kind = |stage, kind| if new.stage == stage { kind } else { Kind::Varying };
    let inputs = Side { sides, kind: kind(Stage::Vertex, Kind::VertexInput), is_input: true };
    let outputs = Side { sides, kind: kind(Stage::Fragment, Kind::RenderTarget), is_input: false };
    let is_base = |it: &Varying| it.is_builtin && !sides.is_dxil();
    let [(old_bases, old_inputs), (new_bases, new_inputs)] =
        [old, new].map(|it| it.inputs.iter().cloned().partition::<Vec<_>, _>(is_base));
    let mut found = inputs.compare(&new_inputs, &old_inputs);
    found.extend(vertex_ids(sides, &old_bases, &new_bases));
    found.extend(outputs.compare(&old.outputs, &new.outputs));
    found.extend(outputs.captures(&old.outputs, &new.outputs));
    if new.stage == Stage::Fragment {
        found.extend(inputs.interpolations(&old.inputs, &new.inputs));
    }
    found
}

/// HLSL's SPIR-V reads a draw's base only to subtract it from an id.
fn vertex_ids(sides: Sides, old: &[Varying], new: &[Varying]) -> Vec<Difference> {
    let changed = |(base, id): (&str, &str)| {
        let [did, does] = [old, new].map(|all| all.iter().any(|it| it.name == base && it.is_used));
        let (verb, word) = if does { ("leaves out", "vulkan") } else { ("includes", "d3d") };
        let matters = !sides.host_has.iter().any(|it| it == "zeroBases");
        let difference =
            Kind::VertexInput.breaking_if(matters, format!("`{id}` now {verb} the draw's base"));
        (did != does && sides.is_hlsl())
            .then(|| difference.fixed_by(Fix::text("spirv.vertex_ids", word)))
    };
    let ids = [("BaseVertex", "SV_VertexID"), ("BaseInstance", "SV_InstanceID")];
    ids.into_iter().filter_map(changed).collect()
}

#[derive(Clone, Copy)]
struct Side<'a> {
    sides: Sides<'a>,
    kind: Kind,
    is_input: bool,
}

/// A varying's name or semantic. The number counts the rows that share a name.
type Name = (String, usize);

/// In DXIL, semantics are the same in any case. In SPIR-V, `TEXCOORD` stands for `TEXCOORD0`.
fn names(varyings: &[Varying], is_dxil: bool) -> Vec<Option<Name>> {
    let mut counts = HashMap::new();
    let name = |varying: &Varying| {
        let mut name = if is_dxil { varying.name.to_uppercase() } else { varying.name.clone() };
        let last = name.chars().next_back()?;
        name.extend((!last.is_ascii_digit()).then_some('0'));
        let count = counts.entry(name.clone()).and_modify(|it| *it += 1).or_insert(0);
        Some((name, *count))
    };
    varyings.iter().map(name).collect()
}

fn site(varying: &Varying) -> (Option<u32>, u32, u32, bool) {
    (varying.location, varying.component, varying.index, varying.is_patch)
}

impl Side<'_> {
    /// For each of `wanted`, the one in `given` that has its name, or else in SPIR-V its location.
    fn partners<'v>(self, wanted: &[Varying], given: &'v [Varying]) -> Vec<Option<&'v Varying>> {
        let named = names(given, self.sides.is_dxil())
            .into_iter()
            .zip(given)
            .filter_map(|(name, it)| Some((name?, it)));
        let by_name = HashMap::<_, _>::from_iter(named);
        let located = given.iter().filter(|it| !it.is_builtin && !self.sides.is_dxil());
        let by_site = HashMap::<_, _>::from_iter(located.map(|it| (site(it), it)));
        let partner = |(name, varying): (Option<Name>, &Varying)| {
            let here = by_site.get(&site(varying)).filter(|_| !varying.is_builtin);
            let namesake = name.and_then(|name| by_name.get(&name));
            // Members of two blocks, or two blend sources, may have one name.
            here.filter(|it| it.name == varying.name).or(namesake).or(here).copied()
        };
        names(wanted, self.sides.is_dxil()).into_iter().zip(wanted).map(partner).collect()
    }

    /// The host must get all that is `wanted` from `given`: the new inputs from the old, and the
    /// old outputs from the new.
    fn compare(self, wanted: &[Varying], given: &[Varying]) -> Vec<Difference> {
        let (lack, surplus) = if self.is_input { ("new", "gone") } else { ("gone", "new") };
        let mut found = Vec::new();
        for (varying, partner) in wanted.iter().zip(self.partners(wanted, given)) {
            // A pipeline needs an attribute for each vertex input, read or not.
            let matters = varying.is_used || self.kind == Kind::VertexInput;
            let is_written = |it: &&Varying| self.is_input || it.is_used || !varying.is_used;
            let difference = match partner.filter(is_written) {
                Some(partner) => self.compare_one(varying, partner),
                None if varying.is_builtin && !matters => None,
                None => Some(self.breaking(format!("{} is {lack}", self.title(varying)))),
            };
            found.extend(difference.map(|it| self.weighed(it, varying, matters)));
        }
        for (varying, partner) in given.iter().zip(self.partners(given, wanted)) {
            if partner.is_none() && varying.is_used {
                found.push(self.kind.harmless(format!("{} is {surplus}", self.title(varying))));
            }
        }
        if self.kind == Kind::VertexInput && self.sides.is_dxil() {
            let fix = self.semantics(given, wanted);
            found.iter_mut().filter(|it| it.breaks).for_each(|it| it.fix.clone_from(&fix));
        }
        found
    }

    fn breaking(self, message: String) -> Difference {
        self.kind.breaking(message)
    }

    fn weighed(self, mut difference: Difference, varying: &Varying, matters: bool) -> Difference {
        let is_fitted =
            self.kind == Kind::Varying && (!varying.is_builtin || varying.location.is_some());
        if difference.breaks && !matters {
            difference.message += ", but the code does not use it";
            difference.breaks = false;
        } else if difference.breaks && is_fitted && self.sides.output.is_linked {
            difference.message += ", but bake has linked the stages of its pipeline";
            difference.breaks = false;
        } else if difference.breaks && is_fitted {
            difference.fix = self.sides.dxc_route().or(Some(Fix::key("pipeline")));
        }
        difference
    }

    fn compare_one(self, wanted: &Varying, given: &Varying) -> Option<Difference> {
        let (old, new) = if self.is_input { (given, wanted) } else { (wanted, given) };
        let name = self.title(if new.name.is_empty() { old } else { new });
        // Direct3D's input layout goes by semantic.
        let has_rows = !(self.sides.is_dxil() && self.kind == Kind::VertexInput);
        if site(old) != site(new) && has_rows {
            let message = format!("{name} moves from {} to {}", self.place(old), self.place(new));
            return Some(self.breaking(message));
        }
        // A format converts any width, but never between floats and integers.
        let has_format = self.kind != Kind::Varying;
        let [was, is] = [old, new].map(|it| match it.scalar {
            Scalar::F16 if has_format => Scalar::F32,
            Scalar::I16 if has_format => Scalar::I32,
            Scalar::U16 if has_format => Scalar::U32,
            scalar => scalar,
        });
        let is_short = wanted.components > given.components && self.kind != Kind::VertexInput;
        let [from, to] = [old, new].map(|it| vector_name(it.scalar, it.components));
        let message = format!("{name} was {from} and is {to}");
        (from != to).then(|| self.kind.breaking_if(was != is || is_short, message))
    }

    fn interpolations(self, old: &[Varying], new: &[Varying]) -> Vec<Difference> {
        let changed = |(new, old): (&Varying, Option<&Varying>)| {
            let old = old.filter(|old| old.interpolation != new.interpolation && new.is_used)?;
            let [was, is] = [old, new].map(|it| match &*it.interpolation {
                "" => "smooth",
                stated => stated,
            });
            Some(self.kind.harmless(format!("{} was {was} and is {is}", self.title(new))))
        };
        new.iter().zip(self.partners(new, old)).filter_map(changed).collect()
    }

    /// The host reads what transform feedback writes, so no linking of stages excuses a change.
    fn captures(self, old: &[Varying], new: &[Varying]) -> Vec<Difference> {
        let captured = |varying: Option<&Varying>| {
            let Some(it) = varying else { return "not captured".into() };
            let Capture { buffer, offset: Some(offset), stride } = it.capture else {
                return "not captured".into();
            };
            let ty = if it.is_builtin {
                String::new()
            } else {
                vector_name(it.scalar, it.components) + " "
            };
            format!("{ty}captured at byte {offset} of {stride} in buffer {buffer}")
        };
        let changed = |it: &Varying, old, new| {
            let (was, is) = (captured(old), captured(new));
            (was != is).then(|| self.breaking(format!("{} was {was} and is {is}", self.title(it))))
        };
        // A host that captured nothing never turns transform feedback on.
        if old.iter().all(|it| it.capture.offset.is_none()) {
            return Vec::new();
        }
        let kept = old.iter().zip(self.partners(old, new));
        let added = new.iter().zip(self.partners(new, old)).filter(|(_, old)| old.is_none());
        kept.filter_map(|(old, new)| changed(old, Some(old), new))
            .chain(added.filter_map(|(new, _)| changed(new, None, Some(new))))
            .collect()
    }

    fn semantics(self, old: &[Varying], new: &[Varying]) -> Option<Fix> {
        let by_location = |all: &[Varying]| all.iter().all(|it| it.name.starts_with("TEXCOORD"));
        let word = if by_location(old) { "location" } else { "source" };
        let fix = self.sides.unless_preset(Fix::text("dxil.vertex_semantics", word));
        (self.sides.is_hlsl() && by_location(old) != by_location(new)).then_some(fix)
    }

    fn title(self, varying: &Varying) -> String {
        let side = if self.is_input { "input" } else { "output" };
        match &*varying.name {
            "" => format!("the {side} at {}", self.place(varying)),
            name => format!("the {side} `{name}`"),
        }
    }

    fn place(self, varying: &Varying) -> String {
        let (row, column) =
            if self.sides.is_dxil() { ("row", "column") } else { ("location", "component") };
        let Some(location) = varying.location else { return format!("no {row}") };
        let mut place = format!("{}{row} {location}", if varying.is_patch { "patch " } else { "" });
        for (word, number) in [(column, varying.component), ("index", varying.index)] {
            place.extend((number > 0).then(|| format!(", {word} {number}")));
        }
        place
    }
}
