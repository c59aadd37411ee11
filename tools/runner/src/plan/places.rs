//! Puts resources where the reflection says: in descriptors, registers, or tables and heaps.

use std::collections::BTreeMap;

use bake_interface::{Place, Register, RegisterClass, Resource, TABLE_ENTRY_SIZE, Target};

use super::heaps::Shuffled;
use super::metal::Arguments;
use super::resources::Made;
use super::seeded::Seeded;
use super::{Planner, check_size};
use crate::error::{Error, Result, unsupported};
use crate::job::{Bindings, Buffer, BufferId, Descriptor};

/// The set in which `dxil-readback` puts registers.
const REGISTER_SET: u32 = 0;

pub struct Places {
    pub bindings: Bindings,
    /// By set, or `None` for the dynamic table, then by slot: an entry's two words.
    tables: BTreeMap<Option<u32>, BTreeMap<u32, [u32; 2]>>,
    /// Their bytes, in which a table may have its start.
    pub push_constants: Option<BufferId>,
    pub resource_indices: Shuffled,
    pub sampler_indices: Shuffled,
    /// The heap index of each view that has one, and whether it is a UAV.
    pub in_heap: Vec<(Descriptor, bool, u32)>,
    /// What each register holds, and with `true` its buffer's counter.
    pub registers: BTreeMap<(Register, bool), Descriptor>,
    pub metal: Arguments,
    pub seeded: Seeded,
}

impl Places {
    pub fn new(seed: u64) -> Self {
        Self {
            bindings: Bindings::new(),
            tables: BTreeMap::new(),
            push_constants: None,
            resource_indices: Shuffled::default(),
            sampler_indices: Shuffled::default(),
            in_heap: Vec::new(),
            registers: BTreeMap::new(),
            metal: Arguments::default(),
            seeded: Seeded::new(seed, "heaps"),
        }
    }

    /// One past the highest binding of any set.
    pub fn end(&self) -> u32 {
        self.bindings.keys().map(|&(_, binding)| binding.saturating_add(1)).max().unwrap_or(0)
    }

    pub fn buffer_offset(&mut self) -> u32 {
        16 * self.seeded.random.u32(1..16)
    }

    pub fn put(&mut self, (set, binding): (u32, u32), element: u32, new: Descriptor) -> Result<()> {
        use Descriptor::{Combined, Sampler, Texture};
        let held = self.bindings.entry((set, binding)).or_default().entry(element).or_insert(new);
        *held = match (*held, new) {
            (old, new) if old == new => old,
            // HLSL's `tN` and `sN` share a binding when their shifts are equal.
            (Texture(image), Sampler(sampler)) | (Sampler(sampler), Texture(image)) => {
                Combined(image, sampler)
            }
            _ => {
                return unsupported(format!("unlike resources in set {set}, binding {binding}"));
            }
        };
        Ok(())
    }

    /// A binding has one type, so a sampler that shares it with an array joins every texture.
    pub fn spread_samplers(&mut self) {
        for elements in self.bindings.values_mut() {
            let Some(&Descriptor::Combined(_, sampler)) = elements.get(&0) else { continue };
            for element in elements.values_mut() {
                if let Descriptor::Texture(image) = *element {
                    *element = Descriptor::Combined(image, sampler);
                }
            }
        }
    }

    fn entry(&mut self, set: Option<u32>, slot: u32) -> &mut [u32; 2] {
        self.tables.entry(set).or_default().entry(slot).or_default()
    }
}

/// The set of a place's table, or `None` for the dynamic one, and its slot.
pub(super) fn slot_of(place: Place) -> Option<(Option<u32>, u32)> {
    match place {
        Place::Table { set, slot } => Some((Some(set), slot)),
        Place::DynamicTable { slot } => Some((None, slot)),
        _ => None,
    }
}

impl Planner<'_> {
    pub(super) fn place(&mut self, resource: &Resource, element: u32, made: Made) -> Result<()> {
        let in_heap = resource.place == Place::Heap || slot_of(resource.place).is_some();
        let apart = resource.sampler_place.or(in_heap.then_some(resource.place));
        let parts = match (made.descriptor, apart) {
            (Descriptor::Combined(image, sampler), Some(place)) => vec![
                (resource.place, Descriptor::Texture(image)),
                (place, Descriptor::Sampler(sampler)),
            ],
            (whole, _) => vec![(resource.place, whole)],
        };
        let mut entries = self.reflection.tables.iter().flat_map(|table| &table.entries);
        let sized = entries.any(|entry| entry.name == resource.name && entry.sized);
        for (place, descriptor) in parts {
            let Some((set, slot)) = slot_of(place) else {
                match place {
                    Place::Heap => self
                        .put_at(descriptor, resource.unordered_access, Some(element))
                        .map(drop)?,
                    // An array in a heap has one static sampler for all its elements.
                    _ if in_heap && element > 0 => {}
                    _ => self.bind(place, element, descriptor)?,
                }
                continue;
            };
            let slot = slot.saturating_add(element << u32::from(sized));
            let index = self.put_in_heap(descriptor, resource.unordered_access)?;
            match descriptor {
                Descriptor::Sampler(_) => self.places.entry(set, slot)[1] = index,
                Descriptor::Uniform(buffer) | Descriptor::Storage(buffer) => {
                    *self.places.entry(set, slot) = [index, made.start];
                    if sized {
                        let size = self.job.buffers[buffer.0].bytes.len() as u32 - made.start;
                        let counter =
                            made.counter.map(|id| self.put_in_heap(Descriptor::Storage(id), true));
                        *self.places.entry(set, slot.saturating_add(1)) =
                            [size, counter.transpose()?.unwrap_or(0)];
                    }
                }
                _ => self.places.entry(set, slot)[0] = index,
            }
        }
        match (made.counter, resource.counter_place, resource.place) {
            (Some(counter), _, Place::Register(register)) => {
                self.bind_register(register, true, element, Descriptor::StorageTexels(counter))
            }
            (Some(counter), Some(place), _) if !in_heap => {
                self.bind(place, element, Descriptor::Storage(counter))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn bind(&mut self, place: Place, element: u32, what: Descriptor) -> Result<()> {
        match place {
            _ if self.reflection.target == Target::Msl => {
                self.places.metal.put(place, element, what)
            }
            Place::Descriptor { set, binding } => self.places.put((set, binding), element, what),
            Place::Register(register) => {
                let what = match what {
                    Descriptor::Uniform(buffer) if register.class != RegisterClass::B => {
                        Descriptor::Storage(buffer)
                    }
                    what => what,
                };
                self.bind_register(register, false, element, what)
            }
            place => unsupported(format!("a shader with a resource at {place:?}")),
        }
    }

    /// A register that the code lacks needs nothing. The validation layer reports the reverse.
    fn bind_register(
        &mut self,
        first: Register,
        counter: bool,
        element: u32,
        what: Descriptor,
    ) -> Result<()> {
        let register = Register { index: first.index.saturating_add(element), ..first };
        self.places.registers.insert((register, counter), what);
        for range in &self.program.registers {
            let same_kind = (range.first.class, range.first.space, range.counter)
                == (first.class, first.space, counter);
            let within = register.index.checked_sub(range.first.index);
            if let Some(element) = within.filter(|&element| same_kind && element < range.count) {
                self.places.put((REGISTER_SET, range.binding), element, what)?;
            }
        }
        Ok(())
    }

    /// On Direct3D an address is a byte offset, then the heap index of a raw UAV.
    pub(super) fn place_address(
        &mut self,
        holder: &mut Buffer,
        offset: usize,
        pointee: BufferId,
    ) -> Result<()> {
        if self.reflection.target != Target::Dxil {
            holder.addresses.push((offset, pointee));
        } else {
            let index = self.put_in_heap(Descriptor::Storage(pointee), true)?;
            holder.bytes[offset..][..8].copy_from_slice(&(u64::from(index) << 32).to_le_bytes());
        }
        Ok(())
    }

    /// Binds something of the runner's own in set 0, past all else, and returns its binding.
    pub(super) fn bind_own(&mut self, what: Descriptor) -> Result<u32> {
        let binding = self.places.end();
        self.places.put((0, binding), 0, what).map(|()| binding)
    }

    pub(super) fn write_tables(&mut self) -> Result<()> {
        for table in &self.reflection.tables {
            let Some(entries) = self.places.tables.get(&(!table.dynamic).then_some(table.set))
            else {
                let set = table.set;
                return Err(Error::Input(format!("no reflected resource is in table {set}")));
            };
            let entry_size = TABLE_ENTRY_SIZE as usize;
            let pushed =
                self.places.push_constants.map_or(&[][..], |id| &self.job.buffers[id.0].bytes);
            let start = table.start.and_then(|offset| pushed.get(offset as usize..)?.first_chunk());
            let start = start.map_or(0, |&bytes| u32::from_le_bytes(bytes) as usize);
            let length = start + entries.keys().last().map_or(0, |&slot| slot as usize + 1);
            let mut bytes = vec![0; check_size("a table", length * entry_size)?];
            for (&slot, words) in entries {
                let entry = &mut bytes[(start + slot as usize) * entry_size..][..entry_size];
                entry.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
            }
            let buffer = self.job.add_buffer(bytes.into());
            self.bind(table.place, 0, Descriptor::Storage(buffer))?;
        }
        Ok(())
    }
}
