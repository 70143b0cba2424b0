/* The command's inflater, against streams that zlib's own deflate wrote. */
#include "support/unit.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    LARGEST = 200000,
    TRAILER = 32
};

static unsigned char plain[LARGEST], packed[2 * LARGEST], unpacked[LARGEST + 1];
static uint64_t seed = 1;

static uInt below(uInt limit)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uInt)(seed >> 33) % limit;
}

static uInt smaller(size_t a, size_t b)
{
    return (uInt)(a < b ? a : b);
}

/* The command does not link zlib, so its functions are looked up. */
static void *from_zlib(const char *name)
{
    void *function = dlsym(dlopen("libz.so.1", RTLD_NOW | RTLD_DEEPBIND), name);
    if (!function)
        skip();
    return function;
}
#define ZLIB(name) ((__typeof__(name) *)from_zlib(#name))

/* Fills `plain` with noise and repeats, and `packed` with blocks of random kinds. Returns the packed size. */
static size_t pack(size_t size)
{
    uInt alphabet = 1 + below(256);
    for (size_t i = 0; i < size; i++)
        plain[i] = i > 300 && i / 500 % 2 ? plain[i - 300] : (unsigned char)below(alphabet);

    z_stream z = {.next_in = plain, .next_out = packed, .avail_out = sizeof packed - TRAILER};
    int level = (int)below(10), strategy = (int)below(Z_FIXED + 1);
    assert_int_equal(ZLIB(deflateInit2_)(&z, level, Z_DEFLATED, -MAX_WBITS, 8, strategy, ZLIB_VERSION, sizeof z), Z_OK);
    for (uInt flushes = below(3); flushes > 0; flushes--) {
        z.avail_in = below((uInt)(size - z.total_in) + 1);
        ZLIB(deflate)(&z, Z_SYNC_FLUSH);
    }
    z.avail_in = (uInt)(size - z.total_in);
    assert_int_equal(ZLIB(deflate)(&z, Z_FINISH), Z_STREAM_END);
    ZLIB(deflateEnd)(&z);
    memset(packed + z.total_out, 0xff, TRAILER);
    return z.total_out;
}

/* Each call gets a new copy of its input, so no byte can be returned from an earlier call. Returns the last result. */
static int unpack(z_stream *z, size_t available, uInt largest_read, uInt largest_write)
{
    int result = inflateReset(z);
    while (result == Z_OK) {
        uInt offered = z->avail_in = smaller(1 + below(largest_read), available - z->total_in);
        unsigned char *copy = malloc(offered + 1);
        z->next_in = memcpy(copy, packed + z->total_in, offered);
        z->next_out = unpacked + z->total_out;
        z->avail_out = smaller(1 + below(largest_write), sizeof unpacked - z->total_out);
        result = inflate(z, Z_NO_FLUSH);
        assert_in_range(z->avail_in, 0, offered);
        free(copy);
    }
    return result;
}

static void a_stream_ends_at_its_last_byte_however_it_is_split(void **state)
{
    (void)state;
    static const uInt pieces[] = {1, 3, 11, 400, 70000, 400000};
    z_stream z = {0};
    assert_int_equal(inflateInit2(&z, -MAX_WBITS), Z_OK);
    for (int round = 0; round < 1500; round++) {
        size_t size = below(round % 10 ? 3000 : LARGEST), packed_size = pack(size);
        size_t trailer = below(2) * TRAILER;
        assert_int_equal(unpack(&z, packed_size + trailer, pieces[below(6)], pieces[below(6)]), Z_STREAM_END);
        assert_int_equal(z.total_in, packed_size);
        assert_int_equal(z.total_out, size);
        assert_int_equal(memcmp(unpacked, plain, size), 0);
    }
    inflateEnd(&z);
}

static void a_stream_that_is_cut_short_or_corrupt_is_an_error(void **state)
{
    (void)state;
    z_stream z = {0};
    assert_int_equal(inflateInit2(&z, -MAX_WBITS), Z_OK);
    for (int round = 0; round < 300; round++) {
        size_t packed_size = pack(below(3000));
        assert_int_equal(unpack(&z, below((uInt)packed_size), 400, 400), Z_BUF_ERROR);
        packed[0] |= 6; /* the block type that RFC 1951 reserves */
        assert_int_equal(unpack(&z, packed_size, 400, 400), Z_DATA_ERROR);
    }
    inflateEnd(&z);
}

static void the_checksum_is_that_of_zip_and_gzip(void **state)
{
    (void)state;
    assert_int_equal(crc32(7, NULL, 0), 0);
    assert_int_equal(crc32(crc32(0, (const Bytef *)"1234", 4), (const Bytef *)"56789", 5), 0xcbf43926);
    pack(LARGEST);
    assert_int_equal(crc32(1, plain + 1, LARGEST - 1), ZLIB(crc32)(1, plain + 1, LARGEST - 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_ends_at_its_last_byte_however_it_is_split),
        cmocka_unit_test(a_stream_that_is_cut_short_or_corrupt_is_an_error),
        cmocka_unit_test(the_checksum_is_that_of_zip_and_gzip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
