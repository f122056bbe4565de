/* Which files get a row: the trace, and those of the blocks that are being recorded. Writer only.
 */
#ifndef SYNCPROF_AUDIENCE_H
#define SYNCPROF_AUDIENCE_H

#include <stdbool.h>
#include <stdint.h>

/* An audience has a bit for each block's place, and one for the trace. */
#define MAX_BLOCKS 31
#define AUDIENCE_TRACE (UINT32_C(1) << MAX_BLOCKS)
#define AUDIENCE_BLOCK(place) (UINT32_C(1) << (place))

/* Of the row being written. When that ends, it goes back to the second. */
extern uint32_t row_audience, usual_audience;
void audience_set_usual(uint32_t audience);

/* It rises whenever a part or a block's file begins. Each file needs its own meta rows, so whatever
 * has one remembers the edition in which it last did: 0 if never. */
extern long edition;
/* Brings that up to date, and sends the next row to the files that are newer. */
void audience_introduce(long *last_edition);
/* Sends the next row to the trace, and to the blocks that overlap this time. */
void audience_include_span(int64_t from_ns, int64_t to_ns);

void audience_begin_part(void);
void audience_begin_block(int place, int64_t from_ns);
void audience_end_block(int place, int64_t to_ns);
void audience_drop_block(int place);

#endif
