//! One whole program: its text, its buffers and its answer.

use bake_interface::Reflection;
use bake_runner::{Contents, Data, Outcome};

use super::group::{Group, Mask, THREADS};
use super::maker::Maker;
use super::source;
use super::statement::{EXCHANGE, sequence};
use super::trial::{COMPILER, Finding};
use super::types::WORD_FUNCTIONS;
use super::variable::{Packing, Storage};
use super::verdict::describe;
use crate::metal::Known;

/// What a program leaves behind.
#[derive(Clone, PartialEq)]
pub struct Answer {
    /// Each thread's checksum of its variables.
    pub sums: Vec<u32>,
    /// The bytes of its structured buffer.
    pub records: Vec<u8>,
}

pub struct Program {
    pub seed: u64,
    pub text: String,
    pub answer: Answer,
    constants: Vec<u8>,
    records: Vec<u8>,
    record_packing: Packing,
}

impl Program {
    /// Only its answer depends on the waves' width.
    pub fn new(seed: u64, wave_width: usize) -> Self {
        let mut maker = Maker::new(seed);
        let mut all = Vec::from_iter((0..3).map(|_| maker.statement(3)));
        all.push(maker.simple_statement());
        let body = sequence(all);
        let call = maker.function("void", &body.text);

        let lanes = vec![vec![0; maker.cell_count]; THREADS];
        let mut group = Group { lanes, wave_width, total: 0 };
        let start = source::start(&mut maker, &mut group);
        let record_packing = Packing::new(&maker.variables, Storage::Record);
        let pack = |group: &Group| {
            Vec::from_iter(group.lanes.iter().flat_map(|it| record_packing.encode(it)))
        };
        let constants = Packing::new(&maker.variables, Storage::Constant).encode(&group.lanes[0]);
        let (globals, records) = (source::globals(&maker, &group), pack(&group));
        (body.run)(&mut group, Mask::MAX);
        let (finish, sums) = source::checksum(&maker, &group);

        let helpers = maker.helpers.concat();
        let text = format!(
            "StructuredBuffer<uint> inputs : register(t0);\n\
             RWStructuredBuffer<uint> sums : register(u0);\n\
             static uint id;\n{globals}{WORD_FUNCTIONS}{EXCHANGE}{helpers}\
             [numthreads({THREADS}, 1, 1)]\nvoid main(uint thread : SV_GroupIndex) {{\n\
             id = thread;\nuint input = inputs[id];\n{start}{call};\n{finish}}}\n"
        );
        let answer = Answer { sums, records: pack(&group) };
        Self { seed, text: source::indent(&text), answer, constants, records, record_packing }
    }

    pub fn name(&self) -> String {
        format!("{}.hlsl", self.seed)
    }

    /// The bytes of the buffers that a bake still uses.
    pub fn data(&self, reflection: &Reflection) -> Data {
        let buffers = [
            ("inputs", source::inputs().map(u32::to_le_bytes).concat()),
            ("sums", vec![0x45; 4 * THREADS]),
            ("Constants", self.constants.clone()),
            ("records", self.records.clone()),
        ];
        let mut data = Data::default();
        data.groups = Some([1; 3]);
        for (name, bytes) in buffers.into_iter().filter(|it| reflection.resource(it.0).is_some()) {
            let mut contents = Contents::default();
            contents.bytes = vec![bytes];
            data.resources.insert(name.into(), contents);
        }
        data
    }

    /// What it left behind in a run. A buffer that the bake lacks has not changed.
    pub fn answer_in(&self, outcome: &Outcome) -> Answer {
        let bytes = |name: &str| {
            let output = outcome.outputs.get(name)?;
            Some(Vec::from_iter(output.values.iter().map(|byte| byte.as_f64() as u8)))
        };
        let (sums, packing) = (bytes("sums").unwrap_or_default(), &self.record_packing);
        let mut records = bytes("records").unwrap_or(self.records.clone());
        records.chunks_mut(packing.size.max(1)).for_each(|record| packing.unsign_zeros(record));
        Answer {
            sums: sums.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
            records,
        }
    }
}

impl Known for Program {
    fn config() -> String {
        let slots = ["inputs", "sums", "Constants", "records"].into_iter().enumerate();
        let slots = Vec::from_iter(
            slots.map(|(slot, name)| format!("{{ name = '{name}', slot = {slot} }}")),
        );
        format!(
            "{COMPILER}\nlayout.tables.set.0 = {{ bindless = true, bindings = [{}] }}\n",
            slots.join(", ")
        )
    }

    fn file(&self) -> String {
        self.name()
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn programs(&self) -> Vec<u64> {
        vec![self.seed]
    }

    fn data_for(&self, reflection: &Reflection) -> anyhow::Result<Data> {
        Ok(self.data(reflection))
    }

    fn fault_in(&self, outcome: &Outcome) -> Option<String> {
        let finding = Finding::Gave(self.answer_in(outcome));
        (!finding.is(&self.answer)).then(|| describe(&finding, &self.answer))
    }
}
