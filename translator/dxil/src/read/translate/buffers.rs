//! Loads, stores and atomics on constant, structured and raw buffers.
//!
//! An access goes to the source's own member where that is certain. Otherwise a constant buffer is
//! declared as plain rows, and another buffer gets a second variable of plain words.

use bake_interface::RegisterClass;

use super::emit::{is_float, unsigned_of};
use super::handles::{Descriptor, Form};
use super::offsets::{Member, Offset, Step};
use super::prelude::*;
use super::storage::Buffer;
use crate::llvm::Atomic;
use crate::read::declared::Kind;

/// To keep a constant buffer's members, a load reads at most this many and chooses.
const MAX_CANDIDATES: usize = 4;
const ROW_SIZE: u32 = 16;

/// Consecutive numbers in a buffer.
struct Run<'d> {
    descriptor: &'d Descriptor,
    /// Of a structured buffer.
    element: Option<Id>,
    /// Of the first: in rows in a constant buffer, and otherwise in bytes.
    start: Value,
    scalar: Scalar,
}

/// The numbers of a run that lie in one scalar or vector.
struct Group {
    member: Member,
    /// Each one's place in the run, and its component.
    numbers: Vec<(u32, u32)>,
}

impl<'a> Translator<'a> {
    pub(super) fn buffer_access(&mut self, call: Call, descriptor: &Descriptor) -> Result<Held> {
        use Intrinsic::*;
        match call.intrinsic {
            ConstantBufferLoad | BufferLoad | RawBufferLoad => {
                let run = self.run(descriptor, call, 1, call.ty)?;
                let is_row = call.intrinsic == ConstantBufferLoad;
                if !is_row && call.uses(4) {
                    return unsupported("the residency of a raw or structured buffer");
                }
                let count = if is_row { ROW_SIZE / run.scalar.size() } else { 4 };
                let numbers =
                    self.load_run(&run, &Vec::from_iter((0..count).filter(|&at| call.uses(at))))?;
                self.fields(call, count, |_, at| {
                    numbers.get(&at).map(|&it| Held::Number(it)).or_damaged("a load")
                })
            }
            BufferStore | RawBufferStore => {
                let (values, mask) = (call.range(3, 4)?, self.immediate(call.at(7)?)?);
                let run = self.run(descriptor, call, 1, self.module.type_of(values[0]))?;
                let stored = Vec::from_iter((0..4).filter(|at| mask >> at & 1 == 1));
                self.store_run(&run, &stored, values).map(|()| Held::Nothing)
            }
            AtomicBinary | AtomicCompareExchange => {
                let (atomic, first, values) = self.atomic_arguments(call)?;
                let run = self.run(descriptor, call, first, call.ty)?;
                let target = self.atomic_member(&run)?;
                self.atomic(target, Scope::Device, atomic, &values)
            }
            UpdateCounter => self.update_counter(descriptor, self.immediate(call.at(1)?)? == 1),
            Dimensions => {
                let Buffer { variable, block } = self.buffer(descriptor, Form::Declared)?;
                let pointer = self.resource_pointer(descriptor, variable, block.ty, &[]);
                let length = self.emit_with(
                    Op::ArrayLength,
                    self.common.uint,
                    vec![pointer.into(), literal(0)],
                );
                let each = if descriptor.declaration.view.kind == Kind::Raw { 4 } else { 1 };
                Ok(Held::Parts(vec![Held::Number(self.with_constant(Op::IMul, length, each)); 4]))
            }
            _ => damaged("an access to a buffer"),
        }
    }

    /// The operation, where the coordinates start among the arguments, and the values.
    pub(super) fn atomic_arguments(
        &self,
        call: Call,
    ) -> Result<(Option<Atomic>, usize, Vec<Value>)> {
        use Atomic::*;
        if call.intrinsic == Intrinsic::AtomicCompareExchange {
            return Ok((None, 1, vec![call.at(5)?, call.at(4)?]));
        }
        let all = [Add, And, Or, Xor, SignedMin, SignedMax, UnsignedMin, UnsignedMax, Exchange];
        let atomic = all.get(self.immediate(call.at(1)?)? as usize).or_damaged("an atomic")?;
        Ok((Some(*atomic), 2, vec![call.at(5)?]))
    }

    /// `first` is where the coordinates start among the arguments.
    fn run<'d>(
        &mut self,
        descriptor: &'d Descriptor,
        call: Call,
        first: usize,
        ty: Type,
    ) -> Result<Run<'d>> {
        let (element, start) = match descriptor.declaration.view.kind {
            Kind::Structured => (Some(self.index(call.at(first)?)?), call.at(first + 1)?),
            _ => (None, call.at(first)?),
        };
        Ok(Run { descriptor, element, start, scalar: self.scalar_of(ty)? })
    }

    fn offset(&self, run: &Run, at: u32) -> Offset {
        let is_rows = run.descriptor.declaration.view.kind == Kind::Constants;
        let mut offset = Offset::of(self.module, run.start, if is_rows { ROW_SIZE } else { 1 });
        offset.constant += i64::from(at * run.scalar.size());
        offset
    }

    /// The members of this size that number `at` of the run can be.
    fn candidates(&mut self, run: &Run, offset: &Offset, size: u32) -> Result<Vec<Member>> {
        let (target, declaration) = (run.descriptor.target, &run.descriptor.declaration);
        let is_rows = self.needs.contains(&Need::Rows(target));
        if size != 4 && !is_rows && !self.is_heap(target) {
            self.needs.insert(Need::Width(target, size));
        }
        let block = self.buffer(run.descriptor, Form::Declared)?.block;
        let root = if run.element.is_some() { block.element()? } else { &block };
        let indexed = declaration.indexed.as_deref().filter(|_| !is_rows);
        Ok(offset.members(self.module, root, (size, MAX_CANDIDATES), indexed))
    }

    /// The numbers by the members that they are in, if each is in just one.
    fn groups(&mut self, run: &Run, wanted: &[u32]) -> Result<Option<Vec<Group>>> {
        if run.descriptor.declaration.view.kind == Kind::Raw {
            return Ok(None);
        }
        let mut groups: Vec<Group> = Vec::new();
        for &at in wanted {
            let offset = self.offset(run, at);
            let Ok([member]) =
                <[_; 1]>::try_from(self.candidates(run, &offset, run.scalar.size())?)
            else {
                return Ok(None);
            };
            if run.element.is_some() && offset.may_be_merged(self.module) {
                return Ok(None);
            }
            // With the same steps, the next number may still be in the array's next element.
            let follows = |group: &&mut Group| {
                let (first, component) = group.numbers[0];
                group.member.steps == member.steps && at - first + component == member.component
            };
            match groups.last_mut().filter(follows) {
                Some(group) => group.numbers.push((at, member.component)),
                None => groups.push(Group { numbers: vec![(at, member.component)], member }),
            }
        }
        Ok(Some(groups))
    }

    /// A pointer to the member's scalar or vector, or with `is_part` to its component. The second
    /// result is as for [`Self::path`].
    fn member_pointer(
        &mut self,
        run: &Run,
        (offset, member): (&Offset, &Member),
        is_part: bool,
        checks: bool,
    ) -> Result<(Id, Option<Id>)> {
        let component = (is_part && member.length > 1).then_some(Step::Fixed(member.component));
        let (path, is_inside) =
            self.path(offset, &[&member.steps[..], component.as_slice()].concat(), checks)?;
        let head =
            Vec::from_iter(run.element.into_iter().flat_map(|element| [self.uint(0), element]));
        let variable = self.buffer(run.descriptor, Form::Declared)?.variable;
        let ty = self.vector_type(member.scalar, if is_part { 1 } else { member.length });
        Ok((self.resource_pointer(run.descriptor, variable, ty, &[head, path].concat()), is_inside))
    }

    fn load_run(&mut self, run: &Run, wanted: &[u32]) -> Result<FxHashMap<u32, Id>> {
        let mut loaded = FxHashMap::default();
        let Some(groups) = self.groups(run, wanted)? else {
            if run.descriptor.declaration.view.kind != Kind::Constants {
                return self.load_words(run, wanted);
            }
            return wanted.iter().map(|&at| Ok((at, self.load_constant(run, at)?))).collect();
        };
        for Group { member, numbers } in groups {
            let (offset, is_part) = (self.offset(run, numbers[0].0), numbers.len() == 1);
            let (pointer, _) = self.member_pointer(run, (&offset, &member), is_part, false)?;
            let ty = self.vector_type(member.scalar, if is_part { 1 } else { member.length });
            let value = self.emit(Op::Load, ty, &[pointer]);
            for (at, component) in numbers {
                let number =
                    if is_part { value } else { self.extract(member.scalar, value, component) };
                loaded.insert(at, self.convert(number, member.scalar, run.scalar));
            }
        }
        Ok(loaded)
    }

    /// A number of a constant buffer that is no one member of its size.
    fn load_constant(&mut self, run: &Run, at: u32) -> Result<Id> {
        let (offset, size) = (self.offset(run, at), run.scalar.size());
        if !self.needs.contains(&Need::Rows(run.descriptor.target))
            && let Some(number) = self.load_chosen(run, &offset, run.scalar)?
        {
            return Ok(number);
        }
        // Rows hold only words, and a `tbuffer` is read as words whatever it holds.
        self.needs.insert(Need::Rows(run.descriptor.target));
        let mut word = |step: i64| {
            let mut offset = offset.clone();
            offset.constant = (offset.constant & !3) + step;
            let loaded = self.load_chosen(run, &offset, Scalar::U32);
            loaded.map(|word| word.unwrap_or_else(|| self.uint(0)))
        };
        let low = word(0)?;
        Ok(match size {
            8 => word(4).map(|high| self.joined([low, high], run.scalar))?,
            2 => {
                let half = self.with_constant(
                    Op::ShiftRightLogical,
                    low,
                    8 * (offset.constant & 3) as u32,
                );
                match run.scalar {
                    Scalar::F16 => {
                        let wide = self.half_value(half);
                        self.convert(wide, Scalar::F32, Scalar::F16)
                    }
                    short => self.convert(half, Scalar::U32, short),
                }
            }
            _ => self.convert(low, Scalar::U32, run.scalar),
        })
    }

    /// Loads each member that the offset can be that of, and chooses by whose index is in range.
    fn load_chosen(&mut self, run: &Run, offset: &Offset, scalar: Scalar) -> Result<Option<Id>> {
        let members = self.candidates(run, offset, scalar.size())?;
        let limit = if self.shader.options.keeps_members { MAX_CANDIDATES } else { 1 };
        let checks = members.len() > 1;
        if members.len() > limit || checks && !members.iter().all(|it| it.is_testable(offset)) {
            return Ok(None);
        }
        let mut chosen = None;
        for member in &members {
            let (pointer, is_inside) = self.member_pointer(run, (offset, member), true, checks)?;
            let number = self.op(Op::Load, member.scalar, &[pointer]);
            let number = self.convert(number, member.scalar, scalar);
            let choice = is_inside.zip(chosen).map(|(is_inside, other)| [is_inside, number, other]);
            chosen = Some(choice.map_or(number, |operands| self.op(Op::Select, scalar, &operands)));
        }
        Ok(chosen)
    }

    /// Gives the function from a number of words past the run's start to a pointer to that word.
    fn word_pointers<'r>(
        &mut self,
        run: &'r Run,
        size: u32,
    ) -> Result<impl Fn(&mut Self, u32) -> Id + use<'a, 'r>> {
        let view = run.descriptor.declaration.view;
        if view.kind == Kind::Structured && !view.size.is_multiple_of(size)
            || view.class == RegisterClass::B
        {
            return unsupported("an access that is not aligned to its size");
        }
        let form =
            if view.kind == Kind::Raw && size == 4 { Form::Declared } else { Form::Words(size) };
        let variable = self.buffer(run.descriptor, form)?.variable;
        let bytes = self.index(run.start)?;
        let first = match self.spirv.value(bytes) {
            Some(known) => self.uint(known as u32 / size),
            None => self.with_constant(Op::ShiftRightLogical, bytes, size.trailing_zeros()),
        };
        let (descriptor, element) = (run.descriptor, run.element);
        Ok(move |this: &mut Self, step| {
            let (ty, index) =
                (this.scalar_type(unsigned_of(size)), this.with_constant(Op::IAdd, first, step));
            let path = Vec::from_iter([this.uint(0)].into_iter().chain(element).chain([index]));
            this.resource_pointer(descriptor, variable, ty, &path)
        })
    }

    /// Direct3D aligns a 64-bit number in a raw buffer only to 32 bits, so it moves as two words.
    fn load_words(&mut self, run: &Run, wanted: &[u32]) -> Result<FxHashMap<u32, Id>> {
        let word = unsigned_of(run.scalar.size().min(4));
        let pointer = self.word_pointers(run, word.size())?;
        let number = |&at: &u32| {
            let mut load = |step| {
                let pointer = pointer(self, step);
                self.op(Op::Load, word, &[pointer])
            };
            if run.scalar.size() == 8 {
                let halves = [load(2 * at), load(2 * at + 1)];
                return (at, self.joined(halves, run.scalar));
            }
            let bits = load(at);
            (at, self.convert(bits, word, run.scalar))
        };
        Ok(wanted.iter().map(number).collect())
    }

    fn store_run(&mut self, run: &Run, stored: &[u32], values: &[Value]) -> Result<()> {
        let Some(groups) = self.groups(run, stored)? else {
            let word = unsigned_of(run.scalar.size().min(4));
            let pointer = self.word_pointers(run, word.size())?;
            for &at in stored {
                let number = self.number_as(values[at as usize], unsigned_of(run.scalar.size()))?;
                let words =
                    if run.scalar.size() == 8 { self.halves(number).into() } else { vec![number] };
                for (&word, step) in words.iter().zip(at * words.len() as u32..) {
                    let pointer = pointer(self, step);
                    self.effect(Op::Store, &[pointer, word]);
                }
            }
            return Ok(());
        };
        for Group { mut member, numbers } in groups {
            let is_part = numbers.len() < member.length as usize;
            for part in numbers.chunks(if is_part { 1 } else { numbers.len() }) {
                member.component = part[0].1;
                let offset = self.offset(run, part[0].0);
                let (pointer, _) = self.member_pointer(run, (&offset, &member), is_part, false)?;
                let values = Vec::from_iter(part.iter().map(|&(at, _)| values[at as usize]));
                let value = self.vector_of(&values, member.scalar)?;
                self.effect(Op::Store, &[pointer, value]);
            }
        }
        Ok(())
    }

    fn atomic_member(&mut self, run: &Run) -> Result<(Id, Scalar)> {
        let group = self.groups(run, &[0])?.and_then(|mut groups| groups.pop());
        match group.map(|group| group.member).filter(|member| !is_float(member.scalar)) {
            Some(member) => {
                let (pointer, _) =
                    self.member_pointer(run, (&self.offset(run, 0), &member), true, false)?;
                Ok((pointer, member.scalar))
            }
            None => Ok((self.word_pointers(run, run.scalar.size())?(self, 0), run.scalar)),
        }
    }

    /// Counting up gives the value before, and counting down the value after.
    fn update_counter(&mut self, descriptor: &Descriptor, counts_up: bool) -> Result<Held> {
        if self.is_heap(descriptor.target) {
            return unsupported("the counter of a buffer in `ResourceDescriptorHeap`");
        }
        // The counter has no place of its own on Direct3D, so its buffer must be there.
        self.buffer(descriptor, Form::Declared)?;
        let (variable, int) =
            (self.buffer(descriptor, Form::Counter)?.variable, self.scalar_type(Scalar::I32));
        let (zero, step) = (self.uint(0), if counts_up { 1 } else { u32::MAX });
        let pointer = self.resource_pointer(descriptor, variable, int, &[zero]);
        let operands =
            [pointer, self.scope(Scope::Device), zero, self.constant(Scalar::I32, step.into())];
        let before = self.emit(Op::AtomicIAdd, int, &operands);
        let before = self.convert(before, Scalar::I32, Scalar::U32);
        Ok(Held::Number(if counts_up {
            before
        } else {
            self.with_constant(Op::IAdd, before, step)
        }))
    }
}
