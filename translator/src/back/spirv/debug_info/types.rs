//! Describes the types of variables.

use bake_interface::Scalar;
use rspirv::spirv::Decoration;

use super::{Unit, Writer};
use crate::spirv::{Id, Shape, TypeId};

const NONE: u32 = 0;
const BASIC: u32 = 2;
const ARRAY: u32 = 5;
const VECTOR: u32 = 6;
const COMPOSITE: u32 = 10;
const MEMBER: u32 = 11;
const MATRIX: u32 = 108;

const CLASS_TAG: u32 = 0;
const STRUCTURE_TAG: u32 = 1;
const IS_PUBLIC: u32 = 3;

impl Writer<'_> {
    pub(super) fn describe_type(&mut self, ty: TypeId, unit: Unit) -> Id {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let described = match self.spirv.shape(ty) {
            Shape::Scalar(scalar) => self.describe_scalar(scalar),
            // Only a buffer address can be held in a variable, and what it points at may hold it.
            Shape::Pointer { .. } => self.describe_scalar(Scalar::U64),
            Shape::Vector { element, length } => {
                let arguments = [self.describe_type(element, unit), self.spirv.uint(length)];
                self.global(VECTOR, &arguments)
            }
            Shape::Matrix { column, columns } => {
                let (column, columns) =
                    (self.describe_type(column, unit), self.spirv.uint(columns));
                let is_column_major = self.spirv.boolean(true);
                self.global(MATRIX, &[column, columns, is_column_major])
            }
            Shape::Array { element, length } => {
                let length = self.spirv.uint(length.unwrap_or(0));
                let element = self.describe_type(element, unit);
                self.global(ARRAY, &[element, length])
            }
            Shape::Struct(members) => self.describe_structure(ty, &members, unit),
            Shape::Image(_) => self.describe_opaque("@image", unit),
            Shape::Sampler => self.describe_opaque("@sampler", unit),
            Shape::SampledImage { .. } => self.describe_opaque("@sampled_image", unit),
            _ => self.describe_opaque("@opaque", unit),
        };
        self.types.insert(ty, described);
        described
    }

    fn describe_scalar(&mut self, scalar: Scalar) -> Id {
        use Scalar::{Bool, F16, F32, F64, I8, I16, I32, I64};
        let (kind, encoding) = match scalar {
            Bool => ("bool", 2),
            F16 | F32 | F64 => ("float", 3),
            I8 | I16 | I32 | I64 => ("int", 4),
            _ => ("uint", 6),
        };
        let bits = scalar.size() * 8;
        let name = self.string(&if bits == 32 { kind.into() } else { format!("{kind}{bits}_t") });
        let [bits, encoding, flags] = [bits, encoding, 0].map(|number| self.spirv.uint(number));
        self.global(BASIC, &[name, bits, encoding, flags])
    }

    /// Sizes are left at 0, as glslang leaves them: a debugger takes the layout from the module.
    fn describe_structure(&mut self, ty: TypeId, members: &[TypeId], unit: Unit) -> Id {
        let [zero, tag, flags] = [0, STRUCTURE_TAG, IS_PUBLIC].map(|it| self.spirv.uint(it));
        let name = self.spirv.name(ty).to_owned();
        let name = self.string(&name);
        let mut arguments = vec![name, tag, unit.source, zero, zero, unit.id, name, zero, flags];
        for (index, &member) in (0..).zip(members) {
            let name = self.spirv.name((ty, index)).to_owned();
            let offset = self.spirv.number((ty, index), Decoration::Offset).unwrap_or(0);
            let (name, member) = (self.string(&name), self.describe_type(member, unit));
            let offset = self.spirv.uint(offset.saturating_mul(8));
            let own = [name, member, unit.source, zero, zero, offset, zero, flags];
            arguments.push(self.global(MEMBER, &own));
        }
        self.global(COMPOSITE, &arguments)
    }

    /// The instruction set marks such a type by an `@` before its name, and by having no size.
    fn describe_opaque(&mut self, name: &str, unit: Unit) -> Id {
        let [zero, tag, flags] = [0, CLASS_TAG, IS_PUBLIC].map(|it| self.spirv.uint(it));
        let (name, size) = (self.string(name), self.global(NONE, &[]));
        self.global(COMPOSITE, &[name, tag, unit.source, zero, zero, unit.id, name, size, flags])
    }
}
