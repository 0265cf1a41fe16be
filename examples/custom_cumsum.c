/* A library for --custom_op_lib_path with one operator: "cumsum" of the domain "org.tosakit.example" gives
 * the running sums of an int32 tensor, wrapping on overflow. A first attribute byte of 1 sums from the end.
 */
#include "reference_model/custom_op_abi.h"

static const char* cumsum(const struct tosakit_custom_call* call) {
  if (call->input_count != 1 || call->output_count != 1) return "it takes one input and one output";
  const struct tosakit_tensor* input = &call->inputs[0];
  const struct tosakit_tensor* output = &call->outputs[0];
  if (input->type != TOSAKIT_INT32 || output->type != TOSAKIT_INT32) return "it takes only int32";
  if (input->element_count != output->element_count) return "its input and output must have one size";

  const int backwards = call->attributes_size > 0 && call->attributes[0] == 1;
  uint32_t sum = 0;
  for (size_t step = 0; step < input->element_count; ++step) {
    const size_t i = backwards ? input->element_count - 1 - step : step;
    sum += ((const uint32_t*)input->data)[i];
    ((uint32_t*)output->data)[i] = sum;
  }
  return NULL;
}

const struct tosakit_custom_op_library* tosakit_custom_ops(void) {
  static const struct tosakit_custom_op operators[] = {{"org.tosakit.example", "cumsum", cumsum}};
  static const struct tosakit_custom_op_library library = {TOSAKIT_CUSTOM_OP_ABI_VERSION, operators, 1};
  return &library;
}
