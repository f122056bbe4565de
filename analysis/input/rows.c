#include "analysis/input/rows.h"

#include "analysis/input/csv/reader.h"

bool rows_read(const char *path, row_taker *take, void *context, struct ending *ending,
               struct problem *problem)
{
    struct reader *reader = reader_open(path, problem);
    if (!reader)
        return false;
    enum row_answer answer = take ? ROW_TAKEN : ROW_IS_LAST_WANTED;
    enum read_result result = READ_OK;
    struct row row;
    while (answer == ROW_TAKEN && (result = reader_next(reader, &row, problem)) == READ_OK)
        answer = take(context, &row, problem);
    bool is_read = answer != ROW_REFUSED && result != READ_FAILED;
    if (!is_read)
        reader_blame(reader, problem);
    else if (ending)
        *ending = reader_ending(reader);
    reader_close(reader);
    return is_read;
}
