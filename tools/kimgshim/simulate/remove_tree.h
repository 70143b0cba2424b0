/* Removes a directory that `simulate` made for itself. */
#pragma once

/* Follows no link and enters no other file system. Whatever cannot be removed stays. */
void remove_tree(const char *path);
