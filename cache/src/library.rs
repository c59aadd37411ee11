//! An open cache or archive.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use bake_interface::Target;

use crate::archive::{Archive, Layer};
#[cfg(feature = "connect")]
use crate::connection::{ConnectOptions, Connection};
use crate::folder::Folder;
use crate::live::Live;
use crate::lookup::Query;
use crate::used::UseLog;
use crate::{Error, Event, Key, Output, Shader};

/// The shaders of one bake, from a cache folder or an archive. A bake that runs later, or
/// meanwhile, does not disturb it until [`poll`](Self::poll) is called.
pub struct Library {
    source: Source,
    log: Option<UseLog>,
}

enum Source {
    Live(Box<Live>),
    Archive(Archive),
}

impl Library {
    /// Opens a `.bake` folder, or maps an archive from `bake pack`. It takes no lock, and writes nothing
    /// but requests for `bake watch --on-demand`.
    ///
    /// An open archive may be deleted or replaced by a rename, as `bake pack` does. It must not be
    /// written to or shortened; where that could happen, use [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let source = match path.is_file() {
            true => Source::Archive(Archive::new(Layer::map(path)?)?),
            false => {
                let mut folder = Folder::follow(path);
                Source::Live(Box::new(Live::new(folder.open()?, Box::new(folder))))
            }
        };
        Ok(Self { source, log: None })
    }

    /// Follows `bake watch --listen` at `HOST:PORT`, as [`open`](Self::open) follows a folder. It
    /// needs the feature `connect`. `token` is the watcher's `BAKE_LISTEN_TOKEN`, if it has one.
    ///
    /// Only this call waits for the network, until the watcher's shaders are in memory. If the
    /// watcher goes away later, the library keeps them and connects again by itself;
    /// [`poll`](Self::poll) gives [`Event::Failed`] meanwhile.
    ///
    /// ```no_run
    /// let library = bake_cache::Library::connect("127.0.0.1:7419", None)?;
    /// # Ok::<(), bake_cache::Error>(())
    /// ```
    #[cfg(feature = "connect")]
    pub fn connect(address: &str, token: Option<&str>) -> Result<Self, Error> {
        Self::connect_with(address, token, &ConnectOptions::default())
    }

    /// [`connect`](Self::connect), for some targets only, or with another time limit.
    #[cfg(feature = "connect")]
    pub fn connect_with(
        address: &str,
        token: Option<&str>,
        options: &ConnectOptions,
    ) -> Result<Self, Error> {
        let (bake, connection) = Connection::open(address, token, options)?;
        let live = Live::new(bake, Box::new(connection));
        Ok(Self { source: Source::Live(Box::new(live)), log: None })
    }

    /// For `bake-build`: opens the cache `built`, and moves to the cache `watched` at its next
    /// bake. Until then `watched` is ignored, because its shaders may be older than the program.
    #[doc(hidden)]
    pub fn open_until_baked(built: &str, watched: &str) -> Result<Self, Error> {
        let built = Folder::follow(built.as_ref()).open()?;
        let live = Live::new(built, Box::new(Folder::follow(watched.as_ref())));
        Ok(Self { source: Source::Live(Box::new(live)), log: None })
    }

    /// Opens an archive that is in memory, such as one from `include_bytes!`. It is not copied, and
    /// needs no alignment.
    pub fn from_bytes(archive: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, Error> {
        Ok(Self { source: Source::Archive(Archive::new(Layer::in_memory(archive)?)?), log: None })
    }

    /// Mounts a patch from `bake pack --base` on the archive or patch that it was made for, and
    /// unmounts any patches that were above that base. After an error the library is unchanged.
    pub fn mount(&mut self, patch: impl AsRef<Path>) -> Result<(), Error> {
        self.mount_layer(Layer::map(patch.as_ref())?)
    }

    /// [`mount`](Self::mount) for a patch that is in memory.
    pub fn mount_bytes(
        &mut self,
        patch: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.mount_layer(Layer::in_memory(patch)?)
    }

    #[cfg(feature = "write")]
    pub(crate) fn archive(&self) -> Result<&Archive, Error> {
        match &self.source {
            Source::Archive(archive) => Ok(archive),
            Source::Live(live) => Err(Error::NotAnArchive { path: live.bake.path.clone() }),
        }
    }

    fn mount_layer(&mut self, patch: Layer) -> Result<(), Error> {
        match &mut self.source {
            Source::Archive(archive) => archive.mount(patch),
            Source::Live(_) => Err(patch.base_error()),
        }
    }

    /// Moves on to the latest bake, and says what differs. Call it once a frame: when there is
    /// nothing new, it reads 48 bytes of one file. An archive never has anything new.
    ///
    /// All that changed since the last call comes in one [`Event::Changed`], and shaders that were
    /// handed out stay valid. The library does not move while the index cannot be opened. Nor does
    /// it move to a bake that has lost one of its outputs to an error: `bake watch` keeps the last
    /// good code of such an output, but a plain `bake` does not.
    ///
    /// ```no_run
    /// use bake_cache::{ChangeKind, Event, Library};
    ///
    /// let mut library = Library::open(".bake")?;
    /// for event in library.poll() {
    ///     match event {
    ///         Event::Changed { changes, .. } => {
    ///             let layouts_fit = changes.iter().all(|change| change.kind == ChangeKind::Code);
    ///             println!("{} outputs changed; layouts fit: {layouts_fit}", changes.len());
    ///         }
    ///         Event::Failed { diagnostics, .. } => eprintln!("{}", diagnostics[0]),
    ///         _ => {}
    ///     }
    /// }
    /// # Ok::<(), bake_cache::Error>(())
    /// ```
    pub fn poll(&mut self) -> Vec<Event> {
        match &mut self.source {
            Source::Live(live) => live.poll(),
            Source::Archive(_) => Vec::new(),
        }
    }

    /// Reads, checks and unpacks one output.
    ///
    /// `variant` pairs axes with values, in any order, and an axis that it leaves out has its
    /// default. `false` and `true` may be spelled so, or as `0` and `1`.
    pub fn find(
        &self,
        name: &str,
        entry: &str,
        variant: &[(&str, &str)],
        target: Target,
    ) -> Result<Shader, Error> {
        let query = Query { name, entry, variant, target, log: self.log.as_ref() };
        match &self.source {
            Source::Live(live) => live.find(&query),
            Source::Archive(archive) => archive.find(&query),
        }
    }

    /// [`find`](Self::find), by a key from [`include_shaders!`](crate::include_shaders).
    pub fn get<K: Key>(&self, key: K, target: Target) -> Result<Shader, Error> {
        self.find(K::NAME, K::ENTRY, &key.variant(), target)
    }

    /// As [`find`](Self::find), but a variant that is not baked yet is asked of
    /// `bake watch --on-demand`, and this gives `None` without waiting. [`poll`](Self::poll) later
    /// reports it as [`Added`](crate::ChangeKind::Added), or gives [`Event::RequestFailed`]. Asking
    /// again sends nothing, and an archive never gives `None`.
    ///
    /// ```no_run
    /// # use bake_cache::{Library, Target};
    /// # let library = Library::open(".bake")?;
    /// let shader = match library.request("pbr", "ps_main", &[("FOG", "1")], Target::Spirv)? {
    ///     Some(shader) => shader,
    ///     None => library.find("grey", "ps_main", &[], Target::Spirv)?,
    /// };
    /// # Ok::<(), bake_cache::Error>(())
    /// ```
    pub fn request(
        &self,
        name: &str,
        entry: &str,
        variant: &[(&str, &str)],
        target: Target,
    ) -> Result<Option<Shader>, Error> {
        let query = Query { name, entry, variant, target, log: self.log.as_ref() };
        match &self.source {
            Source::Live(live) => live.request(&query),
            Source::Archive(archive) => archive.find(&query).map(Some),
        }
    }

    /// [`request`](Self::request), by a key.
    pub fn request_key<K: Key>(&self, key: K, target: Target) -> Result<Option<Shader>, Error> {
        self.request(K::NAME, K::ENTRY, &key.variant(), target)
    }

    /// [`request`](Self::request), and then blocks until the output is there or has failed, or for
    /// `timeout`. To have many baked at once, request them all first.
    ///
    /// The library may move on to a later bake, and the next [`poll`](Self::poll) says what else
    /// has changed. So poll before the next draw.
    pub fn wait(
        &mut self,
        name: &str,
        entry: &str,
        variant: &[(&str, &str)],
        target: Target,
        timeout: Duration,
    ) -> Result<Shader, Error> {
        let query = Query { name, entry, variant, target, log: self.log.as_ref() };
        match &mut self.source {
            Source::Live(live) => live.wait(&query, timeout),
            Source::Archive(archive) => archive.find(&query),
        }
    }

    /// [`wait`](Self::wait), by a key.
    pub fn wait_key<K: Key>(
        &mut self,
        key: K,
        target: Target,
        timeout: Duration,
    ) -> Result<Shader, Error> {
        self.wait(K::NAME, K::ENTRY, &key.variant(), target, timeout)
    }

    /// Every output that [`find`](Self::find) can give, by name and then entry. Those in a damaged
    /// part of an archive are left out; [`verify`](Self::verify) says if there is one.
    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let outputs: Box<dyn Iterator<Item = Output<'_>> + Send> = match &self.source {
            Source::Live(live) => Box::new(live.bake.outputs()),
            Source::Archive(archive) => Box::new(archive.outputs()),
        };
        outputs
    }

    /// Checks every checksum now. Otherwise each part is checked when it is first read.
    pub fn verify(&self) -> Result<(), Error> {
        match &self.source {
            Source::Live(live) => live.bake.verify(),
            Source::Archive(archive) => archive.verify(),
        }
    }

    /// From now on, writes a line to `log` the first time that each variant is asked for.
    /// `bake pack --used` then keeps only those. If a line cannot be written, that look-up fails.
    ///
    /// ```no_run
    /// # let mut library = bake_cache::Library::open(".bake")?;
    /// library.record_use(std::fs::File::options().create(true).append(true).open("used.log")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn record_use(&mut self, log: impl Write + Send + 'static) {
        self.log = Some(UseLog::new(Box::new(log)));
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut library = f.debug_struct("Library");
        match &self.source {
            Source::Live(live) => library.field("index", &live.bake.path),
            Source::Archive(archive) => {
                let paths = archive.layers.iter().map(|layer| &layer.pages.path);
                library.field("archives", &Vec::from_iter(paths))
            }
        };
        library.finish_non_exhaustive()
    }
}
