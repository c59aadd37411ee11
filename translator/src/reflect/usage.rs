//! What the code does with each variable.

use hashbrown::HashSet;
use rspirv::spirv::Op;

use crate::spirv::{Flow, Id, Inst, Spirv};

/// Each set holds the variables, and also the pointers and handles that were made from them.
#[derive(Default)]
pub struct Usage {
    /// The textures and samplers that compare depths.
    pub compared: HashSet<Id>,
    pub written: HashSet<Id>,
    /// The buffers whose length is read.
    pub measured: HashSet<Id>,
    /// The images that atomics work on.
    pub atomic_images: HashSet<Id>,
}

impl Usage {
    pub fn of(spirv: &Spirv) -> Self {
        let flow = Flow::new(spirv);
        let operands_of = |wanted: fn(Op, &str) -> bool| {
            let found = spirv.body().filter(|inst| wanted(inst.op(), inst.class.opname));
            flow.sources(found.flat_map(|inst| inst.id_at(0)))
        };
        Self {
            compared: operands_of(|_, name| name.starts_with("Image") && name.contains("Dref")),
            written: operands_of(|op, name| match op {
                Op::Store | Op::CopyMemory | Op::ImageWrite => true,
                Op::AtomicLoad => false,
                _ => name.starts_with("Atomic"),
            }),
            measured: operands_of(|op, _| op == Op::ArrayLength),
            atomic_images: operands_of(|op, _| op == Op::ImageTexelPointer),
        }
    }
}
