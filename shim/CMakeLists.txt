# core/ is linked into both the library and the command. preload/ is only in the library.
# docs/contributing.md lists their directories, in the order in which they may use each other.

file(GLOB core_sources CONFIGURE_DEPENDS core/*/*.c)
add_library(kimgshim_core STATIC ${core_sources})
target_include_directories(kimgshim_core PUBLIC core)
target_link_libraries(kimgshim_core PUBLIC deps::uthash deps::zstd deps::lz4 deps::jansson deps::demangler
                      ${CMAKE_DL_LIBS})

file(GLOB preload_sources CONFIGURE_DEPENDS preload/*/*.[cS])
add_library(kimgshim_preload OBJECT ${preload_sources})
target_include_directories(kimgshim_preload PRIVATE preload)
target_link_libraries(kimgshim_preload PRIVATE kimgshim_core)

# The tests link variants of the shim in the same way.
function(link_as_shim target)
    set(exports ${PROJECT_SOURCE_DIR}/shim/preload/hooks/exports.map)
    # The whole archive is linked, so that a name defined in both core/ and preload/ is an error.
    target_link_libraries(${target} PRIVATE -Wl,--whole-archive $<TARGET_FILE:kimgshim_core> -Wl,--no-whole-archive
                          kimgshim_core Threads::Threads)
    # nodelete keeps the library loaded, because the program holds pointers to its wrappers and handlers.
    # Sorting puts the small variables on one page, which saves every process page faults at start-up.
    target_link_options(${target} PRIVATE -static-libgcc LINKER:--sort-section=alignment
        LINKER:--version-script=${exports},--wrap=stdin,--gc-sections,--no-undefined,--as-needed,-z,nodelete,-z,noexecstack)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME kimgshim LINK_DEPENDS ${exports})
endfunction()

add_library(kimgshim_shim SHARED $<TARGET_OBJECTS:kimgshim_preload>)
link_as_shim(kimgshim_shim)
set_target_properties(kimgshim_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
