// What Clang's code for `setjmp` and `longjmp` calls. It is linked into each module whose recipe asks for it.

#include <stdint.h>

// This lies in the program's `jmp_buf`. Clang's handler expects the last two members, in this order, as what is thrown.
struct jump {
  void *invocation;
  uint32_t label;
  struct jump *self;
  int value;
};

__asm__(".tagtype __c_longjmp i32\n.globl __c_longjmp\n.hidden __c_longjmp\n__c_longjmp:");

void __wasm_setjmp(struct jump *jump, uint32_t label, void *invocation) {
  *jump = (struct jump){.invocation = invocation, .label = label, .self = jump};
}

uint32_t __wasm_setjmp_test(struct jump *jump, void *invocation) {
  return jump->invocation == invocation ? jump->label : 0;
}

void __wasm_longjmp(struct jump *jump, int value) {
  enum { TAG_OF_LONGJMP = 1 };
  jump->value = value ? value : 1;
  __builtin_wasm_throw(TAG_OF_LONGJMP, &jump->self);
}
