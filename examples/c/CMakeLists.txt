cmake_minimum_required(VERSION 3.20)
project(bake_example C)
set(CMAKE_C_STANDARD 11)

add_subdirectory(../../cache/c loader)
find_program(BAKE bake REQUIRED)

# bake knows what changed, and leaves a file alone if it would be the same. So it runs every time.
add_custom_target(shaders
    COMMAND "${BAKE}" pack --config "${CMAKE_CURRENT_SOURCE_DIR}/bake.toml" --cache cache
            -o game.shaders --header shaders.h
    COMMAND "${BAKE}" pack --config "${CMAKE_CURRENT_SOURCE_DIR}/update.toml" --cache cache
            -o patch.shaders --base game.shaders
    BYPRODUCTS game.shaders patch.shaders shaders.h
    VERBATIM)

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
