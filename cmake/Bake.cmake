# bake_shaders(NAME {EXPORT FOLDER | PACK FILE} [CONFIG FILE] [HEADER FILE] [ARGS FLAG...] [DEPENDS FILE...])
#
# Adds the target NAME, which runs bake whenever something that it read has changed. CONFIG is
# bake.toml by default, and starts at the current source folder. The other paths start at the
# current build folder, which also holds the cache. Set BAKE if the program is not on the PATH.

cmake_minimum_required(VERSION 3.21)
include_guard()
find_program(BAKE bake REQUIRED)

function(bake_shaders name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "CONFIG;EXPORT;PACK;HEADER" "ARGS;DEPENDS")
    if(ARG_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "bake_shaders(${name}) does not take ${ARG_UNPARSED_ARGUMENTS}")
    elseif(DEFINED ARG_EXPORT AND NOT DEFINED ARG_PACK)
        set(command export "${ARG_EXPORT}")
    elseif(DEFINED ARG_PACK AND NOT DEFINED ARG_EXPORT)
        set(command pack --output "${ARG_PACK}")
    else()
        message(FATAL_ERROR "bake_shaders(${name}) needs either EXPORT FOLDER or PACK FILE")
    endif()
    if(DEFINED ARG_HEADER)
        list(APPEND command --header "${ARG_HEADER}")
    endif()
    if(NOT DEFINED ARG_CONFIG)
        set(ARG_CONFIG bake.toml)
    endif()
    cmake_path(ABSOLUTE_PATH ARG_CONFIG)

    set(own "${CMAKE_CURRENT_BINARY_DIR}/${name}.bake")
    add_custom_command(OUTPUT "${own}/stamp"
        COMMAND "${BAKE}" ${command} --config "${ARG_CONFIG}" --cache "${own}/cache"
                --depfile "${own}/inputs.d" --stamp "${own}/stamp" --message-format=short ${ARG_ARGS}
        DEPENDS "${ARG_CONFIG}" ${ARG_DEPENDS}
        DEPFILE "${own}/inputs.d"
        COMMENT "Baking ${name}"
        VERBATIM)
    # If the bake's own step had an output that stayed as it was, ninja would run it a second time.
    add_custom_command(OUTPUT "${own}/done"
        COMMAND "${CMAKE_COMMAND}" -E touch "${own}/done"
        BYPRODUCTS ${ARG_PACK} ${ARG_HEADER}
        DEPENDS "${own}/stamp"
        COMMENT "Baked ${name}"
        VERBATIM)
    add_custom_target(${name} ALL DEPENDS "${own}/done")
endfunction()
