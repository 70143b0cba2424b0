# Finds the libraries that we build on, as the targets deps::NAME.

set(KIMGSHIM_LIBRARIES "" CACHE PATH "A directory from scripts/release-libraries, to use instead of the system's libraries")
option(KIMGSHIM_FETCH_LIBRARIES "Try to make such a directory first, as pip's build does" OFF)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

function(fetch_libraries)
    set(cache $ENV{KIMGSHIM_DEV_CACHE})
    if(NOT cache)
        set(cache ${PROJECT_BINARY_DIR}/libraries)
    endif()
    # Under pip, this CMake and its generator may be the only ones on the machine.
    get_filename_component(cmake_directory ${CMAKE_COMMAND} DIRECTORY)
    execute_process(COMMAND ${CMAKE_COMMAND} -E env "KIMGSHIM_DEV_CACHE=${cache}" "PATH=${cmake_directory}:$ENV{PATH}"
                            "CC=${CMAKE_C_COMPILER}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
                            bash ${PROJECT_SOURCE_DIR}/scripts/release-libraries native
                    OUTPUT_VARIABLE directory OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
    if(failed)
        message(WARNING "Could not fetch the libraries, so the system's are used, and the command will need libarchive.so")
    else()
        set(KIMGSHIM_LIBRARIES ${directory} PARENT_SCOPE)
    endif()
endfunction()

# Adds the package to missing_packages if the header or the library is not found.
function(find_dependency_target name package header library)
    if(KIMGSHIM_LIBRARIES)
        set(${name}_INCLUDE_DIR ${KIMGSHIM_LIBRARIES}/include)
        set(${name}_LIBRARY ${KIMGSHIM_LIBRARIES}/lib/lib${name}.a)
    else()
        find_path(${name}_INCLUDE_DIR ${header})
        if(library)
            find_library(${name}_LIBRARY ${library})
        endif()
    endif()
    if(NOT ${name}_INCLUDE_DIR OR (library AND NOT ${name}_LIBRARY))
        set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
        return()
    endif()
    add_library(deps::${name} INTERFACE IMPORTED)
    target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
    if(library)
        target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
    endif()
endfunction()

# The demangler is one object file of GCC's libsupc++.a, which uses only libc. The compiler knows where that archive is.
function(find_demangler)
    if(NOT demangler_LIBRARY)
        separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
        execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} -print-file-name=libsupc++.a
                        OUTPUT_VARIABLE demangler_LIBRARY OUTPUT_STRIP_TRAILING_WHITESPACE)
    endif()
    if(NOT IS_ABSOLUTE "${demangler_LIBRARY}" OR NOT EXISTS "${demangler_LIBRARY}")
        set(package g++)
        if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION MATCHES "^[0-9]+")
            set(package libstdc++-${CMAKE_MATCH_0}-dev)
        endif()
        message(STATUS "${CMAKE_C_COMPILER} has no libsupc++.a (libstdc++-static on Fedora)")
        set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
        return()
    endif()
    add_library(deps::demangler INTERFACE IMPORTED)
    target_link_libraries(deps::demangler INTERFACE ${demangler_LIBRARY})
endfunction()

if(KIMGSHIM_FETCH_LIBRARIES AND NOT KIMGSHIM_LIBRARIES)
    fetch_libraries()
endif()

# Static, because the shim is mounted into containers that have nothing but libc.
find_dependency_target(uthash uthash-dev uthash.h "")
find_dependency_target(zstd libzstd-dev zstd.h libzstd.a)
find_dependency_target(lz4 liblz4-dev lz4.h liblz4.a)
find_dependency_target(jansson libjansson-dev jansson.h libjansson.a)
find_dependency_target(archive libarchive-dev archive.h archive)
find_demangler()

if(missing_packages)
    message(FATAL_ERROR "Some libraries are missing. On Debian or Ubuntu, run:\n"
                        "  apt-get install${missing_packages}\n"
                        "Elsewhere, install their equivalents with static archives, or use a released wheel or "
                        "tarball, which needs none (docs/install.md).")
endif()

# These two are optional. Without them, the system's libarchive inflates with zlib, at half the speed.
find_dependency_target(isal libisal-dev isa-l/igzip_lib.h isal)
find_dependency_target(zlib_header zlib1g-dev zlib.h "")
if(missing_packages)
    message(STATUS "To read wheels and gzip files twice as fast, first run: apt-get install${missing_packages}")
else()
    add_library(deps::inflater INTERFACE IMPORTED)
    target_link_libraries(deps::inflater INTERFACE deps::isal deps::zlib_header)
endif()

if(KIMGSHIM_LIBRARIES)
    # A static libarchive does not include its decompressors, so they are linked explicitly.
    foreach(name bz2 lzma zstd lz4)
        target_link_libraries(deps::archive INTERFACE ${KIMGSHIM_LIBRARIES}/lib/lib${name}.a)
    endforeach()
    target_link_libraries(deps::archive INTERFACE Threads::Threads)
endif()

# Set by a release's toolchain file.
if(KIMGSHIM_GLIBC_FLOOR)
    # The macros that an old <string.h> puts in place of its functions only cause warnings in a current compiler.
    add_compile_definitions(__NO_STRING_INLINES)
    add_compile_options("-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=" "-ffile-prefix-map=${KIMGSHIM_LIBRARIES}/=")
endif()
