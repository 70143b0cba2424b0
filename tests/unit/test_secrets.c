#include "support/unit.h"

#include "base/util.h"
#include "host/secrets.h"

/* Built from pieces, so that scanners for leaked keys leave this file alone. */
#define NOISE "q7Rw2Zx9Lm4Tb8Kd"
#define HEX40 "0123456789abcdef0123456789abcdef01234567"

static void secrets_are_masked(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--token=abc", "--token=***"},
        {"--hf-token=abc", "--hf-token=***"},
        {"--apiKey=abc", "--apiKey=***"},
        {"--password=two words", "--password=***"},
        {"db.password=a;b", "db.password=***"},
        {"+wandb.api_key=abc", "+wandb.api_key=***"},
        {"AWS_SECRET_ACCESS_KEY=abc/def", "AWS_SECRET_ACCESS_KEY=***"},
        {"PGPASSWORD=abc", "PGPASSWORD=***"},
        {"https://me:abc@example.org/x", "https://***@example.org/x"},
        {"postgres://me:a/b@c@db/x", "postgres://***@db/x"},
        {"--index=https://abc@example.org", "--index=https://***@example.org"},
        {"https://example.org/m?x=1&sig=abc", "https://example.org/m?x=1&sig=***"},
        {"Authorization: Bearer abc", "Authorization: ***"},
        {"Authorization: Token abc", "Authorization: ***"},
        {"curl -H 'Cookie: a=b; c=d' -v", "curl -H 'Cookie: ***' -v"},
        {"--dbpass=1234", "--dbpass=***"},
        {"--passwords=1234", "--passwords=***"},
        {"--password-of-db=1234", "--password-of-db=***"},
        {"--token-value=1234", "--token-value=***"},
        {"API_KEY_2=1234", "API_KEY_2=***"},
        {"HF_TOKEN_WRITE=abc", "HF_TOKEN_WRITE=***"},
        {"--key-id=123456789012", "--key-id=***"},
        {"--creds=abc", "--creds=***"},
        {"--sim-pin=1234", "--sim-pin=***"},
        {"https://chat.example/services/T0/" NOISE " /x/" NOISE, "https://chat.example/services/T0/*** /x/" NOISE},
        {"cd x && run --secret abc --fast", "cd x && run --secret *** --fast"},
        {"login(token='a b', n=1)", "login(token='***', n=1)"},
        {"{\"password\": \"abc\", \"n\": 1}", "{\"password\": \"***\", \"n\": 1}"},
        {"os.environ['HF_TOKEN'] = 'abc'", "os.environ['HF_TOKEN'] = '***'"},
        {"hf_" NOISE, "***"},
        {"--x=sk-proj-" NOISE, "--x=***"},
        {"AKIA"
         "ABCDEFGHIJKLMNOP",
         "***"},
        {"--run " HEX40, "--run ***"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(mask_secrets(&arena, cases[i][0]), cases[i][1]);
    arena_free(&arena);
}

static void ordinary_arguments_are_kept(void **state)
{
    (void)state;
    static const char *const kept[] = {
        "",
        "--max-tokens=512",
        "--tokenizer=gpt2",
        "--author=me",
        "--monkey=1",
        "--pin-memory=1",
        "--spin=1",
        "--bypass-cache=yes",
        "--pad-token-id=50256",
        ("https://example.org/commit/" HEX40),
        "--keyframes 4",
        "hf_model_directory_for_training",
        ("/nix/store/" HEX40 "-cuda/lib"),
        ("snapshots/" HEX40),
        "/etc/secrets/key:/opt/lib",
        "CUDA_VISIBLE_DEVICES=GPU-8932f937-d72c-4106-c12f-20bd9faed9f6",
        "https://example.org:8080/a@b",
        "print('token')",
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_string_equal(mask_secrets(&arena, kept[i]), kept[i]);
    arena_free(&arena);
}

static void the_values_of_a_secret_option_are_masked(void **state)
{
    (void)state;
    static const char *const words[][2] = {
        {"python", "python"},
        {"--api-key", "--api-key"},
        {"two words", "***"},
        {"a/second", "***"},
        {"train.py", "train.py"},
        {"data", "data"},
        {"-password", "-password"},
        {"-abc", "***"},
        {"--use-auth-token", "--use-auth-token"},
        {"--fp16", "--fp16"},
        {"--token=abc", "--token=***"},
        {"model", "model"},
        {"--max-tokens", "--max-tokens"},
        {"512", "512"},
        {"--num_key_value_heads", "--num_key_value_heads"},
        {"8", "8"},
        {"--api-key-prod", "--api-key-prod"},
        {"abc", "***"},
        {"--dbpass", "--dbpass"},
        {"1234", "***"},
    };
    struct arena arena = {0};
    enum secret_position position = SECRET_NONE;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_string_equal(mask_argument(&arena, &position, words[i][0]), words[i][1]);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked),
        cmocka_unit_test(ordinary_arguments_are_kept),
        cmocka_unit_test(the_values_of_a_secret_option_are_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
