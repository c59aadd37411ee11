//! Records a job, submits it and waits.

use std::time::Duration;

use ash::{Device, vk};

use super::Gpu;
use super::descriptors::Layout;
use super::objects::Objects;
use super::pipeline::{self, Module, Targets};
use super::rays;
use super::scope::Scope;
use crate::error::{Error, Result, unsupported};
use crate::job::{Draw, Job, Pass, Source, Work};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl Gpu {
    /// Returns each buffer's bytes, as the job left them.
    pub fn execute(&self, job: &Job, timeout: Duration) -> Result<Vec<Vec<u8>>> {
        if self.hung.get() {
            return Err(Error::Vulkan("the device is still busy with an earlier shader".into()));
        }
        let result = execute(&mut Scope::new(self), job, timeout);
        // A message says more than the failed call's code does.
        self.check_messages().and(result)
    }
}

fn execute(scope: &mut Scope, job: &Job, timeout: Duration) -> Result<Vec<Vec<u8>>> {
    let (gpu, device) = (scope.gpu, &scope.gpu.device);
    unsafe {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family);
        let pool =
            scope.own(device.create_command_pool(&info, None), Device::destroy_command_pool)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
        let commands = device.allocate_command_buffers(&info.command_buffer_count(1))?;
        device.begin_command_buffer(commands[0], &Default::default())?;
        let objects = Objects::new(scope, job, commands[0])?;
        let recorder = Recorder { device, commands: commands[0], job, objects: &objects };
        recorder.prepare_images();
        recorder.copy_texels(true);
        for pass in &job.passes {
            recorder.barrier(&[]);
            recorder.pass(scope, pass)?;
        }
        recorder.barrier(&[]);
        recorder.copy_texels(false);
        recorder.barrier(&[]);
        device.end_command_buffer(commands[0])?;
        gpu.check_messages()?;

        let fence =
            scope.own(device.create_fence(&Default::default(), None), Device::destroy_fence)?;
        device.queue_submit(
            gpu.queue,
            &[vk::SubmitInfo::default().command_buffers(&commands)],
            fence,
        )?;
        let nanoseconds = u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX);
        match device.wait_for_fences(&[fence], true, nanoseconds) {
            Ok(()) => Ok(objects.buffers.iter().map(|buffer| buffer.read()).collect()),
            Err(vk::Result::TIMEOUT) => {
                gpu.hung.set(true);
                Err(Error::Hung)
            }
            Err(vk::Result::ERROR_DEVICE_LOST) => Err(Error::Crashed("the device was lost".into())),
            Err(error) => Err(error.into()),
        }
    }
}

struct Recorder<'a> {
    device: &'a Device,
    commands: vk::CommandBuffer,
    job: &'a Job,
    objects: &'a Objects,
}

/// Orders everything before against everything after, the host included.
pub fn barrier(device: &Device, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier]) {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
    let memory = vk::MemoryBarrier::default()
        .src_access_mask(Access::MEMORY_WRITE)
        .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
    let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
    let flags = vk::DependencyFlags::empty();
    unsafe { device.cmd_pipeline_barrier(commands, before, after, flags, &[memory], &[], images) };
}

impl Recorder<'_> {
    fn barrier(&self, images: &[vk::ImageMemoryBarrier]) {
        barrier(self.device, self.commands, images);
    }

    fn prepare_images(&self) {
        let to_general = |image: &super::objects::Image| {
            vk::ImageMemoryBarrier::default()
                .image(image.handle)
                .subresource_range(image.whole)
                .new_layout(GENERAL)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        };
        self.barrier(&self.objects.images.iter().map(to_general).collect::<Vec<_>>());
    }

    fn copy_texels(&self, into_images: bool) {
        let images = self.job.images.iter().zip(&self.objects.images);
        for (wanted, image) in images.filter(|(wanted, _)| wanted.samples == 1) {
            let mut regions = Vec::new();
            let mut offset = 0;
            for level in 0..wanted.levels {
                let [width, height, depth] = wanted.level_extent(level);
                let layers = vk::ImageSubresourceLayers::default()
                    .aspect_mask(image.whole.aspect_mask)
                    .mip_level(level)
                    .layer_count(wanted.layers);
                regions.push(
                    vk::BufferImageCopy::default()
                        .buffer_offset(offset)
                        .image_subresource(layers)
                        .image_extent(vk::Extent3D { width, height, depth }),
                );
                offset += wanted.level_size(level) as u64;
            }
            let (buffer, image) = (self.objects.buffers[wanted.texels.0].handle, image.handle);
            let Self { device, commands, .. } = *self;
            unsafe {
                if into_images {
                    device.cmd_copy_buffer_to_image(commands, buffer, image, GENERAL, &regions);
                } else {
                    device.cmd_copy_image_to_buffer(commands, image, GENERAL, buffer, &regions);
                }
            }
        }
    }

    fn pass(&self, scope: &mut Scope, pass: &Pass) -> Result<()> {
        let Self { device, commands, job, objects } = *self;
        let stages = pass.stages.iter().fold(vk::ShaderStageFlags::empty(), |all, s| all | s.kind);
        let mut push = Vec::new();
        if let Some(id) = pass.push_constants {
            // SAFETY: nothing has been submitted yet.
            push = unsafe { objects.buffers[id.0].read() };
        }
        let layout = Layout::new(scope, objects, &pass.bindings, stages, push.len())?;
        let modules: Vec<Module> =
            pass.stages.iter().map(|stage| Module::new(scope, stage)).collect::<Result<_>>()?;
        let bind = |point, pipeline| unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            if !layout.sets.is_empty() {
                device.cmd_bind_descriptor_sets(
                    commands,
                    point,
                    layout.handle,
                    0,
                    &layout.sets,
                    &[],
                );
            }
            if !push.is_empty() {
                device.cmd_push_constants(commands, layout.handle, stages, 0, &push);
            }
        };
        match &pass.work {
            &Work::Dispatch([x, y, z]) => {
                let pipeline = pipeline::compute(scope, &modules[0], layout.handle)?;
                bind(vk::PipelineBindPoint::COMPUTE, pipeline);
                unsafe { device.cmd_dispatch(commands, x, y, z) };
                Ok(())
            }
            Work::Trace(trace) => {
                let (pipeline, tables) = rays::pipeline(scope, &modules, layout.handle, trace)?;
                bind(vk::PipelineBindPoint::RAY_TRACING_KHR, pipeline);
                rays::trace(scope.gpu, commands, &tables, trace.size)
            }
            Work::Draw(draw) => {
                let targets = Targets::new(scope, job, objects, draw)?;
                let pipeline = pipeline::graphics(
                    scope,
                    &modules,
                    layout.handle,
                    draw,
                    (targets.render_pass, draw.colour_count()),
                )?;
                bind(vk::PipelineBindPoint::GRAPHICS, pipeline);
                self.draw(scope.gpu, draw, &targets)
            }
        }
    }

    fn draw(&self, gpu: &Gpu, draw: &Draw, targets: &Targets) -> Result<()> {
        let Self { device, commands, objects, .. } = *self;
        let feedback = match &gpu.feedback {
            _ if draw.capture.is_empty() => None,
            Some(extension) => Some(extension.fp()),
            None => return unsupported("it on a device without transform feedback"),
        };
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(targets.render_pass)
            .framebuffer(targets.framebuffer)
            .render_area(targets.area);
        let (vertices, instances) = (&draw.vertices, &draw.instances);
        let (vertex_count, instance_count) = (draw.count(), instances.len() as u32);
        let (no_counters, no_offsets) = (std::ptr::null(), std::ptr::null());
        unsafe {
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            if let Some(id) = draw.vertex_buffer {
                device.cmd_bind_vertex_buffers(commands, 0, &[objects.buffers[id.0].handle], &[0]);
            }
            if let Some(calls) = feedback {
                for (&stream, id) in &draw.capture {
                    let (buffer, whole) = (objects.buffers[id.0].handle, vk::WHOLE_SIZE);
                    (calls.cmd_bind_transform_feedback_buffers_ext)(
                        commands, stream, 1, &buffer, &0, &whole,
                    );
                }
                (calls.cmd_begin_transform_feedback_ext)(commands, 0, 0, no_counters, no_offsets);
            }
            match (draw.source, &gpu.meshes) {
                (Source::Groups([x, y, z]), Some(calls)) => {
                    calls.cmd_draw_mesh_tasks(commands, x, y, z);
                }
                (Source::Groups(_), None) => {
                    return unsupported("it on a device without mesh shaders");
                }
                _ if let Some(indices) = &draw.indices => {
                    let buffer = objects.buffers[indices.buffer.0].handle;
                    let ty = if indices.size == 2 {
                        vk::IndexType::UINT16
                    } else {
                        vk::IndexType::UINT32
                    };
                    device.cmd_bind_index_buffer(commands, buffer, 0, ty);
                    let bases = (vertices.start.cast_signed(), instances.start);
                    device.cmd_draw_indexed(
                        commands,
                        vertex_count,
                        instance_count,
                        0,
                        bases.0,
                        bases.1,
                    );
                }
                _ => device.cmd_draw(
                    commands,
                    vertex_count,
                    instance_count,
                    vertices.start,
                    instances.start,
                ),
            }
            if let Some(calls) = feedback {
                (calls.cmd_end_transform_feedback_ext)(commands, 0, 0, no_counters, no_offsets);
            }
            device.cmd_end_render_pass(commands);
        }
        Ok(())
    }
}
