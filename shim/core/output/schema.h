/* The saved report's format, as tables that both the writer and the reader follow. docs/json.md describes it. */
#pragma once

#include "model/report.h"
#include "output/json.h"

#define REPORT_FORMAT "kimgshim-report"

enum {
    REPORT_VERSION = 1
};

/* How a member of a struct appears in JSON. Where zero means "not known", it appears as null. */
enum field_type {
    FIELD_STRING,
    FIELD_STRINGS,
    FIELD_VARIABLES, /* struct strings of NAME=VALUE, as an object */
    FIELD_BOOL,
    FIELD_INT,
    FIELD_UNSIGNED,
    FIELD_RANK,    /* struct rank, as a number */
    FIELD_SIZE,    /* size_t or uint64_t */
    FIELD_LETTER,  /* a char, as "a" */
    FIELD_ARCH,    /* 87, as "sm_87" */
    FIELD_TENTHS,  /* 129, as "12.9" */
    FIELD_VERSION, /* 808, as "8.8" */
    FIELD_ENUM,    /* by name */
    FIELD_OBJECT,
    FIELD_LIST,    /* a pointer and a count, as an array of objects */
    FIELD_DERIVED, /* written for other programs to use, and never read back */
};

/* The members are small, because every process relocates these tables at start-up and pays for each page. */
struct field {
    const char *key; /* NULL ends a table */
    enum field_type type;
    uint16_t offset, count_offset, item_size;
    uint8_t unknown; /* of an enum: the value used for a name from a later release */
    bool required;   /* an object without it is corrupt; an object whose required string is NULL is written as null */
    union {
        const struct field *fields;             /* of an object, or of a list's items */
        const char *(*name_of)(unsigned value); /* of an enum; NULL for a value that has no name */
        json_t *(*derive)(const void *record);
    };
};

/* In each table, RECORD is the struct that it describes. */
#define AT(member) .offset = offsetof(RECORD, member)
#define OBJECT(member, table) FIELD_OBJECT, AT(member), .fields = (table)
#define LIST(member, count, table)                                                      \
    FIELD_LIST, AT(member), .fields = (table), .count_offset = offsetof(RECORD, count), \
                            .item_size = sizeof *((RECORD *)0)->member
#define ENUM(member, names, fallback) FIELD_ENUM, AT(member), .name_of = (names), .unknown = (fallback)

extern const struct field report_fields[], finding_fields[], module_fields[], library_fields[];

/* NULL for a value that has no name. */
const char *severity_name(unsigned value);
const char *installer_name(unsigned value);
const char *body_name(unsigned value);
