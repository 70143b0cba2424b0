# unit/test_*.c are cmocka programs. Every other directory holds pytest files, and its name is their CTest label.

find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_program(KIMGSHIM_PYTEST pytest REQUIRED)

set(preload ${PROJECT_SOURCE_DIR}/shim/preload)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/support/*.c)
# Files of preload/ are named one by one, because linking its hooks would replace dlsym in the test.
add_library(unit_support STATIC ${unit_support} ${preload}/findings/save.c)
target_include_directories(unit_support PUBLIC unit ${preload})
target_compile_definitions(unit_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_support PUBLIC kimgshim_commands ${CMOCKA_LIBRARY})
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unit_support)
    add_test(NAME unit/${name} COMMAND ${name})
    set_tests_properties(unit/${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(source ${python_tests})
    get_filename_component(label ${source} DIRECTORY)
    string(REGEX REPLACE "\\.py$" "" name ${source})
    add_test(NAME ${name} COMMAND ${KIMGSHIM_PYTEST} ${source} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 2400
                                            ENVIRONMENT KIMGSHIM_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()

# The longest tests start first, so that no core is idle at the end. A cost is roughly a test's time in seconds.
set_tests_properties(packaging/test_pip endurance/test_memory PROPERTIES COST 400)
set_tests_properties(packaging/test_ci_recipe frameworks/test_extension_fix PROPERTIES COST 150)
set_tests_properties(endurance/test_cpython packaging/test_install frameworks/test_pytorch hooks/test_runtime
                     frameworks/test_python_lines fuzz/test_corpus simulate/test_hardware_check find/test_find
                     find/test_fix find/test_fix_torch PROPERTIES COST 70)
set_tests_properties(packaging/test_container guides/test_cluster guides/test_manual frameworks/test_notebook simulate/test_each causes/test_fixes
                     stubs/test_launches stubs/test_walk host_safety/test_system_calls host_safety/test_locks find/test_check_requirements
                     check/test_same_bytes PROPERTIES COST 35)

# A suite that needs its own programs builds them in its own CMakeLists.txt.
file(GLOB directories_with_programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file ${directories_with_programs})
    get_filename_component(directory ${list_file} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
