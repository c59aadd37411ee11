//! Recording and running passes.

use anyhow::Result;
use ash::{Device, vk};

use super::{Arena, Image};

/// A pipeline with all that it reads.
pub struct Bound {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub sets: Vec<vk::DescriptorSet>,
    pub push_constants: Vec<u8>,
    pub push_stages: vk::ShaderStageFlags,
}

#[derive(Clone, Copy)]
pub enum Geometry {
    /// Three vertices with no buffer.
    Triangle,
    Mesh {
        vertices: vk::Buffer,
        indices: vk::Buffer,
        count: u32,
    },
}

pub struct Draw {
    pub bound: Bound,
    pub geometry: Geometry,
}

pub enum Pass {
    Dispatch { bound: Bound, groups: [u32; 3] },
    Draw { colour: Option<Image>, depth: Option<Image>, draws: Vec<Draw> },
}

// SAFETY, for each block below: handles come from this arena, and the commands are being recorded.
impl Arena<'_> {
    /// Runs the passes in order, and waits for them.
    pub fn run(&self, passes: &[Pass]) -> Result<()> {
        self.submit(|commands| {
            for pass in passes {
                match pass {
                    Pass::Dispatch { bound, groups: [x, y, z] } => {
                        self.bind(commands, vk::PipelineBindPoint::COMPUTE, bound);
                        unsafe { self.device().cmd_dispatch(commands, *x, *y, *z) };
                    }
                    Pass::Draw { colour, depth, draws } => {
                        self.render(commands, *colour, *depth, draws);
                    }
                }
                self.barrier(commands);
            }
        })
    }

    pub(super) fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let (device, family) = (self.device(), self.gpu.queue_family);
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.own(pool, Device::destroy_command_pool))
                .command_buffer_count(1);
            let buffers = device.allocate_command_buffers(&info)?;

            device.begin_command_buffer(buffers[0], &vk::CommandBufferBeginInfo::default())?;
            record(buffers[0]);
            self.barrier(buffers[0]);
            device.end_command_buffer(buffers[0])?;

            let queue = device.get_device_queue(family, 0);
            let submission = vk::SubmitInfo::default().command_buffers(&buffers);
            device.queue_submit(queue, &[submission], vk::Fence::null())?;
            Ok(device.queue_wait_idle(queue)?)
        }
    }

    fn barrier(&self, commands: vk::CommandBuffer) {
        type Stages = vk::PipelineStageFlags2;
        type Access = vk::AccessFlags2;
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(Stages::ALL_COMMANDS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_stage_mask(Stages::ALL_COMMANDS | Stages::HOST)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let dependency = vk::DependencyInfo::default().memory_barriers(&barriers);
        unsafe { self.device().cmd_pipeline_barrier2(commands, &dependency) }
    }

    fn render(
        &self,
        commands: vk::CommandBuffer,
        colour: Option<Image>,
        depth: Option<Image>,
        draws: &[Draw],
    ) {
        let Some([width, height]) = colour.or(depth).map(|image| image.shape.size) else { return };
        let area = vk::Rect2D::from(vk::Extent2D { width, height });
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32);
        let attachment = |image: Image| {
            vk::RenderingAttachmentInfo::default()
                .image_view(image.view)
                .image_layout(vk::ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
        };
        let depth_stencil = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        let farthest = vk::ClearValue { depth_stencil };
        let colour = colour.map(attachment);
        let depth = depth.map(|image| attachment(image).clear_value(farthest));
        let mut info = vk::RenderingInfo::default()
            .render_area(area)
            .layer_count(1)
            .color_attachments(colour.as_slice());
        if let Some(depth) = &depth {
            info = info.depth_attachment(depth);
        }

        let device = self.device();
        unsafe {
            device.cmd_begin_rendering(commands, &info);
            device.cmd_set_viewport(commands, 0, &[viewport.max_depth(1.0)]);
            device.cmd_set_scissor(commands, 0, &[area]);
            for Draw { bound, geometry } in draws {
                self.bind(commands, vk::PipelineBindPoint::GRAPHICS, bound);
                match *geometry {
                    Geometry::Triangle => device.cmd_draw(commands, 3, 1, 0, 0),
                    Geometry::Mesh { vertices, indices, count } => {
                        device.cmd_bind_vertex_buffers(commands, 0, &[vertices], &[0]);
                        device.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT32);
                        device.cmd_draw_indexed(commands, count, 1, 0, 0, 0);
                    }
                }
            }
            device.cmd_end_rendering(commands);
        }
    }

    fn bind(&self, commands: vk::CommandBuffer, point: vk::PipelineBindPoint, bound: &Bound) {
        let Bound { pipeline, layout, sets, push_constants, push_stages } = bound;
        let device = self.device();
        unsafe {
            device.cmd_bind_pipeline(commands, point, *pipeline);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, point, *layout, 0, sets, &[]);
            }
            if !push_constants.is_empty() {
                device.cmd_push_constants(commands, *layout, *push_stages, 0, push_constants);
            }
        }
    }
}
