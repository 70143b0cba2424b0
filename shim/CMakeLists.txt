# Each folder is a layer that uses only those before it in this list:
#   base image verdict report | cuda watch hooks
# The first four know nothing of a running CUDA program, and also serve the command.

file(GLOB core_sources CONFIGURE_DEPENDS base/*.c image/*.c verdict/*.c report/*.c cuda/driver.c cuda/probe.c)
add_library(kimgshim_core STATIC ${core_sources})
target_include_directories(kimgshim_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kimgshim_core PUBLIC deps::uthash deps::zstd deps::lz4 deps::jansson ${CMAKE_DL_LIBS})
