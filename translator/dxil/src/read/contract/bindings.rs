//! A container's resources. The code states their registers, and the reflection, if it was not
//! stripped, their names and members.

use std::ops::Range;

use bake_interface::contract::{Binding, Site};
use bake_interface::{Block, Register, RegisterClass, ResourceKind, Type};
use rustc_hash::FxHashMap;

use crate::read::bitcode::{Definition, Module, Operation, Value};
use crate::read::container::{Container, REFLECTION};
use crate::read::declared::{
    Annotations, Blocks, Declaration, Kind, Packing, Record, block, plain_name, records,
};
use crate::read::error::{OrDamaged, ReadError, Result, unsupported};

const MAX_RESOURCES: usize = 1 << 14;
/// Each use of a member's type copies its name.
const MAX_NAME: usize = 1024;

pub fn all(container: &Container, module: &Module) -> Result<Vec<Binding>> {
    // Before DXC 1.5 the names and annotations were in the code's own module.
    let reflection = container.module(REFLECTION).ok().flatten();
    let described = reflection.as_ref().unwrap_or(module);
    let (own, named) = (records(module)?, records(described)?);
    if own.len() > MAX_RESOURCES {
        return unsupported(format!("over {MAX_RESOURCES} resources"));
    }
    let named = FxHashMap::from_iter(named.iter().map(|it| ((it.view.class, it.id), it)));
    let annotations = &Annotations::new(described);
    let names = annotations.all_fields().into_iter().map(|field| field.name());
    if names.chain(named.values().map(|it| &*it.name)).any(|name| name.len() > MAX_NAME) {
        return unsupported(format!("a name of over {MAX_NAME} bytes"));
    }
    let packings = [Packing::Constant, Packing::Structured].map(|it| Blocks::new(annotations, it));
    let mut reads = constant_reads(module, &own);

    let mut bindings = Vec::new();
    for (at, record) in own.iter().enumerate() {
        let named = named.get(&(record.view.class, record.id));
        let block = match named.and_then(|named| contents(named, annotations, &packings)) {
            Some(Err(error @ ReadError::Unsupported { .. })) => return Err(error),
            block => block.and_then(Result::ok),
        };
        bindings.push(Binding {
            name: plain_name(&named.unwrap_or(&record).name).into(),
            block,
            reached: reads.as_mut().and_then(|reads| reads.remove(&at)),
            ..binding(record)
        });
    }
    Ok(bindings)
}

/// How much memory a copy of these takes, in resources and members.
pub fn weight(bindings: &[Binding]) -> usize {
    let of_one = |it: &Binding| {
        it.block.as_ref().map_or(0, member_count) + it.reached.as_ref().map_or(0, Vec::len)
    };
    bindings.len() + bindings.iter().map(of_one).sum::<usize>()
}

fn member_count(block: &Block) -> usize {
    fn inside(ty: &Type) -> usize {
        match ty {
            Type::Array { element, .. } => inside(element),
            Type::Struct(block) => member_count(block),
            _ => 0,
        }
    }
    block.members.iter().map(|member| 1 + inside(&member.ty)).sum()
}

fn register(record: &Record) -> Register {
    let (space, index) = (record.space.unwrap_or(0), record.index.unwrap_or(u32::MAX));
    Register { class: record.view.class, index, space }
}

fn binding(record: &Record) -> Binding {
    let view = record.view;
    let described = Declaration::new("", view, record.count).describe(None);
    Binding {
        site: Site::Register(register(record)),
        kind: match view.kind {
            Kind::Constants if view.class == RegisterClass::T => ResourceKind::UniformTexelBuffer,
            Kind::Feedback { .. } => ResourceKind::StorageImage,
            _ => described.kind,
        },
        count: record.count,
        image: described.image,
        size: (view.class == RegisterClass::B).then_some(view.size),
        stride: (view.kind == Kind::Structured).then_some(view.size),
        is_used: true,
        has_counter: view.has_counter,
        compares: record.compares,
        ..Binding::default()
    }
}

/// `None` if it is not a buffer whose type has annotations.
fn contents(
    record: &Record,
    annotations: &Annotations,
    packings: &[Blocks; 2],
) -> Option<Result<Block>> {
    annotations.size(record.ty)?;
    let elements = |mut whole: Block| {
        let element = Box::new(whole.members.pop().or_damaged("a buffer's element")?.ty);
        let elements = Type::Array { element, length: None, stride: record.view.size };
        Ok(block("", vec![("", 0, elements)]))
    };
    match record.view.kind {
        Kind::Constants => Some(packings[0].block(record.ty)),
        Kind::Structured => Some(packings[1].block(record.ty).and_then(elements)),
        _ => None,
    }
}

/// The bytes that the code reads of each constant buffer, by its index in `records`. A buffer that
/// is indexed at run time is left out. `None` if a read's buffer cannot be told.
fn constant_reads(
    module: &Module,
    records: &[Record],
) -> Option<FxHashMap<usize, Vec<Range<u32>>>> {
    const LOAD_ROW: u64 = 59;
    const ROW_SIZE: u32 = 16;
    let handles = Handles::new(module, records);
    let mut reads = FxHashMap::<usize, Option<Vec<Range<u32>>>>::default();
    for instruction in &module.instructions {
        let Operation::Extract(path) = &instruction.operation else { continue };
        let Some((LOAD_ROW, &[handle, row])) = call(module, *instruction.operands.first()?) else {
            continue;
        };
        let Some(buffer) = handles.buffer(handle)? else { continue };
        let fields = module.part_count(module.type_of(instruction.operands[0]))?;
        let width = ROW_SIZE.checked_div(fields)?;
        let start = module.bits(row).and_then(|row| {
            let row = u32::try_from(row).ok()?.checked_mul(ROW_SIZE)?;
            row.checked_add(path.first()?.checked_mul(width)?)
        });
        match (reads.entry(buffer).or_insert(Some(Vec::new())), start) {
            (Some(known), Some(start)) => known.push(start..start.saturating_add(width)),
            (known, _) => *known = None,
        }
    }
    Some(reads.into_iter().filter_map(|(buffer, known)| Some((buffer, known?))).collect())
}

/// The opcode and the other operands of the DXIL operation that gives `value`.
fn call(module: &Module, value: Value) -> Option<(u64, &[Value])> {
    let instruction = module.instruction(value)?;
    let Operation::Call(callee) = instruction.operation else { return None };
    let (opcode, operands) = instruction.operands.split_first()?;
    Some((module.bits(*opcode)?, operands)).filter(|_| module.name(callee).starts_with("dx.op."))
}

/// The constant buffers' indices among the records, by each way in which code names one.
struct Handles<'a> {
    module: &'a Module,
    by_id: FxHashMap<u64, usize>,
    by_register: FxHashMap<(u64, u64), usize>,
    by_symbol: FxHashMap<Value, usize>,
}

impl<'a> Handles<'a> {
    fn new(module: &'a Module, records: &[Record]) -> Self {
        let buffers =
            || records.iter().enumerate().filter(|(_, it)| it.view.class == RegisterClass::B);
        let place = |it: Register| (it.index.into(), it.space.into());
        Self {
            module,
            by_id: buffers().map(|(at, it)| (it.id.into(), at)).collect(),
            by_register: buffers().map(|(at, it)| (place(register(it)), at)).collect(),
            by_symbol: buffers().filter_map(|(at, it)| Some((it.symbol?, at))).collect(),
        }
    }

    /// The inner `None` is a buffer from the heap, which has no record.
    fn buffer(&self, handle: Value) -> Option<Option<usize>> {
        const CREATE: u64 = 57;
        const FOR_LIBRARY: u64 = 160;
        const ANNOTATE: u64 = 216;
        const FROM_BINDING: u64 = 217;
        const FROM_HEAP: u64 = 218;
        let module = self.module;
        let made = match call(module, handle)? {
            (ANNOTATE, &[inner, ..]) => call(module, inner)?,
            made => made,
        };
        let found = match made {
            (CREATE, &[_, id, ..]) => self.by_id.get(&module.bits(id)?),
            (FROM_BINDING, &[binding, ..]) => {
                let place = module.field_bits(binding, 0).zip(module.field_bits(binding, 2))?;
                self.by_register.get(&place)
            }
            (FOR_LIBRARY, &[loaded]) => {
                let pointer = *module.instruction(loaded)?.operands.first()?;
                let is_whole = matches!(module.definition(pointer), Definition::Variable { .. });
                self.by_symbol.get(&pointer).filter(|_| is_whole)
            }
            (FROM_HEAP, _) => return Some(None),
            _ => None,
        };
        found.map(|&at| Some(at))
    }
}
