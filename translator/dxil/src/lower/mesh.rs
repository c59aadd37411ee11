//! Mesh and task shaders.
//!
//! A mesh shader stores its outputs as it goes. Direct3D then wants one call that sets the counts
//! before any store, whole primitives' indices, and no reads. In the fallback form the outputs and
//! counts wait in workgroup memory, and the threads store them at the end.

use rspirv::spirv::{BuiltIn, ExecutionMode, StorageClass, Word};

use super::inputs::InputPlace;
use super::pointer::Place;
use super::source::{Inst, Source};
use super::varyings::{Distances, Leaf, Slot, primitive_element};
use super::{Form, Lowering, Result, internal, unsupported};
use crate::llvm::{Exit, Intrinsic, Predicate, Type, Value};
use crate::shader::{Mesh, Stage};

const LINES: u32 = 1;
const TRIANGLES: u32 = 2;

pub fn modes(source: &Source) -> Result<Mesh> {
    use ExecutionMode::*;
    let Some(topology) = source.choose(&[(OutputLinesEXT, LINES), (OutputTrianglesEXT, TRIANGLES)])
    else {
        return unsupported("a mesh shader that draws points, which Direct3D lacks");
    };
    let [vertices, primitives] =
        [OutputVertices, OutputPrimitivesEXT].map(|mode| source.mode_number(mode).unwrap_or(0));
    Ok(Mesh { threads: [1; 3], vertices, primitives, topology, payload_size: 0 })
}

fn is_index(leaf: &Leaf) -> bool {
    use BuiltIn::{PrimitiveLineIndicesEXT, PrimitiveTriangleIndicesEXT};
    matches!(leaf.built_in(), Some(PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT))
}

impl Lowering<'_> {
    pub fn task_shader(&mut self) -> Result<()> {
        let code = self.code;
        self.require(5, "a task shader")?;
        let counts = code.allocate(Type::I32, 3);
        self.group_counts = Some(counts);
        let payload = match self.declare_task_payload()? {
            Some(payload) => payload,
            None => self.shared_payload(self.placeholder_type("Payload", Type::I32))?,
        };
        self.function_body()?;
        // Direct3D wants one call, which every way passes.
        let mut arguments: Vec<_> =
            (0..3).map(|at| code.load(code.element(counts, code.int(at)))).collect();
        arguments.push(payload);
        code.call(Intrinsic::DispatchMesh, code.pointee(payload), &arguments);
        Ok(())
    }

    pub fn mesh_shader(&mut self, mesh: Mesh) -> Result<()> {
        let code = self.code;
        self.require(5, "a mesh shader")?;
        self.declare_task_payload()?;
        let leaves = self.declared_leaves(StorageClass::Output)?;
        self.output_distances = Distances::count(leaves.iter());
        for leaf in leaves.iter().filter(|leaf| matches!(leaf.slot, Slot::Location { .. })) {
            self.output_element(leaf, self.output_distances)?;
        }
        if self.form == Form::Direct {
            return self.function_body();
        }
        let held = self.shared_array("counts".into(), Type::I32, 2)?;
        let addresses = [0, 1].map(|at| code.element(held, code.int(at)));
        self.group_counts = Some(held);
        addresses.iter().for_each(|&address| code.store(address, code.int(0)));
        self.synchronise_group();
        self.function_body()?;
        self.synchronise_group();
        let counts = addresses.map(|address| code.load(address));
        code.call(Intrinsic::SetMeshCounts, Type::VOID, &counts);
        for (of_primitives, count) in [false, true].into_iter().zip(counts) {
            let (head, body, done) = (code.new_block(), code.new_block(), code.new_block());
            let first = code.call(Intrinsic::ThreadIndexInGroup, Type::I32, &[]);
            code.exit(Exit::Jump(head));
            code.move_to(head);
            let point = code.phi(Type::I32);
            code.exit(Exit::Branch(
                code.compare(Predicate::UnsignedLt, point, count),
                [body, done],
            ));
            code.move_to(body);
            self.store_held_outputs(point, of_primitives, &leaves)?;
            code.add_incoming(point, first);
            code.add_incoming(point, code.add(point, code.int(mesh.threads.iter().product())));
            code.exit(Exit::Jump(head));
            code.move_to(done);
        }
        Ok(())
    }

    /// Stores one vertex or primitive from workgroup memory.
    fn store_held_outputs(
        &mut self,
        point: Value,
        of_primitives: bool,
        declared: &[Leaf],
    ) -> Result<()> {
        for (variable, ty) in self.interface(StorageClass::Output)? {
            let all = self.pointer(variable)?;
            let one = self.step(all, point)?;
            let (values, written) = (self.load_scalars(&one)?, self.written_scalars(&one)?);
            let mut stores = Vec::new();
            for ((leaf, value), is_written) in
                self.leaves(variable, ty)?.into_iter().zip(values).zip(written)
            {
                let is_declared = declared.iter().any(|it| it.slot == leaf.slot);
                if is_written && is_declared && self.is_of_primitive(&leaf) == of_primitives {
                    stores.push((Leaf { point: Some(point), ..leaf }, value));
                }
            }
            self.store_mesh_leaves(&stores)?;
        }
        Ok(())
    }

    /// Gives the payload's address, if the shader has one.
    fn declare_task_payload(&mut self) -> Result<Option<Value>> {
        let Some(variable) = self.sole_variable(StorageClass::TaskPayloadWorkgroupEXT) else {
            return Ok(None);
        };
        Ok(match self.pointer(variable.id())?.place {
            Place::Payload { base, .. } => Some(base),
            _ => None,
        })
    }

    pub fn task_payload(&mut self, ty: Word) -> Result<Place> {
        let payload = self.payload_type("Payload", ty)?;
        let size = self.size_of(payload);
        let base = match &mut self.stage {
            Stage::Mesh(Mesh { payload_size: 1.., .. })
            | Stage::Amplification { payload_size: 1.., .. } => {
                return unsupported("more than one task payload");
            }
            Stage::Mesh(mesh) => {
                mesh.payload_size = size;
                self.code.call(Intrinsic::MeshPayload, payload, &[])
            }
            _ => self.shared_payload(payload)?,
        };
        Ok(self.payload_pointer(base, ty)?.place)
    }

    fn shared_payload(&mut self, ty: Type) -> Result<Value> {
        let size = self.size_of(ty);
        if let Stage::Amplification { payload_size, .. } = &mut self.stage {
            *payload_size = size;
        }
        self.shared_global("payload".into(), ty)
    }

    /// Keeps an instruction's first operands for the call at the end of the shader.
    pub fn keep_group_counts(&self, inst: Inst, length: u32) -> Result<()> {
        let code = self.code;
        let Some(counts) = self.group_counts else { return inst.refuse() };
        for (at, id) in (0..length).zip(inst.words(0)) {
            code.store(code.element(counts, code.int(at)), self.scalar(id)?);
        }
        Ok(())
    }

    pub fn set_mesh_counts(&self, inst: Inst) -> Result<()> {
        if self.form == Form::Fallback {
            return self.keep_group_counts(inst, 2);
        }
        let counts = [self.scalar(inst.word(0))?, self.scalar(inst.word(1))?];
        // Without the call nothing is drawn either, so an early way out needs no second one.
        if counts.iter().any(|&count| self.code.bits(count) != Some(0)) {
            self.code.call(Intrinsic::SetMeshCounts, Type::VOID, &counts);
        }
        Ok(())
    }

    /// The host gives the counts, and does not know those that a task shader chooses.
    pub fn check_group_counts_are_known(&mut self) -> Result<()> {
        match self.stage {
            Stage::Mesh(Mesh { payload_size: 1.., .. }) => {
                return unsupported("gl_NumWorkGroups after a task shader: pass it in the payload");
            }
            Stage::Mesh(_) => self.warn(
                "on Direct3D, gl_NumWorkGroups comes from the host, so it is wrong after a task \
                 shader: pass it in the payload if there is one",
            ),
            _ => {}
        }
        Ok(())
    }

    pub fn is_of_primitive(&self, leaf: &Leaf) -> bool {
        let by_nature = |it| it == BuiltIn::CullPrimitiveEXT || primitive_element(it).is_some();
        matches!(self.stage, Stage::Mesh(_))
            && (leaf.is_per_primitive || is_index(leaf) || leaf.built_in().is_some_and(by_nature))
    }

    /// Each element is one row, so a run-time index branches to a store for each candidate.
    pub fn store_mesh_output(&mut self, place: &InputPlace, values: &[Value]) -> Result<()> {
        let code = self.code;
        let flatten =
            |outer, &(index, _, count): &_| code.add(code.mul(outer, code.int(count)), index);
        let chosen = place.choices.iter().fold(code.int(0), flatten);
        for (candidate, start) in (0..).zip(place.starts()) {
            let stores: Vec<_> =
                (start..).zip(values).map(|(at, &it)| (place.leaf(at), it)).collect();
            if place.choices.is_empty() {
                return self.store_mesh_leaves(&stores);
            }
            code.when(code.equals(chosen, candidate), || self.store_mesh_leaves(&stores))?;
        }
        Ok(())
    }

    fn store_mesh_leaves(&mut self, stores: &[(Leaf, Value)]) -> Result<()> {
        let code = self.code;
        let Stage::Mesh(mesh) = self.stage else { return internal("a store to an input") };
        if let Some((first, _)) = stores.first().filter(|(leaf, _)| is_index(leaf)) {
            self.needs_fallback |= stores.len() != if mesh.topology == LINES { 2 } else { 3 };
            let mut arguments: Vec<_> =
                first.point.into_iter().chain(stores.iter().map(|it| it.1)).collect();
            arguments.resize(4, code.int(0));
            code.call(Intrinsic::EmitIndices, Type::VOID, &arguments);
            return Ok(());
        }
        for (leaf, value) in stores {
            let Some((id, column)) = self.output_element(leaf, self.output_distances)? else {
                continue;
            };
            let store = match self.is_of_primitive(leaf) {
                true => Intrinsic::StorePrimitive,
                false => Intrinsic::StoreVertex,
            };
            self.store_leaf(store, [id as u32, 0, column], leaf, *value);
        }
        Ok(())
    }
}
