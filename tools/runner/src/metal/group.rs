//! Runs the threads of one threadgroup, or the lanes of one SIMD group of a draw.
//!
//! A lane runs alone until it must wait for others: at a SIMD function, an atomic, a barrier or the
//! end of a loop's turn. Those that wait furthest behind in the code then go on together. So lanes
//! part at a branch, and meet again after its statement.

use std::time::Instant;

use bake_interface::MetalClass;

use super::failed;
use super::lane::{Lane, Program};
use super::memory::Memory;
use super::message::{Call, Message, Words};
use super::texture::Texture;
use super::{Port, sampling};
use crate::error::{Error, Result, unsupported};
use crate::job::Job;
use crate::job::metal::{Pass, Work};

pub struct Machine<'a> {
    pub program: &'a Program,
    pub job: &'a Job,
    pub pass: &'a Pass,
    pub memory: &'a Memory<'a>,
    pub simd_width: u32,
    pub deadline: Instant,
}

/// One call of the entry point.
#[derive(Clone, Default)]
pub struct Thread {
    /// Whether it is a pixel outside the triangle, which only helps its quad.
    pub is_outside: bool,
    pub is_discarded: bool,
    /// In the order of the entry's outputs.
    pub outputs: Vec<Words>,
}

/// The value of a thread's input, at a point of its pixel.
pub type Inputs<'a> = &'a dyn Fn(usize, &Port, [f32; 2]) -> Result<Words>;

struct Running<'a> {
    index: usize,
    lane: Lane<'a>,
    thread: &'a mut Thread,
}

impl Running<'_> {
    fn waiting(&self, call: Call) -> Option<&Message> {
        self.lane.message().filter(|message| message.call == call)
    }
}

impl Machine<'_> {
    pub fn run_group(&self, threads: &mut [Thread], inputs: Inputs) -> Result<()> {
        let (width, has_quads) =
            (self.simd_width, matches!(self.pass.work, Work::Fragments { .. }));
        let mut all = Vec::new();
        for (index, thread) in threads.iter_mut().enumerate() {
            let lane = Lane::new(self.program, index as u32 % width, width, has_quads);
            all.push(Running { index, lane: lane.map_err(failed)?, thread });
        }
        loop {
            for simd_group in all.chunks_mut(width as usize) {
                self.run_to_barrier(simd_group, inputs)?;
            }
            let Some(first) = all.iter().find_map(|it| it.waiting(Call::Barrier)) else {
                return Ok(());
            };
            let is_there =
                |it: &Running| it.lane.message().is_some_and(|it| it.place().eq(first.place()));
            if !all.iter().all(is_there) {
                return unsupported("a barrier that only part of a threadgroup reaches");
            }
        }
    }

    fn run_to_barrier(&self, lanes: &mut [Running], inputs: Inputs) -> Result<()> {
        let mut mask = u64::MAX;
        while mask != 0 {
            if Instant::now() > self.deadline {
                return Err(Error::Hung);
            }
            for (_, running) in lanes.iter_mut().enumerate().filter(|(at, _)| mask >> at & 1 == 1) {
                if let Some(message) = running.lane.message_mut() {
                    message.resource = mask;
                }
                // Metal drops a helper's stores.
                let before = running.thread.is_outside.then(|| self.memory.contents());
                self.run_to_wait(running, inputs)?;
                before.inspect(|contents| self.memory.restore(contents));
            }
            let meeting =
                || (0..).zip(&*lanes).filter_map(|(at, it)| Some((at, it.waiting(Call::Meet)?)));
            let last = meeting().map(|it| it.1).min_by(|a, b| a.place().cmp(b.place()));
            let together =
                meeting().filter(|it| last.is_some_and(|last| it.1.place().eq(last.place())));
            mask = together.map(|(at, _): (u32, _)| 1 << at).sum();
        }
        Ok(())
    }

    fn run_to_wait(
        &self,
        Running { index, lane, thread }: &mut Running,
        inputs: Inputs,
    ) -> Result<()> {
        let Self { pass, memory, .. } = self;
        while let Some(message) = lane.resume() {
            let at = message.index;
            let handle = |class| pass.handles.get(&(class, at)).map_or(0, |handle| handle.bits());
            match message.call {
                Call::Meet | Call::Barrier => break,
                Call::Buffer => {
                    if let Some(size) =
                        pass.block_sizes.get(&at).filter(|&&it| u64::from(it) < message.resource)
                    {
                        let needed = message.resource;
                        return Err(failed(format!(
                            "buffer {at} takes {needed} bytes, and the reflection says {size}"
                        )));
                    }
                    let unbound = || failed(format!("the reflection puts nothing at buffer {at}"));
                    message.resource = memory.address(*pass.buffers.get(&at).ok_or_else(unbound)?);
                }
                Call::Texture => message.resource = handle(MetalClass::Texture),
                Call::Sampler => message.resource = handle(MetalClass::Sampler),
                Call::Input => {
                    let [x, y, _] = message.coordinate;
                    message.value = inputs(*index, &pass.entry.inputs[at as usize], [x, y])?;
                }
                Call::Output => thread.outputs.push(message.value),
                // The lane goes on as a helper. Its stores count, as on some of Apple's GPUs.
                Call::Discard => thread.is_discarded = true,
                Call::IsHelper => {
                    message.resource = (thread.is_outside || thread.is_discarded).into()
                }
                Call::Read => message.value = Texture::of(self, message)?.read(message),
                Call::Write => Texture::of(self, message)?.write(message),
                Call::Size => message.value = Texture::of(self, message)?.size(at),
                Call::Sample | Call::Gather | Call::Lod => {
                    message.value = sampling::run(self, message)?
                }
                Call::Overflow => {
                    return Err(failed("a signed integer overflows, which is undefined"));
                }
                Call::Misaligned => return Err(failed("a pointer is not aligned for its type")),
                Call::DivideByZero => return unsupported("an integer division that has no result"),
                Call::PartOfAQuad => {
                    return unsupported("a derivative in a quad whose lanes have parted");
                }
            }
        }
        Ok(())
    }
}
