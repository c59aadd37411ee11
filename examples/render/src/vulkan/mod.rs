//! The Vulkan calls. Nothing here knows the scene, or reads more of a shader than its code.
//!
//! It is kept simple: images stay in the general layout, a full barrier follows each pass, and
//! each object has its own memory. The handles that it gives out live as long as their [`Arena`].

#![allow(unsafe_code)]

mod commands;
mod gpu;
mod memory;
mod pipelines;

use std::cell::RefCell;

pub use commands::{Bound, Draw, Geometry, Pass};
pub use gpu::{Gpu, GpuOptions};
pub use memory::{Image, ImageShape, Sampling};
pub use pipelines::{Descriptor, HEAP_SIZE, Layout, Raster};

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// Makes Vulkan objects, and destroys them all when it is dropped.
pub struct Arena<'a> {
    gpu: &'a Gpu,
    destructors: RefCell<Vec<Destructor>>,
}

impl<'a> Arena<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, destructors: RefCell::default() }
    }

    fn device(&self) -> &ash::Device {
        &self.gpu.device
    }

    fn own<T: Copy + 'static>(
        &self,
        handle: T,
        destroy: unsafe fn(&ash::Device, T, Option<&ash::vk::AllocationCallbacks>),
    ) -> T {
        // SAFETY: every submission is waited for, so nothing is in use when the arena is dropped.
        let destructor = move |device: &ash::Device| unsafe { destroy(device, handle, None) };
        self.destructors.borrow_mut().push(Box::new(destructor));
        handle
    }
}

impl Drop for Arena<'_> {
    fn drop(&mut self) {
        for destructor in self.destructors.take().into_iter().rev() {
            destructor(self.device());
        }
    }
}
