fn main() -> Result<(), bake_build::Error> {
    bake_build::Build::new("../../bake.toml").target(bake_build::Target::Spirv).run()
}
