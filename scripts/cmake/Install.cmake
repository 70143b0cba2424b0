# What `cmake --install`, the tarball, the .deb and the wheel hold. The command finds the libraries relative to itself,
# so the installed tree can be moved.

include(GNUInstallDirs)

set(packaging ${PROJECT_SOURCE_DIR}/scripts/packaging)
configure_file(${packaging}/kimgshim.1.in kimgshim.1 @ONLY)

# Further arguments go to each install().
function(install_product bin lib private_lib share)
    install(TARGETS kimgshim RUNTIME DESTINATION ${bin} ${ARGN})
    install(TARGETS kimgshim_shim LIBRARY DESTINATION ${lib} ${ARGN})
    if(TARGET simgpu)
        install(TARGETS simgpu LIBRARY DESTINATION ${private_lib} ${ARGN})
        install(TARGETS simgpu_nvml simgpu_smi DESTINATION ${private_lib}/nvml ${ARGN})
    endif()
    install(FILES ${PROJECT_BINARY_DIR}/kimgshim.1 DESTINATION ${share}/man/man1 ${ARGN})
    install(FILES ${packaging}/kimgshim.bash DESTINATION ${share}/bash-completion/completions RENAME kimgshim ${ARGN})
    install(FILES README.md CHANGELOG.md LICENSE THIRD-PARTY-NOTICES DESTINATION ${share}/doc/kimgshim ${ARGN})
    install(DIRECTORY docs DESTINATION ${share}/doc/kimgshim ${ARGN})
    if(KIMGSHIM_LIBRARIES)
        install(FILES ${KIMGSHIM_LIBRARIES}/versions DESTINATION ${share}/doc/kimgshim RENAME library-versions ${ARGN})
    endif()
endfunction()

install_product(${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_LIBDIR}/kimgshim
                ${CMAKE_INSTALL_DATAROOTDIR})
install(CODE "set(libdir \"${CMAKE_INSTALL_LIBDIR}\")")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/RefreshLoaderCache.cmake)

# pip installs the scripts directory as the environment's bin/ and the data directory as its root, so the command
# needs no launcher.
if(SKBUILD)
    # Not lib/ or lib64/, which `pip install --target` throws away.
    set(libexec ${SKBUILD_DATA_DIR}/libexec/kimgshim)
    install_product(${SKBUILD_SCRIPTS_DIR} ${libexec} ${libexec} ${SKBUILD_DATA_DIR}/share COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The kimgshim contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "explains CUDA's \"no kernel image\" error")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A preloaded library that names the library, kernel and architecture behind\n"
    "the error, and a command that checks an environment before it runs.")
string(REPLACE ";" "" CPACK_DEBIAN_PACKAGE_DESCRIPTION "${CPACK_DEBIAN_PACKAGE_DESCRIPTION}")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/FollowDebianPolicy.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${packaging}/triggers)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
if(KIMGSHIM_GLIBC_FLOOR)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${KIMGSHIM_GLIBC_FLOOR})")
else()
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
