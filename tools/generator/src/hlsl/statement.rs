//! Statements that hold no others, each as HLSL and as a change to the active lanes.

use super::group::{Group, Lane, Mask, threads};
use super::maker::{Maker, TRAIL};
use super::types::UINT;
use super::variable::Storage;

/// Gives the old value of an `inout` argument, which may be any part of any variable.
pub const EXCHANGE: &str = "template<typename T> T exchange(inout T place, T value) { T old = place; place = value; return old; }\n";

/// Where the lanes go after a statement. The others have returned.
#[derive(Clone, Copy, Default)]
pub struct Exits {
    pub next: Mask,
    pub broke: Mask,
    pub continued: Mask,
}

impl Exits {
    pub fn next(next: Mask) -> Self {
        Self { next, ..Self::default() }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            next: self.next | other.next,
            broke: self.broke | other.broke,
            continued: self.continued | other.continued,
        }
    }
}

type Run = Box<dyn Fn(&mut Group, Mask) -> Exits>;

pub struct Statement {
    pub text: String,
    pub run: Run,
}

pub fn statement(text: String, run: impl Fn(&mut Group, Mask) -> Exits + 'static) -> Statement {
    Statement { text, run: Box::new(run) }
}

fn in_each_lane(text: String, change: impl Fn(&mut Lane) + 'static) -> Statement {
    statement(text, move |group, mask| {
        group.each(mask, &change);
        Exits::next(mask)
    })
}

pub fn sequence(all: Vec<Statement>) -> Statement {
    statement(all.iter().map(|it| &*it.text).collect(), move |group, mask| {
        all.iter().fold(Exits::next(mask), |so_far, it| {
            (it.run)(group, so_far.next).join(Exits { next: 0, ..so_far })
        })
    })
}

/// The factor is odd, so no change to an earlier word is lost.
pub fn mix(sum: u32, word: u32) -> u32 {
    sum.wrapping_mul(31).wrapping_add(word)
}

pub fn mix_into_trail(lane: &mut Lane, word: u32) {
    lane[TRAIL] = mix(lane[TRAIL] as u32, word).into();
}

impl Maker {
    pub fn simple_statement(&mut self) -> Statement {
        match self.random.u8(..12) {
            0..5 if self.scope.has_waves => self.wave_statement(),
            0 | 1 | 5 => self.mark(),
            6 => self.exchange(),
            7 if self.has(Storage::Shared) => self.atomic_add(),
            _ => {
                let (place, depth) = (self.writable_place(), self.random.u32(1..=2));
                let source =
                    self.expression(place.ty, if place.ty.is_matrix() { 1 } else { depth });
                in_each_lane(format!("{} = {};\n", place.text, source.text), move |lane| {
                    place.write(lane, &(source.values)(lane));
                })
            }
        }
    }

    /// Leaves a sign of the path that a lane took.
    pub fn mark(&mut self) -> Statement {
        let scalar = self.scalar();
        let source = self.expression(scalar.into(), 1);
        in_each_lane(format!("trail = trail * 31u + word({});\n", source.text), move |lane| {
            mix_into_trail(lane, scalar.word(source.value(lane)));
        })
    }

    pub fn wave_statement(&mut self) -> Statement {
        let call = self.wave_number();
        statement(format!("trail = trail * 31u + word({});\n", call.text), move |group, mask| {
            for (thread, value) in call.results(group, mask) {
                mix_into_trail(&mut group.lanes[thread], call.scalar.word(value));
            }
            Exits::next(mask)
        })
    }

    fn exchange(&mut self) -> Statement {
        let place = self.writable_place();
        let (ty, source) = (place.ty, self.expression(place.ty, 1));
        let first = "[0]".repeat(usize::from(ty.is_matrix()) + usize::from(ty.columns > 1));
        let text = format!(
            "{{ {ty} old = exchange<{ty}>({}, {}); trail = trail * 31u + word(old{first}); }}\n",
            place.text, source.text
        );
        in_each_lane(text, move |lane| {
            let old = place.read(lane)[0];
            place.write(lane, &(source.values)(lane));
            mix_into_trail(lane, ty.scalar.word(old));
        })
    }

    /// The sum is read only after a barrier, so the threads' order does not matter.
    fn atomic_add(&mut self) -> Statement {
        let term = self.expression(UINT.into(), 1);
        statement(format!("InterlockedAdd(total, {});\n", term.text), move |group, mask| {
            let terms = threads(mask).map(|thread| term.value(&group.lanes[thread]) as u32);
            group.total = terms.fold(group.total, u32::wrapping_add);
            Exits::next(mask)
        })
    }

    pub fn exit(&mut self) -> Statement {
        match (self.random.u8(..6), self.scope.result) {
            (0 | 1, _) if self.scope.may_break => {
                statement("break;\n".into(), |_, broke| Exits { broke, ..Exits::default() })
            }
            (2 | 3, _) if !self.scope.counters.is_empty() => {
                statement("continue;\n".into(), |_, continued| Exits {
                    continued,
                    ..Exits::default()
                })
            }
            (_, Some(cell)) => self.return_into(cell),
            (_, None) => statement("return;\n".into(), |_, _| Exits::default()),
        }
    }

    pub fn return_into(&mut self, cell: usize) -> Statement {
        let result = self.bool(0);
        statement(format!("return {};\n", result.text), move |group, mask| {
            group.each(mask, |lane| lane[cell] = result.value(lane));
            Exits::default()
        })
    }
}
