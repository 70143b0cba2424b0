/* Finds a GPU in the catalog by its name, as the driver gives it or as people type it. Pure functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    GPU_TEXT_SIZE = 128 /* no more of a name is read than fits in this */
};

struct product {
    const char *name;
    unsigned sm;
};

struct product_matches {
    struct product best[4];
    size_t count;
    bool certain;  /* the name is whole, and every product that it can mean has one capability */
    bool misspelt; /* the products are only near to the name */
};

struct product_matches products_matching(const char *typed);

/* Whether the word is in a list that ends with NULL. Letter case is ignored. */
bool word_is_among(const char *word, size_t length, const char *const *words);
