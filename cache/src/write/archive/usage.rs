//! Where the bytes of an open archive go.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::archive::Archive;
use crate::format::archive::{BundleLine, Codec, Row};
use crate::{Error, Library, Output, Target};

/// Each distinct code blob and reflection, with `dictionaries`, `index` and `other`, adds up to `total`.
pub struct Usage<'a> {
    /// In the order of [`Library::outputs`].
    pub outputs: Vec<OutputUsage<'a>>,
    /// The dictionaries, less what is counted for the outputs that lie in them.
    pub dictionaries: u64,
    /// Names, rows, headers and checksums.
    pub index: u64,
    /// Blobs that a patch hides, and what rounding leaves over.
    pub other: u64,
    /// The size of the archive and its mounted patches.
    pub total: u64,
}

/// What one output takes.
pub struct OutputUsage<'a> {
    /// Its shader, entry point, variant and target.
    pub output: Output<'a>,
    /// Its code.
    pub code: Stored,
    /// Its reflection, as JSON.
    pub reflection: Stored,
}

/// Code or a reflection, which several outputs may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The same for all outputs that share it, and for no others in this library.
    pub id: (u64, u64),
    /// Its size when unpacked.
    pub size: u64,
    /// Its bytes in the file. What is compressed together shares those bytes by size.
    pub bytes: u64,
}

impl<'a> Usage<'a> {
    /// Reads the tables and the blobs' headers, and unpacks no code. A cache folder is refused.
    pub fn of(library: &'a Library) -> Result<Self, Error> {
        let archive = library.archive()?;
        archive.verify()?;
        let (mut outputs, mut bundles) = (Vec::new(), HashMap::new());
        for names in archive.names() {
            let Some(stack) = archive.stack(names)? else { continue };
            let mut targets = Vec::from_iter(stack.targets().flat_map(str::parse::<Target>));
            targets.sort();
            for target in targets {
                for (variant, row) in stack.rows(target.name())? {
                    let Row::Baked { code, reflection } = row else { continue };
                    outputs.push(OutputUsage {
                        output: stack.output(target, variant),
                        code: blob(archive, code)?.0,
                        reflection: line(archive, reflection, &mut bundles)?,
                    });
                }
            }
        }

        let blobs = outputs.iter().flat_map(|it| [it.code, it.reflection]);
        let blobs: u64 =
            HashMap::<_, _>::from_iter(blobs.map(|it| (it.id, it.bytes))).values().sum();
        let mut dictionaries = 0;
        for &(_, address) in &archive.layers[0].tables.dictionaries {
            dictionaries += blob(archive, address)?.0.bytes;
        }
        let addresses = outputs.iter().flat_map(|it| [it.code.id.0, it.reflection.id.0]);
        for address in HashSet::<_>::from_iter(addresses) {
            dictionaries -= blob(archive, address)?.1.min(dictionaries);
        }
        let total = archive.layers.iter().map(|layer| layer.pages.file_size()).sum();
        let data: u64 = archive.layers.iter().map(|layer| layer.tables.data.length).sum();
        let other = data.saturating_sub(blobs + dictionaries);
        Ok(Self { outputs, dictionaries, index: total - data, other, total })
    }
}

/// A blob, and how many of its bytes are its share of a dictionary's.
fn blob(archive: &Archive, address: u64) -> Result<(Stored, u64), Error> {
    let (header, first) = (archive.header(address)?, &archive.layers[0]);
    let mut share = 0;
    if let Codec::Within(number, _) = header.codec {
        let dictionary = first.tables.dictionaries.get(usize::from(number));
        let whole = archive.header(dictionary.ok_or_else(|| first.pages.damaged())?.1)?;
        let form_size = u64::from(header.form_size.min(whole.form_size));
        share = u64::from(whole.stored_size) * form_size / u64::from(whole.form_size.max(1));
    }
    let own = header.bytes(first.pages.format).len() as u64 + u64::from(header.stored_size);
    Ok((Stored { id: (address, 0), size: header.size.into(), bytes: own + share }, share))
}

/// `bundles` keeps the length of each line of the bundles that were read.
fn line(
    archive: &Archive,
    BundleLine { bundle, number }: BundleLine,
    bundles: &mut HashMap<u64, Vec<usize>>,
) -> Result<Stored, Error> {
    let whole = blob(archive, bundle)?.0;
    if let Entry::Vacant(vacant) = bundles.entry(bundle) {
        let text = archive.bundle(bundle)?;
        vacant.insert(text.split(|&byte| byte == b'\n').map(<[u8]>::len).collect());
    }
    let size =
        bundles[&bundle].get(number as usize).ok_or_else(|| archive.top().pages.damaged())?;
    let size = *size as u64;
    Ok(Stored { id: (bundle, number), size, bytes: whole.bytes * size / whole.size.max(1) })
}
