//! Typed keys, with which the Rust compiler checks the names of shaders and variants.

/// One variant of one entry point. bake generates a type with this trait for each entry point.
pub trait Key {
    /// The shader's name.
    const NAME: &'static str;
    /// The entry point's name in the source.
    const ENTRY: &'static str;

    /// Every axis and its value.
    fn variant(&self) -> Vec<(&'static str, &'static str)>;
}

/// Declares the module that `bake-build` generated: `open()`, and the keys, table slots and buffer
/// layouts of each shader. Its name is `shaders`, unless the build script chose another.
///
/// ```ignore
/// bake_cache::include_shaders!(mod shaders);
///
/// let key = shaders::pbr::PsMain { skinned: true, ..Default::default() };
/// let shader = shaders::open()?.get(key, bake_cache::Target::Spirv)?;
/// ```
#[macro_export]
macro_rules! include_shaders {
    ($visibility:vis mod $name:ident) => {
        /// The shaders that the build script baked.
        $visibility mod $name {
            include!(concat!(env!("OUT_DIR"), "/bake/", stringify!($name), "/mod.rs"));
        }
    };
}
