//! HLSL means on every target what DXC's own DXIL means. Each input is a folder of `cases/`.

mod case;
mod graphics;
mod intrinsics;
mod language;
mod outputs;
mod precision;
mod resources;
