//! Writes named values into a block at the offsets that the reflection gives.

use anyhow::{Context, Result, bail, ensure};
use bake_cache::{Block, Scalar, Type};
use glam::{Mat4, Vec2, Vec3};

pub type Fields = Vec<(&'static str, Value)>;

#[derive(Clone)]
pub enum Value {
    Floats(Vec<f32>),
    Matrix(Mat4),
    Struct(Fields),
    List(Vec<Value>),
}

impl From<f32> for Value {
    fn from(value: f32) -> Self {
        Self::Floats(vec![value])
    }
}

impl From<Vec2> for Value {
    fn from(value: Vec2) -> Self {
        Self::Floats(value.to_array().into())
    }
}

impl From<Vec3> for Value {
    fn from(value: Vec3) -> Self {
        Self::Floats(value.to_array().into())
    }
}

impl From<Mat4> for Value {
    fn from(value: Mat4) -> Self {
        Self::Matrix(value)
    }
}

impl Value {
    /// The bytes of `block`. A list fills a structured buffer, whose one member is its array.
    pub fn encode(&self, block: &Block) -> Result<Vec<u8>> {
        let mut bytes = vec![0; block.size as usize];
        match (self, &block.members[..]) {
            (Self::List(_), [array]) => self.write(&array.ty, array.offset, &mut bytes)?,
            _ => self.write(&Type::Struct(block.clone()), 0, &mut bytes)?,
        }
        Ok(bytes)
    }

    fn write(&self, ty: &Type, offset: u32, bytes: &mut Vec<u8>) -> Result<()> {
        match (self, ty) {
            (
                Self::Floats(floats),
                Type::Scalar { scalar: Scalar::F32 } | Type::Vector { scalar: Scalar::F32, .. },
            ) => {
                ensure!(floats.len() * 4 == ty.size() as usize, "the shader wants {ty:?}");
                write_floats(floats, offset, bytes);
            }
            (Self::Matrix(matrix), Type::Matrix { rows: 4, columns: 4, stride, row_major, .. }) => {
                let stored = if *row_major { matrix.transpose() } else { *matrix };
                for (index, floats) in (0..).zip(stored.to_cols_array_2d()) {
                    write_floats(&floats, offset + index * stride, bytes);
                }
            }
            (Self::List(values), Type::Array { element, stride, .. }) => {
                for (index, value) in (0..).zip(values) {
                    value.write(element, offset + index * stride, bytes)?;
                }
            }
            (Self::Struct(fields), Type::Struct(block)) => {
                for member in &block.members {
                    let field = fields.iter().find(|(name, _)| *name == member.name);
                    let failure = || format!("cannot fill `{}` of `{}`", member.name, block.name);
                    let (_, value) = field.with_context(failure)?;
                    value.write(&member.ty, offset + member.offset, bytes).with_context(failure)?;
                }
            }
            _ => bail!("the shader wants {ty:?}"),
        }
        Ok(())
    }
}

fn write_floats(floats: &[f32], offset: u32, bytes: &mut Vec<u8>) {
    let (start, end) = (offset as usize, offset as usize + 4 * floats.len());
    bytes.resize(bytes.len().max(end), 0);
    bytes.splice(start..end, floats.iter().flat_map(|float| float.to_le_bytes()));
}
