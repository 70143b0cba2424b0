#include "support/unit.h"

#include "base/util.h"
#include "host/arguments.h"
#include "host/secrets.h"
#include "host/urls.h"

/* Made up, and built from pieces, so that scanners for leaked keys leave this file alone. */
#define NOISE "q7Rw2Zx9Lm4Tb8Kd"
#define HEX40 "0123456789abcdef0123456789abcdef01234567"

static void assert_shown_as(const char *text, const char *expected)
{
    struct text shown = {0}, again = {0};
    text_add_hiding_urls(&shown, text);
    assert_string_equal(text_str(&shown), expected);
    text_add_hiding_urls(&again, expected);
    assert_string_equal(text_str(&again), expected);
    text_free(&shown);
    text_free(&again);
}

static void every_other_part_of_a_url_is_hidden(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        /* Logins */
        {"https://me:abc@example.org/x", "https://***@example.org/x"},
        {"--index=https://abc@example.org", "--index=https://***@example.org"},
        {"https://me:a@b'c@example.org:8080/x", "https://***@example.org:8080/x"},
        {"https://git@example.org", "https://***@example.org"},
        {"https://${NAME}:abc@example.org", "https://***@example.org"},
        {"https://me:abc${REST}@example.org", "https://***@example.org"},
        {"postgres://me:a/b@c@db/x", "postgres://***"},
        {"https://me:12/b@example.org/x", "https://***"},
        {"git+https://me:a#b@example.org/x", "git+https://***"},
        {"git+https://me.too:12/abc@example.org/x@" HEX40, "git+https://***"},
        {"https://me:abc", "https://***"},
        /* Paths */
        {"https://example.org/" NOISE "/acme/ops-1.0.tar.gz", "https://example.org/***/acme/ops-1.0.tar.gz"},
        {"https://example.org/xKqPmWzRtYbNvLcD/simple", "https://example.org/***/simple"},
        {"https://example.org/qzxkvjwpmhtrbnls/", "https://example.org/***/"},
        {"https://example.org/1aB2cD-" NOISE "/me", "https://example.org/***/me"},
        {"https://example.org/" HEX40 "/simple", "https://example.org/***/simple"},
        {"https://example.org/deadbeefcafe/simple", "https://example.org/***/simple"},
        {"https://example.org/t/8932f937-d72c-4106-c12f-20bd9faed9f6/x", "https://example.org/t/***/x"},
        {"https://example.org/bWFkZSB1cA==/simple", "https://example.org/***/simple"},
        {"https://example.org/123456789012/simple", "https://example.org/***/simple"},
        {"https://example.org/" NOISE ".tar.gz", "https://example.org/***"},
        {"https://example.org/ops-1.0-" NOISE ".whl", "https://example.org/***"},
        {"https://example.org/a;key=b/c%3Ad", "https://example.org/***/***"},
        {"git+https://example.org/ops.git@" NOISE, "git+https://example.org/ops.git@***"},
        /* Queries and fragments */
        {"https://example.org/m?x=1&sig=a/b&abc#abc", "https://example.org/m?x=***&sig=***&***#***"},
        {"https://example.org?bWFkZQ=&egg=abc#token=abc", "https://example.org?***&egg=***#token=***"},
        {"https://github.com/me/ops/" NOISE, "https://github.com/me/ops/***"},
        {"https://github.com.example.org/" NOISE, "https://github.com.example.org/***"},
        /* In other text */
        {"--proxy ci:abc@example.org:3128", "--proxy ci:***@example.org:3128"},
        {"-i http:/ci:abc@example.org/x", "-i http:/ci:***@example.org/x"},
        {"cast to integer value as 'abc'", "cast to integer value as '***'"},
        {"Failed to parse: 'ci:abc' is not", "Failed to parse: '***' is not"},
        {"see (https://a:b@one.example), `https://c@two.example/?d=e`.",
         "see (https://***@one.example), `https://***@two.example/?d=***`."},
        {"https://one.example/,https://a:b@two.example/", "https://one.example/***//***/"},
        {"file:///tmp/a,https://a:b@example.org", "file:///tmp/a,https://***@example.org"},
        {"exceeded with url: /" NOISE "/x.whl?sig=a (Caused by", "exceeded with url: /***/x.whl?sig=*** (Caused by"},
        {"broken by 'Error()': /" NOISE "/ops/", "broken by 'Error()': /***/ops/"},
        {"\"GET /" NOISE "/ops/ HTTP/1.1\"", "\"GET /***/ops/ HTTP/1.1\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_shown_as(cases[i][0], cases[i][1]);
}

static void ordinary_urls_and_paths_stay_usable(void **state)
{
    (void)state;
    static const char *const kept[] = {
        "",
        "https://example.org/whl/nightly/cu126",
        "http://[::1]:3141/root/dev/+simple/",
        "http://mirror:8080/private/simple",
        "http://nexus3prod:8081/repository/simple",
        ("git+https://github.com/NVIDIAGameWorks/AutoGPTQ.git@" HEX40),
        "/data/a:b@c ci:${TOKEN}@example.org git@example.org:ops.git",
        "/a:/home/ada@example.org app:1@sha256:12 std::sin@plt",
        "https://example.org/api/v4/projects/12345678/packages/pypi/simple",
        "https://example.org/My%20Team/_packaging/onnxruntime-cuda-12/rocm6.2",
        ("git+https://github.com/Dao-AILab/flash-attention.git@" HEX40 "#subdirectory=csrc/layer_norm"),
        "git+ssh://git@example.org/facebookresearch/pytorch3d.git@v0.7.8rc1#egg=pytorch3d",
        ("https://example.org/NVIDIA/TransformerEngine/archive/" HEX40 ".zip"),
        "https://example.org/flash_attn-2.7.4.post1%2Bcu12torch2.5cxx11abiFALSE-cp311-cp311-linux_x86_64.whl",
        ("https://example.org/ops-2.6.0.dev20241112+g1a2b3c4.tar.gz#sha256=" HEX40),
        "\"--index-url=https://__token__:${TOKEN}@${HOST}:${PORT}/${KEY}/cu${V}?sig=${SIG}\"",
        ("file:///nix/store/" HEX40 "-cuda/lib"),
        ("cannot open '/tmp/" NOISE "': /tmp is full"),
    };
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_shown_as(kept[i], kept[i]);
}

static void a_name_says_whether_its_value_is_secret(void **state)
{
    (void)state;
    static const char *const names[][12] = {
        [SECRECY_NONE] = {"--max-tokens", "--tokenizer", "--author", "--monkey", "--pin-memory", "--spin",
                          "--bypass-cache", "--keyframes"},
        [SECRECY_TEXT] = {"--pad-token-id", "HF_TOKEN_WRITE", "--num_key_value_heads"},
        [SECRECY_ALL] = {"--hf-token", "--apiKey", "PGPASSWORD", "--dbpass", "--passwords", "--password-of-db",
                         "--token-value", "API_KEY_2", "--creds", "--sim-pin"},
    };
    for (size_t secrecy = 0; secrecy < COUNT_OF(names); secrecy++)
        for (const char *const *name = names[secrecy]; *name; name++)
            assert_int_equal(secrecy_of_name(*name, strlen(*name)), secrecy);
}

/* The shim hides a command, and `kimgshim report` hides the result. Every command of five of these words is tried. */
static void hiding_a_command_twice_changes_nothing(void **state)
{
    (void)state;
    static const char *const words[] = {"-p", "-xabc", "-Da=b", "-uW", "-m", "--key", ("--" NOISE), "--", "3", "a.py"};
    for (size_t number = 0; number < 100000; number++) {
        struct arena arena = {0};
        const char *items[6] = {"python"};
        for (size_t i = 1, rest = number; i < COUNT_OF(items); i++, rest /= COUNT_OF(words))
            items[i] = words[rest % COUNT_OF(words)];
        struct strings once = arguments_hide(&arena, &(struct strings){items, COUNT_OF(items)}, NULL);
        struct strings twice = arguments_hide(&arena, &once, NULL);
        assert_int_equal(twice.count, COUNT_OF(items));
        for (size_t i = 0; i < twice.count; i++) {
            assert_string_equal(twice.items[i], once.items[i]);
            assert_null(strstr(once.items[i], NOISE));
        }
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_other_part_of_a_url_is_hidden),
        cmocka_unit_test(ordinary_urls_and_paths_stay_usable),
        cmocka_unit_test(a_name_says_whether_its_value_is_secret),
        cmocka_unit_test(hiding_a_command_twice_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
