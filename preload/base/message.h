/* The preload's only way to speak. Any thread. */
#ifndef SYNCPROF_MESSAGE_H
#define SYNCPROF_MESSAGE_H

/* Writes one line to descriptor 2, without touching the program's stdio, errno or signals. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

#endif
