/* Removes a directory that the command made for itself. */
#pragma once

/* Follows no link and enters no other file system. Whatever cannot be removed stays. */
void remove_tree(const char *path);
