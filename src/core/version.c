#include "reins.h"

const char *reins_version(void) {
    return REINS_VERSION;
}
