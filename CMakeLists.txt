cmake_minimum_required(VERSION 3.16)
project(kimgshim VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Names the library, kernel and architecture behind CUDA's \"no kernel image\" error")

option(KIMGSHIM_TESTS "Build the tests (scripts/test sets this)" OFF)
option(KIMGSHIM_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE KIMGSHIM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wvla -ffunction-sections -fdata-sections
                    $<$<BOOL:${KIMGSHIM_WERROR}>:-Werror>)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/scripts/cmake)
include(Dependencies)

add_subdirectory(shim)
add_subdirectory(tools/kimgshim)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_subdirectory(tools/simgpu)
endif()

include(Install)

if(KIMGSHIM_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
