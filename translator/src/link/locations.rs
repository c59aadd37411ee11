//! Gives HLSL's varyings their locations: from `vk::location`, else the layout's list, else the
//! partner's varying of that semantic, else the first that are free.

use std::collections::BTreeSet;

use bake_interface::Stage;
use hashbrown::HashMap;

use super::interface::Port;
use super::{Member, Ports, Semantic};
use crate::diagnostic::{Result, fail};
use crate::reflect::locations;

/// More locations than any API has, so a huge array costs nothing before a back end refuses it.
pub(super) const MOST_ROWS: u32 = 256;

pub(super) fn rows(port: &Port) -> u32 {
    locations(&port.varying.ty).min(MOST_ROWS)
}

/// What one stage reads from the stage before it, or writes for the next.
#[derive(Clone)]
pub(super) struct Side<'a> {
    pub ports: &'a [Port],
    listed: &'a [String],
}

impl<'a> Side<'a> {
    pub fn inputs(member: &Member<'a>) -> Self {
        let interface =
            member.interface.filter(|_| !matches!(member.stage, Stage::Vertex | Stage::Mesh));
        Self { ports: interface.map_or(&[], |each| &each.inputs), listed: member.varyings }
    }

    pub fn outputs(member: &Member<'a>) -> Self {
        let interface = member.interface.filter(|_| member.stage != Stage::Fragment);
        Self { ports: interface.map_or(&[], |each| &each.outputs), listed: member.varyings }
    }

    /// The location that the source or the layout fixes, so that no other stage can change it.
    fn pin(&self, port: &Port) -> Option<u32> {
        if port.is_pinned {
            return port.varying.location;
        }
        let semantic = Semantic::of(&port.varying)?;
        self.listed.iter().position(|name| Semantic::parse(name) == semantic).map(|at| at as u32)
    }

    /// Whether any location depends on another stage.
    pub fn is_open(&self) -> bool {
        self.semantics().any(|(port, _)| self.pin(port).is_none())
    }

    /// The semantics that the layout's list, if there is one, leaves without a location.
    pub fn unlisted(&self) -> impl Iterator<Item = Semantic> {
        let open = self.semantics().filter(|(port, _)| self.pin(port).is_none());
        open.filter(|_| !self.listed.is_empty()).map(|(_, semantic)| semantic)
    }

    fn semantics(&self) -> impl Iterator<Item = (&'a Port, Semantic)> {
        self.ports.iter().filter_map(|port| Some((port, Semantic::of(&port.varying)?)))
    }
}

/// The location of each row of each varying.
#[derive(Default)]
pub(super) struct Table(HashMap<Semantic, u32>);

impl Table {
    /// Earlier sides choose first.
    pub fn of(sides: &[Side]) -> Self {
        let all = || {
            sides.iter().flat_map(|side| {
                side.semantics().map(move |(port, semantic)| (side, port, semantic))
            })
        };
        let mut widest = HashMap::<Semantic, u32>::new();
        for (_, port, semantic) in all() {
            let most = widest.entry(semantic).or_default();
            *most = rows(port).max(*most);
        }
        let mut table = Self::default();
        let listed = sides.iter().map(|side| side.listed.len() as u32).max().unwrap_or(0);
        let mut taken: BTreeSet<u32> = (0..listed).collect();
        let pinned = all().filter(|(side, port, _)| side.pin(port).is_some());
        for (side, port, semantic) in pinned.chain(all()) {
            let count = widest[&semantic];
            let is_free =
                |first: &u32| taken.range(*first..first.saturating_add(count)).next().is_none();
            let first = side.pin(port).or_else(|| table.first(&semantic, count));
            let first = first.or_else(|| (0..u32::MAX).find(is_free)).unwrap_or(0);
            for row in 0..count {
                table.0.entry(semantic.plus(row)).or_insert(first.saturating_add(row));
                taken.insert(first.saturating_add(row));
            }
        }
        table
    }

    /// Where a varying starts, if any of its rows has a location.
    fn first(&self, semantic: &Semantic, rows: u32) -> Option<u32> {
        (0..rows).find_map(|row| self.0.get(&semantic.plus(row))?.checked_sub(row))
    }

    /// The side's varyings, at their locations.
    pub fn placed(&self, side: &Side) -> Vec<Port> {
        let place = |port: &Port| {
            let mut placed = port.clone();
            if let Some(semantic) = Semantic::of(&port.varying) {
                placed.varying.location =
                    side.pin(port).or_else(|| self.first(&semantic, rows(port)));
            }
            placed
        };
        side.ports.iter().map(place).collect()
    }

    pub fn ports(&self, side: &Side) -> Result<Ports> {
        let placed = self.placed(side);
        let span = |it: &Port| Some((it.varying.location?, rows(it), Semantic::of(&it.varying)?));
        let mut spans = Vec::from_iter(placed.iter().filter_map(span));
        spans.sort();
        let overlap = spans.array_windows().find(|[one, two]| one.0.saturating_add(one.1) > two.0);
        if let Some([(_, _, first), (location, _, second)]) = overlap {
            let help = "a matrix or array takes a location for each row, so the layout's `varyings` must list each row's semantic";
            let message =
                format!("the varyings {first} and {second} would share location {location}");
            return fail(message, help);
        }
        let locations = spans.into_iter().map(|(location, _, semantic)| (semantic, Some(location)));
        Ok(Ports { locations: locations.collect(), ..Ports::default() })
    }
}
