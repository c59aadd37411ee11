//! Chooses the forms that make up a dictionary. They must be stored anyway, and together they
//! compress far better than apart. So a dictionary costs nothing, and needs no training.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::form::{ByMark, Form};
use crate::format::archive::MAX_DICTIONARY_SIZE;

/// A loader unpacks all of a dictionary at the first look-up that needs it, and then keeps it.
/// So it grows past this size only if it can then hold all the samples.
const USUAL_SIZE: usize = 512 << 10;

#[derive(Default)]
pub struct Dictionary {
    pub bytes: Vec<u8>,
    /// Where each form starts, by its blob's number.
    pub starts: HashMap<usize, u32>,
    pub marks: ByMark<()>,
}

impl Dictionary {
    /// Takes the samples that have most in common with the others and least with those taken.
    pub fn of(samples: &[(usize, Form)]) -> Self {
        let mut holders = ByMark::<usize>::default();
        for &mark in samples.iter().flat_map(|(_, form)| &form.marks) {
            *holders.entry(mark).or_default() += 1;
        }
        // zstd takes bytes that start with its magic number for a trained dictionary.
        let mut dictionary = Self { bytes: vec![0], ..Self::default() };
        let total: usize = samples.iter().map(|(_, form)| form.bytes.len()).sum();
        let all_fit = total < MAX_DICTIONARY_SIZE as usize;
        let worth = |form: &Form, taken: &ByMark<()>| {
            let new = form.marks.iter().filter(|mark| !taken.contains_key(mark));
            new.map(|mark| holders[mark] as u64).sum::<u64>() * 4096 / (form.bytes.len() as u64 + 1)
        };

        let places = samples.iter().enumerate();
        let mut queue = BinaryHeap::from_iter(
            places.map(|(at, (_, form))| (worth(form, &dictionary.marks), Reverse(at))),
        );
        let (mut chosen, mut room) = (Vec::new(), if all_fit { total } else { USUAL_SIZE });
        while let Some((_, Reverse(at))) = queue.pop() {
            let form = &samples[at].1;
            if form.bytes.len() > room {
                continue;
            }
            // A form's worth only falls, so one that still leads is the best.
            let now = worth(form, &dictionary.marks);
            if queue.peek().is_some_and(|&(next, _)| now < next) {
                queue.push((now, Reverse(at)));
            } else if now > 0 || all_fit {
                room -= form.bytes.len();
                dictionary.marks.extend(form.marks.iter().map(|&mark| (mark, ())));
                chosen.push(at);
            }
        }

        chosen.sort_unstable();
        for (number, form) in chosen.into_iter().map(|at| &samples[at]) {
            dictionary.starts.insert(*number, dictionary.bytes.len() as u32);
            dictionary.bytes.extend(&form.bytes);
        }
        dictionary
    }

    /// One that a patch's base has.
    pub fn existing(bytes: &[u8]) -> Self {
        let Form { bytes, marks, .. } = Form::new(bytes.into(), false);
        Self { bytes, marks: marks.into_iter().map(|it| (it, ())).collect(), ..Self::default() }
    }
}
