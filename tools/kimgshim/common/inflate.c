/*
 * The functions of zlib that libarchive calls to read wheels and gzip files, implemented with ISA-L, which inflates
 * twice as fast. They replace zlib's for a shared libarchive too, because a program's own symbols come first.
 * Only raw deflate streams are supported, since libarchive reads the zip and gzip headers itself.
 */
#pragma GCC visibility push(default)
#include <zlib.h>
#pragma GCC visibility pop

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static struct inflate_state *state_of(const z_stream *strm)
{
    return (struct inflate_state *)strm->state;
}

int inflateReset(z_stream *strm)
{
    if (!state_of(strm))
        return Z_STREAM_ERROR;
    isal_inflate_init(state_of(strm));
    strm->total_in = strm->total_out = 0;
    strm->msg = NULL;
    return Z_OK;
}

int inflateInit2_(z_stream *strm, int windowBits, const char *version, int stream_size)
{
    if (!version || stream_size != (int)sizeof *strm)
        return Z_VERSION_ERROR;
    if (windowBits != -MAX_WBITS)
        return Z_STREAM_ERROR;
    void *state = malloc(sizeof(struct inflate_state));
    strm->state = state;
    return state ? inflateReset(strm) : Z_MEM_ERROR;
}

int inflateEnd(z_stream *strm)
{
    free(strm->state);
    strm->state = NULL;
    return Z_OK;
}

/*
 * ISA-L reads up to eight bytes ahead, and those may belong to the archive's next header. They must be returned in the
 * call that took them, because the caller then discards its buffer. `taken` is how many bytes this call took.
 */
static void return_unused_input(struct inflate_state *state, uint32_t taken)
{
    uint32_t unused = state->read_in_length > 0 ? (uint32_t)state->read_in_length / 8 : 0;
    if (unused > taken)
        unused = taken;
    if (unused == 0)
        return;
    state->next_in -= unused;
    state->avail_in += unused;
    state->read_in_length -= (int32_t)unused * 8;
    state->read_in &= (UINT64_C(1) << state->read_in_length) - 1;
}

int inflate(z_stream *strm, int flush)
{
    (void)flush;
    struct inflate_state *state = state_of(strm);
    if (!state)
        return Z_STREAM_ERROR;
    state->next_in = strm->next_in;
    state->avail_in = strm->avail_in;
    state->next_out = strm->next_out;
    state->avail_out = strm->avail_out;
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return Z_DATA_ERROR;

    bool finished = state->block_state == ISAL_BLOCK_FINISH;
    /* A call that stopped for lack of input, such as inside a block's header, needs every byte that it took. */
    if (finished || (state->avail_out == 0 && state->block_state != ISAL_BLOCK_HDR))
        return_unused_input(state, strm->avail_in - state->avail_in);

    uInt taken = strm->avail_in - state->avail_in;
    uInt written = strm->avail_out - state->avail_out;
    strm->next_in = state->next_in;
    strm->avail_in = state->avail_in;
    strm->total_in += taken;
    strm->next_out = state->next_out;
    strm->avail_out = state->avail_out;
    strm->total_out += written;
    if (finished)
        return Z_STREAM_END;
    return taken || written ? Z_OK : Z_BUF_ERROR;
}

uLong crc32(uLong crc, const Bytef *buf, uInt len)
{
    return buf ? crc32_gzip_refl((uint32_t)crc, buf, len) : 0;
}
