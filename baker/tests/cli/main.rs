//! The `bake` binary, run in temporary folders.

mod auto_route;
mod budgets;
mod build_systems;
mod cache;
mod config;
mod conversion;
mod debugging;
#[cfg(feature = "listen")]
mod devices;
mod diagnostics;
mod direct3d;
mod export;
mod export_patterns;
mod game;
mod generated;
mod giving_way;
mod growth;
mod imports;
mod init;
mod init_from_log;
#[cfg(feature = "install")]
mod install;
mod layout;
mod limits;
#[cfg(unix)]
mod links;
mod manual;
mod metal;
mod metal_tessellation;
mod metallib;
#[cfg(feature = "install")]
mod missing_dxc;
mod mixed_routes;
mod model;
mod namesakes;
mod on_demand;
#[cfg(feature = "listen")]
mod on_demand_model;
mod overwriting;
mod pack;
mod pipelines;
mod plan;
mod privacy;
mod project;
mod reload;
mod remapping;
mod report;
mod route;
mod safety;
mod saved_files;
mod short_configs;
mod short_cuts;
mod show;
mod snapshots;
mod stand_ins;
mod systems;
mod upkeep;
mod used;
mod watch;
mod watcher;
#[cfg(windows)]
mod windows;
mod workers;
