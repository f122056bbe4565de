/* Catches what is said on stderr, so that it can be the cause in a check's line. */
#ifndef SYNCPROF_DOCTOR_STDERR_CAPTURE_H
#define SYNCPROF_DOCTOR_STDERR_CAPTURE_H

struct capture {
    int log, standard_error;
};

/* Between these, this process's messages are kept back. The second gives the last, as below. */
struct capture capture_begin(void);
char *capture_end(struct capture capture);

/* The last line of a file, less any "syncprof: "; or "". The caller frees it. */
char *capture_last_line(int log);

#endif
