/* uthash, set up so that running out of memory never ends the process. Include this, not <uthash.h>. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After HASH_ADD: whether the item went in. If not, it is still the caller's to free. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
