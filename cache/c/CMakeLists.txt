# For add_subdirectory. It builds the loader with cargo, as bake::loader and bake::loader_shared.
cmake_minimum_required(VERSION 3.20)
project(bake_loader C)

find_program(CARGO cargo REQUIRED)
set(BAKE_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
option(BAKE_CONNECT "Build bake_library_connect" OFF)
set(built "${BAKE_CARGO_TARGET_DIR}/release")
set(static "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}bake_cache_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared "${built}/${CMAKE_SHARED_LIBRARY_PREFIX}bake_cache_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(import "${built}/bake_cache_c.dll.lib")

add_custom_target(bake_loader_cargo
    COMMAND "${CARGO}" build --release --target-dir "${BAKE_CARGO_TARGET_DIR}"
        "$<$<BOOL:${BAKE_CONNECT}>:--features=connect>"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    BYPRODUCTS "${static}" "${shared}" "${import}"
    COMMAND_EXPAND_LISTS VERBATIM)

add_library(bake::loader STATIC IMPORTED GLOBAL)
set_target_properties(bake::loader PROPERTIES IMPORTED_LOCATION "${static}")
if(WIN32)
    target_link_libraries(bake::loader INTERFACE ntdll userenv ws2_32)
else()
    find_package(Threads REQUIRED)
    target_link_libraries(bake::loader INTERFACE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} m)
endif()

add_library(bake::loader_shared SHARED IMPORTED GLOBAL)
set_target_properties(bake::loader_shared PROPERTIES
    IMPORTED_LOCATION "${shared}" IMPORTED_IMPLIB "${import}" IMPORTED_NO_SONAME TRUE)

foreach(library bake::loader bake::loader_shared)
    target_include_directories(${library} INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_compile_definitions(${library} INTERFACE $<$<BOOL:${BAKE_CONNECT}>:BAKE_CONNECT>)
    add_dependencies(${library} bake_loader_cargo)
endforeach()
