// A stand-in for bcryptprimitives.dll, which Wine 8.0 lacks and Rust's standard library takes random bytes from.

#include <windows.h>

// This is the exported name of RtlGenRandom.
BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length) {
  return SystemFunction036(buffer, (ULONG)length);
}
