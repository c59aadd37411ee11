//! Records a job, submits it and waits.

use super::Gpu;
use super::com::{Allocator, CommandList, Fence, Interface};
use super::objects::{Buffer, Objects};
use super::pipeline::{Pipeline, topology};
use super::types::{Address, BufferRange, StreamOutputView};
use super::views::{self, Heap, HeapKind};
use crate::error::Result;
use crate::job::direct3d::{Argument, Descriptors, Pass};
use crate::job::{Draw, Job, Work};

const DIRECT: u32 = 0;

impl Gpu {
    /// Returns each buffer's bytes, as the pass left them. It waits for as long as that takes.
    pub fn execute(&self, job: &Job, pass: &Pass) -> Result<Vec<Vec<u8>>> {
        let pipeline = Pipeline::new(self, job, pass)?;
        let objects = Objects::new(&self.device, job)?;
        let heap = |kind, Descriptors { views, length }: &Descriptors| -> Result<Heap> {
            let heap = Heap::new(&self.device, kind, *length)?;
            for (&index, &view) in views {
                views::write(&self.device, job, &objects, view, heap.for_host(index))?;
            }
            Ok(heap)
        };
        let recorder = Recorder {
            gpu: self,
            objects: &objects,
            resources: heap(HeapKind::Resources, &pass.resources)?,
            samplers: heap(HeapKind::Samplers, &pass.samplers)?,
            colours: Heap::new(&self.device, HeapKind::Colours, 8)?,
            depths: Heap::new(&self.device, HeapKind::Depths, 1)?,
            filled_sizes: Buffer::new(&self.device, &[0; 32])?,
        };
        self.submit(0, |list| objects.textures.iter().for_each(|it| it.upload(list)))?;
        self.submit(pipeline.state.0.address(), |list| recorder.pass(list, &pipeline, pass))?;
        self.submit(0, |list| objects.textures.iter().for_each(|it| it.download(list)))?;
        Ok(unsafe { objects.read() })
    }

    fn submit(&self, state: Address, record: impl FnOnce(&CommandList)) -> Result<()> {
        let Self { device, queue, .. } = self;
        unsafe {
            let allocator = Allocator::create("a command allocator", |id, out| {
                device.CreateCommandAllocator(DIRECT, id, out)
            })?;
            let list = CommandList::create("a command list", |id, out| {
                device.CreateCommandList(0, DIRECT, allocator.0.address(), state, id, out)
            })?;
            record(&list);
            list.Close().check("record the commands")?;
            let fence = Fence::create("a fence", |id, out| device.CreateFence(0, 0, id, out))?;
            queue.ExecuteCommandLists(1, &list.0.address());
            queue.Signal(fence.0.address(), 1).check("signal a fence")?;
            // With no event to set, this blocks.
            fence.SetEventOnCompletion(1, 0).check("wait for the commands")
        }
    }
}

struct Recorder<'a> {
    gpu: &'a Gpu,
    objects: &'a Objects,
    resources: Heap,
    samplers: Heap,
    colours: Heap,
    depths: Heap,
    /// Stream output counts the bytes of each stream here.
    filled_sizes: Buffer,
}

impl Recorder<'_> {
    fn pass(&self, list: &CommandList, pipeline: &Pipeline, pass: &Pass) {
        use CommandList as List;
        let is_draw = matches!(pass.work, Work::Draw(_));
        macro_rules! either {
            ($graphics:ident, $compute:ident) => {
                if is_draw { List::$graphics } else { List::$compute }
            };
        }
        let set_root = either!(SetGraphicsRootSignature, SetComputeRootSignature);
        let set_constants = either!(SetGraphicsRoot32BitConstants, SetComputeRoot32BitConstants);
        let set_view = either!(SetGraphicsRootShaderResourceView, SetComputeRootShaderResourceView);
        let set_table = either!(SetGraphicsRootDescriptorTable, SetComputeRootDescriptorTable);
        let Self { resources, samplers, objects, .. } = self;
        unsafe {
            list.SetDescriptorHeaps(2, &[resources, samplers].map(|it| it.object.0.address()));
            set_root(list, pipeline.root.0.address());
            for (index, argument) in (0..).zip(&pass.arguments) {
                match *argument {
                    Argument::Constants(ref words) => {
                        set_constants(list, index, words.len() as u32, words.as_ptr(), 0);
                    }
                    Argument::Buffer(id) => set_view(list, index, objects.buffers[id.0].location),
                    Argument::Resources(at) => set_table(list, index, resources.for_shaders(at)),
                    Argument::Samplers(at) => set_table(list, index, samplers.for_shaders(at)),
                }
            }
            match pass.work {
                Work::Draw(ref draw) => self.draw(list, draw),
                Work::Dispatch([x, y, z]) => list.Dispatch(x, y, z),
                Work::Trace(_) => unreachable!("no rays are planned for Direct3D"),
            }
        }
    }

    fn draw(&self, list: &CommandList, draw: &Draw) {
        let Self { gpu: Gpu { device, .. }, objects, colours, depths, .. } = self;
        let texture = |index: usize| objects.textures[index].resource.0.address();
        let ([width, height], (vertices, instances)) =
            (draw.size.unwrap_or([1, 1]), (&draw.vertices, &draw.instances));
        let [x, y, across, down] = draw.viewport();
        unsafe {
            for (&location, image) in &draw.colours {
                device.CreateRenderTargetView(texture(image.0), 0, colours.for_host(location));
            }
            let depth = draw.depth.map(|image| {
                device.CreateDepthStencilView(texture(image.0), 0, depths.for_host(0));
                depths.for_host(0)
            });
            list.OMSetRenderTargets(draw.colour_count(), &colours.for_host(0), 1, depth.as_ref());
            list.RSSetViewports(1, &[x, y, across, down, 0.0, 1.0]);
            list.RSSetScissorRects(1, &[0, 0, width, height]);
            list.IASetPrimitiveTopology(topology(draw.source).1);
            if let Some(id) = draw.vertex_buffer {
                let Buffer { location, size, .. } = objects.buffers[id.0];
                let stride = 16 * draw.attributes.len() as u32;
                list.IASetVertexBuffers(0, 1, &BufferRange { location, size: size as u32, stride });
            }
            for (&stream, id) in &draw.capture {
                let Buffer { location, size, .. } = objects.buffers[id.0];
                let filled_size_location = self.filled_sizes.location + 8 * u64::from(stream);
                let view = StreamOutputView { location, size: size as u64, filled_size_location };
                list.SOSetTargets(stream, 1, &view);
            }
            let (vertex_count, instance_count) = (vertices.len() as u32, instances.len() as u32);
            list.DrawInstanced(vertex_count, instance_count, vertices.start, instances.start);
        }
    }
}
