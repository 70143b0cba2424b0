# Each fuzz_NAME.c is a libFuzzer target. They need clang, so scripts/fuzz builds them in a folder of their own.
if(NOT KIMGSHIM_FUZZ)
    return()
endif()

file(GLOB fuzz_support CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support STATIC ${fuzz_support} ${PROJECT_SOURCE_DIR}/shim/watch/python_lines.c)
target_link_libraries(fuzz_support PUBLIC kimgshim_commands)

add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE fuzz_support)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(fuzzers ${name})
endforeach()
