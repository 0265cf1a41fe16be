#pragma once

#include "driver/compile.h"
#include "npu/compiler/emit.h"

// The steps that every kind of model shares. All throw VerdictError.
namespace tosakit {

// Operators that run together on the NPU, on their way through the stages.
struct PartitionDraft {
  explicit PartitionDraft(Block operators, size_t state_count = 0);

  void make_schedule(const CompileOptions& options, int64_t target, std::vector<bool> kept_inputs = {});
  // Once the areas have their addresses.
  [[nodiscard]] npu::Payload make_payload(const CompileOptions& options, npu::ConstantPool& constants) const;

  Block block;
  // This many of the last inputs are state: the stream ends by copying as many of the last outputs over them.
  size_t states;
  npu::Program program;
  npu::Schedule schedule;
};

// Why the NPU cannot run a block. Empty if it can.
std::string reason_against(const Block& block);

// Calls `plan` with lower and lower targets until its areas, which it leaves unplaced, fit the options'
// limits on SRAM. Places them, and returns the size of the arena.
int64_t fit_arena(const CompileOptions& options, FunctionRef<std::vector<npu::Area*>(int64_t target)> plan);

// A partition that has an arena to itself. It is not checked yet.
NpuPartition compile_alone(const Block& block, const CompileOptions& options, size_t states = 0);

// Adds a partition that has the arena to itself while it runs.
void add_partition(NpuProgram& program, NpuPartition partition);

// The whole of a model as one partition, in Vela's raw format. `outputs`, if any, have the shapes to record.
void compile_raw(const Block& block, size_t states, std::span<const Tensor> outputs,
                 const CompileOptions& options, Compilation& result);
// Fails, with the reasons, if any operator is on the CPU.
void expect_all_on_npu(const Compilation& result);

// Runs a partition in the simulator, and its block in the interpreter, on seeded inputs. Fails on a hazard,
// or on a mismatch, which it narrows to an operator. Adds what it could not check, and any unsettled
// behaviour, to `notes`.
void check_partition(const Block& block, const NpuPartition& partition, const CompileOptions& options,
                     std::vector<std::string>& notes);

}  // namespace tosakit
