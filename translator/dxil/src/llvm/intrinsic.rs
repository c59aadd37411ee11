//! The `dx.op` functions: their opcodes, names, results and effects.

use super::ir::Effect;
use super::types::{Type, Types};

#[derive(Clone, Copy)]
enum Returns {
    Void,
    Overload,
    Bool,
    Int,
    Float,
    Handle,
    /// A pointer to the overload.
    Pointer,
    /// Sixteen bytes of a constant buffer.
    Row,
    /// Four channels and a residency status.
    Texel,
    Dimensions,
    Position,
    Halves,
    /// A sum, and whether it overflowed.
    Carry,
    Ballot,
}

/// What a call does beside computing its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    None,
    /// Reads what cannot change while the shader runs.
    Constant,
    Reads,
    /// Depends on which lanes are active.
    Lanes,
    Writes,
    Barrier,
    NeverReturns,
}

macro_rules! intrinsics {
    ($($name:ident = $opcode:literal, $class:literal, $returns:ident, $access:ident;)*) => {
        /// The discriminant is the opcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($name = $opcode,)*
        }

        impl Intrinsic {
            pub fn from_opcode(opcode: u64) -> Option<Self> {
                match opcode {
                    $($opcode => Some(Self::$name),)*
                    _ => None,
                }
            }

            fn row(self) -> (&'static str, Returns, Access) {
                match self {
                    $(Self::$name => ($class, Returns::$returns, Access::$access),)*
                }
            }
        }
    };
}

intrinsics! {
    LoadInput = 4, "loadInput", Overload, None;
    StoreOutput = 5, "storeOutput", Void, Writes;
    Abs = 6, "unary", Overload, None;
    Saturate = 7, "unary", Overload, None;
    IsNan = 8, "isSpecialFloat", Bool, None;
    IsInfinite = 9, "isSpecialFloat", Bool, None;
    IsFinite = 10, "isSpecialFloat", Bool, None;
    IsNormal = 11, "isSpecialFloat", Bool, None;
    Cos = 12, "unary", Overload, None;
    Sin = 13, "unary", Overload, None;
    Tan = 14, "unary", Overload, None;
    Acos = 15, "unary", Overload, None;
    Asin = 16, "unary", Overload, None;
    Atan = 17, "unary", Overload, None;
    Cosh = 18, "unary", Overload, None;
    Sinh = 19, "unary", Overload, None;
    Tanh = 20, "unary", Overload, None;
    Exp2 = 21, "unary", Overload, None;
    Fraction = 22, "unary", Overload, None;
    Log2 = 23, "unary", Overload, None;
    Sqrt = 24, "unary", Overload, None;
    InverseSqrt = 25, "unary", Overload, None;
    RoundEven = 26, "unary", Overload, None;
    Floor = 27, "unary", Overload, None;
    Ceil = 28, "unary", Overload, None;
    Truncate = 29, "unary", Overload, None;
    ReverseBits = 30, "unary", Overload, None;
    CountBits = 31, "unaryBits", Int, None;
    FirstBitLow = 32, "unaryBits", Int, None;
    FirstBitHigh = 33, "unaryBits", Int, None;
    FirstBitSignedHigh = 34, "unaryBits", Int, None;
    FloatMax = 35, "binary", Overload, None;
    FloatMin = 36, "binary", Overload, None;
    SignedMax = 37, "binary", Overload, None;
    SignedMin = 38, "binary", Overload, None;
    UnsignedMax = 39, "binary", Overload, None;
    UnsignedMin = 40, "binary", Overload, None;
    AddWithCarry = 44, "binaryWithCarryOrBorrow", Carry, None;
    MultiplyAdd = 46, "tertiary", Overload, None;
    FusedMultiplyAdd = 47, "tertiary", Overload, None;
    SignedMultiplyAdd = 48, "tertiary", Overload, None;
    UnsignedMultiplyAdd = 49, "tertiary", Overload, None;
    MaskedDifferences = 50, "tertiary", Overload, None;
    InsertBits = 53, "quaternary", Overload, None;
    Dot2 = 54, "dot2", Overload, None;
    Dot3 = 55, "dot3", Overload, None;
    Dot4 = 56, "dot4", Overload, None;
    CreateHandle = 57, "createHandle", Handle, Constant;
    ConstantBufferLoad = 59, "cbufferLoadLegacy", Row, Constant;
    Sample = 60, "sample", Texel, Constant;
    SampleBias = 61, "sampleBias", Texel, Constant;
    SampleLevel = 62, "sampleLevel", Texel, Constant;
    SampleGrad = 63, "sampleGrad", Texel, Constant;
    SampleCompare = 64, "sampleCmp", Texel, Constant;
    SampleCompareLevelZero = 65, "sampleCmpLevelZero", Texel, Constant;
    TextureLoad = 66, "textureLoad", Texel, Reads;
    TextureStore = 67, "textureStore", Void, Writes;
    BufferLoad = 68, "bufferLoad", Texel, Reads;
    BufferStore = 69, "bufferStore", Void, Writes;
    UpdateCounter = 70, "bufferUpdateCounter", Int, Writes;
    FullyMapped = 71, "checkAccessFullyMapped", Bool, Constant;
    Dimensions = 72, "getDimensions", Dimensions, Constant;
    Gather = 73, "textureGather", Texel, Constant;
    GatherCompare = 74, "textureGatherCmp", Texel, Constant;
    TextureSamplePosition = 75, "texture2DMSGetSamplePosition", Position, Constant;
    SamplePosition = 76, "renderTargetGetSamplePosition", Position, Constant;
    AtomicBinary = 78, "atomicBinOp", Overload, Writes;
    AtomicCompareExchange = 79, "atomicCompareExchange", Overload, Writes;
    Barrier = 80, "barrier", Void, Barrier;
    CalculateLod = 81, "calculateLOD", Overload, Constant;
    Discard = 82, "discard", Void, Writes;
    CoarseDerivativeX = 83, "unary", Overload, None;
    CoarseDerivativeY = 84, "unary", Overload, None;
    FineDerivativeX = 85, "unary", Overload, None;
    FineDerivativeY = 86, "unary", Overload, None;
    EvaluateAtOffset = 87, "evalSnapped", Overload, None;
    EvaluateAtSample = 88, "evalSampleIndex", Overload, None;
    EvaluateAtCentroid = 89, "evalCentroid", Overload, None;
    SampleIndex = 90, "sampleIndex", Overload, None;
    Coverage = 91, "coverage", Overload, None;
    InnerCoverage = 92, "innerCoverage", Overload, None;
    ThreadId = 93, "threadId", Overload, None;
    GroupId = 94, "groupId", Overload, None;
    ThreadIdInGroup = 95, "threadIdInGroup", Overload, None;
    ThreadIndexInGroup = 96, "flattenedThreadIdInGroup", Overload, None;
    EmitVertex = 97, "emitStream", Void, Writes;
    EndPrimitive = 98, "cutStream", Void, Writes;
    EmitAndEnd = 99, "emitThenCutStream", Void, Writes;
    GeometryInstance = 100, "gsInstanceID", Overload, None;
    MakeDouble = 101, "makeDouble", Overload, None;
    SplitDouble = 102, "splitDouble", Halves, None;
    LoadControlPoint = 103, "loadOutputControlPoint", Overload, None;
    LoadPatchConstant = 104, "loadPatchConstant", Overload, None;
    DomainLocation = 105, "domainLocation", Overload, None;
    StorePatchConstant = 106, "storePatchConstant", Void, Writes;
    ControlPointId = 107, "outputControlPointID", Overload, None;
    PrimitiveId = 108, "primitiveID", Overload, None;
    WaveIsFirstLane = 110, "waveIsFirstLane", Bool, Lanes;
    WaveLaneIndex = 111, "waveGetLaneIndex", Int, Reads;
    WaveLaneCount = 112, "waveGetLaneCount", Int, None;
    WaveAny = 113, "waveAnyTrue", Bool, Lanes;
    WaveAll = 114, "waveAllTrue", Bool, Lanes;
    WaveAllEqual = 115, "waveActiveAllEqual", Bool, Lanes;
    WaveBallot = 116, "waveActiveBallot", Ballot, Lanes;
    WaveReadLane = 117, "waveReadLaneAt", Overload, Lanes;
    WaveReadFirst = 118, "waveReadLaneFirst", Overload, Lanes;
    WaveReduce = 119, "waveActiveOp", Overload, Lanes;
    WaveReduceBits = 120, "waveActiveBit", Overload, Lanes;
    WavePrefix = 121, "wavePrefixOp", Overload, Lanes;
    QuadReadLane = 122, "quadReadLaneAt", Overload, Lanes;
    QuadSwap = 123, "quadOp", Overload, Lanes;
    FloatToHalfBits = 130, "legacyF32ToF16", Int, None;
    HalfBitsToFloat = 131, "legacyF16ToF32", Float, None;
    WaveCountBits = 135, "waveAllOp", Int, Lanes;
    WavePrefixCountBits = 136, "wavePrefixOp", Int, Lanes;
    AttributeAtVertex = 137, "attributeAtVertex", Overload, None;
    ViewId = 138, "viewID", Overload, None;
    RawBufferLoad = 139, "rawBufferLoad", Texel, Reads;
    RawBufferStore = 140, "rawBufferStore", Void, Writes;
    HitInstanceId = 141, "instanceID", Overload, None;
    HitInstanceIndex = 142, "instanceIndex", Overload, None;
    HitKind = 143, "hitKind", Overload, None;
    RayFlags = 144, "rayFlags", Overload, None;
    RayIndex = 145, "dispatchRaysIndex", Overload, None;
    RayCounts = 146, "dispatchRaysDimensions", Overload, None;
    WorldRayOrigin = 147, "worldRayOrigin", Overload, None;
    WorldRayDirection = 148, "worldRayDirection", Overload, None;
    ObjectRayOrigin = 149, "objectRayOrigin", Overload, None;
    ObjectRayDirection = 150, "objectRayDirection", Overload, None;
    ObjectToWorld = 151, "objectToWorld", Overload, None;
    WorldToObject = 152, "worldToObject", Overload, None;
    RayMinimum = 153, "rayTMin", Overload, None;
    RayDistance = 154, "rayTCurrent", Overload, Reads;
    IgnoreHit = 155, "ignoreHit", Void, NeverReturns;
    AcceptHit = 156, "acceptHitAndEndSearch", Void, NeverReturns;
    TraceRay = 157, "traceRay", Void, Writes;
    ReportHit = 158, "reportHit", Bool, Writes;
    CallShader = 159, "callShader", Void, Writes;
    HandleForLibrary = 160, "createHandleForLib", Handle, Constant;
    HitPrimitive = 161, "primitiveIndex", Overload, None;
    Dot2AddHalf = 162, "dot2AddHalf", Overload, None;
    Dot4AddSigned = 163, "dot4AddPacked", Overload, None;
    Dot4AddUnsigned = 164, "dot4AddPacked", Overload, None;
    WaveMatch = 165, "waveMatch", Ballot, Lanes;
    WaveMultiPrefix = 166, "waveMultiPrefixOp", Overload, Lanes;
    WaveMultiPrefixCountBits = 167, "waveMultiPrefixBitCount", Int, Lanes;
    SetMeshCounts = 168, "setMeshOutputCounts", Void, Writes;
    EmitIndices = 169, "emitIndices", Void, Writes;
    MeshPayload = 170, "getMeshPayload", Pointer, Constant;
    StoreVertex = 171, "storeVertexOutput", Void, Writes;
    StorePrimitive = 172, "storePrimitiveOutput", Void, Writes;
    DispatchMesh = 173, "dispatchMesh", Void, Writes;
    AllocateRayQuery = 178, "allocateRayQuery", Int, Lanes;
    QueryTrace = 179, "rayQuery_TraceRayInline", Void, Writes;
    QueryProceed = 180, "rayQuery_Proceed", Overload, Writes;
    QueryAbort = 181, "rayQuery_Abort", Void, Writes;
    QueryCommitTriangle = 182, "rayQuery_CommitNonOpaqueTriangleHit", Void, Writes;
    QueryCommitProcedural = 183, "rayQuery_CommitProceduralPrimitiveHit", Void, Writes;
    CommittedStatus = 184, "rayQuery_StateScalar", Overload, Reads;
    CandidateType = 185, "rayQuery_StateScalar", Overload, Reads;
    CandidateObjectToWorld = 186, "rayQuery_StateMatrix", Overload, Reads;
    CandidateWorldToObject = 187, "rayQuery_StateMatrix", Overload, Reads;
    CommittedObjectToWorld = 188, "rayQuery_StateMatrix", Overload, Reads;
    CommittedWorldToObject = 189, "rayQuery_StateMatrix", Overload, Reads;
    CandidateNonOpaque = 190, "rayQuery_StateScalar", Overload, Reads;
    CandidateFrontFace = 191, "rayQuery_StateScalar", Overload, Reads;
    CommittedFrontFace = 192, "rayQuery_StateScalar", Overload, Reads;
    CandidateBarycentrics = 193, "rayQuery_StateVector", Overload, Reads;
    CommittedBarycentrics = 194, "rayQuery_StateVector", Overload, Reads;
    QueryFlags = 195, "rayQuery_StateScalar", Overload, Reads;
    QueryOrigin = 196, "rayQuery_StateVector", Overload, Reads;
    QueryDirection = 197, "rayQuery_StateVector", Overload, Reads;
    QueryMinimum = 198, "rayQuery_StateScalar", Overload, Reads;
    CandidateDistance = 199, "rayQuery_StateScalar", Overload, Reads;
    CommittedDistance = 200, "rayQuery_StateScalar", Overload, Reads;
    CandidateInstanceIndex = 201, "rayQuery_StateScalar", Overload, Reads;
    CandidateInstanceId = 202, "rayQuery_StateScalar", Overload, Reads;
    CandidateGeometry = 203, "rayQuery_StateScalar", Overload, Reads;
    CandidatePrimitive = 204, "rayQuery_StateScalar", Overload, Reads;
    CandidateOrigin = 205, "rayQuery_StateVector", Overload, Reads;
    CandidateDirection = 206, "rayQuery_StateVector", Overload, Reads;
    CommittedInstanceIndex = 207, "rayQuery_StateScalar", Overload, Reads;
    CommittedInstanceId = 208, "rayQuery_StateScalar", Overload, Reads;
    CommittedGeometry = 209, "rayQuery_StateScalar", Overload, Reads;
    CommittedPrimitive = 210, "rayQuery_StateScalar", Overload, Reads;
    CommittedOrigin = 211, "rayQuery_StateVector", Overload, Reads;
    CommittedDirection = 212, "rayQuery_StateVector", Overload, Reads;
    HitGeometry = 213, "geometryIndex", Overload, None;
    CandidateHitGroup = 214, "rayQuery_StateScalar", Overload, Reads;
    CommittedHitGroup = 215, "rayQuery_StateScalar", Overload, Reads;
    AnnotateHandle = 216, "annotateHandle", Handle, None;
    HandleFromBinding = 217, "createHandleFromBinding", Handle, None;
    HandleFromHeap = 218, "createHandleFromHeap", Handle, None;
    UnpackBytes = 219, "unpack4x8", Ballot, None;
    PackBytes = 220, "pack4x8", Int, None;
    IsHelperLane = 221, "isHelperLane", Overload, Reads;
    QuadVote = 222, "quadVote", Bool, Lanes;
    SampleCompareLevel = 224, "sampleCmpLevel", Texel, Constant;
    TextureStoreSample = 225, "textureStoreSample", Void, Writes;
    BarrierByType = 244, "barrierByMemoryType", Void, Barrier;
    BarrierByHandle = 245, "barrierByMemoryHandle", Void, Barrier;
    SampleCompareGrad = 254, "sampleCmpGrad", Texel, Constant;
    SampleCompareBias = 255, "sampleCmpBias", Texel, Constant;
    StartVertex = 256, "startVertexLocation", Overload, None;
    StartInstance = 257, "startInstanceLocation", Overload, None;
}

impl Intrinsic {
    /// The name of the function, which the opcodes of one class share.
    pub(super) fn class(self) -> &'static str {
        self.row().0
    }

    pub(super) fn access(self) -> Access {
        self.row().2
    }

    pub(super) fn effect(self) -> Effect {
        match self.access() {
            Access::None | Access::Constant => Effect::Pure,
            Access::Reads | Access::Lanes => Effect::Reads,
            Access::Writes | Access::Barrier | Access::NeverReturns => Effect::Writes,
        }
    }

    /// Whether DXIL lacks the 64-bit float overload of an operation on floats.
    pub fn lacks_doubles(self) -> bool {
        matches!(self as u32, 8..=29 | 54..=56 | 83..=89)
    }

    /// Whether it computes a float from nothing but floats, and has an overload for halves.
    pub fn is_float_arithmetic(self) -> bool {
        matches!(self as u32, 6 | 7 | 12..=29 | 35 | 36 | 46 | 54..=56)
    }

    pub fn takes_derivatives(self) -> bool {
        matches!(self as u32, 60 | 61 | 64 | 81 | 83..=86 | 255)
    }

    pub fn is_wave(self) -> bool {
        matches!(self as u32, 110..=123 | 135 | 136 | 165..=167 | 222)
    }

    pub(super) fn result(self, overload: Type, types: &mut Types) -> Type {
        let suffix = overload.suffix();
        match self.row().1 {
            Returns::Void => Type::VOID,
            Returns::Overload => overload,
            Returns::Bool => Type::I1,
            Returns::Int => Type::I32,
            Returns::Float => Type::F32,
            Returns::Handle => types.handle(),
            Returns::Pointer => types.pointer(overload, 0),
            Returns::Row => {
                let count = 128 / overload.bits() as usize;
                let native = if count == 8 { ".8" } else { "" };
                let name = format!("dx.types.CBufRet{suffix}{native}");
                types.structure(&name, &[overload; 8][..count])
            }
            Returns::Texel => {
                let fields = [overload, overload, overload, overload, Type::I32];
                types.structure(&format!("dx.types.ResRet{suffix}"), &fields)
            }
            Returns::Dimensions => types.structure("dx.types.Dimensions", &[Type::I32; 4]),
            Returns::Position => types.structure("dx.types.SamplePos", &[Type::F32; 2]),
            Returns::Halves => types.structure("dx.types.splitdouble", &[Type::I32; 2]),
            Returns::Carry => types.structure("dx.types.i32c", &[Type::I32, Type::I1]),
            Returns::Ballot => types.structure("dx.types.fouri32", &[Type::I32; 4]),
        }
    }
}
