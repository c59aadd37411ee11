//! Hands out SDL3's slots, in the order of set and binding, to what the entry point's code names.
//!
//! If a source already uses SDL's sets, its host relies on the source's numbers. Then the unused
//! resources in those sets keep their slots too.

use bake_interface::{
    Access, Count, RegisterClass, ResourceKind, SdlBindings, SdlSlot, SdlSlotKind as Kind, Stage,
};
use hashbrown::HashMap;

use super::places::{Slots, set_of};
use crate::diagnostic::{Result, refuse};
use crate::place::Plan;
use crate::reflect::{DeclaredResource, filled};

/// Each kind, how many slots SDL has for it, and its name in messages.
const KINDS: [(Kind, usize, &str); 6] = [
    (Kind::Sampler, 16, "sampled textures"),
    (Kind::StorageTexture, 8, "read-only storage textures"),
    (Kind::StorageBuffer, 8, "read-only storage buffers"),
    (Kind::ReadwriteStorageTexture, 8, "read-write storage textures"),
    (Kind::ReadwriteStorageBuffer, 8, "read-write storage buffers"),
    (Kind::UniformBuffer, 4, "uniform buffers"),
];

struct Slot<'a> {
    /// One texture, or the buffers declared on one binding. Empty for a texture's second sampler.
    owners: Vec<&'a DeclaredResource>,
    /// The separate sampler that the code reads from this slot.
    sampler: Option<&'a DeclaredResource>,
}

impl Slots {
    pub fn assign(plan: &Plan) -> Result<Self> {
        let all = plan.all.iter().map(|planned| &planned.declared);
        let (samplers, others): (Vec<_>, Vec<_>) = all
            .filter(|each| each.resource.count == Count::One)
            .partition(|each| each.resource.kind == ResourceKind::Sampler);
        let named = || others.iter().filter(|each| each.mentions.is_named);
        let is_for_sdl =
            named().next().is_some() && named().all(|each| is_in_place(plan.stage, each));

        let mut lists = sort(plan.stage, &others, &samplers, is_for_sdl);
        seat_samplers(lists.entry(Kind::Sampler).or_default(), &samplers, is_for_sdl);

        let mut slots = Self { bindings: SdlBindings::default(), by_variable: HashMap::new() };
        let mut counts = [0; KINDS.len()];
        for ((kind, limit, what), count) in KINDS.into_iter().zip(&mut counts) {
            let list = lists.remove(&kind).unwrap_or_default();
            if let Some(extra) = list.get(limit) {
                let name = extra.members().next().map_or("", |each| &each.resource.name);
                let message = format!(
                    "SDL3 binds {limit} {what} in a stage, and `{name}` is past them: this one has {}",
                    list.len()
                );
                let help =
                    "merge some, or leave out with `#if` those that this stage does not need";
                return refuse(message, help);
            }
            for slot in &list {
                let variables = slot.members().map(|each| (each.variable, (kind, *count)));
                slots.by_variable.extend(variables);
                slots.bindings.slots.extend(slot.describe((kind, *count), &others, &samplers));
                *count += 1;
            }
        }
        let to = &mut slots.bindings;
        [
            to.num_samplers,
            to.num_storage_textures,
            to.num_storage_buffers,
            to.num_readwrite_storage_textures,
            to.num_readwrite_storage_buffers,
            to.num_uniform_buffers,
        ] = counts;
        Ok(slots)
    }
}

impl Slot<'_> {
    fn members(&self) -> impl Iterator<Item = &DeclaredResource> {
        self.owners.iter().copied().chain(self.sampler)
    }

    /// SDL binds textures and samplers in pairs, so a half that the code does not read from this
    /// slot is given as the other half's partner.
    fn describe(
        &self,
        (kind, index): (Kind, u32),
        textures: &[&DeclaredResource],
        samplers: &[&DeclaredResource],
    ) -> Vec<SdlSlot> {
        let name = |each: &DeclaredResource| each.resource.name.clone();
        if let ([], Some(sampler)) = (&self.owners[..], self.sampler) {
            let texture = textures.iter().copied().find(|texture| samples(sampler, texture));
            let (name, sampler) = (texture.map(name).unwrap_or_default(), Some(name(sampler)));
            return vec![filled!(SdlSlot { kind, index, name, sampler })];
        }
        let described = self.owners.iter().map(|&owner| {
            let partner = samplers.iter().copied().find(|sampler| samples(sampler, owner));
            let (name, sampler) = (name(owner), self.sampler.or(partner).map(name));
            filled!(SdlSlot { kind, index, name, sampler })
        });
        described.collect()
    }
}

fn samples(sampler: &DeclaredResource, texture: &DeclaredResource) -> bool {
    texture.mentions.samplers.contains(&sampler.variable)
}

/// Its set and the number that the source gives it, which `tN` shares with `sN`.
fn number(declared: &DeclaredResource) -> (u32, u32) {
    let resource = &declared.resource;
    let register = resource.register.filter(|_| !declared.states_binding());
    (resource.set, register.map_or(resource.binding, |register| register.index))
}

/// The kind of slot that a resource takes, or `None` if SDL has none for it.
fn kind_of(stage: Stage, declared: &DeclaredResource, is_for_sdl: bool) -> Option<Kind> {
    let (resource, mentions) = (&declared.resource, &declared.mentions);
    let is_meant_writable = match resource.register {
        Some(register) => register.class == RegisterClass::U,
        // In SDL's convention the set says what is writable, and needs no `readonly`.
        None if is_for_sdl => resource.set == set_of(stage, Kind::ReadwriteStorageBuffer),
        None => resource.access != Access::Read,
    };
    let is_writable = stage == Stage::Compute && (is_meant_writable || mentions.is_written);
    Some(match resource.kind {
        ResourceKind::CombinedSampler => Kind::Sampler,
        ResourceKind::Texture if !mentions.samplers.is_empty() => Kind::Sampler,
        ResourceKind::StorageImage if is_writable => Kind::ReadwriteStorageTexture,
        ResourceKind::Texture | ResourceKind::StorageImage => Kind::StorageTexture,
        ResourceKind::StorageBuffer if is_writable => Kind::ReadwriteStorageBuffer,
        ResourceKind::StorageBuffer => Kind::StorageBuffer,
        ResourceKind::UniformBuffer => Kind::UniformBuffer,
        _ => return None,
    })
}

/// Whether the source puts it in the set that SDL has for it.
fn is_in_place(stage: Stage, declared: &DeclaredResource) -> bool {
    let is_numbered = declared.states_binding() || declared.resource.register.is_some();
    let set = kind_of(stage, declared, true).map(|kind| set_of(stage, kind));
    is_numbered && set == Some(declared.resource.set)
}

/// The slots of each kind, without the separate samplers.
fn sort<'a>(
    stage: Stage,
    resources: &[&'a DeclaredResource],
    samplers: &[&DeclaredResource],
    is_for_sdl: bool,
) -> HashMap<Kind, Vec<Slot<'a>>> {
    let mut takers: Vec<(Kind, Vec<&DeclaredResource>)> = Vec::new();
    for neighbours in resources.chunk_by(|one, two| one.binding() == two.binding()) {
        let first = takers.len();
        let named = neighbours.iter().filter(|each| each.mentions.is_named);
        // Other entry points may declare other resources on the same binding.
        let keeper = neighbours.iter().find(|each| is_for_sdl && is_in_place(stage, each));
        for &declared in named.clone().chain(keeper.filter(|_| named.clone().next().is_none())) {
            let Some(kind) = kind_of(stage, declared, is_for_sdl) else { continue };
            let shares = |other: &DeclaredResource| {
                declared.is_buffer()
                    && other.resource.kind == declared.resource.kind
                    && other.is_alias_of(declared)
            };
            match takers[first..].iter_mut().find(|(_, owners)| shares(owners[0])) {
                Some((shared, owners)) => {
                    // One writer makes the slot a writable one.
                    *shared = kind.max(*shared);
                    owners.push(declared);
                }
                None => takers.push((kind, vec![declared])),
            }
        }
    }
    // SDL puts sampled textures first, so every texture up to the last sampled one is sampled.
    let is_paired = |(kind, owners): &(Kind, Vec<&DeclaredResource>)| {
        let has_sampler = || samplers.iter().any(|sampler| number(sampler) == number(owners[0]));
        *kind == Kind::Sampler || owners[0].resource.kind == ResourceKind::Texture && has_sampler()
    };
    let last_paired = takers.iter().rposition(is_paired).filter(|_| is_for_sdl);
    let mut lists = HashMap::<Kind, Vec<Slot>>::new();
    for (at, (kind, owners)) in takers.into_iter().enumerate() {
        let is_sampled =
            owners[0].resource.kind == ResourceKind::Texture && Some(at) <= last_paired;
        let list = lists.entry(if is_sampled { Kind::Sampler } else { kind }).or_default();
        list.push(Slot { owners, sampler: None });
    }
    lists
}

/// Puts each separate sampler beside a texture, or else in a slot of its own.
fn seat_samplers<'a>(
    slots: &mut Vec<Slot<'a>>,
    samplers: &[&'a DeclaredResource],
    is_for_sdl: bool,
) {
    let mut seat = |sampler: &'a DeclaredResource, fits: &dyn Fn(&DeclaredResource) -> bool| {
        let is_free = |Slot { owners, sampler }: &&mut Slot| {
            sampler.is_none() && owners[0].resource.kind == ResourceKind::Texture && fits(owners[0])
        };
        slots.iter_mut().find(is_free).map(|slot| slot.sampler = Some(sampler)).is_some()
    };
    let mut left = samplers.to_vec();
    left.sort_by_key(|sampler| !sampler.mentions.is_named);
    left.retain(|&sampler| {
        !(is_for_sdl && seat(sampler, &|texture| number(texture) == number(sampler)))
    });
    left.retain(|&sampler| {
        sampler.mentions.is_named && !seat(sampler, &|texture| samples(sampler, texture))
    });
    slots.extend(left.into_iter().map(|it| Slot { owners: Vec::new(), sampler: Some(it) }));
}
