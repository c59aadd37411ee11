//! Writes a function's instructions as bitcode.
//!
//! The blocks are in reverse postorder, so only a phi can use a value that is defined later.

use super::bitcode::id;
use super::bitstream::{Bitstream, signed};
use super::constants::write_constants;
use super::intrinsic::Access;
use super::ir::{Block, Exit, Function, Instruction, Line, Module, Operation, Value};
use super::numbering::Numbering;
use super::types::Type;

const FUNCTION_BLOCK: u64 = 12;
const ATTACHMENT_BLOCK: u64 = 16;

const BLOCK_COUNT: u64 = 1;
const BINARY: u64 = 2;
const CAST: u64 = 3;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCATE: u64 = 19;
const LOAD: u64 = 20;
const EXTRACT: u64 = 26;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const SAME_LINE: u64 = 33;
const CALL: u64 = 34;
const LINE: u64 = 35;
const ATOMIC: u64 = 38;
const ELEMENT: u64 = 43;
const STORE: u64 = 44;
const COMPARE_EXCHANGE: u64 = 46;
const ATTACHMENT: u64 = 11;

const FAST_MATH: u64 = 31;
const SEQUENTIALLY_CONSISTENT: u64 = 6;
const ACROSS_THREADS: u64 = 1;
const EXPLICIT_CALL_TYPE: u64 = 1 << 15;
const EXPLICIT_ALLOCATION_TYPE: u64 = 1 << 6;

/// A type's alignment as bitcode spells it: the base-2 logarithm, plus one.
pub fn alignment(module: &Module, ty: Type) -> u64 {
    u64::from(module.types.layout(ty).1.ilog2()) + 1
}

pub fn attribute_set(access: Access) -> u64 {
    match access {
        Access::None => 1,
        Access::Constant | Access::Reads => 2,
        Access::Lanes | Access::Writes => 3,
        Access::Barrier => 4,
        Access::NeverReturns => 5,
    }
}

/// What a function's body refers to in the module's metadata.
pub struct Notes {
    pub attachments: Vec<[u64; 3]>,
    /// For each source file. It is empty if lines are left out.
    pub scopes: Vec<u64>,
}

pub fn write_body(
    stream: &mut Bitstream,
    module: &Module,
    numbering: &mut Numbering,
    function: &Function,
    notes: &Notes,
) {
    let (constants, next) = numbering.enter(module, function);
    let mut body = Body { module, numbering, next, fields: Vec::new() };
    stream.block(FUNCTION_BLOCK, |stream| {
        stream.record(BLOCK_COUNT, &[function.blocks.len() as u64]);
        write_constants(stream, module, body.numbering, &constants);
        let mut written = None;
        for block in &function.blocks {
            // What the passes added has no line of its own, and counts with the code before it.
            let mut line = None;
            for &value in block.phis.iter().chain(&block.body) {
                let Some(instruction) = module.instruction(value) else { continue };
                let ty = module.type_of(value);
                body.fields.clear();
                let code = body.instruction(block, ty, instruction);
                stream.record(code, &body.fields);
                line = instruction.line.or(line);
                write_line(stream, line, &mut written, &notes.scopes);
                body.next += u64::from(ty != Type::VOID);
            }
            body.exit(stream, &block.exit);
            write_line(stream, line, &mut written, &notes.scopes);
        }
        if !notes.attachments.is_empty() {
            stream.block(ATTACHMENT_BLOCK, |stream| {
                for marks in notes.attachments.chunk_by(|a, b| a[0] == b[0]) {
                    let pairs = marks.iter().flat_map(|&[_, kind, node]| [kind, node]);
                    let fields = Vec::from_iter([marks[0][0]].into_iter().chain(pairs));
                    stream.record(ATTACHMENT, &fields);
                }
            });
        }
    });
}

/// Gives the instruction that was just written its line.
fn write_line(stream: &mut Bitstream, line: Option<Line>, last: &mut Option<Line>, scopes: &[u64]) {
    let Some(line) = line.filter(|_| !scopes.is_empty()) else { return };
    if last.replace(line) == Some(line) {
        return stream.record(SAME_LINE, &[]);
    }
    let (column, inlined_at) = (1, 0);
    stream.record(LINE, &[line.number.into(), column, scopes[line.file as usize], inlined_at]);
}

struct Body<'a> {
    module: &'a Module,
    numbering: &'a Numbering,
    /// The number that the next result gets. Operands count back from it.
    next: u64,
    fields: Vec<u64>,
}

impl Body<'_> {
    fn relative(&self, value: Value) -> u64 {
        self.next.wrapping_sub(self.numbering.value(value))
    }

    fn push(&mut self, operands: &[Value], literals: &[u64]) {
        for &operand in operands {
            self.fields.push(self.relative(operand));
        }
        self.fields.extend(literals);
    }

    /// Fills `fields`, and gives the record's code.
    fn instruction(&mut self, block: &Block, ty: Type, instruction: &Instruction) -> u64 {
        let (module, operands) = (self.module, &instruction.operands[..]);
        let [zero, one] = self.numbering.zero_and_one;
        let on_floats = operands.first().is_some_and(|&first| module.type_of(first).is_float());
        let flags = (on_floats && !instruction.precise).then_some(FAST_MATH);
        match instruction.operation {
            Operation::Binary(operator) => {
                self.push(operands, &[operator as u64]);
                self.fields.extend(flags);
                BINARY
            }
            Operation::Compare(predicate) => {
                self.push(operands, &[predicate as u64]);
                self.fields.extend(flags);
                COMPARE
            }
            Operation::Cast(cast) => {
                self.push(operands, &[id(ty), cast as u64]);
                CAST
            }
            Operation::Select => {
                self.push(&[operands[1], operands[2], operands[0]], &[]);
                SELECT
            }
            Operation::Extract(field) => {
                self.push(operands, &[field.into()]);
                EXTRACT
            }
            Operation::Call(intrinsic, overload) => {
                let callee = self.numbering.callees[&(intrinsic, overload)];
                let function_type = id(self.numbering.declarations[callee.declaration].ty);
                let function = self.next - self.numbering.declaration(callee.declaration);
                self.fields.extend([0, EXPLICIT_CALL_TYPE, function_type, function]);
                self.push(&[callee.opcode], &[]);
                self.push(operands, &[]);
                CALL
            }
            Operation::Phi => {
                self.fields.push(id(ty));
                for (&value, &from) in operands.iter().zip(&block.predecessors) {
                    self.fields.extend([signed(self.relative(value) as i64), from as u64]);
                }
                PHI
            }
            Operation::Allocate => {
                let held = module.types.pointee(ty).0;
                let align = alignment(module, held) | EXPLICIT_ALLOCATION_TYPE;
                self.fields.extend([id(held), id(Type::I32), self.numbering.value(one), align]);
                ALLOCATE
            }
            Operation::Element | Operation::Member { .. } => {
                self.fields.extend([1, id(module.pointee(operands[0]).0)]);
                self.push(&[operands[0], zero], &[]);
                self.push(&operands[1..], &[]);
                ELEMENT
            }
            Operation::Load => {
                self.push(operands, &[id(ty), alignment(module, ty), 0]);
                LOAD
            }
            Operation::Store => {
                self.push(operands, &[alignment(module, module.type_of(operands[1])), 0]);
                STORE
            }
            Operation::Atomic(atomic) => {
                self.push(operands, &[atomic as u64, 0, SEQUENTIALLY_CONSISTENT, ACROSS_THREADS]);
                ATOMIC
            }
            Operation::CompareExchange => {
                let order = SEQUENTIALLY_CONSISTENT;
                self.push(operands, &[0, order, ACROSS_THREADS, order, 0]);
                COMPARE_EXCHANGE
            }
        }
    }

    fn exit(&self, stream: &mut Bitstream, exit: &Exit) {
        match *exit {
            Exit::Return => stream.record(RETURN, &[]),
            Exit::Unreachable => stream.record(UNREACHABLE, &[]),
            Exit::Jump(target) => stream.record(BRANCH, &[target as u64]),
            Exit::Branch(condition, [then, otherwise]) => {
                stream.record(BRANCH, &[then as u64, otherwise as u64, self.relative(condition)]);
            }
            Exit::Switch { selector, ref cases, ref targets } => {
                let ty = id(self.module.type_of(selector));
                let mut fields = vec![ty, self.relative(selector), targets[0] as u64];
                for (&case, &target) in cases.iter().zip(&targets[1..]) {
                    fields.extend([self.numbering.value(case), target as u64]);
                }
                stream.record(SWITCH, &fields);
            }
        }
    }
}
