//! What one entry point's code does with the module's globals.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use super::workgroup_constant;
use crate::spirv::{Flow, HasId, Id, Inst, Lookup, Spirv, callees, reachable};

/// The indices that lead into a variable. `None` is one that is chosen at run time.
pub type Path = Vec<Option<u32>>;

/// What follows this many indices counts as used whole.
const MAX_PATH: usize = 16;

pub struct Uses {
    /// The variables, constants and types that the code names, and those that they are made of.
    pub globals: HashSet<Id>,
    pub written: HashSet<Id>,
    /// The textures and samplers that compare depths.
    pub compared: HashSet<Id>,
    /// The parts of each variable that the code loads, stores or passes on.
    pub paths: HashMap<Id, HashSet<Path>>,
}

/// Whether it is debug information. `sets` are the imports of instructions that mean nothing.
pub fn is_note(inst: &Instruction, sets: &HashSet<Id>) -> bool {
    matches!(inst.op(), Op::Line | Op::NoLine)
        || inst.op() == Op::ExtInst && inst.id_at(0).is_in(sets)
}

impl Uses {
    /// A function from an `OpEntryPoint` to its uses.
    pub fn of_each<'a>(
        spirv: &'a Spirv,
        notes: &'a HashSet<Id>,
    ) -> impl Fn(&Instruction) -> Option<Self> + 'a {
        let (functions, flow) = (spirv.functions_by_id(), Flow::new(spirv));
        move |entry| {
            let root = entry.id_at(1).ok().filter(|root| functions.contains_key(root))?;
            let called = reachable([root], |id| functions.get(&id).map(|it| callees(it)));
            let own = spirv.functions.iter().filter(|function| function.id().is_in(&called));
            let code = own.flat_map(|it| it.all_inst_iter()).filter(|it| !is_note(it, notes));
            let code = Vec::from_iter(code);

            let modes = spirv.execution_modes.iter().filter(|mode| mode.id_at(0) == Ok(root));
            let named = code.iter().copied().chain(modes).chain(workgroup_constant(spirv));
            let named = named.flat_map(|inst| inst.ids().chain(inst.ty().map(Id::from)));
            let stores = code.iter().filter(|inst| match inst.op() {
                Op::Store | Op::CopyMemory | Op::ImageWrite => true,
                op => inst.is_atomic() && op != Op::AtomicLoad,
            });
            let comparisons = code.iter().filter(|inst| inst.class.opname.contains("Dref"));
            Some(Self {
                globals: spirv.with_parts(named.filter(|&id| spirv.has_global(id))),
                written: flow.sources(stores.flat_map(|inst| inst.id_at(0))),
                compared: flow.sources(comparisons.flat_map(|inst| inst.id_at(0))),
                paths: paths(spirv, &code),
            })
        }
    }
}

fn paths(spirv: &Spirv, code: &[&Instruction]) -> HashMap<Id, HashSet<Path>> {
    let variables = spirv.variables().map(|variable| (variable, (variable, Path::new())));
    let mut pointers: HashMap<Id, (Id, Path)> = variables.collect();
    let mut paths = HashMap::<Id, HashSet<Path>>::new();
    for inst in code {
        let leads_on = inst.is_access_chain() || inst.op() == Op::CopyObject;
        if let Some((variable, path)) = inst.id_at(0).look_up(&pointers).filter(|_| leads_on) {
            let index = |id| spirv.fixed_value(id).and_then(|it| u32::try_from(it).ok());
            let path = path.iter().copied().chain(inst.ids().skip(1).map(index)).take(MAX_PATH);
            let pointer = (*variable, path.collect());
            pointers.extend(inst.id().map(|id| (id, pointer)));
            continue;
        }
        for (variable, path) in inst.ids().filter_map(|id| pointers.get(&id)) {
            paths.entry(*variable).or_default().insert(path.clone());
        }
    }
    paths
}
