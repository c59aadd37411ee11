//! DXIL's descriptions of resources.

use bake_interface::{Count, Dimension, RegisterClass, Scalar};
use bake_spirv::Normalisation;

use super::annotations::{scalar, source_name, widened};
use crate::llvm::{Type, TypeKind};
use crate::read::bitcode::{Module, Node, Value};
use crate::read::error::{OrDamaged, Result, damaged};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Image {
        dimension: Dimension,
        arrayed: bool,
        multisampled: bool,
    },
    Raw,
    Structured,
    /// A `cbuffer`, or in class `t` a `tbuffer`.
    Constants,
    Sampler,
    AccelerationStructure,
    Feedback {
        arrayed: bool,
    },
}

/// What kind of descriptor a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub class: RegisterClass,
    pub kind: Kind,
    /// What an image's texels are read as.
    pub texel: Scalar,
    pub channels: u32,
    pub normalisation: Option<Normalisation>,
    /// A structured buffer's stride, or a constant buffer's size.
    pub size: u32,
    pub is_coherent: bool,
    pub is_ordered: bool,
    pub has_counter: bool,
}

pub struct Record {
    /// Its number within its class.
    pub id: u32,
    pub name: String,
    pub symbol: Option<Value>,
    /// The type of one element.
    pub ty: Type,
    pub space: Option<u32>,
    pub index: Option<u32>,
    pub count: Count,
    pub view: View,
    /// What an image's texels are to Direct3D.
    pub component: Scalar,
    /// Whether it is a sampler that compares depths.
    pub compares: bool,
}

/// HLSL's name for each of DXIL's kinds of resource, by its number.
const KINDS: [&str; 19] = [
    "",
    "Texture1D",
    "Texture2D",
    "Texture2DMS",
    "Texture3D",
    "TextureCube",
    "Texture1DArray",
    "Texture2DArray",
    "Texture2DMSArray",
    "TextureCubeArray",
    "Buffer",
    "ByteAddressBuffer",
    "StructuredBuffer",
    "ConstantBuffer",
    "SamplerState",
    "TextureBuffer",
    "RaytracingAccelerationStructure",
    "FeedbackTexture2D",
    "FeedbackTexture2DArray",
];

const STRUCTURED: u32 = 12;
const CONSTANTS: u32 = 13;
const SAMPLER: u32 = 14;
const TEXTURE_CONSTANTS: u32 = 15;

impl View {
    fn new(kind: u32, is_writable: bool) -> Result<Self> {
        let image = |dimension| {
            let (arrayed, multisampled) = (matches!(kind, 6..=9), matches!(kind, 3 | 8));
            Kind::Image { dimension, arrayed, multisampled }
        };
        let class = match kind {
            CONSTANTS => RegisterClass::B,
            SAMPLER => RegisterClass::S,
            _ if is_writable => RegisterClass::U,
            _ => RegisterClass::T,
        };
        let kind = match kind {
            1 | 6 => image(Dimension::D1),
            2 | 3 | 7 | 8 => image(Dimension::D2),
            4 => image(Dimension::D3),
            5 | 9 => image(Dimension::Cube),
            10 => image(Dimension::Buffer),
            11 => Kind::Raw,
            STRUCTURED => Kind::Structured,
            CONSTANTS | TEXTURE_CONSTANTS => Kind::Constants,
            SAMPLER => Kind::Sampler,
            16 => Kind::AccelerationStructure,
            17 | 18 => Kind::Feedback { arrayed: kind == 18 },
            _ => return damaged("a resource's kind"),
        };
        let (normalisation, size, is_coherent, is_ordered, has_counter) = Default::default();
        let (texel, channels) = (Scalar::F32, 4);
        Ok(Self {
            class,
            kind,
            texel,
            channels,
            normalisation,
            size,
            is_coherent,
            is_ordered,
            has_counter,
        })
    }

    /// From the two words that `annotateHandle` is given.
    pub fn of_properties(basic: u32, detail: u32) -> Result<Self> {
        let flag = |bit: u32| basic >> bit & 1 == 1;
        let mut view = Self::new(basic & 0xff, flag(12))?;
        (view.is_ordered, view.is_coherent) = (flag(13), flag(14));
        match view.kind {
            Kind::Image { .. } => view.set_texel(detail & 0xff, detail >> 8 & 0xff),
            Kind::Structured | Kind::Constants => view.size = detail,
            _ => {}
        }
        Ok(view)
    }

    /// What the type alone says, if it is a resource's.
    pub fn of_type(module: &Module, ty: Type) -> Option<Self> {
        let name = source_name(module.struct_name(ty)).split('<').next()?;
        let prefixes = ["RW", "RasterizerOrdered", "Append", "Consume"];
        let rest = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
        let own = rest.unwrap_or(name).replace("Comparison", "");
        let kind = KINDS.iter().position(|&it| it == own)?;
        Self::new(kind as u32, rest.is_some() || own.starts_with("Feedback")).ok()
    }

    /// Vulkan reads narrow texels as 32 bits, and Direct3D reads doubles as pairs of words.
    fn set_texel(&mut self, component: u32, channels: u32) {
        self.channels = channels;
        self.texel = match scalar(component).map(widened) {
            Some(texel @ (Scalar::F32 | Scalar::I32)) => texel,
            _ => Scalar::U32,
        };
        self.normalisation = match component {
            11 | 13 => Some(Normalisation::Snorm),
            12 | 14 => Some(Normalisation::Unorm),
            _ => None,
        };
    }

    pub fn is_writable(&self) -> bool {
        self.class == RegisterClass::U
    }
}

pub fn records(module: &Module) -> Result<Vec<Record>> {
    use RegisterClass::{B, S, T, U};
    let listed = module.named("dx.resources").at(0);
    let lists = if listed.exists() { listed } else { module.named("dx.entryPoints").at(0).at(3) };
    let all = lists.items().zip([T, U, B, S]);
    all.flat_map(|(list, class)| list.items().map(move |it| record(module, it, class))).collect()
}

fn record(module: &Module, node: Node, class: RegisterClass) -> Result<Record> {
    let number = |index| node.at(index).number().or_damaged("a resource's record");
    let stated = |index| number(index).map(|it| Some(it).filter(|&it| it != u32::MAX));
    let symbol = node.at(1).value();
    let declared = symbol.map_or(Type::VOID, |it| module.types.pointee(module.type_of(it)).0);
    let ty = module.innermost(declared);
    let mut view = match class {
        RegisterClass::S => View::new(SAMPLER, false)?,
        // A high-level module lists a `tbuffer` among the constant buffers.
        RegisterClass::B if node.at(7).tagged(0).is_true() => View::new(TEXTURE_CONSTANTS, false)?,
        RegisterClass::B => View::new(CONSTANTS, false)?,
        _ => View::new(number(6)?, class == RegisterClass::U)?,
    };
    let details = node.at(if view.is_writable() { 10 } else { 8 });
    if view.is_writable() {
        [view.is_coherent, view.has_counter, view.is_ordered] =
            [7, 8, 9].map(|it| node.at(it).is_true());
    }
    match view.kind {
        Kind::Constants if class == RegisterClass::B => view.size = number(6)?,
        Kind::Structured => view.size = details.tagged(1).number().unwrap_or(0),
        Kind::Image { .. } => {
            let element = module.part(ty, 0).unwrap_or(Type::F32);
            let channels = match *module.types.kind(element) {
                TypeKind::Vector { length, .. } => length,
                _ => 1,
            };
            view.set_texel(details.tagged(0).number().unwrap_or(0), channels);
            if element == Type::I64 && view.is_writable() {
                let is_unsigned = module.struct_name(ty).contains("<u");
                view.texel = if is_unsigned { Scalar::U64 } else { Scalar::I64 };
            }
        }
        _ => {}
    }
    let is_array = ty != declared;
    let count = match number(5)? {
        0 | u32::MAX => Count::Unsized,
        1 if !is_array => Count::One,
        length => Count::Array(length),
    };
    let (id, name) = (number(0)?, node.at(2).text().unwrap_or_default().into());
    let component = details.tagged(0).number().and_then(scalar).unwrap_or(Scalar::U32);
    let compares = class == RegisterClass::S && node.at(6).is_true();
    let symbol = symbol.map(|it| module.uncast(it));
    Ok(Record {
        id,
        name,
        symbol,
        ty,
        space: stated(3)?,
        index: stated(4)?,
        count,
        view,
        component,
        compares,
    })
}
