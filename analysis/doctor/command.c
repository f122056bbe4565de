#include "analysis/doctor/command.h"

#include "analysis/doctor/executable.h"
#include "analysis/doctor/launchers.h"
#include "analysis/doctor/probe.h"
#include "analysis/doctor/tuning.h"
#include "analysis/support/containers.h"

#include <unistd.h>

#define NAME_IT "Give doctor the program itself"
#define GO_INSIDE "Put 'syncprof run' after it, directly before the program"

/* They start a program with an environment of their own, whoever runs them. */
static const char *const resetters[] = {"sudo",   "doas",   "pkexec", "ssh",
                                        "docker", "podman", "kubectl"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && strcmp(name, names[count - 1]) != 0)
        count--;
    return count;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* What the arguments of env(1) ask for. */
struct env_request {
    const char *loses_preload; /* how; or NULL */
    bool moves;                /* to another folder or PATH, where we would not find its program */
    char *const *command;
};

static void note_unset(struct env_request *request, const char *name)
{
    if (name && strcmp(name, "LD_PRELOAD") == 0)
        request->loses_preload = "env -u takes LD_PRELOAD away";
}

/* Gives how many words after this one it has used. */
static int read_env_option(struct env_request *request, const char *word, const char *next)
{
    const char *letter = word + 1 + strspn(word + 1, "i0v");
    bool clears = memchr(word, 'i', (size_t)(letter - word));
    if (clears || strcmp(word, "-") == 0 || starts_with(word, "--ignore-e"))
        request->loses_preload = "env -i clears the environment, and LD_PRELOAD with it";
    bool unsets = *letter == 'u' || starts_with(word, "--u");
    bool moves = *letter == 'C' || starts_with(word, "--c");
    if (!unsets && !moves)
        return 0;
    const char *joined = *letter == '-' ? strchr(word, '=') : letter[1] ? letter : NULL;
    if (unsets)
        note_unset(request, joined ? joined + 1 : next);
    request->moves |= moves;
    return !joined && next;
}

static struct env_request read_env(char *const *words)
{
    struct env_request request = {0};
    for (; *words && **words == '-'; words++)
        words += read_env_option(&request, words[0], words[1]);
    for (; *words && strchr(*words, '='); words++) {
        request.moves |= starts_with(*words, "PATH=");
        if (starts_with(*words, "LD_PRELOAD="))
            request.loses_preload =
                strstr(*words, LIBRARY_SONAME) ? NULL : "env gives LD_PRELOAD another value";
    }
    request.command = words;
    return request;
}

static bool is_program(const char *word)
{
    char *path = word ? executable_find(word) : NULL;
    bool is_found = path;
    free(path);
    return is_found;
}

/* Where the walk stands. `command` may point into `script_words`, and those into `script_line`. */
struct walk {
    char *const *command;
    char *path; /* of the command's first word */
    char *script_line, **script_words;
    char *route; /* the scripts passed so far, in words */
};

/* The kernel passes the rest of the line as one argument, which only `env -S` splits. Other
 * interpreters' arguments do not matter here. */
static void enter_script(struct walk *walk, char *line)
{
    append_text(&walk->route, "%s is a script, and ", walk->path);
    free(walk->script_line);
    free(walk->script_words);
    walk->script_line = line;
    walk->command = walk->script_words = allocate_array(strlen(line) + 1, sizeof(char *));
    char *state = NULL;
    for (char **word = walk->script_words; (*word = strtok_r(line, " \t", &state)); word++)
        line = NULL;
}

static struct check not_runnable(const char *name)
{
    bool exists = strchr(name, '/') && access(name, F_OK) == 0;
    return check_found(GRADE_FAILED, NULL, "%s %s", name,
                       exists ? "is not an executable file" : "was not found");
}

/* Only a warning, since the word may belong to an option that we do not know. */
static struct check nothing_launched(const char *launcher, const char *word)
{
    if (!word)
        return check_found(GRADE_WARNING, NAME_IT, "no program was found after %s", launcher);
    return check_found(GRADE_WARNING, NAME_IT,
                       "%s would run %s, which was not found or is not executable", launcher, word);
}

/* Gives a check with no text if the walk goes on. */
static struct check take_step(struct walk *walk)
{
    const char *name = basename(walk->command[0]);
    free(walk->path);
    if (!(walk->path = executable_find(walk->command[0])))
        return not_runnable(walk->command[0]);
    if (is_among(name, resetters, COUNT_OF(resetters)))
        return check_found(GRADE_FAILED, GO_INSIDE, "%s does not pass LD_PRELOAD on", name);

    char *const *next = NULL;
    if (strcmp(name, "env") == 0) {
        struct env_request request = read_env(walk->command + 1);
        if (request.loses_preload)
            return check_found(GRADE_FAILED, GO_INSIDE, "%s", request.loses_preload);
        /* A word with a space is the command line of -S. */
        if (*request.command && (request.moves || strchr(*request.command, ' ')))
            return check_found(GRADE_WARNING, NAME_IT, "what env would run is not checked");
        next = request.command;
    } else if ((next = launched_command(walk->command)) && !is_program(*next)) {
        return nothing_launched(name, *next);
    }
    char *line = NULL;
    if (next && *next)
        walk->command = next;
    else if ((line = executable_interpreter(walk->path)))
        enter_script(walk, line);
    else
        return check_executable(walk->path);
    return (struct check){0};
}

struct check check_command(char *const *command, char **program)
{
    struct walk walk = {.command = command, .route = copy_text("")};
    struct check check = {0};
    for (int depth = 0; !check.text && depth < MAX_PROGRAM_DEPTH; depth++)
        check = take_step(&walk);
    if (check.text) {
        append_text(&walk.route, "%s", check.text);
        free(check.text);
        check.text = copy_text(walk.route);
    } else {
        check = check_found(GRADE_FAILED, NULL, "the interpreters of %s never end", command[0]);
    }
    if (program && check.grade == GRADE_OK)
        *program = copy_text(walk.path);
    free(walk.route);
    free(walk.path);
    free(walk.script_line);
    free(walk.script_words);
    return check;
}
