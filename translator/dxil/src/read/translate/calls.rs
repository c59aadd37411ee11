//! Hands each `dx.op` call to the file that knows it.

use super::prelude::*;
use crate::read::bitcode::Instruction;

/// A call of a `dx.op` function.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub intrinsic: Intrinsic,
    /// Those after the opcode.
    pub arguments: &'a [Value],
    /// The result's type, or that of its first field.
    pub ty: Type,
    /// A bit for each field of the result that is used.
    pub used: u8,
}

impl Call<'_> {
    /// The first arguments.
    pub fn take<const N: usize>(&self) -> Result<[Value; N]> {
        self.arguments.first_chunk().copied().or_damaged("a call's arguments")
    }

    pub fn range(&self, start: usize, count: u32) -> Result<&[Value]> {
        self.arguments.get(start..start + count as usize).or_damaged("a call's arguments")
    }

    pub fn at(&self, index: usize) -> Result<Value> {
        self.arguments.get(index).copied().or_damaged("a call's arguments")
    }

    pub fn uses(&self, field: u32) -> bool {
        self.used >> field & 1 == 1
    }
}

impl<'a> Translator<'a> {
    pub(super) fn call(&mut self, callee: Value, instruction: &'a Instruction) -> Result<Held> {
        let (module, name) = (self.module, self.module.name(callee));
        if ["llvm.lifetime.", "llvm.dbg.", "llvm.donothing"].iter().any(|it| name.starts_with(it)) {
            return Ok(Held::Nothing);
        }
        let Some((&opcode, arguments)) =
            instruction.operands.split_first().filter(|_| name.starts_with("dx.op."))
        else {
            let arguments =
                instruction.operands.iter().map(|&it| self.held(it)).collect::<Result<_>>()?;
            return self.inline(callee, arguments);
        };
        let opcode = module.bits(opcode).or_damaged("an opcode")?;
        let intrinsic = Intrinsic::from_opcode(opcode)
            .map_or_else(|| unsupported(lacking(opcode, name)), Ok)?;
        let ty = instruction.result.map_or(Type::VOID, |result| module.type_of(result));
        let used = instruction.result.map_or(0, |result| self.used_fields[result.0 as usize]);
        let call = Call { intrinsic, arguments, ty: module.part(ty, 0).unwrap_or(ty), used };
        self.is_relaxed = call.ty == Type::F16 && !module.has_native_halves;
        if intrinsic.takes_derivatives() {
            self.take_derivatives()?;
        }
        match opcode {
            6..=29 | 35..=40 | 46..=49 | 54..=56 | 83..=86 | 162 => {
                self.math(call).map(Held::Number)
            }
            30..=34 | 44 | 50 | 53 | 101 | 102 | 130 | 131 | 163 | 164 | 219 | 220 => {
                self.bit_operation(call)
            }
            4 | 5 | 87..=89 | 103 | 104 | 106 | 137 | 171 | 172 => self.varying(call),
            90..=96 | 100 | 105 | 107 | 108 | 111 | 112 | 138 | 221 | 256 | 257 => {
                self.system_value(call)
            }
            57 | 160 | 216..=218 => self.create_handle(call).map(Held::Handle),
            59 | 66..=70 | 72 | 75 | 78 | 79 | 139 | 140 | 225 => self.access(call),
            60..=65 | 71 | 73 | 74 | 81 | 224 | 254 | 255 => self.sampling(call),
            110 | 113..=123 | 135 | 136 | 165..=167 | 222 => self.wave(call),
            141..=159 | 161 | 213 => self.ray_tracing(call),
            178..=212 | 214 | 215 => self.ray_query(call),
            80 | 82 | 97..=99 | 168..=170 | 173 | 244 | 245 => self.stage_operation(call),
            _ => unsupported(lacking(opcode, name)),
        }
    }

    /// An argument that DXIL requires to be a constant.
    pub(super) fn immediate(&self, value: Value) -> Result<u32> {
        self.module.bits(value).map(|bits| bits as u32).or_damaged("a constant argument")
    }

    /// A structure, of whose fields `make` gives those that are used.
    pub(super) fn fields(
        &mut self,
        call: Call,
        count: u32,
        mut make: impl FnMut(&mut Self, u32) -> Result<Held>,
    ) -> Result<Held> {
        let fields =
            (0..count).map(|at| if call.uses(at) { make(self, at) } else { Ok(Held::Nothing) });
        fields.collect::<Result<_>>().map(Held::Parts)
    }
}

fn lacking(opcode: u64, function: &str) -> String {
    match opcode {
        76 => "`GetRenderTargetSamplePosition`".into(),
        77 => "`GetRenderTargetSampleCount`".into(),
        174..=177 => "sampler feedback".into(),
        223 => "`GatherRaw`".into(),
        238..=253 => "a work graph's records".into(),
        _ => format!("DXIL's operation {opcode}, `{function}`"),
    }
}
