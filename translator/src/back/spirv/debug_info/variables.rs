//! Tells a debugger which variables the source has, and where their values are.

use hashbrown::HashMap;
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::Op;

use super::{Line, Unit, Writer};
use crate::diagnostic::Result;
use crate::passes::watched::is_from_source;
use crate::spirv::{HasId, Id, Inst, Spirv, TypeId};

const GLOBAL_VARIABLE: u32 = 18;
const LOCAL_VARIABLE: u32 = 26;
const DECLARE: u32 = 28;
const VALUE: u32 = 29;
const EXPRESSION: u32 = 31;

const IS_LOCAL: u32 = 4;
const IS_DEFINITION: u32 = 8;

impl Writer<'_> {
    pub(super) fn describe_globals(&mut self, unit: Unit) -> Result<()> {
        for variable in Vec::from_iter(self.spirv.variables()) {
            let ty = self.spirv.content_type(variable)?;
            // A block need not have an instance name.
            let names = [self.spirv.name(variable), self.spirv.name(ty)];
            let Some(name) = names.into_iter().find(|it| !it.is_empty()) else { continue };
            let name = name.to_owned();
            let (name, ty) = (self.string(&name), self.describe_type(ty, unit));
            let [zero, flags] = [0, IS_DEFINITION].map(|number| self.spirv.uint(number));
            let arguments = [name, ty, unit.source, zero, zero, unit.id, name, variable, flags];
            self.global(GLOBAL_VARIABLE, &arguments);
        }
        Ok(())
    }
}

/// One function's variables and parameters that are still to be declared.
pub struct Locals {
    unit: Unit,
    /// The `DebugFunction`, and its first line.
    scope: Id,
    start: Line,
    /// Each one's type, and for a parameter its position, from 1.
    pending: HashMap<Id, (TypeId, Option<u32>)>,
}

impl Locals {
    pub(super) fn new(
        spirv: &Spirv,
        function: &Function,
        (unit, scope): (Unit, Id),
        start: Line,
    ) -> Self {
        let parameters = function.parameters.iter().zip((1..).map(Some));
        let variables = function.all_inst_iter().filter(|inst| inst.op() == Op::Variable);
        let named =
            parameters.chain(variables.map(|inst| (inst, None))).filter_map(|(inst, at)| {
                let id = inst.id().ok().filter(|&id| is_from_source(spirv.name(id)))?;
                Some((id, (inst.ty().ok()?, at)))
            });
        Self { unit, scope, start, pending: named.collect() }
    }

    /// Declares those of `used` that are met for the first time. SPIR-V does not say where the
    /// source declared a variable, so its first use stands for that.
    pub(super) fn declare(
        &mut self,
        writer: &mut Writer,
        used: impl Iterator<Item = Id>,
        line: Option<Line>,
    ) -> Vec<Instruction> {
        let ((source, line), mut declarations) = (line.unwrap_or(self.start), Vec::new());
        for id in used {
            let Some((ty, position)) = self.pending.remove(&id) else { continue };
            let (pointee, name) = (writer.spirv.pointee(ty), writer.spirv.name(id).to_owned());
            let (name, ty) =
                (writer.string(&name), writer.describe_type(pointee.unwrap_or(ty), self.unit));
            let [line, zero, flags] = [line, 0, IS_LOCAL].map(|number| writer.spirv.uint(number));
            let mut arguments = vec![name, ty, source, line, zero, self.scope, flags];
            arguments.extend(position.map(|position| writer.spirv.uint(position)));
            let local = writer.global(LOCAL_VARIABLE, &arguments);
            let expression = writer.global(EXPRESSION, &[]);
            let number = if pointee.is_ok() { DECLARE } else { VALUE };
            declarations.push(writer.local(number, &[local, id, expression]));
        }
        declarations
    }
}
