# The subdirectories form a library, so that unit tests and fuzzers can link them.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS */*.c)
list(FILTER command_sources EXCLUDE REGEX "/common/inflate\\.c$")
add_library(kimgshim_commands STATIC ${command_sources})
target_include_directories(kimgshim_commands PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(kimgshim_commands PUBLIC kimgshim_core deps::archive Threads::Threads)
if(TARGET deps::inflater)
    target_sources(kimgshim_commands PRIVATE common/inflate.c)
    target_link_libraries(kimgshim_commands PUBLIC deps::inflater)
    # Only libarchive calls that file, and it comes later in the link.
    target_link_options(kimgshim_commands INTERFACE LINKER:--undefined=inflate)
endif()

add_executable(kimgshim main.c path.c run.c)
target_link_libraries(kimgshim PRIVATE kimgshim_commands)
target_link_options(kimgshim PRIVATE -Wl,--gc-sections -Wl,--build-id)
set_target_properties(kimgshim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
