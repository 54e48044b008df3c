// Puts an adapter before each native method, getter and setter that has other parameters than Python passes.
//
// Other processors let such a call go, and WebAssembly traps. toolcell gives each native module a function that says
// how many parameters one of its functions has; host/src/project/side_module/arities.rs writes it.

#include "shim.h"

#include <dlfcn.h>

// An arity above this says that the function is not of the module, or is of another kind.
#define MOST_PARAMETERS 3
#define ADAPTED_METHODS 32

typedef unsigned (*arity_of)(void *function);

struct target {
  void *function;
  unsigned arity;
};

static void *call(struct target target, void *first, void *second, void *third) {
  switch (target.arity) {
    case 0:
      return ((void *(*)(void))target.function)();
    case 1:
      return ((void *(*)(void *))target.function)(first);
    case 2:
      return ((void *(*)(void *, void *))target.function)(first, second);
    default:
      return ((void *(*)(void *, void *, void *))target.function)(first, second, third);
  }
}

// Python passes a method nothing that could tell an adapter its target, so each target needs an adapter of its own.
static struct target methods[ADAPTED_METHODS];
static unsigned adapted_methods;

// clang-format off
#define FOR_EACH_METHOD(M) \
  M(0) M(1) M(2) M(3) M(4) M(5) M(6) M(7) M(8) M(9) M(10) M(11) M(12) M(13) M(14) M(15) \
  M(16) M(17) M(18) M(19) M(20) M(21) M(22) M(23) M(24) M(25) M(26) M(27) M(28) M(29) M(30) M(31)
#define DEFINE(n) \
  static void *with_two_##n(void *self, void *arguments) { return call(methods[n], self, arguments, NULL); } \
  static void *with_three_##n(void *self, void *arguments, void *more) { return call(methods[n], self, arguments, more); }
#define LIST(n) {with_two_##n, with_three_##n},
FOR_EACH_METHOD(DEFINE)
static void *const adapters[ADAPTED_METHODS][2] = {FOR_EACH_METHOD(LIST)};
// clang-format on

static void adapt_method(PyMethodDef *method, arity_of arity) {
  unsigned passed = 2 + !!(method->ml_flags & METH_KEYWORDS) + !!(method->ml_flags & METH_FASTCALL);
  struct target target = {method->ml_meth, arity(method->ml_meth)};
  if (passed <= MOST_PARAMETERS && target.arity <= MOST_PARAMETERS && target.arity != passed &&
      adapted_methods < ADAPTED_METHODS) {
    methods[adapted_methods] = target;
    method->ml_meth = adapters[adapted_methods++][passed - 2];
  }
}

struct attribute {
  struct target get, set;
  void *closure;
};

static PyObject *get(PyObject *self, void *closure) {
  struct attribute *attribute = closure;
  return call(attribute->get, self, attribute->closure, NULL);
}

static int set(PyObject *self, PyObject *value, void *closure) {
  struct attribute *attribute = closure;
  return (int)call(attribute->set, self, value, attribute->closure);
}

static void adapt_attribute(PyGetSetDef *definition, arity_of arity) {
  struct attribute found = {{definition->get, 2}, {definition->set, 3}, definition->closure};
  if (arity(definition->get) <= MOST_PARAMETERS) found.get.arity = arity(definition->get);
  if (arity(definition->set) <= MOST_PARAMETERS) found.set.arity = arity(definition->set);
  struct attribute *kept = found.get.arity == 2 && found.set.arity == 3 ? NULL : PyMem_RawMalloc(sizeof found);
  if (kept) {
    *kept = found;
    *definition = (PyGetSetDef){definition->name, definition->get ? get : NULL, definition->set ? set : NULL,
                                definition->doc, kept};
  }
}

static PyObject *adapt_calls(PyObject *module, PyObject *arguments) {
  const char *library;
  PyObject *members;
  if (!PyArg_ParseTuple(arguments, "sO!", &library, &PyList_Type, &members)) return NULL;
  void *handle = dlopen(library, RTLD_NOW);
  arity_of arity = handle ? dlsym(handle, "toolcell_arity") : NULL;
  if (!arity) return PyErr_Format(PyExc_ImportError, "%s was not linked by toolcell", library);
  for (Py_ssize_t index = 0; index < PyList_GET_SIZE(members); index++) {
    PyObject *member = PyList_GET_ITEM(members, index);
    if (PyCFunction_Check(member)) {
      adapt_method(((PyCFunctionObject *)member)->m_ml, arity);
    } else if (Py_IS_TYPE(member, &PyMethodDescr_Type) || Py_IS_TYPE(member, &PyClassMethodDescr_Type)) {
      adapt_method(((PyMethodDescrObject *)member)->d_method, arity);
    } else if (Py_IS_TYPE(member, &PyGetSetDescr_Type)) {
      adapt_attribute(((PyGetSetDescrObject *)member)->d_getset, arity);
    }
  }
  Py_RETURN_NONE;
}

PyMethodDef adapter_functions[] = {{"adapt_calls", adapt_calls, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
