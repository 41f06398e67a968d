/* Written by rbfhil export 0.1.0. The load port's register map, and a loader, for C99 and C++.
 *
 * Nothing here depends on the core or its network, so one copy serves all loadable cores.
 */
#ifndef RBFHIL_PORT_H
#define RBFHIL_PORT_H

#include <stddef.h>
#include <stdint.h>

#define RBFHIL_MAGIC 0x4c464252u

/* Registers of 32 bits, by their offsets in bytes. */
#define RBFHIL_REG_MAGIC         0x00u /* The bytes `RBFL`. */
#define RBFHIL_REG_VERSION       0x04u /* The version of this map. */
#define RBFHIL_REG_BITS          0x08u /* The word size. */
#define RBFHIL_REG_UNITS         0x0cu /* The hidden units, with all copies. */
#define RBFHIL_REG_INPUTS        0x10u /* The inputs of a row. */
#define RBFHIL_REG_OUTPUTS       0x14u /* The outputs of a row. */
#define RBFHIL_REG_CLASSES       0x18u /* The classes of a classifier, or else 0. */
#define RBFHIL_REG_WORD_COUNT    0x1cu /* The words of a network. */
#define RBFHIL_REG_COMMIT_CYCLES 0x20u /* The most clock cycles that a commit takes. */
#define RBFHIL_REG_STATUS        0x24u /* The state of the load, and of the protection. */
#define RBFHIL_REG_CORRECTIONS   0x28u /* The output `corrections`, or 0 in a core without it. */
#define RBFHIL_REG_COMMIT        0x2cu /* Write the network's checksum here, after its words. */
/* Word n of the network, in the register's low bits. */
#define RBFHIL_REG_WORD(n) (0x40u + 4u * (n))

/* Masks of RBFHIL_REG_STATUS. */
#define RBFHIL_STATUS_WHOLE      0x01u /* The core holds a whole network, and takes rows. */
#define RBFHIL_STATUS_BUSY       0x02u /* A commit is under way. The core refuses writes until it ends. */
#define RBFHIL_STATUS_OCCUPIED   0x04u /* A row, a part of one or an answer is still inside the core. */
#define RBFHIL_STATUS_ALARM      0x08u /* The output `alarm`, or 0 in a core without it. */
#define RBFHIL_STATUS_FAILED     0x70u /* The output `failed`, or 0 in a core without it. */

/* Your way to one core's registers. Each call returns 0, or anything else for a bus error. */
struct rbfhil_bus {
    int (*read)(void *context, uint32_t offset, uint32_t *value);
    int (*write)(void *context, uint32_t offset, uint32_t value);
    void *context;
};

/* An input or an output: value = offset + step * word. Only a one-hot input has a category. */
struct rbfhil_column {
    const char *name, *category;
    double offset, step;
};

/* A network, as an exported *_words.h gives it. The names are UTF-8. */
struct rbfhil_network {
    uint32_t version, bits, units, inputs, outputs, classes;
    uint32_t word_count, checksum;
    const uint32_t *words;
    const struct rbfhil_column *input_columns, *output_columns;
    const char *const *class_names;
};

enum rbfhil_result {
    RBFHIL_OK,
    RBFHIL_BUS_ERROR,   /* A call of the bus failed. */
    RBFHIL_NO_CORE,     /* No load port answers there. Nothing was written. */
    RBFHIL_WRONG_SHAPE, /* The core is for another shape or word size. Nothing was written. */
    RBFHIL_TIMEOUT,     /* A commit did not end in the time that the core states. */
    RBFHIL_NOT_WHOLE,   /* The core takes no rows until a load succeeds. */
    RBFHIL_DIFFERENT,   /* The core's words are not this network's. */
    RBFHIL_ALARM        /* All else went well, but the core's alarm is up. */
};

/* `otherwise`, unless the register at `offset` holds `wanted`. */
static inline enum rbfhil_result rbfhil_expect(
    const struct rbfhil_bus *bus, uint32_t offset, uint32_t wanted, enum rbfhil_result otherwise)
{
    uint32_t value;
    if (bus->read(bus->context, offset, &value)) return RBFHIL_BUS_ERROR;
    return value == wanted ? RBFHIL_OK : otherwise;
}

/* Whether the core on `bus` can take `network`. */
static inline enum rbfhil_result rbfhil_check_shape(
    const struct rbfhil_bus *bus, const struct rbfhil_network *network)
{
    enum rbfhil_result result = rbfhil_expect(bus, RBFHIL_REG_MAGIC, RBFHIL_MAGIC, RBFHIL_NO_CORE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_VERSION, network->version, RBFHIL_WRONG_SHAPE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_BITS, network->bits, RBFHIL_WRONG_SHAPE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_UNITS, network->units, RBFHIL_WRONG_SHAPE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_INPUTS, network->inputs, RBFHIL_WRONG_SHAPE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_OUTPUTS, network->outputs, RBFHIL_WRONG_SHAPE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_CLASSES, network->classes, RBFHIL_WRONG_SHAPE);
    if (!result) result = rbfhil_expect(bus, RBFHIL_REG_WORD_COUNT, network->word_count, RBFHIL_WRONG_SHAPE);
    return result;
}

/* Waits until no commit is under way, and says how the core then stands. */
static inline enum rbfhil_result rbfhil_wait(const struct rbfhil_bus *bus)
{
    uint32_t polls, status;
    /* A read takes more than one of the core's cycles. */
    if (bus->read(bus->context, RBFHIL_REG_COMMIT_CYCLES, &polls)) return RBFHIL_BUS_ERROR;
    do {
        if (bus->read(bus->context, RBFHIL_REG_STATUS, &status)) return RBFHIL_BUS_ERROR;
        if (!(status & RBFHIL_STATUS_BUSY)) {
            if (!(status & RBFHIL_STATUS_WHOLE)) return RBFHIL_NOT_WHOLE;
            return status & RBFHIL_STATUS_ALARM ? RBFHIL_ALARM : RBFHIL_OK;
        }
    } while (polls--);
    return RBFHIL_TIMEOUT;
}

/* Loads `network`. From then on, scale the rows and their answers by its columns. */
static inline enum rbfhil_result rbfhil_load(
    const struct rbfhil_bus *bus, const struct rbfhil_network *network)
{
    uint32_t n;
    enum rbfhil_result result = rbfhil_check_shape(bus, network);
    if (result) return result;
    /* An earlier commit must have ended, no matter how. */
    result = rbfhil_wait(bus);
    if (result == RBFHIL_BUS_ERROR || result == RBFHIL_TIMEOUT) return result;
    for (n = 0; n < network->word_count; n++)
        if (bus->write(bus->context, RBFHIL_REG_WORD(n), network->words[n])) return RBFHIL_BUS_ERROR;
    if (bus->write(bus->context, RBFHIL_REG_COMMIT, network->checksum)) return RBFHIL_BUS_ERROR;
    return rbfhil_wait(bus);
}

/* Whether the core runs `network`, by reading its words back. Rows go on meanwhile. */
static inline enum rbfhil_result rbfhil_verify(
    const struct rbfhil_bus *bus, const struct rbfhil_network *network)
{
    uint32_t n;
    enum rbfhil_result result = rbfhil_check_shape(bus, network);
    for (n = 0; !result && n < network->word_count; n++)
        result = rbfhil_expect(bus, RBFHIL_REG_WORD(n), network->words[n], RBFHIL_DIFFERENT);
    return result ? result : rbfhil_wait(bus);
}

/* The nearest word for an input's `value`, held to the word's range. NaN gives the lowest. */
static inline int32_t rbfhil_input_word(
    const struct rbfhil_network *network, uint32_t input, double value)
{
    const struct rbfhil_column *column = &network->input_columns[input];
    const int32_t one = ((int32_t)1 << (network->bits - 1)) - 1;
    const double steps = (value - column->offset) / column->step;
    if (!(steps > -one - 1)) return -one - 1;
    return steps > one ? one : (int32_t)(steps < 0 ? steps - 0.5 : steps + 0.5);
}

/* What an output's `word` stands for, in the data's units. */
static inline double rbfhil_output_value(
    const struct rbfhil_network *network, uint32_t output, int32_t word)
{
    return network->output_columns[output].offset + network->output_columns[output].step * word;
}

#endif
