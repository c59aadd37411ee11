//! Sends each instruction to the file that translates it.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::choice::is_pointer;
use super::flow::{call_function, demote};
use super::hints::is_relaxed;
use super::{Lowering, StageOps};
use crate::lower::context::Item;
use crate::lower::math::{compute, derivative, extended, is_helper_lane, split_float, wave};
use crate::lower::memory::barrier;
use crate::lower::prelude::*;
use crate::lower::resources::texel_pointer;

impl Lowering<'_> {
    pub(super) fn instruction(
        &mut self,
        inst: &Instruction,
        stage_ops: &mut StageOps,
    ) -> Result<()> {
        // `OpReportIntersectionKHR` is the one instruction of a stage that has a result.
        if inst.id().is_err() || inst.op() == Op::ReportIntersectionKHR {
            self.statement(inst, stage_ops)?;
            return self.cx.check_size();
        }
        self.cx.code.relaxed.set(is_relaxed(self.cx.spirv, inst));
        let item = self.expression(inst)?;
        self.cx.code.relaxed.set(false);
        if let Some(intrinsic) = self.cx.code.missing_overload.take() {
            return unsupported(format!("{intrinsic:?} on 64-bit floats, which Direct3D lacks"));
        }
        self.cx.define(inst, item)
    }

    /// An instruction without a result.
    fn statement(&mut self, inst: &Instruction, stage_ops: &mut StageOps) -> Result<()> {
        use Op::*;
        match inst.op() {
            Nop | SelectionMerge | LoopMerge | AssumeTrueKHR => {}
            // In a shader with an interlock, every writable view is rasteriser-ordered instead.
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {}
            Line => self.cx.code.line.set(Some(self.sources.line(self.cx.spirv, inst)?)),
            NoLine => self.cx.code.line.set(None),
            Store => {
                let pointer = self.pointer(inst.id_at(0))?;
                let value = Values::from_slice(self.cx.scalars(inst.id_at(1))?);
                self.store(&pointer, &value)?;
            }
            CopyMemory => {
                let (to, from) = (self.pointer(inst.id_at(0))?, self.pointer(inst.id_at(1))?);
                let value = self.load_scalars(&from)?;
                self.store(&to, &value)?;
            }
            AtomicStore => drop(self.atomic(inst)?),
            ControlBarrier | MemoryBarrier => barrier(&self.cx, inst)?,
            ImageWrite => self.resources.write_image(&self.cx, inst)?,
            DemoteToHelperInvocation => demote(&self.cx),
            _ if inst.class.opname.starts_with("RayQuery") => self.drive_ray_query(inst)?,
            _ => stage_ops(self, inst)?,
        }
        Ok(())
    }

    fn expression(&mut self, inst: &Instruction) -> Result<Item> {
        use Op::*;
        let name = inst.class.opname;
        Ok(Item::Scalars(match inst.op() {
            Variable => return Ok(Item::Pointer(self.variable(inst)?)),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                return self.access_chain(inst);
            }
            Select if is_pointer(&self.cx, inst.ty()) => return self.select_pointer(inst),
            PtrEqual => smallvec![self.pointers_are_equal(inst)?],
            PtrNotEqual => smallvec![self.cx.code.not(self.pointers_are_equal(inst)?)],
            ImageTexelPointer => {
                let image = self.pointer(inst.id_at(0))?;
                return texel_pointer(&self.cx, inst, &image).map(Item::Pointer);
            }
            Load => {
                let pointer = self.pointer(inst.id_at(0))?;
                return self.load(&pointer);
            }
            CopyObject if self.cx.spirv.class_of(inst.id_at(0)).is_some() => {
                return self.pointer(inst.id_at(0)).map(Item::Pointer);
            }
            CopyObject | CopyLogical | ExpectKHR => return self.cx.item(inst.id_at(0)).cloned(),
            SampledImage => {
                let (image, sampler) =
                    (self.cx.descriptor(inst.id_at(0))?, self.cx.descriptor(inst.id_at(1))?);
                return Ok(Item::SampledImage { image, sampler });
            }
            Image => return Ok(Item::Descriptor(self.cx.descriptor(inst.id_at(0))?)),
            CompositeExtract if matches!(self.cx.item(inst.id_at(0))?, Item::Descriptor(_)) => {
                return self.extract_descriptor(inst);
            }
            Undef => return Ok(self.cx.zero(inst.ty()).map_or_else(Item::Refused, Item::Scalars)),
            FunctionCall => call_function(&self.cx, inst).map(|()| Values::new())?,
            ExtInst => self.extended_instruction(inst)?,
            ArrayLength => {
                let block = self.pointer(inst.id_at(0))?;
                let array = self.cx.step(block, self.cx.code.int(inst.literal_at(1)?))?;
                self.resources.array_length(&self.cx, &array)?
            }
            IsHelperInvocationEXT => is_helper_lane(&self.cx)?,
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
            | FwidthCoarse => derivative(&self.cx, inst)?,
            ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead => {
                let pixel_position = || self.signatures.pixel_position(&self.cx);
                self.resources.read_image(&self.cx, inst, pixel_position)?
            }
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => {
                self.resources.query_image(&self.cx, inst)?
            }
            ImageQueryLod => self.resources.query_lod(&self.cx, inst)?,
            ImageSparseTexelsResident => {
                self.cx.each(inst, |code, [status]| code.is_set(status))?
            }
            _ if name.starts_with("Image") => self.resources.sample(&self.cx, inst)?,
            _ if name.starts_with("Atomic") => self.atomic(inst)?,
            _ if inst.is_wave() => wave(&self.cx, inst)?,
            _ if name.starts_with("RayQuery") => self.read_ray_query(inst)?,
            _ => compute(&self.cx, inst)?,
        }))
    }

    /// Takes the few functions of GLSL.std.450 that have a pointer operand, and passes the rest on.
    fn extended_instruction(&mut self, inst: &Instruction) -> Result<Values> {
        use Glsl::*;
        let is_glsl = self.cx.spirv.string(inst.id_at(0)?)? == "GLSL.std.450";
        match Glsl::from_u32(inst.literal_at(1)?).filter(|_| is_glsl) {
            Some(function @ (Modf | ModfStruct | Frexp | FrexpStruct)) => {
                self.split_floats(inst, function)
            }
            Some(
                function @ (InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset),
            ) => {
                let input = self.pointer(inst.id_at(2))?;
                self.input_reader().interpolate(inst, function, &input)
            }
            _ => extended(&self.cx, inst),
        }
    }

    /// `modf` and `frexp`, whose second result is a struct's member or goes through a pointer.
    fn split_floats(&mut self, inst: &Instruction, function: Glsl) -> Result<Values> {
        let code = self.cx.code;
        let pointer = (inst.operands.len() > 3).then(|| self.pointer(inst.id_at(3))).transpose()?;
        let second_type = match &pointer {
            Some(pointer) => pointer.ty,
            None => self.cx.types.part(inst.ty()?, 1)?.0,
        };
        let ty = self.cx.code_type(second_type)?;
        let (mut first, mut second) = (Values::new(), Values::new());
        for &x in self.cx.scalars(inst.id_at(2))? {
            let (a, b) = split_float(code, function, x);
            first.push(a);
            second.push(code.resize_signed(b, ty));
        }
        match pointer {
            Some(pointer) => self.store(&pointer, &second)?,
            None => first.extend(second),
        }
        Ok(first)
    }
}
