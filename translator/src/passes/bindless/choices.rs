//! A resource that a branch or `?:` chooses becomes a choice between entries.
//!
//! ```text
//! (near ? detail : base).Sample(…)   ->   textures[near ? table[2].x : table[1].x].Sample(…)
//! ```

use hashbrown::HashMap;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op};

use super::{Descriptor, Lowered, Pass};
use crate::diagnostic::{Result, refuse};
use crate::passes::byte_access::{Size, Sum};
use crate::spirv::{Code, Flow, HasId, Id, Inst, Lookup, Spirv, ids, rewrite};

/// Maps each `OpSelect` or `OpPhi` of `resources` to one that it may give. All must be alike.
pub(super) fn find<'a>(
    spirv: &Spirv,
    resources: &'a [Lowered],
) -> Result<HashMap<Id, &'a Lowered<'a>>> {
    let mut choices = spirv.body().filter(|inst| Flow::is_choice(spirv, inst)).peekable();
    let flow = choices.peek().map(|_| Flow::new(spirv));
    let mut found = HashMap::new();
    for (choice, flow) in choices.zip(flow.iter().cycle()) {
        let sources = flow.sources([choice.id()?]);
        let options: Vec<_> =
            resources.iter().filter(|each| sources.contains(&each.variable)).collect();
        let Some(&first) = options.first() else { continue };
        let variables = sources.iter().filter(|&&id| spirv.class_of(id).is_some()).count();
        let access = |each: &Lowered| (each.usage, each.static_sampler, each.reads_size);
        let whole = spirv.innermost(spirv.content_type(first.variable));
        let problem = if variables > options.len() {
            "one that is bound"
        } else if options.iter().any(|other| access(other) != access(first)) {
            "one with another access or qualifiers"
        } else if first.reads_size || ![choice.ty(), spirv.pointee(choice.ty())].contains(&whole) {
            "another, for its length or for a part of it"
        } else {
            found.insert(choice.id()?, first);
            continue;
        };
        let message =
            format!("the shader chooses at run time between `{}` and {problem}", first.name);
        return refuse(message, "use each resource in its own branch");
    }
    Ok(found)
}

impl<'a> Pass<'a> {
    /// The two words of the table entry for `id`. An undefined value has zeros.
    fn words(&self, spirv: &mut Spirv, id: Id) -> [Id; 2] {
        let buffer = self.buffers.pointers.get(&id).map(|it| [it.element, it.offset.dynamic]);
        let descriptor = self.descriptors.get(&id).and_then(|it| Some(it.entry?.map(Some)));
        buffer.or(descriptor).unwrap_or([None; 2]).map(|word| word.unwrap_or_else(|| spirv.uint(0)))
    }

    pub(super) fn choose(
        &mut self,
        code: &mut Code,
        inst: &Instruction,
        resource: &'a Lowered<'a>,
    ) -> Result<()> {
        let uint = code.spirv.uint_type();
        let operands = Vec::from_iter(inst.ids());
        let entry = [0, 1].map(|word| {
            let chosen = if let (Op::Select, &[condition, yes, no]) = (inst.op(), &operands[..]) {
                let [yes, no] = [yes, no].map(|id| self.words(code.spirv, id)[word]);
                code.value(Op::Select, uint, ids([condition, yes, no]))
            } else {
                // Values from later in a loop have no entries yet, so `close_phis` fills them in.
                let phi = code.value(Op::Phi, uint, inst.operands.clone());
                self.open_phis.insert(phi, word);
                phi
            };
            code.spirv.decorate(chosen, Decoration::NonUniform, &[]);
            chosen
        });
        let ty = code.spirv.innermost(code.spirv.content_type(resource.variable))?;
        let (index, entry, size) = (Sum::of(0), Some(entry), Size::Unknown);
        let descriptor = Descriptor { resource, ty, index, non_uniform: true, entry, size };
        self.settle(code, inst.id()?, descriptor, &mut std::iter::empty())
    }

    pub(super) fn close_phis(&self, spirv: &mut Spirv) -> Result<()> {
        if self.open_phis.is_empty() {
            return Ok(());
        }
        rewrite(spirv, |code, mut inst| {
            if let Some(&word) = inst.id().look_up(&self.open_phis) {
                for at in (0..inst.operands.len()).step_by(2) {
                    inst.operands[at] = self.words(code.spirv, inst.id_at(at)?)[word].into();
                }
            }
            Ok(Some(inst))
        })
    }
}
