#pragma once

#include "graph/graph.h"
#include "npu/isa/operation.h"
#include "npu/isa/payload.h"

// State that lasts between runs, for partitions, which know only inputs and outputs.
namespace tosakit {

// Gives each value that a variable takes a tensor of its own. The variables whose earlier values are read
// join the inputs, and one among the outputs stands for its last value.
void expose_variables(Block& block);

// The same for the whole of a raw model. Returns how many of the last inputs are variables, whose next values
// are now the last outputs. Throws VerdictError if one starts at anything but zero.
size_t expose_as_state(Block& block);
[[noreturn]] void fail_first_value(std::string_view variable);

// Ends a stream with a copy within the arena, which starts once all else is done. Both places are padded to
// 16 bytes.
void append_copy(npu::Payload& payload, npu::ByteRange source, int64_t target);

}  // namespace tosakit
