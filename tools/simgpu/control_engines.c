/* Controls about a GPU's engines, channels and clocks. */
#include "control.h"

#include <time.h>

/* ---- engines and channels ---- */

static u8 copy_engine_caps(u32 engine)
{
    enum {
        WITH_GRAPHICS = 0x01,
        SHARED = 0x02,
        READS = 0x04,
        WRITES = 0x08,
        SYSTEM = 0x20,
        PEER = 0x40
    };
    return SYSTEM | PEER | (engine < 2 ? WITH_GRAPHICS | SHARED : engine == 2 ? READS : WRITES);
}

static u32 copy_caps(struct call c)
{
    struct {
        u32 engine;
        u8 caps[2];
    } *p = c.params;
    p->caps[0] = copy_engine_caps(p->engine - ENGINE_COPY0);
    return RM_OK;
}

static u32 all_copy_caps(struct call c)
{
    enum {
        MOST_ENGINES = 64
    };
    u8(*caps)[2] = c.params; /* one pair per possible engine, then a mask of those present */
    for (u32 i = 0; i < COPY_ENGINES; i++)
        caps[i][0] = copy_engine_caps(i);
    *(u32 *)caps[smaller(c.size / 2 - 2, MOST_ENGINES)] = (1u << COPY_ENGINES) - 1;
    return RM_OK;
}

static u32 context_size(struct call c)
{
    ((u64 *)c.params)[1] = 2 * MIB;
    return RM_OK;
}

static u32 channel_ids(struct call c)
{
    struct {
        u32 count, *handles, *ids;
    } *p = c.params;
    for (u32 i = 0; i < p->count; i++) {
        struct object *o = object_find(c.object->client, p->handles[i]);
        p->ids[i] = o && o->channel ? channel_id(o->channel) : (u32)NO_ID;
    }
    return RM_OK;
}

static u32 engine_of_object(struct call c)
{
    struct {
        u32 handle, class_and_engine, class, engine;
    } *p = c.params;
    struct object *o = object_find(c.object->client, p->handle);
    if (!o)
        return RM_INVALID_OBJECT;
    p->class_and_engine = p->class = o->class;
    return RM_OK;
}

static u32 doorbell_token(struct call c)
{
    if (!c.object->channel)
        return RM_INVALID_OBJECT;
    c.words[0] = channel_id(c.object->channel);
    return RM_OK;
}

static u32 gpu_time(struct call c)
{
    *(u64 *)c.params = now_ns();
    return RM_OK;
}

static u64 cycle_count(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return now_ns();
#endif
}

/* CUPTI pairs the GPU's clock with one of the CPU's, and divides by the difference between two samples. */
static u32 time_samples(struct call c)
{
    enum {
        MICROSECONDS = 1,
        MONOTONIC = 3,
        MOST_SAMPLES = 16
    };
    struct {
        u8 clock, count;
        struct {
            u64 cpu, gpu;
        } samples[MOST_SAMPLES];
    } *p = c.params;
    u32 source = bits(p->clock, 3, 0);
    for (u32 i = 0; i < p->count && i < MOST_SAMPLES; i++) {
        struct timespec raw;
        clock_gettime(CLOCK_MONOTONIC_RAW, &raw);
        p->samples[i].gpu = now_ns();
        p->samples[i].cpu = source == MICROSECONDS ? p->samples[i].gpu / 1000
                            : source == MONOTONIC  ? raw.tv_sec * 1000000000ull + raw.tv_nsec
                                                   : cycle_count();
    }
    return RM_OK;
}

/* ---- clocks ----
 * NVIDIA publishes no header for these. The layouts follow replies recorded
 * from real boards. Runtimes before CUDA 13 do not start without them. */

enum {
    CLOCK_GRAPHICS = 0x01,
    CLOCK_MEMORY = 0x10,
    CLOCK_DOMAINS_MASK = 0x03fc007f,
    PUBLIC_CLOCKS_MASK = 0xd
};

static u32 public_clocks(struct call c)
{
    c.words[1] = PUBLIC_CLOCKS_MASK;
    return RM_OK;
}

static u32 clock_domains(struct call c)
{
    c.words[0] = CLOCK_DOMAINS_MASK;
    return RM_OK;
}

/* Maps each public clock to its internal clock domain. */
static u32 public_clock_info(struct call c)
{
    enum {
        PUBLIC_MEMORY = 4,
        OLD_FORM = 16
    };
    struct entry {
        u32 public, domain, flags, percent;
    };
    struct {
        u32 flags, count;
        union {
            struct entry *pointer, first;
        };
    } *p = c.params;
    struct entry *list = c.size == OLD_FORM ? p->pointer : &p->first;
    for (struct entry *e = list; e < list + p->count; e++)
        *e = (struct entry){e->public, e->public == PUBLIC_MEMORY ? CLOCK_MEMORY : CLOCK_GRAPHICS, 1, 100};
    return RM_OK;
}

static u32 clock_rates(struct call c)
{
    struct {
        u32 header[4], count;
        struct {
            u32 domain, flags, khz, unused;
        } list[];
    } *p = c.params;
    for (u32 i = 0; i < p->count; i++)
        p->list[i].khz = p->list[i].domain == CLOCK_MEMORY ? 5000000 : 1500000;
    return RM_OK;
}

const struct control engine_controls[] = {
    {0x0080170d, channel_ids},
    {0x20800403, gpu_time},
    {0x20800406, time_samples},
    {0x20801218, context_size},
    {0x20802a03, copy_caps},
    {0x20802a0a, all_copy_caps},
    /* These three are the numbers in driver 470. */
    {0x20801001, clock_domains},
    {0x20801009, public_clocks},
    {0x2080100a, public_clock_info},
    /* Later drivers use these. */
    {0x20809001, clock_domains},
    {0x20809009, public_clocks},
    {0x20809064, public_clock_info},
    {0x2080a026, clock_rates},
    {0x906f0101, engine_of_object},
    {0xc36f0108, doorbell_token},
    {0},
};
