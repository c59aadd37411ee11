//! Steps 3 and 4: one source in, judged code and reflection out.

mod bindless;
mod constants;
mod isolation;
mod layouts;
mod meaning;
mod metal;
mod metal_stages;
mod metal_versions;
mod places;
mod shader;
