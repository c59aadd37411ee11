//! Local, static and shared variables.

use std::rc::Rc;

use bake_spirv::definition;
use smallvec::SmallVec;

use super::emit::{is_float, unsigned_of};
use super::payloads::Declared;
use super::prelude::*;
use crate::llvm::{Atomic, GROUP_SHARED};
use crate::read::bitcode::Definition;
use crate::read::declared::{plain_name, source_name};

#[derive(Clone)]
pub(super) struct Pointer {
    pub variable: Id,
    pub class: StorageClass,
    pub global: Option<Value>,
    /// Whether the variable's floats are declared as integers.
    holds_bits: bool,
    pub path: SmallVec<[Id; 2]>,
    /// The type that is declared there, which a cast does not change.
    pub ty: Type,
    /// For a payload, how the variable is really declared.
    pub payload: Option<Rc<Declared>>,
    /// Whether the path ends in an array or vector.
    is_element: bool,
    /// For a table that is joined with others, its component in each row.
    component: Option<u32>,
}

impl Pointer {
    pub fn is_like(&self, other: &Self) -> bool {
        let fixed = |it: &Self| (it.variable, it.ty, it.path.len() - usize::from(it.is_element));
        (fixed(self), self.component) == (fixed(other), other.component)
            && self.path[..fixed(self).2] == other.path[..fixed(self).2]
    }

    pub fn of_component(self, component: u32) -> Self {
        Self { component: Some(component), ..self }
    }

    pub fn last_index(&mut self) -> Option<&mut Id> {
        self.path.last_mut().filter(|_| self.is_element)
    }
}

#[derive(Default)]
pub(super) struct Memory {
    types: FxHashMap<(Type, bool), TypeId>,
    pub globals: FxHashMap<Value, Pointer>,
}

impl Translator<'_> {
    fn memory_scalar(&self, ty: Type, as_bits: bool) -> Result<Scalar> {
        let scalar = self.scalar_of(ty)?;
        Ok(if as_bits && is_float(scalar) { unsigned_of(scalar.size()) } else { scalar })
    }

    pub(super) fn memory_type(&mut self, ty: Type, as_bits: bool) -> Result<TypeId> {
        if let Some(&known) = self.memory.types.get(&(ty, as_bits)) {
            return Ok(known);
        }
        let made = match self.module.types.kind(ty) {
            _ if self.is_opaque(ty) => return unsupported("a resource that is kept in a variable"),
            &TypeKind::Vector { element, length: length @ 2..=4 } => {
                self.memory_scalar(element, as_bits).map(|it| self.vector_type(it, length))?
            }
            &(TypeKind::Array { element, length } | TypeKind::Vector { element, length }) => self
                .memory_type(element, as_bits)
                .map(|it| self.spirv.array_type(it, length.max(1)))?,
            TypeKind::Struct { fields, .. } => {
                let fields = fields.iter().map(|&it| self.memory_type(it, as_bits));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                let made = self.spirv.add_type(Op::TypeStruct, ids(fields));
                self.spirv.add_name(made, source_name(self.module.struct_name(ty)));
                made
            }
            _ => self.memory_scalar(ty, as_bits).map(|it| self.scalar_type(it))?,
        };
        self.memory.types.insert((ty, as_bits), made);
        Ok(made)
    }

    pub(super) fn local_variable(&mut self, content: TypeId) -> Id {
        let (class, id) = (StorageClass::Function, self.spirv.new_id());
        let pointer = self.spirv.pointer_type(class, content);
        self.locals.push(definition(Op::Variable, pointer, id, vec![class.into()]));
        id
    }

    pub(super) fn allocate(&mut self, pointer: Type) -> Result<Held> {
        let ty = self.module.types.pointee(pointer).0;
        // DXC leaves a local array of resources behind, which only markers of its lifetime use.
        if self.is_opaque(self.module.innermost(ty)) {
            return Ok(Held::Nothing);
        }
        let content = self.memory_type(ty, false)?;
        Ok(Held::Pointer(whole(self.local_variable(content), StorageClass::Function, ty)))
    }

    pub(super) fn global(&mut self, value: Value) -> Result<Held> {
        if let Some(handle) = self.global_handle(value) {
            return Ok(Held::Handle(handle));
        }
        if let Some(pointer) = self.memory.globals.get(&value) {
            return Ok(Held::Pointer(pointer.clone()));
        }
        if let Some(&components) = self.split_tables.get(&value) {
            let pointers = self.joined_table(components)?;
            self.memory.globals.extend(components.iter().copied().zip(pointers));
            return self.global(value);
        }
        let (ty, space) = self.module.types.pointee(self.module.type_of(value));
        if self.needs.contains(&Need::Payload(value)) {
            let name = plain_name(self.module.name(value));
            return self
                .named_payload(StorageClass::TaskPayloadWorkgroupEXT, ty, name)
                .map(Held::Pointer);
        }
        let class =
            if space == GROUP_SHARED { StorageClass::Workgroup } else { StorageClass::Private };
        let holds_bits = self.needs.contains(&Need::Bits(value));
        let content = self.memory_type(ty, holds_bits)?;
        let mut operands = vec![class.into()];
        if let &Definition::Variable { initialiser: Some(first), .. } =
            self.module.definition(value)
            && class == StorageClass::Private
            && !self.module.is_undefined(first)
        {
            operands.push(self.initialiser(first, ty)?.into());
        }
        let pointer = self.spirv.pointer_type(class, content);
        let variable = self.spirv.add_global(Op::Variable, pointer, operands);
        self.spirv.add_name(variable, plain_name(self.module.name(value)));
        let pointer = Pointer { global: Some(value), holds_bits, ..whole(variable, class, ty) };
        self.memory.globals.insert(value, pointer.clone());
        Ok(Held::Pointer(pointer))
    }

    /// `operands` are those of a `getelementptr`, and `base` stands for the first.
    pub(super) fn address(
        &mut self,
        base: Held,
        operands: &[Value],
        is_non_uniform: bool,
    ) -> Result<Held> {
        let &[from, first, ref indices @ ..] = operands else { return Ok(base) };
        let seen = self.module.types.pointee(self.module.type_of(from)).0;
        let mut pointer = match base {
            Held::Handle(handle) => {
                return self.element_handle(handle, seen, indices, is_non_uniform);
            }
            Held::Pointer(pointer) => pointer,
            Held::Nothing => return unsupported("a resource that is kept in a variable"),
            _ => return damaged("an address"),
        };
        if self.module.bits(first) != Some(0) {
            let step = self.index(first)?;
            let is_whole = seen == pointer.ty;
            let Some(last) = pointer.last_index().filter(|_| is_whole) else {
                return unsupported("arithmetic on a pointer");
            };
            *last = match self.spirv.value(step) {
                Some(step) => self.with_constant(Op::IAdd, *last, step as u32),
                None => self.op(Op::IAdd, Scalar::U32, &[*last, step]),
            };
        }
        if seen != pointer.ty && !indices.is_empty() {
            return self.address_through_cast(pointer, seen, indices).map(Held::Pointer);
        }
        for &index in indices {
            let index = self.index(index)?;
            pointer = self.step(pointer, index)?;
        }
        Ok(Held::Pointer(pointer))
    }

    fn step(&mut self, mut pointer: Pointer, index: Id) -> Result<Pointer> {
        pointer.is_element = !matches!(self.module.types.kind(pointer.ty), TypeKind::Struct { .. });
        pointer.ty = self.module.part(pointer.ty, self.spirv.value(index).unwrap_or(0) as u32)?;
        pointer.path.push(index);
        Ok(pointer)
    }

    /// DXC casts a matrix to one vector of all its numbers, and indexes that.
    fn address_through_cast(
        &mut self,
        mut pointer: Pointer,
        seen: Type,
        indices: &[Value],
    ) -> Result<Pointer> {
        let &[index] = indices else { return unsupported("an array that is cast to another type") };
        let (mut index, is_flat) = (self.index(index)?, self.module.part(seen, 0)?.bits() > 0);
        while let Some(count) = self.module.part_count(pointer.ty) {
            let is_struct = matches!(self.module.types.kind(pointer.ty), TypeKind::Struct { .. });
            if !is_flat || is_struct && count > 1 {
                return unsupported("a structure that is cast to another type");
            }
            let each = self.number_count(self.module.part(pointer.ty, 0)?).max(1);
            let own =
                if is_struct { self.uint(0) } else { self.with_constant(Op::UDiv, index, each) };
            index = if is_struct { index } else { self.with_constant(Op::UMod, index, each) };
            pointer = self.step(pointer, own)?;
        }
        Ok(pointer)
    }

    pub(super) fn pointer(&mut self, value: Value) -> Result<Pointer> {
        let Held::Pointer(pointer) = self.held(value)? else { return damaged("a pointer") };
        Ok(pointer)
    }

    /// A pointer to each of the first `count` numbers at `pointer`.
    fn numbers_at(
        &mut self,
        pointer: Pointer,
        count: usize,
        found: &mut Vec<Pointer>,
    ) -> Result<()> {
        let Some(parts) = self.module.part_count(pointer.ty) else {
            found.push(pointer);
            return Ok(());
        };
        for at in 0..parts {
            let (before, index) = (found.len(), self.uint(at));
            let part = self.step(pointer.clone(), index)?;
            let is_element = part.is_element;
            self.numbers_at(part, count, found)?;
            if found.len() >= count || is_element && found.len() == before {
                break;
            }
        }
        Ok(())
    }

    /// The numbers that a value of type `ty` covers. After a cast they may be grouped otherwise.
    fn covered(&mut self, pointer: Pointer, ty: Type) -> Result<std::vec::IntoIter<Pointer>> {
        self.check_size(ty)?;
        let mut found = Vec::new();
        self.numbers_at(pointer, self.number_count(ty) as usize, &mut found)
            .map(|()| found.into_iter())
    }

    /// The pointer to the next number, which must have the size of `scalar`, and that number's type.
    fn next_number(&mut self, next: Option<Pointer>, scalar: Scalar) -> Result<(Id, Scalar)> {
        if let Some(Pointer { variable, class, holds_bits, payload, path, ty, component, .. }) =
            next
            && let held = self.memory_scalar(ty, holds_bits)?
            && held.size() == scalar.size()
        {
            let (path, held) = match payload {
                Some(declared) => self.path_in_payload(&declared, &path)?,
                None => (path.into_iter().chain(component.map(|it| self.uint(it))).collect(), held),
            };
            let ty = self.scalar_type(held);
            return Ok((self.chain(class, ty, variable, &path), held));
        }
        unsupported("memory that is read as numbers of another size")
    }

    pub(super) fn load(&mut self, from: Value, ty: Type) -> Result<Held> {
        let pointer = match self.held(from)? {
            Held::Pointer(pointer) => pointer,
            handle => return Ok(handle),
        };
        // These tables of one zero only keep LLVM from simplifying.
        if pointer
            .global
            .is_some_and(|it| ["dx.break.cond", "dx.nothing.a"].contains(&self.module.name(it)))
        {
            return self.filled(ty, &mut |this, ty| this.literal(ty, 0));
        }
        let mut numbers = self.covered(pointer, ty)?;
        self.filled(ty, &mut |this, ty| {
            let (pointer, held) = this.next_number(numbers.next(), this.scalar_of(ty)?)?;
            let loaded = this.op(Op::Load, held, &[pointer]);
            this.number_from(loaded, held, ty)?.number()
        })
    }

    pub(super) fn store(&mut self, to: Value, value: Value) -> Result<()> {
        let (pointer, ty, mut held) =
            (self.pointer(to)?, self.module.type_of(value), self.held(value)?);
        if matches!(held, Held::Query(..)) {
            return held.number().map(drop);
        }
        let (mut targets, mut numbers) = (self.covered(pointer, ty)?, Vec::new());
        self.slots(&mut held, ty, &mut |_, id, scalar| numbers.push((*id, scalar)))?;
        for (number, scalar) in numbers {
            let (pointer, held) = self.next_number(targets.next(), scalar)?;
            let stored = self.convert(number, scalar, held);
            self.effect(Op::Store, &[pointer, stored]);
        }
        Ok(())
    }

    /// Copies all that `from` points at, number by number, since a payload has other types.
    pub(super) fn copy(&mut self, from: &Pointer, to: &Pointer) -> Result<()> {
        let sources = self.covered(from.clone(), from.ty)?;
        for (source, target) in sources.zip(self.covered(to.clone(), from.ty)?) {
            let scalar = self.scalar_of(source.ty)?;
            let (source, held) = self.next_number(Some(source), scalar)?;
            let (target, wanted) = self.next_number(Some(target), scalar)?;
            let number = self.op(Op::Load, held, &[source]);
            let number = self.convert(number, held, wanted);
            self.effect(Op::Store, &[target, number]);
        }
        Ok(())
    }

    fn atomic_target(&mut self, at: Value, value: Value) -> Result<(Id, Scalar)> {
        let (pointer, ty) = (self.pointer(at)?, self.module.type_of(value));
        let number = self.covered(pointer, ty)?.next();
        let floats = number.as_ref().filter(|number| number.ty.is_float()).and_then(|it| it.global);
        self.needs.extend(floats.map(Need::Bits));
        self.next_number(number, self.scalar_of(ty)?)
    }

    pub(super) fn shared_atomic(
        &mut self,
        at: Value,
        atomic: Atomic,
        value: Value,
    ) -> Result<Held> {
        let target = self.atomic_target(at, value)?;
        self.atomic(target, Scope::Workgroup, Some(atomic), &[value])
    }

    pub(super) fn shared_exchange(
        &mut self,
        at: Value,
        expected: Value,
        new: Value,
    ) -> Result<Held> {
        let target = self.atomic_target(at, new)?;
        let old = self.atomic(target, Scope::Workgroup, None, &[new, expected])?;
        let operands = [old.number()?, self.number(expected)?];
        Ok(Held::Parts(vec![old, Held::Number(self.op(Op::IEqual, Scalar::Bool, &operands))]))
    }

    /// With no `atomic` it compares and exchanges, and `values` are the new and the expected one.
    pub(super) fn atomic(
        &mut self,
        (pointer, scalar): (Id, Scalar),
        scope: Scope,
        atomic: Option<Atomic>,
        values: &[Value],
    ) -> Result<Held> {
        let op = match atomic {
            None => Op::AtomicCompareExchange,
            Some(Atomic::Exchange) => Op::AtomicExchange,
            Some(Atomic::Add) => Op::AtomicIAdd,
            Some(Atomic::And) => Op::AtomicAnd,
            Some(Atomic::Or) => Op::AtomicOr,
            Some(Atomic::Xor) => Op::AtomicXor,
            Some(Atomic::SignedMax) => Op::AtomicSMax,
            Some(Atomic::SignedMin) => Op::AtomicSMin,
            Some(Atomic::UnsignedMax) => Op::AtomicUMax,
            Some(Atomic::UnsignedMin) => Op::AtomicUMin,
        };
        if scalar.size() == 8 {
            self.spirv.require(Capability::Int64Atomics);
        }
        // Each value goes with one operand for the order of memory, which is relaxed.
        let mut operands = vec![pointer, self.scope(scope)];
        operands.extend(values.iter().map(|_| self.uint(0)));
        for &value in values {
            operands.push(self.number_as(value, scalar)?);
        }
        let old = self.op(op, scalar, &operands);
        self.number_from(old, scalar, self.module.type_of(values[0]))
    }
}

pub(super) fn whole(variable: Id, class: StorageClass, ty: Type) -> Pointer {
    Pointer {
        variable,
        class,
        global: None,
        holds_bits: false,
        payload: None,
        path: SmallVec::new(),
        ty,
        is_element: false,
        component: None,
    }
}
