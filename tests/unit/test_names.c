#include "support/unit.h"

#include "base/demangle.h"
#include "kimgshim/common/demangle_timer.h"

#include <string.h>

static void assert_shortens(const char *name, size_t limit, const char *expected)
{
    struct text text = {0};
    name_shorten(&text, copy_before_guard_page(name, strlen(name) + 1), limit);
    assert_string_equal(text_str(&text), expected);
    text_free(&text);
}

static const char compare[] =
    "void at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<long, long, bool, at::native::"
    "(anonymous namespace)::CompareEqFunctor<long> >, std::array<char*, 2ul> >(int, at::native::AUnaryFunctor<long, "
    "long, bool, at::native::(anonymous namespace)::CompareEqFunctor<long> >, std::array<char*, 2ul>)";

static void the_highest_scoring_argument_is_kept(void **state)
{
    (void)state;
    assert_shortens(compare, 80, "vectorized_elementwise_kernel<..., CompareEqFunctor<long>, ...>");
    assert_shortens(
        "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<at::native::"
        "CUDAFunctor_add<c10::Half> >(at::TensorIteratorBase&, at::native::CUDAFunctor_add<c10::Half> const&)"
        "::{lambda(int)#1}>(int)",
        80, "elementwise_kernel<..., CUDAFunctor_add<Half>, ...>");
    assert_shortens(
        "void at::native::unrolled_elementwise_kernel<at::native::direct_copy_kernel_cuda(at::"
        "TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(float)#1}, std::array<char*, 2ul>, 4, "
        "TrivialOffsetCalculator<1, unsigned int>, at::native::memory::LoadWithCast<1> >(int)",
        80, "unrolled_elementwise_kernel<..., direct_copy_kernel_cuda, ...>");
    assert_shortens("void fill<1, 2, 3, 4, 5, 6, 7, 8, 9, unsigned long, float>(float*)", 30, "fill<...>");
}

static void the_highest_scoring_argument_is_dropped_last(void **state)
{
    (void)state;
    assert_shortens(compare, 45, "vectorized_elementw...<CompareEqFunctor<...>>");
    assert_shortens(compare, 20, "vectorized_elemen...");
}

static void a_short_name_loses_only_namespaces_and_parameters(void **state)
{
    (void)state;
    assert_shortens("void ops::(anonymous namespace)::scale<ops::Pair<float, int> >(float*)", 80,
                    "scale<Pair<float, int>>");
    assert_shortens("add(float*, int)", 80, "add");
    assert_shortens("triton_poi_fused_0", 80, "triton_poi_fused_0");
    assert_shortens("odd.name$1", 80, "odd.name$1");
    assert_shortens("_ZN2at6native13reduce_kernelILi512EEEvv", 80, "reduce_kernel");
}

static void every_cut_name_keeps_within_its_limit(void **state)
{
    (void)state;
    for (size_t length = 0; length < sizeof compare; length++) {
        char cut[sizeof compare] = "";
        memcpy(cut, compare, length);
        struct text text = {0};
        name_shorten(&text, cut, length % 70);
        assert_in_range(text.length, 0, length % 70);
        text_free(&text);
    }
}

static void only_mangled_names_are_demangled(void **state)
{
    (void)state;
    struct arena arena = {0};
    assert_string_equal(name_demangle(&arena, "_Z5scaleIfEvPT_"), "void scale<float>(float*)");
    assert_string_equal(name_demangle(&arena, "f"), "f");
    assert_string_equal(name_demangle(&arena, "_Z99"), "_Z99");
    assert_null(name_demangle(&arena, NULL));
    arena_free(&arena);
}

/* Each argument holds the one before it twice: A<int, int>, A<that, that>, ... */
static const char *doubling_name(struct arena *arena, const char *start, size_t doublings, const char *end)
{
    struct text name = {0};
    text_addf(&name, "%s1AIiiE", start);
    for (size_t i = 0; i < doublings; i++) {
        char earlier = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        text_addf(&name, "S0_IS%c_S%c_E", earlier, earlier);
    }
    text_add(&name, end);
    return text_to_arena(arena, &name);
}

static void a_name_over_a_limit_stays_mangled(void **state)
{
    (void)state;
    struct arena arena = {0};
    const char *fits = doubling_name(&arena, "_Z1fI", 10, "Evv");
    assert_in_range(strlen(name_demangle(&arena, fits)), READABLE_LIMIT / 2, READABLE_LIMIT);
    for (size_t doublings = 11; doublings < 35; doublings++) {
        const char *name = doubling_name(&arena, "_Z1fI", doublings, "Evv");
        assert_string_equal(name_demangle(&arena, name), name);
    }
    const char *longest = arena_printf(&arena, "_Z1017k%01016dv", 0);
    const char *too_long = arena_printf(&arena, "_Z1018k%01017dv", 0);
    assert_int_equal(strlen(longest), MANGLED_LIMIT);
    assert_string_not_equal(name_demangle(&arena, longest), longest);
    assert_string_equal(name_demangle(&arena, too_long), too_long);
    assert_false(arena.exhausted);
    arena_free(&arena);
}

static void the_timer_stops_a_name_that_prints_nothing(void **state)
{
    (void)state;
    struct arena arena = {0};
    demangle_timer_enable();
    /* The demangler searches the whole pattern of a pack expansion before it prints any of it. */
    const char *silent = doubling_name(&arena, "_Z1fDp1BI", 34, "E");
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(name_demangle(&arena, silent), silent);
        assert_string_equal(name_demangle(&arena, "_Z1gv"), "g()");
    }
    demangler_set_guard(NULL);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_scoring_argument_is_kept),
        cmocka_unit_test(the_highest_scoring_argument_is_dropped_last),
        cmocka_unit_test(a_short_name_loses_only_namespaces_and_parameters),
        cmocka_unit_test(every_cut_name_keeps_within_its_limit),
        cmocka_unit_test(only_mangled_names_are_demangled),
        cmocka_unit_test(a_name_over_a_limit_stays_mangled),
        cmocka_unit_test(the_timer_stops_a_name_that_prints_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
