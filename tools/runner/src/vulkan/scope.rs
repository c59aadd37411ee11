//! Owns the objects of one job.

use ash::prelude::VkResult;
use ash::vk;

use super::Gpu;
use crate::error::Result;

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

pub struct Scope<'a> {
    pub gpu: &'a Gpu,
    destructors: Vec<Box<dyn FnOnce() + 'a>>,
}

impl<'a> Scope<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, destructors: Vec::new() }
    }

    /// Takes an object that was just made, to destroy it when the scope ends.
    pub fn own<T: Copy + 'a>(&mut self, made: VkResult<T>, destroy: Destroy<T>) -> Result<T> {
        let (handle, device) = (made?, &self.gpu.device);
        self.defer(move || unsafe { destroy(device, handle, None) });
        Ok(handle)
    }

    pub fn defer(&mut self, destroy: impl FnOnce() + 'a) {
        self.destructors.push(Box::new(destroy));
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        if !self.gpu.hung.get() {
            self.destructors.drain(..).rev().for_each(|destroy| destroy());
        }
    }
}
