/* Writes text from a trace so that it stays text. */
#ifndef SYNCPROF_RENDER_ESCAPES_H
#define SYNCPROF_RENDER_ESCAPES_H

#include <stdio.h>

/* As in a trace, text that a spreadsheet would run goes behind an apostrophe. */
void csv_text(const char *text, FILE *out);

/* It makes no markup, link, mention or new cell. */
void markdown_text(const char *text, FILE *out);
/* `lead` is ours, and is set in bold. */
void markdown_paragraph(const char *lead, const char *text, FILE *out);
/* As a word that a shell takes for that file, and a terminal shows safely. */
void shell_path(const char *path, FILE *out);

#endif
