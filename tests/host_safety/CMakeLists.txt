# A shim whose allocations can be counted and refused.
add_library(shim_failing_allocator SHARED $<TARGET_OBJECTS:kimgshim_preload> failing_allocator.c)
link_as_shim(shim_failing_allocator)
target_link_options(shim_failing_allocator PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
set_target_properties(shim_failing_allocator PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/failing_allocator)

# A shim under ThreadSanitizer. The sanitizer calls dlsym before it can run instrumented code, so the files that
# implement dlsym are not instrumented.
file(GLOB sanitized CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shim/*/*/*.[cS])
set(plain ${preload}/hooks/dlfcn.c ${preload}/hooks/trampolines.c
          ${PROJECT_SOURCE_DIR}/shim/core/base/dynamic.c)
list(REMOVE_ITEM sanitized ${plain})
set_source_files_properties(${sanitized} PROPERTIES COMPILE_OPTIONS "-fsanitize=thread;-O1")
add_library(shim_tsan SHARED ${sanitized} ${plain})
target_include_directories(shim_tsan PRIVATE ${PROJECT_SOURCE_DIR}/shim/core ${preload})
target_link_libraries(shim_tsan PRIVATE deps::uthash deps::zstd deps::lz4 deps::jansson deps::demangler
                      Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(shim_tsan PRIVATE -fsanitize=thread -static-libgcc
                    LINKER:--version-script=${preload}/hooks/exports.map,--wrap=stdin)
set_target_properties(shim_tsan PROPERTIES OUTPUT_NAME kimgshim LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tsan)
