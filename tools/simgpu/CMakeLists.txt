file(GLOB simgpu_sources CONFIGURE_DEPENDS *.c)
add_library(simgpu MODULE ${simgpu_sources} ${PROJECT_SOURCE_DIR}/shim/core/image/sass.c)
target_include_directories(simgpu PRIVATE ${PROJECT_SOURCE_DIR}/shim/core)
target_compile_options(simgpu PRIVATE -fno-strict-aliasing)
target_link_libraries(simgpu PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Lazy binding would enter the loader while the lock is held.
target_link_options(simgpu PRIVATE LINKER:-z,now)
set_target_properties(simgpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# These two have NVIDIA's names. They get a directory of their own, which `simulate` puts on the search paths.
file(GLOB nvml_sources CONFIGURE_DEPENDS nvml/*.c)
file(GLOB smi_sources CONFIGURE_DEPENDS smi/*.c)
add_library(simgpu_nvml_objects OBJECT ${nvml_sources})
target_include_directories(simgpu_nvml_objects PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(simgpu_nvml_objects PUBLIC kimgshim_core)
target_link_options(simgpu_nvml_objects PUBLIC LINKER:--gc-sections,--as-needed)

add_library(simgpu_nvml SHARED $<TARGET_OBJECTS:simgpu_nvml_objects>)
target_link_libraries(simgpu_nvml PRIVATE kimgshim_core)
# Programs define functions of NVML's names that forward to this library, so its own calls must not reach those.
target_link_options(simgpu_nvml PRIVATE LINKER:--gc-sections,--as-needed,--no-undefined,-Bsymbolic)
# A wheel cannot hold a link, so the file has the name that programs open.
set_target_properties(simgpu_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml)

add_executable(simgpu_smi ${smi_sources})
target_link_libraries(simgpu_smi PRIVATE simgpu_nvml_objects)
set_target_properties(simgpu_smi PROPERTIES OUTPUT_NAME nvidia-smi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml)
