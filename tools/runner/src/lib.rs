//! Runs baked shaders on Vulkan and returns their buffers and pixels.
