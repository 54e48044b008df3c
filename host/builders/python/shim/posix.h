// The functions of `toolcell:posix/files`. Each acts on the file whose status was read last.

#pragma once

#include <stdint.h>

enum outcome { DONE, BUSY, NOT_PERMITTED, NOT_FOUND, UNSUPPORTED, FAILED };
enum lock_kind { UNLOCKED, SHARED, EXCLUSIVE };

#define FROM_HOST(name) __attribute__((import_module("toolcell:posix/files@1.0.0"), import_name(name)))

FROM_HOST("mode") uint32_t chosen_mode(void);
FROM_HOST("identity") uint64_t chosen_identity(void);
FROM_HOST("lock-range") enum outcome lock_range(enum lock_kind kind, uint64_t start, uint64_t length);
FROM_HOST("test-range") enum outcome test_range(enum lock_kind kind, uint64_t start, uint64_t length);
