//! Debug information apart from its shader, as the PDB that PIX and RenderDoc look for.
//!
//! A PDB is a multi-stream file. Stream 1 holds the shader's hash, and stream 5 a container with
//! the debug parts. It is laid out in blocks:
//!
//! ```text
//! header | 2 free-block maps | the directory's block numbers | the directory | each stream
//! ```

use super::Bytes;

const MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0";
const BLOCK_SIZE: u32 = 512;

/// A PDB, and the name that its shader's container gives.
pub struct Symbols {
    pub name: String,
    pub pdb: Vec<u8>,
}

pub fn is_pdb(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn pdb_name(hash: &[u8; 16]) -> String {
    format!("{:032x}.pdb", u128::from_be_bytes(*hash))
}

/// The `ILDN` part, which names the PDB.
pub fn name_part(hash: &[u8; 16]) -> Vec<u8> {
    let (mut part, name) = (Bytes::default(), pdb_name(hash));
    part.words([(name.len() as u32) << 16]);
    part.text(&name);
    part.align();
    part.0
}

pub fn pdb(hash: &[u8; 16], container: &[u8]) -> Vec<u8> {
    const VISUAL_C_7: u32 = 20_000_404;
    let mut identity = Bytes::default();
    let (time, age) = (0, 1);
    identity.words([VISUAL_C_7, time, age]);
    identity.0.extend(hash);
    // No stream has a name, so their hash table is empty, with room for one.
    identity.words([0, 0, 1, 0, 0, 0, 0]);
    multi_stream_file(&[&[], &identity.0, &[], &[], &[], container])
}

fn multi_stream_file(streams: &[&[u8]]) -> Vec<u8> {
    const FREE_MAP: u32 = 1;
    const DIRECTORY_MAP: u32 = 3;
    let blocks = |size: u32| size.div_ceil(BLOCK_SIZE);
    let sizes = Vec::from_iter(streams.iter().map(|stream| stream.len() as u32));
    let data_blocks: u32 = sizes.iter().copied().map(blocks).sum();
    let directory_size = 4 * (1 + sizes.len() as u32 + data_blocks);
    let first_of_directory = DIRECTORY_MAP + blocks(4 * blocks(directory_size));
    let first_of_data = first_of_directory + blocks(directory_size);
    let end = first_of_data + data_blocks;

    let mut file = Bytes(MAGIC.into());
    let move_to = |file: &mut Bytes, block: u32| file.0.resize((block * BLOCK_SIZE) as usize, 0);
    file.words([BLOCK_SIZE, FREE_MAP, end, directory_size, 0, DIRECTORY_MAP]);
    move_to(&mut file, DIRECTORY_MAP);
    file.words(first_of_directory..first_of_data);
    move_to(&mut file, first_of_directory);
    file.words([sizes.len() as u32].into_iter().chain(sizes).chain(first_of_data..end));
    for stream in streams.iter().chain([&&[][..]]) {
        let next = blocks(file.len());
        move_to(&mut file, next);
        file.0.extend(*stream);
    }
    file.0
}
