// The module `_toolcell_shim`.

#include <stdbool.h>

#include "shim.h"

#define AES_GCM_NONCE 12
#define AES_GCM_TAG 16

// aes_gcm.zig defines this. The tag follows the encrypted text, in `output` or in `input`.
bool aes_gcm(bool encrypts, const char *key, size_t key_size, const char *nonce, const char *input, size_t text_size,
             const char *associated, size_t associated_size, char *output);

static PyObject *crypt_with_aes_gcm(PyObject *module, PyObject *arguments) {
  int encrypts;
  const char *key, *nonce, *input, *associated;
  Py_ssize_t key_size, nonce_size, input_size, associated_size;
  if (!PyArg_ParseTuple(arguments, "py#y#y#y#", &encrypts, &key, &key_size, &nonce, &nonce_size, &input, &input_size,
                        &associated, &associated_size)) {
    return NULL;
  }
  if ((key_size != 16 && key_size != 32) || nonce_size != AES_GCM_NONCE) {
    return PyErr_Format(PyExc_NotImplementedError,
                        "a cell has AES-GCM only with a key of 128 or 256 bits and a nonce of 96");
  }
  Py_ssize_t text_size = encrypts ? input_size : input_size - AES_GCM_TAG;
  if (text_size < 0) Py_RETURN_NONE;
  PyObject *output = PyBytes_FromStringAndSize(NULL, encrypts ? text_size + AES_GCM_TAG : text_size);
  if (!output || aes_gcm(encrypts, key, key_size, nonce, input, text_size, associated, associated_size,
                         PyBytes_AS_STRING(output))) {
    return output;
  }
  Py_DECREF(output);
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"aes_gcm", crypt_with_aes_gcm, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_toolcell_shim", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__toolcell_shim(void) {
  limit_stack();
  PyObject *module = PyModule_Create(&definition);
  PyMethodDef *parts[] = {adapter_functions, patch_functions, sqlite_functions, thread_functions};
  for (size_t part = 0; module && part < Py_ARRAY_LENGTH(parts); part++) {
    if (PyModule_AddFunctions(module, parts[part])) Py_CLEAR(module);
  }
  return module;
}
