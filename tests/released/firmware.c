#include "stored/stored_words.h"

int update(int (*get)(void *, uint32_t, uint32_t *), int (*put)(void *, uint32_t, uint32_t))
{
    const struct rbfhil_bus bus = {get, put, NULL};
    return rbfhil_load(&bus, stored_network()) || rbfhil_verify(&bus, stored_network());
}
