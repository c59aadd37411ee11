//! Sends each instruction to the file that translates it.

use rspirv::spirv::{Decoration, Op, Word};
use smallvec::smallvec;

use super::source::Inst;
use super::{Item, Lowering, Result, unsupported};
use crate::llvm::{Exit, Values};

impl Lowering<'_> {
    pub fn instruction(&mut self, inst: Inst, all_precise: bool) -> Result<()> {
        let precise = all_precise || self.source.has(inst.id(), Decoration::NoContraction);
        self.code.precise.set(precise);
        if inst.id() == 0 {
            self.statement(inst)?;
            return self.check_size();
        }
        let item = self.expression(inst)?;
        if let Some(intrinsic) = self.code.missing_overload.take() {
            return unsupported(format!("{intrinsic:?} on 64-bit floats, which Direct3D lacks"));
        }
        self.spread_non_uniformity(inst);
        self.define(inst.id(), inst.ty(), item)
    }

    /// Compilers differ in which step from index to access they decorate.
    fn spread_non_uniformity(&mut self, inst: Inst) {
        use Op::*;
        let is_step =
            matches!(inst.op(), CopyObject | Bitcast | UConvert | SConvert | IAdd | ISub | IMul);
        if is_step && inst.words(0).any(|id| self.non_uniform.contains(&id)) {
            self.non_uniform.insert(inst.id());
        }
    }

    /// An instruction without a result.
    fn statement(&mut self, inst: Inst) -> Result<()> {
        use Op::*;
        match inst.op() {
            Nop | SelectionMerge | LoopMerge | AssumeTrueKHR => {}
            // Every view is rasteriser-ordered in a shader with these.
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {}
            Line => self.line = Some((inst.word(0), inst.word(1))),
            NoLine => self.line = None,
            Store => {
                let pointer = self.pointer(inst.word(0))?;
                let value = Values::from_slice(self.scalars(inst.word(1))?);
                self.store(&pointer, &value)?;
            }
            CopyMemory => {
                let (to, from) = (self.pointer(inst.word(0))?, self.pointer(inst.word(1))?);
                let value = self.load_scalars(&from)?;
                self.store(&to, &value)?;
            }
            AtomicStore => drop(self.atomic(inst)?),
            ControlBarrier | MemoryBarrier => self.barrier(inst)?,
            ImageWrite => self.write_image(inst)?,
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => self.emit(inst)?,
            SetMeshOutputsEXT => self.set_mesh_counts(inst)?,
            TraceRayKHR | TraceNV | ExecuteCallableKHR | ExecuteCallableNV => {
                self.call_shader(inst)?
            }
            // These do not end their block, as the KHR forms do.
            IgnoreIntersectionNV | TerminateRayNV => {
                self.end_hit(inst);
                self.code.exit(Exit::Unreachable);
                self.code.move_to(self.code.new_block());
            }
            DemoteToHelperInvocation => self.demote(),
            _ if inst.0.class.opname.starts_with("RayQuery") => self.drive_ray_query(inst)?,
            _ => return inst.refuse(),
        }
        Ok(())
    }

    fn expression(&mut self, inst: Inst) -> Result<Item> {
        use Op::*;
        let name = inst.0.class.opname;
        Ok(Item::Scalars(match inst.op() {
            Variable => return Ok(Item::Pointer(self.variable(inst)?)),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                return self.access_chain(inst);
            }
            Select if self.is_pointer(inst.ty()) => return self.select_pointer(inst),
            PtrEqual => smallvec![self.pointers_are_equal(inst)?],
            PtrNotEqual => smallvec![self.code.not(self.pointers_are_equal(inst)?)],
            ImageTexelPointer => return Ok(Item::Pointer(self.texel_pointer(inst)?)),
            Load => {
                let pointer = self.pointer(inst.word(0))?;
                return self.load(&pointer);
            }
            CopyObject | CopyLogical | ExpectKHR => return self.copy(inst.word(0)),
            SampledImage => {
                let (image, sampler) =
                    (self.descriptor(inst.word(0))?, self.descriptor(inst.word(1))?);
                return Ok(Item::SampledImage { image, sampler });
            }
            Image => return Ok(Item::Descriptor(self.descriptor(inst.word(0))?)),
            CompositeExtract if matches!(self.item(inst.word(0))?, Item::Descriptor(_)) => {
                return self.extract_descriptor(inst);
            }
            Undef => return Ok(self.zero(inst.ty()).map_or_else(Item::Refused, Item::Scalars)),
            FunctionCall => self.call_function(inst).map(|()| Values::new())?,
            ExtInst => self.extended(inst)?,
            ReportIntersectionKHR => self.report_hit(inst)?,
            ArrayLength => self.array_length(inst)?,
            IsHelperInvocationEXT => self.is_helper_lane()?,
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
            | FwidthCoarse => self.derivative(inst)?,
            ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead => self.read_image(inst)?,
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => {
                self.query_image(inst)?
            }
            ImageQueryLod => self.query_lod(inst)?,
            ImageSparseTexelsResident => self.each(inst, |code, [status]| code.is_set(status))?,
            _ if name.starts_with("Image") => self.sample(inst)?,
            _ if name.starts_with("Atomic") => self.atomic(inst)?,
            _ if inst.is_wave() => self.wave(inst)?,
            _ if name.starts_with("RayQuery") => self.read_ray_query(inst)?,
            _ => self.compute(inst)?,
        }))
    }

    fn copy(&mut self, id: Word) -> Result<Item> {
        if self.variables.contains_key(&id) {
            return Ok(Item::Pointer(self.pointer(id)?));
        }
        self.item(id).cloned()
    }

    /// An instruction that only computes, as a specialisation constant's may.
    pub fn compute(&mut self, inst: Inst) -> Result<Values> {
        use Op::*;
        match inst.op() {
            CompositeConstruct | CompositeConstructReplicateEXT => self.construct(inst),
            CompositeExtract | CompositeInsert => self.extract_or_insert(inst),
            VectorShuffle | VectorExtractDynamic | VectorInsertDynamic => self.swizzle(inst),
            Dot | Transpose | OuterProduct | MatrixTimesVector | VectorTimesMatrix
            | MatrixTimesMatrix => self.linear_algebra(inst),
            Bitcast => self.bitcast(inst),
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | QuantizeToF16 | ConvertUToPtr | ConvertPtrToU => self.convert(inst),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.with_overflow(inst),
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract | BitReverse | BitCount => {
                self.bit_field(inst)
            }
            SDot | UDot | SUDot => self.integer_dot(inst),
            _ => self.arithmetic(inst),
        }
    }
}
