/* The shim has its own malloc, calloc, realloc and free, which the libraries inside it use too. The program's allocator
 * could not be called under our lock: a profiler's calls the loader, and a fork handler may hold its locks. */
#pragma once

/* Forgets the free memory without reading its lists, which a fork has left half changed. */
void heap_abandon(void);
