/* Notices a program that has used the driver without passing through any hook. */
#ifndef SYNCPROF_BYPASS_H
#define SYNCPROF_BYPASS_H

/* At the exit of a process that has no trace. Says so if it has. */
void bypass_check(void);

#endif
