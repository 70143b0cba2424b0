#include "kimgshim/check/input/budget.h"

#include "base/source.h"

/* Deflate packs at most 1,032 bytes into one, and a member's name alone takes more than four. */
#define FREE_BYTES (UINT64_C(2) << 30)
enum {
    BYTES_PER_BYTE = 1100,
    FREE_MEMBERS = 50000,
    BYTES_PER_MEMBER = 4,
};

bool budget_spend(struct input_budget *budget, uint64_t unpacked, uint64_t members)
{
    /* The members of a crafted zip file may overlap, so that its bytes are read many times. */
    uint64_t read = budget->read < budget->size ? budget->read : budget->size;
    budget->unpacked += unpacked;
    budget->members += members;
    if (!budget->exceeded && budget->unpacked > FREE_BYTES + BYTES_PER_BYTE * read)
        budget->exceeded = "it unpacks to more than the limit of 2 GiB plus 1,100 times the bytes read";
    if (!budget->exceeded && budget->members > FREE_MEMBERS + read / BYTES_PER_MEMBER)
        budget->exceeded = "it holds more files than the limit of 50,000 plus one for every 4 bytes read";
    return !budget->exceeded;
}

uint64_t budget_for_naming(const struct input_budget *budget)
{
    return FREE_BYTES + BYTES_PER_BYTE * (budget->size == SOURCE_SIZE_UNKNOWN ? budget->read : budget->size) -
           budget->named;
}
