/* The set of launched kernels agrees with an array of flags, through growth and removal. */
#include "support/unit.h"

#include "track/launched.c" /* NOLINT(bugprone-suspicious-include): the hooks must not be linked into a test */

enum {
    HANDLES = 5000,
    STEPS = 200000
};

/* The handles are unevenly spaced, so that many share a slot. */
static const void *handle_of(size_t number)
{
    return (const void *)(0x7f0000001000 + number * number * 16);
}

static void the_set_agrees_with_flags(void **state)
{
    (void)state;
    static bool added[HANDLES];
    launched_remove(handle_of(0));
    for (uint64_t step = 0, random = 1; step < STEPS; step++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        size_t number = (random >> 33) % HANDLES;
        assert_int_equal(launched_contains(handle_of(number)), added[number]);
        added[number] = random >> 62;
        (added[number] ? launched_add : launched_remove)(handle_of(number));
    }
    launched_clear();
    for (size_t number = 0; number < HANDLES; number++)
        assert_false(launched_contains(handle_of(number)));
}

static void handles_that_all_belong_in_the_last_slot_fit(void **state)
{
    (void)state;
    launched_table = &none.table;
    count = 0;
    launched_add(handle_of(0));
    launched_clear();
    const struct launched_table *table = launched_table;
    size_t homes = homes_of(table->shift);
    for (size_t number = 0; count < homes / HOMES_PER_HANDLE; number++)
        if (launched_home(table, handle_of(number)) == homes - 1)
            launched_add(handle_of(number));
    assert_ptr_equal(launched_table, table);
    assert_null(table->slots[slots_of(table->shift) - 1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_set_agrees_with_flags),
        cmocka_unit_test(handles_that_all_belong_in_the_last_slot_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
