#pragma once

#include "core/tensor.h"
#include "driver/npu_partition.h"

namespace tosakit {

// Vela's raw output, NAME_vela.npz: one partition, whose plan lists the inputs and then any variables.
struct NpuArchive {
  NpuProgram program;
  // Without values. The file gives only the size of an element, so all are signed integers.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

bool is_zip(const Buffer& bytes);

// Throws VerdictError if the file is damaged, or is some other .npz.
NpuArchive read_npu_archive(const Buffer& bytes);

}  // namespace tosakit
