// Lets Python's threads take turns, although WebAssembly has only one stack.
//
// A call from Python to Python uses no C stack: its frame lies in the thread's state. So a thread that has only such
// frames can be set aside by unlinking them, and be continued by linking them in again.

#define Py_BUILD_CORE_MODULE
#include "shim.h"

#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_tstate.h>

// Python raises a `RecursionError` by the depth of the stack in memory, which the linker puts in the first MiB. The
// host's own stack grows up to twenty times as fast, and has room for a quarter of that.
void limit_stack(void) {
  _PyThreadStateImpl *state = (_PyThreadStateImpl *)PyThreadState_Get();
  state->c_stack_soft_limit = 768 * 1024;
  state->c_stack_hard_limit = 64 * 1024;
}

static PyObject *current_state(PyObject *module, PyObject *nothing) { return PyLong_FromVoidPtr(PyThreadState_Get()); }

static PyObject *new_state(PyObject *module, PyObject *nothing) {
  _PyThreadStateImpl *current = (_PyThreadStateImpl *)PyThreadState_Get();
  _PyThreadStateImpl *state = (_PyThreadStateImpl *)PyThreadState_New(current->base.interp);
  if (!state) return PyErr_NoMemory();
  // All threads share the one stack, and so they share its limits.
  state->c_stack_top = current->c_stack_top;
  state->c_stack_soft_limit = current->c_stack_soft_limit;
  state->c_stack_hard_limit = current->c_stack_hard_limit;
  return PyLong_FromVoidPtr(state);
}

static PyObject *delete_state(PyObject *module, PyObject *address) {
  PyThreadState *state = PyLong_AsVoidPtr(address);
  if (!state) return NULL;
  PyThreadState_Clear(state);
  PyThreadState_Delete(state);
  Py_RETURN_NONE;
}

static PyObject *call_in_state(PyObject *module, PyObject *arguments) {
  unsigned long address;
  PyObject *function;
  if (!PyArg_ParseTuple(arguments, "kO", &address, &function)) return NULL;
  PyThreadState *caller = PyThreadState_Swap((PyThreadState *)address);
  PyObject *result = PyObject_CallNoArgs(function);
  PyObject *error = PyErr_GetRaisedException();
  PyThreadState_Swap(caller);
  PyErr_SetRaisedException(error);
  return result;
}

static PyObject *detach_frames(PyObject *module, PyObject *nothing) {
  _PyInterpreterFrame *caller = PyThreadState_Get()->current_frame;
  _PyInterpreterFrame *innermost = caller->previous, *outermost = caller;
  while (outermost->previous->owner != FRAME_OWNED_BY_INTERPRETER) outermost = outermost->previous;
  // The interpreter adds such a frame each time that C enters it. With a frame beyond that, C code is in between.
  _PyInterpreterFrame *entry = outermost->previous;
  if (entry->previous || outermost == caller) Py_RETURN_NONE;
  PyObject *frames = Py_BuildValue("kk", (unsigned long)innermost, (unsigned long)outermost);
  if (frames) {
    outermost->previous = NULL;
    caller->previous = entry;
  }
  return frames;
}

static PyObject *attach_frames(PyObject *module, PyObject *frames) {
  unsigned long innermost, outermost;
  if (!PyArg_ParseTuple(frames, "kk", &innermost, &outermost)) return NULL;
  _PyInterpreterFrame *caller = PyThreadState_Get()->current_frame;
  ((_PyInterpreterFrame *)outermost)->previous = caller->previous;
  caller->previous = (_PyInterpreterFrame *)innermost;
  Py_RETURN_NONE;
}

static PyObject *enter_context(PyObject *module, PyObject *context) {
  return PyContext_Enter(context) ? NULL : Py_None;
}

static PyObject *exit_context(PyObject *module, PyObject *context) { return PyContext_Exit(context) ? NULL : Py_None; }

PyMethodDef thread_functions[] = {
    {"current_state", current_state, METH_NOARGS, NULL},
    {"new_state", new_state, METH_NOARGS, NULL},
    {"delete_state", delete_state, METH_O, NULL},
    {"call_in_state", call_in_state, METH_VARARGS, NULL},
    {"detach_frames", detach_frames, METH_NOARGS, NULL},
    {"attach_frames", attach_frames, METH_O, NULL},
    {"enter_context", enter_context, METH_O, NULL},
    {"exit_context", exit_context, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
