//! Decodes the everyday instructions. rspirv's parser searches the grammar twice for each, and
//! allocates for each operand, and a module is loaded five times on its way to three targets.

use std::sync::LazyLock;

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::grammar::{self, OperandKind, OperandQuantifier};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use crate::words::{HEADER_WORDS, instructions, is, whole_length};

/// By opcode. Those of extensions are far higher.
static GRAMMAR: LazyLock<Vec<Option<&grammar::Instruction>>> = LazyLock::new(|| {
    (0..=Op::PtrDiff as u32).map(|op| grammar::INSTRUCTION_TABLE.lookup_opcode(op)).collect()
});

/// Gives `consumer` what [`parse_words`] would. After `None`, ask that instead, with a new consumer.
pub(crate) fn parse(words: &[u32], consumer: &mut impl Consumer) -> Option<()> {
    let goes_on = |action| matches!(action, ParseAction::Continue).then_some(());
    let header = words.get(..HEADER_WORDS).filter(|_| whole_length(words) == words.len())?;
    goes_on(consumer.consume_header(by_rspirv(header, &[])?.header?))?;
    for inst in instructions(words) {
        // Other widths change how a later literal is read.
        if is(inst, Op::TypeInt) && !matches!(inst.get(2), Some(8 | 16 | 32))
            || is(inst, Op::TypeFloat) && !matches!(inst.get(2), Some(16 | 32))
        {
            return None;
        }
        let inst = decode(inst).or_else(|| by_rspirv(header, inst)?.instruction)?;
        goes_on(consumer.consume_instruction(inst))?;
    }
    goes_on(consumer.finalize())
}

fn decode(words: &[u32]) -> Option<Instruction> {
    let class = (*GRAMMAR.get(words[0] as usize & 0xffff)?)?;
    let (mut result_type, mut result_id, mut operands) = (None, None, Vec::new());
    let mut rest = &words[1..];
    for logical in class.operands {
        if rest.is_empty() {
            (logical.quantifier != OperandQuantifier::One).then_some(())?;
            break;
        }
        match logical.kind {
            OperandKind::IdResultType => result_type = Some(next(&mut rest)?),
            OperandKind::IdResult => result_id = Some(next(&mut rest)?),
            kind => {
                // A string takes several words, and no other operand does.
                operands.reserve_exact(rest.len().min(4));
                push(kind, &mut rest, &mut operands)?;
                while logical.quantifier == OperandQuantifier::ZeroOrMore && !rest.is_empty() {
                    push(kind, &mut rest, &mut operands)?;
                }
            }
        }
    }
    rest.is_empty().then_some(Instruction { class, result_type, result_id, operands })
}

fn next(rest: &mut &[u32]) -> Option<u32> {
    rest.split_off_first().copied()
}

fn push(kind: OperandKind, rest: &mut &[u32], operands: &mut Vec<Operand>) -> Option<()> {
    let operand = match kind {
        OperandKind::IdRef => Operand::IdRef(next(rest)?),
        OperandKind::PairIdRefIdRef => {
            operands.push(Operand::IdRef(next(rest)?));
            Operand::IdRef(next(rest)?)
        }
        OperandKind::LiteralInteger | OperandKind::LiteralContextDependentNumber => {
            Operand::LiteralBit32(next(rest)?)
        }
        OperandKind::LiteralExtInstInteger => Operand::LiteralExtInstInteger(next(rest)?),
        OperandKind::StorageClass => StorageClass::from_u32(next(rest)?)?.into(),
        OperandKind::LiteralString => {
            let length = rest.iter().position(|word| word.to_le_bytes().contains(&0))? + 1;
            let words = rest.split_off(..length)?;
            let mut bytes = Vec::with_capacity(4 * length);
            bytes.extend(words.iter().flat_map(|it| it.to_le_bytes()).take_while(|&it| it != 0));
            Operand::LiteralString(String::from_utf8(bytes).ok()?)
        }
        OperandKind::Decoration => {
            use Decoration::{ArrayStride, Binding, DescriptorSet, Location, MatrixStride, Offset};
            let decoration = Decoration::from_u32(next(rest)?)?;
            let value = match decoration {
                Decoration::Block | Decoration::ColMajor | Decoration::RelaxedPrecision => None,
                ArrayStride | Binding | DescriptorSet | Location | MatrixStride | Offset => {
                    Some(Operand::LiteralBit32(next(rest)?))
                }
                Decoration::BuiltIn => Some(BuiltIn::from_u32(next(rest)?)?.into()),
                _ => return None,
            };
            operands.extend([decoration.into()].into_iter().chain(value));
            return Some(());
        }
        _ => return None,
    };
    operands.push(operand);
    Some(())
}

/// A module of a header and at most one instruction.
#[derive(Default)]
struct Alone {
    header: Option<ModuleHeader>,
    instruction: Option<Instruction>,
}

fn by_rspirv(header: &[u32], inst: &[u32]) -> Option<Alone> {
    let mut alone = Alone::default();
    parse_words([header, inst].concat(), &mut alone).ok()?;
    Some(alone)
}

impl Consumer for Alone {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.header = Some(header);
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        self.instruction = Some(inst);
        ParseAction::Continue
    }
}

#[cfg(test)]
mod tests {
    use rspirv::spirv::MAGIC_NUMBER;

    use super::*;

    const HEADER: [u32; 5] = [MAGIC_NUMBER, 0x1_0500, 0, 100, 0];

    fn encoded(op: u32, operands: &[u32]) -> Vec<u32> {
        [&[(operands.len() as u32 + 1) << 16 | op], operands].concat()
    }

    #[test]
    fn whatever_is_decoded_is_what_rspirv_reads() {
        // Decorations, storage classes, and parts of strings that end, go on, or are not UTF-8.
        const WORDS: [u32; 14] =
            [0, 1, 2, 5, 6, 7, 11, 14, 30, 35, 0x61, 0x6162_6364, 0xff, 0x6100];
        let (mut random, mut decoded) = (fastrand::Rng::with_seed(19), 0);
        for op in 0..=Op::PtrDiff as u32 {
            for turn in 0..300 {
                let operands = (0..turn % 8).flat_map(|_| random.choice(WORDS));
                let inst = encoded(op, &Vec::from_iter(operands));
                let Some(ours) = decode(&inst) else { continue };
                assert_eq!(by_rspirv(&HEADER, &inst).and_then(|it| it.instruction), Some(ours));
                decoded += 1;
            }
        }
        assert!(decoded > 10_000, "{decoded}");
    }

    #[test]
    fn wide_literals_and_broken_modules_are_left_to_rspirv() {
        let constant = |width, value: &[u32]| {
            let ty = encoded(Op::TypeInt as u32, &[1, width, 0]);
            let constant = encoded(Op::Constant as u32, &[&[1, 2], value].concat());
            [&HEADER[..], &ty, &constant].concat()
        };
        let last = |words: &[u32]| {
            let mut alone = Alone::default();
            parse(words, &mut alone).and(alone.instruction).map(|it| it.operands)
        };
        assert_eq!(last(&constant(32, &[7])), Some(vec![Operand::LiteralBit32(7)]));
        assert_eq!(last(&constant(64, &[7])), None);
        assert_eq!(last(&constant(32, &[7, 7])), None);
        assert_eq!(last(&constant(32, &[7])[..12]), None);
        assert_eq!(last(&[&[0], &constant(32, &[7])[1..]].concat()), None);
    }
}
