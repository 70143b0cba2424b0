# A shim whose allocations can be counted and refused.
add_library(shim_rationed SHARED $<TARGET_OBJECTS:kimgshim_objects> ration.c)
link_as_shim(shim_rationed)
target_link_options(shim_rationed PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
set_target_properties(shim_rationed PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/rationed)

# A shim under ThreadSanitizer. The sanitizer finds libc through dlsym before it can run any code that it has marked.
set(sanitized ${KIMGSHIM_SHIM_SOURCES} ${KIMGSHIM_CORE_SOURCES})
set(before_the_sanitizer "/(hooks/(loader|next|hand_out)|base/dynamic)\\.c$")
set(plain ${sanitized})
list(FILTER plain INCLUDE REGEX ${before_the_sanitizer})
list(FILTER sanitized EXCLUDE REGEX ${before_the_sanitizer})
set_source_files_properties(${sanitized} PROPERTIES COMPILE_OPTIONS "-fsanitize=thread;-O1")
add_library(shim_tsan SHARED ${sanitized} ${plain})
target_include_directories(shim_tsan PRIVATE ${PROJECT_SOURCE_DIR}/shim)
target_link_libraries(shim_tsan PRIVATE deps::uthash deps::zstd deps::lz4 deps::jansson Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(shim_tsan PRIVATE -fsanitize=thread -static-libgcc
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/shim/hooks/exports.map,--wrap=stdin)
set_target_properties(shim_tsan PROPERTIES OUTPUT_NAME kimgshim LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tsan)
