#pragma once

#include <functional>

#include "driver/compile.h"
#include "npu/compiler/emit.h"
#include "npu/compiler/fit.h"

// The steps that every kind of model shares. All throw VerdictError.
namespace tosakit {

// Operators that run together on the NPU, on their way through the stages.
struct PartitionDraft : npu::Partition {
  // So many of the last inputs are state: the stream ends by copying as many of the last outputs over them.
  explicit PartitionDraft(Block operators, size_t states = 0);

  // Once it has been fitted.
  [[nodiscard]] npu::Payload make_payload(const CompileOptions& options, npu::ConstantPool& constants) const;

  Block block;
};

// Why the NPU cannot run a block. Empty if it can.
std::string reason_against(const Block& block);

// Schedules partitions for the options' goal and limits, and places the arena that `lay_out` describes. What
// the schedules do is added to `result`, if there is one.
npu::Fit fit_arena(std::span<npu::Partition* const> partitions, const CompileOptions& options,
                   FunctionRef<void(npu::Timeline&)> lay_out, Compilation* result);

// A partition that has an arena to itself. It is not checked yet.
NpuPartition compile_alone(const Block& block, const CompileOptions& options, size_t states = 0,
                           Compilation* result = nullptr);

// Adds a partition that has the arena to itself while it runs.
void add_partition(NpuProgram& program, NpuPartition partition);

// The whole of a model as one partition, in Vela's raw format. `outputs`, if any, have the shapes to record.
void compile_raw(const Block& block, size_t states, std::span<const Tensor> outputs,
                 const CompileOptions& options, Compilation& result);
// Fails, with the reasons, if any operator is on the CPU.
void expect_all_on_npu(const Compilation& result);

using BlockToStream = std::function<NpuPartition(const Block&)>;

// Runs a partition in the simulator, and its block in the interpreter, on seeded inputs. Fails on a hazard,
// or on a mismatch, which it narrows to an operator. Adds what it could not check, and any unsettled
// behaviour, to `notes`. Narrowing compiles parts of the block with `compile`, or else compile_alone().
void check_partition(const Block& block, const NpuPartition& partition, const CompileOptions& options,
                     std::vector<std::string>& notes, const BlockToStream& compile = {});

}  // namespace tosakit
