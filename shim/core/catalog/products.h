/* Words in the names of NVIDIA's products, in lower case. Each list ends with NULL. The products themselves are in the
 * rows of catalog/architectures.c. */
#pragma once

/* Brands and product variants, which never distinguish one capability from another. */
extern const char *const ignored_product_words[];

/* Variants that are followed by a generation, as in "sxm4" and "hbm2e". They are ignored too. */
extern const char *const product_variant_prefixes[];

/* Series names, which people often omit. They count only where the rest of the name is not enough. */
extern const char *const product_series_words[];
