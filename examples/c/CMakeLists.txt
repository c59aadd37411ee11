cmake_minimum_required(VERSION 3.21)
project(bake_example C)
set(CMAKE_C_STANDARD 11)

add_subdirectory(../../cache/c loader)
include(../../cmake/Bake.cmake)

bake_shaders(shaders PACK game.shaders HEADER shaders.h)
bake_shaders(patch CONFIG update.toml PACK patch.shaders ARGS --base game.shaders
    DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/game.shaders")
add_dependencies(patch shaders)

enable_testing()
find_program(VALGRIND valgrind)
if(VALGRIND)
    set(checker "${VALGRIND}" --error-exitcode=9 --leak-check=full)
endif()

foreach(loader loader loader_shared)
    add_executable(with_${loader} main.c)
    add_dependencies(with_${loader} shaders)
    target_include_directories(with_${loader} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
    target_link_libraries(with_${loader} PRIVATE bake::${loader})
    add_test(NAME ${loader} COMMAND ${checker} $<TARGET_FILE:with_${loader}> game.shaders patch.shaders)
endforeach()
