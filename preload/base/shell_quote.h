/* Quotes a word so that it can be pasted into a shell. Any thread. */
#ifndef SYNCPROF_SHELL_QUOTE_H
#define SYNCPROF_SHELL_QUOTE_H

/* `out` needs room for 4 * strlen(word) + 3 bytes. Returns the address of its closing NUL. */
char *shell_quote(char *out, const char *word);

#endif
