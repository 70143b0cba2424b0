/* The table of routes gives each page its own entry, wherever the page lies. */
#include "support/unit.h"

#include "route/route_table.c" /* NOLINT(bugprone-suspicious-include): the hooks must not be linked into a test */
#include "route/routes.h"

struct route no_route, unseen_route;
static struct route first = {.real = {&first}}, second = {.real = {&second}};

static void assert_route(uintptr_t address, const struct route *route)
{
    assert_ptr_equal(route_table_find((const void *)address), route);
    assert_ptr_equal(route_lookup(0, (const void *)address, false), route);
}

static void pages_that_differ_in_any_one_bit_are_kept_apart(void **state)
{
    (void)state;
    const uintptr_t page = 0x7f1234567000;
    assert_route(page, NULL);
    route_table_set((const void *)page, &first);
    for (unsigned bit = 12; bit < 48; bit++) {
        uintptr_t other = page ^ (uintptr_t)1 << bit;
        assert_route(other, NULL);
        route_table_set((const void *)other, &second);
        assert_route(other, &second);
        assert_route(page + 4095, &first);
    }
    route_table_set((const void *)(page | (uintptr_t)1 << 48), &second);
    assert_route(page, &first);
}

static void reassigning_changes_only_the_seen_pages_of_the_range(void **state)
{
    (void)state;
    const uintptr_t start = 0x10ffffe000, end = 0x1300001000;
    const uintptr_t inside[] = {start, 0x1100000000, 0x1100600000, end - 1}, outside[] = {start - 1, end};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        route_table_set((const void *)inside[i], &first);
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        route_table_set((const void *)outside[i], &first);
    route_table_reassign(start + 16, end, &second);
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        assert_route(inside[i], &second);
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_route(outside[i], &first);
    assert_route(start + 4096, NULL);
    assert_route(0x1200000000, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_that_differ_in_any_one_bit_are_kept_apart),
        cmocka_unit_test(reassigning_changes_only_the_seen_pages_of_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
