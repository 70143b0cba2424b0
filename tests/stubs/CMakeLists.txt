add_executable(list_bodies programs/list_bodies.c)
target_link_libraries(list_bodies PRIVATE kimgshim_core)
