/* What every unit test includes: cmocka, and the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A copy that ends where an unreadable page begins, so that reading past it faults. Lives until the test exits. */
const void *copy_before_guard_page(const void *bytes, size_t size);
