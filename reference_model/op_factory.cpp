#include "reference_model/op_factory.h"

#include "reference_model/ops/draft_nodes.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {

NodePtr OpFactory::create(NodeSetup setup) {
  switch (setup.op.op) {
    case Op::constant:
    case Op::const_shape:
    case Op::assert_equal_shape:
    case Op::variable: return nullptr;
    case Op::avg_pool2d_adaptive:
    case Op::max_pool2d_adaptive: return make_adaptive_pool(std::move(setup));
    case Op::conv2d_block_scaled:
    case Op::matmul_t_block_scaled: return make_blockwise_dot_product(std::move(setup));
    case Op::argmin:
    case Op::argmax: return make_argmax(std::move(setup));
    case Op::avg_pool2d:
    case Op::max_pool2d: return make_pool(std::move(setup));
    case Op::fft2d:
    case Op::rfft2d: return make_fft(std::move(setup));
    case Op::rescale: return make_rescale(std::move(setup));
    default: break;
  }
  switch (declaration(setup.op.op).family) {
    case Family::tensor:
      return (is_plain_dot_product(setup) ? make_dot_product : make_mixed_dot_product)(std::move(setup));
    case Family::shape: return make_shape_operator(std::move(setup));
    case Family::reduction: return make_reduction(std::move(setup));
    case Family::data_layout:
    case Family::data_node:
    case Family::variable: return make_data_layout(std::move(setup));
    case Family::scatter_gather: return make_scatter_gather(std::move(setup));
    case Family::image: return make_resize(std::move(setup));
    case Family::control_flow: return make_control_flow(std::move(setup));
    case Family::custom: return make_custom(std::move(setup));
    default: break;
  }
  if (is_draft_cast(setup)) return make_draft_cast(std::move(setup));
  const bool bounded = setup.context.options.precision == Precision::bounds && has_error_bound(setup.op.op);
  return bounded ? make_error_bound(std::move(setup)) : make_elementwise(std::move(setup));
}

}  // namespace tosakit
