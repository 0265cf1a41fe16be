#pragma once

// The checks that the declarations name. Counts, ranks, types and attribute lengths are already checked
// when these run.
namespace tosakit {

class Checker;

// checks/tensor.cpp
void check_argmax(Checker& spec);
void check_avg_pool(Checker& spec);
void check_batched_matmul(Checker& spec);
void check_block_scaled_convolution(Checker& spec);
void check_block_scaled_matmul(Checker& spec);
void check_convolution(Checker& spec);
void check_fft(Checker& spec);
void check_matmul(Checker& spec);
void check_pool(Checker& spec);
void check_reduce(Checker& spec);
void check_resize(Checker& spec);

// checks/elementwise.cpp
void check_block_scaled_cast(Checker& spec);
void check_broadcast(Checker& spec);
void check_cast(Checker& spec);
void check_clamp(Checker& spec);
void check_mul(Checker& spec);
void check_negate(Checker& spec);
void check_rescale(Checker& spec);
void check_same_shape(Checker& spec);
void check_table(Checker& spec);

// checks/data_layout.cpp
void check_concat(Checker& spec);
void check_constant(Checker& spec);
void check_gather(Checker& spec);
void check_pad(Checker& spec);
void check_reshape(Checker& spec);
void check_reverse(Checker& spec);
void check_scatter(Checker& spec);
void check_slice(Checker& spec);
void check_tile(Checker& spec);
void check_transpose(Checker& spec);

// checks/shape.cpp
void check_concat_shape(Checker& spec);
void check_dim(Checker& spec);
void check_equal_shapes(Checker& spec);
void check_shape_arithmetic(Checker& spec);
void check_slice_shape(Checker& spec);

// checks/control_flow.cpp
void check_cond_if(Checker& spec);
void check_variable(Checker& spec);
void check_while_loop(Checker& spec);

}  // namespace tosakit
