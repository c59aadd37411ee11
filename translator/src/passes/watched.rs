//! Keeps a function's named variables for a debugger, through passes that would turn them into
//! values. Each gets a copy that is only written.
//!
//! ```text
//! OpStore %x %1        OpStore %x %1                         OpStore %"x" %1
//!                 ->   OpStore %copy (OpLoad %x)   passes->
//! ```
//!
//! While the passes run, a copy is a global of a storage class whose stores they never drop.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{Op, StorageClass};

use super::tools;
use crate::Version;
use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, definition, effect, ids};

const KEPT_CLASS: StorageClass = StorageClass::CrossWorkgroup;

/// Each store copies the whole variable, so a larger one is left to the passes.
const MOST_NUMBERS: u32 = 256;

#[derive(Clone, Copy)]
struct Watch {
    original: Id,
    ty: TypeId,
    copy: Id,
}

/// [`tools::run`], after which the variables are still there if `is_wanted`.
pub fn run(spirv: &mut Spirv, vulkan: Version, flags: &[&str], is_wanted: bool) -> Result<()> {
    if !is_wanted || flags.is_empty() {
        return tools::run(spirv, vulkan, flags);
    }
    let mut functions = std::mem::take(spirv.functions_mut());
    let mut originals = HashSet::<Id>::new();
    let is_inlined = flags.contains(&tools::INLINE);
    for function in &mut functions {
        originals.extend(add_copies(spirv, function, is_inlined)?);
    }
    spirv.edit(|module| {
        module.functions = functions;
        module.debug_names.retain(|name| !name.id_at(0).is_in(&originals));
    });
    tools::run(spirv, vulkan, flags)?;
    make_local(spirv)
}

/// Whether a source could have declared this name. Compilers put dots in those that they make up,
/// but for glslang's copies of arguments.
pub fn is_from_source(name: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    !name.is_empty() && name != "param" && name.chars().all(is_letter)
}

/// A function's name in the source. glslang adds the parameters' types, and DXC marks an entry point.
pub fn function_name(spirv: &Spirv, function: Id) -> &str {
    spirv.name(function).split('(').next().unwrap_or_default().trim_start_matches("src.")
}

/// How many numbers a type holds, if it holds nothing else.
fn numbers(spirv: &Spirv, ty: TypeId) -> Option<u32> {
    match spirv.shape(ty) {
        Shape::Scalar(_) => Some(1),
        Shape::Struct(members) => {
            members.into_iter().try_fold(0_u32, |sum, it| sum.checked_add(numbers(spirv, it)?))
        }
        shape => shape.elements().and_then(|(it, count)| numbers(spirv, it)?.checked_mul(count?)),
    }
}

/// Gives the variables and parameters that now have a copy.
fn add_copies(spirv: &mut Spirv, function: &mut Function, is_inlined: bool) -> Result<Vec<Id>> {
    let own = function_name(spirv, function.id()?);
    let is_entry = spirv.entry_points.iter().any(|entry| entry.string_at(2) == Ok(own));
    let prefix = if is_inlined && !is_entry { format!("{own}::") } else { String::new() };
    // By each pointer into the variable.
    let mut watches = HashMap::<Id, Watch>::new();
    let (mut originals, mut opening) = (Vec::new(), Vec::new());
    let is_variable = |it: &&Instruction| matches!(it.op(), Op::Variable | Op::FunctionParameter);
    for inst in function.all_inst_iter().filter(is_variable) {
        let (original, pointee) = (inst.id()?, spirv.pointee(inst.ty()));
        let (ty, name) = (pointee.or(inst.ty())?, spirv.name(original));
        if !is_from_source(name) || numbers(spirv, ty).is_none_or(|count| count > MOST_NUMBERS) {
            continue;
        }
        let copy = spirv.add_variable(KEPT_CLASS, ty, &format!("{prefix}{name}"));
        originals.push(original);
        if pointee.is_err() {
            opening.push(effect(Op::Store, ids([copy, original])));
            continue;
        }
        let watch = Watch { original, ty, copy };
        watches.insert(original, watch);
        if inst.op() == Op::FunctionParameter || inst.operands.len() > 1 {
            opening.extend(watch.update(spirv));
        }
    }
    for block in &mut function.blocks {
        for inst in std::mem::take(&mut block.instructions) {
            if !matches!(inst.op(), Op::Variable | Op::Line | Op::NoLine) {
                block.instructions.append(&mut opening);
            }
            if let Some(&watch) = inst.id_at(0).look_up(&watches).filter(|_| inst.is_access_chain())
            {
                watches.insert(inst.id()?, watch);
            }
            let written = match inst.op() {
                Op::Store | Op::CopyMemory => 1,
                Op::FunctionCall | Op::ExtInst => usize::MAX,
                _ => 0,
            };
            let written =
                Vec::from_iter(inst.ids().take(written).filter_map(|it| watches.get(&it)));
            block.instructions.push(inst);
            block.instructions.extend(written.into_iter().flat_map(|it| it.update(spirv)));
        }
    }
    Ok(originals)
}

impl Watch {
    fn update(&self, spirv: &mut Spirv) -> [Instruction; 2] {
        let value = spirv.new_id();
        let load = definition(Op::Load, self.ty, value, ids([self.original]));
        [load, effect(Op::Store, ids([self.copy, value]))]
    }
}

/// Moves each copy into the functions that write it.
fn make_local(spirv: &mut Spirv) -> Result<()> {
    let copies: HashSet<Id> = spirv.variables_in(KEPT_CLASS).collect();
    let mut functions = std::mem::take(spirv.functions_mut());
    for function in &mut functions {
        let (mut locals, mut declarations) = (HashMap::new(), Vec::new());
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            let Some(copy) = inst.id_at(0).ok().filter(|id| copies.contains(id)) else { continue };
            if !locals.contains_key(&copy) {
                let class = StorageClass::Function;
                let ty = spirv.pointer_type(class, spirv.content_type(copy)?);
                let (local, name) = (spirv.new_id(), spirv.name(copy).to_owned());
                spirv.add_name(local, &name);
                declarations.push(definition(Op::Variable, ty, local, vec![class.into()]));
                locals.insert(copy, local);
            }
            inst.operands[0] = locals[&copy].into();
        }
        if let Some(first) = function.blocks.first_mut() {
            first.instructions.splice(..0, declarations);
        }
    }
    spirv.edit(|module| {
        module.functions = functions;
        module.types_global_values.retain(|inst| inst.class() != Some(KEPT_CLASS));
        module.debug_names.retain(|name| !name.id_at(0).is_in(&copies));
    });
    Ok(())
}
