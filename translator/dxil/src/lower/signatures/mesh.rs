//! A mesh shader's outputs for each vertex and each primitive.

use super::Signatures;
use super::elements::{Distances, find_or_add, primitive_element};
use super::inputs::candidate_starts;
use super::leaves::{Leaf, Slot, declared_leaves};
use super::outputs::store_leaf;
use crate::lower::context::{Context, InputPlace};
use crate::lower::prelude::*;
use crate::shader::{Element, Stage};

pub const LINES: u32 = 1;
pub const TRIANGLES: u32 = 2;

impl Signatures {
    /// Declares every location, and gives all the outputs' leaves.
    pub fn declare_mesh_outputs(&mut self, cx: &Context) -> Result<Vec<Leaf>> {
        let leaves = declared_leaves(cx, StorageClass::Output)?;
        self.output_distances = Distances::count(leaves.iter());
        for leaf in leaves.iter().filter(|leaf| matches!(leaf.slot, Slot::Location { .. })) {
            self.output_element(cx, leaf, self.output_distances)?;
        }
        // The pixel shader may count on a system value whose stores turn out to be dead code.
        for element in leaves.iter().filter_map(Leaf::built_in).filter_map(primitive_element) {
            find_or_add(&mut self.patch, Element { kept: true, ..element });
        }
        let is_distance = |leaf: &&Leaf| {
            matches!(leaf.built_in(), Some(BuiltIn::ClipDistance | BuiltIn::CullDistance))
        };
        for leaf in leaves.iter().filter(is_distance) {
            if let Some((id, _)) = self.output_element(cx, leaf, self.output_distances)? {
                self.outputs.elements[id].kept = true;
            }
        }
        Ok(leaves)
    }

    /// Each element is one row, so a run-time index branches to a store for each candidate.
    pub fn store_mesh_output(
        &mut self,
        cx: &Context,
        place: &InputPlace,
        values: &[Value],
    ) -> Result<()> {
        let code = cx.code;
        let flatten =
            |outer, &(index, _, count): &_| code.add(code.mul(outer, code.int(count)), index);
        let chosen = place.choices.iter().fold(code.int(0), flatten);
        for (candidate, start) in (0..).zip(candidate_starts(place)) {
            let stores: Vec<_> =
                (start..).zip(values).map(|(at, &it)| (self.leaf(place, at), it)).collect();
            if place.choices.is_empty() {
                return self.store_mesh_leaves(cx, &stores);
            }
            code.when(code.equals(chosen, candidate), || self.store_mesh_leaves(cx, &stores))?;
        }
        Ok(())
    }

    pub fn store_mesh_leaves(&mut self, cx: &Context, stores: &[(Leaf, Value)]) -> Result<()> {
        let code = cx.code;
        let Stage::Mesh(mesh) = cx.stage else { return internal("a store to an input") };
        if let Some((first, _)) = stores.first().filter(|(leaf, _)| is_index(leaf)) {
            self.needs_fallback |= stores.len() != if mesh.topology == LINES { 2 } else { 3 };
            let mut arguments: Vec<_> =
                first.point.into_iter().chain(stores.iter().map(|it| it.1)).collect();
            arguments.resize(4, code.int(0));
            code.call(Intrinsic::EmitIndices, Type::VOID, &arguments);
            return Ok(());
        }
        for (leaf, value) in stores {
            let Some((id, column)) = self.output_element(cx, leaf, self.output_distances)? else {
                continue;
            };
            let store = match is_of_primitive(cx, leaf) {
                true => Intrinsic::StorePrimitive,
                false => Intrinsic::StoreVertex,
            };
            store_leaf(cx, store, [id as u32, 0, column], leaf, *value);
        }
        Ok(())
    }
}

fn is_index(leaf: &Leaf) -> bool {
    use BuiltIn::{PrimitiveLineIndicesEXT, PrimitiveTriangleIndicesEXT};
    matches!(leaf.built_in(), Some(PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT))
}

pub fn is_of_primitive(cx: &Context, leaf: &Leaf) -> bool {
    let by_nature = |it| it == BuiltIn::CullPrimitiveEXT || primitive_element(it).is_some();
    matches!(cx.stage, Stage::Mesh(_))
        && (leaf.is_per_primitive || is_index(leaf) || leaf.built_in().is_some_and(by_nature))
}
