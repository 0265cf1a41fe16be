/* The C interface of a library of CUSTOM operators, for --custom_op_lib_path. */
#ifndef TOSAKIT_CUSTOM_OP_ABI_H
#define TOSAKIT_CUSTOM_OP_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TOSAKIT_CUSTOM_OP_ABI_VERSION = 1 };

/* Bool and int4 take one byte an element, and int48 eight. Floats are FP64 in precise mode. */
enum tosakit_type {
  TOSAKIT_BOOL = 1,
  TOSAKIT_INT4 = 2,
  TOSAKIT_INT8 = 3,
  TOSAKIT_INT16 = 4,
  TOSAKIT_INT32 = 5,
  TOSAKIT_INT48 = 6,
  TOSAKIT_FP32 = 7,
  TOSAKIT_FP16 = 8,
  TOSAKIT_BF16 = 9,
  TOSAKIT_SHAPE = 10,
  TOSAKIT_FP8E4M3 = 11,
  TOSAKIT_FP8E5M2 = 12,
  TOSAKIT_FP64 = 99
};

struct tosakit_tensor {
  uint32_t type;
  uint32_t rank;
  const int64_t* shape;
  size_t element_count;
  void* data; /* In C order. An input's must not be written; an output's starts as zeros. */
};

struct tosakit_custom_call {
  const struct tosakit_tensor* inputs;
  size_t input_count;
  const struct tosakit_tensor* outputs;
  size_t output_count;
  const uint8_t* attributes; /* The operator's implementation_attrs. */
  size_t attributes_size;
};

struct tosakit_custom_op {
  const char* domain_name;
  const char* operator_name;
  /* Returns NULL, or a message that says why it failed and outlives the call. */
  const char* (*run)(const struct tosakit_custom_call* call);
};

struct tosakit_custom_op_library {
  uint32_t abi_version;
  const struct tosakit_custom_op* operators;
  size_t operator_count;
};

/* The one function that a library exports. */
const struct tosakit_custom_op_library* tosakit_custom_ops(void);

#ifdef __cplusplus
}
#endif

#endif
