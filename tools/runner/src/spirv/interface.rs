//! A module's inputs or outputs, flattened to one scalar or vector a location.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass, Word};

use crate::error::{Error, Result, unsupported};
use crate::number::{Encoding, Kind};

/// More than any device has, and few enough to end a type that contains itself.
const MOST_STEPS: u32 = 1024;

/// A scalar or vector that crosses between stages.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Its variable's name, which dxil-spirv makes from the semantic.
    pub name: String,
    /// Its variable, and its member if that is a block.
    pub owner: (Word, Option<Member>),
    /// How many of its owner's slots come before it.
    pub row: u32,
    pub builtin: Option<BuiltIn>,
    pub location: u32,
    pub component: u32,
    pub blend_index: u32,
    pub width: u32,
    pub encoding: Encoding,
    /// How many vertices or primitives its variable has an element for, if it is such an array.
    pub vertices: Option<u32>,
    pub patch: bool,
    pub stream: u32,
    /// How many numbers of its variable, or of one such element, come before it.
    pub word: u32,
    /// Whether the code names its owner at all.
    pub used: bool,
}

/// A block's type, and an index in it.
pub type Member = (Word, u32);

impl Slot {
    pub fn position() -> Self {
        Self {
            name: String::new(),
            owner: (0, None),
            row: 0,
            builtin: Some(BuiltIn::Position),
            location: 0,
            component: 0,
            blend_index: 0,
            width: 4,
            encoding: Encoding::F32,
            vertices: None,
            patch: false,
            stream: 0,
            word: 0,
            used: true,
        }
    }
}

pub struct Interface {
    pub slots: Vec<Slot>,
    pub builtins: Vec<Slot>,
}

impl Interface {
    pub fn uses(&self, builtin: BuiltIn) -> bool {
        self.builtins.iter().any(|slot| slot.used && slot.builtin == Some(builtin))
    }

    pub fn has_distances(&self) -> bool {
        self.uses(BuiltIn::ClipDistance) || self.uses(BuiltIn::CullDistance)
    }
}

pub fn interface(module: &Module, class: StorageClass) -> Result<Interface> {
    let globals = module.types_global_values.iter();
    let definitions = globals.filter_map(|global| Some((global.result_id?, global))).collect();
    let mut reader = Reader { module, class, definitions, slots: Vec::new(), steps: 0 };
    for variable in &module.types_global_values {
        if variable.class.opcode == Op::Variable
            && variable.operands.first() == Some(&Operand::StorageClass(class))
        {
            reader.variable(variable)?;
        }
    }
    let (builtins, slots): (_, Vec<Slot>) =
        reader.slots.into_iter().partition(|slot| slot.builtin.is_some());
    if slots.iter().any(|slot| slot.encoding.size == 8) {
        return unsupported("a shader with 64-bit varyings");
    }
    Ok(Interface { slots, builtins })
}

struct Reader<'a> {
    module: &'a Module,
    class: StorageClass,
    definitions: HashMap<Word, &'a Instruction>,
    slots: Vec<Slot>,
    steps: u32,
}

fn malformed() -> Error {
    Error::Input("a varying's type is malformed".into())
}

pub(super) fn literal(operand: Option<&Operand>) -> Option<u32> {
    match operand? {
        &Operand::LiteralBit32(value) => Some(value),
        _ => None,
    }
}

impl<'a> Reader<'a> {
    fn defined(&self, id: Option<Word>) -> Result<&'a Instruction> {
        id.and_then(|id| self.definitions.get(&id).copied()).ok_or_else(malformed)
    }

    fn operand(&self, of: &Instruction, index: usize) -> Result<&'a Instruction> {
        self.defined(of.operands.get(index).and_then(Operand::id_ref_any))
    }

    /// The decorations of an id or a member, each with its first value.
    fn decorations(&self, id: Word, member: Option<u32>) -> Vec<(Decoration, Option<&'a Operand>)> {
        let read = |annotation: &'a Instruction| match (annotation.operands.as_slice(), member) {
            ([Operand::IdRef(on), Operand::Decoration(which), rest @ ..], None) if *on == id => {
                Some((*which, rest.first()))
            }
            ([Operand::IdRef(on), index, Operand::Decoration(which), rest @ ..], Some(_))
                if *on == id && literal(Some(index)) == member =>
            {
                Some((*which, rest.first()))
            }
            _ => None,
        };
        self.module.annotations.iter().filter_map(read).collect()
    }

    fn decorate(&self, slot: &mut Slot, id: Word, member: Option<u32>) {
        for (decoration, value) in self.decorations(id, member) {
            match (decoration, value, literal(value)) {
                (Decoration::Location, _, Some(location)) => slot.location = location,
                (Decoration::Component, _, Some(component)) => slot.component = component.min(3),
                (Decoration::Index, _, Some(index)) => slot.blend_index = index,
                (Decoration::Stream, _, Some(stream)) => slot.stream = stream,
                (Decoration::Patch, ..) => slot.patch = true,
                (_, Some(&Operand::BuiltIn(builtin)), _) => slot.builtin = Some(builtin),
                _ => {}
            }
        }
    }

    fn has(&self, id: Word, wanted: Decoration) -> bool {
        self.decorations(id, None).iter().any(|&(decoration, _)| decoration == wanted)
    }

    fn is_used(&self, variable: Word, member: Option<u32>, arrayed: bool) -> bool {
        let index = 1 + usize::from(arrayed);
        let mut code = self.module.functions.iter().flat_map(|function| function.all_inst_iter());
        code.any(|instruction| {
            let is_chain =
                matches!(instruction.class.opcode, Op::AccessChain | Op::InBoundsAccessChain);
            let picked = || literal(self.operand(instruction, index).ok()?.operands.first());
            instruction.operands.contains(&Operand::IdRef(variable))
                && (member.is_none() || !is_chain || picked().is_none_or(|it| Some(it) == member))
        })
    }

    /// Whether a variable's outer array has an element for each vertex or primitive.
    fn is_arrayed(&self, slot: &Slot) -> bool {
        use ExecutionModel::{Geometry, MeshEXT, TessellationControl, TessellationEvaluation};
        let is_input = self.class == StorageClass::Input;
        match super::model(self.module) {
            Some(TessellationControl) => !slot.patch,
            Some(TessellationEvaluation | Geometry) => is_input && !slot.patch,
            Some(MeshEXT) => !is_input,
            _ => self.has(slot.owner.0, Decoration::PerVertexKHR),
        }
    }

    fn variable(&mut self, variable: &Instruction) -> Result<()> {
        let id = variable.result_id.ok_or_else(malformed)?;
        let mut ty = self.operand(self.defined(variable.result_type)?, 1)?;
        let name = self.module.debug_names.iter().find_map(|name| match name.operands.as_slice() {
            [Operand::IdRef(on), Operand::LiteralString(name)] if *on == id => Some(name.clone()),
            _ => None,
        });
        let mut slot = Slot {
            name: name.unwrap_or_default(),
            owner: (id, None),
            builtin: None,
            used: self.is_used(id, None, false),
            ..Slot::position()
        };
        self.decorate(&mut slot, id, None);
        slot.patch |=
            matches!(slot.builtin, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
        if ty.class.opcode == Op::TypeArray && self.is_arrayed(&slot) {
            slot.vertices = literal(self.operand(ty, 1)?.operands.first());
            ty = self.operand(ty, 0)?;
        }

        let block = ty.result_id.ok_or_else(malformed)?;
        if !self.has(block, Decoration::Block) {
            return self.flatten(ty, &mut slot);
        }
        for index in 0..ty.operands.len() as u32 {
            let owner = (id, Some((block, index)));
            let used = self.is_used(id, Some(index), slot.vertices.is_some());
            slot = Slot { owner, used, row: 0, component: 0, builtin: None, ..slot };
            self.decorate(&mut slot, block, Some(index));
            self.flatten(self.operand(ty, index as usize)?, &mut slot)?;
        }
        Ok(())
    }

    /// Adds a type's slots, and moves `next` past them.
    fn flatten(&mut self, ty: &Instruction, next: &mut Slot) -> Result<()> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return unsupported("a shader with so many varyings");
        }
        let number =
            |of: &Instruction, index| literal(of.operands.get(index)).ok_or_else(malformed);
        let (scalar, width) = match ty.class.opcode {
            Op::TypeVector => (self.operand(ty, 0)?, number(ty, 1)?.min(4)),
            Op::TypeMatrix | Op::TypeArray => {
                let length = match ty.class.opcode {
                    Op::TypeMatrix => number(ty, 1)?,
                    _ => number(self.operand(ty, 1)?, 0)?,
                };
                return (0..length).try_for_each(|_| self.flatten(self.operand(ty, 0)?, next));
            }
            Op::TypeStruct => {
                let mut members = 0..ty.operands.len();
                return members.try_for_each(|index| self.flatten(self.operand(ty, index)?, next));
            }
            _ => (ty, 1),
        };
        let (kind, bits) = match scalar.class.opcode {
            Op::TypeBool => (Kind::Bool, 32),
            Op::TypeFloat => (Kind::Float, number(scalar, 0)?),
            Op::TypeInt if number(scalar, 1)? == 1 => (Kind::Signed, number(scalar, 0)?),
            Op::TypeInt => (Kind::Unsigned, number(scalar, 0)?),
            _ => return Err(malformed()),
        };
        if ![16, 32, 64].contains(&bits) {
            return Err(malformed());
        }
        let encoding = Encoding { kind, size: bits as usize / 8 };
        self.slots.push(Slot { width, encoding, ..next.clone() });
        next.location = next.location.saturating_add(1);
        next.row += 1;
        next.word += width;
        Ok(())
    }
}
