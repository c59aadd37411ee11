//! Hands out Metal's slots: first the pinned ones, then the rest in order.

use bake_interface::MetalClass;
use hashbrown::HashMap;

use super::{Need, Space};
use crate::Diagnostic;
use crate::diagnostic::{Result, refuse};
use crate::place::Occupant;

pub(super) fn size(space: Space) -> u32 {
    match space {
        Space::Class(MetalClass::Texture) => 128,
        Space::Class(MetalClass::Sampler) => 16,
        Space::Class(_) => 31,
        Space::Arguments(_) => 500_000,
    }
}

fn name(space: Space) -> String {
    match space {
        Space::Class(class) => format!("{class:?}").to_lowercase(),
        Space::Arguments(set) => format!("set {set}'s argument"),
    }
}

struct Pinned<'a> {
    first: u32,
    end: u32,
    occupant: Occupant<'a>,
    is_used: bool,
}

#[derive(Default)]
pub(super) struct Slots<'a> {
    /// In order of their first slots.
    pinned: HashMap<Space, Vec<Pinned<'a>>>,
    next: HashMap<Space, u32>,
    /// The space that had no room for a resource in use.
    pub full: Option<Space>,
}

impl<'a> Slots<'a> {
    /// Reserves the slots that the layout pins for `need`, if it pins any.
    pub fn pin(&mut self, need: &Need<'a>) -> Result<()> {
        let Need { ref occupant, space, count, pin: Some(first), is_used } = *need else {
            return Ok(());
        };
        let end = first.saturating_add(count);
        if end > size(space) {
            let (what, count, class) = (&occupant.what, size(space), name(space));
            let message = format!("{what} would reach past Metal's {count} {class} slots");
            let error = Diagnostic::error(message).with_help("give it a lower `msl`");
            return Err(Diagnostic { setting: occupant.setting.clone(), ..error }.into());
        }
        let pinned = self.pinned.entry(space).or_default();
        let clashes = |it: &&Pinned| it.first < end && first < it.end && it.is_used && is_used;
        if let Some(other) = pinned.iter().find(clashes) {
            let place = format!("Metal's {} {}", name(space), first.max(other.first));
            let help = "give one another `msl`; bake's own move under the layout's `places`";
            return Err(other.occupant.clash(occupant, &place, help));
        }
        let at = pinned.partition_point(|other| other.first < first);
        pinned.insert(at, Pinned { first, end, occupant: occupant.clone(), is_used });
        Ok(())
    }

    /// The first slot for `need`. An unused resource may get one beyond Metal's limit.
    pub fn take(&mut self, need: &Need) -> Result<u32> {
        if let Some(pin) = need.pin {
            return Ok(pin);
        }
        let next = self.next.entry(need.space).or_default();
        let mut first = *next;
        for pinned in self.pinned.get(&need.space).into_iter().flatten() {
            if pinned.first < first.saturating_add(need.count) && pinned.first < pinned.end {
                first = first.max(pinned.end);
            }
        }
        *next = first.saturating_add(need.count);
        if *next > size(need.space) && need.is_used {
            let (what, count, class) = (&need.occupant.what, size(need.space), name(need.space));
            self.full = Some(need.space);
            let help = "make a set bindless, or pin fewer resources";
            return refuse(format!("Metal's {count} {class} slots run out before {what}"), help);
        }
        Ok(first)
    }

    /// The slots that are neither pinned nor passed by [`Self::take`].
    pub fn free(&self, space: Space) -> impl Iterator<Item = u32> {
        let pinned = self.pinned.get(&space).map_or(&[][..], Vec::as_slice);
        let later = self.next.get(&space).copied().unwrap_or(0)..size(space);
        later.filter(move |slot| !pinned.iter().any(|each| (each.first..each.end).contains(slot)))
    }
}
