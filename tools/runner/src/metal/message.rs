//! What a running shader asks of the runner. `host.h` in the stand-in library declares the same.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[expect(dead_code, reason = "only the shader makes them")]
pub enum Call {
    Buffer,
    Texture,
    Sampler,
    Input,
    Output,
    Meet,
    Barrier,
    Discard,
    IsHelper,
    Sample,
    Gather,
    Lod,
    Read,
    Write,
    Size,
    Overflow,
    Misaligned,
    DivideByZero,
    PartOfAQuad,
}

/// What chooses a sample's level of detail.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[expect(dead_code, reason = "only the shader makes them")]
pub enum Detail {
    Level,
    Gradients,
    /// The gradients of a quad that some lanes have left.
    Unknown,
}

/// Four floats or integers of 32 bits.
pub type Words = [u32; 4];

#[repr(C)]
pub struct Message {
    pub call: Call,
    /// An argument, a port, a level, a sample or a gathered channel.
    pub index: u32,
    /// A texture, or the size of a buffer's type. A reply that is one number comes back here.
    pub resource: u64,
    pub sampler: u64,
    pub value: Words,
    /// Vulkan's type of view, or 7 for a buffer, plus 8 if there are several samples.
    pub shape: u32,
    /// 0 for texels of floats, 1 for signed integers and 2 for unsigned ones.
    pub number: u32,
    pub compares: u32,
    pub layer: u32,
    pub texel: [u32; 3],
    pub offset: [i32; 3],
    pub detail: Detail,
    pub coordinate: [f32; 3],
    pub gradients: [[f32; 3]; 2],
    /// The level, or a bias to that of the gradients.
    pub lod: f32,
    pub least_lod: f32,
    pub reference: f32,
    depth: u32,
    returns: [u64; 32],
}

impl Message {
    /// Where a waiting lane is in the code: its return addresses, from the outermost call in.
    pub fn place(&self) -> impl Iterator<Item = &u64> {
        self.returns[..self.depth as usize].iter().rev()
    }
}
