// Changes parts of the interpreter and of the C library that Python code cannot reach.

#include <fcntl.h>
#include <malloc.h>
#include <wasi/libc-find-relpath.h>

#include "posix.h"
#include "shim.h"

static PyObject *call_self(PyObject *self, PyObject *arguments, PyObject *keywords) {
  return PyObject_Call(self, arguments, keywords);
}

static PyObject *replace_builtin(PyObject *module, PyObject *arguments) {
  PyCFunctionObject *builtin;
  PyObject *replacement;
  if (!PyArg_ParseTuple(arguments, "O!O", &PyCFunction_Type, &builtin, &replacement)) return NULL;
  PyMethodDef *forward = PyMem_RawMalloc(sizeof *forward);
  if (!forward) return PyErr_NoMemory();
  PyObject *original = PyCFunction_NewEx(builtin->m_ml, builtin->m_self, builtin->m_module);
  if (!original) return NULL;
  *forward = *builtin->m_ml;
  forward->ml_meth = _PyCFunction_CAST(call_self);
  forward->ml_flags = METH_VARARGS | METH_KEYWORDS;
  builtin->m_ml = forward;
  builtin->vectorcall = NULL;
  Py_XSETREF(builtin->m_self, Py_NewRef(replacement));
  return original;
}

static PyObject *restore_builtin(PyObject *module, PyObject *arguments) {
  PyCFunctionObject *builtin, *original;
  if (!PyArg_ParseTuple(arguments, "O!O!", &PyCFunction_Type, &builtin, &PyCFunction_Type, &original)) return NULL;
  builtin->m_ml = original->m_ml;
  builtin->vectorcall = original->vectorcall;
  Py_XSETREF(builtin->m_self, Py_XNewRef(original->m_self));
  Py_RETURN_NONE;
}

static PyObject *set_on_type(PyObject *module, PyObject *arguments) {
  PyTypeObject *type;
  PyObject *name, *value;
  if (!PyArg_ParseTuple(arguments, "O!UO", &PyType_Type, &type, &name, &value)) return NULL;
  PyObject *members = PyType_GetDict(type);
  PyType_Modified(type);
  int has_failed = PyDict_SetItem(members, name, value);
  Py_DECREF(members);
  return has_failed ? NULL : Py_None;
}

// The C library keeps each name in a block from `malloc`, and has no function that changes one.
static PyObject *rename_preopen(PyObject *module, PyObject *arguments) {
  const char *path, *new_name, *name, *rest;
  if (!PyArg_ParseTuple(arguments, "ss", &path, &new_name)) return NULL;
  if (__wasilibc_find_abspath(path, &name, &rest) < 0 || malloc_usable_size((void *)name) <= strlen(new_name)) {
    return PyErr_Format(PyExc_OSError, "%s cannot be renamed", path);
  }
  strcpy((char *)name, new_name);
  Py_RETURN_NONE;
}

static int replace_item(PyObject *status, int place, uint64_t number) {
  PyObject *old = PyStructSequence_GetItem(status, place), *item = PyLong_FromUInt64(number);
  if (!item) return -1;
  PyStructSequence_SetItem(status, place, item);
  Py_DECREF(old);
  return 0;
}

// The C library also gives the number of a link, where it is asked for that of the link's target.
static PyObject *complete_status(PyObject *module, PyObject *status) {
  long kind = PyLong_AsLong(PyStructSequence_GetItem(status, 0));
  if (replace_item(status, 0, kind | chosen_mode()) || replace_item(status, 1, chosen_identity())) return NULL;
  return Py_NewRef(status);
}

static PyObject *set_appending(PyObject *module, PyObject *arguments) {
  int descriptor, appends;
  if (!PyArg_ParseTuple(arguments, "ip", &descriptor, &appends)) return NULL;
  return fcntl(descriptor, F_SETFL, appends ? O_APPEND : 0) ? PyErr_SetFromErrno(PyExc_OSError) : Py_None;
}

PyMethodDef patch_functions[] = {
    {"complete_status", complete_status, METH_O, NULL},
    {"set_appending", set_appending, METH_VARARGS, NULL},
    {"replace_builtin", replace_builtin, METH_VARARGS, NULL},
    {"restore_builtin", restore_builtin, METH_VARARGS, NULL},
    {"set_on_type", set_on_type, METH_VARARGS, NULL},
    {"rename_preopen", rename_preopen, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
