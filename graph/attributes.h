#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace tosakit {

// Numbered as in a .tosa file. An unset NaN mode means `propagate`.
enum class NanMode : uint32_t { unset, propagate, ignore };
enum class ResizeMode : uint32_t { unset, nearest, bilinear };
enum class RoundingMode : uint32_t { unset, single_round, inexact_round, double_round };
enum class BlockSize : uint32_t { unset, one, thirty_two = 32 };

using Ints = std::vector<int32_t>;
using Bytes = std::vector<uint8_t>;

// The attributes of every operator. Its declaration says which of them an operator has.
struct Attributes {
  int32_t axis = 0;
  Ints kernel;
  Ints pad;  // Before and after, for each spatial axis. TRANSPOSE_CONV2D calls it out_pad.
  Ints stride;
  Ints dilation;
  Ints perms;
  DType acc_type = DType::unknown;
  Bytes min_val;  // One element of the input's type: see encode_scalar().
  Bytes max_val;
  NanMode nan_mode = NanMode::propagate;
  ResizeMode mode = ResizeMode::unset;
  bool scale32 = false;
  RoundingMode rounding_mode = RoundingMode::unset;
  bool per_channel = false;
  bool input_unsigned = false;
  bool output_unsigned = false;
  bool inverse = false;
  bool local_bound = false;
  bool round = false;
  bool allow_broadcast = false;
  BlockSize block_size = BlockSize::unset;
  std::string then_graph;
  std::string else_graph;
  std::string cond_graph;
  std::string body_graph;
  std::string operator_name;
  std::string domain_name;
  Bytes implementation_attrs;

  bool operator==(const Attributes&) const = default;
};

Bytes encode_scalar(DType type, double value);
// `bytes` must hold at least one element.
double decode_scalar(DType type, const Bytes& bytes);

}  // namespace tosakit
