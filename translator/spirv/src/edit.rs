//! Adds globals, names and decorations to a module, and to its index.

use bake_interface::Scalar;
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::index::subject;
use crate::{About, HasId, Id, Inst, Shape, Spirv, TypeId, effect, ids, literal};

/// The globals that are reused. Aggregates are not, since two alike may differ in layout.
const SHARED: [Op; 7] = [
    Op::TypeBool,
    Op::TypeInt,
    Op::TypeFloat,
    Op::TypeVector,
    Op::TypePointer,
    Op::TypeSampler,
    Op::Constant,
];

impl Spirv {
    pub fn new_id(&mut self) -> Id {
        let header = self.module.header.get_or_insert_with(|| ModuleHeader::new(1));
        header.bound += 1;
        Id(header.bound - 1)
    }

    /// Keeps new ids from repeating any id of `earlier`, an older form of this module.
    pub fn keep_ids_of(&mut self, earlier: &Self) {
        for (header, earlier) in self.module.header.iter_mut().zip(&earlier.header) {
            header.bound = header.bound.max(earlier.bound);
        }
    }

    fn declare(&mut self, mut inst: Instruction) -> Id {
        let id = self.new_id();
        inst.result_id = Some(id.0);
        self.globals.insert(id, self.types_global_values.len());
        self.module.types_global_values.push(inst);
        id
    }

    /// Declares a new constant or variable, after all other globals.
    pub fn add_global(&mut self, op: Op, ty: TypeId, operands: Vec<Operand>) -> Id {
        self.declare(Instruction::new(op, Some(ty.0), None, operands))
    }

    pub fn add_type(&mut self, op: Op, operands: Vec<Operand>) -> TypeId {
        TypeId(self.declare(effect(op, operands)).0)
    }

    /// The type with these operands, declared if it is missing. It looks through all the globals.
    pub fn find_or_add_type(&mut self, op: Op, operands: Vec<Operand>) -> TypeId {
        let mut globals = self.types_global_values.iter();
        let same = globals.find(|inst| inst.op() == op && inst.operands == operands);
        same.and_then(|inst| inst.result_id).map_or_else(|| self.add_type(op, operands), TypeId)
    }

    /// The global with these contents, declared if it is missing. Its opcode is among [`SHARED`].
    fn intern(&mut self, contents: Instruction) -> Id {
        if self.interned.is_empty() {
            let globals = self.module.types_global_values.iter().rev();
            let shared = globals.filter(|inst| SHARED.contains(&inst.op()));
            let key = |inst: &Instruction| Instruction { result_id: None, ..inst.clone() };
            self.interned = shared.filter_map(|it| Some((key(it), it.id().ok()?))).collect();
        }
        if let Some(&id) = self.interned.get(&contents) {
            return id;
        }
        let id = self.declare(contents.clone());
        self.interned.insert(contents, id);
        id
    }

    /// A scalar, vector, pointer or sampler type, declared if it is missing.
    pub fn intern_type(&mut self, op: Op, operands: Vec<Operand>) -> TypeId {
        TypeId(self.intern(effect(op, operands)).0)
    }

    pub fn uint_type(&mut self) -> TypeId {
        self.intern_type(Op::TypeInt, vec![literal(32), literal(0)])
    }

    pub fn bool_type(&mut self) -> TypeId {
        self.intern_type(Op::TypeBool, Vec::new())
    }

    pub fn sampler_type(&mut self) -> TypeId {
        self.intern_type(Op::TypeSampler, Vec::new())
    }

    /// A vector of `element`, or for a length of 1 that type itself.
    pub fn vector_type(&mut self, element: TypeId, length: u32) -> TypeId {
        match length {
            1 => element,
            _ => self.intern_type(Op::TypeVector, vec![element.into(), literal(length)]),
        }
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: TypeId) -> TypeId {
        self.intern_type(Op::TypePointer, vec![class.into(), pointee.into()])
    }

    pub fn array_type(&mut self, element: TypeId, length: u32) -> TypeId {
        let length = self.uint(length);
        self.add_type(Op::TypeArray, ids([element.into(), length]))
    }

    pub fn unsized_array_type(&mut self, element: TypeId) -> TypeId {
        self.add_type(Op::TypeRuntimeArray, ids([element]))
    }

    /// A constant of a 32-bit type.
    pub fn constant(&mut self, ty: TypeId, bits: u32) -> Id {
        let id = self.intern(Instruction::new(Op::Constant, Some(ty.0), None, vec![literal(bits)]));
        self.values.insert(id, bits.into());
        id
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.uint_type();
        self.constant(ty, value)
    }

    /// A scalar or a vector of up to 32 bits a number, each with these bits.
    pub fn splat(&mut self, ty: TypeId, bits: u32) -> Id {
        let Shape::Vector { element, length } = self.shape(ty) else {
            return self.constant(ty, bits);
        };
        let lanes = ids(vec![self.constant(element, bits); length as usize]);
        self.intern_constant(Op::ConstantComposite, ty, lanes)
    }

    /// A constant of any kind. Only an `OpConstant` is sure to be shared with an equal one.
    pub fn intern_constant(&mut self, op: Op, ty: TypeId, operands: Vec<Operand>) -> Id {
        self.intern(Instruction::new(op, Some(ty.0), None, operands))
    }

    pub fn boolean(&mut self, value: bool) -> Id {
        let ty = self.bool_type();
        self.intern_constant(
            if value { Op::ConstantTrue } else { Op::ConstantFalse },
            ty,
            Vec::new(),
        )
    }

    pub fn undefined(&mut self, ty: TypeId) -> Id {
        self.intern_constant(Op::Undef, ty, Vec::new())
    }

    pub fn add_variable(&mut self, class: StorageClass, content: TypeId, name: &str) -> Id {
        let pointer = self.pointer_type(class, content);
        let variable = self.add_global(Op::Variable, pointer, vec![class.into()]);
        self.add_name(variable, name);
        variable
    }

    /// The variable of a built-in input. If it is missing, it is declared as a `ty` and listed.
    pub fn builtin_input(&mut self, builtin: BuiltIn, ty: TypeId) -> Id {
        let declared =
            self.variables_in(StorageClass::Input).find(|&it| self.builtin(it) == Some(builtin));
        declared.unwrap_or_else(|| {
            let variable = self.add_variable(StorageClass::Input, ty, &format!("gl_{builtin:?}"));
            self.decorate(variable, Decoration::BuiltIn, &[builtin.into()]);
            self.set_interface(Vec::from_iter(self.interface().chain([variable])));
            variable
        })
    }

    /// Gives a global variable another type.
    pub fn set_content_type(&mut self, variable: Id, content: TypeId) {
        let Some(class) = self.class_of(variable) else { return };
        let pointer = self.pointer_type(class, content);
        let mut declaration = self.module.types_global_values.remove(self.globals[&variable]);
        declaration.result_type = Some(pointer.0);
        self.edit(|module| module.types_global_values.push(declaration));
    }

    pub fn set_interface(&mut self, variables: impl IntoIterator<Item = Id>) {
        if let Some(entry) = self.module.entry_points.first_mut() {
            entry.operands.truncate(3);
            entry.operands.extend(ids(variables));
        }
    }

    pub fn add_name(&mut self, about: impl Into<About>, name: &str) {
        let inst = note(about.into(), [Op::Name, Op::MemberName], [name.into()]);
        self.names.insert(subject(&inst).0, self.module.debug_names.len());
        self.module.debug_names.push(inst);
    }

    /// Adds the decoration, or changes its operands if the subject has it already.
    pub fn decorate(&mut self, about: impl Into<About>, decoration: Decoration, rest: &[Operand]) {
        let operands = [decoration.into()].into_iter().chain(rest.iter().cloned());
        let inst = note(about.into(), [Op::Decorate, Op::MemberDecorate], operands);
        let (subject, at) = subject(&inst);
        let annotations = &mut self.module.annotations;
        let own = self.decorations.entry(subject).or_default();
        match own.iter().find(|&&old| annotations[old].operands.get(at) == inst.operands.get(at)) {
            Some(&old) => annotations[old] = inst,
            None => {
                own.push(annotations.len());
                annotations.push(inst);
            }
        }
    }

    pub fn bind(&mut self, variable: Id, set: u32, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, &[literal(set)]);
        self.decorate(variable, Decoration::Binding, &[literal(binding)]);
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.has_capability(capability) {
            self.module.capabilities.push(effect(Op::Capability, vec![capability.into()]));
        }
    }

    /// Storage capabilities let a module load and store 8- and 16-bit numbers, but not make
    /// constants or composites of them. This adds the capability that does.
    pub fn require_arithmetic(&mut self, ty: TypeId) {
        match self.scalar_of(ty) {
            Some(Scalar::F16) => self.require(Capability::Float16),
            Some(Scalar::I16 | Scalar::U16) => self.require(Capability::Int16),
            Some(Scalar::I8 | Scalar::U8) => self.require(Capability::Int8),
            _ => {}
        }
    }

    pub fn unrequire(&mut self, capability: Capability) {
        self.module.capabilities.retain(|inst| inst.operands != [Operand::Capability(capability)]);
    }

    /// Declares an extension, unless the module's version is at least `core`, which includes it.
    pub fn require_extension(&mut self, name: &str, core: (u8, u8)) {
        let declared = self.module.extensions.iter().any(|inst| inst.string_at(0) == Ok(name));
        if self.version() < core && !declared {
            self.module.extensions.push(effect(Op::Extension, vec![name.into()]));
        }
    }

    pub fn remove_extensions(&mut self, is_unwanted: impl Fn(&str) -> bool) {
        self.module.extensions.retain(|inst| !inst.string_at(0).is_ok_and(&is_unwanted));
    }

    pub fn require_descriptor_indexing(&mut self, capability: Capability) {
        self.require_extension("SPV_EXT_descriptor_indexing", (1, 5));
        self.require(capability);
    }
}

fn note(about: About, ops: [Op; 2], rest: impl IntoIterator<Item = Operand>) -> Instruction {
    let About(id, member) = about;
    let operands = id.map(Operand::from).into_iter().chain(member.map(literal)).chain(rest);
    effect(ops[usize::from(member.is_some())], operands.collect())
}
