//! Resources, as Direct3D sees them.

use bake_interface::{Register, RegisterClass};

use super::{ComponentType, Program};
use crate::llvm::{Intrinsic, Type, TypeKind, Types, Value};

/// The discriminants are DXIL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Texture1D = 1,
    Texture2D = 2,
    Texture2DMS = 3,
    Texture3D = 4,
    TextureCube = 5,
    Texture1DArray = 6,
    Texture2DArray = 7,
    Texture2DMSArray = 8,
    TextureCubeArray = 9,
    Buffer = 10,
    ByteAddressBuffer = 11,
    StructuredBuffer = 12,
    ConstantBuffer = 13,
    SamplerState = 14,
    RaytracingAccelerationStructure = 16,
}

impl ResourceKind {
    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::Texture2DMS | Self::Texture2DMSArray)
    }

    pub fn is_raw_or_structured(self) -> bool {
        matches!(self, Self::ByteAddressBuffer | Self::StructuredBuffer)
    }
}

/// The kind of descriptor that the code expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub class: RegisterClass,
    pub kind: ResourceKind,
    /// The type and number of a texel's channels.
    pub texel: Option<(ComponentType, u32)>,
    /// Whether a texel is one 64-bit integer, which is loaded and stored as two words.
    pub has_wide_texels: bool,
    /// The stride of a structured buffer, or the size of a constant buffer.
    pub bytes: u32,
    pub coherent: bool,
    pub rasteriser_ordered: bool,
    pub has_counter: bool,
    pub compares: bool,
}

impl View {
    pub fn new(class: RegisterClass, kind: ResourceKind) -> Self {
        Self {
            class,
            kind,
            texel: None,
            has_wide_texels: false,
            bytes: 0,
            coherent: false,
            rasteriser_ordered: false,
            has_counter: false,
            compares: false,
        }
    }

    pub fn is_writable(&self) -> bool {
        self.class == RegisterClass::U
    }

    /// DXIL's number for the class.
    pub fn class_number(&self) -> u32 {
        match self.class {
            RegisterClass::T => 0,
            RegisterClass::U => 1,
            RegisterClass::B => 2,
            RegisterClass::S => 3,
        }
    }

    /// The two words that a handle is annotated with.
    pub fn properties(&self) -> [u32; 2] {
        let basic = self.kind as u32
            | u32::from(self.is_writable()) << 12
            | u32::from(self.rasteriser_ordered) << 13
            | u32::from(self.coherent) << 14
            | u32::from(self.has_counter || self.compares) << 15;
        [basic, self.texel.map_or(self.bytes, |(ty, channels)| ty as u32 | channels << 8)]
    }
}

/// A range of registers.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    pub register: Register,
    /// None for an unbounded array.
    pub count: Option<u32>,
    pub view: View,
    pub has_wide_atomics: bool,
    /// Whether the range stands for a descriptor heap.
    pub is_heap: bool,
    /// In a library, the global variable that the resource's handles are made from.
    pub symbol: Option<Value>,
}

impl Resource {
    pub fn last_register(&self) -> u32 {
        self.count.map_or(u32::MAX, |count| self.register.index.saturating_add(count - 1))
    }

    /// The type of the variable that HLSL would declare. Tools read a texel's width from it.
    pub fn class_type(&self, types: &mut Types) -> Type {
        let view = self.view;
        let (access, kind) = (if view.is_writable() { "RW" } else { "" }, view.kind);
        match view.texel {
            Some(_) if view.has_wide_texels => types
                .structure(&format!("class.{access}{kind:?}<unsigned long long>"), &[Type::I64]),
            Some((ty, length)) => {
                let element = ty.in_code();
                let name = if element.is_float() { "float" } else { "int" };
                if length == 1 {
                    types.structure(&format!("class.{access}{kind:?}<{name}>"), &[element])
                } else {
                    let texel = types.intern(TypeKind::Vector { element, length });
                    let name = format!("class.{access}{kind:?}<vector<{name}, {length}> >");
                    types.structure(&name, &[texel])
                }
            }
            None if view.bytes > 0 => {
                let words = types.array(Type::I32, view.bytes.div_ceil(4));
                types.structure(&format!("class.{access}{kind:?}<Bytes{}>", view.bytes), &[words])
            }
            None if view.compares => types.structure("struct.SamplerComparisonState", &[Type::I32]),
            None => types.structure(&format!("struct.{access}{kind:?}"), &[Type::I32]),
        }
    }

    /// The type `one` for a single resource, or else an array with one for each register.
    pub fn whole_type(&self, types: &mut Types, one: Type) -> Type {
        match self.count {
            Some(1) => one,
            count => types.array(one, count.unwrap_or(0)),
        }
    }
}

impl Program {
    pub fn binds(&self, register: Register) -> bool {
        self.resources.iter().any(|resource| resource.register == register)
    }

    pub fn heap_ranges(&self) -> impl Iterator<Item = Register> {
        self.resources.iter().filter(|it| it.is_heap).map(|it| it.register)
    }

    /// Each resource with its id, in the order of the container's tables.
    pub fn resources_by_class(&self) -> impl Iterator<Item = (u32, &Resource)> {
        use RegisterClass::{B, S, T, U};
        let of = |class| self.resources.iter().filter(move |it| it.view.class == class);
        [B, S, T, U].into_iter().flat_map(move |class| (0..).zip(of(class)))
    }

    /// Keeps the resources that the final code uses, in order of register, and gives each its id.
    pub fn drop_unused_resources(&mut self) {
        let with_resource =
            |(call, kind, _)| Some((call, kind, self.handles.get(&call)?.resource?));
        let uses = Vec::from_iter(self.calls().filter_map(with_resource));
        let mut kept: Vec<_> = uses.iter().map(|&(.., resource)| resource).collect();
        kept.sort_unstable_by_key(|&resource| {
            let register = self.resources[resource].register;
            (register.class, register.space, register.index)
        });
        kept.dedup();
        let mut new_index = vec![0; self.resources.len()];
        kept.iter().enumerate().for_each(|(index, &old)| new_index[old] = index);
        self.resources = kept.iter().map(|&old| self.resources[old].clone()).collect();
        for (call, intrinsic, old) in uses {
            let index = new_index[old];
            self.handles.entry(call).and_modify(|handle| handle.resource = Some(index));
            if intrinsic == Intrinsic::CreateHandle {
                let class = self.resources[index].register.class;
                let first = self.resources.partition_point(|other| other.register.class < class);
                let id = self.module.int((index - first) as u32);
                self.module.set_operand(call, 1, id);
            }
            self.clamp_register(call, intrinsic, index);
        }
    }

    /// The validator rejects a handle whose register is a constant outside its range.
    fn clamp_register(&mut self, call: Value, intrinsic: Intrinsic, resource: usize) {
        let at = match intrinsic {
            Intrinsic::CreateHandle => 2,
            Intrinsic::HandleFromBinding => 1,
            _ => return,
        };
        let Some(register) = self.module.bits(self.module.operands(call)[at]) else { return };
        let range = &self.resources[resource];
        let register = (register as u32).clamp(range.register.index, range.last_register());
        let register = self.module.int(register);
        self.module.set_operand(call, at, register);
    }
}
