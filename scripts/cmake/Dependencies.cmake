# Finds the libraries that we build on, as the targets deps::NAME.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

function(find_dependency_target name header library package)
    find_path(${name}_INCLUDE_DIR ${header})
    if(library)
        find_library(${name}_LIBRARY ${library})
    endif()
    if(NOT ${name}_INCLUDE_DIR OR (library AND NOT ${name}_LIBRARY))
        message(FATAL_ERROR "${name} was not found; on Debian or Ubuntu, install ${package}")
    endif()
    add_library(deps::${name} INTERFACE IMPORTED)
    target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
endfunction()

# Static, because the shim is mounted into containers that have nothing but libc.
find_dependency_target(uthash uthash.h "" uthash-dev)
find_dependency_target(zstd zstd.h libzstd.a libzstd-dev)
find_dependency_target(lz4 lz4.h liblz4.a liblz4-dev)
find_dependency_target(jansson jansson.h libjansson.a libjansson-dev)
find_dependency_target(archive archive.h archive libarchive-dev)
