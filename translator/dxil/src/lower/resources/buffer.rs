//! Loads from and stores to constant, raw and structured buffers.

use super::Resources;
use super::atomic::{counter_owner, on_resource};
use super::constants::ConstantReader;
use super::view::require_writable;
use crate::llvm::Atomic;
use crate::lower::context::{BufferPlace, Context, Descriptor, Offset, Place, Pointer, ScalarExt};
use crate::lower::math::from_low_bits;
use crate::lower::prelude::*;
use crate::shader::{ResourceKind, View};

/// A scalar in a buffer, and its index in the value that is loaded or stored.
struct Leaf {
    offset: Offset,
    scalar: Scalar,
    position: usize,
}

/// One of the up to four values that a buffer instruction moves.
struct Piece {
    offset: Offset,
    ty: Type,
}

impl Resources {
    pub fn load(&mut self, cx: &Context, pointer: &Pointer) -> Result<Values> {
        let (code, leaves) = (cx.code, buffer_leaves(cx, pointer)?);
        let (descriptor, handle, view) = self.buffer(cx, pointer)?;
        let mut values: Values = smallvec![handle; leaves.len()];
        if view.kind == ResourceKind::ConstantBuffer {
            use StorageClass::{PushConstant, ShaderRecordBufferKHR};
            let class = cx.spirv.class_of(descriptor.variable()?);
            let is_root = matches!(class, Some(PushConstant | ShaderRecordBufferKHR));
            let root_size = is_root.then_some(view.bytes);
            let mut reader = ConstantReader { code, handle, root_size, last_row: None };
            for leaf in &leaves {
                values[leaf.position] = reader.load(&leaf.offset, leaf.scalar);
                cx.check_size()?;
            }
            return Ok(values);
        }
        let pieces: Vec<_> = leaves.iter().flat_map(pieces).collect();
        let load = |[a, b]: [Value; 2], ty: Type, count: u32| -> Values {
            let load = if cx.options.shader_model_minor < 2 {
                code.call(Intrinsic::BufferLoad, ty, &[handle, a, b])
            } else {
                let (mask, alignment) = (code.byte((1 << count) - 1), code.int(ty.bits() / 8));
                code.call(Intrinsic::RawBufferLoad, ty, &[handle, a, b, mask, alignment])
            };
            if !view.is_writable() {
                code.mark_unchanging(load);
            }
            (0..count).map(|at| code.extract(load, at)).collect()
        };
        let mut loaded = runs(&pieces)
            .flat_map(|run| load(address(code, view, &run[0].offset), run[0].ty, run.len() as u32));
        for leaf in &leaves {
            values[leaf.position] = match leaf.scalar.bits() {
                8 => {
                    let (word, shift) = byte_address(code, view, &leaf.offset);
                    let word = load(word, Type::I32, 1)[0];
                    from_low_bits(code, code.shift_right(word, shift), leaf.scalar)
                }
                64 => code
                    .join(leaf.scalar.in_code(), [(); 2].map(|()| loaded.next().unwrap_or(handle))),
                _ => loaded.next().unwrap_or(handle),
            };
        }
        Ok(values)
    }

    /// The descriptor, handle and view of the buffer that `pointer` points into.
    fn buffer(&mut self, cx: &Context, pointer: &Pointer) -> Result<(Descriptor, Value, View)> {
        let Place::Buffer(BufferPlace { descriptor, .. }) = pointer.place else {
            return internal("a pointer does not lead into a buffer");
        };
        if counter_owner(cx, descriptor).is_some() {
            return unsupported("reading or writing a buffer's counter, except to count by one");
        }
        self.handle(cx, descriptor).map(|(handle, view)| (descriptor, handle, view))
    }

    pub fn store(&mut self, cx: &Context, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let (code, leaves) = (cx.code, buffer_leaves(cx, pointer)?);
        let (descriptor, handle, view) = self.buffer(cx, pointer)?;
        require_writable(cx, descriptor, view)?;
        let mut stored = Vec::new();
        for leaf in &leaves {
            let value = values[leaf.position];
            match leaf.scalar.bits() {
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
            let values: Values = stored.by_ref().take(run.len()).collect();
            arguments.extend(code.padded(&values, 4, ty));
            arguments.push(code.byte((1 << run.len()) - 1));
            if cx.options.shader_model_minor < 2 {
                code.call(Intrinsic::BufferStore, ty, &arguments);
            } else {
                arguments.push(code.int(ty.bits() / 8));
                code.call(Intrinsic::RawBufferStore, ty, &arguments);
            }
        }
        Ok(())
    }

    /// The length of the unsized array at the end of a buffer.
    pub fn array_length(&mut self, cx: &Context, array: &Pointer) -> Result<Values> {
        let code = cx.code;
        let Place::Buffer(place) = &array.place else {
            return unsupported("the instruction OpArrayLength");
        };
        let stride = cx.array_stride(array.ty)?;
        let (handle, view) = self.handle(cx, place.descriptor)?;
        let sizes =
            code.call(Intrinsic::Dimensions, Type::VOID, &[handle, code.undefined(Type::I32)]);
        let size = code.extract(sizes, 0);
        let is_structured = view.kind == ResourceKind::StructuredBuffer;
        if is_structured && view.bytes == stride && place.offset.constant == 0 {
            return Ok(smallvec![size]);
        }
        let bytes = if is_structured { code.mul(size, code.int(view.bytes)) } else { size };
        let bytes = code.sub(bytes, place.offset.value(code));
        Ok(smallvec![code.binary(Binary::UnsignedDiv, bytes, code.int(stride))])
    }
}

/// The scalars under `pointer`, sorted by offset so that neighbours share an instruction.
fn buffer_leaves(cx: &Context, pointer: &Pointer) -> Result<Vec<Leaf>> {
    let mut leaves =
        cx.map_leaves(pointer, |leaf| match (leaf.place, cx.types.scalar(leaf.ty)?) {
            (Place::Buffer(place), scalar) if scalar != Scalar::Bool => {
                Ok(Leaf { offset: place.offset, scalar, position: 0 })
            }
            _ => unsupported("a Boolean in a buffer"),
        })?;
    leaves.iter_mut().enumerate().for_each(|(position, leaf)| leaf.position = position);
    leaves.sort_by_key(|leaf| leaf.offset.constant);
    Ok(leaves)
}

/// A 64-bit scalar takes two pieces. A byte takes none, since it is moved with its whole word.
fn pieces(leaf: &Leaf) -> impl Iterator<Item = Piece> {
    let (count, ty) = match leaf.scalar.bits() {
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

/// Stores with two atomics, because other threads may be writing the rest of the word.
fn store_byte(code: &Builder, handle: Value, ([a, b], shift): ([Value; 2], Value), value: Value) {
    let at = [a, b, code.undefined(Type::I32)];
    let others = code.not(code.shift_left(code.int(0xff), shift));
    on_resource(code, Atomic::And, handle, at, others);
    on_resource(code, Atomic::Or, handle, at, code.shift_left(value, shift));
}
