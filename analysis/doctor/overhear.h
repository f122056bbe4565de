/* Catches what is said on stderr, so that it can be the cause in a check's line. */
#ifndef SYNCPROF_DOCTOR_OVERHEAR_H
#define SYNCPROF_DOCTOR_OVERHEAR_H

struct overhearing {
    int log, standard_error;
};

/* Between these, this process's messages are kept back. The second gives the last, as below. */
struct overhearing overhear_begin(void);
char *overhear_end(struct overhearing overhearing);

/* The last line of a file, less any "syncprof: "; or "". The caller frees it. */
char *overhear_last_line(int log);

#endif
