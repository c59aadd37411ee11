//! Constant, raw and structured buffers, at the offsets that their decorations state.

use rspirv::spirv::{Decoration, Word};
use smallvec::{SmallVec, smallvec};

use super::arithmetic::Sign;
use super::convert::from_low_bits;
use super::descriptor::Descriptor;
use super::integer::field;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::{Class, Scalar, Shape};
use super::{Lowering, Result, internal, unsupported};
use crate::llvm::{Atomic, Binary, Builder, Intrinsic, Operation, Type, Value, Values};
use crate::shader::{ResourceKind, View};

/// A constant, plus run-time indices with their strides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offset {
    constant: u64,
    terms: SmallVec<[(Value, u32); 2]>,
}

impl Offset {
    pub fn advance(&mut self, code: &Builder, index: Value, stride: u32) {
        match code.bits(index) {
            Some(index) => self.constant = self.constant.wrapping_add(index * u64::from(stride)),
            None => self.terms.push((index, stride)),
        }
    }

    fn plus(&self, bytes: u32) -> Self {
        Self { constant: self.constant.wrapping_add(bytes.into()), terms: self.terms.clone() }
    }

    /// The whole units of `size` in this offset, and what is left.
    fn divide(&self, size: u32) -> (Self, Self) {
        let (whole, rest): (SmallVec<[_; 2]>, _) =
            self.terms.iter().copied().partition(|&(_, stride)| stride % size == 0);
        let whole = whole.into_iter().map(|(index, stride)| (index, stride / size)).collect();
        let size = u64::from(size);
        (
            Self { constant: self.constant / size, terms: whole },
            Self { constant: self.constant % size, terms: rest },
        )
    }

    pub fn value(&self, code: &Builder) -> Value {
        let terms = self.terms.iter().map(|&(index, stride)| code.mul(index, code.int(stride)));
        code.add(
            terms.fold(code.int(0), |sum, term| code.add(sum, term)),
            code.int(self.constant as u32),
        )
    }
}

#[derive(Clone, Debug)]
pub struct BufferPlace {
    pub descriptor: Descriptor,
    pub offset: Offset,
    /// Of the matrices in the last member that was entered.
    matrix_stride: u32,
    is_row_major: bool,
}

impl BufferPlace {
    pub fn start_of(descriptor: Descriptor) -> Self {
        Self { descriptor, offset: Offset::default(), matrix_stride: 0, is_row_major: false }
    }

    /// Whether only the descriptor's index and the offset tell the two apart.
    pub fn is_like(&self, other: &Self) -> bool {
        let kind = |it: &Self| (it.descriptor.variable, it.matrix_stride, it.is_row_major);
        kind(self) == kind(other)
    }
}

/// A scalar in a buffer, and its place in the value that is loaded or stored.
struct Leaf {
    offset: Offset,
    scalar: Scalar,
    position: usize,
}

/// What one slot of a buffer instruction moves.
struct Piece {
    offset: Offset,
    ty: Type,
}

impl Lowering<'_> {
    fn array_stride(&self, array: Word) -> Result<u32> {
        let stride = self.source.number(array, Decoration::ArrayStride);
        stride.map_or_else(|| internal("an array in a buffer has no stride"), Ok)
    }

    pub fn step_in_buffer(
        &self,
        mut place: BufferPlace,
        ty: Word,
        index: Value,
    ) -> Result<BufferPlace> {
        let (source, code) = (self.source, self.code);
        let stride = match self.types.shape(ty)? {
            Shape::Struct(_) => {
                let member = (ty, code.bits(index).unwrap_or(0) as u32);
                let Some(offset) = source.number(member, Decoration::Offset) else {
                    return internal("a member of a buffer has no offset");
                };
                let matrix_stride = source.number(member, Decoration::MatrixStride).unwrap_or(0);
                let is_row_major = matrix_stride > 0
                    && source.has(member, Decoration::RowMajor)
                    && self.holds_matrices(self.types.part(ty, member.1)?.0)?;
                return Ok(BufferPlace {
                    offset: place.offset.plus(offset),
                    matrix_stride,
                    is_row_major,
                    ..place
                });
            }
            Shape::Array(..) => self.array_stride(ty)?,
            Shape::Matrix(..) if !place.is_row_major => place.matrix_stride,
            Shape::Vector(..) if place.is_row_major => place.matrix_stride,
            _ => self.types.scalar(ty)?.bytes(),
        };
        let length = self.types.shape(ty)?.sequence().map_or(0, |(_, length)| length);
        let (index, constant) = split_constant(code, index, length);
        place.offset.advance(code, index, stride);
        place.offset.advance(code, code.int(constant), stride);
        Ok(place)
    }

    fn holds_matrices(&self, ty: Word) -> Result<bool> {
        Ok(matches!(self.types.shape(self.types.innermost(ty)?.0)?, Shape::Matrix(..)))
    }

    /// One past the last byte of a block.
    pub fn extent(&self, block: Word) -> Result<u64> {
        let descriptor = Descriptor { variable: 0, index: self.code.int(0), non_uniform: false };
        let (mut place, mut ty) = (BufferPlace::start_of(descriptor), block);
        loop {
            let last = match self.types.shape(ty)? {
                Shape::Scalar(scalar) => {
                    return Ok(place.offset.constant.saturating_add(scalar.bytes().into()));
                }
                Shape::Array(_, 0) => {
                    return unsupported("an unsized array in a constant buffer");
                }
                Shape::Struct(members) => {
                    let offset =
                        |&member: &u32| self.source.number((ty, member), Decoration::Offset);
                    (0..members.len() as u32).max_by_key(offset)
                }
                shape => shape.sequence().map(|(_, length)| length - 1),
            };
            let Some(last) = last else { return Ok(place.offset.constant) };
            place = self.step_in_buffer(place, ty, self.code.int(last))?;
            ty = self.types.part(ty, last)?.0;
        }
    }

    /// In the order of their offsets, so that neighbours share an instruction.
    fn buffer_leaves(&self, pointer: &Pointer) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        self.for_each_leaf(pointer.clone(), &mut |leaf| {
            let scalar = self.types.scalar(leaf.ty)?;
            match leaf.place {
                Place::Buffer(place) if scalar.class != Class::Bool => {
                    leaves.push(Leaf { offset: place.offset, scalar, position: leaves.len() });
                    Ok(())
                }
                _ => unsupported("a Boolean in a buffer"),
            }
        })?;
        leaves.sort_by_key(|leaf| leaf.offset.constant);
        Ok(leaves)
    }

    pub fn load_from_buffer(
        &mut self,
        descriptor: Descriptor,
        pointer: &Pointer,
    ) -> Result<Values> {
        let code = self.code;
        let leaves = self.buffer_leaves(pointer)?;
        let (handle, view) = self.buffer_handle(descriptor)?;
        let mut values: Values = smallvec![handle; leaves.len()];
        if view.kind == ResourceKind::ConstantBuffer {
            let mut last_row = None;
            for leaf in &leaves {
                values[leaf.position] =
                    load_constant(code, handle, &leaf.offset, leaf.scalar, &mut last_row);
            }
            return Ok(values);
        }
        let pieces: Vec<_> = leaves.iter().flat_map(pieces).collect();
        let mut loaded = runs(&pieces).flat_map(|run| self.load_run(handle, view, run));
        for leaf in &leaves {
            values[leaf.position] = match leaf.scalar.bits {
                8 => {
                    let (word, shift) = byte_address(code, view, &leaf.offset);
                    let word = self.load_at(handle, view, word, Type::I32, 1)[0];
                    from_low_bits(code, code.shift_right(word, shift), leaf.scalar)
                }
                64 => code
                    .join(leaf.scalar.in_code(), [(); 2].map(|()| loaded.next().unwrap_or(handle))),
                _ => loaded.next().unwrap_or(handle),
            };
        }
        Ok(values)
    }

    fn buffer_handle(&mut self, descriptor: Descriptor) -> Result<(Value, View)> {
        if self.counter_owner(descriptor.variable).is_some() {
            return unsupported("reading or writing a buffer's counter, except to count by one");
        }
        self.handle(descriptor)
    }

    fn load_run(&self, handle: Value, view: View, run: &[Piece]) -> Values {
        self.load_at(
            handle,
            view,
            address(self.code, view, &run[0].offset),
            run[0].ty,
            run.len() as u32,
        )
    }

    fn load_at(&self, handle: Value, view: View, at: [Value; 2], ty: Type, count: u32) -> Values {
        let code = self.code;
        let load = if self.options.shader_model_minor < 2 {
            code.call(Intrinsic::BufferLoad, ty, &[handle, at[0], at[1]])
        } else {
            let (mask, alignment) = (code.byte((1 << count) - 1), code.int(ty.bits() / 8));
            code.call(Intrinsic::RawBufferLoad, ty, &[handle, at[0], at[1], mask, alignment])
        };
        if !view.is_writable() {
            code.mark_unchanging(load);
        }
        (0..count).map(|at| code.extract(load, at)).collect()
    }

    pub fn store_to_buffer(
        &mut self,
        descriptor: Descriptor,
        pointer: &Pointer,
        values: &[Value],
    ) -> Result<()> {
        let code = self.code;
        let leaves = self.buffer_leaves(pointer)?;
        let (handle, view) = self.buffer_handle(descriptor)?;
        self.require_writable(descriptor, view)?;
        let mut stored = Vec::new();
        for leaf in &leaves {
            let value = values[leaf.position];
            match leaf.scalar.bits {
                8 => store_byte(code, handle, byte_address(code, view, &leaf.offset), value),
                64 => stored.extend(code.split(value)),
                _ => stored.push(value),
            }
        }
        let pieces: Vec<_> = leaves.iter().flat_map(pieces).collect();
        let mut stored = stored.into_iter();
        for run in runs(&pieces) {
            let ty = run[0].ty;
            let mut arguments = vec![handle];
            arguments.extend(address(code, view, &run[0].offset));
            arguments.extend(code.padded(
                &stored.by_ref().take(run.len()).collect::<Values>(),
                4,
                ty,
            ));
            arguments.push(code.byte((1 << run.len()) - 1));
            if self.options.shader_model_minor < 2 {
                code.call(Intrinsic::BufferStore, ty, &arguments);
            } else {
                arguments.push(code.int(ty.bits() / 8));
                code.call(Intrinsic::RawBufferStore, ty, &arguments);
            }
        }
        Ok(())
    }

    pub fn require_writable(&self, descriptor: Descriptor, view: View) -> Result<()> {
        if !view.is_writable() {
            let name = &self.binding(descriptor.variable)?.name;
            return unsupported(format!("writing to {name}, which has a read-only view"));
        }
        Ok(())
    }

    pub fn array_length(&mut self, inst: Inst) -> Result<Values> {
        let code = self.code;
        let block = self.pointer(inst.word(0))?;
        let array = self.step(block, code.int(inst.word(1)))?;
        let Place::Buffer(place) = &array.place else { return inst.refuse() };
        let stride = self.array_stride(array.ty)?;
        let (handle, view) = self.handle(place.descriptor)?;
        let sizes =
            code.call(Intrinsic::Dimensions, Type::VOID, &[handle, code.undefined(Type::I32)]);
        let size = code.extract(sizes, 0);
        let bytes = match view.kind {
            ResourceKind::StructuredBuffer
                if view.bytes == stride && place.offset.constant == 0 =>
            {
                return Ok(smallvec![size]);
            }
            ResourceKind::StructuredBuffer => code.mul(size, code.int(view.bytes)),
            _ => size,
        };
        let bytes = code.sub(bytes, place.offset.value(code));
        Ok(smallvec![code.binary(Binary::UnsignedDiv, bytes, code.int(stride))])
    }
}

/// Takes `i + 3` apart, so that neighbouring elements share their address arithmetic.
///
/// `i` may be negative. So the constant must be below `length`, unless that is 0 for unsized, or
/// it would count towards the next element of a structured buffer.
fn split_constant(code: &Builder, index: Value, length: u32) -> (Value, u32) {
    let limit = if length == 0 { 1 << 16 } else { i64::from(length).min(1 << 16) };
    let module = code.module();
    let sum = module.instruction(index).filter(|it| it.operation == Operation::Binary(Binary::Add));
    let parts = sum.and_then(|sum| Some((sum.operands[0], module.signed(sum.operands[1])?)));
    parts
        .filter(|&(_, constant)| (0..limit).contains(&constant))
        .map_or((index, 0), |(i, c)| (i, c as u32))
}

/// Bytes take none, since they are not moved by plain loads and stores.
fn pieces(leaf: &Leaf) -> impl Iterator<Item = Piece> {
    let (count, ty) = match leaf.scalar.bits {
        8 => (0, Type::I32),
        64 => (2, Type::I32),
        _ => (1, leaf.scalar.in_code()),
    };
    (0..count).map(move |at| Piece { offset: leaf.offset.plus(4 * at), ty })
}

/// Up to four adjacent pieces of one type.
fn runs(pieces: &[Piece]) -> impl Iterator<Item = &[Piece]> {
    let adjacent =
        |a: &Piece, b: &Piece| a.ty == b.ty && a.offset.plus(a.ty.bits() / 8) == b.offset;
    pieces.chunk_by(adjacent).flat_map(|run| run.chunks(4))
}

/// An element and an offset in it for a structured buffer; else an offset and nothing.
pub fn address(code: &Builder, view: View, offset: &Offset) -> [Value; 2] {
    if view.kind == ResourceKind::StructuredBuffer {
        let (element, within) = offset.divide(view.bytes);
        // A variable pointer's offset is one number, which may span elements.
        if within.terms.iter().any(|&(_, stride)| stride == 1) {
            let (whole, stride) = (offset.value(code), code.int(view.bytes));
            return [Binary::UnsignedDiv, Binary::UnsignedRem]
                .map(|it| code.binary(it, whole, stride));
        }
        return [element.value(code), within.value(code)];
    }
    [offset.value(code), code.undefined(Type::I32)]
}

/// The address of the word that holds a byte, and the byte's shift in it.
fn byte_address(code: &Builder, view: View, offset: &Offset) -> ([Value; 2], Value) {
    let mut word = address(code, view, offset);
    let bytes = &mut word[usize::from(view.kind == ResourceKind::StructuredBuffer)];
    let shift = code.shift_left(code.and(*bytes, code.int(3)), code.int(3));
    *bytes = code.and(*bytes, code.int(!3));
    (word, shift)
}

/// Other threads may be writing the rest of the word.
fn store_byte(code: &Builder, handle: Value, ([a, b], shift): ([Value; 2], Value), value: Value) {
    let at = [a, b, code.undefined(Type::I32)];
    let others = code.not(code.shift_left(code.int(0xff), shift));
    super::atomic::on_resource(code, Atomic::And, handle, at, others);
    super::atomic::on_resource(code, Atomic::Or, handle, at, code.shift_left(value, shift));
}

/// A constant buffer is read in rows of 16 bytes. `last_row` saves reading one again.
fn load_constant(
    code: &Builder,
    handle: Value,
    offset: &Offset,
    scalar: Scalar,
    last_row: &mut Option<(Offset, Type, Value)>,
) -> Value {
    let ty = scalar.in_code();
    let lane_bytes = ty.bits() / 8;
    let load = |row| code.call(Intrinsic::ConstantBufferLoad, ty, &[handle, row]);
    let (row, within) = offset.divide(16);
    let (lane, byte) = if within.terms.is_empty() {
        let loaded = match last_row {
            Some((last, last_type, loaded)) if *last == row && *last_type == ty => *loaded,
            _ => load(row.value(code)),
        };
        *last_row = Some((row, ty, loaded));
        (
            code.extract(loaded, within.constant as u32 / lane_bytes),
            code.int(within.constant as u32),
        )
    } else {
        let byte = offset.value(code);
        let loaded = load(code.shift_right(byte, code.int(4)));
        let lanes: Values = (0..16 / lane_bytes).map(|at| code.extract(loaded, at)).collect();
        let lane = field(code, Sign::Unsigned, byte, lane_bytes.ilog2(), 4 - lane_bytes.ilog2());
        (code.pick(lane, &lanes), byte)
    };
    if scalar.bits != 8 {
        return lane;
    }
    let shift = code.shift_left(code.and(byte, code.int(3)), code.int(3));
    from_low_bits(code, code.shift_right(lane, shift), scalar)
}
