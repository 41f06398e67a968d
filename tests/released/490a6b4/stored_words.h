/* Written by rbfhil export 0.1.0. One network, for any loadable core of its shape. */
#ifndef RBFHIL_WORDS_OF_stored
#define RBFHIL_WORDS_OF_stored

#include "stored_port.h"

static inline const struct rbfhil_network *stored_network(void)
{
    static const uint32_t words[] = {
        49152, 15538, 0, 8589, 23663, 40960, 57356, 23782, 26211, 57356,
        23782, 26212, 8589, 23663, 40960, 57554, 57554, 57554,
    };
    static const struct rbfhil_column inputs[] = {
        {"angle", NULL, 3.1002666666666667, 0.00017915992716249074},
    };
    static const struct rbfhil_column outputs[] = {
        {"flow", NULL, 20.6917, 9.883647822440642e-05},
    };
    static const struct rbfhil_network network = {
        1, /* version */
        16, /* bits */
        4, /* units */
        1, /* inputs */
        1, /* outputs */
        0, /* classes */
        18, /* word_count */
        0xa9446c67u, /* checksum */
        words, inputs, outputs, NULL,
    };
    return &network;
}

#endif
