# Runs on CPack's staged files: a Debian package has compressed manual pages, and its licences in a file named copyright.

if(CPACK_GENERATOR STREQUAL "DEB")
    set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
    execute_process(COMMAND gzip -9 --no-name ${share}/man/man1/kimgshim.1 COMMAND_ERROR_IS_FATAL ANY)
    file(READ ${share}/doc/kimgshim/THIRD-PARTY-NOTICES notices)
    file(RENAME ${share}/doc/kimgshim/LICENSE ${share}/doc/kimgshim/copyright)
    file(APPEND ${share}/doc/kimgshim/copyright "\n${notices}")
endif()
