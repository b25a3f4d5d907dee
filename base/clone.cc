#include "base/clone.h"

#include <sys/syscall.h>

namespace hutch {

long clone_and_call(const clone_args& arguments, void (*entry)(void*), void* argument) {
  long result = SYS_clone3;
  asm volatile(
      "syscall\n"
      "test %%rax, %%rax\n"
      "jnz 1f\n"
      "mov %[argument], %%rdi\n"
      "call *%[entry]\n"
      "1:"
      : "+&a"(result)
      : "D"(&arguments), "S"(sizeof arguments), [entry] "r"(entry), [argument] "r"(argument)
      : "rcx", "r11", "cc", "memory");
  return result;
}

}  // namespace hutch
