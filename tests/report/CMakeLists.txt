# python_locate alone, for Python to call through ctypes.
file(GLOB python_sources CONFIGURE_DEPENDS ${preload}/stack/python*.c)
add_library(python_probe MODULE python_probe.c ${python_sources})
target_include_directories(python_probe PRIVATE ${preload})
target_link_libraries(python_probe PRIVATE kimgshim_core)
target_link_options(python_probe PRIVATE -Wl,--gc-sections)
set_target_properties(python_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
