// What a module for Emscripten imports, where WASI's C library lacks it or means something else by it.
//
// Each function does what Emscripten's does, or traps. host/src/project/side_module/known_imports.txt lists them.

#include <Python.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

static _Noreturn void trap(const char *why) {
  fprintf(stderr, "%s\n", why);
  fflush(stderr);
  __builtin_trap();
}

// A clock's id is a number in Emscripten, and a pointer here.
EXPORTED int emscripten_clock_gettime(int clock, struct timespec *now) {
  if (clock != 0 && clock != 1) trap("a native module asked for a clock that a cell does not have");
  return clock_gettime(clock == 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, now);
}

// It counts microseconds in 32 bits. A cell has the processor whenever it runs, so the monotonic clock does.
EXPORTED uint32_t emscripten_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint32_t)(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

// The clock matters only to `pthread_cond_timedwait`, which no module may import.
EXPORTED int emscripten_pthread_condattr_setclock(void *attributes, int clock) {
  return clock == 0 || clock == 1 ? 0 : EINVAL;
}

// WASI's struct has one more member at its end.
EXPORTED void *emscripten_localtime_r(const time_t *time, void *result) {
  struct tm whole;
  return localtime_r(time, &whole) ? memcpy(result, &whole, offsetof(struct tm, __tm_nsec)) : NULL;
}

// WASI has no `dup`, which numpy calls through `os` for a `FILE` of its own. The runtime's `os.dup` gives it the same
// descriptor with this bit, and such a `FILE` leaves the descriptor open.
#define BORROWED (1 << 24)

static ssize_t read_borrowed(void *descriptor, char *data, size_t size) { return read((int)descriptor, data, size); }

static ssize_t write_borrowed(void *descriptor, const char *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write((int)descriptor, data + done, size - done);
    if (written <= 0) return -1;
    done += written;
  }
  return size;
}

static int seek_borrowed(void *descriptor, off_t *offset, int from) {
  return (*offset = lseek((int)descriptor, *offset, from)) < 0 ? -1 : 0;
}

EXPORTED FILE *emscripten_fdopen(int descriptor, const char *mode) {
  cookie_io_functions_t functions = {read_borrowed, write_borrowed, seek_borrowed, NULL};
  return descriptor & BORROWED ? fopencookie((void *)(descriptor ^ BORROWED), mode, functions)
                               : fdopen(descriptor, mode);
}

// Among variable arguments, Emscripten aligns a `long double` to 8 bytes and WASI to 16. So one is taken only where it
// is the first argument, at the very start of the list, and is then read from an aligned copy.
EXPORTED int emscripten_vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
  int conversions = 0, has_long_double = 0;
  for (const char *at = format; (at = strchr(at, '%')) && *++at; at += *at != 0) {
    size_t modifiers = strspn(at, "#0- +'123456789.*hljzt");
    conversions += (at[modifiers] != '%') + (memchr(at, '*', modifiers) != NULL);
    at += modifiers;
    has_long_double |= *at == 'L';
  }
  if (!has_long_double) return vsnprintf(text, size, format, arguments);
  if (conversions > 1) trap("a native module formatted a `long double` among other values, which a cell cannot do");
  long double value;
  memcpy(&value, (void *)(((uintptr_t)arguments + 7) & ~7), sizeof value);
  return snprintf(text, size, format, value);
}

EXPORTED int emscripten_snprintf(char *text, size_t size, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = emscripten_vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return length;
}

EXPORTED int emscripten_PyOS_snprintf(char *, size_t, const char *, ...) __attribute__((alias("emscripten_snprintf")));

// This is `fprintf` for a format without floating point.
EXPORTED int emscripten_fiprintf(FILE *file, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vfprintf(file, format, arguments);
  va_end(arguments);
  return length;
}

// The results are the numbers that musl gives to `FP_NAN` and its kin.
EXPORTED int emscripten___fpclassifyl(long double value) { return __builtin_fpclassify(0, 1, 4, 3, 2, value); }
EXPORTED int emscripten___signbitl(long double value) { return __builtin_signbit(value) != 0; }

// A module's handlers have been removed, so nothing could catch what it throws.
EXPORTED int emscripten__Unwind_RaiseException(void *exception) { trap("a native module panicked"); }
EXPORTED void *emscripten___cxa_allocate_exception(size_t size) { trap("a native module threw a C++ exception"); }
EXPORTED void emscripten___cxa_throw(void *exception, void *type, void *destructor) { __builtin_trap(); }
EXPORTED void emscripten___cxa_free_exception(void *exception) { __builtin_trap(); }
EXPORTED void *emscripten___cxa_begin_catch(void *exception) { __builtin_trap(); }
EXPORTED void emscripten___cxa_end_catch(void) { __builtin_trap(); }
EXPORTED int emscripten__Unwind_CallPersonality(void *exception) { __builtin_trap(); }
EXPORTED void emscripten__Unwind_DeleteException(void *exception) { __builtin_trap(); }
EXPORTED uintptr_t emscripten___wasm_lpad_context[3];
