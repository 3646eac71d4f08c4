// What the policies' controls have in common.
#pragma once
#include "../rd/types.p4"

typedef bit<15> rd_number_t;  // the number of a link or a queue
