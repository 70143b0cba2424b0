file(GLOB simgpu_sources CONFIGURE_DEPENDS *.c)
add_library(simgpu MODULE ${simgpu_sources})
target_compile_options(simgpu PRIVATE -fno-strict-aliasing)
target_link_libraries(simgpu PRIVATE Threads::Threads)
# Lazy binding would enter the loader while the lock is held.
target_link_options(simgpu PRIVATE LINKER:-z,now)
set_target_properties(simgpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
