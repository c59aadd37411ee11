//! Holds a team's folder to a size, by removing the bundles that were used least recently.
//!
//! It takes no lock, since others may read and write meanwhile:
//!
//! 1. A reader has a listing that names a removed bundle. It compiles those jobs.
//! 2. A writer relies on a bundle that is then removed. The next writer finds it missing, and puts
//!    it back.
//! 3. A writer has uploaded a blob and not yet listed it. A new blob that nothing lists is spared.
//! 4. A writer changes a shelf while its listings are cut down here. Each adds its own listing and
//!    removes only those that it has read, so both stay.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::blob::{self, Digest, MOST_BYTES};
use super::folder::{self, blob_path, digest_of, if_there, last_use};
use super::shelf::{self, FORMAT, Listing};
use crate::outputs;

/// Longer than a writer takes from its first upload to its last listing.
const WRITING_TIME: Duration = Duration::from_secs(60 * 60);

/// The bytes of bake's own files in the folder.
pub struct Pruned {
    pub before: u64,
    pub after: u64,
    /// The first file that could not be removed, if the folder is then still too large.
    pub refusal: Option<(PathBuf, io::Error)>,
}

struct Stored {
    digest: Digest,
    size: u64,
    used: SystemTime,
}

struct Shelf {
    path: PathBuf,
    /// The listings that could be read, and what they hold together.
    digests: Vec<Digest>,
    listing: Listing,
}

pub fn prune(folder: &Path, keep: u64) -> io::Result<Pruned> {
    // A folder that is not there is most likely an unmounted share.
    fs::read_dir(folder)?;
    let root = &folder.join(FORMAT);
    let mut blobs = blobs(root)?;
    let (mut listings, mut shelves) = (HashSet::new(), Vec::new());
    for path in subfolders(&root.join("shelves"))?.into_iter().filter(|it| is_shelf(it)) {
        let digests = folder::listings_in(&path)?;
        shelves.push(Shelf::read(root, path, &digests)?);
        listings.extend(digests);
    }
    let listed = shelves.iter().flat_map(|shelf| &shelf.listing).map(|it| it.bundle);
    let listed = HashSet::<Digest>::from_iter(listed);
    let before = blobs.iter().map(|blob| blob.size).sum();

    let is_settled = |blob: &Stored| blob.used.elapsed().is_ok_and(|age| age > WRITING_TIME);
    blobs.retain(|it| {
        !listings.contains(&it.digest) && (listed.contains(&it.digest) || is_settled(it))
    });
    blobs.sort_by_key(|blob| (blob.used, blob.digest));
    let (mut size, mut removed, mut refusal) = (before, HashSet::new(), None);
    for blob in blobs {
        if size <= keep {
            break;
        }
        let path = blob_path(root, blob.digest);
        match if_there(fs::remove_file(&path)) {
            Ok(_) => {
                size -= blob.size;
                removed.insert(blob.digest);
            }
            Err(error) => _ = refusal.get_or_insert((path, error)),
        }
    }
    shelves.into_iter().try_for_each(|shelf| shelf.forget(root, &removed))?;
    let after = self::blobs(root)?.iter().map(|blob| blob.size).sum();
    Ok(Pruned { before, after, refusal: refusal.filter(|_| after > keep) })
}

impl Shelf {
    fn read(root: &Path, path: PathBuf, all: &[Digest]) -> io::Result<Self> {
        let (mut digests, mut listing) = (Vec::new(), Listing::new());
        for &digest in all.iter().filter(|digest| digest.size <= MOST_BYTES) {
            let bytes = folder::read(root, digest)?.filter(|bytes| Digest::of(bytes) == digest);
            if let Some(part) = bytes.and_then(|bytes| blob::unpack::<Listing>(&bytes)) {
                digests.push(digest);
                listing.extend(part);
            }
        }
        Ok(Self { path, digests, listing })
    }

    /// Readers try only a few bundles for a job, so they should not be sent to those that are gone.
    fn forget(mut self, root: &Path, removed: &HashSet<Digest>) -> io::Result<()> {
        if self.listing.extract_if(.., |listed| removed.contains(&listed.bundle)).count() == 0 {
            return Ok(());
        }
        let new = (!self.listing.is_empty()).then(|| blob::pack(&shelf::merge(self.listing)));
        new.iter().try_for_each(|it| outputs::replace(&blob_path(root, it.digest), &it.bytes))?;
        folder::relist(root, &self.path, new.map(|blob| blob.digest), &self.digests)
    }
}

fn is_shelf(path: &Path) -> bool {
    let numbers = path.file_name().and_then(|name| name.to_str()?.split_once('-'));
    numbers.is_some_and(|(shelf, part)| shelf.parse::<u8>().is_ok() && part.parse::<u128>().is_ok())
}

/// Links are left out, since bake makes none.
fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = if_there(fs::read_dir(folder))?.into_iter().flatten();
    let entries = entries.collect::<io::Result<Vec<_>>>()?.into_iter();
    Ok(entries
        .filter(|it| it.file_type().is_ok_and(|it| it.is_dir()))
        .map(|it| it.path())
        .collect())
}

/// The plain files that have the very name and place that bake gives a blob.
fn blobs(root: &Path) -> io::Result<Vec<Stored>> {
    let mut all = Vec::new();
    for folder in subfolders(&root.join("blobs"))? {
        for file in if_there(fs::read_dir(folder))?.into_iter().flatten() {
            let file = file?;
            let digest =
                digest_of(&file.file_name()).filter(|&it| blob_path(root, it) == file.path());
            if let Some(digest) = digest
                && let Some(found) = if_there(file.metadata())?.filter(fs::Metadata::is_file)
            {
                all.push(Stored { digest, size: found.len(), used: last_use(&found) });
            }
        }
    }
    Ok(all)
}
