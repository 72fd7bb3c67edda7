/* What every hook that appends a command does around the driver's function. */
#ifndef TRACEKIT_LEVEL_ZERO_LISTS_H
#define TRACEKIT_LEVEL_ZERO_LISTS_H

#include "level_zero/runs.h"

struct command {
    struct list *list; /* NULL if the command is not followed */
    struct submission submission;
    struct tk_event work;
    handle theirs, signal; /* the event that the program gave, and the one that the driver gets */
    struct event *timer;
};

void command_begin(struct command *command, struct tk_name *call, handle list, struct tk_event work, handle signal);
status command_end(struct command *command, status result);

/* NULL if the list is unknown. */
handle context_of(handle list);

#define SPREAD(...) __VA_ARGS__

/* The whole hook of a function that takes a list, then `parameters`, then the events. */
#define COMMAND(name, parameters, arguments, work)                                                           \
    status hook_##name(handle list, SPREAD parameters, EVENTS) {                                             \
        CALL_NAME(name);                                                                                     \
        struct command command;                                                                              \
        command_begin(&command, &call, list, work, signal);                                                  \
        return command_end(&command, next.name(list, SPREAD arguments, command.signal, wait_count, waits));  \
    }

#endif
