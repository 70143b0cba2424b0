# Each folder is a layer that uses only those before it in this list:
#   base image verdict report | cuda watch hooks
# The first four know nothing of a running CUDA program, and also serve the command.

file(GLOB core_sources CONFIGURE_DEPENDS base/*.c image/*.c verdict/*.c report/*.c cuda/driver.c cuda/probe.c)
add_library(kimgshim_core STATIC ${core_sources})
target_include_directories(kimgshim_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kimgshim_core PUBLIC deps::uthash deps::zstd deps::lz4 deps::jansson ${CMAKE_DL_LIBS})

file(GLOB shim_sources CONFIGURE_DEPENDS cuda/*.c watch/*.c hooks/*.c hooks/*.S)
list(FILTER shim_sources EXCLUDE REGEX "cuda/(driver|probe)\\.c$")
set(KIMGSHIM_SHIM_SOURCES ${shim_sources} CACHE INTERNAL "")
set(KIMGSHIM_CORE_SOURCES ${core_sources} CACHE INTERNAL "")

# The tests link variants of the shim in the same way.
function(link_as_shim target)
    set(exports ${PROJECT_SOURCE_DIR}/shim/hooks/exports.map)
    # The whole archive, so that a name defined in two layers is an error and not a silent choice.
    target_link_libraries(${target} PRIVATE -Wl,--whole-archive $<TARGET_FILE:kimgshim_core> -Wl,--no-whole-archive
                          kimgshim_core Threads::Threads)
    # nodelete: we hand out pointers to our code, and leave handlers behind.
    target_link_options(${target} PRIVATE -static-libgcc
        LINKER:--version-script=${exports},--wrap=stdin,--gc-sections,--no-undefined,--as-needed,-z,nodelete,-z,noexecstack)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME kimgshim LINK_DEPENDS ${exports})
endfunction()

add_library(kimgshim_objects OBJECT ${shim_sources})
target_link_libraries(kimgshim_objects PRIVATE kimgshim_core)

add_library(kimgshim_shim SHARED $<TARGET_OBJECTS:kimgshim_objects>)
link_as_shim(kimgshim_shim)
set_target_properties(kimgshim_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
