//! Why a test that runs on Linux does not run under Wine. A test that only lacks a judge is not here.

const EXCUSES: &[(&str, &[&str])] = &[
    ("They run shaders on Vulkan, and lavapipe is fetched only for Linux", &["execution::"]),
    (
        "They run cargo or a C compiler, which are fetched only for Linux",
        &[
            "build_script::a_debug_build_follows_the_watcher_but_not_an_old_bake",
            "build_script::a_header_that_appears_shadows_another",
            "build_script::a_mac_s_metal_library_is_not_embedded_for_another_system",
            "build_script::another_version_of_bake_is_refused",
            "build_script::cargo_bakes_again_just_when_something_changed",
            "build_script::diagnostics_become_cargo_s",
            "build_script::generated::rust_gets_keys_slots_and_layouts",
            "build_script::keys_request_the_variants_that_a_build_on_demand_lacks",
            "build_script::targets_follow_the_system",
            "sdl::example::sdl3_draws_the_picture_from_glsl_and_from_hlsl",
        ],
    ),
    (
        "They make symbolic links, which Wine 10 cannot",
        &[
            "bake_cache::write::packs::tests::an_old_pack_that_goes_after_it_was_listed_is_no_damage",
            "cli::build_systems::make_and_ninja_rest_whatever_the_folder_is_called",
            "cli::links::an_output_is_written_through_a_link",
            "cli::links::the_watcher_follows_a_swap_above_a_linked_folder",
            "cli::links::two_dots_below_a_linked_folder_lead_where_the_system_goes",
            "cli::saved_files::links_lead_to_one_file_and_to_its_own_neighbours",
            "cli::watch::each_link_on_the_way_to_a_header_is_followed",
        ],
    ),
    (
        "They stop a watcher with Unix's SIGINT",
        &[
            "cli::devices::following::ctrl_c_ends_a_watcher_that_has_games_and_half_open_sockets",
            "cli::short_cuts::a_save_reaches_the_game_ahead_of_the_round_that_counts_it",
            "cli::short_cuts::a_step_that_times_out_ahead_of_its_round_is_not_waited_for_twice",
            "cli::workers::ctrl_c_stops_a_watcher_and_its_workers",
        ],
    ),
    (
        "They use Unix's modes, named pipes, devices, limits or library path",
        &[
            "bake_cache::write::disk::tests::a_file_that_cannot_be_synced_is_no_fault",
            "cli::links::a_pipe_is_written_to_and_stays",
            "cli::links::a_replaced_file_keeps_its_mode",
            "cli::overwriting::a_failed_write_is_an_error",
            "cli::safety::a_full_disk_is_named_and_leaves_the_last_state",
            "cli::safety::a_read_only_folder_is_named",
            "cli::systems::a_validator_that_dxc_finds_by_itself_is_not_used",
            "cli::systems::every_command_fits_a_main_stack_of_half_a_mebibyte",
            "remote::faults::a_share_that_hangs",
        ],
    ),
    (
        "Their stand-in for a GPU's driver is a shell script",
        &[
            "cli::budgets::every_variant_keeps_its_shaders_budget_for_registers_or_else_the_projects",
            "cli::report::a_driver_that_crashes_or_hangs_costs_one_module",
        ],
    ),
    (
        "Windows deletes no folder in which a program is working",
        &["cli::watch::a_project_folder_that_is_replaced_is_followed"],
    ),
    (
        "Only on Linux does the watcher follow a file's other hard links",
        &["cli::links::the_watcher_follows_an_edit_through_a_hard_link"],
    ),
];

/// A name that ends in `::` stands for every test below it.
pub fn find(test: &str) -> Option<&'static str> {
    let covers = |name: &&str| test == *name || name.ends_with("::") && test.starts_with(name);
    EXCUSES.iter().find(|(_, names)| names.iter().any(covers)).map(|(reason, _)| *reason)
}
