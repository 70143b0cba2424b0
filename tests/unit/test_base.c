#include "support/unit.h"

#include "base/arena.h"
#include "base/files.h"
#include "base/text.h"
#include "base/util.h"
#include "base/version.h"
#include "loaded/peek.h"

#include <errno.h>
#include <stdio.h>

static void assert_adds(void (*add)(struct text *, const char *), const char *input, const char *expected)
{
    struct text text = {0};
    add(&text, input);
    assert_string_equal(text_str(&text), expected);
    text_free(&text);
}

static void escaping_keeps_names_and_replaces_controls(void **state)
{
    (void)state;
    assert_adds(text_add_escaped, "/home/zo\xc3\xab/lib.so", "/home/zo\xc3\xab/lib.so");
    assert_adds(text_add_escaped, "a\033[2J\nb", "a\\x1b[2J\\x0ab");
    assert_adds(text_add_escaped, "\xff\xc2\x9b\xc0\xaf", "\\xff\\xc2\\x9b\\xc0\\xaf");
    assert_adds(text_add_escaped, "\xed\xa0\x80\xe2\x82", "\\xed\\xa0\\x80\\xe2\\x82");
}

static void shell_words_are_quoted_only_when_needed(void **state)
{
    (void)state;
    assert_adds(text_add_shell_word, "/opt/env/bin/python3.12", "/opt/env/bin/python3.12");
    assert_adds(text_add_shell_word, "", "''");
    assert_adds(text_add_shell_word, "it's $(x)", "'it'\\''s $(x)'");
    assert_adds(text_add_shell_word, "a\n'\\", "$'a\\x0a\\x27\\x5c'");
}

static void truncation_keeps_characters_whole(void **state)
{
    (void)state;
    struct text text = {0};
    text_add(&text, "ab\xe2\x82\xac");
    text_truncate(&text, 4);
    assert_string_equal(text_str(&text), "ab");
    text_free(&text);
}

static void a_list_keeps_its_strings_as_it_grows(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct strings list = {0};
    for (int i = 0; i < 5000; i++)
        assert_true(strings_add(&arena, &list, arena_printf(&arena, "name %d", i)));
    assert_string_equal(list.items[0], "name 0");
    assert_string_equal(list.items[4999], "name 4999");
    assert_false(arena.exhausted);
    assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
    assert_true(arena.exhausted);
    arena_free(&arena);
}

static void peek_stops_at_an_unreadable_page(void **state)
{
    (void)state;
    char buffer[64];
    assert_int_equal(peek(copy_before_guard_page("abc", 4), buffer, sizeof buffer), 4);
    assert_string_equal(buffer, "abc");
    assert_int_equal(peek(NULL, buffer, sizeof buffer), 0);
}

static void a_version_ends_at_its_last_whole_part(void **state)
{
    (void)state;
    static const struct {
        const char *text, *rest;
        size_t count;
        unsigned last;
    } versions[] = {{"2.5.1+cu118", "+cu118", 3, 1},
                    {"575.57.08.1", ".1", 3, 8},
                    {"12.", ".", 1, 12},
                    {"12.12345", ".12345", 1, 12},
                    {"v1", "v1", 0, 0}};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct version version = parse_version(versions[i].text, USUAL_DIGITS);
        assert_int_equal(version.count, versions[i].count);
        assert_int_equal(version.parts[version.count ? version.count - 1 : 0], versions[i].last);
        assert_string_equal(version.rest, versions[i].rest);
    }
    assert_int_equal(parse_version(NULL, USUAL_DIGITS).count, 0);
    assert_int_equal(cuda_of_version("12.9.86"), 129);
    assert_int_equal(cuda_of_version("12"), 0);
}

static void a_failed_part_fails_the_whole_text(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct text whole = {0}, part = {0};
    text_add(&part, "part");
    text_append(&whole, &part);
    assert_string_equal(text_str(&whole), "part");
    assert_false(whole.failed);
    text_append(&whole, &(struct text){.failed = true});
    assert_null(text_to_arena(&arena, &whole));
    assert_true(arena.exhausted);
}

static void a_pipe_is_read_up_to_the_limit(void **state)
{
    (void)state;
    for (size_t limit = 2; limit <= 4; limit++) {
        int ends[2];
        struct text text = {0};
        assert_int_equal(pipe(ends), 0);
        assert_int_equal(write(ends[1], "abc", 3), 3);
        close(ends[1]);
        assert_int_equal(descriptor_read_all(ends[0], limit, &text), limit < 3 ? EFBIG : 0);
        assert_string_equal(text_str(&text), limit < 3 ? "ab" : "abc");
        close(ends[0]);
        assert_int_equal(descriptor_read_all(ends[0], SIZE_MAX, &text), EBADF);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaping_keeps_names_and_replaces_controls),
        cmocka_unit_test(shell_words_are_quoted_only_when_needed),
        cmocka_unit_test(truncation_keeps_characters_whole),
        cmocka_unit_test(a_list_keeps_its_strings_as_it_grows),
        cmocka_unit_test(a_version_ends_at_its_last_whole_part),
        cmocka_unit_test(a_failed_part_fails_the_whole_text),
        cmocka_unit_test(a_pipe_is_read_up_to_the_limit),
        cmocka_unit_test(peek_stops_at_an_unreadable_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
