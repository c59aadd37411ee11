//! The optional features that the final code uses. The validator wants exactly these declared.

use super::{Program, Stage, SystemValue};
use crate::Error;
use crate::llvm::{Binary, Cast, Instruction, Intrinsic, Operation, Type, Value};

/// A name, the bit in the metadata's flags, the bit in the `SFI0` part, and the least shader model.
struct Feature(&'static str, u32, Option<u32>, u32);

const DOUBLES: Feature = Feature("Doubles", 2, Some(0), 0);
const EARLY_DEPTH_STENCIL: Feature = Feature("", 3, None, 0);
const RAW_BUFFERS: Feature = Feature("", 4, None, 0);
const LOW_PRECISION: Feature = Feature("NativeLowPrecision", 5, Some(18), 2);
const MINIMUM_PRECISION: Feature = Feature("MinimumPrecision", 5, Some(4), 0);
const DOUBLE_EXTENSIONS: Feature = Feature("DoubleExtensions", 6, Some(5), 0);
const LAYER_FROM_ANY_STAGE: Feature = Feature("ViewportAndRTArrayIndex", 9, Some(13), 0);
const INNER_COVERAGE: Feature = Feature("InnerCoverage", 10, Some(10), 0);
const STENCIL_REFERENCE: Feature = Feature("StencilRef", 11, Some(9), 0);
const TILED_RESOURCES: Feature = Feature("TiledResources", 12, Some(8), 0);
const TYPED_LOADS: Feature = Feature("TypedUAVLoadAdditionalFormats", 13, Some(11), 0);
const MANY_UAVS: Feature = Feature("64UAVs", 15, Some(3), 0);
const UAVS_AT_EVERY_STAGE: Feature = Feature("UAVsAtEveryStage", 16, Some(2), 0);
const ORDERED_VIEWS: Feature = Feature("ROVs", 18, Some(12), 0);
const WAVES: Feature = Feature("WaveOps", 19, Some(14), 0);
const WIDE_INTEGERS: Feature = Feature("Int64Ops", 20, Some(15), 0);
const VIEW_ID: Feature = Feature("ViewID", 21, Some(16), 1);
const BARYCENTRICS: Feature = Feature("Barycentrics", 22, Some(17), 1);
const NATIVE_WIDTHS: Feature = Feature("", 23, None, 2);
const SHADING_RATE: Feature = Feature("ShadingRate", 24, Some(19), 4);
const RAY_QUERIES: Feature = Feature("RaytracingTier1_1", 25, Some(20), 5);
const WIDE_TEXEL_ATOMICS: Feature = Feature("AtomicInt64OnTypedResource", 27, Some(22), 6);
const WIDE_SHARED_ATOMICS: Feature = Feature("AtomicInt64OnGroupShared", 28, Some(23), 6);
const MESH_DERIVATIVES: Feature = Feature("DerivativesInMeshAndAmpShaders", 29, Some(24), 6);
const RESOURCE_HEAP: Feature = Feature("ResourceDescriptorHeapIndexing", 30, Some(25), 6);
const SAMPLER_HEAP: Feature = Feature("SamplerDescriptorHeapIndexing", 31, Some(26), 6);
const WIDE_HEAP_ATOMICS: Feature = Feature("AtomicInt64OnHeapResource", 32, Some(28), 6);
const NO_ALIASING: Feature = Feature("", 33, None, 7);
const ADVANCED_TEXTURES: Feature = Feature("AdvancedTextureOps", 34, Some(29), 7);
const WRITABLE_SAMPLES: Feature = Feature("WriteableMSAATextures", 35, Some(30), 7);
const COMPARE_GRADIENT: Feature = Feature("SampleCmpGradientOrBias", 37, Some(31), 8);

#[derive(Debug, Default)]
pub struct Features {
    /// For the metadata.
    pub flags: u64,
    /// For the `SFI0` part.
    pub required: u64,
    pub names: Vec<&'static str>,
    /// The lowest shader model that has all the features, and the feature that needs it.
    least_minor: (u32, &'static str),
    /// `required` and the lowest shader model for the code alone. A library states these too.
    pub of_code: (u64, u32),
}

impl Features {
    pub fn of(program: &Program) -> Result<Self, Error> {
        let mut features = Self::default();
        for (value, instruction) in program.instructions() {
            features.note_types(program, value, instruction);
            if let Operation::Call(intrinsic, overload) = instruction.operation {
                features.note_call(program, intrinsic, overload, &instruction.operands);
            }
        }
        features.note_comparisons(program);
        features.of_code = (features.required, features.least_minor.0.max(features.of_code.1));
        features.note_resources(program);
        features.note_signatures(program);
        features
            .set(EARLY_DEPTH_STENCIL, program.stage == Stage::Pixel { early_depth_stencil: true });
        let has_narrow_code = features.has(&LOW_PRECISION) && !program.has_minimum_precision;
        features.set(NATIVE_WIDTHS, has_narrow_code || program.has_narrow_interface());
        features.note_aliasing(program);
        features.names.sort_unstable();
        features.names.dedup();
        match features.least_minor {
            (minor, name) if minor > program.minor => {
                Err(Error::ShaderModel { what: format!("Direct3D's {name} feature"), minor })
            }
            _ => Ok(features),
        }
    }

    pub fn uses_view_id(&self) -> bool {
        self.has(&VIEW_ID)
    }

    pub fn uses_resource_heap(&self) -> bool {
        self.has(&RESOURCE_HEAP)
    }

    pub fn uses_native_widths(&self) -> bool {
        self.has(&NATIVE_WIDTHS)
    }

    fn has(&self, feature: &Feature) -> bool {
        self.flags >> feature.1 & 1 == 1
    }

    fn set(&mut self, feature: Feature, used: bool) {
        if !used || self.has(&feature) {
            return;
        }
        let Feature(name, flag, required, minor) = feature;
        self.flags |= 1 << flag;
        if let Some(bit) = required {
            self.required |= 1 << bit;
            self.names.push(name);
        }
        if minor > self.least_minor.0 {
            self.least_minor = (minor, if name.is_empty() { LOW_PRECISION.0 } else { name });
        }
    }

    fn note_comparisons(&mut self, program: &Program) {
        use Intrinsic::*;
        // The validator derives this flag from the last sampling call alone, so we must too.
        let calls = program.calls().map(|(_, call, _)| call);
        let last = calls.filter_map(|call| match call {
            Sample | SampleBias | SampleGrad | SampleCompare => Some(false),
            SampleCompareGrad | SampleCompareBias => Some(true),
            _ => None,
        });
        self.set(COMPARE_GRADIENT, last.last() == Some(true));
    }

    /// UAVs may alias, but the validator demands the no-aliasing flag if no other flag is set.
    fn note_aliasing(&mut self, program: &Program) {
        let mut handles = program.calls().filter_map(|(call, ..)| program.handles.get(&call));
        let must_promise = self.flags == 0 && program.minor >= 7;
        self.set(NO_ALIASING, must_promise && handles.any(|handle| handle.view.is_writable()));
    }

    fn note_types(&mut self, program: &Program, value: Value, instruction: &Instruction) {
        use Cast::{FloatToSigned, FloatToUnsigned, SignedToFloat, UnsignedToFloat};
        let operation = instruction.operation;
        for &value in instruction.operands.iter().chain([&value]) {
            match program.module.type_of(value) {
                Type::F16 if program.has_minimum_precision => self.set(MINIMUM_PRECISION, true),
                Type::I16 | Type::F16 => self.set(LOW_PRECISION, true),
                Type::I64 => {
                    self.set(WIDE_INTEGERS, true);
                    let is_atomic =
                        matches!(operation, Operation::Atomic(_) | Operation::CompareExchange);
                    self.set(WIDE_SHARED_ATOMICS, is_atomic);
                }
                Type::F64 => {
                    let is_extension = matches!(
                        operation,
                        Operation::Binary(Binary::Div)
                            | Operation::Call(Intrinsic::FusedMultiplyAdd, _)
                            | Operation::Cast(FloatToSigned | FloatToUnsigned)
                            | Operation::Cast(SignedToFloat | UnsignedToFloat)
                    );
                    self.set(DOUBLES, true);
                    self.set(DOUBLE_EXTENSIONS, is_extension);
                }
                _ => {}
            }
        }
    }

    fn note_call(&mut self, program: &Program, call: Intrinsic, overload: Type, with: &[Value]) {
        use Intrinsic::*;
        let module = &program.module;
        let handle = || program.handles.get(&with[0]);
        self.set(WAVES, call.is_wave());
        let is_meshing = matches!(program.stage, Stage::Mesh(_) | Stage::Amplification { .. });
        self.set(MESH_DERIVATIVES, is_meshing && call.takes_derivatives());
        self.of_code.1 = self.of_code.1.max(match call {
            AtomicBinary | AtomicCompareExchange if overload == Type::I64 => 6,
            SampleCompareGrad => 8,
            _ => 0,
        });
        if let Some(view) = with.first().and_then(|_| handle()).map(|handle| handle.view) {
            self.set(WRITABLE_SAMPLES, view.is_writable() && view.kind.is_multisampled());
        }
        if matches!(call as u32, 60..=65 | 254 | 255) {
            let varies = |&offset: &Value| module.instruction(offset).is_some();
            self.set(ADVANCED_TEXTURES, with[6..9].iter().any(varies));
            let clamp =
                with.last().filter(|_| !matches!(call, SampleLevel | SampleCompareLevelZero));
            let clamps = |&v: &Value| !module.is_undefined(v) && module.number(v) != Some(0.0);
            self.set(TILED_RESOURCES, clamp.is_some_and(clamps));
        }
        match call {
            FullyMapped => self.set(TILED_RESOURCES, true),
            InnerCoverage => self.set(INNER_COVERAGE, true),
            ViewId => self.set(VIEW_ID, true),
            AttributeAtVertex => self.set(BARYCENTRICS, true),
            AllocateRayQuery | HitGeometry => self.set(RAY_QUERIES, true),
            SampleCompareLevel | TextureStoreSample => self.set(ADVANCED_TEXTURES, true),
            TextureLoad | BufferLoad => {
                let view = handle().map(|handle| handle.view).filter(|view| view.is_writable());
                let texel = view.and_then(|view| view.texel);
                let loads = texel.is_some_and(|(_, channels)| channels > 1);
                // Without an annotated handle, the validator does not see into a library's arrays,
                // and rejects the flag. The host is still told.
                let resource = handle().and_then(|it| it.resource).map(|it| &program.resources[it]);
                let is_in_array = resource.is_some_and(|it| it.count != Some(1));
                let is_unseen = is_in_array && program.stage.is_ray() && program.minor < 6;
                self.set(TYPED_LOADS, loads && !is_unseen);
                self.names.extend(loads.then_some(TYPED_LOADS.0));
            }
            AtomicBinary | AtomicCompareExchange if overload == Type::I64 => {
                self.set(WIDE_TEXEL_ATOMICS, handle().is_some_and(|it| it.view.has_wide_texels));
                self.set(WIDE_HEAP_ATOMICS, handle().is_some_and(|it| it.resource.is_none()));
            }
            HandleFromHeap if module.bits(with[1]) == Some(1) => self.set(SAMPLER_HEAP, true),
            HandleFromHeap => self.set(RESOURCE_HEAP, true),
            _ => {}
        }
    }

    fn note_resources(&mut self, program: &Program) {
        let mut writable = 0;
        for resource in &program.resources {
            self.set(RAW_BUFFERS, resource.view.kind.is_raw_or_structured());
            self.set(ORDERED_VIEWS, resource.view.rasteriser_ordered);
            if resource.view.is_writable() {
                writable += u64::from(resource.count.unwrap_or(u32::MAX));
            }
        }
        self.set(MANY_UAVS, writable > 8);
        use Stage::{Domain, Geometry, Hull, Vertex};
        let is_geometric = matches!(program.stage, Vertex | Hull(_) | Domain(_) | Geometry(_));
        self.set(UAVS_AT_EVERY_STAGE, writable > 0 && is_geometric);
    }

    fn note_signatures(&mut self, program: &Program) {
        let (inputs, outputs) = (&program.inputs, &program.outputs);
        let picks_layer = outputs.has(SystemValue::RenderTargetArrayIndex)
            || outputs.has(SystemValue::ViewportArrayIndex);
        let is_early = matches!(program.stage, Stage::Vertex | Stage::Domain(_));
        self.set(LAYER_FROM_ANY_STAGE, picks_layer && is_early);
        self.set(STENCIL_REFERENCE, outputs.has(SystemValue::StencilRef));
        self.set(BARYCENTRICS, inputs.has(SystemValue::Barycentrics));
        for element in inputs.elements.iter().chain(&outputs.elements) {
            self.set(SHADING_RATE, element.system_value == SystemValue::ShadingRate);
        }
    }
}
