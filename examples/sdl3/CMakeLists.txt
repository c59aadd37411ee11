cmake_minimum_required(VERSION 3.20)
project(bake_sdl3_example C)
set(CMAKE_C_STANDARD 11)

add_subdirectory(../../cache/c loader)
find_package(SDL3 REQUIRED CONFIG)
find_program(BAKE bake REQUIRED)

add_custom_target(shaders ALL
    COMMAND "${BAKE}" pack --config "${CMAKE_CURRENT_SOURCE_DIR}/bake.toml" --cache cache -o game.shaders
    BYPRODUCTS game.shaders
    VERBATIM)

add_executable(picture main.c)
target_link_libraries(picture PRIVATE bake::loader SDL3::SDL3)
