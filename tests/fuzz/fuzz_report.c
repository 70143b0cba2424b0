/* A saved report: read, judged again, merged, and written as Markdown, as JSON and as the shim's message. */
#include "kimgshim/common/demangle_timer.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/report/render.h"
#include "output/message.h"
#include "support/fuzz.h"

#include <limits.h>
#include <string.h>

static void require_readable(const struct text *json)
{
    struct arena arena = {0};
    struct report report;
    REQUIRE(!report_read_bytes(&arena, text_str(json), json->length, &report));
    arena_free(&arena);
}

static void require_safe_message(const struct group *group)
{
    struct text message = {0};
    char error_text[ERROR_TEXT_SIZE];
    message_write(&message, group->report, group->finding, 1, false);
    REQUIRE(message.length <= PIPE_BUF && is_safe_on_terminal(text_str(&message)));
    message_error_text(error_text, "no kernel image is available for execution on the device", group->finding);
    REQUIRE(!strchr(error_text, '%') && is_safe_on_terminal(error_text));
    text_free(&message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job_summary summary = {0};
    struct text markdown = {0}, json = {0};
    demangle_timer_enable();
    /* The report is added twice, so that the second copy finds its kernel lists in the list cache. */
    if (!summary_add(&summary, (const char *)data, size)) {
        REQUIRE(!summary_add(&summary, (const char *)data, size));
        summary_finish(&summary, size % 2);
        markdown_write(&markdown, &summary);
        REQUIRE(markdown.length <= MARKDOWN_LIMIT && is_safe_on_terminal(text_str(&markdown)));
        merged_write(&json, &summary);
        require_readable(&json);
        for (const struct group *group = summary.groups; group; group = group->hh.next)
            require_safe_message(group);
    }
    text_free(&markdown);
    text_free(&json);
    summary_free(&summary);
    return 0;
}
