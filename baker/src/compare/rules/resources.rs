//! Finds each resource of the new code in the old, and tells which have moved, come or gone.

use std::collections::{HashMap, HashSet};

use bake_interface::ResourceKind;
use bake_interface::contract::{Binding, Site};

use super::views::{self, kind_of, place, title};
use super::{Difference, Kind, Sides, buffers, fewest};

/// A sampler and a texture may share a site, and a name if they are one combined sampler.
type Slot = (Site, bool);

fn is_sampler(binding: &Binding) -> bool {
    binding.kind == ResourceKind::Sampler
}

fn slot(binding: &Binding) -> Slot {
    (binding.site, is_sampler(binding))
}

#[derive(Default)]
struct Matcher<'a> {
    by_slot: HashMap<Slot, Vec<&'a Binding>>,
    by_name: HashMap<(&'a str, bool), Vec<&'a Binding>>,
    /// The old slots that the new code has a use for.
    claimed: HashSet<Slot>,
    /// An old resource and a new one.
    moves: Vec<(&'a Binding, &'a Binding)>,
    found: Vec<Difference>,
}

pub fn compare(sides: Sides, old: &[Binding], new: &[Binding]) -> Vec<Difference> {
    let mut matcher = Matcher::default();
    for binding in old {
        matcher.by_slot.entry(slot(binding)).or_default().push(binding);
        if !binding.name.is_empty() && binding.site != Site::Address {
            matcher.by_name.entry((&binding.name, is_sampler(binding))).or_default().push(binding);
        }
    }
    let used = new.iter().filter(|binding| binding.is_used);
    let mut strays = Vec::from_iter(used.filter(|binding| !matcher.find(sides, binding)));
    strays.sort_by_key(|binding| binding.site);
    for binding in strays {
        matcher.find_stray(sides, old, binding);
    }

    let Matcher { claimed, moves, mut found, .. } = matcher;
    for (&(old, new), fix) in moves.iter().zip(sides.fixes_of_moves(&moves)) {
        let (from, to) = (place(old.site), place(new.site));
        let name = if new.name.is_empty() { format!("a {}", kind_of(new)) } else { title(new) };
        found.push(
            Kind::Binding.breaking(format!("{name} moves from {from} to {to}")).fixed_by(fix),
        );
        found.extend(views::compare(sides, old, new));
    }
    let kept = HashSet::<Slot>::from_iter(new.iter().map(slot));
    for binding in old.iter().filter(|it| it.site != Site::Address && !claimed.contains(&slot(it)))
    {
        if binding.is_used {
            found.push(
                Kind::Resource.harmless(format!("the code no longer uses {}", title(binding))),
            );
        } else if !kept.contains(&slot(binding)) {
            found.push(
                Kind::Resource.harmless("the old code declares resources that it never uses"),
            );
        }
    }
    found
}

impl<'a> Matcher<'a> {
    /// By its name, or else at its own site. Says whether it was found.
    fn find(&mut self, sides: Sides, new: &'a Binding) -> bool {
        let here = self.by_slot.get(&slot(new)).map_or(&[][..], Vec::as_slice);
        if new.site == Site::Address {
            self.found.extend(buffers::behind_address(sides, here, new));
            return true;
        }
        let named = self.by_name.get(&(&*new.name, is_sampler(new))).map_or(&[][..], Vec::as_slice);
        // A host need not bind what the old code only declared.
        let is_bound = here.iter().any(|old| old.is_used);
        let aliases = match (named.iter().find(|old| old.site == new.site), named) {
            (Some(&old), _) if old.is_used || !is_bound => vec![old],
            // The host knows this name at another site, whether or not the old code used it there.
            (None, &[old, ..]) => {
                self.claimed.insert(slot(old));
                self.moves.push((old, new));
                return true;
            }
            _ => here.iter().copied().filter(|old| old.kind == new.kind).collect(),
        };
        let Some(found) = fewest(aliases.iter().map(|old| views::compare(sides, old, new))) else {
            return false;
        };
        self.found.extend(found);
        if !is_bound {
            let message = format!("the code uses {}, which the old only declared", title(new));
            self.found.push(Kind::Resource.breaking(message));
        }
        self.claimed.insert(slot(new));
        true
    }

    /// Without names, resources of one kind are taken to have kept their order.
    fn find_stray(&mut self, sides: Sides, old: &'a [Binding], new: &'a Binding) {
        if self.moves.iter().any(|(_, alias)| slot(alias) == slot(new)) {
            return;
        }
        let free = || old.iter().filter(|it| it.is_used && !self.claimed.contains(&slot(it)));
        // DXC gathers push constants in `$Globals`, if the source has them as a plain global.
        let is_pushed = sides.new.is_push_constants(new.site);
        let is_alike = |old: &&Binding| {
            (old.kind, old.is_written) == (new.kind, new.is_written)
                && (old.name.is_empty()
                    || new.name.is_empty()
                    || is_pushed && old.name == "$Globals")
                && old.site != Site::Address
        };
        if let Some(old) = free().filter(is_alike).min_by_key(|old| old.site) {
            self.claimed.insert(slot(old));
            self.moves.push((old, new));
        } else if let Some(old) = free().find(|old| old.site == new.site) {
            self.claimed.insert(slot(old));
            self.found.extend(views::compare(sides, old, new));
        } else {
            let (name, kind, site) = (title(new), kind_of(new), place(new.site));
            let message = match new.site {
                Site::PushConstants | Site::ShaderRecord => format!("the old code had no {site}"),
                _ if new.name.is_empty() => format!("the {kind} at {site} is new"),
                _ => format!("{name} is new: a {kind} at {site}"),
            };
            self.found.push(Kind::Resource.breaking(message));
        }
    }
}
