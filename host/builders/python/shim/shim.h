// The parts of the module `_toolcell_shim`. runtime/_toolcell_shim.pyi says what each function does.

#pragma once

#include <Python.h>

extern PyMethodDef adapter_functions[];
extern PyMethodDef thread_functions[];
extern PyMethodDef patch_functions[];
extern PyMethodDef sqlite_functions[];

void limit_stack(void);
