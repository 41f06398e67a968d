/* A user's program, with several networks in it. */
#include "first/first_words.h"
#include "other_shape/other_shape_words.h"
#include "second/second_words.h"
#include "smaller/smaller_words.h"

const struct rbfhil_network *first, *second, *other_shape, *smaller;

void start(void)
{
    first = first_network();
    second = second_network();
    smaller = smaller_network();
    other_shape = other_shape_network();
}

const char *outcome(int verb, const struct rbfhil_network *network,
                    int (*read)(void *, uint32_t, uint32_t *),
                    int (*write)(void *, uint32_t, uint32_t))
{
    const struct rbfhil_bus bus = {read, write, NULL};
    switch ((verb == 2 ? rbfhil_running : verb ? rbfhil_load : rbfhil_verify)(&bus, network)) {
#define NAMED(result) case RBFHIL_##result: return #result
        NAMED(OK);
        NAMED(BUS_ERROR);
        NAMED(NO_CORE);
        NAMED(WRONG_SHAPE);
        NAMED(TIMEOUT);
        NAMED(NOT_WHOLE);
        NAMED(DIFFERENT);
        NAMED(ALARM);
    }
    return "";
}
