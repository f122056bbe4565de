#include "preload/writer/file/audience.h"

uint32_t row_audience = AUDIENCE_TRACE, usual_audience = AUDIENCE_TRACE;
long edition = 1;

static long trace_edition = 1;
static uint32_t open_blocks;
static struct {
    long edition;
    int64_t from_ns, to_ns;
} blocks[MAX_BLOCKS];

void audience_set_usual(uint32_t audience)
{
    row_audience = usual_audience = audience;
}

void audience_introduce(long *last_edition)
{
    row_audience = *last_edition < trace_edition ? AUDIENCE_TRACE : 0;
    for (int place = 0; open_blocks >> place; place++) {
        if (*last_edition < blocks[place].edition)
            row_audience |= open_blocks & AUDIENCE_BLOCK(place);
    }
    *last_edition = edition;
}

void audience_include_span(int64_t from_ns, int64_t to_ns)
{
    for (int place = 0; open_blocks >> place; place++) {
        if (to_ns >= blocks[place].from_ns && from_ns < blocks[place].to_ns)
            row_audience |= open_blocks & AUDIENCE_BLOCK(place);
    }
}

void audience_begin_part(void)
{
    trace_edition = ++edition;
}

void audience_begin_block(int place, int64_t from_ns)
{
    blocks[place].edition = ++edition;
    blocks[place].from_ns = from_ns;
    blocks[place].to_ns = INT64_MAX;
    open_blocks |= AUDIENCE_BLOCK(place);
}

void audience_end_block(int place, int64_t to_ns)
{
    blocks[place].to_ns = to_ns;
}

void audience_drop_block(int place)
{
    open_blocks &= ~AUDIENCE_BLOCK(place);
}
