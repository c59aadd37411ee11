//! Adds globals to a module, keeping its index true.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::index::{About, subject};
use super::{Inst, Spirv, ids, literal};

/// Aggregates are left out: two that look alike may be laid out differently.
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
    pub fn new_id(&mut self) -> Word {
        self.module.header.as_mut().map_or(0, |header| {
            header.bound += 1;
            header.bound - 1
        })
    }

    /// Declares a new global after all the others.
    pub fn add_global(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.new_id();
        self.globals.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// The global with these contents, declared if it is missing. `op` is among [`SHARED`].
    pub fn intern(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        if self.interned.is_empty() {
            let globals = self.module.types_global_values.iter().rev();
            self.interned = globals
                .filter(|inst| SHARED.contains(&inst.op()))
                .map(|inst| (Instruction { result_id: None, ..inst.clone() }, inst.id()))
                .collect();
        }
        let contents = Instruction::new(op, ty, None, operands);
        if let Some(&id) = self.interned.get(&contents) {
            return id;
        }
        let id = self.add_global(op, ty, contents.operands.clone());
        self.interned.insert(contents, id);
        id
    }

    pub fn uint_type(&mut self) -> Word {
        self.intern(Op::TypeInt, None, vec![literal(32), literal(0)])
    }

    pub fn bool_type(&mut self) -> Word {
        self.intern(Op::TypeBool, None, Vec::new())
    }

    pub fn sampler_type(&mut self) -> Word {
        self.intern(Op::TypeSampler, None, Vec::new())
    }

    /// A vector of `element`, or for a length of 1 that type itself.
    pub fn vector_type(&mut self, element: Word, length: u32) -> Word {
        match length {
            1 => element,
            _ => self.intern(Op::TypeVector, None, vec![Operand::IdRef(element), literal(length)]),
        }
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn unsized_array_type(&mut self, element: Word) -> Word {
        self.add_global(Op::TypeRuntimeArray, None, ids([element]))
    }

    /// A constant of a 32-bit type.
    pub fn constant(&mut self, ty: Word, bits: u32) -> Word {
        let id = self.intern(Op::Constant, Some(ty), vec![literal(bits)]);
        self.values.insert(id, bits.into());
        id
    }

    pub fn uint(&mut self, value: u32) -> Word {
        let ty = self.uint_type();
        self.constant(ty, value)
    }

    pub fn add_variable(&mut self, class: StorageClass, content: Word, name: &str) -> Word {
        let pointer = self.pointer_type(class, content);
        let variable = self.add_global(Op::Variable, Some(pointer), vec![class.into()]);
        self.add_name(variable, name);
        variable
    }

    /// Gives a global variable another type.
    pub fn set_content_type(&mut self, variable: Word, content: Word) {
        let Some(class) = self.class_of(variable) else { return };
        let pointer = self.pointer_type(class, content);
        let mut declaration = self.module.types_global_values.remove(self.globals[&variable]);
        declaration.result_type = Some(pointer);
        self.module.types_global_values.push(declaration);
        self.reindex();
    }

    pub fn set_interface(&mut self, variables: impl IntoIterator<Item = Word>) {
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

    pub fn bind(&mut self, variable: Word, set: u32, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, &[literal(set)]);
        self.decorate(variable, Decoration::Binding, &[literal(binding)]);
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities().any(|declared| declared == capability) {
            let inst = Instruction::new(Op::Capability, None, None, vec![capability.into()]);
            self.module.capabilities.push(inst);
        }
    }

    pub fn unrequire(&mut self, capability: Capability) {
        self.module.capabilities.retain(|inst| inst.operands != [Operand::Capability(capability)]);
    }

    /// Declares an extension, unless the module's version is at least `core`, which includes it.
    pub fn require_extension(&mut self, name: &str, core: (u8, u8)) {
        let declared = self.module.extensions.iter().any(|inst| inst.string_at(0) == name);
        if self.version() < core && !declared {
            let inst = Instruction::new(Op::Extension, None, None, vec![name.into()]);
            self.module.extensions.push(inst);
        }
    }

    pub fn require_descriptor_indexing(&mut self, capability: Capability) {
        self.require_extension("SPV_EXT_descriptor_indexing", (1, 5));
        self.require(capability);
    }
}

fn note(about: About, ops: [Op; 2], rest: impl IntoIterator<Item = Operand>) -> Instruction {
    let (id, member) = about.0;
    let operands = [Operand::IdRef(id)].into_iter().chain(member.map(literal)).chain(rest);
    Instruction::new(ops[usize::from(member.is_some())], None, None, operands.collect())
}
